"""Depthwise convolutions on cores with no SIMD: a channel at a time, and a tile of neighbouring outputs at once."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import ceil

import numpy as np

from intnn.codegen.assembly.fragment import Fragment
from intnn.codegen.assembly.function import Function, join
from intnn.codegen.assembly.instruction_sets import new_fragment
from intnn.codegen.assembly.memory import Cursor
from intnn.codegen.assembly.operands import Register
from intnn.codegen.assembly.registers import LOW
from intnn.codegen.graph.convolution import ConvolutionTask, convolution_of
from intnn.codegen.graph.kernel import GraphKernel, Invocation, Layer, Pointer
from intnn.codegen.graph.loops import load_code, moving
from intnn.codegen.graph.scalar.frame import FrameWord, StackFrame, codes_in_flash, is_scalar
from intnn.codegen.graph.staging import PaddedStrips
from intnn.codegen.graph.strips import Strip, lead_of, named_for, strip_cuts
from intnn.codegen.requantization.form import Requantizer, Word
from intnn.codegen.requantization.search import requantizer
from intnn.cores.timing import Timing

_MOST_TAPS = 200  # Each has a word of the frame, which Thumb-1 must reach.
_WEIGHTS_AT_ONCE = 3
_WIDEST_TILE = 6


def kernels(layer: Layer, timing: Timing) -> Iterator[GraphKernel]:
    task = convolution_of(layer)
    if task and is_scalar(timing.core) and task.op.depthwise and task.op.window.taps <= _MOST_TAPS:
        writer = _ScalarDepthwise(task, requantizer(task.staircase, timing.core), timing)
        yield from map(writer.kernel, strip_cuts(task.layer, task.op.window))


@dataclass(frozen=True)
class _OutputLine:
    """The outputs that tiles are cut from: a row or, where a row has only one, the strip's column."""

    length: int
    input_step: int  # These are the bytes from one output to the next.
    output_step: int
    taps: list[list[tuple[FrameWord, int]]]  # Each list runs along the line, with each weight and its input's offset.


