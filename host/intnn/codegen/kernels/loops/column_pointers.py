"""The long multiply over a list that points straight at the columns, which is quicker for wide layers.

With no pointer to the weights to keep, a register is free for a column's second word, and all four loads of an entry
overlap. Each input's weights for the whole layer lie together. The loop is written twice: once for the eight weights
after each pointer's first eight, and once for those first eight, which also moves the pointer on.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from intnn.codegen.assembly.fragment import Fragment
from intnn.codegen.assembly.operands import Address, PostIndexed, Register, RegisterList, WrittenBack
from intnn.codegen.assembly.registers import LOW
from intnn.codegen.kernels.loops.long_multiply import LongMultiply, suits_long_multiply
from intnn.codegen.kernels.loops.walks import (
    ENTRY_BYTES,
    SLOTS,
    SOURCE,
    STAGED,
    SUMS,
    SUMS_END,
    WEIGHTS,
    Chunk,
    Column,
    NonZero,
    each_non_zero,
)
from intnn.codegen.kernels.task import ZERO_SHARE, LayerTask
from intnn.cores.core import Core
from intnn.model.arrays import Integers

_BLOCK = 16
_UNROLLS = (4, 6)


@dataclass(frozen=True)
class Pointers(NonZero):
    """Each entry is a column's address and a code. Codes of 0 fill the last pass, and its last code ends the loop."""

    turns = 2

    def staged_bytes(self, inputs: int) -> int:
        return ENTRY_BYTES * (inputs + self.unroll)

    def stage(self, code: Fragment, chunk: Chunk, step: int, total: Register) -> None:
        item, stride = code.registers.take_from([SUMS]), code.registers.take_from([SUMS_END])
        code.subtract(stride, item)
        code.shift_right(stride, 2)  # A neuron has a word of the sums, and a byte of each column.
        entry = (WrittenBack(STAGED), RegisterList([WEIGHTS, item]))
        for _ in each_non_zero(code, chunk, step, item, lambda: code.add(WEIGHTS, stride)):
            code.emit("stmia", *entry)
            code.add(total, item)
        code.emit("str", WEIGHTS, SLOTS[SOURCE])  # The source is not read again, so its slot keeps the weights' end.
        code.subtract(WEIGHTS, stride)
        code.constant(item, 0)
        for _ in range(self.unroll):
            code.emit("stmia", *entry)
        code.registers.release(item, stride)

    @contextmanager
    def around_blocks(self, code: Fragment) -> Iterator[None]:
        code.registers.release(WEIGHTS)
        yield
        code.emit("ldr", code.registers.take_from([WEIGHTS]), SLOTS[SOURCE])

    def columns(self, code: Fragment, chunk: Chunk, spare: int, turn: int) -> Iterator[Column]:
        entries, factor, word, pointer = (code.registers.take(LOW) for _ in range(4))
        code.emit("ldr", entries, SLOTS[STAGED])
        expected = (chunk.inputs * (1 - ZERO_SHARE) + (self.unroll + 1) / 2) / self.unroll
        code.align()
        with code.repeated(chunk.inputs // self.unroll + 1, expected):
            for offset in range(0, self.unroll * ENTRY_BYTES, ENTRY_BYTES):
                code.emit("ldr", pointer, Address(entries, offset))
                code.emit("ldr", factor, Address(entries, offset + 4))
                code.emit("ldr", word, PostIndexed(pointer, _BLOCK) if turn else Address(pointer, _BLOCK // 2))
                code.count_flash_reads(1, scattered=True)
                if turn:
                    code.emit("str.w", pointer, Address(entries, offset))  # The wide form keeps the loads aligned.
                code.emit("ldr", pointer, Address(pointer, 4 - _BLOCK if turn else 4 + _BLOCK // 2))
                code.count_flash_reads(1)
                yield factor, iter((word, pointer))
            code.add_constant(entries, self.unroll * ENTRY_BYTES)
            code.emit("cmp", factor, 0)
        code.registers.release(entries, factor, word, pointer)


@dataclass(frozen=True)
class ColumnPointers(LongMultiply):
    method = "long multiply by pointers"

    def words(self, weights: Integers) -> Integers:
        """They lie input by input. The first turn reads a block's later two words, so its neurons' weights go there."""
        return super().words(weights).swapaxes(0, 1)[..., [2, 3, 0, 1]]


def kernels(task: LayerTask, core: Core) -> Iterator[ColumnPointers]:
    if suits_long_multiply(task, core) and task.after_relu and task.neurons > _BLOCK // 2:
        yield from (ColumnPointers(_BLOCK, Pointers(unroll)) for unroll in _UNROLLS)
