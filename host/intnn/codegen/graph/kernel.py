"""What a graph kernel is given, and what it hands back: a list of calls of assembly functions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from intnn.codegen.assembly.function import Function
from intnn.model.ops.op import Op
from intnn.model.proof import Bounds
from intnn.model.tensor import Tensor

Area = Literal["input", "second", "output", "scratch"] | int  # A number is the index of an input past the second.


def input_area(index: int) -> Area:
    return index if index > 1 else "second" if index else "input"


@dataclass(frozen=True, eq=False)
class Layer:
    """One op or, for fully connected layers, a run in which each op reads the one before."""

    ops: tuple[Op, ...]
    inputs: tuple[Tensor, ...]
    output: Tensor
    bounds: tuple[Bounds, ...]  # There is one for each op.
    aligned_inputs: bool = True  # Tensors in the arena start on a word. The caller's arrays may start anywhere.
    aligned_output: bool = True
    pooled_input: bool = False  # Whether a pool made the input, which leaves it few of a ReLU's zeros.
    flash_budget: int | None = None  # The other layers need all the flash but this, even at their smallest.

    @property
    def op(self) -> Op:
        return self.ops[0]


class Pointer(NamedTuple):
    """An address in one of the layer's areas of RAM, or in a table of constants. Tables start on a word."""

    area: Area | bytes
    offset: int = 0

    def moved(self, distance: int) -> "Pointer":
        return Pointer(self.area, self.offset + distance)


class Invocation(NamedTuple):
    """A function's cycles are those of this call, so a loop's count may be an argument. Equal code is printed once."""

    function: Function
    arguments: tuple[Pointer | int, ...]


Pass = Sequence[Invocation]


@dataclass(frozen=True, eq=False)
class GraphKernel:
    """One way to compute a layer. C makes the calls in order, and passes that are alike become one loop."""

    name: str
    passes: Sequence[Pass]
    scratch_bytes: int = 0
    # The output may overlap an input that no later layer reads, if it starts at least this many bytes before that.
    lead: int | None = None
