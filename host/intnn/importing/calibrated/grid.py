"""The 256 values that an int8 tensor can stand for."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from intnn.importing.file_graph import FileTensor
from intnn.model.arrays import INT8_MAX, INT8_MIN

UINT8_OFFSET = 128  # A uint8 code less this is the int8 code of the same value.
_LEAST_SPAN = 1e-20  # A tensor that spans less than this is taken to be all zeros.


class Grid(NamedTuple):
    scale: float
    zero_point: int

    @classmethod
    def spanning(cls, low: float, high: float) -> "Grid":
        """It always holds 0 exactly, since padding and ReLUs need that."""
        low, high = min(low, 0), max(high, 0)
        scale = float(np.float32((high - low if high - low > _LEAST_SPAN else 1) / (INT8_MAX - INT8_MIN)))
        return cls(scale, INT8_MIN - round(low / scale))

    @classmethod
    def of(cls, tensor: FileTensor) -> "Grid | None":
        """The grid that the file itself gives the tensor, if it does."""
        if tensor.dtype not in ("int8", "uint8"):
            return None
        return cls(float(tensor.scale), tensor.zero_point - UINT8_OFFSET * (tensor.dtype == "uint8"))

    @property
    def low(self) -> float:
        return (INT8_MIN - self.zero_point) * self.scale

    @property
    def high(self) -> float:
        return (INT8_MAX - self.zero_point) * self.scale

    def codes(self, values: NDArray[Any]) -> NDArray[Any]:
        return np.clip(np.rint(values / self.scale) + self.zero_point, INT8_MIN, INT8_MAX)

    def rounded(self, values: NDArray[Any]) -> NDArray[Any]:
        return (self.codes(values) - self.zero_point) * self.scale

    def on(self, tensor: FileTensor) -> FileTensor:
        """The same tensor in int8."""
        data = None if tensor.data is None else self.codes(real_values(tensor)).astype(np.int8)
        scales, zero_points = np.array([self.scale], np.float32), np.array([self.zero_point])
        return replace(tensor, dtype="int8", scales=scales, zero_points=zero_points, data=data)


def real_values(tensor: FileTensor) -> NDArray[np.float32]:
    """The numbers that a constant stands for, whatever its type."""
    values = tensor.constant.astype(np.float32)
    if tensor.dtype.startswith("float") or not len(tensor.scales):
        return values
    # Old files give a bias the axis of its weights, which it does not have.
    along = [-1 if axis == min(tensor.axis, values.ndim - 1) else 1 for axis in range(values.ndim)]
    return ((values - tensor.zero_points.reshape(along)) * tensor.scales.reshape(along)).astype(np.float32)
