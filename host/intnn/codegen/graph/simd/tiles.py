"""The function that multiplies staged cells by the weights, tile by tile, and stores the results.

The sums take eight registers and their operands four, which leaves one pointer. The stack pointer is the second: the
weights of four channels are copied to the frame, which also spares them the flash's wait states. A long window is a
loop over *chunks* of steps. The stack pointer first drops by the size of all the chunks, and each pass raises it by
one, so nothing that is needed ever lies below it, where an interrupt would overwrite it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from math import ceil
from typing import Literal

import numpy as np

from intnn.codegen.assembly.fragment import Fragment
from intnn.codegen.assembly.function import Function, join
from intnn.codegen.assembly.instruction_sets import new_fragment
from intnn.codegen.assembly.memory import Cursor
from intnn.codegen.assembly.operands import Address, Register, RegisterList, WrittenBack
from intnn.codegen.assembly.registers import LOW, UnsuitableError, in_order
from intnn.codegen.graph.loops import CACHED_LOOP_BYTES, READ_ONCE, ParkedCursor, argument_cursors, in_batches
from intnn.codegen.graph.simd.chunks import ONE_STEP, Chunks, quickest_chunks
from intnn.codegen.graph.simd.scheme import CELL_BYTES, TILE_CHANNELS, Scheme, Totals
from intnn.codegen.graph.simd.storing import Storer
from intnn.codegen.requantization.form import Requantizer
from intnn.cores.timing import Timing
from intnn.model.arrays import Integers

_TABLE_SLOT = ParkedCursor.FRAME_BYTES
_BLOCK_START = _TABLE_SLOT + 4  # The copy of a block's constants starts here in the frame.
_TOTALS = (("r5", "r6", "r7", "r8"), ("r10", "r11", "r12", "lr"))
_COPIED_AT_ONCE = 8
_MOST_SP_STEP = 4092
_LEAST_BYTES_PER_OUTPUT = 20
_LAST_ADVANCE = -4  # Only adding a negative number to an address sets the carry, which ends the loop.

# The other two take a pointer from the operands, which is slower. The frame then needs half the RAM, and flash none.
WeightsPlace = Literal["sliding frame", "frame", "flash"]


@dataclass(frozen=True)
class TileLoop:
    """A loop, with the bytes by which each pass moves on in the cells and in the output."""

    passes: int
    cell_step: int
    output_step: int


@dataclass(frozen=True)
class Tiles:
    """The function takes the cells, the output and a table with a block for each pass of the first walk."""

    scheme: Scheme
    channels: int
    walks: tuple[TileLoop, ...]
    part_offsets: tuple[int, ...]  # These are in the output.
    form: Requantizer | None  # With None, the sums are stored as words.
    weights_in: WeightsPlace = "sliding frame"
    chunks: Chunks = ONE_STEP  # `fitted_to_cache` chooses them.
    table_in_ram: bool = False

    @property
    def words_per_step(self) -> int:
        return ceil(self.channels / self.scheme.channels_per_word)

    @property
    def width(self) -> int:
        """The number of registers in a row of the totals."""
        return self.words_per_step * self.scheme.channels_per_word

    @property
    def constant_words(self) -> int:
        return self.width + (self.channels * self.form.words.shape[1] if self.form else 0)

    @property
    def chunk_bytes(self) -> int:
        """In a loop, each chunk ends with how far the cells' pointer moves after it."""
        return 4 * (len(self.chunks.offsets) * self.words_per_step + self.chunks.looped)

    @property
    def block_bytes(self) -> int:
        return 4 * self.constant_words + self.chunk_bytes * len(self.chunks.starts)

    def block(self, weights: Integers, starts: Integers, form_words: Integers) -> bytes:
        """`weights` is (steps, output channels, channels of the cell)."""
        start_words = self.scheme.start_words(np.pad(starts, (0, self.width - self.channels)))
        stream = self.with_advances(self.chunk_words(weights))
        return np.concatenate([start_words, form_words.ravel(), stream.ravel()]).astype("<u4").tobytes()

    def chunk_words(self, weights: Integers) -> Integers:
        """A row of words for each chunk. A step that only fills a chunk gets the zeros that follow the last."""
        words = self.scheme.weight_words(np.pad(weights, ((0, 1), (0, self.width - self.channels), (0, 0))))
        return words[np.array(self.chunks.steps)].reshape(len(self.chunks.starts), -1)

    def with_advances(self, rows: Integers) -> Integers:
        advances = [after - before for before, after in pairwise(self.chunks.starts)]
        return np.column_stack([rows, [*advances, _LAST_ADVANCE]]) if self.chunks.looped else rows

    def function(self, timing: Timing) -> Function:
        return join([_Writer(self, new_fragment(timing, arguments=3)).write()])


