"""What each ONNX operator becomes in a graph. The file has been brought up to operator set 19 or later."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from intnn.errors import InputError
from intnn.importing.file_graph import FileTensor
from intnn.importing.int8_tables import REAL_LIMITS
from intnn.importing.onnx_layout import Held, LayoutDraft, fixed, variable, weights_of
from intnn.importing.onnx_operators import OnnxNode, cast_to_float, dropout, normalization_terms
from intnn.importing.onnx_sliding import average_pool, convolution, max_pool, resize


def _dense(draft: LayoutDraft, node: OnnxNode) -> Held:
    if node.attributes.get("transA"):
        raise InputError("it transposes the network's values")
    if len(fixed(node, 1).shape) != 2:
        raise InputError("its weights must be a matrix")
    weights = weights_of(node, (0, 1) if node.attributes.get("transB") else (1, 0))
    source = draft.in_order(variable(node))
    result = draft.held(draft.apply("FULLY_CONNECTED", source, draft.tensor(weights), keep_num_dims=True))
    if node.kind == "MatMul":
        return result
    biases = node.attributes.get("beta", 1) * node.constant(2) if node.has(2) else np.zeros(1)
    return _affine(draft, result, np.array(node.attributes.get("alpha", 1)), biases)


def _affine(draft: LayoutDraft, value: Held, factors: NDArray[Any], offsets: NDArray[Any]) -> Held:
    return _combined(draft, "ADD", _combined(draft, "MUL", value, factors), offsets)


def _combined(draft: LayoutDraft, name: str, *operands: Held | NDArray[Any]) -> Held:
    shape = np.broadcast_shapes(*(operand.shape for operand in operands))
    ranked = [
        draft.with_shape(it, (1,) * (len(shape) - len(it.shape)) + it.shape)
        if isinstance(it, Held) and len(it.shape) < len(shape)
        else it
        for it in operands
    ]
    largest = max((it for it in ranked if isinstance(it, Held)), key=lambda it: math.prod(it.shape))
    indexes = [
        draft.in_order(it, largest.order) if isinstance(it, Held) else draft.constant(largest.arranged(it))
        for it in ranked
    ]
    return draft.held(draft.apply(name, *indexes), largest.order)


def _operands(node: OnnxNode) -> list[Held | NDArray[Any]]:
    return [it if isinstance(it, Held) else node.constant(index) for index, it in enumerate(node.operands)]


def _divide(draft: LayoutDraft, node: OnnxNode) -> Held:
    if isinstance(divisor := _operands(node)[1], Held) or not divisor.all():
        raise InputError("it divides by the network's values, or by zero")
    return _combined(draft, "MUL", variable(node), 1 / divisor)


def _batch_normalization(draft: LayoutDraft, node: OnnxNode) -> Held:
    value = variable(node)
    factors, offsets = (it.reshape(-1, *(1,) * (len(value.shape) - 2)) for it in normalization_terms(node))
    return _affine(draft, value, factors, offsets)


def _clip(draft: LayoutDraft, node: OnnxNode) -> Held:
    low, high = (
        node.constant(index).item() if node.has(index) else default
        for index, default in ((1, -math.inf), (2, math.inf))
    )
    return _clamped(draft, variable(node), low, math.inf if high >= np.finfo(np.float32).max else high)


def _clamped(draft: LayoutDraft, value: Held, low: float, high: float) -> Held:
    """Limits that no activation has are moved to 0 and 1, and the result is then moved back."""
    if name := next((name for name, limits in REAL_LIMITS.items() if limits == (low, high)), None):
        return value if name == "NONE" else draft.each(name, value)
    if not low < high:
        raise InputError("its lower limit must be below its upper one")
    origin, span = (low, high - low) if math.isfinite(low) else (high, -math.inf)
    unit = span if math.isfinite(span) else math.copysign(1, span)
    moved = _affine(draft, value, np.array(1 / unit), np.array(-origin / unit))
    clamped = draft.each("RELU_0_TO_1" if math.isfinite(span) else "RELU", moved)
    return _affine(draft, clamped, np.array(unit), np.array(origin))


def _hard_sigmoid(draft: LayoutDraft, node: OnnxNode) -> Held:
    slope, middle = node.attributes.get("alpha", 0.2), node.attributes.get("beta", 0.5)
    return draft.each("RELU_0_TO_1", _affine(draft, variable(node), np.array(slope), np.array(middle)))


def _reduce(draft: LayoutDraft, node: OnnxNode) -> Held:
    value, name = variable(node), "REDUCE_MAX" if node.kind == "ReduceMax" else "MEAN"
    if node.kind != "GlobalAveragePool" and not node.has(1):
        raise InputError("it must be given its axes")
    axes = node.constant(1).tolist() if node.has(1) else range(2, len(value.shape))
    result = draft.each(name, value, draft.constant(list(map(value.axis, axes)), "int32"), keep_dims=True)
    if node.attributes.get("keepdims", 1):
        return result
    return draft.with_shape(result, _like(result).squeeze(tuple(axes)).shape)


def _slice(draft: LayoutDraft, node: OnnxNode) -> Held:
    starts, ends = node.constant(1).tolist(), node.constant(2).tolist()
    axes = node.constant(3).tolist() if node.has(3) else range(len(starts))
    steps = node.constant(4).tolist() if node.has(4) else [1] * len(starts)
    return _sliced(draft, variable(node), dict(zip(axes, map(slice, starts, ends, steps), strict=True)))


def _gather(draft: LayoutDraft, node: OnnxNode) -> Held:
    """PyTorch writes this for one place along an axis, such as the last step of a series."""
    value, axis, index = variable(node), node.attributes.get("axis", 0), node.constant(1)
    if index.size != 1:
        raise InputError("it must pick only one place from the network's values")
    place = range(value.shape[axis])[index.item()]
    return draft.with_shape(
        _sliced(draft, value, {axis: slice(place, place + 1)}), _like(value).take(index, axis).shape
    )


def _sliced(draft: LayoutDraft, value: Held, parts: dict[int, slice]) -> Held:
    lengths = draft.tensors[value.index].shape
    limits = np.array([(0, length, 1) for length in lengths])
    for axis, part in parts.items():
        start, end, step = part.indices(value.shape[axis])
        # An end of -1 here lies before the first place, but a STRIDED_SLICE would count it from the back.
        limits[value.axis(axis)] = start, end if end >= 0 else -1 - value.shape[axis], step
    return draft.each("STRIDED_SLICE", value, *(draft.constant(row, "int64") for row in limits.T))


def _concatenation(draft: LayoutDraft, node: OnnxNode) -> Held:
    first = next((it for it in node.operands if isinstance(it, Held)), None) or variable(node)
    parts = [
        draft.in_order(it, first.order) if isinstance(it, Held) else draft.constant(first.arranged(it))
        for it in _operands(node)
    ]
    return draft.held(draft.apply("CONCATENATION", *parts, axis=first.axis(node.attributes["axis"])), first.order)


def _pad(draft: LayoutDraft, node: OnnxNode) -> Held:
    value = variable(node)
    if node.attributes.get("mode", b"constant") != b"constant" or node.constant(1).min() < 0:
        raise InputError("intnn pads only with a constant, and does not crop")
    if not node.constant(1).any():
        return value
    margins = np.zeros((len(value.shape), 2), int)
    margins[node.constant(3) if node.has(3) else slice(None)] = node.constant(1).reshape(2, -1).T
    filling = [draft.constant(node.constant(2))] if node.has(2) and node.constant(2).any() else []
    return draft.each(
        "PADV2" if filling else "PAD", value, draft.constant(margins[list(value.order)], "int32"), *filling
    )


def _softmax(draft: LayoutDraft, node: OnnxNode) -> Held:
    value = variable(node)
    last = range(len(value.shape))[node.attributes.get("axis", -1)]
    order = (*(axis for axis in value.order if axis != last), last)
    return draft.held(draft.apply("SOFTMAX", draft.in_order(value, order), beta=1.0), order)


def _like(value: Held) -> NDArray[np.bool_]:
    return np.broadcast_to(False, value.shape)


def _reshape(draft: LayoutDraft, node: OnnxNode) -> Held:
    value = variable(node)
    axes = tuple(node.constant(1).tolist()) if node.has(1) else ()
    match node.kind:
        case "Flatten":
            result = _like(value).reshape(math.prod(value.shape[: node.attributes.get("axis", 1)]), -1)
        case "Squeeze":
            result = _like(value).squeeze(axes or None)
        case "Unsqueeze":
            result = np.expand_dims(_like(value), axes)
        case _:
            result = _like(value).reshape([length or value.shape[axis] for axis, length in enumerate(axes)])
    return draft.with_shape(value, result.shape)


def _transpose(_: LayoutDraft, node: OnnxNode) -> Held:
    return variable(node).transposed(tuple(node.attributes.get("perm", reversed(range(len(variable(node).shape))))))


def _shape(_: LayoutDraft, node: OnnxNode) -> NDArray[Any]:
    return np.array(node.operands[0].shape)[node.attributes.get("start", 0) : node.attributes.get("end")]


def _with_scales(tensor: FileTensor, node: OnnxNode) -> FileTensor:
    scales = node.constant(1).astype(np.float32).ravel()
    if node.attributes.get("block_size"):
        raise InputError("scales for blocks of weights are not supported")
    zero_points = node.constant(2).astype(np.int64).ravel() if node.has(2) else np.zeros(len(scales), np.int64)
    axis = node.attributes.get("axis", 1) % max(len(tensor.shape), 1)
    return replace(tensor, scales=scales, zero_points=zero_points, axis=axis)


def _quantize(draft: LayoutDraft, node: OnnxNode) -> Held:
    dtype = str(node.constant(2).dtype) if node.has(2) else "uint8"
    if dtype not in ("int8", "uint8") or node.attributes.get("output_dtype"):
        raise InputError("its zero point must be given, as an int8 or a uint8")
    result = draft.each("QUANTIZE", variable(node))
    draft.tensors[result.index] = _with_scales(replace(draft.tensors[result.index], dtype=dtype), node)
    return result


def _dequantize(draft: LayoutDraft, node: OnnxNode) -> Held | FileTensor:
    if not isinstance(node.operands[0], Held):
        return _with_scales(fixed(node, 0), node)
    if not len(draft.tensors[node.operands[0].index].scales):
        raise InputError("its input must come straight from a QuantizeLinear")
    return draft.each("DEQUANTIZE", node.operands[0])


def _each(name: str) -> Callable[[LayoutDraft, OnnxNode], Held]:
    return lambda draft, node: draft.each(name, variable(node))


GRAPH_RULES: dict[str, Callable[[LayoutDraft, OnnxNode], Any]] = {
    "Conv": convolution,
    **dict.fromkeys(("MaxPool", "GlobalMaxPool"), max_pool),
    "AveragePool": average_pool,
    **dict.fromkeys(("GlobalAveragePool", "ReduceMean", "ReduceMax"), _reduce),
    "Slice": _slice,
    "Gather": _gather,
    **dict.fromkeys(("Resize", "Upsample"), resize),
    **dict.fromkeys(("Gemm", "MatMul"), _dense),
    **dict.fromkeys(("Add", "Sub", "Mul"), lambda draft, node: _combined(draft, node.kind.upper(), *_operands(node))),
    "Div": _divide,
    "BatchNormalization": _batch_normalization,
    "Relu": _each("RELU"),
    "Sigmoid": _each("LOGISTIC"),
    "Tanh": _each("TANH"),
    "LeakyRelu": lambda draft, node: draft.each("LEAKY_RELU", variable(node), alpha=node.attributes.get("alpha", 0.01)),
    "Clip": _clip,
    "Elu": lambda draft, node: draft.each("ELU", variable(node), alpha=node.attributes.get("alpha", 1)),
    "HardSigmoid": _hard_sigmoid,
    "HardSwish": _each("HARD_SWISH"),
    **dict.fromkeys(("Softmax", "LogSoftmax"), _softmax),
    "Concat": _concatenation,
    "Pad": _pad,
    **dict.fromkeys(("Flatten", "Reshape", "Squeeze", "Unsqueeze"), _reshape),
    "Transpose": _transpose,
    "Shape": _shape,
    "Identity": lambda _, node: node.operands[0],
    "Dropout": lambda _, node: dropout(node),
    "Cast": lambda _, node: cast_to_float(node),
    "QuantizeLinear": _quantize,
    "DequantizeLinear": _dequantize,
}
