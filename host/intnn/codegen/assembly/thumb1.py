"""The steps in Thumb-1, for the Cortex-M0 and M0+. It shifts no operand, and most of it reaches only r0 to r7."""

from contextlib import nullcontext

from intnn.codegen.assembly.blocks import Frequency
from intnn.codegen.assembly.fragment import Fragment
from intnn.codegen.assembly.operands import Address, Label, Register, RegisterList, Shift, ShiftKind, WrittenBack
from intnn.codegen.assembly.registers import LOW
from intnn.codegen.assembly.steps import LOADS

_PAIRS = (("eq", "ne"), ("cs", "cc"), ("hs", "lo"), ("mi", "pl"), ("hi", "ls"), ("ge", "lt"), ("gt", "le"))
_OPPOSITES = dict(_PAIRS) | {second: first for first, second in _PAIRS}


class Thumb1(Fragment):
    general_registers = LOW

    def _repeat_from_afar(self, top: Label, loops: Frequency, condition: str) -> None:
        """Only a call reaches far enough, so the loop cannot keep anything in lr from one pass to the next."""
        self.registers.release(self.registers.take_from(["lr"]))
        done, repeats = Label(near=True), self._block.jumps
        self.emit(f"b{_OPPOSITES[condition]}", done)
        self._block.jumps = loops
        self._start_block(repeats)
        self.emit("bl", top)
        self._block.jumps, self._block.under_short_branch = repeats, True
        self._start_block(loops, done)

    def _skips_with_short_branch(self, register: Register, distance: int) -> bool:
        return True  # There is no other kind.

    def _add_shifted(self, total: Register, term: Register, shift: Shift, subtract: bool, used_up: bool) -> None:
        with nullcontext(term) if used_up else self.registers.temporary() as shifted_term:
            self.emit(f"{shift.kind}s", shifted_term, term, shift.bits)
            if subtract:
                self.subtract(total, shifted_term)
            else:
                self.add(total, shifted_term)

    def _first_immediate(self, size: int) -> int:
        return min(size, 255)

    def shift_by(self, kind: ShiftKind, result: Register, source: Register, bits: Register) -> None:
        self.emit("mov", result, source)
        self.emit(f"{kind}s", result, bits)

    def add_if(self, condition: str, total: Register, term: Register | int, share: float) -> None:
        with self.skipped_if(_OPPOSITES[condition], 1 - share):
            self.emit("adds", total, term)

    def move_if(self, condition: str, result: Register, source: Register, share: float) -> None:
        with self.skipped_if(_OPPOSITES[condition], 1 - share):
            self.emit("mov", result, source)

    def bitwise(self, name: str, result: Register, one: Register, other: Register) -> None:
        if result != one:
            self.emit("mov", result, one)
        super().bitwise(name, result, result, other)

    def multiply_then_add(self, number: Register, factor: Register, addend: Register) -> None:
        self.multiply(number, factor)
        self.add(number, addend)

    def multiply_add(self, total: Register, used_up: Register, factor: Register) -> None:
        self.multiply(used_up, factor)
        self.add(total, used_up)

    def keep_low_bits(self, register: Register, bits: int) -> None:
        self.emit("lsls", register, register, 32 - bits)
        self.emit("lsrs", register, register, 32 - bits)

    def clamp_below(self, register: Register, shift: int, bits: int) -> int:
        with self.registers.temporary() as sign:
            self.emit("asrs", sign, register, 31)
            self.emit("bics", register, sign)
        return shift

    def clamp(self, register: Register, shift: int, bits: int, minus_one_for_top: bool, share_in_range: float) -> int:
        """A value out of range is replaced by its inverted sign, which is 0 from below and -1 from above."""
        self.shift_right(register, shift)
        top = (1 << bits) - 1
        if self.fits(top):
            self.emit("cmp", register, top)
        else:
            with self.registers.temporary() as excess:
                self.emit("lsrs", excess, register, bits)
        with self.skipped_if("ls" if self.fits(top) else "eq", share_in_range):
            self.emit("asrs", register, register, 31)
            self.emit("mvns", register, register)
            if not minus_one_for_top:
                self.emit("lsrs", register, register, 32 - bits)
        return 0

    def load_signed_halfword(self, register: Register, address: Address) -> None:
        """LDRSH takes no immediate offset here."""
        self.emit("ldrh", register, address)
        self.emit("sxth", register, register)

    def load_and_advance(self, register: Register, pointer: Register, size: int, items: int = 1) -> None:
        if size == 4 and items == 1:
            self.emit("ldmia", WrittenBack(pointer), RegisterList([register]))
        else:
            self.emit(LOADS[size], register, Address(pointer))
            self.emit("adds", pointer, size * items)

    def point_at_halfword(self, index: Register, table: Register) -> None:
        self.add(index, index)
        self.add(index, table)
