"""From a reading to its level with integer instructions alone, for the straight scaling and the curves alike."""

from typing import ClassVar

from intnn.codegen.assembly.fragment import Fragment
from intnn.codegen.assembly.operands import Register, Shift, shifted

EXPONENT_BIAS = 127  # This is a float32's.
_LEADING_ONE = "r12"  # This constant stays in its register throughout.


class FloatLevels:
    """Shifts a float's mantissa by its exponent. `bits` holds the float, and `shift` starts at `bias - exponent`."""

    leading_bit: ClassVar[int] = 31  # The mantissa's leading 1 goes here.

    def __init__(self, code: Fragment) -> None:
        self.code, self.bias = code, EXPONENT_BIAS + self.leading_bit
        code.constant(code.registers.take_from([_LEADING_ONE]), 1 << self.leading_bit)

    def subtract_exponent(self, shift: Register, bits: Register, spare: Register) -> None:
        """If the flags then say "le", the shift must be limited."""
        self.code.emit("lsls", spare, bits, 1)
        self.code.emit("subs", shift, shift, shifted(spare, "lsr", 24))

    def limit_shift(self, shift: Register, bits: Register, spare: Register) -> None:
        """Past 2**30 a level need only stay beyond every range. NaN, whose bits pass infinity's, turns negative."""
        code = self.code
        code.emit("lsls", spare, bits, 1)
        code.emit("subs", spare, 1)
        code.emit("lsrs", spare, spare, 24)
        code.emit("adds", spare, 1)
        code.emit("lsrs", spare, spare, 8)
        code.emit("lsls", spare, spare, 31)
        code.emit("orrs", bits, spare)
        code.constant(shift, self.leading_bit - 30)

    def ones_complement_level(self, level: Register, bits: Register, shift: Register) -> None:
        """Leaves the sign in the carry flag, so that adding with carry completes a negative level."""
        self.code.emit("orr", level, _LEADING_ONE, shifted(bits, "lsl", 8))
        self.code.emit("lsrs", level, shift)
        self.code.emit("eors", level, level, shifted(bits, "asr", 32))

    def complete_level(self, level: Register, bits: Register) -> None:
        """Completes it where there is nothing to add."""
        self.code.emit("adc", level, level, 0)


class _Thumb1FloatLevels(FloatLevels):
    leading_bit = 30  # The 1 can only be added from its high register, so it needs a bit that is clear.

    def subtract_exponent(self, shift: Register, bits: Register, spare: Register) -> None:
        self.code.emit("lsls", spare, bits, 1)
        self.code.subtract(shift, spare, Shift("lsr", 24), used_up=True)

    def ones_complement_level(self, level: Register, bits: Register, shift: Register) -> None:
        self.code.emit("lsls", level, bits, 9)
        self.code.emit("lsrs", level, level, 2)
        self.code.add(level, _LEADING_ONE)
        self.code.emit("lsrs", level, shift)
        self.code.emit("asrs", bits, bits, 32)
        self.code.emit("eors", level, bits)

    def complete_level(self, level: Register, bits: Register) -> None:
        self.code.subtract(level, bits)


def float_levels(code: Fragment) -> FloatLevels:
    return (FloatLevels if code.timing.core.shifts_operands else _Thumb1FloatLevels)(code)


def drop_low_bits(code: Fragment, reading: Register, bits: int, low: int) -> None:
    """The level of a whole number whose exponent is `-bits`, for a range of levels that starts at `low`."""
    if rounds_up_below_zero(bits, low):
        with code.registers.temporary() as sign:
            code.emit("asrs", sign, reading, 31)
            code.add(reading, sign, Shift("lsr", 32 - bits), used_up=True)
    code.shift_right(reading, max(bits, 0))


def rounds_up_below_zero(bits: int, low: int) -> bool:
    """Dropping bits rounds towards zero, which makes no difference below a range that starts at zero or above."""
    return bits > 0 and low < 0
