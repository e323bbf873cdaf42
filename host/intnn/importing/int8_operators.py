"""A rule for each of TFLite's int8 operators, which makes the op that gives TFLite Micro's exact codes.

Where a step is in float32 here, it is so in TFLite Micro, and float64 would now and then give another code.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike

from intnn.errors import InputError
from intnn.importing import int8_tables
from intnn.importing.file_graph import SLICES, FileTensor, Shape
from intnn.importing.int8_tables import clamp_of
from intnn.importing.shapes import Options, axes_of, index_of, window_of
from intnn.model.affine import round_half_away
from intnn.model.arrays import Integers, Reals
from intnn.model.ops.add import FRACTION_BITS, Add
from intnn.model.ops.average_pool import AveragePool
from intnn.model.ops.concatenation import Concatenation
from intnn.model.ops.convolution import Convolution
from intnn.model.ops.fully_connected import FullyConnected
from intnn.model.ops.lookup import Lookup
from intnn.model.ops.max_pool import MaxPool
from intnn.model.ops.mean import Mean
from intnn.model.ops.multiply import Multiply
from intnn.model.ops.op import Op
from intnn.model.ops.pad import Pad
from intnn.model.ops.pool import Pool
from intnn.model.ops.resize import Resize
from intnn.model.ops.slice import Slice
from intnn.model.ops.softmax import Softmax
from intnn.model.ops.transpose import Transpose
from intnn.model.q31 import MIN_SHIFT, Q31, split_q31
from intnn.model.window import Window

_LEAST_RANK = 3


class Applied(NamedTuple):
    """An op, and the tensors that it reads, each with the shape that it must have, or None if any will do."""

    op: Op
    operands: list[tuple[FileTensor, Shape | None]]


def plain_shape(shape: Shape, rank: int = _LEAST_RANK) -> Shape:
    """The shape with leading ones added or dropped, to come as near to `rank` axes as it can.

    Ops see every tensor this way, so the reshapes that only add or drop a leading axis cost nothing.
    """
    while len(shape) > rank and shape[0] == 1:
        shape = shape[1:]
    return (1,) * (rank - len(shape)) + shape


def _convolution(options: Options, output: FileTensor, image: FileTensor, *constants: FileTensor) -> Applied:
    return _grouped(options, output, image, constants, 0)


def _depthwise(options: Options, output: FileTensor, image: FileTensor, *constants: FileTensor) -> Applied:
    return _grouped(options, output, image, constants, 3)


def _grouped(
    options: Options, output: FileTensor, image: FileTensor, constants: tuple[FileTensor, ...], output_axis: int
) -> Applied:
    weights, *biases = constants
    filters = weights.constant.swapaxes(0, output_axis)
    gains = _gains(image, weights, output_axis, output)
    rescale, window = _rescale(gains, options, output), window_of(options, image, weights)
    groups = image.shape[3] // filters.shape[3]
    return Applied(Convolution(filters, _biases(*biases), image.zero_point, rescale, window, groups), _image(image))


def _fully_connected(
    options: Options, output: FileTensor, source: FileTensor, weights: FileTensor, *biases: FileTensor
) -> Applied:
    if options.get("weights_format"):
        raise InputError("its weights are shuffled, which is not supported")
    rescale = _rescale(_gains(source, weights, 0, output), options, output)
    return Applied(FullyConnected(weights.constant, _biases(*biases), source.zero_point, rescale), [(source, None)])


def _gains(source: FileTensor, weights: FileTensor, output_axis: int, output: FileTensor) -> Reals:
    count = len(weights.scales)
    if count != 1 and (count != weights.shape[output_axis] or weights.axis != output_axis):
        raise InputError("its weights must have one scale, or one for each output channel")
    if weights.dtype != "int8" or weights.zero_points.any():
        raise InputError("its weights must be int8, with the zero point 0")
    return float(source.scale) * weights.scales.astype(np.float64) / float(output.scale)


def _biases(biases: FileTensor | None = None) -> Integers:
    if biases and biases.dtype != "int32":
        raise InputError(f"its biases must be int32, not {biases.dtype}")
    return biases.constant.ravel() if biases else np.array(0)


def _rescale(gains: ArrayLike, options: Options, output: FileTensor) -> Q31:
    return Q31.nearest(gains, output.zero_point, *_clamp(options, output))


def _clamp(options: Options, output: FileTensor) -> tuple[int, int]:
    return clamp_of(options.get("fused_activation_function", "NONE"), output)


def _image(image: FileTensor) -> list[tuple[FileTensor, Shape | None]]:
    if image.shape[0] != 1:
        raise InputError(f"its input is a batch of {image.shape[0]} images, and intnn takes one at a time")
    return [(image, image.shape[1:])]


def _pool(pool: type[Pool]) -> Callable[..., Applied]:
    def rule(options: Options, output: FileTensor, image: FileTensor) -> Applied:
        check_same_scale(output, image)
        return Applied(pool(window_of(options, image), *_clamp(options, output)), _image(image))

    return rule


def _sum(second_sign: int) -> Callable[..., Applied]:
    def rule(options: Options, output: FileTensor, *operands: FileTensor) -> Applied:
        (first, second), constant, read = _constant_last(operands)
        signs = (1, second_sign) if first is operands[0] else (second_sign, 1)
        common = 2 * float(max(first.scale, second.scale))
        multipliers, shifts = split_q31([float(first.scale) / common, float(second.scale) / common])
        rescale = _rescale(common / (2**FRACTION_BITS * float(output.scale)), options, output)
        zero_points, signed = (first.zero_point, second.zero_point), tuple((multipliers * signs).tolist())
        return Applied(Add(zero_points, signed, tuple(shifts.tolist()), rescale=rescale, constant=constant), read)

    return rule


def _multiply(options: Options, output: FileTensor, *operands: FileTensor) -> Applied:
    (first, second), constant, read = _constant_last(operands)
    rescale = _rescale(float(first.scale) * float(second.scale) / float(output.scale), options, output)
    return Applied(Multiply((first.zero_point, second.zero_point), rescale=rescale, constant=constant), read)


def _constant_last(
    operands: tuple[FileTensor, ...],
) -> tuple[list[FileTensor], Integers | None, list[tuple[FileTensor, Shape | None]]]:
    """The two operands with any constant second, that constant's codes, and the operands that are left to read."""
    first, second = sorted(operands, key=lambda tensor: tensor.data is not None)
    if second.data is None:
        return [first, second], None, [(tensor, plain_shape(tensor.shape)) for tensor in (first, second)]
    return [first, second], second.data.reshape(plain_shape(second.shape, 1)), [(first, plain_shape(first.shape))]


