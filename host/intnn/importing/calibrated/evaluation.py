"""Runs a graph of any number type in floats. Each array has an axis for the rows, and then its tensor's shape."""

from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from intnn.errors import InputError
from intnn.importing.calibrated.grid import Grid, real_values
from intnn.importing.file_graph import RESHAPES, SLICES, WEIGHTED, FileGraph, FileTensor, Operator, naming
from intnn.importing.int8_operators import nearest_pixels
from intnn.importing.int8_tables import REAL_LIMITS
from intnn.importing.shapes import Options, axes_of, index_of, window_of

Values = NDArray[Any]
Visitor = Callable[[int, Values], Values]  # It is shown each tensor's index and values, and gives those to go on with.

_VALUES_AT_ONCE = 2**21  # This bounds the memory, however many rows there are.


class _Operation(NamedTuple):
    operator: Operator
    inputs: list[FileTensor]
    output: FileTensor

    @property
    def options(self) -> Options:
        return self.operator.options

    @property
    def axes(self) -> list[int]:
        """Those that its second operand names, counting the axis of the rows."""
        return [axis + 1 for axis in axes_of(self.inputs[1], len(self.inputs[0].shape))]


def evaluate(graph: FileGraph, rows: Values, visit: Visitor = lambda _, values: values) -> Values:
    """The flat outputs for rows of readings. A tensor that the file holds as codes is rounded as it would be there."""
    read = {index for operator in graph.operators for index in operator.inputs}
    constants = {index: real_values(it)[None] for index in read if (it := graph.tensors[index]).data is not None}
    at_once = 1 + _VALUES_AT_ONCE // sum(graph.tensors[it.output].size for it in graph.operators)
    outputs = []

    def settled(index: int, values: Values) -> Values:
        grid = Grid.of(graph.tensors[index])
        return visit(index, grid.rounded(values) if grid else values)

    for start in range(0, len(rows), at_once):
        inputs = rows[start : start + at_once].astype(np.float32).reshape(-1, *graph.tensors[graph.input].shape)
        known = constants | {graph.input: settled(graph.input, inputs)}
        for operator in graph.operators:
            with naming(operator, graph.tensors[operator.output]), np.errstate(all="ignore"):
                values = result_of(graph, operator, *(known[index] for index in operator.inputs))
                if not np.isfinite(values).all():
                    raise InputError("it gives an infinite value or NaN on these rows")
            known[operator.output] = settled(operator.output, values)
        outputs.append(known[graph.output].reshape(len(inputs), -1))
    return np.concatenate(outputs)


def result_of(graph: FileGraph, operator: Operator, *operands: Values) -> Values:
    """One operator's values, after any activation that is fused into it."""
    values = _RULES[operator.name](
        _Operation(operator, graph.inputs_of(operator), graph.tensors[operator.output]), *operands
    )
    activation = operator.name if operator.name in REAL_LIMITS else operator.activation
    if activation not in REAL_LIMITS:
        raise InputError(f"its fused activation {activation} is not supported")
    values = values.reshape(-1, *graph.tensors[operator.output].shape)
    return values if activation == "NONE" else np.clip(values, *REAL_LIMITS[activation])


def softmax(logits: Values) -> Values:
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


def _weighted(operation: _Operation, source: Values, weights: Values, biases: Values | None = None) -> Values:
    if operation.operator.name == "FULLY_CONNECTED":
        products = source.reshape(-1, weights.shape[2]) @ weights[0].T
    else:
        products = _convolved(operation.operator, operation.inputs, source, weights[0])
    return products if biases is None else products + biases.ravel()


def _broadcasting(function: Callable[..., Values]) -> Callable[..., Values]:
    return lambda operation, *operands: function(
        *(np.expand_dims(it, tuple(range(1, 2 + len(operation.output.shape) - it.ndim))) for it in operands)
    )


def _max_pool(operation: _Operation, images: Values) -> Values:
    return reduce(np.maximum, window_of(operation.options, operation.inputs[0]).views(_images(images), -np.inf))


