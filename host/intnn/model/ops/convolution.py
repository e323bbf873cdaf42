"""The int8 convolution: plain, grouped or depthwise. See docs/arithmetic.md."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import with_config

from intnn.errors import InputError
from intnn.model.arrays import Integers
from intnn.model.ops.linear import Linear, LinearBounds
from intnn.model.proof import Range
from intnn.model.records import RECORD
from intnn.model.tensor import Tensor, one_int8
from intnn.model.window import Window


@with_config(RECORD)
@dataclass(frozen=True, eq=False)
class Convolution(Linear):
    """The input and output channels are each split into equal groups, and a group's outputs read only its inputs.

    Padding reads as the zero point, so it adds nothing.
    """

    kind: ClassVar[str] = "convolution"

    window: Window
    groups: int = 1

    def __post_init__(self) -> None:
        self._check(("outputs", "rows", "columns", "channels in a group"))
        if self.weights.shape[1:3] != self.window.size:
            raise InputError(f"its weights of the shape {self.weights.shape} do not fill its window {self.window.size}")
        if self.groups < 1 or self.outputs % self.groups:
            raise InputError(f"its {self.outputs} output channels cannot form {self.groups} equal groups")

    @property
    def inputs(self) -> int:
        """The number of input channels."""
        return int(self.groups * self.weights.shape[3])

    @property
    def depthwise(self) -> bool:
        return self.groups == self.inputs > 1

    def output(self, *inputs: Tensor) -> Tensor:
        image = one_int8(inputs)
        if image.shape[-1] != self.inputs:
            raise InputError(f"it takes {self.inputs} channels, but {image} comes to it")
        return self.window.output(image, self.outputs)

    def sums(self, codes: NDArray[Any]) -> Integers:
        # Floats are exact here, since every sum is far below 2**53, and much faster than NumPy's integer product.
        views = self.window.views(codes.astype(np.float64) - self.input_zero_point, 0)
        taps = self.weights.reshape(self.groups, -1, self.window.taps, self.weights.shape[3]).astype(np.float64)
        total: Any = 0
        for view, weights in zip(views, taps.transpose(2, 0, 3, 1), strict=True):
            grouped = view.reshape(-1, self.groups, weights.shape[1])
            total += grouped * weights[:, 0] if self.depthwise else (grouped.swapaxes(0, 1) @ weights).swapaxes(0, 1)
        return total.reshape(*view.shape[:3], self.outputs).astype(np.int64) + self.biases

    def run(self, *codes: NDArray[Any]) -> Integers:
        return self.rescale.apply(self.sums(*codes))

    def bounds(self, *inputs: Range) -> LinearBounds:
        (codes,) = inputs
        read = codes.including(self.input_zero_point) if self.window.padded else codes
        group_of_output = np.arange(self.outputs) // (self.outputs // self.groups)
        return self._bounds(codes, Range(*(end.reshape(self.groups, 1, 1, -1)[group_of_output] for end in read)))
