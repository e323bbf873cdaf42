"""What the network costs as plain C loops, which any processor can run."""

from dataclasses import dataclass, replace

import numpy as np

from intnn.codegen.plan import LayerPlan, Plan
from intnn.codegen.routine import Routine, Step
from intnn.model.activations import TABLE_ACTIVATIONS, sigmoid_table
from intnn.model.ops.cluster_distance import ClusterDistance
from intnn.model.ops.dense import Dense


@dataclass(frozen=True)
class _OpCost:
    """The compiler decides the real costs. The cycles are GCC's at -O2 for a Cortex-M4, rounded.

    Budgets rest on the sizes, so they are upper bounds, for GCC and Clang at -O2 and -Os on every supported core.
    """

    cycles_per_multiply_add: int = 8
    cycles_per_output: int = 0
    code_bytes: int = 304
    stack_bytes: int = 112  # This is for the op's own function and those that it calls.


_COSTS = {
    "add": _OpCost(cycles_per_output=100),
    "average_pool": _OpCost(cycles_per_output=30),
    "convolution": _OpCost(5, 70, code_bytes=640, stack_bytes=200),
    "dense": _OpCost(cycles_per_output=20, stack_bytes=0),
    "fully_connected": _OpCost(6, 50),
    "max_pool": _OpCost(10, 20),
    "mean": _OpCost(cycles_per_output=40),
    "multiply": _OpCost(cycles_per_output=40),
    "cluster_distance": _OpCost(12, code_bytes=400, stack_bytes=0),
    "softmax": _OpCost(cycles_per_output=90, code_bytes=720, stack_bytes=144),
}
_CODE_BYTES_PER_SIGMOID = 64
_FRAME_BYTES = 72
# An imported network has two entry points, whose frame holds the addresses of live tensors.
# Its ops share a rescaling.
GRAPH_FRAME_BYTES, GRAPH_CODE_BYTES = 160, 320

NO_CODE = LayerPlan("no code", 0, 0, 0, 0, 0)  # A reshape only gives a tensor another name.


def plan_portable(routine: Routine) -> Plan:
    planned = {step.number: plan_step(step) for step in routine.steps}
    frame, shared_code = _FRAME_BYTES, max(map(_table_bytes, routine.steps))
    if not any(isinstance(step.op, Dense | ClusterDistance) for step in routine.steps):
        frame, shared_code = GRAPH_FRAME_BYTES + max(map(step_stack_bytes, routine.steps)), GRAPH_CODE_BYTES
        for step in routine.steps:
            planned[step.number] = replace(
                planned[step.number], ram=_live_bytes(routine, step) + step_stack_bytes(step)
            )
    layers = tuple(planned.get(number, NO_CODE) for number in range(1, max(planned) + 1))
    cycles, flash = sum(layer.cycles for layer in layers), sum(layer.flash for layer in layers) + shared_code
    return Plan(layers, cycles, cycles, flash, routine.arena_bytes + frame, "estimated cycles")


def plan_step(step: Step) -> LayerPlan:
    op, output, cost = step.op, step.output.tensor, _COSTS.get(step.op.kind, _OpCost())
    inputs = int(op.weights.any(axis=0).sum()) if isinstance(op, Dense) else step.inputs[0].tensor.size
    return LayerPlan(
        kernel="portable C",
        inputs=inputs,
        outputs=output.size,
        cycles=op.multiply_adds(output) * cost.cycles_per_multiply_add + output.size * cost.cycles_per_output,
        flash=op.constant_bytes + cost.code_bytes + (_CODE_BYTES_PER_SIGMOID if _table_bytes(step) else 0),
        ram=0 if step.output.offset is None else output.nbytes,
    )


def step_stack_bytes(step: Step) -> int:
    return _COSTS.get(step.op.kind, _OpCost()).stack_bytes


def _live_bytes(routine: Routine, step: Step) -> int:
    """How much of the arena holds tensors that this step or a later one needs. Some of them may overlap."""
    needed = {place.name for later in routine.steps if later.number >= step.number for place in later.inputs}
    made = (earlier.output for earlier in routine.steps if earlier.number < step.number)
    live = [step.output, *(place for place in made if place.name in needed)]
    total = covered = 0
    for start, size in sorted((place.offset, place.tensor.nbytes) for place in live if place.offset is not None):
        total, covered = total + max(start + size - max(start, covered), 0), max(covered, start + size)
    return total


def _table_bytes(step: Step) -> int:
    """The size of the sigmoid's table, if the step reads it. All steps share one."""
    if not (isinstance(step.op, Dense) and step.op.activation in TABLE_ACTIVATIONS):
        return 0
    entries = sigmoid_table(step.op.bits).entries
    return len(entries) * np.min_scalar_type(entries.max()).itemsize
