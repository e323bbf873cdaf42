"""From a model's ops to the steps of NAME_infer, with a place in memory for each tensor."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from intnn.codegen.graph.rewriting import simplified
from intnn.codegen.routine import Routine, Work, lay_out
from intnn.codegen.stages import Stage, stages_of
from intnn.model.graph import Node, prove, segments_of, tensors_of
from intnn.model.model import Model
from intnn.model.ops.cluster_distance import ClusterDistance
from intnn.model.ops.dense import Dense
from intnn.model.proof import Bounds
from intnn.model.scaling import MAX_BITS
from intnn.model.tensor import Tensor


@dataclass(frozen=True)
class Graph:
    """An int8 network, simplified. It has as many nodes as the model, so that they keep their numbers."""

    nodes: tuple[Node, ...]
    tensors: tuple[Tensor, ...]
    bounds: tuple[Bounds, ...]
    # An interpreter needs about this much for the model as it was given. The default budgets follow from these.
    plain_arena_bytes: int
    plain_constant_bytes: int


@dataclass(frozen=True)
class Lowered:
    """The network in portable C, and what the planners need to make tuned code of it.

    A trained network is split into a front in C and the dense layers at its end, which become one assembly function.
    For a network that has nothing else, the front is empty and that function is NAME_infer. An int8 network is a graph.
    """

    portable: Routine
    front: Routine
    stages: tuple[Stage, ...]
    graph: Graph | None = None
    detector: ClusterDistance | None = None  # An anomaly detector is this op alone, which also becomes NAME_infer.


def lower(model: Model) -> Lowered:
    if model.schema.anomalies and isinstance(op := model.nodes[0].op, ClusterDistance):
        return Lowered(_routine(model.nodes, model.tensors), _routine((), model.tensors), (), detector=op)
    if not any(isinstance(node.op, Dense) for node in model.nodes):
        graph = _graph_of(model)
        return Lowered(_routine(graph.nodes, graph.tensors), _routine((), graph.tensors), (), graph)
    nodes, tensors = list(model.nodes), list(model.tensors)
    stages = _closing_stages(model)
    front = len(nodes) - len(stages)
    for index, stage in enumerate(stages, front):  # These have lost their dead neurons.
        nodes[index] = replace(nodes[index], op=stage.layer)
        tensors[index + 1] = replace(tensors[index + 1], shape=(stage.layer.outputs,))
    return Lowered(_routine(nodes, tensors), _routine(nodes[:front], tensors), stages)


def _graph_of(model: Model) -> Graph:
    codes = model.scaling.code_range
    nodes = simplified(model.nodes, model.tensors[0], codes)
    plain = [Work(number, node.op, node.inputs) for number, node in enumerate(model.nodes, 1)]
    return Graph(
        nodes,
        tensors_of(nodes, model.tensors[0]),
        prove(nodes, codes),
        plain_arena_bytes=lay_out(plain, model.tensors).arena_bytes,
        plain_constant_bytes=sum(node.op.constant_bytes for node in model.nodes),
    )


def _closing_stages(model: Model) -> tuple[Stage, ...]:
    last = segments_of(model.nodes)[-1]
    layers, source = [op for op in last.ops if isinstance(op, Dense)], last.inputs[0]
    codes = model.bounds[source - 1].outputs if source else model.scaling.code_range
    if not layers or codes.low.min() < 0 or codes.high.max() >= 1 << MAX_BITS:  # The kernels assume these limits.
        return ()
    return stages_of(layers, model.tensors[source], codes)


def _routine(nodes: Sequence[Node], tensors: Sequence[Tensor]) -> Routine:
    return lay_out([Work.portable(number, node, tensors) for number, node in enumerate(nodes, 1)], tensors)
