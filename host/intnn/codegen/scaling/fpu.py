"""Scaling float readings with the FPU, to the very codes that integer instructions give.

The FPU only multiplies by a power of two and converts to a whole number. The user's modes cannot change either:

- The conversion always rounds towards zero, and saturates, so an infinity lies beyond every range.
- The product is exact unless it overflows, when it saturates in every rounding mode, or underflows, when it gives 0.
- A subnormal reading gives 0 whether or not it is flushed to zero, since no exponent is above 126.

NaN converts to 0, but must give the lowest code. It raises the flag for an invalid operation, which is tested once, at
the end. The caller's flags are put back.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext

import numpy as np

from intnn.codegen.assembly.fragment import Fragment
from intnn.codegen.assembly.operands import Address, Register, RegisterList, WrittenBack, shifted
from intnn.codegen.assembly.registers import FLOAT_STATUS
from intnn.codegen.scaling.levels import EXPONENT_BIAS
from intnn.codegen.scaling.scaler import Scaler
from intnn.cores.core import Core
from intnn.cores.timing import Timing
from intnn.model.arrays import INT32_MAX, Integers
from intnn.model.scaling import InputScaling

_VALUES = tuple(f"s{number}" for number in range(8))  # These and the factors need not be kept for the caller.
_FACTORS = tuple(f"s{number}" for number in range(8, 16))
_FRACTION_BITS = 23
_MOST_FIXED_POINT_BITS = 32  # VCVT can multiply by up to this power of two as it converts.
_INVALID_OPERATION = 1  # This is that flag's bit in the status register.
_DOUBLED_INFINITY = 0xFF000000  # A float's bits, shifted left to drop the sign, are above this only for NaN.
_LOADED_AT_ONCE = (5, 3, 2)  # Longer loads of constants are quicker, but their registers must be saved first.


class FpuScaler(Scaler):
    """SMMULR multiplies, rounds and shifts at once and cannot overflow, so the codes are clamped and not the levels."""

    def __init__(self, scaling: InputScaling, timing: Timing, loaded_at_once: int) -> None:
        super().__init__(scaling, timing)
        self._loaded_at_once = loaded_at_once

    @classmethod
    def variants(cls, scaling: InputScaling, timing: Timing) -> list[Scaler]:
        return [cls(scaling, timing, count) for count in _LOADED_AT_ONCE]

    @staticmethod
    def suits(scaling: InputScaling, core: Core) -> bool:
        return core.fpu and core.simd and _multipliers_for_top_word(scaling).max() <= INT32_MAX

    def write(self) -> Fragment:
        width = len(_VALUES)
        # Where no range starts below zero, the 0 that NaN converts to gives the lowest code as it is.
        below_zero = any(self.scaling.lows[run].min() < 0 for run in self.scaling.straight_runs)
        with self._mending_nan() if below_zero else nullcontext():
            for run in self.runs():
                rest = run.start
                if len(run) >= 2 * width:
                    rest = run.stop - len(run) % width
                    with self.loop(range(run.start, rest), width):
                        self._scale_each(np.arange(run.start, rest).reshape(-1, width))
                for start in range(rest, run.stop, width):
                    self._scale_each(np.arange(start, min(start + width, run.stop))[None])
        return self.code

    def _scale_each(self, inputs: Integers) -> None:
        """`inputs` holds the readings' numbers, with a row for each pass."""
        self._convert(self.scaling.exponents[inputs])
        per_word = 4 // self.code_bytes
        for start in range(0, inputs.shape[1], per_word):
            group = inputs[:, start : start + per_word]
            word = self._word_of_codes(group, _VALUES[start:])
            self._store(word, int(group[0, 0]) * self.code_bytes, group.shape[1] * self.code_bytes)
            self.code.registers.release(word)

    def _word_of_codes(self, inputs: Integers, levels: Sequence[Register]) -> Register:
        code, scaling, lane_bits = self.code, self.scaling, 8 * self.code_bytes
        columns = np.column_stack([scaling.lows, _multipliers_for_top_word(scaling)])[inputs].reshape(len(inputs), -1)
        tops = ((scaling.highs - scaling.lows) * scaling.multipliers + scaling.half)[inputs] >> scaling.shift
        if tops.min() < scaling.top:
            columns = np.column_stack([columns, tops @ (1 << lane_bits * np.arange(tops.shape[1]))])
        word, *others = self.take(min(inputs.shape[1], 2))
        constants = self.constants.feed(columns, self._loaded_at_once)
        for lane, level in enumerate(levels[: inputs.shape[1]]):
            code.emit("vmov", value := others[0] if lane else word, level)
            code.emit("qsub", value, value, next(constants))
            code.emit("smmulr", value, value, next(constants))
            code.emit("usat", value, scaling.bits, value)
            if lane:
                code.emit("orr", word, word, shifted(value, "lsl", lane * lane_bits))
        # Only the tops can be left. Taking off each code's excess over its own top leaves the lesser of the two.
        for limits in constants:
            code.emit(f"uqsub{lane_bits}", limits, word, limits)
            code.subtract(word, limits)
        code.registers.release(*others)
        return word

    def _store(self, word: Register, offset: int, size: int) -> None:
        if size == 3:
            self.codes.store(word, offset, 2)
            self.code.emit("lsrs", word, word, 16)
            offset, size = offset + 2, 1
        self.codes.store(word, offset, size)

    def _convert(self, exponents: Integers) -> None:
        """Each step is done for all readings before the next, since the FPU makes a result's next use wait."""
        code, values = self.code, _VALUES[: exponents.shape[1]]
        code.emit("vldmia", WrittenBack(self.readings), RegisterList(values))
        in_instruction = (exponents == exponents[0]).all(axis=0) & (exponents[0] >= 0)
        fixed_point_bits = np.where(in_instruction & (exponents[0] <= _MOST_FIXED_POINT_BITS), exponents[0], -1)
        if multiplied := np.flatnonzero(fixed_point_bits < 0).tolist():
            powers_of_two = (exponents[:, multiplied] + EXPONENT_BIAS) << _FRACTION_BITS
            factors = RegisterList(_FACTORS[: len(multiplied)])
            code.emit("vldmia", WrittenBack(self.constants.hand_over(powers_of_two, 4)), factors)
            code.count_flash_reads(len(factors))
            for place, factor in zip(multiplied, factors, strict=True):
                code.emit("vmul.f32", values[place], values[place], factor)
        for value, bits in zip(values, fixed_point_bits.tolist(), strict=True):
            code.emit("vcvt.s32.f32", value, value, *([bits] if bits > 0 else []))

    @contextmanager
    def _mending_nan(self) -> Iterator[None]:
        code = self.code
        callers_status = code.registers.take_from(["lr"])
        code.emit("vmrs", callers_status, FLOAT_STATUS)
        with code.registers.temporary() as status:
            code.emit("bic", status, callers_status, _INVALID_OPERATION)
            code.emit("vmsr", FLOAT_STATUS, status)
        yield
        with code.registers.temporary() as status:
            code.emit("vmrs", status, FLOAT_STATUS)
            code.emit("vmsr", FLOAT_STATUS, callers_status)
            code.emit("tst", status, _INVALID_OPERATION)
        with code.skipped_if("eq", share=1):
            self._give_nan_the_lowest_code()

    def _give_nan_the_lowest_code(self) -> None:
        """Goes back over all the readings so far. Those with curves get their codes later."""
        code, count = self.code, self.scaling.straight_runs[-1].stop
        bits, lowest = self.take(2)
        code.constant(lowest, 0)
        self.codes.move_to((count - 1) * self.code_bytes)
        with code.loop(count):
            code.add_constant(self.readings, -4)
            code.emit("ldr", bits, Address(self.readings))
            code.emit("lsls", bits, bits, 1)
            code.emit("cmp", bits, _DOUBLED_INFINITY)
            with code.skipped_if("ls", share=1):
                self.codes.store(lowest, self.codes.position, self.code_bytes)
            code.add_constant(self.codes.register, -self.code_bytes)


def _multipliers_for_top_word(scaling: InputScaling) -> Integers:
    """They are moved up so that the code is the top word of the 64-bit product."""
    return scaling.multipliers << (32 - scaling.shift)
