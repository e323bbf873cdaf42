"""What every scaler of the inputs without curves has: the two arrays and a stream of constants."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from intnn.codegen.assembly.constants import Constants
from intnn.codegen.assembly.fragment import Fragment
from intnn.codegen.assembly.instruction_sets import new_fragment
from intnn.codegen.assembly.memory import Cursor
from intnn.codegen.assembly.operands import Register
from intnn.codegen.assembly.registers import LOW, in_order
from intnn.cores.timing import Timing
from intnn.model.arrays import Integers
from intnn.model.scaling import InputScaling


class Scaler(ABC):
    def __init__(self, scaling: InputScaling, timing: Timing) -> None:
        self.scaling, self.code = scaling, new_fragment(timing)
        self.readings = self.code.registers.take_from(["r0"])
        self.codes = Cursor(self.code, self.code.registers.take_from(["r1"]))
        self.code_bytes = np.dtype(scaling.dtype).itemsize
        self.constants = Constants(self.code)
        self.constants.open_stream()

    @abstractmethod
    def write(self) -> Fragment: ...

    def runs(self) -> Iterator[range]:
        """Each stretch of inputs to scale, with the readings' pointer at its first. The caller must load them all."""
        position = 0
        for run in self.scaling.straight_runs:
            self.code.add_constant(self.readings, 4 * (run.start - position))
            yield run
            position = run.stop

    @contextmanager
    def loop(self, inputs: range, width: int) -> Iterator[None]:
        """Each pass takes `width` of these inputs. The body stores their codes as if it were the first pass."""
        self.codes.move_to(inputs.start * self.code_bytes)
        with self.constants.loop(len(inputs) // width):
            yield
            self.codes.move_to((inputs.start + width) * self.code_bytes)
        self.codes.position = inputs.stop * self.code_bytes

    def take(self, count: int) -> list[Register]:
        return in_order(self.code.registers.take(LOW) for _ in range(count))

    def load_readings(self, count: int) -> list[Register]:
        registers = self.take(count)
        self.code.load_words_and_advance(registers, self.readings)
        return registers

    def load_constants(self, words: Integers) -> list[Register]:
        registers = self.take(words.shape[1])
        self.constants.load_words(registers, words)
        return registers
