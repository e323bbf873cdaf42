"""A model as two files of C."""

from dataclasses import dataclass
from math import inf
from typing import Any

from intnn.codegen.assembly.function import Function
from intnn.codegen.budget import guard_options, select
from intnn.codegen.call import CallCost, unrolls_classes
from intnn.codegen.graph.driver import Driver
from intnn.codegen.lowering import Lowered, lower
from intnn.codegen.options import CodeOptions, Readings
from intnn.codegen.plan import Plan
from intnn.codegen.portable import plan_portable
from intnn.codegen.routine import Routine
from intnn.codegen.selection import Selection, scalers_for
from intnn.codegen.text import render
from intnn.cores.core import Core
from intnn.model.model import Model
from intnn.signal.cost import cost

_FRAME_BYTES = 256  # This allows for the saved registers, locals and padding of the deepest calls, unoptimised.


@dataclass(frozen=True)
class Code:
    files: dict[str, str]  # The keys are the files' names.
    plan: Plan  # This is for NAME_infer alone.
    call: CallCost  # This is for the whole call, from the kind of readings in the options to the answer.
    slowest_push: CallCost | None = None  # With a front end, the call is all the pushes of one hop.
    readings: Readings = "floats"


def generate(model: Model, options: CodeOptions) -> Code:
    lowered = lower(model)
    selection = select(model, lowered, options)
    values, guard = _template_values(model, lowered, selection, options), None
    if model.guard_model and selection.guard:
        guard = _template_values(model.guard_model, lower(model.guard_model), selection.guard, guard_options(options))
        values["stack_bytes"] += guard["stack_bytes"]
    files = {}
    for suffix in "hc":
        guard_text = render(f"model.{suffix}", **guard, is_guard=True, guard_text="") if guard else ""
        files[f"{options.name}.{suffix}"] = render(f"model.{suffix}", **values, is_guard=False, guard_text=guard_text)
    return Code(files, selection.plan, selection.call, selection.slowest_push, options.readings)


def _template_values(model: Model, lowered: Lowered, selection: Selection, options: CodeOptions) -> dict[str, Any]:
    arguments = model.tensors[0].nbytes + model.tensors[-1].nbytes
    stack = max(selection.plan.ram, plan_portable(lowered.portable).ram) + arguments + _FRAME_BYTES
    if model.front_end:
        stack += cost(model.front_end, "portable").stack_bytes + _FRAME_BYTES
    scalers = (
        _scalers_beside_the_budget(model, selection, options) if options.readings == "codes" else selection.scalers
    )
    graph = selection.network if isinstance(selection.network, Routine) else None
    return {
        "name": options.name,
        "core": options.core,
        "architecture": options.core and _architecture_test(options.core),
        "model": model,
        "lowered": lowered,
        "plan": selection.plan,
        "tuned": bool(selection.network or scalers or (selection.stream and selection.stream.assembly)),
        "assembly": None if graph else selection.network,
        "driver": graph and Driver(options.name, graph),
        "arena_bytes": (graph or lowered.portable).arena_bytes,
        "scalers": scalers,
        "stream": selection.stream,
        "unroll_classes": unrolls_classes(model, options),
        "rolled": "" if options.max_flash is None and not lowered.graph else f"{options.name}_ROLLED ",
        "stack_bytes": stack + -stack % 8,
    }


def _scalers_beside_the_budget(model: Model, selection: Selection, options: CodeOptions) -> dict[str, Function]:
    """A firmware that hands over codes need not link the scaling, but it is tuned all the same if there is room."""
    scalers = {} if options.optimize == "size" else scalers_for(model, options)
    flash = selection.call.flash + sum(function.flash for function in scalers.values())
    on_board = options.target.usual_flash(model) if options.board and options.target else inf
    return scalers if flash <= min(options.max_flash or inf, on_board) else {}


def _architecture_test(core: Core) -> str:
    """In the macros of the Arm C Language Extensions."""
    if core.instruction_set == "arm":  # Clang gives the ARM926 its DSP instructions, but not their macro
        return "!defined(__thumb__) && (defined(__ARM_FEATURE_DSP) || defined(__ARM_ARCH_5TEJ__))"
    needs = {
        "defined(__ARM_ARCH_PROFILE) && __ARM_ARCH_PROFILE == 'M'": True,
        "defined(__thumb2__)": core.instruction_set == "thumb2",
        "defined(__ARM_FEATURE_DSP) && defined(__ARM_FEATURE_UNALIGNED)": core.simd,
        "defined(__ARM_FEATURE_MVE)": core.helium,
    }
    return " \\\n    && ".join(test for test, needed in needs.items() if needed)
