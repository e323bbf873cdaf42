"""An input whose code follows a few straight pieces in place of one.

    left = max(trunc(reading * 2**exponent) - start, 0);  height = base
    for each piece:  taken = min(left, width);  height += (((taken << shift) >> 16) * slope) >> 9;  left -= taken
    code = height >> (16 - bits)

A height lies from 0 to 65,535. Portable C climbs the pieces as above. Assembly finds the piece by a binary search, in a
table of twice the size.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import with_config

from intnn.errors import InputError
from intnn.model.arrays import Integers, Reals, one_each, whole_numbers
from intnn.model.levels import MAX_EXPONENT, MAX_LEVEL, levels_of
from intnn.model.records import RECORD, StoredIntegers

MAX_PIECES = 32  # A curve is drawn through at most one more reading than this.
HEIGHT_BITS = 16
# A piece fits one word, as two small floating-point numbers: its width, and its slope with its shift.
MANTISSA_BITS, SHIFT_BITS = 11, 5
STEP_SHIFT, RISE_SHIFT = 16, 9

_TOP = 2**HEIGHT_BITS - 1
_MOST_SLOPE = 2 ** (MANTISSA_BITS - 1) - 1
_MOST_PIECES_STORED = 3 * MAX_PIECES  # Three widths add up to any distance between two levels.
_MOST_MISS = _TOP / 512  # A knot may fall short of its reading, as long as that changes no height by more than this.


def rise(left: Any, shift: Any, slope: Any) -> Any:
    """How far a piece has risen, `left` levels after its start. These are whole numbers, or arrays of them."""
    return (left << shift >> STEP_SHIFT) * slope >> RISE_SHIFT


class SearchTable(NamedTuple):
    """A curve as a binary search reads it, with a flat piece added at each end so that no level needs clamping."""

    knots: Integers
    heights: Integers
    shifts: Integers
    slopes: Integers


@with_config(RECORD)
@dataclass(frozen=True, eq=False)
class Curve:
    """From the level `start` on, each piece spans its width in levels, and rises or falls by its slope.

    Every piece has a shift of its own, so that a reading that spans many decades is resolved in all of them.
    """

    input: int
    exponent: int
    start: int
    base: int  # This is the height at and below `start`.
    widths: StoredIntegers
    shifts: StoredIntegers
    slopes: StoredIntegers

    def __post_init__(self) -> None:
        count = np.size(self.widths)
        if not 1 <= count <= _MOST_PIECES_STORED:
            raise InputError(f"a curve has 1 to {_MOST_PIECES_STORED} pieces, not {count}")
        for name, low, high in (("widths", 1, 2**31 - 1), ("shifts", 0, 31), ("slopes", -_MOST_SLOPE, _MOST_SLOPE)):
            what = f"a curve's {name}"
            object.__setattr__(self, name, whole_numbers(one_each(getattr(self, name), count, what), low, high, what))
        if any(width != _storable(width) for width in self.widths.tolist()) or (self.widths << self.shifts >> 32).any():
            raise InputError(f"a curve's widths have {MANTISSA_BITS} significant bits, and fit 32 after their shifts")
        if abs(self.exponent) > MAX_EXPONENT or abs(self.start) > MAX_LEVEL or self.knots[-1] > MAX_LEVEL:
            raise InputError("a curve reaches past the levels that a reading can have")
        if not 0 <= self.base <= _TOP or self.heights.min() < 0 or self.heights.max() > _TOP:
            raise InputError("a curve goes below code 0 or past the top code")

    @classmethod
    def through(cls, index: int, readings: Reals, shares: Reals) -> "Curve":
        """The curve through rising readings, whose heights are these shares of the full height. They may fall."""
        exponent = int(np.clip(np.floor(np.log2(MAX_LEVEL / abs(readings).max())), -MAX_EXPONENT, MAX_EXPONENT))
        ends = np.rint(np.ldexp(readings, exponent)).clip(-MAX_LEVEL, MAX_LEVEL)
        heights = (shares * 2**HEIGHT_BITS).clip(0, _TOP)
        next_slopes = np.r_[abs(np.diff(heights))[1:] / np.maximum(np.diff(ends)[1:], 1), 0]
        start, base = int(ends[0]), round(heights[0])
        level, height, pieces = start, base, []
        for end, next_slope in zip(map(int, ends[1:]), next_slopes, strict=True):
            # A wide piece may end too early for a steep one that follows, and then a short one bridges the gap.
            while level < end:
                width = _storable(min(end - level, 2**31 - 1))
                level += width
                shift, slope = _slope_for(width, height, float(np.interp(level, ends, heights)))
                height += rise(width, shift, slope)
                pieces.append((width, shift, slope))
                if (end - level) * next_slope <= _MOST_MISS:
                    break
        return cls(index, exponent, start, base, *np.transpose(pieces or [(1, 0, 0)]))

    def __len__(self) -> int:
        return len(self.widths)

    @property
    def knots(self) -> Integers:
        """The level at which each piece starts, and then that at which the last one ends."""
        return self.start + np.r_[0, np.cumsum(self.widths)]

    @property
    def heights(self) -> Integers:
        """The height at each knot."""
        return self.base + np.r_[0, np.cumsum(rise(self.widths, self.shifts, self.slopes))]

    @property
    def readings(self) -> Reals:
        """The knots in the user's units."""
        return np.ldexp(self.knots.astype(np.float64), -self.exponent)

    @property
    def packed_pieces(self) -> Integers:
        """A word for each piece. From the top it has the slope, the shift, and the width's mantissa and exponent."""
        exponents = np.array([_low_bits(width) for width in self.widths.tolist()])
        slopes, widths = self.slopes << SHIFT_BITS | self.shifts, self.widths >> exponents << SHIFT_BITS | exponents
        return slopes << MANTISSA_BITS + SHIFT_BITS | widths

    @cached_property
    def search_table(self) -> SearchTable:
        knots, heights = np.r_[self.start, self.knots], np.r_[self.base, self.heights]
        return SearchTable(knots, heights, np.pad(self.shifts, 1), np.pad(self.slopes, 1))

    def codes(self, readings: NDArray[Any], bits: int) -> Integers:
        knots = self.knots
        levels = levels_of(readings, self.exponent, knots[0], knots[-1])
        piece = np.searchsorted(knots[1:-1], levels, "right")
        heights = self.heights[piece] + rise(levels - knots[piece], self.shifts[piece], self.slopes[piece])
        return heights >> (HEIGHT_BITS - bits)


def _low_bits(width: int) -> int:
    """How many of its bits lie below those that a mantissa holds."""
    return max(width.bit_length() - MANTISSA_BITS, 0)


def _storable(width: int) -> int:
    return width >> _low_bits(width) << _low_bits(width)


def _slope_for(width: int, height: int, wanted: float) -> tuple[int, int]:
    """The shift and the slope that take a piece from `height` closest to `wanted`, without leaving the codes."""
    unshifted = (wanted - height) * 2 ** (STEP_SHIFT + RISE_SHIFT) / width
    shift = min(int(abs(unshifted) / _MOST_SLOPE).bit_length(), 32 - width.bit_length())
    slope = min(max(round(unshifted / 2**shift), -_MOST_SLOPE), _MOST_SLOPE)
    while not 0 <= height + rise(width, shift, slope) <= _TOP:
        slope += -1 if slope > 0 else 1
    return shift, slope
