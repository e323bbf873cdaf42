"""What fits in an instruction, and how many bytes it takes. See the ARMv5, ARMv6-M and ARMv7-M reference manuals."""

from collections.abc import Sequence

from intnn.codegen.assembly.operands import Address, Label, Operand, Pooled, Register, RegisterList, WrittenBack
from intnn.codegen.assembly.registers import LOW
from intnn.cores.core import InstructionSet

WORD_MASK = 0xFFFFFFFF
LITERAL_BYTES = 4
MOST_SP_ADJUSTMENT = 508  # A 16-bit ADD or SUB moves the stack pointer this far at most.
MOST_SP_OFFSET = 1020  # A 16-bit ADD, LDR or STR reaches this far above the stack pointer.

_TRANSFER_BYTES = {"ldr": 4, "str": 4, "ldrh": 2, "strh": 2, "ldrb": 1, "strb": 1}
_ON_TWO_LOW_REGISTERS = frozenset(
    ("movs", "mvns", "negs", "adcs", "sbcs", "ands", "orrs", "eors", "bics", "lsls", "lsrs", "asrs", "rors", "muls")
) | {"adds", "subs", "tst", "cmn", "sxtb", "sxth", "uxtb", "uxth", "rev", "rev16", "revsh"}


def encoded_size(mnemonic: str, operands: Sequence[Operand], instruction_set: InstructionSet) -> int:
    """In bytes. An instruction that Thumb-1 does not have is a mistake in a kernel, and raises ValueError there."""
    if instruction_set == "arm" or mnemonic == "bl":
        return 4
    if _has_16_bit_form(mnemonic, operands) or (mnemonic == "it" and instruction_set == "thumb2"):
        return 2
    if instruction_set == "thumb2":
        return 4
    # Thumb-1 has only the short reach for these. The listing keeps branches within it, and `join` the pools.
    match operands:
        case [Label()]:
            return 2
        case [register, Pooled()] if register in LOW:
            return 2
    raise ValueError(f"Thumb-1 has no {mnemonic} with the operands {tuple(operands)}")


def _has_16_bit_form(mnemonic: str, operands: Sequence[Operand]) -> bool:
    match operands:
        case [*_, Label(near)]:
            return near
        case [str(register), Address(base, offset)]:
            return register in LOW and _is_short_address(mnemonic, base, offset)
        case [WrittenBack(base), RegisterList() as listed]:
            return mnemonic in ("ldmia", "stmia") and set(LOW).issuperset((base, *listed))
        case [RegisterList() as listed]:
            return mnemonic in ("push", "pop") and {*LOW, "lr" if mnemonic == "push" else "pc"}.issuperset(listed)
        case [*registers, int(immediate)]:
            return _is_short_immediate(mnemonic, registers, immediate)
    return _is_short_on_registers(mnemonic, operands)


def _is_short_address(mnemonic: str, base: Register, offset: Operand) -> bool:
    if not isinstance(offset, int):
        return base in LOW and offset in LOW and mnemonic in (*_TRANSFER_BYTES, "ldrsb", "ldrsh")
    if mnemonic not in _TRANSFER_BYTES or base not in (*LOW, "sp"):
        return False
    size = _TRANSFER_BYTES[mnemonic]
    return offset in range(0, greatest_offset(size, base, "thumb1") + 1, size)


def _is_short_immediate(mnemonic: str, registers: Sequence[Operand], immediate: int) -> bool:
    match mnemonic, registers:
        case "add" | "sub", ["sp"]:
            return immediate in range(0, MOST_SP_ADJUSTMENT + 1, 4)
        case "add", [result, "sp"]:
            return result in LOW and immediate in range(0, MOST_SP_OFFSET + 1, 4)
        case "adds" | "subs" | "movs" | "cmp", [register]:
            return register in LOW and 0 <= immediate < 256
        case "adds" | "subs", [result, source]:
            return result in LOW and source in LOW and 0 <= immediate < 8
        case "lsls" | "lsrs" | "asrs", [result, source]:
            return result in LOW and source in LOW
    return False


def _is_short_on_registers(mnemonic: str, operands: Sequence[Operand]) -> bool:
    match operands:
        case []:
            return mnemonic == "nop"
        case [str()]:
            return mnemonic in ("bx", "blx")
        case [str(), str()] if mnemonic in ("add", "mov", "cmp"):
            return True
        case [first, second]:
            return mnemonic in _ON_TWO_LOW_REGISTERS and first in LOW and second in LOW
        case [result, first, second] if result in LOW and first in LOW and second in LOW:
            return mnemonic in ("adds", "subs") or (mnemonic == "muls" and result == second)
    return False


def is_immediate(value: int, instruction_set: InstructionSet) -> bool:
    """Whether MOVS, ADDS and CMP can hold it: a byte, which ARM may shift by an even count and Thumb-2 by any."""
    if value <= 0 or instruction_set == "thumb1":
        return 0 <= value < 256
    return value <= WORD_MASK and value == lowest_immediate(value, instruction_set)


def lowest_immediate(value: int, instruction_set: InstructionSet) -> int:
    """As many of a positive value's lowest set bits as one ARM or Thumb-2 immediate can hold."""
    zeros = (value & -value).bit_length() - 1
    if instruction_set == "arm":
        zeros -= zeros % 2
    return value & (255 << zeros)


def greatest_offset(size: int, base: Register, instruction_set: InstructionSet) -> int:
    """How far past its base register a load or a store of `size` bytes can reach, or -1 if there is no such form."""
    if instruction_set != "thumb1":
        return 255 if instruction_set == "arm" and size == 2 else 4095
    if base == "sp":
        return MOST_SP_OFFSET if size == 4 else -1
    return 31 * size


def reaches(offset: int, size: int, base: Register, instruction_set: InstructionSet) -> bool:
    """Whether a load or a store can have this offset. Thumb-1 counts its offsets in whole items."""
    in_range = 0 <= offset <= greatest_offset(size, base, instruction_set)
    return in_range and not (instruction_set == "thumb1" and offset % size)


def signed(word: int) -> int:
    return ((word + 2**31) & WORD_MASK) - 2**31


def rounded_to_words(size: int) -> int:
    return size + -size % 4
