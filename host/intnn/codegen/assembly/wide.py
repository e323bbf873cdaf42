"""The steps in the two instruction sets that have 32-bit instructions: Thumb-2, and the ARM926's ARM."""

from intnn.codegen.assembly.encoding import WORD_MASK, lowest_immediate
from intnn.codegen.assembly.fragment import Fragment
from intnn.codegen.assembly.instruction import Instruction
from intnn.codegen.assembly.operands import (
    Address,
    Condition,
    Label,
    Pooled,
    PostIndexed,
    Register,
    Shift,
    Shifted,
    shifted,
)
from intnn.codegen.assembly.registers import LOW
from intnn.codegen.assembly.steps import BYTE_TABLE_ENTRIES, LOADS

_CBZ_BYTES = 126  # CBZ passes over this much at most, and over at least one instruction.
_ADDW_LIMIT = 4096


class _WideSteps(Fragment):
    """What the two have in common: shifted operands, MLA, and loads that move their pointer."""

    def _large_constant(self, register: Register, word: int) -> None:
        if self.fits(word ^ WORD_MASK):
            self.emit("mvn", register, word ^ WORD_MASK)
        else:
            super()._large_constant(register, word)

    def _add_shifted(self, total: Register, term: Register, shift: Shift, subtract: bool, used_up: bool) -> None:
        self.emit("sub" if subtract else "add", total, total, Shifted(term, shift))

    def _first_immediate(self, size: int) -> int:
        return lowest_immediate(size, self.instruction_set)

    def add_if(self, condition: str, total: Register, term: Register | int, share: float) -> None:
        self.emit(f"add{condition}", total, total, term)

    def move_if(self, condition: str, result: Register, source: Register, share: float) -> None:
        self.emit(f"mov{condition}", result, source)

    def multiply_add(self, total: Register, used_up: Register, factor: Register) -> None:
        self.emit("mla", total, factor, used_up, total)

    def keep_low_bits(self, register: Register, bits: int) -> None:
        self.emit("and", register, register, (1 << bits) - 1)

    def load_and_advance(self, register: Register, pointer: Register, size: int, items: int = 1) -> None:
        self.emit(LOADS[size], register, PostIndexed(pointer, size * items))

    def point_at_halfword(self, index: Register, table: Register) -> None:
        self.emit("add", index, table, shifted(index, "lsl", 1))


class Thumb2(_WideSteps):
    def _skips_with_short_branch(self, register: Register, distance: int) -> bool:
        return register in LOW and 0 < distance <= _CBZ_BYTES

    def _branch_if_zero(self, register: Register, label: Label) -> list[Instruction]:
        return [self.instruction("cbz", register, label)] if label.near else super()._branch_if_zero(register, label)

    def _large_constant(self, register: Register, word: int) -> None:
        if word < 2**16:
            self.emit("movw", register, word)
        else:
            super()._large_constant(register, word)

    def _add_immediates(self, name: str, register: Register, size: int) -> bool:
        if self.fits(size) or size >= _ADDW_LIMIT:
            return super()._add_immediates(name, register, size)
        self.emit(f"{name}w", register, register, size)
        return True

    def add_if(self, condition: str, total: Register, term: Register | int, share: float) -> None:
        self.emit("it", Condition(condition))
        super().add_if(condition, total, term, share)

    def move_if(self, condition: str, result: Register, source: Register, share: float) -> None:
        self.emit("it", Condition(condition))
        super().move_if(condition, result, source, share)

    def extract_signed(self, field: Register, word: Register, lowest: int, bits: int) -> None:
        self.emit("sbfx", field, word, lowest, bits)

    def extract_byte(self, byte: Register, word: Register, index: int) -> None:
        if index in (1, 2):
            self.emit("ubfx", byte, word, 8 * index, 8)
        else:
            super().extract_byte(byte, word, index)

    def clamp_below(self, register: Register, shift: int, bits: int) -> int:
        """USAT does the shift and both ends in one cycle, so there is nothing to save by leaving one end out."""
        self.emit("usat", register, bits, shifted(register, "asr", shift))
        return 0

    def clamp(self, register: Register, shift: int, bits: int, minus_one_for_top: bool, share_in_range: float) -> int:
        return self.clamp_below(register, shift, bits)


class Arm(_WideSteps):
    def _skips_with_short_branch(self, register: Register, distance: int) -> bool:
        return False  # Every branch reaches far.

    def multiply(self, product: Register, factor: Register) -> None:
        """MULS would take two cycles more than MUL."""
        self.emit("mul", product, factor, product)

    def multiply_add_halfwords(self, total: Register, used_up: Register, factor: Register) -> None:
        self.emit("smlabb", total, used_up, factor, total)

    def split_halves(self, word: Register, low: Register, low_is_signed: bool) -> int:
        """ARMv5 has no SXTH or UXTH. A signed low half stays at the top, where a later shift can bring it down."""
        self.emit("lsls", low, word, 16)
        if low_is_signed:
            self.subtract(word, low, Shift("asr", 16))
            return 16
        self.emit("lsrs", low, low, 16)
        return 0

    def clamp_below(self, register: Register, shift: int, bits: int) -> int:
        self.emit("bic", register, register, shifted(register, "asr", 31))
        return shift

    def clamp(self, register: Register, shift: int, bits: int, minus_one_for_top: bool, share_in_range: float) -> int:
        """One unsigned comparison finds a value beyond either end, and its sign then tells which."""
        sign = shifted(register, "asr", 31)
        if minus_one_for_top:
            self.emit("cmp", register, 1 << (bits + shift))
            self.emit("mvnhs", register, sign)
            return shift
        self.shift_right(register, shift)
        top = self.hold(Pooled((1 << bits) - 1))
        self.emit("cmp", register, top)
        self.emit("bichi", register, top, sign)
        return 0

    def look_up_byte(self, register: Register, shift: int, table: Pooled) -> None:
        self.emit("ldrb", register, Address(self.hold(table), shifted(register, "asr", shift)))
        self.count_flash_reads(1, size=1, scattered=True, window=BYTE_TABLE_ENTRIES)
