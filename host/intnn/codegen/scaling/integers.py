"""Scaling readings that are whole numbers."""

from dataclasses import dataclass
from math import ceil

import numpy as np

from intnn.codegen.assembly.fragment import Fragment
from intnn.codegen.assembly.operands import Label, Operand, Register
from intnn.codegen.scaling.levels import drop_low_bits, rounds_up_below_zero
from intnn.codegen.scaling.scaler import Scaler
from intnn.model.scaling import InputScaling

_READINGS_PER_STRETCH = 8  # Thumb-1's conditional branches reach the clamps that follow this many readings.
_OFFSET = "r12"  # The offset seldom differs between inputs, and Thumb-1 can add it from a high register.


@dataclass(frozen=True)
class _Ramp:
    """For whole numbers from `start` to `start + span`, code = ((number - start) * slope + offset) >> shift."""

    start: int
    span: int
    slope: int
    offset: int
    top: int  # Any greater number has this code.

    @classmethod
    def of(cls, scaling: InputScaling, index: int) -> "_Ramp":
        low, high, multiplier = (int(values[index]) for values in (scaling.lows, scaling.highs, scaling.multipliers))
        step = 1 << max(int(scaling.exponents[index]), 0)
        start, top = ceil(low / step), ((high - low) * multiplier + scaling.half) >> scaling.shift
        span = max(high // step - start, 0)
        offset = (min(start * step, high) - low) * multiplier + scaling.half
        return cls(start, span, multiplier * step if span else 0, offset, top)


class IntegerScaler(Scaler):
    """The constants stay in their registers, so each input loads only those that differ from the one before."""

    def write(self) -> Fragment:
        code, few_registers = self.code, self.code.timing.core.few_registers
        ramps = {index: _Ramp.of(self.scaling, index) for run in self.scaling.straight_runs for index in run}
        wanted = {index: self._constants_of(ramp) for index, ramp in ramps.items()}
        names = [name for name in ("start", "span", "slope") if any(name in constants for constants in wanted.values())]
        registers = dict(zip(names, self.take(len(names)), strict=True))
        registers["offset"] = code.registers.take_from([_OFFSET])
        dropped_bits, lows = (-self.scaling.exponents).tolist(), self.scaling.lows.tolist()
        needs_spare = any(rounds_up_below_zero(dropped_bits[index], lows[index]) for index in ramps)
        at_once = min(code.registers.spare - needs_spare, 2 if few_registers else 4)
        held: dict[str, int] = {}
        loaded: list[Register] = []
        for done, (index, stop) in enumerate(((index, run.stop) for run in self.runs() for index in run), 1):
            constants = wanted[index]
            if changed := {name: value for name, value in constants.items() if held.get(name) != value}:
                self.constants.fill([registers[name] for name in changed], np.array([list(changed.values())]))
                held |= changed
            loaded = loaded or self.load_readings(min(stop - index, at_once))
            drop_low_bits(code, loaded[0], dropped_bits[index], lows[index])
            self._scale(loaded.pop(0), index, ramps[index], {name: registers[name] for name in constants})
            if done == len(ramps) or (few_registers and done % _READINGS_PER_STRETCH == 0):
                code.place_asides()
        return code

    def _constants_of(self, ramp: _Ramp) -> dict[str, int]:
        """Those that need a register."""
        limits = {"start": ramp.start, "span": ramp.span}
        large = {name: value for name, value in limits.items() if not self.code.fits(abs(value))}
        return large | {"slope": ramp.slope, "offset": ramp.offset}

    def _scale(self, reading: Register, index: int, ramp: _Ramp, registers: dict[str, Register]) -> None:
        code, done = self.code, Label()
        take_off, put_back = "subs", "adds"
        operands: tuple[Operand, ...] = (reading, abs(ramp.start))
        if "start" in registers:
            operands = (reading, reading, registers["start"])
        elif ramp.start < 0:
            take_off, put_back = "adds", "subs"
        if ramp.start:
            code.emit(take_off, *operands)
        code.emit("cmp", reading, registers.get("span", ramp.span))
        with code.aside_if("hi", done):
            # Taking the start off once more sets the flags that tell a reading below the range from one above it.
            code.emit(put_back, *operands)
            code.emit(take_off, *operands)
            with code.skipped_if("ge", share=0.5):
                code.constant(reading, 0)
                code.emit("b", done)
            code.constant(reading, ramp.top >> 8 or ramp.top)
            if ramp.top > 255:
                code.emit("lsls", reading, reading, 8)
                code.emit("adds", reading, ramp.top & 255)
        self.code.multiply_then_add(reading, registers["slope"], registers["offset"])
        code.shift_right(reading, self.scaling.shift)
        code.mark(done)
        self.codes.store(reading, index * self.code_bytes, self.code_bytes)
        code.registers.release(reading)
