"""Reads an ONNX file with convolutions as a graph, and holds each of its tensors against ONNX's own evaluator."""

from typing import Any

import numpy as np
import onnx

from intnn.errors import InputError
from intnn.importing.calibrated.conversion import Original
from intnn.importing.calibrated.evaluation import Values, evaluate
from intnn.importing.calibrated.grid import Grid
from intnn.importing.file_graph import FileGraph, FileTensor
from intnn.importing.onnx_graph_operators import GRAPH_RULES
from intnn.importing.onnx_layout import Held, LayoutDraft
from intnn.importing.onnx_nodes import check_operators, constants_of, only_input, place_of, results_of
from intnn.importing.onnx_operators import FOLDED
from intnn.importing.onnx_reference import check_valid, reference_values, upgraded
from intnn.importing.tflite_file import MAX_OPERATORS
from intnn.model.limits import check_tensor

_OPSET = 19  # From here on, each operator takes its axes and limits in one way, and the evaluator can dequantize.
_ROWS_CHECKED = 2  # The evaluator's pools are plain Python, and one row already fills every tensor.
_SHARE_OF_VALUE = 1e-3  # This is finer than one step of an 8-bit code.
# Exporters work out shapes and paddings with these, and round weights with the last.
_ON_CONSTANTS = FOLDED | {"ConstantOfShape", "Slice", "Floor", "Ceil", "Mod", "Expand", "CastLike", "QuantizeLinear"}


def read_graph(model: onnx.ModelProto) -> Original:
    check_operators(model, GRAPH_RULES.keys() | _ON_CONSTANTS, "see docs/converting.md for the operators that it takes")
    if len(model.graph.node) > 4 * MAX_OPERATORS:
        raise InputError(f"it has {len(model.graph.node):,} nodes, and the limit is {4 * MAX_OPERATORS:,}")
    check_valid(model)
    logarithms = {node.output[0] for node in model.graph.node if node.op_type == "LogSoftmax"}
    if any(logarithms.intersection(node.input) for node in model.graph.node):
        raise InputError("a LogSoftmax must end the network, and then gives probabilities as a Softmax does")
    model, draft = upgraded(model, _OPSET), LayoutDraft()
    values, source = constants_of(model), only_input(model)
    values[source.name] = draft.held(draft.tensor(_input_tensor(source)))
    for node in model.graph.node:
        known = len(draft.tensors)
        values |= results_of(model, node, values, _ON_CONSTANTS, GRAPH_RULES, draft)
        if isinstance(result := values[node.output[0]], Held) and result.index >= known:
            draft.named(result, node.output[0])
    answer, *others = (values.get(output.name) for output in model.graph.output)
    if others or not isinstance(answer, Held):
        raise InputError("it must have one output, computed from its input; export it with only the one that you need")
    graph = draft.finish(0, draft.in_order(answer))
    if not graph.operators:
        raise InputError("its output is its input")
    return Original(graph, lambda rows: _check_tensors(model, graph, values, rows[:_ROWS_CHECKED]))


def _input_tensor(source: onnx.ValueInfoProto) -> FileTensor:
    declared = source.type.tensor_type
    batch, *shape = [dimension.dim_value for dimension in declared.shape.dim] or [0]
    if declared.elem_type != onnx.TensorProto.FLOAT:
        raise InputError("its input must be float32")
    if batch > 1 or not shape or min(shape) < 1:
        raise InputError("its input must have a batch of 1 or an open one, and then fixed sizes; export it so")
    check_tensor((1, *shape))
    return FileTensor(source.name, (1, *shape), "float32")


def _check_tensors(model: onnx.ModelProto, graph: FileGraph, values: dict[str, Any], rows: Values) -> None:
    """Each operator is given the evaluator's own values, so that differences in rounding cannot build up."""
    nodes = [node for node in model.graph.node if isinstance(values[node.output[0]], Held)]
    found = reference_values(model, [node.output[0] for node in nodes], only_input(model), rows)
    makers = {values[node.output[0]].index: node for node in reversed(nodes)}
    for number in range(len(rows)):

        def compare(index: int, ours: Values, number: int = number) -> Values:
            if (node := makers.get(index)) is None:
                return ours
            theirs, held = found[node.output[0]][number].astype(np.float32), values[node.output[0]]
            tensor, slack = graph.tensors[index], _SHARE_OF_VALUE * abs(ours).max()
            if theirs.size != ours.size:
                raise InputError(f"at {place_of(node)}, ONNX's own evaluator gives another shape than intnn does")
            theirs = held.arranged((np.exp(theirs) if node.op_type == "LogSoftmax" else theirs).reshape(held.shape))
            if grid := Grid.of(tensor):
                theirs, slack = (theirs - tensor.zero_point) * grid.scale, slack + grid.scale
            if not (gap := abs(theirs.ravel() - ours.ravel()).max()) <= slack + np.finfo(np.float32).eps:
                raise InputError(f"at {place_of(node)}, ONNX's own evaluator differs from intnn's reading by {gap:.3g}")
            return theirs.reshape(ours.shape)

        evaluate(graph, rows[number : number + 1], compare)
