"""Convolutions on cores with no SIMD, which skip the inputs that a ReLU left at zero: about half of them.

A strip is staged as a list of its other inputs, and an index of where each pixel's entries start. An entry has the
input's level in its low byte and, above that, where its row of weights would lie if the window covered the whole strip.
So the entries serve every window, each from a base of its own, and padding has none at all.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from math import ceil
from typing import NamedTuple

from intnn.codegen.assembly.fragment import Fragment
from intnn.codegen.assembly.function import Function, join
from intnn.codegen.assembly.instruction_sets import new_fragment
from intnn.codegen.assembly.memory import Cursor
from intnn.codegen.assembly.operands import Register, RegisterList, WrittenBack, shifted
from intnn.codegen.assembly.registers import HIGH, LOW, UnsuitableError, in_order
from intnn.codegen.graph.convolution import convolution_of
from intnn.codegen.graph.kernel import GraphKernel, Invocation, Layer, Pointer
from intnn.codegen.graph.loops import in_batches, moving
from intnn.codegen.graph.scalar.blocks import block_kernels
from intnn.codegen.graph.scalar.frame import FrameWord, StackFrame, is_scalar, taken
from intnn.codegen.graph.scalar.walk import Advance, ChannelBlock, InputWalk, RunLoop, multiply_row, runs_of, started
from intnn.codegen.graph.strips import Strip
from intnn.cores.timing import Timing
from intnn.model.arrays import INT8_MIN, Integers

_NONZERO_SHARE = 0.55  # The layers of published models have from 0.25 to 0.75.
_NONZERO_SHARE_IF_POOLED = 0.7  # A pool gives zero only where its whole window is zero.
_FEWEST_CHANNELS = 4  # An input with fewer is more likely an image than the output of a ReLU.
_LEVEL_BITS = 8
_WORDS_AT_ONCE = 2  # There are no registers for more.
_ENTRIES_PER_PASS = 4
_LISTED_PER_PASS = 8


def kernels(layer: Layer, timing: Timing) -> Iterator[GraphKernel]:
    task = convolution_of(layer)
    if not (task and is_scalar(timing.core) and task.op.groups == 1):
        return
    # The network's own input is the only one that is not aligned, and no ReLU made that.
    if task.op.input_zero_point == INT8_MIN and task.op.inputs >= _FEWEST_CHANNELS and layer.aligned_inputs:
        yield from block_kernels(_NonzeroInputs(task, timing))


class _PaddedAxis(NamedTuple):
    before: int  # This and `after` are padding.
    inside: int
    after: int


@dataclass(frozen=True, eq=False)
class _NonzeroInputs(InputWalk):
    @property
    def name(self) -> str:
        return "nonzero inputs"

    @property
    def biases(self) -> Integers:
        return self.task.op.biases

    @property
    def _nonzero_share(self) -> float:
        return _NONZERO_SHARE_IF_POOLED if self.task.layer.pooled_input else _NONZERO_SHARE

    @property
    def _columns(self) -> _PaddedAxis:
        window = self.task.op.window
        return _PaddedAxis(window.before[1], self.task.layer.inputs[0].shape[1], window.after[1])

    @property
    def _index_bytes(self) -> int:
        return 4 * (self.staged_rows * sum(self._columns) + 1)

    @property
    def staged_bytes(self) -> int:
        height, width, channels = self.task.layer.inputs[0].shape
        return self._index_bytes + 4 * min(self.staged_rows, height) * width * channels

    def pitch(self, words: int, most_words: int) -> int:
        """The entries serve every block, so all have the same."""
        return 4 * most_words

    def stage(self, strip: Strip, most_words: int) -> list[Invocation]:
        rows, channels = _PaddedAxis(strip.above, strip.input_rows, strip.below), self.task.op.inputs
        lister = _lister(rows, self._columns, channels, 4 * most_words, self.timing)
        source = Pointer("input", strip.input_row * self._columns.inside * channels)
        return [Invocation(lister, (source, Pointer("scratch"), Pointer("scratch", self._index_bytes), rows.inside))]

    def begin(self, frame: StackFrame, block: ChannelBlock, scratch: FrameWord, starts: FrameWord) -> list[Advance]:
        window, index, base = self.task.op.window, frame.variable(), frame.variable()
        index.assign(scratch)
        base.assign(starts, 4 * block.words)
        pixel, row = window.stride[1], window.stride[0] * sum(self._columns)
        pixel_bytes = self.task.op.inputs * block.pitch
        return [Advance(index, 4 * pixel, 4 * row), Advance(base, -pixel * pixel_bytes, -row * pixel_bytes)]

    def sums(
        self, frame: StackFrame, block: ChannelBlock, moves: Sequence[Advance], starts: FrameWord, pixels: int
    ) -> list[Register]:
        code, op = frame.code, self.task.op
        taps, all_loops = runs_of(op.window, 1, sum(self._columns))
        base = Cursor(code, moves[1].variable.load())
        entries, end = code.registers.take(LOW), code.registers.take(LOW)
        with taken(code, _WORDS_AT_ONCE + 1) as words:
            totals = started(code, block.words, pointer := starts.load(), words)
        code.registers.release(pointer)
        index = frame.variable() if all_loops else moves[0].variable
        pixel_bytes, unrolled = op.inputs * block.pitch, _ENTRIES_PER_PASS // max(len(all_loops), 1)

        def walk(loops: Sequence[RunLoop], step: int) -> None:
            """It leaves the index `step` pixels further on."""
            if loops:
                passes, inner_step, inner_taps = loops[0]
                with frame.loop(passes), moving(passes, [(base, (inner_taps - inner_step) * pixel_bytes)]):
                    walk(loops[1:], inner_step)
                index.add(4 * (step - passes * inner_step) if step else 0)
                return
            cursor = Cursor(code, index.load())
            cursor.load(entries, 0, 4)
            cursor.load(end, 4 * taps, 4)
            if step:
                cursor.move_to(4 * step)
                index.store(cursor.register)
            else:
                cursor.close()
            pointers = entries, end, base.register
            _multiply_entries(code, totals, pointers, taps * op.inputs, self._nonzero_share, unrolled)

        if all_loops:
            index.assign(moves[0].variable)
        walk(all_loops, 0)
        code.registers.release(entries, end, base.register)
        return totals


def _multiply_entries(
    code: Fragment, totals: Sequence[Register], pointers: tuple[Register, ...], most: int, share: float, unrolled: int
) -> None:
    """The pointers are the first entry, the end of the entries, and the base of the weights.

    There are `most` entries if no input is zero, and usually that `share` of them.
    """
    entries, end, base = pointers
    words = in_order(code.registers.take(LOW) for _ in range(_WORDS_AT_ONCE))
    value, weights = code.registers.take(LOW), code.registers.take(LOW)
    unrolled = min(unrolled, most)
    code.emit("cmp", entries, end)
    with code.left_early() as done:
        code.emit("beq", done)
        with code.repeated(ceil(most / unrolled), expected=share * most / unrolled):
            for index in range(unrolled):
                if index:
                    code.emit("beq", done)
                code.load_and_advance(value, entries, 4)
                if code.timing.core.shifts_operands:
                    code.emit("add", weights, base, shifted(value, "lsr", _LEVEL_BITS))
                else:
                    code.emit("lsrs", weights, value, _LEVEL_BITS)
                    code.add(weights, base)
                code.emit("uxtb", value, value)
                multiply_row(code, totals, value, weights, words)
                code.emit("cmp", entries, end)
    code.registers.release(value, weights, *words)


@cache
def _lister(rows: _PaddedAxis, columns: _PaddedAxis, channels: int, pitch: int, timing: Timing) -> Function:
    """Takes the strip's first input, where the index and the entries go, and the count of input rows."""
    entry_step = pitch << _LEVEL_BITS
    if sum(rows) * sum(columns) * channels * entry_step >= 2**32:
        raise UnsuitableError("the strip is too large for an entry to say where an input lies")
    frame = StackFrame(code := new_fragment(timing, arguments=4))
    source, index, entries = Cursor(code, frame.arguments[0].load()), *(it.load() for it in frame.arguments[1:3])
    place, sign, step = code.registers.take(LOW), code.registers.take(LOW), code.registers.take_from(HIGH[:1])
    for register, number in ((place, 0), (sign, -INT8_MIN), (step, entry_step)):
        code.constant(register, number)

    def pad(pixels: int) -> None:
        for items in in_batches(code, pixels, _LISTED_PER_PASS):
            for _ in items:
                _append(code, index, entries)
        code.add_constant(place, pixels * channels * entry_step)

    def list_pixel() -> None:
        _append(code, index, entries)
        for items in in_batches(code, channels, _LISTED_PER_PASS, (source, 1)):
            with code.registers.temporary() as level:
                for item in items:
                    source.load(level, item, 1)
                    code.emit("eors", level, sign)
                    with code.skipped_if("eq", 1 - _NONZERO_SHARE):
                        code.emit("orrs", level, place)
                        _append(code, entries, level)
                    code.add(place, step)
        source.move_to(channels)

    pad(rows.before * sum(columns))
    if rows.inside:
        with frame.loop(rows.inside, frame.arguments[3]):
            pad(columns.before)
            with frame.loop(columns.inside):
                list_pixel()
            pad(columns.after)
    pad(rows.after * sum(columns) + 1)
    return join([code])


def _append(code: Fragment, pointer: Register, register: Register) -> None:
    code.emit("stmia", WrittenBack(pointer), RegisterList([register]))
