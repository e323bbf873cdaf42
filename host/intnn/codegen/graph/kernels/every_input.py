"""Convolutions on cores with no SIMD, which multiply every input by a row of packed weights."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import ceil
from typing import ClassVar, NamedTuple

from intnn.codegen.assembly.encoding import rounded_to_words
from intnn.codegen.assembly.fragment import Fragment
from intnn.codegen.assembly.listing import SHORT_BRANCH_BYTES
from intnn.codegen.assembly.memory import Cursor
from intnn.codegen.assembly.operands import Address, Register
from intnn.codegen.graph.convolution import convolution_of
from intnn.codegen.graph.kernel import GraphKernel, Invocation, Layer, Pointer
from intnn.codegen.graph.loops import load_code, moving
from intnn.codegen.graph.scalar.blocks import block_kernels
from intnn.codegen.graph.scalar.frame import FrameWord, StackFrame, is_scalar, taken
from intnn.codegen.graph.scalar.walk import Advance, ChannelBlock, InputWalk, RunLoop, multiply_row, runs_of, started
from intnn.codegen.graph.staging import ByteRuns, PaddedStrips, copy
from intnn.codegen.graph.strips import Strip
from intnn.cores.timing import Timing
from intnn.model.arrays import Integers

_WORDS_AT_ONCE = 3
_MOST_LOOPED = 12  # A loop has the code for at most this many inputs.
_LOOP_BYTES = 20  # Each loop adds up to this much to the code inside it.
_MOST_UNROLLED = 40


def kernels(layer: Layer, timing: Timing) -> Iterator[GraphKernel]:
    task = convolution_of(layer)
    if task and is_scalar(timing.core) and task.op.groups == 1:
        inputs = task.op.matrix.shape[1]
        if inputs <= _MOST_UNROLLED:
            yield from block_kernels(_EveryInput(task, timing, unrolled=True))
        if inputs > _MOST_LOOPED:
            yield from block_kernels(_EveryInput(task, timing))


@dataclass(frozen=True, eq=False)
class _EveryInput(InputWalk):
    takes_tiles: ClassVar[bool] = True

    unrolled: bool = False

    @property
    def name(self) -> str:
        return "every input unrolled" if self.unrolled else "every input"

    @property
    def biases(self) -> Integers:
        return self.task.op.folded_biases

    @cached_property
    def _strips(self) -> PaddedStrips:
        op = self.task.op
        return PaddedStrips(self.task.layer, op.window, op.input_zero_point, self.staged_rows, self.timing)

    @property
    def staged_bytes(self) -> int:
        return rounded_to_words(self.staged_rows * self._strips.pitch)

    def pitch(self, words: int, most_words: int) -> int:
        return 4 * words

    def stage(self, strip: Strip, most_words: int) -> list[Invocation]:
        """Even rows with no padding are copied, so that the output can take the input's place."""
        calls, corner = self._strips.stage(strip)
        if self.task.op.window.padded:
            return calls
        size, aligned = strip.staged_rows * self._strips.pitch, self.task.layer.aligned_inputs
        return copy(self.timing, ByteRuns(corner, 0), ByteRuns(Pointer("scratch"), 0), 1, size, aligned)

    def begin(self, frame: StackFrame, block: ChannelBlock, scratch: FrameWord, starts: FrameWord) -> list[Advance]:
        op, corner = self.task.op, frame.variable()
        corner.assign(scratch, self._strips.corner)
        return [Advance(corner, op.window.stride[1] * op.inputs, op.window.stride[0] * self._strips.pitch)]

    def sums(
        self, frame: StackFrame, block: ChannelBlock, moves: Sequence[Advance], starts: FrameWord, pixels: int
    ) -> list[Register]:
        code, op = frame.code, self.task.op
        source, weights = Cursor(code, moves[0].variable.load()), starts.load()
        with taken(code, min(block.words, _WORDS_AT_ONCE)) as words:
            totals = [started(code, block.words, weights, words)]
            totals += [_copies(code, totals[0]) for _ in range(1, pixels)]
        tile = _PixelTile(source, weights, totals, moves[0].pixel)
        taps, all_loops = runs_of(op.window, op.inputs, self._strips.pitch)
        length = taps * op.inputs
        batch = length if self.unrolled else _batch(length, self._most_looped(block, len(all_loops) + 1))

        def walk(loops: Sequence[RunLoop], start: int) -> None:
            if not loops:
                tile.multiply_run(frame, range(start, start + length), batch)
            elif self.unrolled:
                for index in range(loops[0].passes):
                    walk(loops[1:], start + index * loops[0].step)
            else:
                with frame.loop(loops[0].passes), moving(loops[0].passes, [(source, loops[0].step)]):
                    walk(loops[1:], start)

        walk(all_loops, 0)
        code.registers.release(source.register, weights)
        return [total for row in totals for total in row]

    def _most_looped(self, block: ChannelBlock, loops: int) -> int:
        """On Thumb-1 the loops must end with short branches, since a long one needs lr, which holds a sum."""
        if not self.timing.core.few_registers:
            return _MOST_LOOPED
        instructions = 2 + ceil(block.words / _WORDS_AT_ONCE) + 2 * block.words
        return min((SHORT_BRANCH_BYTES - _LOOP_BYTES * loops) // (2 * instructions), _MOST_LOOPED)


class _PixelTile(NamedTuple):
    """The sums of some pixels, whose windows lie `step` bytes apart."""

    source: Cursor
    weights: Register
    totals: list[list[Register]]
    step: int

    def multiply_run(self, frame: StackFrame, offsets: range, batch: int) -> None:
        code, passes = frame.code, len(offsets) // batch
        if passes > 1:
            factors = len(self.totals) + min(len(self.totals[0]), _WORDS_AT_ONCE)
            loop = code.loop(passes) if code.registers.spare > factors else frame.loop(passes)
            with loop, moving(passes, [(self.source, batch)]):
                for offset in offsets[:batch]:
                    self._multiply(offset)
            offsets = offsets[passes * batch :]
        for offset in offsets:
            self._multiply(offset)

    def _multiply(self, offset: int) -> None:
        """Multiplies the next row of weights by each pixel's input at that offset."""
        code = self.source.code
        if len(self.totals) == 1:
            value = load_code(self.source, offset)
            with taken(code, min(len(self.totals[0]), _WORDS_AT_ONCE)) as words:
                multiply_row(code, self.totals[0], value, self.weights, words)
            code.registers.release(value)
            return
        with taken(code, len(self.totals[0])) as words:
            # These loads all overlap, since only the first moves its pointer.
            code.load_and_advance(words[0], self.weights, 4, items=len(words))
            values = [load_code(self.source, offset + pixel * self.step) for pixel in range(len(self.totals))]
            for index, word in enumerate(words[1:], 1 - len(words)):
                code.emit("ldr", word, Address(self.weights, 4 * index))
            for value, totals in zip(values, self.totals, strict=True):
                for total, word in zip(totals, words, strict=True):
                    code.multiply_add(total, word, value)
        code.registers.release(*values)


def _copies(code: Fragment, registers: Sequence[Register]) -> list[Register]:
    copies = [code.registers.take() for _ in registers]
    for duplicate, register in zip(copies, registers, strict=True):
        code.emit("mov", duplicate, register)
    return copies


def _batch(length: int, most: int) -> int:
    """The most inputs for each pass of a loop, such that with those left over there is code for at most `most`."""
    if length <= most:
        return length
    return max(batch for batch in range(1, length // 2 + 1) if batch + length % batch <= most)
