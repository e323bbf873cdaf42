"""The forms for Thumb-2: the top word of one long product, then a saturating shift."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from intnn.codegen.assembly.fragment import Fragment
from intnn.codegen.assembly.operands import Register, shifted
from intnn.codegen.requantization.form import BYTE_OFFSET, Requantizer, Word, fits_int32, in_register, saturate
from intnn.codegen.requantization.staircase import MOST_FRACTION_BITS, Staircase
from intnn.model.arrays import INT32_MAX, Integers
from intnn.model.proof import Range

_WORD = 2**32
_MOST_PRESCALE = 10  # This places the kink finely enough.
_FREE_OFFSETS = 2**22  # An offset is sought among this many. One in a few thousand will do.
_OFFSETS_TRIED = 8  # Of those that suit the positive totals, this many are tried on the negative ones.


@dataclass(frozen=True, eq=False)
class HighProduct(Requantizer):
    """result = clamp((((value * multiplier) >> 32) + addend) >> shift)

    The words are the multiplier, the addend, the kink if there is a `prescale`, and the shift if it is None here.
    With a prescale, value = (register << prescale) + (kink if register < 0 else 0). Otherwise it is the register.
    """

    prescale: int
    shift: int | None
    clamp: tuple[int, int]
    accumulates: bool  # Whether the core has SMMLA.

    @property
    def scratch(self) -> int:
        return int(bool(self.prescale) or not self.accumulates)

    def emit(self, code: Fragment, total: Register, words: Sequence[Word]) -> None:
        if self.prescale:
            with code.registers.temporary() as nudge, in_register(code, words[2]) as kink:
                code.emit("and", nudge, kink, shifted(total, "asr", 31))
                code.emit("add", total, nudge, shifted(total, "lsl", self.prescale))
        if self.accumulates and any(isinstance(word, str) for word in words[:2]):
            with in_register(code, words[0]) as multiplier, in_register(code, words[1]) as addend:
                code.emit("smmla", total, total, multiplier, addend)
        else:
            self._multiply_then_add(code, total, words)
        if self.shift is None:
            with in_register(code, words[-1]) as count:
                code.emit("asrs", total, count)
        saturate(code, total, self.shift or 0, self.clamp, self.signed)

    def _multiply_then_add(self, code: Fragment, total: Register, words: Sequence[Word]) -> None:
        with in_register(code, words[0]) as multiplier:
            if self.accumulates:
                code.emit("smmul", total, total, multiplier)
            else:
                with code.registers.temporary() as low_word:
                    code.emit("smull", low_word, total, total, multiplier)
        with in_register(code, words[1]) as addend:
            code.add(total, addend)

    def levels(self, registers: Integers) -> Integers:
        multipliers, addends = self.words.T[:2]
        values = (registers << self.prescale) + (registers < 0) * (self.words[:, 2] if self.prescale else 0)
        heights = ((values * multipliers) >> 32) + addends
        results = heights >> (self.words[:, -1] if self.shift is None else self.shift)
        levels = np.clip(results + BYTE_OFFSET * self.signed, *self.clamp)
        return np.where(fits_int32(values) & fits_int32(heights) & fits_int32(self.words).all(axis=1), levels, -1)


def high_products(stairs: Staircase, signed: bool, accumulates: bool, allowed: Range | None) -> Iterator[HighProduct]:
    """The forms that seem to fit, the quickest first. Their offsets lie in the `allowed` range, if one is given."""
    for kinked, own_shifts in ((False, False), (False, True), (True, False), (True, True)):
        windows = _offset_windows(stairs, kinked)
        if allowed is not None:
            windows = _narrowed(windows, allowed) if kinked else allowed
        prescale = _prescale(stairs, windows) if kinked else 0
        # The steepest channel's multiplier is as long as a word allows.
        shifts = np.clip(prescale - 1 - np.frexp(stairs.gains)[1], 0, MOST_FRACTION_BITS - 32).astype(np.int64)
        if not own_shifts:
            shifts[:] = shifts.min()
        if (found := _fit(stairs, windows, prescale, shifts)) is not None:
            offsets, multipliers, addends, kinks = found
            columns = [multipliers, addends - (BYTE_OFFSET * signed << shifts)]
            if kinked:
                columns.append(kinks)
            if own_shifts:
                columns.append(shifts)
            words = np.column_stack(columns)
            shift = None if own_shifts else int(shifts[0])
            yield HighProduct(offsets, words, signed, prescale, shift, stairs.clamp, accumulates)


def _offset_windows(stairs: Staircase, kinked: bool) -> Range:
    """A kink is applied by the register's sign, so the offset must keep the sign of every corner."""
    low, high = stairs.rising
    if not kinked:
        return Range(-low, _FREE_OFFSETS - low)
    corners, _ = stairs.corners
    below = corners.max(axis=0, where=corners < 0, initial=-(2**40))
    above = corners.min(axis=0, where=corners >= 0, initial=2**40)
    straddles = (stairs.totals.low < 0) & (stairs.totals.high >= 0)
    return Range(np.where(straddles, -above, -low), np.where(straddles, -below - 1, high - 2 * low + 2**10))


