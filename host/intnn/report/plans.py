"""What the planner expects a model, and each of its layers, to cost."""

from collections.abc import Iterator
from dataclasses import replace

from intnn.codegen.budget import select
from intnn.codegen.lowering import lower
from intnn.codegen.options import CodeOptions, readings_for
from intnn.codegen.plan import Plan
from intnn.cores.core import find_core
from intnn.model.model import Model
from intnn.report.blocks import Block, TableBlock

_CORES_COSTED = ("cortex-m0", "cortex-m4")


def estimated_cost_blocks(model: Model) -> Iterator[Block]:
    """What a model that has not been benched should take on two common cores."""
    lowered, options = lower(model), CodeOptions("model", readings=readings_for(model, None))
    chosen = {core: select(model, lowered, replace(options, core=find_core(core))) for core in _CORES_COSTED}
    rows = [
        [
            core,
            code.call.name,
            f"{code.call.cycles:,} {code.plan.counter}",
            f"{code.call.flash:,}",
            f"{code.call.ram:,}",
        ]
        for core, code in chosen.items()
    ]
    what = "each decision" if model.front_end else "the whole call"
    header = ["core", "call", "time", "flash bytes", "RAM bytes"]
    yield TableBlock(f"What {what} takes on ideal memory, as the planner estimates it", header, rows, text_columns=2)
    yield from (layer_costs(core, code.plan) for core, code in chosen.items())


def layer_costs(where: str, plan: Plan) -> TableBlock:
    rows = [
        [str(number), layer.kernel, f"{layer.inputs} x {layer.outputs}", f"{layer.cycles:,}", f"{layer.flash:,}"]
        for number, layer in enumerate(plan.layers, 1)
    ]
    header = ["layer", "kernel", "inputs x outputs", plan.counter, "flash bytes"]
    return TableBlock(f"Each layer on {where}, as the planner estimates it", header, rows, 2, folded=True)
