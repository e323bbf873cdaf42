"""What the Helium kernels share: they read a padded strip in place, a pixel of each of two parts at a time."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import ClassVar

import numpy as np

from intnn.codegen.assembly.fragment import Fragment
from intnn.codegen.assembly.function import Function, join
from intnn.codegen.assembly.instruction_sets import new_fragment
from intnn.codegen.assembly.memory import Cursor
from intnn.codegen.assembly.operands import Address, Register
from intnn.codegen.graph.convolution import ConvolutionTask
from intnn.codegen.graph.kernel import GraphKernel, Invocation, Pointer
from intnn.codegen.graph.loops import ParkedCursor, argument_cursors
from intnn.codegen.graph.staging import PaddedStrips
from intnn.codegen.graph.strips import Parts, lead_of, named_for, strip_cuts
from intnn.cores.timing import Timing
from intnn.model.arrays import Integers

VECTOR_BYTES = 16
_REACH = 127  # A vector of bytes may lie this far on either side of its pointer.


def vector_address(cursor: Cursor, offset: int) -> Address:
    """A pointer that has to move goes as far on as it can, since later vectors mostly lie further on."""
    if abs(offset - cursor.position) > _REACH:
        cursor.move_to(offset + _REACH // VECTOR_BYTES * VECTOR_BYTES)
    return Address(cursor.register, offset - cursor.position)


@dataclass(frozen=True)
class Cursors:
    sources: Sequence[Cursor]  # There is one for each part.
    output: ParkedCursor
    output_offsets: Sequence[int]
    table: Cursor
    source_pitch: int


@dataclass(frozen=True, eq=False)
class VectorKernel(ABC):
    """The table has a block for each `channels` outputs. A last block that would not be whole starts further back."""

    name: ClassVar[str]
    channels: ClassVar[int]

    task: ConvolutionTask
    timing: Timing

    @property
    def overreach(self) -> int:
        """The kernel reads this many bytes past the end of a window, and gives them no weight."""
        return 0

    @abstractmethod
    def block(self, own: slice) -> bytes: ...

    def start_block(self, code: Fragment, table: Cursor) -> None:  # noqa: B027
        """May load what stays in registers for the whole block."""

    @abstractmethod
    def tile(self, code: Fragment, at: Cursors) -> None: ...

    def constants(self, channels: Integers) -> bytes:
        """A vector each of biases, multipliers and shifts."""
        op = self.task.op
        return (
            np.array([op.folded_biases, op.rescale.multipliers, op.rescale.shifts])[:, channels].astype("<i4").tobytes()
        )

    def rescale(self, code: Fragment, sums: Register, multipliers: Register, shifts: Register, spare: Register) -> None:
        """TFLite Micro's two roundings. Negative ties need a nudge, unless a ReLU is about to flatten them."""
        code.emit("vqrdmulh.s32", sums, sums, multipliers)
        if self.task.op.rescale.low < self.task.op.rescale.zero_point:
            code.emit("vand", spare, sums, shifts)
            code.emit("vshr.s32", spare, spare, 31)
            code.emit("vqadd.s32", sums, sums, spare)
        code.emit("vrshl.s32", sums, sums, shifts)

    def variants(self) -> Iterator[GraphKernel]:
        layer, op = self.task.layer, self.task.op
        if op.outputs < self.channels or op.rescale.shifts.max() > 0:
            return
        whole, last = op.outputs - op.outputs % self.channels, op.outputs - self.channels
        shares = [range(whole), range(last, op.outputs)] if whole < op.outputs else [range(whole)]
        tables = [b"".join(self.block(slice(at, at + self.channels)) for at in it[:: self.channels]) for it in shares]
        function = cache(self._function)
        for cut in strip_cuts(layer, op.window, 2):
            padded = PaddedStrips(
                layer, op.window, op.input_zero_point, cut[0].staged_rows, self.timing, self.overreach
            )
            passes = []
            for strip in cut:
                calls, corner = padded.stage(strip)
                output = Pointer("output", strip.first_row * layer.output.shape[1] * op.outputs)
                for share, table in zip(shares, tables, strict=True):
                    source = corner.moved(share.start * op.depthwise)
                    arguments = (source, output.moved(share.start), Pointer(table), output.moved(share.stop))
                    calls.append(Invocation(function(strip.rows, padded.pitch, len(share) // self.channels), arguments))
                passes.append(calls)
            yield GraphKernel(
                named_for(self.name, cut), passes, padded.scratch_bytes, lead_of(layer, cut, padded.copies)
            )

    def _function(self, rows: int, pitch: int, blocks: int) -> Function:
        """It takes the strip, the output, the table, and the output's address after the last block."""
        op, width, code = self.task.op, self.task.layer.output.shape[1], new_fragment(self.timing, arguments=4)
        code.registers.touched.update(f"q{number}" for number in range(8))
        parts = Parts.best((rows, width), 2)
        steps, pitches = (
            (op.window.stride[0] * pitch, op.window.stride[1] * op.inputs),
            (width * op.outputs, op.outputs),
        )
        strip, output, table, end = argument_cursors(code)
        # VMLADAVA adds only to even registers, so the pointers are odd ones. A load that widens needs low ones.
        moved = zip(
            ("r5", "r6" if op.depthwise else "r11", "r7"),
            (strip, strip, table),
            (*parts.offsets(steps), 0),
            strict=True,
        )
        *sources, constants = (_copy_of(cursor, register, start) for register, cursor, start in moved)
        code.registers.release(strip.register, table.register)
        at = Cursors(sources, ParkedCursor(code, output.register), parts.offsets(pitches), constants, pitch)

        def moves(source_step: int, table_step: int = 0) -> list[tuple[Cursor, int]]:
            return [*((source, source_step) for source in sources), (constants, table_step)]

        block_moves = moves(self.channels * op.depthwise, len(self.block(slice(self.channels))))
        with at.output.loop(blocks, self.channels, *block_moves, end=end.register):
            self.start_block(code, constants)
            with (
                at.output.loop(parts.size[0], pitches[0], *moves(steps[0])),
                at.output.loop(parts.size[1], pitches[1], *moves(steps[1])),
            ):
                self.tile(code, at)
        return join([code])


def _copy_of(cursor: Cursor, register: Register, start: int) -> Cursor:
    """Its offsets count from that far past the other's."""
    cursor.code.emit("mov", cursor.code.registers.take_from([register]), cursor.register)
    copy = Cursor(cursor.code, register, -start)
    copy.move_to(_REACH // VECTOR_BYTES * VECTOR_BYTES)
    return copy
