"""What each kind of pooling does with the codes under its window, for one channel or for a word of four."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import product

import numpy as np

from intnn.codegen.assembly.fragment import Fragment
from intnn.codegen.assembly.memory import Cursor
from intnn.codegen.assembly.operands import Pooled, Register, Shift, shifted
from intnn.codegen.assembly.registers import HIGH, UnsuitableError
from intnn.codegen.graph.loops import load_code
from intnn.codegen.requantization.form import Requantizer
from intnn.model.arrays import INT8_MAX, INT8_MIN

_LOADED_AT_ONCE = 4
_RECIPROCAL_BITS = 24  # A mean then lies in the top byte of a word.
_EVERY_BYTE = 0x01010101


class Reduction(ABC):
    """It writes into one function, whose windows all have that many taps. Its constants stay in registers."""

    scratch = 1  # `take` and the source's cursor need this many spare registers.

    def __init__(self, code: Fragment, lanes: int, taps: int) -> None:
        self.code, self.lanes, self.taps = code, lanes, taps

    @abstractmethod
    def start(self) -> list[Register]:
        """Takes the registers that hold the result so far, and sets them."""

    @abstractmethod
    def take(self, value: Register, totals: Sequence[Register]) -> None:
        """The value is used up."""

    @abstractmethod
    def finish(self, totals: Sequence[Register], output: Cursor, offset: int) -> None: ...

    @property
    @abstractmethod
    def starts_from_a_tap(self) -> bool:
        """Whether the first tap, as it is loaded, can stand for the start."""

    def of_window(self, source: Cursor, offsets: Sequence[int]) -> list[Register]:
        """Reduces a whole window in straight code."""
        if self.starts_from_a_tap:
            totals, offsets = [self._load(self.code.registers.take(), source, offsets[0])], offsets[1:]
        else:
            totals = self.start()
        self.take_each(source, offsets, totals)
        return totals

    def take_each(self, source: Cursor, offsets: Sequence[int], totals: Sequence[Register]) -> None:
        """Several taps are loaded together, since neighbouring loads overlap."""
        registers = self.code.registers
        values = [registers.take() for _ in offsets[: min(_LOADED_AT_ONCE, max(registers.spare - self.scratch, 1))]]
        for start in range(0, len(offsets), len(values) or 1):
            for value in [self._load(it, source, offset) for it, offset in zip(values, offsets[start:], strict=False)]:
                self.take(value, totals)
        registers.release(*values)

    def _load(self, register: Register, source: Cursor, offset: int) -> Register:
        if self.lanes == 1:
            return load_code(source, offset, register)
        source.load(register, offset, self.lanes)
        return register

    def _held(self, value: int, preferred: Iterable[Register] = ()) -> Register:
        registers = self.code.registers
        self.code.constant(register := registers.take(preferred), value)
        return register


class Greatest(Reduction):
    starts_from_a_tap = True

    def __init__(self, code: Fragment, lanes: int, taps: int, low: int, high: int) -> None:
        super().__init__(code, lanes, taps)
        self.low, self.high = low, high
        self._ones = self._held(_EVERY_BYTE) if lanes > 1 and not code.timing.core.simd else None
        self.scratch = 2 if self._ones else 1

    def start(self) -> list[Register]:
        return [self._held(self._repeated(INT8_MIN))]

    def take(self, value: Register, totals: Sequence[Register]) -> None:
        self._choose(totals[0], value, greater=True)

    def finish(self, totals: Sequence[Register], output: Cursor, offset: int) -> None:
        for limit, greater in _limits(self.low, self.high):
            self._choose(totals[0], bound := self._held(self._repeated(limit)), greater)
            self.code.registers.release(bound)
        output.store(totals[0], offset, self.lanes)

    def _repeated(self, value: int) -> int:
        return value % 256 * _EVERY_BYTE if self.lanes > 1 else value

    def _choose(self, best: Register, value: Register, greater: bool) -> None:
        """Keeps the greater of the two in each lane, or else the lesser."""
        code = self.code
        if self.lanes == 1:
            _choose_code(code, best, value, greater)
        elif self._ones:
            _choose_bytes(code, best, value, greater, self._ones)
        else:
            with code.registers.temporary() as difference:
                code.emit("ssub8", difference, *((best, value) if greater else (value, best)))
            code.emit("sel", best, best, value)


def _limits(low: int, high: int) -> Iterator[tuple[int, bool]]:
    """The ends that are narrower than a code's own, and whether a clamp keeps what is greater than each."""
    return ((limit, usual < 0) for limit, usual in ((low, INT8_MIN), (high, INT8_MAX)) if limit != usual)


