"""Reads a .tflite file into a checked description of its graph, whatever its number types."""

import math
import os
import re
import struct
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import tflite
from numpy.typing import NDArray

from intnn.errors import InputError
from intnn.importing.dilation import with_dilations
from intnn.importing.file_graph import FileGraph, FileTensor, Operator
from intnn.importing.rewrites import with_plain_operators
from intnn.importing.shapes import OPERATORS, SHAPE_OPERATORS, with_shapes
from intnn.model.foreign import is_tflite
from intnn.model.limits import MAX_OPS, MAX_RANK, MAX_WEIGHTS, check_tensor

MAX_FILE_BYTES = 64 * 2**20
MAX_OPERATORS = 4 * MAX_OPS  # Reshapes, and the operators that work out their shapes, become no op.
_MAX_OPERANDS = 64
_MARK_BYTES, _NAME_BYTES = 8, 200
_TYPES = {
    getattr(tflite.TensorType, name.upper()): name
    for name in ("float32", "float16", "int8", "uint8", "int16", "int32", "int64")
}
_STATE = re.compile("VAR|LSTM|RNN|SVDF|CALL_ONCE|CIRCULAR_BUFFER")

# For each operator that has options: their table in the schema, and the fields that matter.
_SLIDING = ("padding", "stride_h", "stride_w", "fused_activation_function")
_CONVOLVING = (*_SLIDING, "dilation_h_factor", "dilation_w_factor")
_POOLING = ("Pool2DOptions", (*_SLIDING, "filter_height", "filter_width"))
_MASKS = ("begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask")
_OPTIONS: dict[str, tuple[str, tuple[str, ...]]] = {
    "CONV_2D": ("Conv2DOptions", _CONVOLVING),
    "DEPTHWISE_CONV_2D": ("DepthwiseConv2DOptions", _CONVOLVING),
    "TRANSPOSE_CONV": ("TransposeConvOptions", _SLIDING),
    "AVERAGE_POOL_2D": _POOLING,
    "MAX_POOL_2D": _POOLING,
    "FULLY_CONNECTED": ("FullyConnectedOptions", ("fused_activation_function", "keep_num_dims", "weights_format")),
    "ADD": ("AddOptions", ("fused_activation_function",)),
    "SUB": ("SubOptions", ("fused_activation_function",)),
    "MUL": ("MulOptions", ("fused_activation_function",)),
    **dict.fromkeys(("MEAN", "REDUCE_MAX", "REDUCE_PROD"), ("ReducerOptions", ("keep_dims",))),
    "CONCATENATION": ("ConcatenationOptions", ("axis", "fused_activation_function")),
    "RESIZE_NEAREST_NEIGHBOR": ("ResizeNearestNeighborOptions", ("align_corners", "half_pixel_centers")),
    "SOFTMAX": ("SoftmaxOptions", ("beta",)),
    "LEAKY_RELU": ("LeakyReluOptions", ("alpha",)),
    "RESHAPE": ("ReshapeOptions", ("new_shape",)),
    "SQUEEZE": ("SqueezeOptions", ("squeeze_dims",)),
    "STRIDED_SLICE": ("StridedSliceOptions", (*_MASKS, "offset")),
    "PACK": ("PackOptions", ("axis",)),
    "GATHER": ("GatherOptions", ("axis",)),
}
_CHOICES = {
    "padding": ("SAME", "VALID"),
    "fused_activation_function": ("NONE", "RELU", "RELU_N1_TO_1", "RELU6", "TANH", "SIGN_BIT"),
}
_EMPTY_TABLE = struct.pack("<HHi", 4, 4, 4)  # The table at its byte 4 has no fields, so each reads as its default.


def is_tflite_file(path: Path) -> bool:
    """By its name or by how it starts, so that a damaged one is still reported as what it was meant to be."""
    try:
        with path.open("rb") as stream:
            return path.suffix.lower() == ".tflite" or is_tflite(stream.read(_MARK_BYTES))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error


