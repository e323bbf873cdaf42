"""A network as another tool saved it, in TFLite's terms: plain tensors and operators, of any number type.

Shapes are the file's own, with the batch first and the channels last.
"""

import math
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from intnn.errors import InputError

Shape = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class FileTensor:
    """If it has scales, code q stands for scale * (q - zero_point). Several scales run along `axis`."""

    name: str
    shape: Shape
    dtype: str  # This is NumPy's name for it.
    scales: NDArray[np.float32] = field(default_factory=lambda: np.empty(0, np.float32))
    zero_points: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))
    axis: int = 0
    data: NDArray[Any] | None = None  # Only a constant has this.

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def scale(self) -> np.float32:
        self._check_one_scale()
        return self.scales[0]

    @property
    def zero_point(self) -> int:
        self._check_one_scale()
        return int(self.zero_points[0])

    @property
    def constant(self) -> NDArray[Any]:
        if self.data is None:
            raise InputError(f"its tensor {self.name!r:.80} must be a constant, but is worked out at run time")
        return self.data

    def _check_one_scale(self) -> None:
        if len(self.scales) != 1 or len(self.zero_points) != 1:
            raise InputError(f"its tensor {self.name!r:.80} must have one scale, and has {len(self.scales)}")
        if not 0 < self.scales[0] < np.inf:
            raise InputError(f"its tensor {self.name!r:.80} has the scale {self.scales[0]}, which must be above 0")


@dataclass(frozen=True)
class Operator:
    """`options` has the names of TFLite's schema, such as stride_w, with SAME or RELU6 and the like as text.

    `padding` may also be explicit: the rows and columns before an image, and then those after it.
    """

    name: str  # This is TFLite's, such as CONV_2D, or CLIP, which holds values within the option `limits`.
    inputs: tuple[int, ...]  # These index the graph's tensors. A bias that is left out is not listed.
    output: int
    options: Mapping[str, Any] = field(default_factory=dict)

    @property
    def activation(self) -> str:
        return str(self.options.get("fused_activation_function", "NONE"))

    @property
    def channel_axis(self) -> int:
        """The axis of its weights that runs over its output channels."""
        return 3 if self.name == "DEPTHWISE_CONV_2D" else 0


@dataclass(frozen=True)
class FileGraph:
    """Each operator reads only the input, constants and the outputs of the operators before it."""

    tensors: tuple[FileTensor, ...]
    operators: tuple[Operator, ...]
    input: int
    output: int

    def inputs_of(self, operator: Operator) -> list[FileTensor]:
        return [self.tensors[index] for index in operator.inputs]

    @property
    def is_int8(self) -> bool:
        """Whether all the arithmetic is on int8, so that it can be imported exactly. Its ends may be of any type."""
        working = [it for it in self.operators if it.name not in ("QUANTIZE", "DEQUANTIZE", *RESHAPES)]
        operands = [self.tensors[index] for it in working for index in it.inputs]
        return all(
            tensor.dtype == "int8" or (tensor.data is not None and tensor.dtype in ("int32", "int64"))
            for tensor in operands
        )


RESHAPES = ("RESHAPE", "SQUEEZE", "EXPAND_DIMS")
SLICES = ("SLICE", "STRIDED_SLICE")
CONVOLUTIONS = ("CONV_2D", "DEPTHWISE_CONV_2D")
WEIGHTED = (*CONVOLUTIONS, "FULLY_CONNECTED")


@contextmanager
def importing(path: str | os.PathLike[str]) -> Iterator[None]:
    """Says in any error which file is at fault."""
    try:
        yield
    except InputError as error:
        raise InputError(f"cannot import {path}: {error}") from error


@contextmanager
def naming(operator: Operator, output: FileTensor) -> Iterator[None]:
    """Says in any error which of the file's operators is at fault."""
    try:
        yield
    except InputError as error:
        raise InputError(f"the {operator.name} that makes {output.name!r:.80}: {error}") from None