def _average_pool(operation: _Operation, images: Values) -> Values:
    window, ones = window_of(operation.options, operation.inputs[0]), np.ones_like(_images(images)[:1, ..., :1])
    return np.divide(sum(window.views(_images(images), 0)), sum(window.views(ones, 0)))


def _concatenation(operation: _Operation, *parts: Values) -> Values:
    rows, axis = max(map(len, parts)), operation.options["axis"] % len(operation.output.shape) + 1
    return np.concatenate([np.broadcast_to(part, (rows, *part.shape[1:])) for part in parts], axis)


def _pad(operation: _Operation, source: Values, _: Values, value: Values | None = None) -> Values:
    margins = [(0, 0), *operation.inputs[1].constant.reshape(-1, 2).tolist()]
    return np.pad(source, margins, constant_values=0 if value is None else value.flat[0])


def _slice(operation: _Operation, source: Values, *_: Values) -> Values:
    return source[:, *index_of(operation.options, *(limit.constant for limit in operation.inputs[1:]))]


def _resize(operation: _Operation, images: Values, _: Values) -> Values:
    rows, columns = nearest_pixels(operation.options, operation.inputs[0], operation.output)
    return images[:, :, rows[:, None], columns]


def _images(values: Values) -> Values:
    return values.reshape(-1, *values.shape[2:])


def _convolved(operator: Operator, inputs: list[FileTensor], images: Values, weights: Values) -> Values:
    window, filters = window_of(operator.options, *inputs[:2]), weights.swapaxes(0, operator.channel_axis)
    depth, channels = filters.shape[3], images.shape[-1]
    taps = filters.reshape(channels // depth, -1, window.taps, depth).transpose(2, 0, 3, 1)
    total: Any = 0
    for view, tap in zip(window.views(_images(images), 0), np.ascontiguousarray(taps), strict=True):
        grouped = view.reshape(-1, len(tap), depth)
        total += grouped * tap[:, 0] if depth == 1 else (grouped.swapaxes(0, 1) @ tap).swapaxes(0, 1)
    return total.reshape(-1, len(filters))


def _elu(operation: _Operation, source: Values) -> Values:
    return np.maximum(source, 0) + operation.options.get("alpha", 1) * np.expm1(np.minimum(source, 0))


# Each rule takes its operation and then its operands. It may give its values in any shape, and leaves out any clamp.
_RULES: dict[str, Callable[..., Values]] = {
    **dict.fromkeys((*RESHAPES, *REAL_LIMITS, "QUANTIZE", "DEQUANTIZE"), lambda operation, source, *_: source),
    **dict.fromkeys(WEIGHTED, _weighted),
    "ADD": _broadcasting(np.add),
    "SUB": _broadcasting(np.subtract),
    "MUL": _broadcasting(np.multiply),
    "MAX_POOL_2D": _max_pool,
    "AVERAGE_POOL_2D": _average_pool,
    "MEAN": lambda operation, source, _: source.mean(axis=tuple(set(operation.axes))),
    "REDUCE_MAX": lambda operation, source, _: source.max(axis=tuple(set(operation.axes))),
    **dict.fromkeys(SLICES, _slice),
    "CONCATENATION": _concatenation,
    **dict.fromkeys(("PAD", "PADV2"), _pad),
    "TRANSPOSE": lambda operation, source, _: source.transpose(0, *operation.axes),
    "RESIZE_NEAREST_NEIGHBOR": _resize,
    "SOFTMAX": lambda operation, source: softmax(source * operation.options["beta"]),
    "LOGISTIC": lambda _, source: 1 / (1 + np.exp(-source)),
    "TANH": lambda _, source: np.tanh(source),
    "LEAKY_RELU": lambda operation, source: np.where(source < 0, source * operation.options["alpha"], source),
    "CLIP": lambda operation, source: np.clip(source, *operation.options["limits"]),
    "ELU": _elu,
    "HARD_SWISH": lambda _, source: source * np.clip(source / 6 + 0.5, 0, 1),
}