def read_tflite(path: str | os.PathLike[str]) -> FileGraph:
    try:
        with Path(path).open("rb") as stream:
            return parse_tflite(stream.read(MAX_FILE_BYTES + 1))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except InputError as error:
        raise InputError(f"cannot import {path}: {error}") from error


def parse_tflite(content: bytes) -> FileGraph:
    if len(content) > MAX_FILE_BYTES:
        raise InputError(f"it is larger than {MAX_FILE_BYTES >> 20} MiB, which is the limit for a .tflite file")
    if not is_tflite(content):
        raise InputError("it is not a .tflite file, since it does not start as one does")
    try:
        graph = _graph(tflite.Model.GetRootAs(content))
    except InputError:
        raise
    # The flatbuffers package checks nothing itself, so an offset that points nowhere ends in one of these.
    except (struct.error, TypeError, ValueError, LookupError, ArithmeticError) as error:
        raise InputError("it is damaged or cut short: part of it lies outside the file, or makes no sense") from error
    return with_plain_operators(with_dilations(with_shapes(graph)))


def _graph(model: Any) -> FileGraph:
    if not model.SubgraphsLength():
        raise InputError("it holds no network")
    graph = model.Subgraphs(0)
    if graph.OperatorsLength() > MAX_OPERATORS:
        raise InputError(f"it has {graph.OperatorsLength():,} operators, and the limit is {MAX_OPERATORS:,}")
    stored = [graph.Operators(index) for index in range(graph.OperatorsLength())]
    names = [_name(_item(model, "OperatorCodes", operator.OpcodeIndex())) for operator in stored]
    _check_supported(names)
    if (graph.InputsLength(), graph.OutputsLength()) != (1, 1):
        counts = f"{graph.InputsLength()} inputs and {graph.OutputsLength()} outputs"
        raise InputError(f"it has {counts}, and intnn takes a network with one of each")
    # Tensors are numbered afresh as they are met, so that none is read unless it is used.
    numbers = {graph.Inputs(0): 0}
    operators = tuple(_operator(name, operator, numbers) for name, operator in zip(names, stored, strict=True))
    output = numbers.setdefault(graph.Outputs(0), len(numbers))
    tensors = tuple(_tensor(model, _item(graph, "Tensors", index)) for index in numbers)
    check_tensor(tensors[0].shape)
    if tensors[0].data is not None:
        raise InputError("its input is a constant")
    # Many operators can share one constant, so the file's size does not bound this.
    constants = sum(tensors[index].size for it in operators for index in it.inputs if tensors[index].data is not None)
    if constants > 2 * MAX_WEIGHTS:
        raise InputError(f"a network has at most {MAX_WEIGHTS:,} weights; this one has {constants:,} constants")
    return FileGraph(tensors, tuple(_as_micro_runs(it, tensors[it.output]) for it in operators), 0, output)


def _as_micro_runs(operator: Operator, output: FileTensor) -> Operator:
    """Only a RELU6 that the file holds in int8 has TFLite Micro's quirk. One that intnn converts does not."""
    if operator.name == "RELU6" and output.dtype == "int8":
        return replace(operator, options={"only_clamps": True})
    return operator


def _item(table: Any, vector: str, index: int) -> Any:
    if not 0 <= index < getattr(table, f"{vector}Length")():
        raise IndexError(index)
    return getattr(table, vector)(index)


def _name(code: Any) -> str:
    number = max(code.BuiltinCode(), code.DeprecatedBuiltinCode())
    if number == tflite.BuiltinOperator.CUSTOM:
        return f"the custom operator {_text(code.CustomCode())!r}"
    return tflite.BUILTIN_OPCODE2NAME.get(number, f"operator number {number}")


def _text(raw: bytes | None) -> str:
    return (raw or b"")[:_NAME_BYTES].decode(errors="replace")


