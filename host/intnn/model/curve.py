"""An input whose code follows a few straight pieces in place of one. See docs/arithmetic.md."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import with_config

from intnn.errors import InputError
from intnn.model.arrays import Integers, Reals, one_each, whole_numbers
from intnn.model.levels import MAX_EXPONENT, MAX_LEVEL, levels_of
from intnn.model.records import RECORD, StoredIntegers

HEIGHT_BITS = 27  # A curve's height is a share of this many bits, so a slope over a whole piece fits a halfword.
MAX_PIECES = 32
_STEP_BITS = 12  # A piece has up to 4,095 steps, which resolves even the finest codes.


@with_config(RECORD)
@dataclass(frozen=True, eq=False)
class Curve:
    """From the level `start` on, each piece takes `steps` steps of 2**shift levels, and moves by its slope at each.

    Every piece has steps of its own size, so that a reading that spans many decades is resolved in all of them.
    """

    input: int
    exponent: int
    start: int
    base: int  # This is the height at and below `start`.
    steps: StoredIntegers
    shifts: StoredIntegers
    slopes: StoredIntegers

    def __post_init__(self) -> None:
        count = np.size(self.steps)
        if not 1 <= count <= MAX_PIECES:
            raise InputError(f"a curve has 1 to {MAX_PIECES} pieces, not {count}")
        top = 2**HEIGHT_BITS
        for name, low, high in (("steps", 1, 2**_STEP_BITS - 1), ("shifts", 0, 30), ("slopes", -top, top)):
            what = f"a curve's {name}"
            object.__setattr__(self, name, whole_numbers(one_each(getattr(self, name), count, what), low, high, what))
        if abs(self.exponent) > MAX_EXPONENT or abs(self.start) > MAX_LEVEL or self.knots[-1] > MAX_LEVEL:
            raise InputError("a curve reaches past the levels that a reading can have")
        if self.heights.min() < 0 or self.heights.max() >= top:
            raise InputError("a curve goes below code 0 or past the top code")

    @classmethod
    def through(cls, index: int, readings: Reals, shares: Reals) -> "Curve":
        """The curve through rising readings, whose heights are these shares of the full height. They may fall."""
        exponent = int(np.clip(np.floor(np.log2(MAX_LEVEL / abs(readings).max())), -MAX_EXPONENT, MAX_EXPONENT))
        wanted = np.ldexp(readings, exponent).clip(-MAX_LEVEL, MAX_LEVEL)
        heights = (shares * 2**HEIGHT_BITS).clip(0, 2**HEIGHT_BITS - 1)
        start, base = int(np.ceil(wanted[0])), int(heights[0])
        level, height, pieces = start, base, []
        for end in wanted[1:]:
            if (width := int(end) - level) > 0:
                shift = max(width.bit_length() - _STEP_BITS, 0)
                steps = width >> shift
                level += steps << shift
                slope = int((np.interp(level, wanted, heights) - height) / steps)  # It falls short, never beyond.
                height += steps * slope
                pieces.append((steps, shift, slope))
        return cls(index, exponent, start, base, *np.transpose(pieces or [(1, 0, 0)]))

    @property
    def knots(self) -> Integers:
        """The level at which each piece starts, and then that at which the last one ends."""
        return self.start + np.r_[0, np.cumsum(self.steps << self.shifts)]

    @property
    def heights(self) -> Integers:
        """The height at each knot."""
        return self.base + np.r_[0, np.cumsum(self.steps * self.slopes)]

    @property
    def readings(self) -> Reals:
        """The knots in the user's units."""
        return np.ldexp(self.knots.astype(np.float64), -self.exponent)

    def codes(self, readings: NDArray[Any], bits: int) -> Integers:
        knots = self.knots
        levels = levels_of(readings, self.exponent, knots[0], knots[-1])
        piece = np.searchsorted(knots[1:-1], levels, "right")
        heights = self.heights[piece] + ((levels - knots[piece]) >> self.shifts[piece]) * self.slopes[piece]
        return heights >> (HEIGHT_BITS - bits)


class CurveTables(NamedTuple):
    """Several curves as the C and the native code read them. The last three hold all the pieces, one after another."""

    inputs: Integers
    exponents: Integers
    starts: Integers
    bases: Integers
    counts: Integers
    steps: Integers
    shifts: Integers
    slopes: Integers

    @classmethod
    def of(cls, curves: Sequence[Curve]) -> "CurveTables":
        heads = np.array([(c.input, c.exponent, c.start, c.base, len(c.steps)) for c in curves], np.int64)
        pieces = np.concatenate([(c.steps, c.shifts, c.slopes) for c in curves], axis=1)
        return cls(*heads.T, *pieces)
