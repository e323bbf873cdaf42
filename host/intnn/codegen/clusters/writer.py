"""What every way to write a detector shares: the walk down its tree, the test of its inputs' range, and its answer.

Its table has a record for each cut, and then one for each cluster. A cut's ends with its limit and the distances to
its two branches' records. A cluster's starts with its offset.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from intnn.codegen.assembly.fragment import Fragment
from intnn.codegen.assembly.instruction_sets import new_fragment
from intnn.codegen.assembly.memory import Cursor
from intnn.codegen.assembly.operands import Address, Pooled, Register, Shift
from intnn.codegen.assembly.registers import HIGH, LOW
from intnn.codegen.graph.loops import in_batches
from intnn.cores.timing import Timing
from intnn.model.arrays import Integers
from intnn.model.ops.cluster_distance import ClusterDistance

CODE_BYTES = 2
_WORDS_AFTER_A_CUT = 3
_IN_BOTH_HALVES = 0x1_0001
_SHARE_IN_RANGE = 0.99
_LOADS_AT_ONCE = 4  # On the M3 and M4, each load after the first takes one cycle.


class DistanceWriter(ABC):
    name: str

    def __init__(self, op: ClusterDistance, inputs: int, timing: Timing) -> None:
        self.op, self.inputs, self.core, self.code = op, inputs, timing.core, new_fragment(timing)
        registers = self.code.registers
        self.codes = Cursor(self.code, registers.take_from(["r0"]))
        self._output = registers.take_from(["r1"])
        self.score = registers.take_from(["r2"])  # Helium adds only to an even register.
        self.table = Cursor(self.code, registers.take_from(["r3"]))
        self.faults = registers.take_from(["r12"])  # Unless this stays 0, the score is the ceiling.

    @abstractmethod
    def cut_terms(self) -> Integers:
        """The halfwords that start each cut's record, which fill whole words."""

    @abstractmethod
    def sum_cut(self, total: Register) -> None:
        """The total is an even register."""

    @abstractmethod
    def cluster_terms(self) -> Integers:
        """The halfwords that follow each cluster's offset, which fill whole words."""

    @abstractmethod
    def add_residuals(self) -> None:
        """Adds their squares to the score. The table's cursor counts from the cluster's terms."""

    @abstractmethod
    def check_range(self) -> None:
        """Adds to the faults if any code is at an end of its range."""

    def write(self) -> Fragment:
        """No branch cuts the work short, so a bench on any readings times all of it."""
        code, op = self.code, self.op
        clusters = np.column_stack([op.offsets, _as_words(self.cluster_terms())])
        code.emit("ldr", self.table.register, Pooled(0, code.data_label))
        if op.cuts:
            self._walk_down(_as_words(self.cut_terms()), cluster_bytes=4 * clusters.shape[1])
        code.data += clusters.astype("<i4").tobytes()
        if self.core.few_registers:
            code.emit("str", self._output, code.slot(0))
            code.registers.release(self._output)
        code.constant(self.faults, 0)
        self.load_constant("ldr", self.score, 0, scattered=True)
        self.table.position -= 4
        self.add_residuals()
        self.table.close()
        self.faults = code.general(self.faults)
        self.check_range()
        self._answer()
        return code

    def _walk_down(self, terms: Integers, cluster_bytes: int) -> None:
        code, op, table = self.code, self.op, self.table
        limit_at, cut_bytes = 4 * terms.shape[1], 4 * (terms.shape[1] + _WORDS_AFTER_A_CUT)
        starts = np.append(cut_bytes * np.arange(op.cuts), cut_bytes * op.cuts + cluster_bytes * np.arange(op.clusters))
        records = np.column_stack([terms, op.limits, starts[op.branches] - starts[: op.cuts, None]])
        code.data += records.astype("<i4").tobytes()
        total, end = self.score, self.faults  # Neither has its own use yet.
        code.constant(end, len(code.data))
        code.add(end, table.register)
        with code.repeated(int(op.depths.max()), float(op.depths.mean()), condition="lo"):
            self.sum_cut(total)
            with code.registers.temporary() as limit, code.registers.temporary() as distance:
                self.load_constant("ldr", limit, limit_at)
                self.load_constant("ldr", distance, limit_at + 4)
                code.emit("cmp", total, limit)
                with code.skipped_if("le", share=0.5):
                    self.load_constant("ldr", distance, limit_at + 8)
                code.add(table.register, distance)
            code.emit("cmp", table.register, end)

    def load_constant(self, mnemonic: str, register: Register, offset: int, scattered: bool = False) -> None:
        """A word or a halfword of the present record. Its first read is `scattered`."""
        size = 4 if mnemonic == "ldr" else 2
        self.code.emit(mnemonic, register, self.table.address(offset, size))
        self.code.count_flash_reads(1, size, scattered)

    def check_overflow(self) -> None:
        """Below the ceiling, the score has room for three more squares before it would wrap round."""
        self.code.add(self.faults, self.score, Shift("lsr", self.op.ceiling.bit_length() - 1))

    def check_codes(self, start: int, per_pass: int) -> None:
        """Checks the codes from `start` on, two at a time where the core can."""
        pairs = (self.inputs - start) // 2 if self.core.simd else 0
        if pairs:
            self._check_items(start * CODE_BYTES, pairs, 2 * CODE_BYTES, per_pass)
        if singles := self.inputs - start - 2 * pairs:
            self._check_items((start + 2 * pairs) * CODE_BYTES, singles, CODE_BYTES, per_pass)

    def _check_items(self, start: int, count: int, size: int, per_pass: int) -> None:
        """One less than a code of 0 wraps round, so one unsigned comparison finds both ends."""
        code, top, in_pairs = self.code, self.op.top, size > CODE_BYTES
        operand, limit = code.registers.take(LOW), code.registers.take(HIGH if self.core.few_registers else LOW)
        code.constant(operand, _IN_BOTH_HALVES if in_pairs else 0)
        code.constant(limit, (top - 2) * _IN_BOTH_HALVES if in_pairs else top - 1)
        for items in in_batches(code, count, per_pass, (self.codes, size)):
            at_once = _LOADS_AT_ONCE if code.timing.overlaps_loads else 1
            for first in range(0, len(items), at_once):
                for value in self._loaded([start + item * size for item in items[first : first + at_once]], size):
                    if in_pairs:
                        code.emit("usub16", value, value, operand)
                        code.emit("uqsub16", value, value, limit)
                        code.emit("orr", self.faults, self.faults, value)
                    else:
                        code.emit("subs", value, 1)
                        code.emit("cmp", value, limit)
                        code.emit("adcs", self.faults, operand)
                    code.registers.release(value)
        code.registers.release(operand, limit)

    def _loaded(self, offsets: Sequence[int], size: int) -> list[Register]:
        registers = [self.code.registers.take(LOW) for _ in offsets]
        for register, offset in zip(registers, offsets, strict=True):
            self.codes.load(register, offset, size)
        return registers

    def _answer(self) -> None:
        code, output = self.code, self._output
        with code.skipped_if_zero(self.faults, _SHARE_IN_RANGE):
            code.constant(self.score, self.op.ceiling)
        if self.core.few_registers:
            code.emit("ldr", output := code.registers.take(), code.slot(0))
        code.emit("str", self.score, Address(output, 4))
        code.constant(self.score, self.op.threshold)
        code.emit("str", self.score, Address(output))


def _as_words(halfwords: Integers) -> Integers:
    return np.ascontiguousarray(halfwords.astype("<i2")).view("<i4")
