"""Softmax on every Thumb core, with TFLite Micro's roundings. In a small network it would otherwise take half the call.

It passes over a row three times: for the greatest code, for the sum of the exponentials, and for each one's share.
"""

from collections.abc import Iterator
from contextlib import nullcontext

import numpy as np

from intnn.codegen.assembly.fragment import Fragment
from intnn.codegen.assembly.function import join
from intnn.codegen.assembly.instruction_sets import new_fragment
from intnn.codegen.assembly.memory import Cursor
from intnn.codegen.assembly.operands import Address, Register, Shift, shifted
from intnn.codegen.assembly.registers import LOW
from intnn.codegen.graph.kernel import GraphKernel, Invocation, Layer, Pointer
from intnn.codegen.graph.loops import argument_cursors, in_batches, load_code, moving
from intnn.cores.timing import Timing
from intnn.model.arrays import INT8_MIN, INT32_MAX
from intnn.model.fixed_point import NEWTON_ONE, NEWTON_SLOPE, NEWTON_START, NEWTON_STEPS
from intnn.model.ops.softmax import SUM_BITS, Softmax

_MOST_CLASSES_WRITTEN_OUT = 12
_HELD_IN = ("r8", "r10", "r11", "r12")  # A long loop in Thumb-1 needs lr.
_INDEX_BITS = 9
_SHARE_BELOW_ONE = 0.9


