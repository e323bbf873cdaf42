"""From readings to input codes, with no floating-point arithmetic on the device. See docs/arithmetic.md."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import with_config

from intnn.errors import InputError
from intnn.model.arrays import INT32_MAX, INT32_MIN, Integers, Reals, one_each, whole_numbers
from intnn.model.curve import HEIGHT_BITS, Curve
from intnn.model.levels import MAX_EXPONENT, MAX_LEVEL
from intnn.model.proof import Range
from intnn.model.records import RECORD, StoredIntegers
from intnn.model.tensor import Tensor

MIN_BITS, MAX_BITS = 8, 15  # With at most 15 bits, a code is also a signed halfword.
MAX_SPAN = 2**16 - 1
HEADROOM = 1 / 16  # This share of the range that was seen is added at each end.
_STEPS_PER_RANGE = 16  # The ends of a range are rounded to steps of which it holds at least this many.

Codes = NDArray[np.integer]


@with_config(RECORD)
@dataclass(frozen=True, eq=False)
class InputScaling:
    """level = clamp(trunc(reading * 2**exponent), low, high); code = ((level - low) * multiplier + half) >> shift."""

    bits: int
    exponents: StoredIntegers
    lows: StoredIntegers
    highs: StoredIntegers
    multipliers: StoredIntegers
    curves: tuple[Curve, ...] = ()  # Each gives its input's code in place of the formula, but the range stays as above.

    def __post_init__(self) -> None:
        if not MIN_BITS <= self.bits <= MAX_BITS:
            raise InputError(f"input codes have {MIN_BITS} to {MAX_BITS} bits, not {self.bits}")
        count = np.size(self.exponents)
        for name, low, high in (
            ("exponents", -MAX_EXPONENT, MAX_EXPONENT),
            ("lows", -MAX_LEVEL, MAX_LEVEL),
            ("highs", -MAX_LEVEL, MAX_LEVEL),
            ("multipliers", 0, INT32_MAX),
        ):
            what = f"input {name}"
            object.__setattr__(self, name, whole_numbers(one_each(getattr(self, name), count, what), low, high, what))
        spans = self.highs - self.lows
        if ((spans < 0) | (spans > MAX_SPAN)).any():
            raise InputError(f"each input's high must lie 0 to {MAX_SPAN} above its low")
        if ((spans * self.multipliers + self.half) >> self.shift > self.top).any():
            raise InputError(f"an input's multiplier takes its code past {self.bits} bits")
        curved = [curve.input for curve in self.curves]
        if curved != sorted(set(curved).intersection(range(count))):
            raise InputError("curves must belong to the inputs in order, with at most one to each")

    @classmethod
    def between(cls, lows: ArrayLike, highs: ArrayLike, bits: int, share: ArrayLike = 1.0) -> "InputScaling":
        """Maps each input's low to code 0, and its high to `share` of the top code."""
        low, high = _within_float32(lows), _within_float32(highs)
        exponents = _exponents_for(low, high)
        low, high = np.rint(np.ldexp(low, exponents)), np.rint(np.ldexp(high, exponents))
        full_scale = np.asarray(share) * (2**bits - 1) * 2 ** (31 - bits)
        multipliers = np.where(high > low, full_scale // np.maximum(high - low, 1), 0)
        return cls(bits, exponents, low, high, multipliers)

    @classmethod
    def around(cls, rows: NDArray[Any], bits: int, share: ArrayLike = 1.0) -> "InputScaling":
        """Covers the rows with room to spare. Its ends are round numbers, so they give away no row's own values."""
        least, greatest = range_with_headroom(rows)
        low, high = map(_within_float32, _rounded_outwards(least, greatest))
        # Each end moves out to a whole level, so that the round number itself is in range.
        exponents = _exponents_for(low, high)
        low = np.ldexp(np.floor(np.ldexp(low, exponents)), -exponents)
        high = np.ldexp(np.ceil(np.ldexp(high, exponents)), -exponents)
        return cls.between(low, high, bits, np.where(greatest > least, share, 0))

    def with_ranges(self, inputs: Sequence[int], ranges: "InputScaling") -> "InputScaling":
        """These inputs take the constants of `ranges`, in order, and the codes take its bits."""
        tables = {name: getattr(self, name).copy() for name in ("exponents", "lows", "highs", "multipliers")}
        for name, table in tables.items():
            table[list(inputs)] = getattr(ranges, name)
        return replace(self, bits=ranges.bits, **tables)

    def __len__(self) -> int:
        return len(self.exponents)

    @property
    def bottom(self) -> int:
        return 0

    @property
    def top(self) -> int:
        return (1 << self.bits) - 1

    @property
    def shift(self) -> int:
        """As large as an int32 product allows, which keeps 15 bits or more in the multiplier."""
        return 31 - self.bits

    @property
    def half(self) -> int:
        return 1 << (self.shift - 1)

    @property
    def dtype(self) -> type[np.uint8] | type[np.uint16]:
        return np.uint8 if self.bits == 8 else np.uint16

    @property
    def tensor(self) -> Tensor:
        """The codes, as the network's first tensor."""
        return Tensor((len(self),), "uint8" if self.bits == 8 else "uint16")

    @property
    def code_range(self) -> Range:
        return Range(np.zeros(len(self), np.int64), np.full(len(self), self.top))

    @property
    def minimums(self) -> Reals:
        """The readings that give code 0, in the user's units."""
        return np.ldexp(self.lows.astype(np.float64), -self.exponents)

    @property
    def maximums(self) -> Reals:
        return np.ldexp(self.highs.astype(np.float64), -self.exponents)

    @cached_property
    def float_limits(self) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """The least and the greatest float reading of each input that counts as in range."""
        return _within_float32(self.minimums).astype(np.float32), _within_float32(self.maximums).astype(np.float32)

    @cached_property
    def integer_limits(self) -> tuple[Integers, Integers]:
        """The same for int32 readings. For a range that holds none of them, the least is above the greatest."""
        low, high = np.ceil(self.minimums), np.floor(self.maximums)
        empty = (low > INT32_MAX) | (high < INT32_MIN)
        low, high = np.where(empty, 1, low.clip(min=INT32_MIN)), np.where(empty, 0, high.clip(max=INT32_MAX))
        return low.astype(np.int64), high.astype(np.int64)

    def covers(self, readings: NDArray[Any]) -> NDArray[np.bool_]:
        """Whether all the readings of each row are in range. NaN never is."""
        limits: tuple[NDArray[Any], NDArray[Any]] = self.minimums, self.maximums
        if readings.dtype.kind not in "iu":
            with np.errstate(over="ignore", invalid="ignore"):
                readings, limits = readings.astype(np.float32, copy=False), self.float_limits
        return np.logical_and.reduce((readings >= limits[0]) & (readings <= limits[1]), axis=-1)

    @property
    def straight_runs(self) -> list[range]:
        """The stretches of neighbouring inputs that have no curve."""
        edges = [-1, *(curve.input for curve in self.curves), len(self)]
        return [range(before + 1, after) for before, after in pairwise(edges) if after > before + 1]

    @cached_property
    def tables(self) -> dict[str, Integers]:
        """The constants as portable C holds them. A curve's exponent, start and base take its input's places."""
        rows = np.column_stack([self.exponents, self.lows, self.highs - self.lows])
        counts = np.zeros(len(self) + 1, np.int64)
        for curve in self.curves:
            rows[curve.input], counts[curve.input + 1] = (curve.exponent, curve.start, curve.base), len(curve)
        tables = dict(zip(("exponents", "lows", "spans"), rows.T, strict=True))
        if self.straight_runs:
            tables["gains"] = self.multipliers
        if self.curves:
            tables["first_pieces"] = np.cumsum(counts)
            tables["pieces"] = np.concatenate([curve.packed_pieces for curve in self.curves])
        return tables

    @property
    def curve_shift(self) -> int:
        """From a curve's height to a code."""
        return HEIGHT_BITS - self.bits

    @property
    def gains(self) -> Reals:
        """Codes per unit of reading; 0 for a constant input, and for one with a curve."""
        return np.ldexp(self.multipliers.astype(np.float64), self.exponents - self.shift)

    def unrounded_codes(self, rows: ArrayLike) -> Reals:
        return (np.clip(np.asarray(rows, np.float64), self.minimums, self.maximums) - self.minimums) * self.gains


def range_with_headroom(rows: NDArray[Any]) -> tuple[Reals, Reals]:
    low, high = rows.min(axis=0).astype(np.float64), rows.max(axis=0).astype(np.float64)
    margin = (high - low) * HEADROOM
    return low - margin, high + margin


def _rounded_outwards(low: Reals, high: Reals) -> tuple[Reals, Reals]:
    """Each end becomes a multiple of 1, 2 or 5 times a power of ten. A constant gets a narrow range around it."""
    width = np.where(high > low, high - low, abs(low))
    coarsest = np.where(width > 0, width, 1) / _STEPS_PER_RANGE
    decade = 10.0 ** np.floor(np.log10(coarsest))
    step = decade * np.select([coarsest >= 5 * decade, coarsest >= 2 * decade], [5, 2], 1)
    return np.floor(low / step) * step, np.ceil(high / step) * step


def _within_float32(values: ArrayLike) -> Reals:
    largest = np.finfo(np.float32).max
    return np.clip(np.asarray(values, np.float64), -largest, largest)


def _exponents_for(low: Reals, high: Reals) -> Integers:
    """The largest exponents that keep each input's levels, and their span, within the limits."""
    with np.errstate(divide="ignore", over="ignore"):
        room = np.minimum((MAX_SPAN - 1) / (high - low), MAX_LEVEL / np.maximum(abs(low), abs(high)))
    return np.clip(np.floor(np.log2(room)), -MAX_EXPONENT, MAX_EXPONENT).astype(np.int64)
