"""The reference arithmetic at native speed, through cext/vector/inference.pyx and graph.pyx."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from intnn import native
from intnn.model.affine import AffineScaling
from intnn.model.graph import Node, segments_of, tensors_of
from intnn.model.native_graph import native_graph, on_every_core
from intnn.model.scaling import Codes, InputScaling

_READINGS_PER_LOOP = 1024  # A loop takes several rows, since one is too short for vector instructions.
_READINGS_AT_ONCE = 2**16  # This many stay in the cache when they are converted.
_VALUES_AT_ONCE = 2**16  # This keeps the tensors between segments in the cache.
_LEAST_ROWS_AT_ONCE = 64  # Vector lanes run across rows, and this many fill a block.
_PRODUCTS_AT_ONCE = 2**30  # Native code returns this often, so that Ctrl-C is heard.


class CompiledModel:
    """Takes one row or many, already checked. Any number of threads may share it."""

    def __init__(self, scaling: InputScaling | AffineScaling, nodes: Sequence[Node]) -> None:
        self._scaling, self._nodes = scaling, nodes
        self._native = native.load("inference")
        if isinstance(scaling, InputScaling):
            repeats = 1 + _READINGS_PER_LOOP // len(scaling)
            self._powers = np.tile(np.ldexp(1.0, scaling.exponents), repeats)
            self._ranges = np.tile(np.array([scaling.lows, scaling.highs, scaling.multipliers], np.int32), repeats)
            self._curves = [(curve, np.array(curve.search_table, np.int32)) for curve in scaling.curves]
        self._tensors = tensors_of(nodes, scaling.tensor)
        self._graph = native_graph(nodes, self._tensors) if isinstance(scaling, AffineScaling) else None
        self._steps = [(segment, type(segment.ops[0]).native(segment.ops)) for segment in segments_of(nodes)]
        values = sum(self._tensors[segment.output].size for segment, _ in self._steps)
        outputs = self._tensors[1:]
        self._products = sum(node.op.multiply_adds(output) for node, output in zip(nodes, outputs, strict=True))
        most_rows = min(_VALUES_AT_ONCE // values, _PRODUCTS_AT_ONCE // self._products)
        self._rows_at_once = max(most_rows, _LEAST_ROWS_AT_ONCE)

    def __reduce__(self) -> tuple[Any, ...]:
        return CompiledModel, (self._scaling, self._nodes)

    def quantize(self, readings: NDArray[Any]) -> Codes:
        if isinstance(self._scaling, AffineScaling):
            return self._scaling.quantize(readings)
        rows = np.atleast_2d(readings)
        codes = np.empty(rows.shape, self._scaling.dtype)
        held_as = np.float64 if rows.dtype.kind in "iu" else np.float32
        step = _READINGS_AT_ONCE // rows.shape[1]
        with np.errstate(over="ignore", invalid="ignore"):
            for start in range(0, len(rows), step):
                part = np.ascontiguousarray(rows[start : start + step], held_as).ravel()
                self._native.quantize(part, self._powers, self._ranges, self._scaling.shift, codes[start:].ravel())
                readings_by_row, shift = part.reshape(-1, rows.shape[1]), self._scaling.curve_shift
                for curve, table in self._curves:
                    self._native.follow_curve(readings_by_row, curve.input, curve.exponent, table, shift, codes[start:])
        return codes.reshape(readings.shape)

    def infer(self, codes: NDArray[Any]) -> NDArray[Any]:
        if self._graph:
            return self._graph(codes) if codes.ndim == 1 else on_every_core(self._graph, codes, self._products)
        rows = np.atleast_2d(codes)
        outputs = np.empty(
            (len(rows), self._tensors[-1].size),
            self._tensors[-1].dtype if isinstance(self._scaling, AffineScaling) else np.int32,
        )
        for start in range(0, len(rows), self._rows_at_once):
            part = slice(start, start + self._rows_at_once)
            outputs[part] = self._run(rows[part])
        return outputs if codes.ndim == 2 else outputs[0]

    def _run(self, codes: NDArray[Any]) -> NDArray[Any]:
        values = {0: codes.reshape(len(codes), *self._tensors[0].shape)}
        for segment, function in self._steps:
            inputs = [np.ascontiguousarray(values[source], self._tensors[source].dtype) for source in segment.inputs]
            values[segment.output] = function(*inputs)
        return values[len(self._nodes)].reshape(len(codes), -1)