def fitted_to_cache(tiles: Tiles, step_offsets: Sequence[int], timing: Timing) -> Tiles:
    """Gives the tiles the quickest chunks with which their loop stays in a cache."""
    scheme = tiles.scheme
    # The first try is a guess from the size of a step. Each further one has a step less in a chunk.
    room = CACHED_LOOP_BYTES - tiles.channels * scheme.parts * _LEAST_BYTES_PER_OUTPUT
    most = room * TILE_CHANNELS // (tiles.width * scheme.step_code_bytes)
    while True:
        fitted = replace(tiles, chunks=quickest_chunks(step_offsets, most, scheme.step_cycles))
        most = len(fitted.chunks.offsets) - 1
        if not most or _Writer(fitted, new_fragment(timing, arguments=3)).tile_bytes() <= CACHED_LOOP_BYTES:
            return fitted


class _Writer:
    def __init__(self, tiles: Tiles, code: Fragment) -> None:
        self.tiles, self.code = tiles, code
        self.cells, output, table = argument_cursors(code)
        self.output = ParkedCursor(code, output.register)
        code.emit("str", table.register, code.slot(_TABLE_SLOT))
        table.close()
        self.stream_bytes = tiles.chunk_bytes * len(tiles.chunks.starts)
        self.sliding, self.in_flash = tiles.weights_in == "sliding frame", tiles.weights_in == "flash"
        self.drop = self.stream_bytes if self.sliding and tiles.chunks.looped else 0

    def write(self) -> Fragment:
        blocks, *pixels = self.tiles.walks
        with self.output.loop(blocks.passes, blocks.output_step, (self.cells, blocks.cell_step)):
            self._copy_block()
            self._walk(pixels)
        self.code.pushed_bytes = self.drop
        return self.code

    def tile_bytes(self) -> int:
        """The size of the innermost loop, which is found by writing one of two passes by itself."""
        self._walk([TileLoop(2, CELL_BYTES, 1)])
        return self.code.flash

    def _copy_block(self) -> None:
        """The table's pointer is left at the next block, even if the weights stay where they are."""
        code, registers = self.code, self.code.registers
        words = self.tiles.constant_words + (0 if self.in_flash else self.stream_bytes // 4)
        code.reserve(_BLOCK_START + 4 * words)
        table, target = registers.take(LOW), registers.take(LOW)
        values = in_order(registers.take() for _ in range(_COPIED_AT_ONCE))
        code.emit("ldr", table, code.slot(_TABLE_SLOT))
        code.emit("add", target, "sp", _BLOCK_START)
        for items in in_batches(code, words, 2 * _COPIED_AT_ONCE):
            for start in items[::_COPIED_AT_ONCE]:
                batch = values[: items.stop - start]
                code.load_words_and_advance(batch, table)
                if not self.tiles.table_in_ram:
                    code.count_flash_reads(len(batch), window=READ_ONCE)
                if len(batch) > 1:
                    code.emit("stmia", WrittenBack(target), RegisterList(batch))
                else:
                    code.emit("str", batch[0], Address(target))
        code.add_constant(table, self.stream_bytes if self.in_flash else 0)
        code.emit("str", table, code.slot(_TABLE_SLOT))
        registers.release(table, target, *values)

    def _walk(self, walks: Sequence[TileLoop]) -> None:
        if not walks:
            self.output.park()
            self._store(self._accumulate())
            return
        with self.output.loop(walks[0].passes, walks[0].output_step, (self.cells, walks[0].cell_step)):
            self._walk(walks[1:])

    def _accumulate(self) -> Totals:
        code, tiles, chunks = self.code, self.tiles, self.tiles.chunks
        totals = [[code.registers.take_from([name]) for name in row[: tiles.width]] for row in _TOTALS]
        operands = [code.registers.take(LOW) for _ in range(4)]
        cell, words = operands[:2], operands[2:]
        stream = self._open_stream("sp" if self.sliding else words.pop())
        for row in totals if chunks.looped else totals[1:]:
            for index, total in enumerate(row):
                code.emit("ldr", total, code.slot(_BLOCK_START + 4 * index))
        if chunks.looped:
            self._move_stack_pointer(-self.drop)
            with code.repeated(len(chunks.starts), condition="cc"):
                self._chunk(totals, cell, words, stream)
                self._advance(cell[0], stream)
            self.cells.position += chunks.starts[-1] + _LAST_ADVANCE
        else:
            self._chunk(totals, cell, words, stream)
        code.registers.release(*operands)
        return totals

    def _open_stream(self, register: Register) -> Cursor:
        code, in_frame = self.code, _BLOCK_START + 4 * self.tiles.constant_words
        if self.sliding:
            return Cursor(code, register, -(self.drop + in_frame))
        if self.in_flash:
            code.emit("ldr", register, code.slot(_TABLE_SLOT))
            code.add_constant(register, -self.stream_bytes)
        else:
            code.emit("add", register, "sp", in_frame)
        return Cursor(code, register)

    def _chunk(self, totals: Totals, cell: Sequence[Register], words: Sequence[Register], stream: Cursor) -> None:
        code, tiles, span = self.code, self.tiles, self.tiles.scheme.channels_per_word
        for step, offset in enumerate(tiles.chunks.offsets):
            for index, register in enumerate(cell):
                code.emit("ldr", register, Address(self.cells.register, offset + 4 * index - self.cells.position))
            for first in range(0, tiles.words_per_step, len(words)):
                batch = list(zip(range(first, tiles.words_per_step), words, strict=False))
                for index, word in batch:
                    self._load_weights(word, stream, 4 * (step * tiles.words_per_step + index))
                for index, word in batch:
                    own = [row[index * span : (index + 1) * span] for row in totals]
                    tiles.scheme.multiply(code, own, cell, word, fresh=step == 0 and not tiles.chunks.looped)

    def _load_weights(self, register: Register, stream: Cursor, offset: int) -> None:
        if stream.register == "sp" and offset - stream.position > _MOST_SP_STEP:
            raise UnsuitableError("the weights are too many for the stack")
        self.code.emit("ldr", register, Address(stream.register, offset - stream.position))
        if self.in_flash:
            self.code.count_flash_reads(1, window=self.stream_bytes)

    def _advance(self, distance: Register, stream: Cursor) -> None:
        self._load_weights(distance, stream, self.tiles.chunk_bytes - 4)
        if self.sliding:
            self._move_stack_pointer(self.tiles.chunk_bytes)
        else:
            self.code.add_constant(stream.register, self.tiles.chunk_bytes)
        self.code.emit("adds", self.cells.register, self.cells.register, distance)

    def _move_stack_pointer(self, distance: int) -> None:
        if distance:
            self.code.emit("add" if distance > 0 else "sub", "sp", abs(distance))

    def _store(self, totals: Totals) -> None:
        tiles, span = self.tiles, self.tiles.scheme.channels_per_word
        self.output.fetch()
        storer = Storer(self.code, self.output, tiles.form, _BLOCK_START + 4 * tiles.width)
        for first in range(0, tiles.width, span):
            for channel, part, register in tiles.scheme.sums(self.code, [row[first : first + span] for row in totals]):
                if first + channel < tiles.channels:
                    storer.store(register, first + channel, tiles.part_offsets[part] + storer.size * (first + channel))
                self.code.registers.release(register)
        storer.close()