def _choose_code(code: Fragment, best: Register, value: Register, greater: bool) -> None:
    code.emit("cmp", best, value)
    code.move_if("lt" if greater else "gt", best, value, share=0.4)


def _choose_bytes(code: Fragment, best: Register, value: Register, greater: bool, ones: Register) -> None:
    """Compares four pairs of codes without SIMD.

    The mean of a and ~b is (a & ~b) + (~(a ^ b) >> 1), which never carries out of its byte. Its top bit says whether
    a > b as unsigned bytes, and the answer for codes is the opposite where their signs differ.
    """
    with code.registers.temporary() as differing, code.registers.temporary() as spare:
        code.bitwise("eor", differing, value, best)
        code.bitwise("bic", value, value, best)
        code.bitwise("orr", spare, differing, ones)
        code.emit("mvns", spare, spare)
        code.add(value, spare, Shift("lsr", 1), used_up=True)
        code.bitwise("eor", value, value, differing)
        # Each top bit becomes a whole byte of ones: 255 times the bit.
        if code.timing.core.shifts_operands:
            code.emit("and", value, ones, shifted(value, "lsr", 7))
            code.emit("rsb", spare, value, shifted(value, "lsl", 8))
        else:
            code.emit("lsrs", value, value, 7)
            code.emit("ands", value, ones)
            code.emit("lsls", spare, value, 8)
            code.subtract(spare, value)
        code.bitwise("and" if greater else "bic", differing, differing, spare)
        code.bitwise("eor", best, best, differing)


class _Summed(Reduction):
    start_value = 0

    @property
    def starts_from_a_tap(self) -> bool:
        return self.lanes == 1 and not self.start_value

    def start(self) -> list[Register]:
        return [self._held(self.start_value) for _ in range(self.lanes)]

    def take(self, value: Register, totals: Sequence[Register]) -> None:
        if self.lanes == 1:
            self.code.add(totals[0], value)
            return
        for lane, total in enumerate(totals):
            self.code.emit("sxtab", total, total, shifted(value, "ror", 8 * lane))

    def finish(self, totals: Sequence[Register], output: Cursor, offset: int) -> None:
        for lane, total in enumerate(totals):
            self._to_code(total)
            output.store(total, offset + lane, 1)

    @abstractmethod
    def _to_code(self, total: Register) -> None: ...


class Average(_Summed):
    def __init__(self, code: Fragment, lanes: int, taps: int, low: int, high: int) -> None:
        super().__init__(code, lanes, taps)
        self.low, self.high = low, high
        self._nudged, reciprocal, addend = _division_by(taps)
        self._reciprocal, self._addend = self._held(reciprocal), self._held(addend, HIGH)

    def _to_code(self, total: Register) -> None:
        code = self.code
        if self._nudged:
            code.add(total, total, Shift("asr", 31))
        code.multiply_then_add(total, self._reciprocal, self._addend)
        code.shift_right(total, _RECIPROCAL_BITS)
        for limit, greater in _limits(self.low, self.high):
            _choose_code(code, total, bound := self._held(limit), greater)
            code.registers.release(bound)


@cache
def _division_by(taps: int) -> tuple[bool, int, int]:
    """Whether to take 1 off a negative sum, then a reciprocal and an addend that give every sum's rounded mean.

    Ties must round away from 0. A reciprocal that is a little too large does that by itself for all but large windows.
    """
    sums, nearest = np.arange(INT8_MIN * taps, INT8_MAX * taps + 1), round(2**_RECIPROCAL_BITS / taps)
    means = np.sign(sums) * ((abs(sums) + taps // 2) // taps)
    for nudged, reciprocal in product((False, True), (nearest, nearest + 1)):
        shortfalls = (means << _RECIPROCAL_BITS) - (sums - nudged * (sums < 0)) * reciprocal
        if np.ptp(shortfalls) >> _RECIPROCAL_BITS == 0:
            return nudged, reciprocal, int(shortfalls.max())
    raise UnsuitableError("no short reciprocal divides every sum exactly")


class Rescaled(_Summed):
    def __init__(self, code: Fragment, lanes: int, taps: int, form: Requantizer, zero_point: int) -> None:
        """The form has one channel, which stands for all."""
        super().__init__(code, lanes, taps)
        self.form, self.start_value = form, int(form.offsets[0]) - taps * zero_point

    def _to_code(self, total: Register) -> None:
        self.form.emit(self.code, total, [Pooled(word % 2**32) for word in self.form.words[0].tolist()])
