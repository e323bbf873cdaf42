"""No weights in memory at all: each is an addition or a subtraction, with a shift, of a product that a block shares.

A zero weight costs nothing. Ternary weights share sums of two or three inputs, or of one input in both lanes.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from math import ceil

from intnn.codegen.assembly.constants import Constants
from intnn.codegen.assembly.encoding import reaches
from intnn.codegen.assembly.fragment import Fragment
from intnn.codegen.assembly.operands import Register
from intnn.codegen.assembly.registers import ALL, LOW
from intnn.codegen.kernels.chains import STRIDE
from intnn.codegen.kernels.columns import add_terms
from intnn.codegen.kernels.epilogue import Sum
from intnn.codegen.kernels.kernel import BlockKernel, block_sizes
from intnn.codegen.kernels.lanes import Lanes, lane_counts, lane_terms, packed, variant_name
from intnn.codegen.kernels.task import ZERO_SHARE, LayerTask
from intnn.cores.core import Core
from intnn.model.arrays import Integers

_FEWEST_TERMS_TO_SKIP = 4  # A branch past fewer costs more than it saves.
_FEWEST_INPUTS_TO_POINT = 16
_MOST_SHARED_WEIGHT, _MANY_WEIGHTS = 15, 500


@dataclass(frozen=True)
class ShiftAdd(BlockKernel):
    lanes: int
    inputs: int  # This many are loaded at once.
    joint: bool  # Whether one product covers all those inputs or, if there is only one, both lanes.
    skips_zeros: bool

    @property
    def name(self) -> str:
        return variant_name("shift-add", self.lanes, self.skips_zeros)

    def prepare(self, code: Fragment, constants: Constants, task: LayerTask) -> LayerTask:
        """There are no weights to stream, so no register has to point at any."""
        return task

    def accumulate(self, code: Fragment, constants: Constants, task: LayerTask, neurons: Integers) -> Iterable[Sum]:
        short_loads, size = self._keeps_loads_short(code, task), task.source.item_bytes
        source = task.source.point_at(code) if short_loads else task.source.open(code)
        lanes = Lanes(code, constants, task, neurons, self.lanes, spare=self.inputs + 1, step=self.inputs)
        weights = task.weights[neurons]
        both_lanes = self.joint and self.inputs == 1
        columns = (packed(weights, self.lanes) if both_lanes else weights)[0].T.tolist()
        for start in range(0, len(columns), self.inputs):
            lanes.make_room(start)
            used = [index for index in range(start, min(start + self.inputs, len(columns))) if any(columns[index])]
            if not used:
                continue
            if short_loads and not reaches(used[-1] * size - source.position, size, source.register, "thumb1"):
                source.move_to(used[0] * size)
            codes = [code.registers.take(LOW if self.skips_zeros else ()) for _ in used]
            for register, index in zip(codes, used, strict=True):
                source.load(register, index * size, size)
            skip = self.skips_zeros and sum(map(bool, columns[start])) >= _FEWEST_TERMS_TO_SKIP
            with code.skipped_if_zero(codes[0], ZERO_SHARE) if skip else nullcontext():
                for registers, goals in self._products(codes, [columns[index] for index in used]):
                    add_terms(code, registers, lane_terms(lanes.registers, goals, 1 if both_lanes else self.lanes))
            code.registers.release(*codes)
        source.close()
        return lanes.sums()

    def _keeps_loads_short(self, code: Fragment, task: LayerTask) -> bool:
        """Thumb-2 loads a code in 16 bits only close to a low register. That pays where fetching the code is slow."""
        has_pointer = task.source.indirect or code.registers.spare > ceil(self.block / self.lanes) + self.inputs + 1
        worth_it = task.source.length >= _FEWEST_INPUTS_TO_POINT and code.timing.flash_system.wait_states > 0
        return code.instruction_set == "thumb2" and has_pointer and worth_it

    def _products(
        self, codes: list[Register], columns: list[list[int]]
    ) -> Iterator[tuple[list[Register], Sequence[int]]]:
        if self.joint:
            rows = zip(*columns, strict=True)
            yield codes, [sum(weight << STRIDE * index for index, weight in enumerate(row)) for row in rows]
        else:
            yield from (([register], column) for register, column in zip(codes, columns, strict=True))


def kernels(task: LayerTask, core: Core) -> Iterator[ShiftAdd]:
    ternary, several_inputs = task.max_weight <= 1, task.source.length > 1
    # A source on the stack needs no register to point at it, except where a load cannot reach bytes from sp.
    pointers = 1 if task.source.indirect or core.few_registers else 0
    for lanes in lane_counts(task):
        # Each way says how many inputs are taken at once, whether jointly, and whether zeros are skipped.
        ways = [(1, ternary and lanes == 2, skip) for skip in task.zero_skipping]
        if several_inputs and ternary:
            ways += [(2, True, False), (3, True, False)]
        elif several_inputs and not core.few_registers:
            ways.append((2, False, False))  # Neighbouring loads overlap.
        if core.simd and _has_many_large_weights(task):  # Only skipping zeros could then make up for lacking SMLAD.
            ways = [(inputs, joint, skip) for inputs, joint, skip in ways if skip]
        for inputs, joint, skip in ways:
            accumulators = len(ALL) - inputs - pointers - 1  # One more register holds the product.
            for size in block_sizes(task, lanes * accumulators, lanes, count=3):
                yield ShiftAdd(size, False, lanes, inputs, joint, skip)


def _has_many_large_weights(task: LayerTask) -> bool:
    """Few of them share a product, so each takes two instructions. Writing all those out only to cost them is slow."""
    large = int((abs(task.weights) > _MOST_SHARED_WEIGHT).sum())
    return large > max(task.weights.size // 2, _MANY_WEIGHTS)
