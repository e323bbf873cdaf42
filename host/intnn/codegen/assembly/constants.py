"""Constants, as immediates or from a stream in flash that is laid out in the order that the code reads it.

Inside a loop a constant may differ from pass to pass, so each is an array with one item for each pass. In nested
loops that means every pass of the innermost, in the order that they run.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from math import ceil

import numpy as np

from intnn.codegen.assembly.encoding import greatest_offset
from intnn.codegen.assembly.fragment import Fragment
from intnn.codegen.assembly.memory import Cursor
from intnn.codegen.assembly.operands import Address, Pooled, Register
from intnn.codegen.assembly.registers import ALL, LOW, in_order
from intnn.model.arrays import Integers

_MOST_SINGLE_LOADS = 4  # Past this, the code that a load of several registers saves is worth its extra cycle.


def uniform(values: Integers) -> int | None:
    """The value, if it is the same on every pass."""
    return int(values[0]) if len(values) == 1 or (values == values[0]).all() else None


@dataclass
class _LoopData:
    passes: int  # This counts those of the loops around it too.
    pieces: list[Integers] = field(default_factory=list)  # Each holds bytes, with a row for each pass.
    alignment: int = 1  # Every pass must start at a multiple of this.


class Constants:
    def __init__(self, code: Fragment) -> None:
        self._code = code
        self._cursor: Cursor | None = None
        self._loops: list[_LoopData] = []
        self._position = 0  # The stream has reached this byte, on the first pass of every open loop.

    def open_stream(self, register: Register | None = None, alignment: int = 4) -> None:
        """It starts after any data that the fragment already has."""
        code = self._code
        code.data_alignment = max(code.data_alignment, alignment)
        code.data += bytes(-len(code.data) % alignment)
        self._cursor = Cursor(code, register or code.registers.take(LOW))
        code.emit("ldr", self._cursor.register, Pooled(len(code.data), code.data_label))

    @property
    def cursor(self) -> Cursor:
        if self._cursor is None:
            raise ValueError("constants that differ from pass to pass need `open_stream`")
        return self._cursor

    def load(self, register: Register, values: Integers) -> None:
        if (value := uniform(values)) is not None:
            self._code.constant(register, value)
            return
        low, high = int(values.min()), int(values.max())
        size = 1 if low >= 0 and high < 2**8 else 2 if low >= -(2**15) and high < 2**15 else 4
        if size == 2 and low < 0:
            self._code.load_signed_halfword(register, self.cursor.address(self._append(values, size), size))
        else:
            self.cursor.load(register, self._append(values, size), size)
        self._code.count_flash_reads(1, size)

    def add(self, register: Register, values: Integers) -> None:
        if (value := uniform(values)) is not None:
            self._code.add_constant(register, value)
            return
        with self._code.registers.temporary() as addend:
            self.load(addend, values)
            self._code.add(register, addend)

    def fill(self, registers: Sequence[Register], values: Integers) -> None:
        """Sets the registers, which must be in order, to the columns of `values`."""
        if self._cursor is None:
            for register, value in zip(registers, values[0].tolist(), strict=True):
                self._code.constant(register, value)
            return
        direct = sum(map(self._code.registers.is_general, registers))
        self.load_words(registers[:direct], values[:, :direct])
        for word, register in zip(self.feed(values[:, direct:]), registers[direct:], strict=True):
            self._code.emit("mov", register, word)

    def feed(self, words: Integers, most: int = len(ALL)) -> Iterator[Register]:
        """Yields a register with each column in turn. It loads up to `most` at once, if so many registers are spare."""
        count, registers = words.shape[1], self._code.registers
        if not count:
            return
        loads = ceil(count / min(max(registers.spare, 1), most))
        batch = in_order(registers.take(LOW) for _ in range(ceil(count / loads)))
        for start in range(0, count, len(batch)):
            self.load_words(batch[: count - start], words[:, start : start + len(batch)])
            yield from batch[: count - start]
        registers.release(*batch)

    def load_words(self, registers: Sequence[Register], words: Integers) -> None:
        if not registers:
            return
        code = self._code
        pointer = self.hand_over(words, 4)
        overlaps = code.just_loaded and code.timing.overlaps_loads and not code.timing.wait_states
        if overlaps and len(registers) <= _MOST_SINGLE_LOADS:
            # Single loads overlap the one before, which a load of several cannot. Only the last of them moves the
            # pointer, since the next would have to wait for it.
            for index in range(1, len(registers)):
                code.emit("ldr", registers[index], Address(pointer, 4 * index))
            code.load_and_advance(registers[0], pointer, 4, items=len(registers))
        else:
            code.load_words_and_advance(registers, pointer)
        code.count_flash_reads(len(registers))

    def addresses(self, words: Integers) -> list[Address]:
        """Where each column lies, for code that loads it when it needs it. They hold until the stream is next used."""
        if not words.size:
            return []
        start, cursor = self._append(words, 4), self.cursor
        if self._position - 4 - cursor.position > greatest_offset(4, cursor.register, self._code.instruction_set):
            cursor.move_to(start)
        return [cursor.address(position, 4) for position in range(start, self._position, 4)]

    def hand_over(self, values: Integers, size: int) -> Register:
        """A register that points at these items, which the caller's code must leave just past them."""
        self.cursor.move_to(self._append(values, size))
        self.cursor.position = self._position
        return self.cursor.register

    @contextmanager
    def skipped_if_zero(self, register: Register, share: float) -> Iterator[None]:
        """Leaves the stream in the same place whether or not the code within runs."""
        self.cursor.move_to(start := self._position)
        with self._code.skipped_if_zero(register, share):
            yield
            self.cursor.move_to(start)

    @contextmanager
    def loop(self, passes: int, counter_slot: int | None = None) -> Iterator[None]:
        """The same as the fragment's `loop`, for a body that reads the stream."""
        self._align(4)
        self.cursor.move_to(start := self._position)
        outer_passes = self._passes
        self._loops.append(body := _LoopData(outer_passes * passes))
        with self._code.loop(passes, counter_slot):
            yield
            self._align(body.alignment)
            self.cursor.move_to(self._position)
        self._loops.pop()
        self._position = start
        if body.pieces:
            self._append(np.hstack(body.pieces).reshape(outer_passes, -1), 1)
        self.cursor.position = self._position

    @property
    def _passes(self) -> int:
        return self._loops[-1].passes if self._loops else 1

    def _align(self, alignment: int) -> None:
        if self._loops:
            self._loops[-1].alignment = max(self._loops[-1].alignment, alignment)
        if gap := -self._position % alignment:
            self._append(np.zeros((self._passes, gap), np.int64), 1)

    def _append(self, values: Integers, size: int) -> int:
        """Adds items of `size` bytes to the stream, and returns where they start."""
        self._align(size)
        piece = values.astype(f"<u{size}", order="C").reshape(self._passes, -1).view(np.uint8)
        if self._loops:
            self._loops[-1].pieces.append(piece)
        else:
            self._code.data += piece.tobytes()
        self._position += piece.shape[1]
        return self._position - piece.shape[1]
