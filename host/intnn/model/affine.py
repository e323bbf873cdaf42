"""From readings to the input codes of an imported network: one scale and one zero point for every input."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import with_config

from intnn.errors import InputError
from intnn.model.arrays import Integers, Reals
from intnn.model.limits import check_tensor
from intnn.model.proof import Range
from intnn.model.records import RECORD
from intnn.model.tensor import Tensor

MIN_SCALE, MAX_SCALE = 2.0**-100, 2.0**100  # Every code then stands for a normal float32.
_INFINITY_BITS = 0x7F800000
_READINGS_AT_ONCE = 2**15  # This many stay in the cache between the steps of their rounding.
_JUST_UNDER_A_HALF = np.nextafter(np.float32(0.5), np.float32(0))


@with_config(RECORD)
@dataclass(frozen=True, eq=False)
class AffineScaling:
    """code = clamp(round(reading / scale) + zero_point). It divides in float32, and rounds ties away from zero."""

    shape: tuple[int, ...]
    type: Literal["int8", "uint8"]
    scale: float
    zero_point: int
    takes_floats: bool  # If not, the file's own input is the codes, so that is what firmware is taken to hand over.
    kind: Literal["affine"] = "affine"

    def __post_init__(self) -> None:
        if not MIN_SCALE <= self.scale <= MAX_SCALE:
            raise InputError(f"the input's scale must be between 2^-100 and 2^100, not {self.scale}")
        object.__setattr__(self, "scale", float(np.float32(self.scale)))
        if not self.bottom <= self.zero_point <= self.top:
            raise InputError(f"the input's zero point must be an {self.type}, not {self.zero_point}")
        check_tensor(self.shape)
        if not self.shape:
            raise InputError("the input must have at least one axis")

    def __len__(self) -> int:
        return math.prod(self.shape)

    @property
    def dtype(self) -> Any:
        return np.dtype(self.type).type

    @property
    def bottom(self) -> int:
        return -128 if self.type == "int8" else 0

    @property
    def top(self) -> int:
        return self.bottom + 255

    @property
    def tensor(self) -> Tensor:
        return Tensor(self.shape, self.type)

    @property
    def code_range(self) -> Range:
        return Range(np.full(self.shape[-1], self.bottom), np.full(self.shape[-1], self.top))

    @property
    def minimums(self) -> Reals:
        """The reading that the least code stands for, once for each input."""
        return np.broadcast_to((self.bottom - self.zero_point) * self.scale, len(self))

    @property
    def maximums(self) -> Reals:
        return np.broadcast_to((self.top - self.zero_point) * self.scale, len(self))

    @property
    def gains(self) -> Reals:
        """Codes per unit of reading."""
        return np.broadcast_to(1 / self.scale, len(self))

    @property
    def reciprocal(self) -> tuple[int, int]:
        """A multiplier of 15 bits and an exponent, such that multiplier * 2**exponent is just about 1 / scale."""
        fraction, exponent = math.frexp(1 / self.scale)
        return int(fraction * 2**15), exponent - 15

    @cached_property
    def float_thresholds(self) -> Integers:
        """Entry n holds the bits of the least float that lies over n steps from the zero point, on either side."""
        return self._thresholds(lambda bits: bits.astype(np.int32).view(np.float32), _INFINITY_BITS)

    @cached_property
    def integer_thresholds(self) -> Integers:
        """The same for the magnitudes of int32 readings. A step that none of them reaches has one past the greatest."""
        return self._thresholds(lambda magnitudes: magnitudes, 2**31 + 1)

    @cached_property
    def float_limits(self) -> NDArray[np.float32]:
        """The least and the greatest reading that rounds to a code without being clamped."""
        last_bits = self.float_thresholds[[self.zero_point - self.bottom, self.top - self.zero_point]] - 1
        return last_bits.astype(np.int32).view(np.float32) * np.array([-1, 1], np.float32)

    def _thresholds(self, reading_of: Callable[[Integers], NDArray[Any]], beyond: int) -> Integers:
        """Bisects for all the steps at once, up to one past the farther end of the codes."""
        steps = np.arange(max(self.top - self.zero_point, self.zero_point - self.bottom) + 1)
        low, high = np.zeros_like(steps), np.full_like(steps, beyond)
        while (high - low > 1).any():
            middle = (low + high) // 2
            past = self._steps(reading_of(middle)) > steps
            low, high = np.where(past, low, middle), np.where(past, middle, high)
        return high

    def quantize(self, readings: NDArray[Any]) -> NDArray[Any]:
        """NaN gives the least code."""
        flat, codes = readings.ravel(), np.empty(readings.size, self.type)
        for start in range(0, len(flat), _READINGS_AT_ONCE):
            part = slice(start, start + _READINGS_AT_ONCE)
            codes[part] = np.fmin(np.fmax(self._steps(flat[part]) + self.zero_point, self.bottom), self.top)
        return codes.reshape(readings.shape)

    def covers(self, readings: NDArray[Any]) -> NDArray[np.bool_]:
        """Whether all the readings of each row are in range. NaN never is."""
        with np.errstate(over="ignore", invalid="ignore"):
            floats = readings.astype(np.float32, copy=False)
        return np.logical_and.reduce((floats >= self.float_limits[0]) & (floats <= self.float_limits[1]), axis=-1)

    def _steps(self, readings: NDArray[Any]) -> NDArray[np.float32]:
        with np.errstate(over="ignore", invalid="ignore"):
            return round_half_away(readings.astype(np.float32, copy=False) / np.float32(self.scale))


def round_half_away(values: NDArray[np.float32] | np.float32) -> NDArray[np.float32]:
    """C's roundf. A whole half would carry the float just below 0.5 up to 1, since the sum is itself rounded."""
    return np.trunc(values + np.copysign(_JUST_UNDER_A_HALF, values))
