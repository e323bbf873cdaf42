"""A model layer by layer: what its code costs, and what the proof guarantees."""

from dataclasses import asdict
from typing import Any

from intnn.codegen.budget import select
from intnn.codegen.lowering import lower
from intnn.codegen.options import CodeOptions
from intnn.codegen.plan import LayerPlan
from intnn.model.graph import Node
from intnn.model.model import Model
from intnn.model.ops.dense import Dense, DenseBounds
from intnn.model.ops.linear import LinearBounds
from intnn.model.proof import Bounds, Range
from intnn.model.tensor import Tensor


def inspect(model: Model, options: CodeOptions) -> dict[str, Any]:
    """The report as JSON. The costs at its top level are those of the whole call."""
    selection = select(model, lower(model), options)
    call, plan, push = asdict(selection.call), selection.plan, selection.slowest_push
    return {
        "model": str(model),
        "core": options.core.name if options.core else "generic",
        "board": options.board.board_name if options.board else None,
        "optimize": options.optimize,
        "readings": options.readings,
        "call": call.pop("name"),
        **call,
        "counter": plan.counter,
        "chips": plan.on_chips,
        "code_in_ram": plan.code_in_ram,
        **({"front_end": str(model.front_end), "slowest_push": asdict(push)} if push else {}),
        **({} if model.threshold is None else {"threshold": model.threshold}),
        **({"logarithmic_targets": names} if (names := _logarithmic_targets(model)) else {}),
        "parts": [asdict(part) for part in selection.parts],
        "layers": list(map(_layer, plan.layers, model.nodes, model.tensors[1:], model.bounds)),
    }


def _logarithmic_targets(model: Model) -> list[str]:
    return [model.schema.targets[curve.output] for curve in model.target_curves]


def _layer(planned: LayerPlan, node: Node, output: Tensor, bounds: Bounds) -> dict[str, Any]:
    op = node.op
    facts = {"op": op.kind, **asdict(planned), "output_bounds": _ends(bounds.outputs)}
    facts |= {"reads": node.inputs, "shape": output.shape, "multiply_adds": op.multiply_adds(output)}
    if isinstance(bounds, DenseBounds | LinearBounds):
        facts["sum_bounds"] = _ends(bounds.sums)
    if isinstance(op, Dense):
        facts |= {
            "activation": op.activation,
            "unused_inputs": op.inputs - planned.inputs,
            "dead_units": op.outputs - planned.outputs,
            "zero_share": float((op.weights == 0).mean()),
        }
    return facts


def _ends(channels: Range) -> list[int]:
    """The least and the greatest value of any channel."""
    return [int(channels.low.min()), int(channels.high.max())]
