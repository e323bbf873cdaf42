"""TFLite Micro's int8 functions of one code, worked out for all 256 codes.

Where a step is in float32 here, it is so in TFLite Micro, and float64 would now and then give another code.
"""

import math
import warnings
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from intnn.errors import InputError
from intnn.importing.file_graph import FileTensor
from intnn.model import fixed_point
from intnn.model.affine import round_half_away
from intnn.model.arrays import INT8_MAX, INT8_MIN, INT32_MAX, Integers
from intnn.model.q31 import multiply_q31, split_q31

REAL_LIMITS = {
    "NONE": (-math.inf, math.inf),
    "RELU": (0, math.inf),
    "RELU6": (0, 6),
    "RELU_N1_TO_1": (-1, 1),
    "RELU_0_TO_1": (0, 1),
}
_CURVE_BITS, _SOFTMAX_BITS = 4, 5  # These are the integer bits of the argument of a sigmoid or tanh, and of exp.
_INT16_MIN, _INT16_MAX = -(2**15), 2**15 - 1
_MAX_GAIN = 2**22  # Up to here, an 8-bit difference cannot overflow as it is shifted left.


def clamp_of(activation: str, output: FileTensor) -> tuple[int, int]:
    """The least and the greatest code that an activation lets through."""
    if activation not in REAL_LIMITS:
        raise InputError(f"its fused activation {activation} is not supported")
    return _codes_at(REAL_LIMITS[activation], output)


def requantized(source: FileTensor, output: FileTensor) -> Integers:
    limits = np.iinfo(output.dtype)
    steps = _scaled(_differences(source), _gain(source, output))
    return np.clip(steps + output.zero_point, limits.min, limits.max)


def clipped(limits: tuple[float, float], source: FileTensor, output: FileTensor) -> Integers:
    codes = _scaled(_differences(source), _gain(source, output)) + output.zero_point
    return np.clip(codes, *_codes_at(limits, output))


def micro_relu6(source: FileTensor, output: FileTensor) -> Integers:
    """TFLite Micro's RELU6 only clamps, even where its output has another scale, which LiteRT would rescale to."""
    codes = np.clip(_differences(source) + source.zero_point, *clamp_of("RELU6", source))
    if not np.array_equal(codes, clipped(REAL_LIMITS["RELU6"], source, output)):
        warnings.warn(
            f"the RELU6 that makes {output.name!r:.80} changes its scale. TFLite Micro ignores that, and so does this "
            "model, which may then be far from what was trained; fuse the RELU6 into the layer before it",
            stacklevel=2,
        )
    return codes


def leaky(alpha: float, source: FileTensor, output: FileTensor) -> Integers:
    differences, gain = _differences(source), float(source.scale) * alpha / float(output.scale)
    below = _scaled(differences, abs(gain)) * (-1 if gain < 0 else 1)
    steps = np.where(differences < 0, below, _scaled(differences, _gain(source, output)))
    return np.clip(steps + output.zero_point, INT8_MIN, INT8_MAX)


def elu(alpha: float, source: FileTensor, output: FileTensor) -> Integers:
    values = _differences(source).astype(np.float32) * source.scale
    # NumPy's exponential in float32 is not always the nearest, as C's is.
    powers = np.exp(np.minimum(values, 0), dtype=np.float64).astype(np.float32)
    return _nearest_codes(np.where(values < 0, (powers - 1) * np.float32(alpha), values) * (1 / output.scale), output)


def hard_swish(source: FileTensor, output: FileTensor) -> Integers:
    """It is x times a gate that rises from 0 at -3 to 1 at 3, all in fractions of 16 bits."""
    widened, widened_scale = _differences(source) << 7, source.scale / 128
    gate_multiplier, gate_shift = _split_q15(widened_scale / np.float32(3 / 2**15))
    multiplier, shift = _split_q15(widened_scale / output.scale)
    # One bit of a left shift waits until after the multiplication, which may halve the value.
    thirds = _times_q15(_shifted_q15(widened, max(gate_shift - 1, 0)), gate_multiplier)
    gate = (_shifted_q15(thirds, min(gate_shift, 1)) - _INT16_MIN) >> 1
    product = gate * _times_q15(widened, multiplier)
    steps = _shifted_q15(np.sign(product) * (abs(product) >> 15), shift)
    return np.clip(steps + output.zero_point, INT8_MIN, INT8_MAX)