def _check_supported(names: Iterable[str]) -> None:
    unknown = [name for name in dict.fromkeys(names) if name not in OPERATORS | SHAPE_OPERATORS]
    if stateful := [name for name in unknown if _STATE.search(name)]:
        raise InputError(f"it keeps state between calls, in {', '.join(stateful):.400}, and intnn's code keeps none")
    if unknown:
        raise InputError(f"it uses {', '.join(unknown):.400}, which intnn does not support; see docs/tflite.md")


def _operator(name: str, stored: Any, numbers: dict[int, int]) -> Operator:
    if stored.OutputsLength() != 1 or not 1 <= stored.InputsLength() <= _MAX_OPERANDS:
        raise InputError(
            f"it is damaged: a {name} has {stored.InputsLength()} inputs, {stored.OutputsLength()} outputs"
        )
    inputs = stored.InputsAsNumpy().tolist()
    if inputs[-1] == -1:  # This marks an optional input that is left out.
        inputs.pop()
    *sources, output = (numbers.setdefault(index, len(numbers)) for index in (*inputs, stored.Outputs(0)))
    return Operator(name, tuple(sources), output, _options(name, stored))


def _options(name: str, stored: Any) -> dict[str, Any]:
    if name not in _OPTIONS:
        return {}
    table_name, fields = _OPTIONS[name]
    reader, table = getattr(tflite, table_name)(), stored.BuiltinOptions()
    if table and stored.BuiltinOptionsType() == getattr(tflite.BuiltinOptions, table_name):
        reader.Init(table.Bytes, table.Pos)
    else:
        reader.Init(_EMPTY_TABLE, 4)
    return {field: _option(reader, field) for field in fields}


def _option(reader: Any, field: str) -> Any:
    accessor = field.title().replace("_", "")
    if hasattr(reader, f"{accessor}AsNumpy"):
        return _shape(getattr(reader, f"{accessor}AsNumpy")())
    value = getattr(reader, accessor)()
    return dict(enumerate(_CHOICES[field]))[value] if field in _CHOICES else value


def _vector(stored: Any, dtype: type) -> NDArray[Any]:
    """The generated readers give 0 for a vector that is left out."""
    return stored if isinstance(stored, np.ndarray) else np.empty(0, dtype)


def _shape(stored: Any) -> tuple[int, ...]:
    lengths = _vector(stored, np.int32)
    if len(lengths) > MAX_RANK:
        raise InputError(f"one of its tensors has {len(lengths):,} axes, and the limit is {MAX_RANK}")
    return tuple(lengths.tolist())


def _tensor(model: Any, stored: Any) -> FileTensor:
    name, shape = _text(stored.Name()), _shape(stored.ShapeAsNumpy())
    if stored.IsVariable():
        raise InputError(f"it keeps state between calls, in the tensor {name!r}, and intnn's code keeps none")
    if stored.Sparsity():
        raise InputError(f"its tensor {name!r} is sparse, which intnn does not support; convert it without sparsity")
    if stored.Type() not in _TYPES:
        type_names = {number: word for word, number in vars(tflite.TensorType).items() if word.isupper()}
        raise InputError(f"its tensor {name!r} is of the type {type_names[stored.Type()]}, which is not supported")
    dtype, data = _TYPES[stored.Type()], None
    raw = _vector(_item(model, "Buffers", stored.Buffer()).DataAsNumpy(), np.uint8)
    if len(raw):
        if min(shape, default=1) < 1 or len(raw) != math.prod(shape) * np.dtype(dtype).itemsize:
            raise InputError(f"it is damaged: its tensor {name!r} has {len(raw):,} bytes for {dtype} of shape {shape}")
        data = raw.view(dtype).reshape(shape)
    if not (quantization := stored.Quantization()):
        return FileTensor(name, shape, dtype, data=data)
    scales = _vector(quantization.ScaleAsNumpy(), np.float32)
    zero_points = _vector(quantization.ZeroPointAsNumpy(), np.int64)
    return FileTensor(name, shape, dtype, scales, zero_points, quantization.QuantizedDimension(), data)
