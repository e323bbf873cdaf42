"""Keeps the weights of Winograd's F(4, 3) in flash as their three taps, at a byte each.

Before a block of channels is multiplied, a function works out its six points in scratch memory. It leaves there the
very table that would otherwise lie in flash, at four times the size.
"""

from dataclasses import dataclass

import numpy as np

from intnn.codegen.assembly.fragment import Fragment
from intnn.codegen.assembly.function import Function, join
from intnn.codegen.assembly.instruction_sets import new_fragment
from intnn.codegen.assembly.memory import Cursor
from intnn.codegen.assembly.operands import Register, shifted
from intnn.codegen.assembly.registers import in_order
from intnn.codegen.graph.loops import READ_ONCE, argument_cursors, in_batches, stepping
from intnn.codegen.graph.simd.tiles import Tiles
from intnn.codegen.graph.simd.transforms import POINTS, TAPS, emit_weight_transform
from intnn.cores.timing import Timing
from intnn.model.arrays import Integers

_EVEN_BYTES = 0x00FF00FF
_POINTS_PER_CURSOR = 3  # A store does not reach far enough for one pointer to serve all the points of a large block.
_PAIRS_PER_PASS = 2


@dataclass(frozen=True)
class TapTable:
    """A word of one tap holds two words of the tiles' weights, one in its even bytes and one in its odd bytes."""

    tiles: Tiles

    @property
    def expanded_bytes(self) -> int:
        return POINTS * self.tiles.block_bytes

    @property
    def _chunk_words(self) -> int:
        return len(self.tiles.chunks.offsets) * self.tiles.words_per_step

    def block(self, taps: Integers, starts: Integers) -> bytes:
        """`taps` is (taps, steps, output channels, channels of the cell), and `starts` is (points, output channels)."""
        words = np.stack([self.tiles.chunk_words(tap) & _EVEN_BYTES for tap in taps], axis=-1)
        words = np.pad(words, ((0, 0), (0, self._chunk_words % 2), (0, 0)))
        pairs = (words[:, 0::2] | words[:, 1::2] << 8).reshape(len(words), -1)
        return np.concatenate([starts.ravel(), self.tiles.with_advances(pairs).ravel()]).astype("<u4").tobytes()

    def function(self, timing: Timing) -> Function:
        """It takes a block of the table, and where the points go."""
        code = new_fragment(timing, arguments=2)
        _Expander(self.tiles, code).write(self._chunk_words)
        return join([code])


class _Expander:
    def __init__(self, tiles: Tiles, code: Fragment) -> None:
        self.tiles, self.code = tiles, code
        self.table, near = argument_cursors(code)
        distance = _POINTS_PER_CURSOR * tiles.block_bytes
        far = Cursor(code, code.registers.take(), -distance)
        code.emit("mov", far.register, near.register)
        far.move_to(0)
        self.targets = near, far

    def write(self, chunk_words: int) -> None:
        tiles, first = self.tiles, 4 * self.tiles.width
        for point in range(POINTS):
            for index in range(tiles.width):
                with self.code.registers.temporary() as start:
                    self._read([start])
                    self._store(start, point, 4 * index)
        with stepping(self.code, len(tiles.chunks.starts), *((it, tiles.chunk_bytes) for it in self.targets)):
            for pairs in in_batches(self.code, chunk_words // 2, _PAIRS_PER_PASS, *((it, 8) for it in self.targets)):
                for pair in pairs:
                    self._expand(first + 8 * pair, words=2)
            if chunk_words % 2:
                self._expand(first + 4 * (chunk_words - 1), words=1)
            if tiles.chunks.looped:
                with self.code.registers.temporary() as advance:
                    self._read([advance])
                    for point in range(POINTS):
                        self._store(advance, point, first + 4 * chunk_words)

    def _expand(self, offset: int, words: int) -> None:
        code = self.code
        packed, taps = (in_order(code.registers.take() for _ in range(TAPS)) for _ in range(2))
        self._read(packed)
        for word in range(words):
            for tap, both in zip(taps, packed, strict=True):
                code.emit("sxtb16", tap, shifted(both, "ror", 8 * word))
            for point, value in emit_weight_transform(code, taps):
                self._store(value, point, offset + 4 * word)
        code.registers.release(*packed, *taps)

    def _read(self, registers: list[Register]) -> None:
        self.code.load_words_and_advance(registers, self.table.register)
        self.code.count_flash_reads(len(registers), window=READ_ONCE)

    def _store(self, word: Register, point: int, offset: int) -> None:
        cursor, own_point = divmod(point, _POINTS_PER_CURSOR)
        self.targets[cursor].store(word, own_point * self.tiles.block_bytes + offset, 4)
