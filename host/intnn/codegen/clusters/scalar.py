"""A detector for any core. Weights come from its table in pairs, and a residual's bias follows its last weight."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from intnn.codegen.assembly.memory import Cursor
from intnn.codegen.assembly.operands import Address, Pooled, Register, Shift, Shifted
from intnn.codegen.assembly.registers import HIGH, LOW
from intnn.codegen.clusters.writer import CODE_BYTES, DistanceWriter
from intnn.codegen.graph.loops import moving
from intnn.cores.timing import Timing
from intnn.model.arrays import Integers
from intnn.model.ops.cluster_distance import ClusterDistance

_SQUARES_PER_CHECK = 3
_CHECKS_PER_PASS = 8


class _Listed(NamedTuple):
    """An input that only a table can name, since it differs from one pass of a loop to the next."""

    table: Cursor
    offset: int


_Source = int | _Listed  # A number is an input's index.


class ScalarDistance(DistanceWriter):
    def __init__(self, op: ClusterDistance, inputs: int, timing: Timing, per_pass: int | None) -> None:
        """A loop has two passes or more, each of `per_pass` residuals. With None, all is straight code."""
        super().__init__(op, inputs, timing)
        count, terms = op.residual_inputs.shape
        self.name = f"cluster loop of {per_pass}" if per_pass else "straight cluster"
        self._per_pass = per_pass or count
        self._looped = count - count % self._per_pass if per_pass else 0
        # Straight code leaves out a term that no cluster gives any weight.
        is_used = op.weights.any(axis=0) | (np.arange(count) < self._looped)[:, None] | (np.arange(terms) == 0)
        self._terms = [np.flatnonzero(row) for row in is_used]
        self._starts = np.cumsum([0, *(4 * (len(row) // 2 + 1) for row in self._terms)]).tolist()
        self._cuts_read_all = op.cuts > 0 and np.array_equal(op.cut_inputs, np.tile(np.arange(inputs), (op.cuts, 1)))

    def cut_terms(self) -> Integers:
        """Each pair of weights comes after the offsets of its two codes, unless every cut reads every input."""
        parts = (
            (self.op.cut_weights,) if self._cuts_read_all else (CODE_BYTES * self.op.cut_inputs, self.op.cut_weights)
        )
        pairs = [np.pad(part, ((0, 0), (0, part.shape[1] % 2))).reshape(self.op.cuts, -1, 2) for part in parts]
        return np.concatenate(pairs, axis=2).reshape(self.op.cuts, -1)

    def sum_cut(self, total: Register) -> None:
        terms = range(self.op.cut_inputs.shape[1])
        for first in terms[::2]:
            pair, sources, at = terms[first : first + 2], list[_Source](), 2 * first
            if self._cuts_read_all:
                sources += pair
            else:
                sources += [_Listed(self.table, 4 * first + 2 * (term - first)) for term in pair]
                at = 4 * first + 4
            self._add_pair(total, sources, at, starts=not first)

    def cluster_terms(self) -> Integers:
        columns = []
        for residual, terms in enumerate(self._terms):
            padding = np.zeros((self.op.clusters, 1 - len(terms) % 2), np.int64)
            columns += [self.op.weights[:, residual, terms], padding, self.op.biases[:, residual]]
        return np.column_stack(columns)

    def add_residuals(self) -> None:
        if self._looped:
            self._loop()
        self._add_squares({index: self._inputs_of(index) for index in range(self._looped, len(self._terms))})

    def check_range(self) -> None:
        self.check_codes(0, 1 if self._per_pass == 1 else _CHECKS_PER_PASS)

    def _inputs_of(self, residual: int) -> list[_Source]:
        return list(self.op.residual_inputs[residual, self._terms[residual]].tolist())

    def _loop(self) -> None:
        code, batch, terms = self.code, range(self._per_pass), len(self._terms[0])
        passes, moves = self._looped // len(batch), [(self.table, self._starts[len(batch)])]
        end = code.registers.take(HIGH)
        code.constant(end, passes * moves[0][1])
        code.add(end, self.table.register)
        if terms == 1:
            sources = {residual: self._inputs_of(residual) for residual in batch}
            moves.append((self.codes, CODE_BYTES * len(batch)))
        else:
            listed = Cursor(code, code.registers.take())
            code.emit("ldr", listed.register, Pooled(len(code.data), code.data_label))
            code.data += (CODE_BYTES * self.op.residual_inputs[: self._looped]).astype("<u2").tobytes()
            sources = {it: [_Listed(listed, 2 * (it * terms + term)) for term in range(terms)] for it in batch}
            moves.append((listed, 2 * terms * len(batch)))
        with code.repeated(passes):
            with moving(passes, moves):
                self._add_squares(sources)
            code.emit("cmp", self.table.register, end)
        code.registers.release(end, *([listed.register] if terms > 1 else []))

    def _add_squares(self, residuals: dict[int, list[_Source]]) -> None:
        code = self.code
        for done, (residual, sources) in enumerate(residuals.items(), 1):
            with code.registers.temporary(LOW) as total:
                for first in range(0, len(sources) + 1, 2):
                    at, ends = self._starts[residual] + 2 * first, first + 2 > len(sources)
                    self._add_pair(total, sources[first : first + 2], at, starts=not first, ends=ends)
                code.multiply_add_halfwords(self.score, total, total)
            if done % _SQUARES_PER_CHECK == 0 or done == len(residuals):
                self.check_overflow()

    def _add_pair(self, total: Register, sources: Sequence[_Source], at: int, starts: bool, ends: bool = False) -> None:
        """Adds up to two products, whose weights are the word `at`. If that `ends` a residual, its top is the bias."""
        if self.core.few_registers:
            self._add_in_turn(total, sources, at, starts, ends)
        elif self.core.halfword_multiply:
            self._add_from_halves(total, sources, at, starts, ends)
        else:
            self._add_from_halfwords(total, sources, at, starts, ends)

    def _add_in_turn(self, total: Register, sources: Sequence[_Source], at: int, starts: bool, ends: bool) -> None:
        """Thumb-1 has no registers for both codes at once, and loads a signed halfword only by a register's offset."""
        code = self.code
        with code.registers.temporary() as word, code.registers.temporary() as weight:
            self.load_constant("ldr", word, at)
            for half, source in enumerate(sources):
                (value,) = self._load_codes([source])
                product = total if starts and not half else weight
                if half:
                    code.emit("asrs", product, word, 16)
                else:
                    code.emit("sxth", product, word)
                code.multiply(product, value)
                if product != total:
                    code.add(total, product)
                code.registers.release(value)
            if ends:
                code.shift_right(total, self.op.shift)
                code.add(total, word, Shift("asr", 16), used_up=True)

    def _add_from_halves(self, total: Register, sources: Sequence[_Source], at: int, starts: bool, ends: bool) -> None:
        code, values = self.code, self._load_codes(sources)
        with code.registers.temporary() as word:
            self.load_constant("ldr", word, at)
            for half, value in zip("bt", values, strict=False):
                if starts and half == "b":
                    code.emit("smulbb", total, value, word)
                else:
                    code.emit(f"smlab{half}", total, value, word, total)
            if ends:
                code.shift_right(total, self.op.shift)
                code.add(total, word, Shift("asr", 16))
        code.registers.release(*values)

    def _add_from_halfwords(
        self, total: Register, sources: Sequence[_Source], at: int, starts: bool, ends: bool
    ) -> None:
        code, values = self.code, self._load_codes(sources)
        constants = [code.registers.take() for _ in range(len(values) + ends)]
        for half, register in enumerate(constants):
            self.load_constant("ldrsh", register, at + 2 * (half if half < len(values) else 1))
        for half, value in enumerate(values):
            if starts and not half:
                code.emit("mul", total, value, constants[half])
            else:
                code.multiply_add(total, value, constants[half])
        if ends:
            code.emit("add", total, constants[-1], Shifted(total, Shift("asr", self.op.shift)))
        code.registers.release(*values, *constants)

    def _load_codes(self, sources: Sequence[_Source]) -> list[Register]:
        """Both offsets are loaded first, since a load has to wait for its address."""
        code, registers = self.code, [self.code.registers.take(LOW) for _ in sources]
        for register, source in zip(registers, sources, strict=True):
            if isinstance(source, _Listed):
                code.emit("ldrh", register, source.table.address(source.offset, 2))
                in_a_list = source.table is not self.table
                window = 2 * self.op.residual_inputs.size if in_a_list else None
                code.count_flash_reads(1, 2, scattered=in_a_list or not source.offset, window=window)
        for register, source in zip(registers, sources, strict=True):
            if isinstance(source, _Listed):
                code.emit("ldrh", register, Address(self.codes.register, register))
            else:
                self.codes.load(register, CODE_BYTES * source, CODE_BYTES)
        return registers
