"""Ternary weights with no multiplying: a byte picks one of the 81 sums that four inputs can make.

The tables are built in RAM on every call, which pays where many neurons read them. With the weights' offset of 1, each
input is taken 0, 1 or 2 times, so no entry is negative and two can be worked out in one register.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from intnn.codegen.assembly.fragment import Fragment
from intnn.codegen.assembly.operands import Address, Register, RegisterList, WrittenBack
from intnn.codegen.assembly.registers import HIGH, LOW, in_order
from intnn.codegen.assembly.steps import LOADS
from intnn.codegen.kernels.kernel import block_sizes
from intnn.codegen.kernels.loops.loop import LoopKernel, fields_in_words, suits_loops
from intnn.codegen.kernels.loops.walks import (
    SLOTS,
    SOURCE,
    SOURCE_END,
    STAGED,
    WEIGHTS,
    Chunk,
    Column,
    Walk,
    load_column,
    pass_columns,
    word_registers,
)
from intnn.codegen.kernels.task import LayerTask
from intnn.cores.core import Core
from intnn.model.arrays import Integers

_MOST_SUMS = 8
_FEWEST_NEURONS = 32  # With fewer, building the tables costs more than multiplying.
_GROUP = 4  # A table is for this many inputs.
_MOST_TABLES = 16  # They then take 2,880 bytes of stack.

# A table has a row for each multiple of the last two inputs. A row is five words, whose halves are the multiples of
# the first two inputs given here. The rows wind to and fro, so that each differs from the last by one input.
_ROW = ((0, 0), (0, 1), (1, 0), (1, 1), (2, 0), (2, 1), (0, 2), (1, 2), (2, 2), (2, 2))
_ROWS = ((0, 0), (1, 0), (2, 0), (2, 1), (1, 1), (0, 1), (0, 2), (1, 2), (2, 2))
_TABLE_BYTES = 2 * len(_ROW) * len(_ROWS)
_PLACES = np.array([2 * (_ROWS.index(at[2:]) * len(_ROW) + _ROW.index(at[:2])) for at in np.ndindex(3, 3, 3, 3)])


@dataclass(frozen=True)
class OverTables(Walk):
    name = "in order"

    @property
    def most_inputs(self) -> int:
        return _GROUP * _MOST_TABLES

    def step(self, inputs: int) -> int:
        return _GROUP * self.unroll

    def staged_bytes(self, inputs: int) -> int:
        return inputs // _GROUP * _TABLE_BYTES

    def stage(self, code: Fragment, chunk: Chunk, step: int, total: Register) -> None:
        """A row takes five low registers, so all else waits in high ones."""
        kept = {register: code.registers.take_from(HIGH) for register in (SOURCE, WEIGHTS, SOURCE_END, total)}
        for register, high in kept.items():
            code.emit("mov", high, register)
        code.registers.release(*kept)
        with code.repeated(chunk.inputs // _GROUP):
            _build_table(code, kept[SOURCE], chunk.item_bytes, kept[total])
            code.emit("cmp", kept[SOURCE], kept[SOURCE_END])
        code.emit("str", STAGED, SLOTS[SOURCE])  # The source is not read again, so its slot says where the tables end.
        for register, high in kept.items():
            code.registers.take_from([register])
            if register in (WEIGHTS, total):
                code.emit("mov", register, high)
        code.registers.release(*kept.values())

    def columns(self, code: Fragment, chunk: Chunk, spare: int, turn: int) -> Iterator[Column]:
        table = code.registers.take(LOW)
        code.emit("ldr", table, SLOTS[STAGED])
        with word_registers(code, chunk, spare) as words, code.repeated(chunk.inputs // self.step(chunk.inputs)):
            for index in range(self.unroll):
                yield table, load_column(code, chunk, words, index)
                code.add_constant(table, _TABLE_BYTES)
            code.emit("ldr", words[0], SLOTS[SOURCE])
            pass_columns(code, chunk, self.unroll)
            code.emit("cmp", table, words[0])
        code.registers.release(table)


def _build_table(code: Fragment, source: Register, size: int, total: Register) -> None:
    row = in_order(code.registers.take_from(LOW) for _ in range(len(_ROW) // 2))
    third, fourth = (code.registers.take_from(LOW) for _ in range(2))
    pointer, first, second = row[0], row[3], row[4]
    code.emit("mov", pointer, source)
    for index, register in enumerate((first, second, third, fourth)):
        code.emit(LOADS[size], register, Address(pointer, index * size))
    code.add_constant(pointer, _GROUP * size)
    code.emit("mov", source, pointer)
    for register in (first, second, third, fourth):
        code.add(total, register)

    def in_both_halves(result: Register, value: Register) -> None:
        code.emit("lsls", row[1], value, 16)
        code.emit("adds", result, value, row[1])

    in_both_halves(third, third)
    in_both_halves(fourth, fourth)
    in_both_halves(row[2], first)
    code.emit("lsls", row[0], second, 16)
    code.emit("lsls", first, first, 16)
    code.add(second, row[0])
    code.add(second, second)
    code.add(row[3], second)
    code.add(row[4], row[2])
    code.add(row[4], row[2])
    code.emit("adds", row[1], row[0], row[2])
    code.add(row[2], row[1])

    for before, after in zip((_ROWS[0], *_ROWS), _ROWS, strict=False):
        for register in row if after != before else ():
            if after < before:
                code.subtract(register, third)
            else:
                code.add(register, third if after[1] == before[1] else fourth)
        code.emit("stmia", WrittenBack(STAGED), RegisterList(row))
    code.registers.release(*row, third, fourth)


@dataclass(frozen=True)
class SumTables(LoopKernel):
    method = "tables of sums"
    temporaries = 2

    bits, per_word, offset = 2, 4, 1

    def words(self, weights: Integers) -> Integers:
        groups = (weights + self.offset).reshape(len(weights), -1, _GROUP, self.block)
        return fields_in_words(_PLACES[3 ** np.arange(_GROUP)[::-1] @ groups], self.per_word, 8)

    def multiply(
        self, code: Fragment, factor: Register, word: Register, totals: Sequence[Register], mask: Register | None
    ) -> None:
        """Here the factor is the address of a table. Two lookups go together, so that their loads overlap."""
        entries = [code.registers.take(LOW) for _ in range(self.temporaries)]
        for start in range(0, len(totals), len(entries)):
            batch = list(zip(totals[start:], entries, strict=False))
            for index, (_, entry) in enumerate(batch, start):
                code.extract_byte(entry, word, index)
            for _, entry in batch:
                code.emit("ldrh", entry, Address(factor, entry))
            for total, entry in batch:
                code.add(total, entry)
        code.registers.release(*entries)

    def sums(self, code: Fragment, totals: Sequence[Register], correction: Register) -> Iterator[Register]:
        for total in map(code.general, totals):
            code.subtract(total, correction)
            yield total


def kernels(task: LayerTask, core: Core) -> Iterator[SumTables]:
    fits = 2 * _GROUP * task.top_code < 2**16
    if suits_loops(task, core) and not core.simd and task.max_weight <= 1 and fits and task.neurons >= _FEWEST_NEURONS:
        (block,) = block_sizes(task, _MOST_SUMS, 4, count=1)
        unrolls = (count for count in (1, 2, 4) if _GROUP * count <= task.source.length)
        yield from (SumTables(block, OverTables(unroll)) for unroll in unrolls)
