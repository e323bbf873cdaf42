"""Writes those of TFLite's operators that have no op of their own in terms of those that do, for any number type.

Each output is made of the same products and roundings either way, so an int8 file stays exact.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from intnn.errors import InputError
from intnn.importing.calibrated.grid import real_values
from intnn.importing.draft import Draft
from intnn.importing.file_graph import FileGraph, FileTensor, Operator, naming
from intnn.importing.int8_operators import check_same_scale
from intnn.importing.shapes import window_of
from intnn.model.limits import check_weights


def with_plain_operators(graph: FileGraph) -> FileGraph:
    draft = Draft(graph.tensors)
    for operator in graph.operators:
        if rewrite := _REWRITES.get(operator.name):
            with naming(operator, graph.tensors[operator.output]):
                operator = rewrite(draft, operator)
        draft.operators.append(operator)
    return draft.finish(graph.input, graph.output)


def _pack(draft: Draft, operator: Operator) -> Operator:
    shape = list(draft.tensors[operator.output].shape)
    shape[operator.options["axis"]] = 1
    parts = tuple(draft.reshaped(part, tuple(shape)) for part in operator.inputs)
    return replace(operator, name="CONCATENATION", inputs=parts)


def _tile(draft: Draft, operator: Operator) -> Operator:
    """Keras's UpSampling comes as this. Each axis in turn becomes the columns of an image, which are then repeated."""
    source, output = operator.inputs[0], draft.tensors[operator.output]
    for axis, (length, wanted) in enumerate(zip(draft.tensors[source].shape, output.shape, strict=True)):
        if wanted != length:
            rows = math.prod(output.shape[:axis])
            image = draft.reshaped(source, (1, rows, length, draft.tensors[source].size // (rows * length)))
            size, pixels = draft.constant((rows, wanted), "int32"), [np.arange(rows), np.arange(wanted) % length]
            source = draft.apply("RESIZE_NEAREST_NEIGHBOR", image, size, like=output, pixels=pixels)
    return Operator("RESHAPE", (source,), operator.output)


def _limit(draft: Draft, operator: Operator) -> Operator:
    """Keras's ReLU with a `max_value` comes as a MINIMUM."""
    source, other = sorted(operator.inputs, key=lambda index: draft.tensors[index].data is not None)
    if draft.tensors[other].data is None or draft.tensors[other].size != 1:
        raise InputError("one of its operands must be a single constant")
    output = draft.tensors[operator.output]
    if output.dtype != "float32":
        check_same_scale(output, draft.tensors[source], draft.tensors[other])
    limit = float(real_values(draft.tensors[other]).item())
    if math.isnan(limit):
        raise InputError("its limit is NaN")
    limits = (-math.inf, limit) if operator.name == "MINIMUM" else (limit, math.inf)
    return Operator("CLIP", (draft.reshaped(source, output.shape),), operator.output, {"limits": limits})


def _quantize(draft: Draft, operator: Operator) -> Operator:
    """The converter leaves an ELU in floats, between a DEQUANTIZE and a QUANTIZE. The three are one table of codes."""
    makers = {it.output: it for it in draft.operators}
    if (elu := makers.get(operator.inputs[0])) and elu.name == "ELU" and (first := makers.get(elu.inputs[0])):
        ends = {draft.tensors[index].dtype for index in (first.inputs[0], operator.output)}
        if first.name == "DEQUANTIZE" and ends == {"int8"}:
            return Operator("ELU", first.inputs, operator.output, {"in_floats": True})
    return operator


def _transposed_convolution(draft: Draft, operator: Operator) -> Operator:
    """It becomes a sub-pixel convolution, which multiplies none of the zeros that a stride puts between the inputs.

    Each input pixel gives a block of output pixels, as large as the stride. A plain convolution makes each place in the
    block as channels of its own. The blocks are then laid side by side, and cut to the output's size.
    """
    _, weights, image, *biases = operator.inputs
    output, filters = draft.tensors[operator.output], draft.tensors[weights]
    window = window_of(operator.options, output, filters)
    stride, wanted = np.array(window.stride), np.array(output.shape[1:3])
    if (stride > wanted).any():
        raise InputError("its stride is larger than its output")
    by_place = _filters_by_place(filters, *window.stride)
    first_block, skipped = np.divmod(window.before, stride)
    blocks = -(-(skipped + wanted) // stride)
    before = np.array(by_place.shape[1:3]) - 1 - first_block
    after = np.maximum(first_block + blocks - draft.tensors[image].shape[1:3], 0)
    constants = [by_place, *(_repeated(draft.tensors[it], window.stride) for it in biases)]
    options = {**operator.options, "stride_h": 1, "stride_w": 1, "padding": [before.tolist(), after.tolist()]}
    values = draft.apply("CONV_2D", image, *map(draft.tensor, constants), like=output, **options)

    (_, rows, columns, _), (down, across), channels = draft.tensors[values].shape, window.stride, output.shape[3]
    if down > 1 and columns > 1:
        values = draft.reshaped(values, (rows, columns, down, across * channels))
        values = draft.apply("TRANSPOSE", values, draft.constant((0, 2, 1, 3), "int32"), like=output)
    values = draft.reshaped(values, (1, rows * down, columns * across, channels))
    if draft.tensors[values].shape == output.shape:
        return Operator("RESHAPE", (values,), operator.output)
    begins, sizes = (draft.constant(it, "int32") for it in ((0, *skipped, 0), output.shape))
    return Operator("SLICE", (values, begins, sizes), operator.output)


def _filters_by_place(filters: FileTensor, down: int, across: int) -> FileTensor:
    """A place in the block takes every stride-th tap, in reverse. Taps past the filter's end weigh nothing."""
    outputs, rows, columns, inputs = filters.shape
    if len(np.unique(filters.zero_points)) > 1 or (len(filters.scales) > 1 and filters.axis):
        raise InputError("its weights must have one zero point, and one scale or one for each output channel")
    margins = (0, 0), (0, -rows % down), (0, -columns % across), (0, 0)
    check_weights(math.prod(filters.shape + np.sum(margins, axis=1)))
    padded = np.pad(filters.constant, margins, constant_values=filters.zero_points[:1].sum().astype(filters.dtype))
    taps = padded.reshape(outputs, -1, down, padded.shape[2] // across, across, inputs)[:, ::-1, :, ::-1]
    data = taps.transpose(2, 4, 0, 1, 3, 5).reshape(down * across * outputs, taps.shape[1], taps.shape[3], inputs)
    return _with_channels(filters, data)


def _repeated(biases: FileTensor, stride: tuple[int, int]) -> FileTensor:
    return _with_channels(biases, np.tile(biases.constant.ravel(), math.prod(stride)))


def _with_channels(tensor: FileTensor, data: NDArray[Any]) -> FileTensor:
    """The constant with other data, in which its output channels recur in turn."""
    count = len(data) if len(tensor.scales) > 1 else len(tensor.scales)
    scales, zero_points = np.resize(tensor.scales, count), np.resize(tensor.zero_points, count)
    return replace(tensor, shape=data.shape, data=data, scales=scales, zero_points=zero_points)


# Each adds what it needs to the draft, and returns the operator that makes the original's output.
_REWRITES: dict[str, Callable[[Draft, Operator], Operator]] = {
    "PACK": _pack,
    "TILE": _tile,
    **dict.fromkeys(("MINIMUM", "MAXIMUM"), _limit),
    "QUANTIZE": _quantize,
    "TRANSPOSE_CONV": _transposed_convolution,
}
