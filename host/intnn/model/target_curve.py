"""A target that spans decades: the network gives its logarithm, and straight pieces undo that.

The logarithm is signed, and counted in octaves: sign(y) * log2(1 + abs(y) / knee). It is straight near zero, so it
takes zeros and negative values too. The raw output is expanded by the table P[i] = round(2**(14 + i/16)):

    position = start + ((clamp(raw, low, high) - low) >> shift) * gain
    octave = |position| >> 25;  i = |position| >> 21 & 15;  fraction = |position| >> 5 & 65535
    power = ((P[i] << 16) + (P[i+1] - P[i]) * fraction) >> (30 - knee_bits - octave)
    expanded = sign(position) * (power - 2**knee_bits)

The network is trained on the exact inverse of those pieces. The clamp lies one to two octaves beyond the training rows,
and never across zero.
"""

import math
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import with_config

from intnn.errors import InputError
from intnn.model.arrays import INT32_MAX, INT32_MIN, Integers, Reals
from intnn.model.records import RECORD

MOST_OCTAVES = 26  # On either side of zero. The rest of an int32 resolves the values below the knee.
OCTAVE_SHIFT = 25  # A position counts octaves, with this many bits of fraction.
_PIECE_SHIFT, _FRACTION_BITS = 21, 16  # The top four of those bits choose a piece, and the next 16 a place on it.
_TOP_BIT = 30  # The greatest value's leading 1 may be here.
_KNEE_BITS = 12  # The knee is at least this fine, where there is room.
_STEP_BITS = 15  # The raw outputs are cut to this many bits, which leaves the gain enough of its own.

# These are the knots of one octave, whose 16 pieces stay within 0.03% of the exponential.
OCTAVE_KNOTS = np.rint(np.exp2(np.arange(17) / 16 + _TOP_BIT - _FRACTION_BITS)).astype(np.int64)
_PLACES, _MANTISSAS = np.linspace(0, 1, len(OCTAVE_KNOTS)), OCTAVE_KNOTS / OCTAVE_KNOTS[0]


def to_octaves(values: ArrayLike, knee: ArrayLike) -> Reals:
    """The exact inverse of the pieces. Unlike NumPy's logarithm, it is also the same on every processor."""
    halves, exponents = np.frexp(1 + np.abs(values, dtype=np.float64) / knee)
    return np.sign(values) * (exponents - 1 + np.interp(2 * halves, _MANTISSAS, _PLACES))


def from_octaves(octaves: ArrayLike, knee: ArrayLike) -> Reals:
    fractions, wholes = np.modf(np.abs(octaves))
    return np.sign(octaves) * (np.ldexp(np.interp(fractions, _PLACES, _MANTISSAS), wholes.astype(int)) - 1) * knee


@with_config(RECORD)
@dataclass(frozen=True)
class TargetCurve:
    """position = start + ((clamp(raw, low, high) - low) >> shift) * gain. The knee expands to 2**knee_bits."""

    output: int
    low: int
    high: int
    shift: int
    gain: int
    start: int
    knee_bits: int

    def __post_init__(self) -> None:
        span = self.high - self.low
        if not (
            INT32_MIN <= self.low <= self.high <= INT32_MAX and 0 <= self.shift <= 31 and 0 < self.gain <= INT32_MAX
        ):
            raise InputError("a target's curve has a low up to its high, a shift from 0 to 31, and a gain above 0")
        rise = (span >> self.shift) * self.gain
        octaves = max(-self.start, self.start + rise) >> OCTAVE_SHIFT
        if self.knee_bits < 0 or rise > INT32_MAX or octaves + self.knee_bits > _TOP_BIT:
            raise InputError("a target's curve leaves 32 bits")

    @classmethod
    def between(cls, output: int, unit: float, offset: float, least: float, most: float) -> "TargetCurve":
        """For a raw output that stands for `raw * unit + offset` octaves. It saturates at `least` and `most`."""
        low, high = (
            max(math.ceil((least - offset) / unit), INT32_MIN),
            min(math.floor((most - offset) / unit), INT32_MAX),
        )
        shift = max((high - low).bit_length() - _STEP_BITS, 0)
        start, gain = round((low * unit + offset) * 2**OCTAVE_SHIFT), round(unit * 2 ** (OCTAVE_SHIFT + shift))
        knee_bits = min(_KNEE_BITS, _TOP_BIT - math.ceil(max(-least, most)))
        return cls(output, low, high, shift, max(gain, 1), start, knee_bits)

    def expand(self, raw: NDArray[Any]) -> Integers:
        position = self.start + ((raw.astype(np.int64).clip(self.low, self.high) - self.low) >> self.shift) * self.gain
        size = abs(position)
        piece, fraction = (size >> _PIECE_SHIFT) % 16, (size >> (_PIECE_SHIFT - _FRACTION_BITS)) % 2**_FRACTION_BITS
        mantissa = (OCTAVE_KNOTS[piece] << _FRACTION_BITS) + np.diff(OCTAVE_KNOTS)[piece] * fraction
        power = mantissa >> (_TOP_BIT - self.knee_bits - (size >> OCTAVE_SHIFT))
        return np.sign(position) * (power - (1 << self.knee_bits))


def expanded(raw: NDArray[Any], curves: Sequence[TargetCurve]) -> NDArray[Any]:
    """Raw outputs, with those that have curves expanded. The curves only rise, so this also maps their bounds."""
    if not curves:
        return raw
    values = raw.astype(np.int64)
    for curve in curves:
        values[..., curve.output] = curve.expand(raw[..., curve.output])
    return values


def curve_tables(curves: Sequence[TargetCurve], outputs: int) -> dict[str, Integers]:
    """Each constant for each output, as the C holds them. An output with no curve has the gain 0."""
    rows = np.zeros((outputs, 6), np.int64)
    for curve in curves:
        rows[curve.output] = astuple(curve)[1:]
    return dict(zip(("low", "high", "shift", "gain", "start", "knee_bits"), rows.T, strict=True))
