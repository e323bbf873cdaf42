"""Rewrites a calibrated graph as an int8 file would hold it, so that the exact import can take it from there."""

from dataclasses import replace

import numpy as np

from intnn.importing.calibrated.evaluation import result_of
from intnn.importing.calibrated.grid import Grid, real_values
from intnn.importing.calibrated.ranges import Calibration
from intnn.importing.draft import Draft, sole_readers
from intnn.importing.file_graph import RESHAPES, SLICES, WEIGHTED, FileGraph, FileTensor, Operator, naming
from intnn.model.arrays import INT8_MAX, INT8_MIN, Reals

_FIXED_GRIDS = {"SOFTMAX": Grid(1 / 256, INT8_MIN), "LOGISTIC": Grid(1 / 256, INT8_MIN), "TANH": Grid(1 / 128, 0)}
# These pick or move values. It is then the same to round before them as after, so the output's grid serves the input.
_PICKING = (*SLICES, "MAX_POOL_2D", "REDUCE_MAX", "RESIZE_NEAREST_NEIGHBOR", "CLIP")
_MOVING = (*RESHAPES, *_PICKING, "PAD", "PADV2", "TRANSPOSE", "CONCATENATION")
_ON_ALL_INPUTS = ("ADD", "SUB", "MUL", "CONCATENATION")  # Any other has data first, and then only constants.
_LARGEST_BIAS = 2**28  # This leaves the products most of a 32-bit sum.


def int8_graph(graph: FileGraph, calibration: Calibration) -> FileGraph:
    """Its ends keep their types, so firmware hands over what it did before."""
    writer = _Int8Writer(graph, calibration)
    source = writer.tensor(graph.tensors[graph.input])
    writer.holders[graph.input] = writer.on_grid(source, writer.wanted(graph.input))
    for operator in graph.operators:
        with naming(operator, graph.tensors[operator.output]):
            writer.add(operator)
    output, answer = writer.holders[graph.output], graph.tensors[graph.output]
    if answer.dtype != "int8":
        name = "QUANTIZE" if answer.dtype == "uint8" else "DEQUANTIZE"
        output = writer.emit(Operator(name, (output,), 0), answer)
    return writer.finish(source, output)


class _Int8Writer(Draft):
    def __init__(self, graph: FileGraph, calibration: Calibration) -> None:
        super().__init__(graph.tensors)
        self._graph, self._calibration, self._readers = graph, calibration, sole_readers(graph)
        self.holders: dict[int, int] = {}  # This says which int8 tensor stands for each of the graph's.

    def wanted(self, index: int) -> Grid:
        """The best grid for a tensor: the file's own, or else the one that serves whatever it is moved into."""
        if given := Grid.of(self.tensors[index]):
            return given
        reader = self._readers.get(index)
        if reader and reader.name in (*_MOVING, "QUANTIZE"):
            return self.wanted(reader.output)
        return self._calibration.grids[index]

    def emit(self, operator: Operator, output: FileTensor) -> int:
        self.operators.append(replace(operator, output=self.tensor(output)))
        return self.operators[-1].output

    def on_grid(self, source: int, grid: Grid | None) -> int:
        tensor = self.tensors[source]
        if grid is None or (tensor.dtype == "int8" and Grid.of(tensor) == grid):
            return source
        if tensor.data is not None:
            return self.tensor(grid.on(tensor))
        return self.emit(Operator("QUANTIZE", (source,), 0), grid.on(tensor))

    def add(self, operator: Operator) -> None:
        name, output = operator.name, self.tensors[operator.output]
        count = len(operator.inputs) if name in _ON_ALL_INPUTS else 1
        data, rest = [self._held(index) for index in operator.inputs[:count]], list(operator.inputs[count:])
        if name == "QUANTIZE":
            self.holders[operator.output] = self.on_grid(data[0], Grid.of(output))
            return
        grid = _FIXED_GRIDS.get(name) or self.wanted(operator.output)
        if name in ("CONCATENATION", "PADV2"):
            data = [self.on_grid(index, grid) for index in data]
            rest[1:] = [self.on_grid(index, grid) for index in rest[1:]]
        elif name in (*_MOVING, "AVERAGE_POOL_2D"):
            grid = Grid.of(self.tensors[data[0]]) or grid
        elif name in WEIGHTED:
            rest = self._weights_and_biases(operator, float(self.tensors[data[0]].scale))
        options = {key: value for key, value in operator.options.items() if key != "only_clamps"}
        result = self.emit(Operator(name, (*data, *rest), 0, options), grid.on(output))
        self.holders[operator.output] = self.on_grid(result, Grid.of(output))

    def _held(self, index: int) -> int:
        if index not in self.holders:
            values = real_values(self.tensors[index])
            self.holders[index] = self.on_grid(index, Grid.spanning(float(values.min()), float(values.max())))
        return self.holders[index]

    def _weights_and_biases(self, operator: Operator, input_scale: float) -> list[int]:
        """Each output channel has its own scale. Its bias also cancels the mean error of the rounded weights."""
        _, tensor, *bias = self._graph.inputs_of(operator)
        axis = operator.channel_axis
        weights = real_values(tensor).swapaxes(0, axis).astype(np.float64)
        biases = real_values(bias[0]).ravel().astype(np.float64) if bias else np.zeros(len(weights))
        scales = np.maximum(_weight_scales(tensor, weights, axis), abs(biases) / (input_scale * _LARGEST_BIAS))
        scales = np.where(scales > np.finfo(np.float32).tiny, scales, scales.max() or 1).astype(np.float32)
        steps = scales.reshape(-1, *(1,) * (weights.ndim - 1))
        covariance = self._calibration.covariances.get(operator.output)
        codes = covariance.rounded(weights / steps) if covariance else np.rint(weights / steps)
        if (mean := self._calibration.means.get(operator.inputs[0])) is not None:
            linear = replace(operator, options={**operator.options, "fused_activation_function": "NONE"})
            errors = result_of(self._graph, linear, mean, (codes * steps - weights).swapaxes(0, axis)[None])
            biases -= errors.reshape(-1, len(biases)).mean(axis=0)
        zero_points, data = np.zeros(len(scales), np.int64), codes.swapaxes(0, axis).astype(np.int8)
        whole = FileTensor(tensor.name, tensor.shape, "int8", scales, zero_points, axis, data)
        return [self.tensor(whole), self.constant(np.rint(biases / (input_scale * scales.astype(float))), "int32")]


def _weight_scales(tensor: FileTensor, weights: Reals, axis: int) -> Reals:
    """`weights` has the channels first. One that the file already holds in few enough steps keeps them exactly."""
    by_channel = weights.reshape(len(weights), -1).T
    finest = abs(by_channel).max(axis=0) / INT8_MAX
    if tensor.dtype.startswith("float") or not len(tensor.scales) or (len(tensor.scales) > 1 and tensor.axis != axis):
        return finest
    steps = np.rint(by_channel / tensor.scales)
    return np.where((steps.min(axis=0) >= INT8_MIN) & (steps.max(axis=0) <= INT8_MAX), tensor.scales, finest)