def _narrowed(windows: Range, allowed: Range) -> Range:
    return Range(np.maximum(windows.low, allowed.low), np.minimum(windows.high, allowed.high))


def _prescale(stairs: Staircase, windows: Range) -> int:
    """The offset is mostly near the low end of its window. The proof refuses one that is not, and overflows."""
    reach = max(int(abs(end + windows.low).max()) for end in stairs.totals)
    return min(max(31 - (reach + reach // 8).bit_length(), 1), _MOST_PRESCALE)


def _fit(stairs: Staircase, windows: Range, prescale: int, shifts: Integers) -> Integers | None:
    """Rows of offsets, multipliers, addends and kinks, or None if some channel has none."""
    found, pending = np.zeros((4, stairs.channels), np.int64), np.arange(stairs.channels)
    for candidates in stairs.slopes(32 + shifts - prescale):
        multipliers = np.minimum(candidates[pending], INT32_MAX)
        sides = stairs.intercepts(pending, multipliers << prescale, 32 + shifts[pending], clamped=True)
        origins = stairs.rising.low[pending]
        facts = np.column_stack([multipliers, *(end[pending] + origins for end in windows), *sides[0], *sides[1]])
        for channel, origin, (multiplier, first, last, *ends) in zip(pending, origins, facts.tolist(), strict=True):
            if constants := _fit_channel(multiplier, prescale, range(first, last + 1), ends):
                found[:, channel] = (constants[0] - origin, multiplier, *constants[1:])
        pending = np.flatnonzero(found[1] == 0)
        if not len(pending):
            return found
    return None


def _fit_channel(multiplier: int, prescale: int, starts: range, ends: list[int]) -> tuple[int, int, int] | None:
    """The register's value at the origin, the addend and the kink.

    The addend sets only the top word of the intercept. The low word comes from the offset times the slope, so `starts`
    is searched for one that puts it within bounds. `ends` has those bounds for negative totals, and then for the rest.
    """
    least_negative, greatest_negative, least, greatest = ends
    least = max(least, least_negative)
    if not prescale:
        greatest = min(greatest, greatest_negative)
    # A channel that never rises is bounded on one side at most.
    if least < -(2**62):
        least = min(greatest, greatest_negative, 0) - _WORD
    slope, start = multiplier << prescale, starts.start
    for _ in range(_OFFSETS_TRIED if least <= greatest else 0):
        steps = _first_within(slope, start * slope - least, _WORD, greatest - least)
        if steps is None or (start := start + steps) not in starts:
            return None
        intercept = least + (start * slope - least) % _WORD
        kink = min((greatest_negative - intercept) // multiplier, 0)
        if intercept + kink * multiplier >= least_negative:
            return start, (intercept - start * slope) // _WORD, kink
        start += 1
    return None


def _first_within(step: int, start: int, modulus: int, most: int) -> int | None:
    """The least n >= 0 with (start + n * step) % modulus <= most. It recurs as Euclid's algorithm does."""
    step, start = step % modulus, start % modulus
    if start <= most:
        return 0
    if not step:
        return None
    if 2 * step > modulus:
        return _first_within(modulus - step, most - start, modulus, most)
    # Only the first value after each wrap can be small enough, and those values are a progression modulo `step`.
    wraps = _first_within(-modulus, start - modulus, step, most)
    return None if wraps is None else -((start - (wraps + 1) * modulus) // step)