def kernels(layer: Layer, timing: Timing) -> Iterator[GraphKernel]:
    op, classes = layer.op, layer.output.shape[-1]
    if not isinstance(op, Softmax) or timing.core.instruction_set == "arm":
        return
    # The table rises to the greatest code's entry, and starts with a 0 for every code that is too far below that.
    table = np.append(0, op.significant[::-1]).astype("<i4").tobytes()
    for written_out in (False, True) if classes <= _MOST_CLASSES_WRITTEN_OUT else (False,):
        code = new_fragment(timing, arguments=3)
        SoftmaxWriter(code, op, classes, written_out).write(layer.output.size // classes)
        call = Invocation(join([code]), (Pointer("input"), Pointer("output"), Pointer(table)))
        name = "straight softmax" if written_out else "softmax loop"
        yield GraphKernel(name, [(call,)], lead=0 if layer.output.item_bytes == 1 else None)


class SoftmaxWriter:
    def __init__(self, code: Fragment, op: Softmax, classes: int, written_out: bool) -> None:
        self._code, self._op, self._classes, self._written_out = code, op, classes, written_out
        self._narrow, self._item_bytes = code.timing.core.few_registers, op.bits // 8
        self._source, self._target, table = argument_cursors(code)
        self._table = self._set_aside(table.register)

    def write(self, rows: int) -> None:
        moves = [(self._source, self._classes), (self._target, self._classes * self._item_bytes)]
        each_row = self._code.loop(rows, counter_slot=0) if rows > 1 else nullcontext()
        with each_row, moving(rows, moves if rows > 1 else []):
            to_index = self._set_aside(self._distance_to_indexes())
            total, shift = self._total(to_index)
            self._write_shares(to_index, self.reciprocal(total), shift)

    def _set_aside(self, register: Register) -> Register:
        """Thumb-1 needs all its low registers to multiply."""
        if not self._narrow:
            return register
        self._code.emit("mov", high := self._code.registers.take_from(_HELD_IN), register)
        self._code.registers.release(register)
        return high

    def _each_code(self, *moves: tuple[Cursor, int]) -> Iterator[tuple[int, Register]]:
        code = self._code
        self._source.move_to(0)
        for items in in_batches(
            code, self._classes, self._classes if self._written_out else 1, (self._source, 1), *moves
        ):
            for item in items:
                with code.registers.temporary(LOW) as value:
                    load_code(self._source, item, value)
                    yield item, value

    def _distance_to_indexes(self) -> Register:
        """A code plus this is its index in the table, so it is least for the greatest code."""
        code, entries = self._code, len(self._op.significant)
        code.constant(greatest := code.registers.take(LOW), INT8_MIN)
        for _, value in self._each_code():
            code.subtract(value, greatest)
            code.clamp_below(value, 0, _INDEX_BITS)
            code.add(greatest, value)
        code.emit("negs", greatest, greatest)
        code.add_constant(greatest, entries)
        return greatest

    def _look_up(self, value: Register, to_index: Register) -> None:
        code = self._code
        code.add(value, to_index)
        code.clamp_below(value, 0, _INDEX_BITS)
        if self._narrow:
            code.emit("lsls", value, value, 2)
            code.add(value, self._table)
        code.emit("ldr", value, Address(value) if self._narrow else Address(self._table, shifted(value, "lsl", 2)))
        code.count_flash_reads(1, scattered=True, window=self._op.constant_bytes)

    def _total(self, to_index: Register) -> tuple[Register, Register]:
        """The sum of the exponentials, doubled until its top bit is set, and one less than the shift of each share."""
        code, total = self._code, self._code.registers.take(LOW)
        code.constant(total, 0)
        for _, value in self._each_code():
            self._look_up(value, to_index)
            code.emit("lsrs", value, value, SUM_BITS)
            code.emit("adcs", total, value)  # The carry is the last bit that was shifted out, and so rounds.
        shift, undoubled = code.registers.take(LOW), SUM_BITS + 30 - self._op.bits
        if self._narrow:
            most_doublings = self._classes.bit_length()
            code.emit("lsls", total, total, SUM_BITS - most_doublings)
            code.constant(shift, undoubled - (SUM_BITS - most_doublings))
            with code.repeated(most_doublings, condition="pl"):
                code.emit("subs", shift, 1)
                code.emit("lsls", total, total, 1)
        else:
            code.emit("clz", shift, total)
            code.emit("lsls", total, shift)
            code.emit("rsb", shift, shift, undoubled)
        return total, self._set_aside(shift)

    def reciprocal(self, half: Register) -> Register:
        """What `one_over_one_plus` gives. The register comes with the doubled total, and is used up."""
        code, estimate = self._code, self._code.registers.take(LOW)
        code.emit("lsrs", half, half, 1)
        code.constant(estimate, NEWTON_SLOPE)
        self._times(estimate, half, signed=True)
        code.add_constant(estimate, NEWTON_START)
        is_looped = self._narrow and not self._written_out
        for _ in range(1 if is_looped else NEWTON_STEPS):
            with code.loop(NEWTON_STEPS, counter_slot=4) if is_looped else nullcontext():
                self._improve(estimate, half)
        code.emit("lsls", estimate, estimate, 1)
        with code.skipped_if("pl", _SHARE_BELOW_ONE):
            code.constant(estimate, INT32_MAX)
        code.registers.release(half)
        return estimate

    def _improve(self, estimate: Register, half: Register) -> None:
        code = self._code
        with code.registers.temporary(LOW) as error:
            code.emit("movs", error, half)
            self._times(error, estimate, signed=False)
            code.emit("negs", error, error)
            code.add_constant(error, NEWTON_ONE)
            self._times(error, estimate, signed=True)
            code.add(estimate, error, Shift("lsl", 2), used_up=True)

    def _write_shares(self, to_index: Register, reciprocal: Register, shift: Register) -> None:
        code, bits = self._code, self._op.bits
        for item, value in self._each_code((self._target, self._item_bytes)):
            self._look_up(value, to_index)
            self._times(value, reciprocal, signed=False)
            with code.registers.temporary(LOW) as low:
                if self._narrow:
                    code.emit("mov", low, shift)
                code.emit("lsrs", value, low if self._narrow else shift)
            code.emit("adds", value, 1)
            code.clamp(value, 1, bits, minus_one_for_top=True, share_in_range=_SHARE_BELOW_ONE)
            code.add_constant(value, -(1 << bits - 1))
            self._target.store(value, item * self._item_bytes, self._item_bytes)
        code.registers.release(to_index, reciprocal, shift)

    def _times(self, value: Register, fraction: Register, signed: bool) -> None:
        """Replaces the value by value * fraction / 2**31, to the nearest. The fraction is never negative.

        In Thumb-1 the middle products of the halves share a word. They fit it unsigned if the value is not negative,
        and `signed` for Newton's slope and errors.
        """
        code = self._code
        if not self._narrow:
            with code.registers.temporary(LOW) as low:
                code.emit("smull", low, value, value, fraction)
                code.emit("lsrs", low, low, 31)
                code.emit("adc", value, low, shifted(value, "lsl", 1))
            return
        middle, low_half, part = (code.registers.take(LOW) for _ in range(3))
        code.emit("uxth", low_half, value)
        code.shift_right(value, 16)
        code.emit("uxth", middle, fraction)
        code.multiply(middle, low_half)
        code.emit("lsrs", middle, middle, 16)
        code.emit("uxth", part, fraction)
        code.multiply_add(middle, part, value)
        code.emit("lsrs", part, fraction, 16)
        code.multiply_add(middle, low_half, part)
        code.multiply(value, part)
        code.add(value, value)
        code.emit("asrs" if signed else "lsrs", middle, middle, 15)
        code.emit("adcs", value, middle)
        code.registers.release(middle, low_half, part)
