"""The shape of each operator's output, and the value of one that only works out a shape.

The shapes that a file stores can be stale, as when its batch size was left open, so none is trusted but the input's.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from intnn.errors import InputError
from intnn.importing.file_graph import RESHAPES, SLICES, FileGraph, FileTensor, Operator, Shape, naming
from intnn.model.limits import MAX_RANK, check_tensor
from intnn.model.window import Window

Options = Mapping[str, Any]


def with_shapes(graph: FileGraph) -> FileGraph:
    """The graph with every shape worked out, and with constants in place of the operators that only make shapes."""
    tensors, kept = list(graph.tensors), []
    known = {graph.input} | {index for index, tensor in enumerate(tensors) if tensor.data is not None}
    for operator in graph.operators:
        output, inputs = tensors[operator.output], [tensors[index] for index in operator.inputs]
        with naming(operator, output):
            if operator.output in known or not known.issuperset(operator.inputs):
                raise InputError("it reads a tensor before that is made, or makes one a second time")
            try:
                tensors[operator.output] = output = worked_out(operator, inputs, output)
            except InputError:
                raise
            except (TypeError, ValueError, LookupError, ArithmeticError) as error:  # NumPy and Python raise these.
                shapes = ", ".join(str(tensor.shape) for tensor in inputs)
                raise InputError(f"it cannot take inputs of the shapes {shapes:.200} with its options") from error
        known.add(operator.output)
        if output.data is None:
            kept.append(operator)
    if graph.output not in known or tensors[graph.output].data is not None:
        raise InputError("its output does not depend on its input")
    return replace(graph, tensors=tuple(tensors), operators=needed_for(graph.output, kept))


def needed_for(output: int, operators: Sequence[Operator]) -> tuple[Operator, ...]:
    """The operators that the output depends on, in their order."""
    wanted, needed = {output}, []
    for operator in reversed(operators):
        if operator.output in wanted:
            wanted.update(operator.inputs)
            needed.append(operator)
    return tuple(reversed(needed))


def window_of(options: Options, image: FileTensor, weights: FileTensor | None = None) -> Window:
    """For a convolution, or for a pool if there are no weights."""
    size = (weights.shape[1], weights.shape[2]) if weights else (options["filter_height"], options["filter_width"])
    stride = options["stride_h"], options["stride_w"]
    dilation = options.get("dilation_h_factor", 1), options.get("dilation_w_factor", 1)
    if options["padding"] == "SAME":
        return Window.same((image.shape[1], image.shape[2]), size, stride, dilation)
    margins = () if options["padding"] == "VALID" else options["padding"]
    return Window(size, stride, dilation, *map(tuple, margins))


def axes_of(axes: FileTensor, rank: int) -> tuple[int, ...]:
    """Each counted from the front, in their order."""
    return tuple(range(rank)[axis] for axis in _whole_numbers(axes))


def index_of(options: Options, *limits: NDArray[Any]) -> tuple[int | slice, ...]:
    """As NumPy takes it, from the begins and sizes of a SLICE, or the begins, ends and strides of a STRIDED_SLICE."""
    if any(options.get(name) for name in ("ellipsis_mask", "new_axis_mask", "offset")):
        raise InputError("an ellipsis, a new axis and an offset are not supported")
    axes = zip(*(limit.tolist() for limit in limits), strict=True)
    if len(limits) == 2:
        return tuple(slice(begin, None if size < 0 else begin + size) for begin, size in axes)
    index: list[int | slice] = []
    for axis, (begin, end, stride) in enumerate(axes):
        no_begin, no_end, shrink = (
            options.get(f"{mask}_mask", 0) >> axis & 1 for mask in ("begin", "end", "shrink_axis")
        )
        first = None if no_begin else begin
        index.append((first or 0) if shrink else slice(first, None if no_end else end, stride))
    return tuple(index)


def worked_out(operator: Operator, inputs: list[FileTensor], output: FileTensor) -> FileTensor:
    name, options = operator.name, operator.options
    if name == "SHAPE":
        return _holding(output, np.array(inputs[0].shape))
    if name in _ON_SHAPES and all(tensor.data is not None and not len(tensor.scales) for tensor in inputs):
        small = all(tensor.size <= MAX_RANK**2 and tensor.dtype.startswith("int") for tensor in inputs)
        if small:
            return _holding(output, np.asarray(_ON_SHAPES[name](options, *(tensor.constant for tensor in inputs))))
    if name not in _SHAPES:
        raise InputError("it is supported only where it works out a shape")
    shape = tuple(map(int, _SHAPES[name](options, *inputs)))
    check_tensor(shape)
    if name in RESHAPES and inputs[0].data is not None:
        return _holding(output, inputs[0].data.reshape(shape))
    if name == "DEQUANTIZE" and inputs[0].data is not None:  # Weights that are stored small keep their own type.
        return inputs[0]
    return replace(output, shape=shape)


def _holding(tensor: FileTensor, values: NDArray[Any]) -> FileTensor:
    return replace(tensor, shape=values.shape, data=values.astype(tensor.dtype))


def _whole_numbers(tensor: FileTensor) -> list[int]:
    if tensor.constant.dtype.kind != "i" or tensor.size > 2 * MAX_RANK:
        raise InputError(f"its tensor {tensor.name!r:.80} must be a few whole numbers")
    return tensor.constant.ravel().tolist()


def _slid(window: Window, image: FileTensor, channels: int) -> Shape:
    batch, height, width, _ = image.shape
    return (batch, *window.output_size(height, width), channels)


def _convolution(options: Options, image: FileTensor, weights: FileTensor, _: FileTensor | None = None) -> Shape:
    outputs, _rows, _columns, channels = weights.shape
    if image.shape[3] % channels:
        raise ValueError
    return _slid(window_of(options, image, weights), image, outputs)


def _depthwise(options: Options, image: FileTensor, weights: FileTensor, _: FileTensor | None = None) -> Shape:
    one, _rows, _columns, outputs = weights.shape
    if one != 1 or outputs % image.shape[3]:
        raise ValueError
    return _slid(window_of(options, image, weights), image, outputs)


def _transposed_convolution(
    options: Options, shape: FileTensor, weights: FileTensor, image: FileTensor, _: FileTensor | None = None
) -> Shape:
    """The file gives the output's shape, from which the plain convolution must lead back to the input's."""
    output = replace(image, shape=(image.shape[0], *_whole_numbers(shape)[1:]))
    outputs, _rows, _columns, inputs = weights.shape
    if _slid(window_of(options, output, weights), output, inputs) != image.shape or outputs != output.shape[3]:
        raise ValueError
    return output.shape


def _pool(options: Options, image: FileTensor) -> Shape:
    return _slid(window_of(options, image), image, image.shape[3])


def _fully_connected(options: Options, source: FileTensor, weights: FileTensor, _: FileTensor | None = None) -> Shape:
    outputs, inputs = weights.shape
    if source.size % inputs or (options.get("keep_num_dims") and source.shape[-1] != inputs):
        raise ValueError
    return (*source.shape[:-1], outputs) if options.get("keep_num_dims") else (source.size // inputs, outputs)


def _reduced(options: Options, source: FileTensor, axes: FileTensor) -> Shape:
    return _like(source).any(axis=tuple(set(axes_of(axes, len(source.shape)))), keepdims=options["keep_dims"]).shape


def _sliced(options: Options, source: FileTensor, *limits: FileTensor) -> Shape:
    if any(len(_whole_numbers(limit)) != len(source.shape) for limit in limits):
        raise ValueError
    return _like(source)[index_of(options, *(limit.constant for limit in limits))].shape


def _concatenation(options: Options, *parts: FileTensor) -> Shape:
    axis = range(len(parts[0].shape))[options["axis"]]
    ((before, after),) = {(part.shape[:axis], part.shape[axis + 1 :]) for part in parts}
    return (*before, sum(part.shape[axis] for part in parts), *after)


def _packed(options: Options, *parts: FileTensor) -> Shape:
    (shape,) = {part.shape for part in parts}
    axis = range(len(shape) + 1)[options["axis"]]
    return (*shape[:axis], len(parts), *shape[axis:])


def _tiled(_: Options, source: FileTensor, copies: FileTensor) -> Shape:
    return tuple(length * count for length, count in zip(source.shape, _whole_numbers(copies), strict=True))


def _pad(_: Options, source: FileTensor, margins: FileTensor, _value: FileTensor | None = None) -> Shape:
    return tuple(source.shape + np.reshape(_whole_numbers(margins), (len(source.shape), 2)).sum(axis=1))


def _resize(_: Options, image: FileTensor, size: FileTensor) -> Shape:
    (batch, _height, _width, channels), (height, width) = image.shape, _whole_numbers(size)
    return batch, height, width, channels


def _space_to_batch(_: Options, source: FileTensor, block: FileTensor, margins: FileTensor) -> Shape:
    steps, (batch, *lengths, channels) = np.array(_whole_numbers(block)), source.shape
    padded = lengths + np.reshape(_whole_numbers(margins), (len(lengths), 2)).sum(axis=1)
    if len(steps) != len(lengths) or steps.min() < 1 or (padded % steps).any():
        raise ValueError
    return batch * steps.prod(), *(padded // steps), channels


def _batch_to_space(_: Options, source: FileTensor, block: FileTensor, crops: FileTensor) -> Shape:
    steps, (batch, *lengths, channels) = np.array(_whole_numbers(block)), source.shape
    cropped = lengths * steps - np.reshape(_whole_numbers(crops), (len(lengths), 2)).sum(axis=1)
    return batch // int(steps.prod()), *cropped, channels


def _reshape(options: Options, source: FileTensor, shape: FileTensor | None = None) -> Shape:
    wanted = _whole_numbers(shape) if shape and len(shape.shape) == 1 else options["new_shape"]
    return _like(source).reshape(wanted).shape


def _like(tensor: FileTensor) -> NDArray[np.bool_]:
    """An array of its shape that takes no memory, so that NumPy can check an operator and give the new shape."""
    return np.broadcast_to(False, tensor.shape)


_RECTIFIERS = ("RELU", "RELU6", "RELU_N1_TO_1", "RELU_0_TO_1", "LEAKY_RELU", "ELU", "HARD_SWISH")
_UNARY = ("SOFTMAX", "LOGISTIC", "TANH", *_RECTIFIERS)
_BINARY = ("ADD", "SUB", "MUL", "MINIMUM", "MAXIMUM")
_SHAPES: dict[str, Callable[..., Sequence[int]]] = {
    **dict.fromkeys((*_UNARY, "QUANTIZE", "DEQUANTIZE"), lambda _, source: source.shape),
    **dict.fromkeys(_BINARY, lambda _, first, second: np.broadcast_shapes(first.shape, second.shape)),
    "CONV_2D": _convolution,
    "DEPTHWISE_CONV_2D": _depthwise,
    "TRANSPOSE_CONV": _transposed_convolution,
    "AVERAGE_POOL_2D": _pool,
    "MAX_POOL_2D": _pool,
    "FULLY_CONNECTED": _fully_connected,
    **dict.fromkeys(("MEAN", "REDUCE_MAX"), _reduced),
    **dict.fromkeys(SLICES, _sliced),
    "CONCATENATION": _concatenation,
    "PACK": _packed,
    "TILE": _tiled,
    "PAD": _pad,
    "PADV2": _pad,
    "TRANSPOSE": lambda _, source, order: _like(source).transpose(_whole_numbers(order)).shape,
    "RESIZE_NEAREST_NEIGHBOR": _resize,
    "SPACE_TO_BATCH_ND": _space_to_batch,
    "BATCH_TO_SPACE_ND": _batch_to_space,
    "RESHAPE": _reshape,
    "SQUEEZE": lambda options, source: _like(source).squeeze(tuple(options.get("squeeze_dims", ())) or None).shape,
    "EXPAND_DIMS": lambda _, source, axis: np.expand_dims(_like(source), _whole_numbers(axis)).shape,
}
# Converters use these on a few whole numbers, to work out the shape for a RESHAPE at run time.
_ON_SHAPES: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(SLICES, lambda options, values, *limits: values[index_of(options, *limits)]),
    "PACK": lambda options, *parts: np.stack(parts, options["axis"]),
    "CONCATENATION": lambda options, *parts: np.concatenate(parts, options["axis"]),
    "GATHER": lambda options, values, indexes: np.take(values, indexes, options["axis"]),
    "REDUCE_PROD": lambda options, values, axes: values.prod(tuple(axes.ravel()), keepdims=options["keep_dims"]),
    "CAST": lambda _, values: values,
    "ADD": lambda _, first, second: first + second,
    "SUB": lambda _, first, second: first - second,
    "MUL": lambda _, first, second: first * second,
}
OPERATORS = frozenset(_SHAPES)  # These may work on the network's data.
SHAPE_OPERATORS = frozenset({"SHAPE", *_ON_SHAPES})