def _reduced_axes(source: FileTensor, axes: FileTensor) -> tuple[Shape, tuple[int, ...]]:
    """The source's plain shape, and where the axes lie in that, in order."""
    shape = plain_shape(source.shape)
    moved = {axis + len(shape) - len(source.shape) for axis in axes_of(axes, len(source.shape))}
    return shape, tuple(sorted(axis for axis in moved if axis >= 0))


def _mean(_: Options, output: FileTensor, source: FileTensor, axes: FileTensor) -> Applied:
    shape, averaged = _reduced_axes(source, axes)
    count = math.prod(shape[axis] for axis in averaged)
    multiplier, shift = map(int, split_q31(float(source.scale) / float(output.scale)))
    # The division by the count is folded into the multiplier, which first moves up as far as it safely can.
    room = min(count.bit_length() - 1, shift - MIN_SHIFT)
    rescale = Q31(np.array((multiplier << room) // count), np.array(shift - room), output.zero_point)
    return Applied(Mean(shape, averaged, source.zero_point, rescale), [(source, shape)])


def _maximum(_: Options, output: FileTensor, source: FileTensor, axes: FileTensor) -> Applied:
    """It becomes a pool, whose kernels are tuned, with a window that covers the whole of those axes."""
    check_same_scale(output, source)
    shape, reduced = _reduced_axes(source, axes)
    reduced = tuple(axis for axis in reduced if shape[axis] > 1)
    if len(shape) == 3 and 2 not in reduced:
        rows, columns = (shape[axis] if axis in reduced else 1 for axis in (0, 1))
        return Applied(MaxPool(Window((rows, columns))), [(source, shape)])
    first, end = min(reduced, default=0), max(reduced, default=-1) + 1
    image = math.prod(shape[:first]), math.prod(shape[first:end]), math.prod(shape[end:])
    if image[1] * output.size != source.size:
        raise InputError("the axes that it reduces must lie side by side")
    return Applied(MaxPool(Window((1, image[1]))), [(source, image)])


def _slice(options: Options, output: FileTensor, source: FileTensor, *limits: FileTensor) -> Applied:
    check_same_scale(output, source)
    shape, index = plain_shape(source.shape), index_of(options, *(limit.constant for limit in limits))
    taken = (range(length)[part] for length, part in zip(source.shape, index, strict=True))
    ranges = [range(1)] * len(shape) + [it if isinstance(it, range) else range(it, it + 1) for it in taken]
    starts, steps, lengths = zip(
        *((it[0], it.step if it[1:] else 1, len(it)) for it in ranges[-len(shape) :]), strict=True
    )
    return Applied(Slice(starts, steps, lengths), [(source, shape)])


def _concatenation(options: Options, output: FileTensor, *parts: FileTensor) -> Applied:
    if options.get("fused_activation_function", "NONE") != "NONE":
        raise InputError("a fused activation is not supported here")
    check_same_scale(output, *parts)
    rank = len(plain_shape(output.shape))
    axis = range(-len(output.shape), 0)[options["axis"]]
    return Applied(Concatenation(axis), [(part, plain_shape(part.shape, max(rank, -axis))) for part in parts])


def _pad(_: Options, output: FileTensor, source: FileTensor, margins: FileTensor, *value: FileTensor) -> Applied:
    check_same_scale(output, source, *value)
    rank = len(plain_shape(output.shape))
    before, after = (((0,) * rank + tuple(side.tolist()))[-rank:] for side in margins.constant.reshape(-1, 2).T)
    code = int(value[0].constant.flat[0]) if value else output.zero_point
    return Applied(Pad(before, after, code), [(source, plain_shape(source.shape, rank))])


def _transpose(_: Options, output: FileTensor, source: FileTensor, order: FileTensor) -> Applied:
    check_same_scale(output, source)
    shape = plain_shape(source.shape)
    added = len(shape) - len(source.shape)
    moved = [axis + added for axis in axes_of(order, len(source.shape)) if axis + added >= 0]
    return Applied(Transpose(shape, (*range(added), *moved)), [(source, shape)])


def _resize(options: Options, output: FileTensor, image: FileTensor, _: FileTensor) -> Applied:
    check_same_scale(output, image)
    return Applied(Resize(*nearest_pixels(options, image, output)), _image(image))


def nearest_pixels(options: Options, image: FileTensor, output: FileTensor) -> list[Integers]:
    """The image's row for each of the output's, and then the same for columns. ONNX's reader gives them outright."""
    return options.get("pixels") or [_nearest(options, image.shape[axis], output.shape[axis]) for axis in (1, 2)]


def _nearest(options: Options, inputs: int, outputs: int) -> Integers:
    corners = bool(options.get("align_corners"))
    ratio = np.float32(inputs - 1) / (outputs - 1) if corners and outputs > 1 else np.float32(inputs) / outputs
    places = (np.arange(outputs, dtype=np.float32) + (0.5 if options.get("half_pixel_centers") else 0)) * ratio
    return np.minimum(round_half_away(places) if corners else np.floor(places), inputs - 1).astype(np.int64)


def _softmax(options: Options, output: FileTensor, source: FileTensor) -> Applied:
    if output.dtype not in ("int8", "int16"):
        raise InputError(f"its output must be int8 or int16, not {output.dtype}")
    limits = np.iinfo(output.dtype)
    int8_tables.check_fixed_scale(output, 2.0**-limits.bits, limits.min)
    op = Softmax(int8_tables.exponentials(options["beta"], source), cast(Any, output.dtype))
    return Applied(op, [(source, plain_shape(source.shape))])


def _quantize(_: Options, output: FileTensor, source: FileTensor) -> Applied:
    if source.dtype not in ("int8", "uint8") or output.dtype not in ("int8", "uint8", "int16", "int32"):
        raise InputError(f"a change from {source.dtype} to {output.dtype} inside the network is not supported")
    op = Lookup(int8_tables.requantized(source, output), cast(Any, source.dtype), cast(Any, output.dtype))
    return Applied(op, [(source, None)])


def _looked_up(table: Callable[[Options, FileTensor, FileTensor], Integers]) -> Callable[..., Applied]:
    return lambda options, output, source: Applied(Lookup(table(options, source, output)), [(source, None)])


def _rectifier(activation: str) -> Callable[..., Applied]:
    def table(options: Options, source: FileTensor, output: FileTensor) -> Integers:
        if options.get("only_clamps"):
            return int8_tables.micro_relu6(source, output)
        return int8_tables.clipped(int8_tables.REAL_LIMITS[activation], source, output)

    return _looked_up(table)


def _elu_table(options: Options, source: FileTensor, output: FileTensor) -> Integers:
    if options.get("in_floats"):
        return int8_tables.elu_in_floats(source, output)
    return int8_tables.elu(options.get("alpha", 1), source, output)


def check_same_scale(output: FileTensor, *inputs: FileTensor) -> None:
    """These operators move codes without rescaling them, so other scales would silently change what they mean."""
    for tensor in inputs:
        if tensor.zero_point != output.zero_point or not math.isclose(tensor.scale, output.scale, rel_tol=0.001):
            raise InputError("its inputs and its output must have the same scale and zero point")


# Each rule takes the operator's options, its output and then its inputs.
RULES: dict[str, Callable[..., Applied]] = {
    "CONV_2D": _convolution,
    "DEPTHWISE_CONV_2D": _depthwise,
    "FULLY_CONNECTED": _fully_connected,
    "AVERAGE_POOL_2D": _pool(AveragePool),
    "MAX_POOL_2D": _pool(MaxPool),
    "ADD": _sum(1),
    "SUB": _sum(-1),
    "MUL": _multiply,
    "MEAN": _mean,
    "REDUCE_MAX": _maximum,
    **dict.fromkeys(SLICES, _slice),
    "CONCATENATION": _concatenation,
    "PAD": _pad,
    "PADV2": _pad,
    "TRANSPOSE": _transpose,
    "RESIZE_NEAREST_NEIGHBOR": _resize,
    "SOFTMAX": _softmax,
    "QUANTIZE": _quantize,
    "LOGISTIC": _looked_up(lambda _, source, output: int8_tables.logistic(source, output)),
    "TANH": _looked_up(lambda _, source, output: int8_tables.tanh(source, output)),
    "LEAKY_RELU": _looked_up(lambda options, source, output: int8_tables.leaky(options["alpha"], source, output)),
    "CLIP": _looked_up(lambda options, source, output: int8_tables.clipped(options["limits"], source, output)),
    "ELU": _looked_up(_elu_table),
    "HARD_SWISH": _looked_up(lambda _, source, output: int8_tables.hard_swish(source, output)),
    **{name: _rectifier(name) for name in ("RELU", "RELU6", "RELU_N1_TO_1", "RELU_0_TO_1")},
}
