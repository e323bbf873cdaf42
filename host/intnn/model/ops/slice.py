"""Takes evenly spaced places along each axis of an int8 tensor."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import with_config

from intnn.errors import InputError
from intnn.model.arrays import Integers
from intnn.model.ops.op import Op
from intnn.model.proof import Bounds, Range
from intnn.model.records import RECORD
from intnn.model.tensor import Tensor, one_int8


@with_config(RECORD)
@dataclass(frozen=True)
class Slice(Op):
    """Place n of the output, on each axis, is place start + n * step of the input."""

    kind: ClassVar[str] = "slice"

    starts: tuple[int, ...]
    steps: tuple[int, ...]
    shape: tuple[int, ...]  # This is the output's.

    def __post_init__(self) -> None:
        if not len(self.starts) == len(self.steps) == len(self.shape) or 0 in self.steps:
            raise InputError("a slice has a start, a step other than 0 and a length for each axis")

    @property
    def _places(self) -> list[range]:
        axes = zip(self.starts, self.steps, self.shape, strict=True)
        return [range(start, start + step * length, step) for start, step, length in axes]

    def output(self, *inputs: Tensor) -> Tensor:
        given, output = one_int8(inputs).shape, Tensor(self.shape, "int8")
        if len(given) != len(self.shape) or not all(
            places and 0 <= places[0] < length and 0 <= places[-1] < length and abs(places.step) <= length
            for places, length in zip(self._places, given, strict=True)
        ):
            raise InputError(f"it takes places that its input of {inputs[0]} does not have")
        return output

    def run(self, *codes: NDArray[Any]) -> Integers:
        (values,) = codes
        return values[np.ix_(range(len(values)), *self._places)].astype(np.int64, order="C")

    def bounds(self, *inputs: Range) -> Bounds:
        (codes,) = inputs
        return Bounds(Range(*(end[self._places[-1]] for end in codes)))
