"""Scaling float readings with integer instructions alone."""

from typing import ClassVar

import numpy as np

from intnn.codegen.assembly.fragment import Fragment
from intnn.codegen.assembly.operands import Label, Register
from intnn.codegen.scaling.levels import float_levels
from intnn.codegen.scaling.scaler import Scaler
from intnn.cores.timing import Timing
from intnn.model.arrays import Integers
from intnn.model.scaling import InputScaling

_HALF = "lr"  # This constant stays in its register throughout.


class FloatScaler(Scaler):
    """Shifts each float's mantissa by its exponent to make a whole number, the level, and then scales that."""

    readings_per_pass: ClassVar[int] = 4  # A loop with a short branch, and its clamps, have room for this many.
    readings_per_load: ClassVar[int] = 2
    constants_at_first: ClassVar[int] = 4  # The rest are loaded once the level is known, and registers are free.

    def __init__(self, scaling: InputScaling, timing: Timing) -> None:
        super().__init__(scaling, timing)
        self.levels = float_levels(self.code)

    def write(self) -> Fragment:
        code, scaling, width = self.code, self.scaling, self.readings_per_pass
        code.constant(code.registers.take_from([_HALF]), scaling.half)
        shifts = self.levels.bias - scaling.exponents
        words = np.column_stack([shifts, -scaling.lows, scaling.highs - scaling.lows, scaling.multipliers])
        for run in self.runs():
            rest = run.start
            if len(run) >= 2 * width:
                rest = run.stop - len(run) % width
                with self.loop(range(run.start, rest), width):
                    self._scale_each(words[run.start : rest].reshape(-1, width, words.shape[1]), run.start)
                code.place_asides()
            for start in range(rest, run.stop, width):
                self._scale_each(words[None, start : min(start + width, run.stop)], start)
                code.place_asides()
        return code

    def _scale_each(self, words: Integers, first: int) -> None:
        """`words` holds the constants by pass, then by reading."""
        loaded: list[Register] = []
        for index in range(count := words.shape[1]):
            loaded = loaded or self.load_readings(min(count - index, self.readings_per_load))
            self._scale(loaded.pop(0), words[:, index], (first + index) * self.code_bytes)

    def _scale(self, bits: Register, words: Integers, offset: int) -> None:
        code = self.code
        (level,) = self.take(1)
        shift, *constants = self.load_constants(words[:, : self.constants_at_first])
        self.levels.subtract_exponent(shift, bits, spare=level)
        with code.aside_if("le", limited := Label()):
            self.levels.limit_shift(shift, bits, spare=level)
        code.mark(limited)
        self.levels.ones_complement_level(level, bits, shift)
        code.registers.release(bits, shift)
        constants += self.load_constants(words[:, self.constants_at_first :])
        minus_low, span, multiplier = constants
        code.emit("adcs", level, minus_low)
        self._clamp_level(level, minus_low, span)
        self.code.multiply_then_add(level, multiplier, _HALF)
        code.shift_right(level, self.scaling.shift)
        self.codes.store(level, offset, self.code_bytes)
        code.registers.release(level, *constants)

    def _clamp_level(self, level: Register, minus_low: Register, span: Register) -> None:
        """Clamps a level, to which `minus_low` has just been added, to the range from 0 to `span`."""
        code, in_range = self.code, Label()
        code.emit("cmp", level, span)
        with code.aside_if("hi", in_range):
            code.subtract(level, minus_low)
            code.emit("cmn", level, minus_low)
            code.emit("mov", level, span)
            code.emit("bge", in_range)
            code.constant(level, 0)
        code.mark(in_range)


class Thumb1FloatScaler(FloatScaler):
    readings_per_pass, readings_per_load, constants_at_first = 3, 1, 1
