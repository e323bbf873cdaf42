"""A convolution, one block of output channels at a time.

A block's weights take a byte each in flash. For each strip they are packed into words in RAM, where they have no wait
states, and every pixel of the strip then uses them. How it does that is up to an `InputWalk`.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil
from typing import NamedTuple

import numpy as np

from intnn.codegen.assembly.encoding import greatest_offset
from intnn.codegen.assembly.fragment import Fragment
from intnn.codegen.assembly.function import Function, join
from intnn.codegen.assembly.instruction_sets import new_fragment
from intnn.codegen.assembly.memory import Cursor
from intnn.codegen.assembly.operands import Register, RegisterList, WrittenBack
from intnn.codegen.graph.kernel import GraphKernel, Invocation, Pointer
from intnn.codegen.graph.loops import in_batches, stepping
from intnn.codegen.graph.scalar.frame import FrameWord, StackFrame, codes_in_flash, taken
from intnn.codegen.graph.scalar.packing import PACKINGS, Packing
from intnn.codegen.graph.scalar.walk import Advance, ChannelBlock, InputWalk
from intnn.codegen.graph.strips import Strip, lead_of, named_for, strip_cuts
from intnn.codegen.requantization.form import Requantizer, Word
from intnn.codegen.requantization.search import requantizer

_BLOCK_WORDS = 6  # Thumb-1 has no registers for more sums, and Thumb-2 would have too few left for its loads.
_ROWS_PER_PASS = 4  # The bytes of this many rows of a group fill whole words.
_COPIED_AT_ONCE = 4
_LARGE_BLOCK_BYTES = 1000  # Past this, a block of one group is offered too, since it needs less RAM.
_PIXEL_WORDS = 2.5  # What each block costs besides its products is about that of this many more words.


def block_kernels(walk: InputWalk) -> Iterator[GraphKernel]:
    """Yields a kernel for each way to cut the layer into strips, or none if its sums are too long to pack."""
    task = walk.task
    form = requantizer(task.staircase, walk.timing.core)
    reach = max(int(abs(end + form.offsets).max()) for end in task.sums)
    if not (packings := [packing for packing in PACKINGS if reach.bit_length() < packing.bits]):
        return
    cuts = list(strip_cuts(task.layer, task.op.window))
    tiled = walk.takes_tiles and not walk.timing.core.few_registers

    def quickest(most_groups: int) -> _BlockWriter:
        shapes = []
        for packing in packings:
            groups = min(most_groups, _BLOCK_WORDS // packing.words, ceil(task.op.outputs / packing.channels))
            pixels = _BLOCK_WORDS // (groups * packing.words) if tiled else 1
            shapes.append(_BlockWriter(form, packing, groups, pixels, walk))
        return min(shapes, key=lambda shape: shape.work)

    # The pixels of a tile share each load of weights, which gains more than channels do by sharing each input. On
    # Thumb-1 it does not, since a multiply overwrites one factor, which would have to be copied.
    widest, narrowest = quickest(_BLOCK_WORDS), quickest(1)
    yield from map((narrowest if tiled else widest).kernel, cuts)
    if not tiled and widest.groups > 1 and widest.block_bytes > _LARGE_BLOCK_BYTES:
        yield from map(narrowest.kernel, cuts[-3:])


class _BlockPlaces(NamedTuple):
    """Where the block's constants and starting sums lie, and where the next pixel's outputs go."""

    constants: FrameWord
    starts: FrameWord
    target: FrameWord


@dataclass(frozen=True, eq=False)
class _BlockWriter:
    form: Requantizer
    packing: Packing
    groups: int  # Every block has this many, but for the last.
    pixels: int  # A tile has this many, but for the last of a row.
    walk: InputWalk

    @property
    def work(self) -> float:
        """This is only good for comparing shapes."""
        return sum(count * (block.words + _PIXEL_WORDS / self.pixels) for block, count in self._runs)

    @property
    def _words(self) -> int:
        return self.groups * self.packing.words

    @cached_property
    def _runs(self) -> list[tuple[ChannelBlock, int]]:
        """Each shape of block, and how many in a row have it."""
        whole = self.groups * self.packing.channels
        count, rest = divmod(self.walk.task.op.outputs, whole)
        sizes = [(channels, times) for channels, times in ((whole, count), (rest, 1)) if channels and times]
        shapes = [(channels, ceil(channels / self.packing.channels) * self.packing.words) for channels, _ in sizes]
        blocks = [ChannelBlock(channels, words, self.walk.pitch(words, self._words)) for channels, words in shapes]
        return [(block, times) for block, (_, times) in zip(blocks, sizes, strict=True)]

    @property
    def _passes(self) -> int:
        return ceil(self.walk.task.op.matrix.shape[1] / _ROWS_PER_PASS)

    def _constant_bytes(self, block: ChannelBlock) -> int:
        return 4 * block.channels * int(self.form.words.shape[1])

    @property
    def block_bytes(self) -> int:
        block = self._runs[0][0]
        return self._constant_bytes(block) + 4 * block.words + self._passes * _ROWS_PER_PASS * block.pitch

    @cached_property
    def _table(self) -> bytes:
        """Each block has its constants and starting sums, and then the weights of each group, row by row."""
        op, packing = self.walk.task.op, self.packing
        missing = -op.outputs % packing.channels
        starts = np.pad(self.walk.biases + self.form.offsets, (0, missing))
        weights = np.pad(op.matrix, ((0, missing), (0, -op.matrix.shape[1] % _ROWS_PER_PASS)))
        pieces = []
        for first in range(0, op.outputs, self.groups * packing.channels):
            channels = slice(first, first + self.groups * packing.channels)
            by_group = weights[channels].reshape(-1, packing.channels, weights.shape[1]).swapaxes(1, 2)
            pieces += [self.form.words[channels].astype("<u4"), packing.pack(starts[channels]).astype("<u4")]
            pieces.append(np.roll(by_group, 1, axis=-1).astype(np.uint8))  # Packing needs the shared channel first.
        return b"".join(piece.tobytes() for piece in pieces)

    def kernel(self, cut: list[Strip]) -> GraphKernel:
        walk, layer = replace(self.walk, staged_rows=cut[0].staged_rows), self.walk.task.layer
        functions = {rows: self._function(walk, rows) for rows in {strip.rows for strip in cut}}
        passes = []
        for strip in cut:
            output = Pointer("output", strip.first_row * layer.output.size // layer.output.shape[0])
            call = Invocation(functions[strip.rows], (Pointer("scratch"), output, Pointer(self._table), strip.rows))
            passes.append((*walk.stage(strip, self._words), call))
        sums = f"{self.groups * self.packing.channels} sums in {self._words} words"
        if self.pixels > 1:
            sums += f" for {self.pixels} pixels"
        name = named_for(f"{walk.name}, {sums}", cut)
        return GraphKernel(name, passes, walk.staged_bytes + self.block_bytes, lead_of(layer, cut))

    def _function(self, walk: InputWalk, rows: int) -> Function:
        """Takes the scratch memory, the strip's output, the table and the count of rows."""
        frame = StackFrame(code := new_fragment(walk.timing, arguments=4))
        scratch, output, table, row_count = frame.arguments
        constants, starts, target = places = _BlockPlaces(frame.variable(), frame.variable(), frame.variable())
        width = walk.task.layer.output.shape[1]
        constants.assign(scratch, walk.staged_bytes)
        for block, count in self._runs:
            starts.assign(constants, self._constant_bytes(block))
            with frame.loop(count):
                self._load_block(frame, block, table, constants)
                target.assign(output)
                output.add(block.channels)
                moves = walk.begin(frame, block, scratch, starts)
                if width == 1:  # The strip's column is then its only line.
                    down = [move._replace(pixel=move.row) for move in moves]
                    self._line(walk, frame, block, down, places, rows, row_count if self.pixels == 1 else None)
                    continue
                with frame.loop(rows, row_count):
                    self._line(walk, frame, block, moves, places, width, None)
                    for variable, pixel, row in moves:
                        variable.add(row - width * pixel)
        return join([code])

    def _line(
        self,
        walk: InputWalk,
        frame: StackFrame,
        block: ChannelBlock,
        moves: list[Advance],
        places: _BlockPlaces,
        length: int,
        count: FrameWord | None,
    ) -> None:
        passes, rest = divmod(length, self.pixels)
        for tiles, pixels in ((passes, self.pixels), (1, rest)):
            if tiles and pixels:
                with frame.loop(tiles, count):
                    self._finish(frame.code, block, walk.sums(frame, block, moves, places.starts, pixels), places)
                    for variable, step, _ in moves:
                        variable.add(pixels * step)

    def _load_block(self, frame: StackFrame, block: ChannelBlock, table: FrameWord, constants: FrameWord) -> None:
        code, packing = frame.code, self.packing
        source, target = Cursor(code, table.load()), Cursor(code, constants.load())
        for items in in_batches(code, self._constant_bytes(block) // 4 + block.words, _COPIED_AT_ONCE):
            for start in range(0, len(items), _COPIED_AT_ONCE):
                with taken(code, min(len(items) - start, _COPIED_AT_ONCE)) as copies:
                    code.load_words_and_advance(copies, source.register)
                    code.count_flash_reads(len(copies))
                    code.emit("stmia", WrittenBack(target.register), RegisterList(copies))
        with frame.loop(block.words // packing.words):
            with stepping(code, self._passes, (target, _ROWS_PER_PASS * block.pitch)):
                weights = codes_in_flash(source, _ROWS_PER_PASS * packing.channels)
                for row in range(_ROWS_PER_PASS):
                    for index, word in enumerate(packing.packed(code, weights)):
                        target.store(word, row * block.pitch + 4 * index, 4)
                next(weights, None)  # This releases its register.
            target.move_to(4 * packing.words)
        target.close()
        table.store(source.register)

    def _finish(self, code: Fragment, block: ChannelBlock, totals: list[Register], places: _BlockPlaces) -> None:
        """Unpacks, requantizes and stores the sums of each pixel."""
        packing, count, outputs = self.packing, self.form.words.shape[1], self.walk.task.op.outputs
        words, output = Cursor(code, places.constants.load()), Cursor(code, places.target.load())
        for start in range(0, len(totals), packing.words):
            pixel, word = divmod(start, block.words)
            first = word // packing.words * packing.channels
            group, real = totals[start : start + packing.words], min(block.channels - first, packing.channels)
            for channel, total in enumerate(packing.unpacked(code, group, real), first):
                self._requantize(total, words, 4 * count * channel)
                output.store(total, pixel * outputs + channel, 1)
        words.close()
        output.move_to(len(totals) // block.words * outputs)
        places.target.store(output.register)

    def _requantize(self, total: Register, words: Cursor, offset: int) -> None:
        """Thumb-1 loads each constant only when it is needed, since it skips most of them for a clamped sum."""
        code, count = words.code, self.form.words.shape[1]
        if code.timing.core.few_registers or code.registers.spare < count + self.form.scratch:
            if offset + 4 * (count - 1) - words.position > greatest_offset(4, words.register, code.instruction_set):
                words.move_to(offset)
            places: list[Word] = [words.address(offset + 4 * index, 4) for index in range(count)]
            self.form.emit(code, total, places)
            return
        words.move_to(offset)
        with taken(code, count) as held:
            code.load_words_and_advance(held, words.register)
            words.position += 4 * count
            self.form.emit(code, total, held)