def elu_in_floats(source: FileTensor, output: FileTensor) -> Integers:
    """A DEQUANTIZE, a float ELU and a QUANTIZE, which round otherwise than the ELU of codes does."""
    values = _differences(source).astype(np.float32) * source.scale
    below = np.expm1(np.minimum(values, 0), dtype=np.float64).astype(np.float32)
    return _nearest_codes(np.where(values < 0, below, values) / output.scale, output)


def logistic(source: FileTensor, output: FileTensor) -> Integers:
    check_fixed_scale(output, 1 / 256, INT8_MIN)
    return _curve(fixed_point.logistic, source, 8, INT8_MIN)


def tanh(source: FileTensor, output: FileTensor) -> Integers:
    check_fixed_scale(output, 1 / 128, 0)
    return _curve(fixed_point.tanh, source, 7, 0)


def exponentials(beta: float, source: FileTensor) -> Integers:
    """For a softmax: exp(-beta * scale * gap) for each gap below the greatest code."""
    gain = min(beta * float(source.scale) * 2 ** (31 - _SOFTMAX_BITS), INT32_MAX)
    if not gain > 1:
        raise InputError(f"its beta of {beta} and its input's scale of {source.scale} are too small")
    gaps = np.arange(256)
    arguments, radius = _arguments(-gaps, gain, _SOFTMAX_BITS)
    return np.where(gaps <= radius, fixed_point.exp_of_negative(arguments, _SOFTMAX_BITS), 0)


def check_fixed_scale(output: FileTensor, scale: float, zero_point: int) -> None:
    if not math.isclose(output.scale, scale, rel_tol=0.001) or output.zero_point != zero_point:
        raise InputError(f"its output must have the scale 1/{1 / scale:.0f} and the zero point {zero_point}")


def _codes_at(limits: tuple[float, float], output: FileTensor) -> tuple[int, int]:
    low, high = _nearest_codes(np.array(limits, np.float32) / output.scale, output)
    return int(low), int(high)


def _nearest_codes(steps: NDArray[np.floating], output: FileTensor) -> Integers:
    return np.clip(round_half_away(steps) + output.zero_point, INT8_MIN, INT8_MAX).astype(np.int64)


def _differences(source: FileTensor) -> Integers:
    """Each code less the zero point, from the least code up."""
    limits = np.iinfo(source.dtype)
    if not limits.min <= source.zero_point <= limits.max:
        raise InputError(f"its input's zero point must be an {source.dtype}, not {source.zero_point}")
    return np.arange(limits.min, limits.max + 1) - source.zero_point


def _gain(source: FileTensor, output: FileTensor) -> float:
    return float(source.scale) / float(output.scale)


def _scaled(differences: Integers, gain: float) -> Integers:
    if not gain < _MAX_GAIN:
        raise InputError(f"it could overflow, since its scales give a gain of {gain:.3g}")
    return multiply_q31(differences, *split_q31(gain))


def _split_q15(gain: np.float32) -> tuple[int, int]:
    multiplier, shift = map(int, split_q31(float(gain)))
    return min((multiplier + 2**15) >> 16, _INT16_MAX), shift


def _times_q15(values: Integers, multiplier: int) -> Integers:
    return (values * multiplier + 2**14) >> 15


def _shifted_q15(values: Integers, left: int) -> Integers:
    if left < 0:
        return fixed_point.rounding_shift(values, -left)
    return np.clip(values << min(left, 16), _INT16_MIN, _INT16_MAX)


def _arguments(differences: Integers, gain: float, integer_bits: int) -> tuple[Integers, int]:
    """The differences in fixed point, and the radius within which they fit there. Any beyond it are held at it."""
    fraction, shift = math.frexp(gain)
    if not 0 <= shift <= 62:
        raise InputError("its input's scale is far too small or too large")
    radius = ((1 << integer_bits) - 1 << (31 - integer_bits)) >> shift
    multiplier, carry = split_q31(fraction)
    return multiply_q31(np.clip(differences, -radius, radius), multiplier, shift + carry), radius


def _curve(function: Callable[[Integers, int], Integers], source: FileTensor, bits: int, zero_point: int) -> Integers:
    differences = _differences(source)
    arguments, radius = _arguments(differences, float(source.scale) * 2 ** (31 - _CURVE_BITS), _CURVE_BITS)
    codes = fixed_point.rounding_shift(function(arguments, _CURVE_BITS), 31 - bits) + zero_point
    beyond = [differences <= -radius, differences >= radius]
    return np.select(beyond, [INT8_MIN, INT8_MAX], np.clip(codes, INT8_MIN, INT8_MAX))
