"""The forms that need only 32-bit products: the slope is cut into limbs, and the total multiplies each.

They are the quickest on Thumb-1. With more limbs they are the general form, which every instruction set falls back on.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from intnn.codegen.assembly.fragment import Fragment
from intnn.codegen.assembly.operands import Register
from intnn.codegen.requantization.form import (
    BYTE_OFFSET,
    CLAMPED_SHARE,
    Requantizer,
    Word,
    copy_word,
    fits_int32,
    in_register,
)
from intnn.codegen.requantization.staircase import MOST_FRACTION_BITS, TOP_LEVEL, Staircase
from intnn.model.arrays import Integers

_LEVEL_SHIFT = 24  # The level ends up in the top byte of a word.
_MOST_LIMBS = 5


@dataclass(frozen=True, eq=False)
class Limbs(Requantizer):
    """level = (base + register * top limb + ((intercept + register * next limb + ...) >> bits)) >> 24

    The words are the greatest register that is in range, the limbs from the lowest, and the intercept. If it is
    `kinked`, a pivot and a kink follow: from the pivot up, the kink is added to the intercept.

    The `general` form clamps the register first, and its last word is the base. The short form has no base, and skips
    the products if the register is out of range. It computes the complement of the level, so that both ways can end
    with the same shift and complement, which turn a register below the range into 0 and one above it into 255.
    """

    limbs: int
    bits: int
    kinked: bool
    general: bool

    @property
    def scratch(self) -> int:
        return 1 if self.limbs == 2 else 2

    def emit(self, code: Fragment, total: Register, words: Sequence[Word]) -> None:
        if self.general:
            with in_register(code, words[0]) as greatest:
                code.emit("cmp", total, greatest)
                with code.skipped_if("ls", 1 - CLAMPED_SHARE):
                    code.emit("asrs", total, total, 31)
                    code.emit("mvns", total, total)
                    code.emit("ands", total, greatest)
            self._multiply(code, total, words)
            with in_register(code, words[-1], any_register=True) as base:
                code.add(total, base)
            code.emit("lsrs", total, total, _LEVEL_SHIFT)
        else:
            with in_register(code, words[0], any_register=True) as greatest:
                code.emit("cmp", total, greatest)
            with code.skipped_if("hi", 0 if self.kinked else CLAMPED_SHARE):
                self._multiply(code, total, words)
            code.emit("asrs", total, total, _LEVEL_SHIFT)
            code.emit("mvns", total, total)
        if self.signed:
            code.emit("subs", total, BYTE_OFFSET)

    def _multiply(self, code: Fragment, total: Register, words: Sequence[Word]) -> None:
        lowest, *middle, top = words[1 : 1 + self.limbs]
        with code.registers.temporary() as carry:
            copy_word(code, carry, lowest)
            code.multiply(carry, total)
            for limb in middle:
                code.emit("lsrs", carry, carry, self.bits)
                with code.registers.temporary() as product:
                    copy_word(code, product, limb)
                    code.multiply_add(carry, product, total)
            with in_register(code, words[1 + self.limbs], any_register=True) as intercept:
                code.add(carry, intercept)
            if self.kinked:
                with in_register(code, words[2 + self.limbs], any_register=True) as pivot:
                    code.emit("cmp", total, pivot)
                with code.skipped_if("lo", 0.5), in_register(code, words[3 + self.limbs], any_register=True) as kink:
                    code.add(carry, kink)
            code.emit("lsrs", carry, carry, self.bits)
            with in_register(code, top) as factor:
                code.multiply(total, factor)
            (code.add if self.general else code.subtract)(total, carry)

    def levels(self, registers: Integers) -> Integers:
        greatest, *columns = self.words.T
        *lower, top, intercepts = columns[: self.limbs + 1]
        inside = np.clip(registers, 0, greatest)
        carries: Integers = np.zeros(registers.shape, np.int64)
        valid = fits_int32(registers) & (greatest >= 0)
        for limb in lower:
            carries = (carries >> self.bits) + inside * limb
            valid &= carries >> 32 == 0
        carries = carries + intercepts
        if self.kinked:
            carries += (inside >= columns[self.limbs + 1]) * columns[self.limbs + 2]
        valid &= carries >> 32 == 0
        if self.general:
            levels = (inside * top + (carries >> self.bits) + columns[-1]) >> _LEVEL_SHIFT
        else:
            levels = ~((inside * top - (carries >> self.bits)) >> _LEVEL_SHIFT)
            levels = np.where(inside == registers, levels, TOP_LEVEL * (registers > 0))
            valid &= np.abs(registers) < 1 << _LEVEL_SHIFT
        return np.where(valid, levels, -1)


def limb_forms(stairs: Staircase, signed: bool) -> Iterator[Limbs]:
    """The forms that seem to fit, the quickest first."""
    for limbs in range(2, _MOST_LIMBS + 1):
        for general in (False, True) if stairs.clamp == (0, TOP_LEVEL) else (True,):
            longest = min(_longest_limb(stairs, general), (MOST_FRACTION_BITS - _LEVEL_SHIFT) // (limbs - 1))
            for bits in range(longest, max(longest - 3, 0), -1):
                if form := _fit(stairs, signed, limbs, bits, general):
                    yield form


def _longest_limb(stairs: Staircase, general: bool) -> int:
    """A limb times any register in range must fit in a word. So must the short form's intercept, up to one slope."""
    low, high = stairs.rising
    if general:
        return 32 - int((high - low).max()).bit_length()
    reach = int(((stairs.levels(stairs.sums.high) + 1) / stairs.gains).max())
    return min(33 - reach.bit_length(), 32 - _LEVEL_SHIFT - int(np.frexp(stairs.gains.max())[1]))


