"""Steps of staging that every core shares."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from intnn.codegen.assembly.encoding import rounded_to_words
from intnn.codegen.assembly.function import Function, join
from intnn.codegen.assembly.instruction_sets import new_fragment
from intnn.codegen.assembly.operands import RegisterList, WrittenBack
from intnn.codegen.assembly.registers import LOW
from intnn.codegen.graph.kernel import Invocation, Layer, Pointer
from intnn.codegen.graph.loops import argument_cursors, in_batches, stepping
from intnn.codegen.graph.strips import Strip
from intnn.cores.timing import Timing
from intnn.model.window import Window

_COPIED_AT_ONCE = 4  # Thumb-1 has no registers for more.
_SHORT_ROW_BYTES = 32  # Shorter rows that follow one another are copied as one.


def fill(timing: Timing, target: Pointer, words: int, word: int) -> list[Invocation]:
    """Sets that many words, which may be none, from an aligned address."""
    fours, ones = divmod(words, 4)
    parts = ((target, 4, fours), (target.moved(16 * fours), 1, ones))
    return [Invocation(_filler(timing, width, count), (start, count, word)) for start, width, count in parts if count]


@cache
def _filler(timing: Timing, width: int, count: int) -> Function:
    """Takes the target, the count and the word, and stores `width` words that many times."""
    code = new_fragment(timing, arguments=3)
    target, counter, *copies = (code.registers.take_from([f"r{number}"]) for number in range(2 + width))
    for copy in copies[1:]:
        code.emit("mov", copy, copies[0])
    with code.repeated(count):
        code.emit("stmia", WrittenBack(target), RegisterList(copies))
        code.emit("subs", counter, 1)
    return join([code])


class ByteRuns(NamedTuple):
    """Runs of bytes, each of which starts `pitch` bytes after the one before."""

    start: Pointer
    pitch: int


def copy(
    timing: Timing, source: ByteRuns, target: ByteRuns, rows: int, row_bytes: int, aligned: bool
) -> list[Invocation]:
    """`aligned` says whether both areas start on a word. The M4 family moves words at any address."""
    aligned &= all(number % 4 == 0 for side in (source, target) for number in (side.start.offset, side.pitch))
    unit = 4 if aligned or timing.core.simd else 1
    if not rows:
        return []
    if source.pitch == target.pitch == row_bytes < _SHORT_ROW_BYTES:
        source, target, rows, row_bytes = source._replace(pitch=0), target._replace(pitch=0), 1, rows * row_bytes
    function = _copier(timing, source.pitch, target.pitch, rows, row_bytes, unit)
    return [Invocation(function, (source.start, target.start, rows))]


@cache
def _copier(timing: Timing, source_pitch: int, target_pitch: int, rows: int, row_bytes: int, unit: int) -> Function:
    code = new_fragment(timing, arguments=3)
    source, target, count = argument_cursors(code)
    values = [code.registers.take(LOW) for _ in range(min(_COPIED_AT_ONCE, row_bytes))]

    def move(offsets: Sequence[int], size: int) -> None:
        for start in range(0, len(offsets), len(values)):
            for cursor_step in (source.load, target.store):
                for value, offset in zip(values, offsets[start:], strict=False):
                    cursor_step(value, offset, size)

    with stepping(code, rows, (source, source_pitch), (target, target_pitch), counter=count.register):
        for items in in_batches(code, row_bytes // unit, 3 * _COPIED_AT_ONCE, (source, unit), (target, unit)):
            move([unit * item for item in items], unit)
        move(range(row_bytes - row_bytes % unit, row_bytes), 1)
    return join([code])


@dataclass(frozen=True)
class PaddedStrips:
    """Gives each strip's input as bytes with its padding in place. With no padding, that is the input itself."""

    layer: Layer
    window: Window
    padding: int  # This is the code that padding holds.
    rows: int  # The tallest strip has this many, with its padding.
    timing: Timing
    overreach: int = 0  # This many bytes may be read past the strip's end.
    kept: bool = True  # Whether its memory is left as it is between strips, so that the padding is written only once.

    @property
    def copies(self) -> bool:
        return self.window.padded or self.overreach > 0

    @property
    def pitch(self) -> int:
        _, width, channels = self.layer.inputs[0].shape
        if not self.window.padded:
            return width * channels
        return rounded_to_words(self._margin + (width + self.window.after[1]) * channels)

    @property
    def scratch_bytes(self) -> int:
        """These are the first of the scratch memory."""
        return rounded_to_words(self.rows * self.pitch + self.overreach) if self.copies else 0

    @property
    def _margin(self) -> int:
        """The left padding is rounded up, so that each row's own values start on a word."""
        return rounded_to_words(self.window.before[1] * self.layer.inputs[0].shape[2])

    @property
    def corner(self) -> int:
        """A padded strip starts this far into the scratch memory."""
        return self._margin - self.window.before[1] * self.layer.inputs[0].shape[2]

    def stage(self, strip: Strip) -> tuple[list[Invocation], Pointer]:
        """The calls that stage it, and where its top left corner then lies."""
        _, width, channels = self.layer.inputs[0].shape
        source = ByteRuns(Pointer("input", strip.input_row * width * channels), width * channels)
        if not self.copies:
            return [], source.start
        intact = self.kept and strip.first_row > 0
        cleared = range(strip.staged_rows - strip.below, strip.staged_rows) if intact else range(self.rows)
        word = self.padding % 256 * 0x01010101
        words = len(cleared) * self.pitch // 4 if self.window.padded else 0
        calls = fill(self.timing, Pointer("scratch", cleared.start * self.pitch), words, word)
        target = ByteRuns(Pointer("scratch", strip.above * self.pitch + self._margin), self.pitch)
        calls += copy(self.timing, source, target, strip.input_rows, source.pitch, self.layer.aligned_inputs)
        return calls, Pointer("scratch", self.corner)