@dataclass(frozen=True, eq=False)
class _ScalarDepthwise:
    task: ConvolutionTask
    form: Requantizer
    timing: Timing

    @cached_property
    def _table(self) -> bytes:
        """Each channel has its starting sum, its constants and its weights."""
        op = self.task.op
        words = np.column_stack([op.folded_biases + self.form.offsets, self.form.words]).astype("<u4")
        weights = np.pad(op.matrix, ((0, 0), (0, -op.window.taps % 4))).astype(np.uint8)
        return np.hstack([words.view(np.uint8), weights]).tobytes()

    def kernel(self, cut: list[Strip]) -> GraphKernel:
        layer, op = self.task.layer, self.task.op
        strips = PaddedStrips(layer, op.window, op.input_zero_point, cut[0].staged_rows, self.timing)
        functions = {rows: self._function(strips.pitch, rows) for rows in {strip.rows for strip in cut}}
        passes = []
        for strip in cut:
            calls, corner = strips.stage(strip)
            output = Pointer("output", strip.first_row * layer.output.shape[1] * op.outputs)
            arguments = (corner, output, Pointer(self._table), strip.rows)
            passes.append((*calls, Invocation(functions[strip.rows], arguments)))
        name = named_for("tiles of one channel", cut)
        return GraphKernel(name, passes, strips.scratch_bytes, lead_of(layer, cut, staged=op.window.padded))

    def _function(self, pitch: int, rows: int) -> Function:
        """Takes the strip's top left corner, its output, the table and the count of rows."""
        op, width = self.task.op, self.task.layer.output.shape[1]
        frame = StackFrame(code := new_fragment(self.timing, arguments=4))
        corner, output, table, row_count = frame.arguments
        constants = [frame.variable() for _ in range(1 + self.form.words.shape[1])]
        weights = [frame.variable() for _ in range(op.window.taps)]
        (height, length), (down, across) = op.window.size, op.window.dilation
        taps = [
            [
                (weights[row * length + column], row * down * pitch + column * across * op.inputs)
                for column in range(length)
            ]
            for row in range(height)
        ]
        row_steps = (op.window.stride[0] * pitch, width * op.outputs)
        with frame.loop(op.inputs):
            with frame.loop(op.outputs // op.inputs):
                _load_channel(code, table, constants, weights)
                source, target = Cursor(code, corner.load()), Cursor(code, output.load())
                if width == 1:
                    line = _OutputLine(rows, *row_steps, [list(column) for column in zip(*taps, strict=True)])
                    self._line(frame, line, source, target, constants)
                else:
                    line = _OutputLine(width, op.window.stride[1] * op.inputs, op.outputs, taps)
                    with frame.loop(rows, row_count), moving(rows, [(source, row_steps[0]), (target, row_steps[1])]):
                        self._line(frame, line, source, target, constants)
                code.registers.release(source.register, target.register)
                output.add(1)
            corner.add(1)
        return join([code])

    def _line(
        self, frame: StackFrame, line: _OutputLine, source: Cursor, target: Cursor, constants: list[FrameWord]
    ) -> None:
        tile = ceil(line.length / ceil(line.length / _WIDEST_TILE))
        passes, rest = divmod(line.length, tile)
        moves = [(source, tile * line.input_step), (target, tile * line.output_step)] if passes > 1 else []
        with frame.loop(passes), moving(passes, moves):
            self._tile(line, range(tile), source, target, constants)
        if rest:
            self._tile(line, range(line.length - rest, line.length), source, target, constants)

    def _tile(
        self, line: _OutputLine, outputs: range, source: Cursor, target: Cursor, constants: list[FrameWord]
    ) -> None:
        code = source.code
        totals = code.registers.take_accumulators(len(outputs), spare=code.registers.spare - 1)
        code.emit("ldr", totals[0], constants[0].address)
        for total in totals[1:]:
            code.emit("mov", total, totals[0])
        for all_taps in line.taps:
            # With a stride, only taps that lie whole strides apart share their inputs, so those are held together.
            taps = sorted(all_taps, key=lambda tap: tap[1] % line.input_step)
            for first in range(0, len(taps), _WEIGHTS_AT_ONCE):
                uses, held = defaultdict(list), []
                for weight, offset in taps[first : first + _WEIGHTS_AT_ONCE]:
                    held.append(weight.load())
                    for total, output in zip(totals, outputs, strict=True):
                        uses[offset + output * line.input_step].append((total, held[-1]))
                _multiply(source, dict(sorted(uses.items())))
                code.registers.release(*held)

        form_words = constants[1:]
        held = [word.load() for word in form_words[: self.form.words_to_hold(code)]]
        words: list[Word] = [*held, *(word.address for word in form_words[len(held) :])]
        for total, output in zip(totals, outputs, strict=True):
            register = code.general(total)
            self.form.emit(code, register, words)
            target.store(register, output * line.output_step, 1)
            code.registers.release(register)
        code.registers.release(*held)


def _load_channel(
    code: Fragment, table: FrameWord, constants: Sequence[FrameWord], weights: Sequence[FrameWord]
) -> None:
    """Copies the channel's record to the frame, with a word for each weight."""
    cursor = Cursor(code, table.load())
    for constant in constants:
        code.load_and_advance(register := code.registers.take(LOW), cursor.register, 4)
        code.count_flash_reads(1)
        constant.store(register)
    for weight, register in zip(weights, codes_in_flash(cursor, len(weights)), strict=True):
        weight.store(register)
    table.store(cursor.register)


def _multiply(source: Cursor, uses: dict[int, list[tuple[Register, Register]]]) -> None:
    """Loads the input at each offset, and adds its product with each of some weights to a sum."""
    code, offsets = source.code, list(uses)
    keeps_factors = not code.timing.core.few_registers
    at_once = max(code.registers.spare, 1) if keeps_factors else 1  # Neighbouring loads overlap in Thumb-2.
    for start in range(0, len(offsets), at_once):
        batch = offsets[start : start + at_once]
        values = [load_code(source, offset) for offset in batch]
        for value, offset in zip(values, batch, strict=True):
            *earlier, (last_total, last_weight) = uses[offset]
            for total, weight in earlier:
                if keeps_factors:
                    code.multiply_add(total, value, weight)
                    continue
                with code.registers.temporary() as copy:
                    code.emit("mov", copy, value)
                    code.multiply_add(total, copy, weight)
            code.multiply_add(last_total, value, last_weight)
        code.registers.release(*values)
