"""What every form of requantization provides."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from intnn.codegen.assembly.fragment import Fragment
from intnn.codegen.assembly.operands import Address, Pooled, Register, shifted
from intnn.codegen.requantization.staircase import TOP_LEVEL, Staircase
from intnn.model.arrays import Integers

Word = Register | Address | Pooled  # A constant is in a register, which stays unchanged, or is loaded when needed.
BYTE_OFFSET = 128  # A level less this is an int8 code.
CLAMPED_SHARE = 0.4  # About this many of the outputs of a ReLU are 0.


@dataclass(frozen=True, eq=False)
class Requantizer(ABC):
    """The same instructions serve all channels, each with constants of its own."""

    offsets: Integers  # The kernel adds these to the totals, by way of its biases.
    words: Integers  # This has a row of 32-bit constants for each channel.
    signed: bool  # Whether the result is the int8 code, rather than the level.

    @property
    @abstractmethod
    def scratch(self) -> int:
        """The registers that `emit` takes. It may take one more if a word is not in a general register."""

    @abstractmethod
    def emit(self, code: Fragment, total: Register, words: Sequence[Word]) -> None:
        """Leaves the result in the low byte of `total`, which must be a general register."""

    @abstractmethod
    def levels(self, registers: Integers) -> Integers:
        """What the instructions make of these values, or -1 where they overflow. It never falls as a value rises."""

    def words_to_hold(self, code: Fragment, kept_spare: int = 0) -> int:
        """How many of the words the spare registers can hold. If that is not all, one is left to load the others."""
        count, spare = int(self.words.shape[1]), code.registers.spare
        return count if count <= spare - max(self.scratch, kept_spare) else max(spare - self.scratch - 1, 0)

    def matches(self, stairs: Staircase) -> bool:
        """This is the proof. Every result along the way is at its extremes at one of the corners."""
        totals, levels = stairs.corners
        return np.array_equal(self.levels(totals + self.offsets), levels)


@contextmanager
def in_register(code: Fragment, word: Word, any_register: bool = False) -> Iterator[Register]:
    """A general register with the word or, for the instructions that can name them all, any register."""
    if isinstance(word, str) and (any_register or code.registers.is_general(word)):
        yield word
        return
    with code.registers.temporary() as register:
        copy_word(code, register, word)
        yield register


def copy_word(code: Fragment, register: Register, word: Word) -> None:
    code.emit("mov" if isinstance(word, str) else "ldr", register, word)


def saturate(code: Fragment, value: Register, shift: int, clamp: tuple[int, int], signed: bool) -> None:
    """Shifts the value down, and holds it between two levels. Only Thumb-2 can do that to `signed` codes."""
    if signed:
        code.emit("ssat", value, 8, shifted(value, "asr", shift))
    else:
        code.clamp(value, shift, 8, clamp == (0, TOP_LEVEL), 1 - CLAMPED_SHARE)
    for bound, usual, condition in zip(clamp, (0, TOP_LEVEL), ("ge", "le"), strict=True):
        if bound != usual:
            limit = bound - BYTE_OFFSET * signed
            code.emit("cmp" if limit >= 0 else "cmn", value, abs(limit))
            with code.skipped_if(condition, 1 - CLAMPED_SHARE):
                code.constant(value, limit)


def fits_int32(values: Integers) -> Integers:
    return (values + 2**31) >> 32 == 0
