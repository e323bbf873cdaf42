"""Writes a detector in each way that suits the core, and picks the fastest that fits, or the smallest."""

from collections.abc import Iterator

from intnn.codegen.assembly.function import Function, join
from intnn.codegen.clusters.helium import HeliumDistance
from intnn.codegen.clusters.scalar import ScalarDistance
from intnn.codegen.clusters.writer import DistanceWriter
from intnn.codegen.options import Goal
from intnn.codegen.plan import LayerPlan, Plan
from intnn.codegen.planner import Room
from intnn.codegen.target import Target
from intnn.cores.timing import Timing
from intnn.model.ops.cluster_distance import ClusterDistance

_MOST_TERMS_WRITTEN_OUT = 640
_TERMS_PER_PASS = 9  # A loop of this many stays within the reach of Thumb-1's conditional branch.


def plan_detector(op: ClusterDistance, inputs: int, target: Target, goal: Goal, room: Room) -> tuple[Plan, Function]:
    """If nothing fits, this gives the smallest, and leaves the caller to refuse it."""
    ways = {writer.name: join([writer.write()]) for writer in every_writer(op, inputs, target.timing)}
    fitting = [way for way in ways.items() if way[1].flash <= room.flash and way[1].ram <= room.ram]
    if fitting and goal == "speed":
        name, function = min(fitting, key=lambda way: target.cycles(way[1], room.other_bytes))
    else:
        name, function = min(fitting or ways.items(), key=lambda way: way[1].flash)
    layer = LayerPlan(name, inputs, 2, target.cycles(function, room.other_bytes), function.flash, function.stack)
    return Plan.of_function(function, [layer], target, room.other_bytes), function


def every_writer(op: ClusterDistance, inputs: int, timing: Timing) -> Iterator[DistanceWriter]:
    residuals, terms = op.residual_inputs.shape
    for per_pass in sorted({1, max(_TERMS_PER_PASS // terms, 1)}):
        if residuals >= 2 * per_pass:
            yield ScalarDistance(op, inputs, timing, per_pass)
    if op.residual_inputs.size <= _MOST_TERMS_WRITTEN_OUT:
        yield ScalarDistance(op, inputs, timing, per_pass=None)
    if timing.core.helium:
        yield HeliumDistance(op, inputs, timing)