def _fit(stairs: Staircase, signed: bool, limbs: int, bits: int, general: bool) -> Limbs | None:
    """Tries each slope on the channels that have no fit yet."""
    lower_bits = bits * (limbs - 1)
    found, pending = np.zeros((limbs + 6, stairs.channels), np.int64), np.arange(stairs.channels)
    for candidates in stairs.slopes(_LEVEL_SHIFT + lower_bits):
        found[:, pending], fits = _constants(stairs, pending, candidates[pending], limbs, bits, general)
        pending = pending[~fits]
        if not len(pending):
            offsets, *columns, pivots, kinks, bases = found
            if kinked := bool(kinks.any()):
                columns += [pivots, kinks]
            if general:
                columns.append(bases)
            return Limbs(offsets, np.column_stack(columns), signed, limbs, bits, kinked, general)
    return None


def _constants(
    stairs: Staircase, channels: Integers, slopes: Integers, limbs: int, bits: int, general: bool
) -> tuple[list[Integers], Integers]:
    """The offsets and every word, and which channels they fit.

    The line is put as high as both signs of total allow, and rounded down to the bits that the intercept keeps. If that
    is too low for the positive totals, a kink lifts it for them. The slope is then cut into limbs.
    """
    lower_bits = bits * (limbs - 1)
    fraction_bits, dropped = _LEVEL_SHIFT + lower_bits, lower_bits - bits  # The intercept joins the last lower limb.
    negative, positive = stairs.intercepts(channels, slopes, fraction_bits, clamped=not general)
    # Where a line is free to, it stays near the levels, and it has no kink.
    ceilings = np.minimum(np.minimum(negative.greatest, positive.greatest), ((TOP_LEVEL + 1) << fraction_bits) - 1)
    origins, lasts = (end[channels] for end in stairs.rising)
    distances = np.zeros_like(origins) if general else ceilings // slopes  # The short form starts where its line is 0.
    starts = distances * slopes
    intercepts = (ceilings - starts) >> dropped
    heights = starts + (intercepts << dropped)
    kinks = -((heights - np.maximum(positive.least, heights)) >> dropped)
    fits = (heights >= negative.least) & (heights + (kinks << dropped) <= positive.greatest)

    offsets, bases = distances - origins, np.zeros_like(origins)
    *lower, top = (slopes >> (bits * index) for index in range(limbs))
    lower = [limb & ((1 << bits) - 1) for limb in lower]
    if general:
        greatest, bases, intercepts = lasts - origins, intercepts >> bits, intercepts & ((1 << bits) - 1)
    else:
        greatest = (((TOP_LEVEL + 1) << fraction_bits) - 1 - ((intercepts + kinks) << dropped)) // slopes
        greatest = np.clip(stairs.totals.high[channels] + offsets, 0, greatest)
        top, intercepts = -top, intercepts + (1 << bits)  # The complement of a number is one less than its negative.
    fits &= (greatest * (lower[-1] + (limbs > 2)) + intercepts + kinks < 2**32) & (greatest * lower[0] < 2**32)
    return [offsets, greatest, *lower, top, intercepts, np.clip(offsets, 0, greatest + 1), kinks, bases], fits
