"""Scaling the inputs that have curves. A binary search finds the level's piece in the curve's table."""

from abc import ABC, abstractmethod
from collections import Counter
from contextlib import nullcontext

import numpy as np

from intnn.codegen.assembly.encoding import reaches
from intnn.codegen.assembly.fragment import Fragment
from intnn.codegen.assembly.instruction_sets import new_fragment
from intnn.codegen.assembly.memory import Array, Cursor
from intnn.codegen.assembly.operands import Address, Pooled, Register, RegisterList, Shift, WrittenBack
from intnn.codegen.assembly.registers import LOW, in_order
from intnn.codegen.scaling.levels import drop_low_bits, float_levels
from intnn.cores.timing import Timing
from intnn.model.curve import HEIGHT_BITS, MANTISSA_BITS, RISE_SHIFT, SHIFT_BITS, STEP_SHIFT, Curve
from intnn.model.scaling import InputScaling

_ENTRY_BYTES = 8
_HEIGHT_BIT = SHIFT_BITS + MANTISSA_BITS


def _entries(curve: Curve) -> bytes:
    """Each piece has its knot, and then a word that holds, from the top, its height, its slope and a rotation.

    A rotation to the right takes only the lowest five bits of its register, and does the work of the left shift.
    """
    table = curve.search_table
    words = table.heights << _HEIGHT_BIT | table.slopes % 2**MANTISSA_BITS << SHIFT_BITS | -table.shifts % 32
    return np.column_stack([table.knots, words]).astype("<u4").tobytes()


class CurveScaler(ABC):
    """It runs after any straight scaling. If it `shares`, curves with as many pieces call one subroutine."""

    def __init__(self, scaling: InputScaling, timing: Timing, shares: bool) -> None:
        self.scaling, self.shares = scaling, shares
        self.code = code = new_fragment(timing, arguments=0 if scaling.straight_runs else 2)
        self.code_bytes = np.dtype(scaling.dtype).itemsize
        self.readings = Array.argument(0, 4, len(scaling)).point_at(code)
        self.codes = Array.argument(1, self.code_bytes, len(scaling)).point_at(code)
        self.level, self.entry, self.first, self.second = in_order(code.registers.take(LOW) for _ in range(4))

    def write(self) -> Fragment:
        code, lengths = self.code, Counter(map(len, self.scaling.curves))
        tables = Cursor(code, code.registers.take(LOW))
        code.emit("ldr", tables.register, Pooled(0, code.data_label))
        for curve in self.scaling.curves:
            self._load_reading(curve)
            tables.move_to(len(code.data))
            code.data += _entries(curve)
            shared = self.shares and lengths[len(curve)] > 1
            with code.subroutine(f"curve of {len(curve)}") if shared else nullcontext():
                self._make_level()
                code.emit("mov", self.entry, tables.register)
                self._find_entry(len(curve.search_table.knots))
                self._interpolate()
            self.codes.store(self.level, curve.input * self.code_bytes, self.code_bytes)
        return code

    @abstractmethod
    def _load_reading(self, curve: Curve) -> None:
        """Loads the reading into `first`, and its shift into `second`."""

    @abstractmethod
    def _make_level(self) -> None:
        """The level may be any number beyond the knots if the true one is."""

    def _find_entry(self, count: int) -> None:
        """Moves `entry` to the last of that many whose knot is not above the level. The first knot is never read."""
        code, knot = self.code, self.first
        while count > 1:
            count, step = count - count // 2, count // 2 * _ENTRY_BYTES
            offset: int | Register = step
            if not reaches(step, 4, self.entry, code.instruction_set):
                code.constant(offset := self.second, step)
            code.emit("ldr", knot, Address(self.entry, offset))
            code.count_flash_reads(1, scattered=True)
            code.emit("cmp", self.level, knot)
            code.add_if("ge", self.entry, offset, share=0.5)

    def _interpolate(self) -> None:
        code, level, knot, word = self.code, self.level, self.first, self.second
        code.emit("ldmia", WrittenBack(self.entry), RegisterList([knot, word]))
        code.count_flash_reads(2, scattered=True)
        code.subtract(level, knot)
        code.emit("rors", level, word)
        code.emit("lsrs", level, level, STEP_SHIFT)
        code.extract_signed(slope := knot, word, SHIFT_BITS, MANTISSA_BITS)
        code.multiply(level, slope)
        code.shift_right(level, RISE_SHIFT)
        code.add(level, word, Shift("lsr", _HEIGHT_BIT), used_up=True)
        code.shift_right(level, HEIGHT_BITS - self.scaling.bits)


class FloatCurveScaler(CurveScaler):
    def __init__(self, scaling: InputScaling, timing: Timing, shares: bool) -> None:
        super().__init__(scaling, timing, shares)
        self.levels = float_levels(self.code)

    def _load_reading(self, curve: Curve) -> None:
        self.readings.load(self.first, 4 * curve.input, 4)
        self.code.constant(self.second, self.levels.bias - curve.exponent)

    def _make_level(self) -> None:
        level, bits, shift = self.level, self.first, self.second
        self.levels.subtract_exponent(shift, bits, spare=level)
        with self.code.skipped_if("gt", share=1):
            self.levels.limit_shift(shift, bits, spare=level)
        self.levels.ones_complement_level(level, bits, shift)
        self.levels.complete_level(level, bits)


class IntegerCurveScaler(CurveScaler):
    def _load_reading(self, curve: Curve) -> None:
        self.readings.load(self.first, 4 * curve.input, 4)
        drop_low_bits(self.code, self.first, -curve.exponent, curve.start)
        self.code.constant(self.second, min(max(curve.exponent, 0), 31))

    def _make_level(self) -> None:
        """A reading whose shift loses bits gets the least or the greatest level, by its sign."""
        code, level, reading, shift, check = self.code, self.level, self.first, self.second, self.entry
        code.shift_by("lsl", level, reading, shift)
        code.shift_by("asr", check, level, shift)
        code.emit("cmp", check, reading)
        with code.skipped_if("eq", share=1):
            code.emit("asrs", reading, reading, 31)
            code.constant(level, 3)
            code.emit("lsls", level, level, 29)
            code.emit("eors", level, reading)
