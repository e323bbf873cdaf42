"""The named steps that kernels are written in. Each instruction set implements the abstract ones in its own file.

Any step may change the flags. A register that is called `used_up` may be left with any value.
"""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar

from intnn.codegen.assembly.encoding import WORD_MASK, is_immediate, signed
from intnn.codegen.assembly.listing import Listing
from intnn.codegen.assembly.operands import Address, Pooled, Register, RegisterList, Shift, ShiftKind, WrittenBack
from intnn.codegen.assembly.registers import ALL, ARGUMENTS, LOW, Registers
from intnn.cores.timing import Timing

LOADS = {1: "ldrb", 2: "ldrh", 4: "ldr"}
STORES = {1: "strb", 2: "strh", 4: "str"}

BYTE_TABLE_ENTRIES = 256


class Steps(Listing):
    general_registers: ClassVar[Sequence[Register]] = ALL  # Any instruction can name these.

    def __init__(self, timing: Timing, arguments: int = 0) -> None:
        """The first so many registers still hold the function's arguments when this code starts."""
        super().__init__(timing)
        if arguments > len(ARGUMENTS):
            raise ValueError(f"only {len(ARGUMENTS)} arguments come in registers; pass a pointer to any others")
        self.arguments = ARGUMENTS[:arguments]
        self.registers = Registers(self.general_registers, self.arguments)
        self._held: dict[Pooled, Register] = {}

    # Constants

    def fits(self, value: int) -> bool:
        """Whether MOVS, ADDS, SUBS and CMP can hold it as an immediate."""
        return is_immediate(value, self.instruction_set)

    def constant(self, register: Register, value: int) -> None:
        word = value & WORD_MASK
        if not self.registers.is_general(register):
            with self.registers.temporary() as low:
                self.constant(low, value)
                self.emit("mov", register, low)
        elif self.fits(word):
            self.emit("movs", register, word)
        else:
            self._large_constant(register, word)

    def _large_constant(self, register: Register, word: int) -> None:
        self.emit("ldr", register, Pooled(word))

    def hold(self, word: Pooled, preferred: Sequence[Register] = LOW) -> Register:
        """A register with this word, which is loaded only the first time that it is asked for."""
        if word not in self._held:
            self._held[word] = self.registers.take(preferred)
            self.emit_load("ldr", self._held[word], word)
        return self._held[word]

    def holds(self, word: Pooled) -> bool:
        return word in self._held

    def release_held(self, words: Sequence[Pooled] | None = None) -> None:
        """Releases the registers of these words, or of all."""
        self.registers.release(*map(self._held.pop, list(self._held) if words is None else words))

    def clear(self, registers: Sequence[Register]) -> None:
        """Sets them to 0. The first must be a low register."""
        for register in registers:
            if register in LOW:
                self.emit("movs", register, 0)
            else:
                self.emit("mov", register, registers[0])

    def general(self, register: Register) -> Register:
        """Exchanges the register for one with the same value that any instruction can name."""
        if self.registers.is_general(register):
            return register
        low = self.registers.take()
        self.emit("mov", low, register)
        self.registers.release(register)
        return low

    # Arithmetic

    def add(self, total: Register, term: Register, shift: Shift | None = None, used_up: bool = False) -> None:
        """The shift applies to the term, and `used_up` says that the term is not needed again."""
        if shift and shift.bits:
            self._add_shifted(total, term, shift, subtract=False, used_up=used_up)
        else:
            self.emit("add", total, term)

    def subtract(self, total: Register, term: Register, shift: Shift | None = None, used_up: bool = False) -> None:
        """Unlike `add`, this needs the total in a general register."""
        if shift and shift.bits:
            self._add_shifted(total, term, shift, subtract=True, used_up=used_up)
        else:
            self.emit("subs", total, total, term)

    @abstractmethod
    def _add_shifted(self, total: Register, term: Register, shift: Shift, subtract: bool, used_up: bool) -> None: ...

    def add_constant(self, register: Register, value: int) -> None:
        value = signed(value)
        if value and not self._add_immediates("sub" if value < 0 else "add", register, abs(value)):
            with self.registers.temporary() as addend:
                self.constant(addend, value)
                self.add(register, addend)

    def _add_immediates(self, name: str, register: Register, size: int) -> bool:
        """Adds or subtracts a positive number in one or two instructions, or returns False if that is not possible."""
        first = self._first_immediate(size)
        if not self.fits(size - first):
            return False
        self.emit(f"{name}s", register, first)
        if size > first:
            self.emit(f"{name}s", register, size - first)
        return True

    @abstractmethod
    def _first_immediate(self, size: int) -> int:
        """The part of a positive number that the first of two additions should take."""

    def shift_right(self, register: Register, bits: int) -> None:
        """Divides a signed number by a power of two, rounding down."""
        if bits:
            self.emit("asrs", register, register, min(bits, 31))

    def shift_by(self, kind: ShiftKind, result: Register, source: Register, bits: Register) -> None:
        self.emit(kind, result, source, bits)

    @abstractmethod
    def add_if(self, condition: str, total: Register, term: Register | int, share: float) -> None:
        """Adds if the flags meet the condition, as they are expected to in that share of runs. A number must fit."""

    @abstractmethod
    def move_if(self, condition: str, result: Register, source: Register, share: float) -> None:
        """Copies if the flags meet the condition, as they are expected to in that share of runs."""

    def bitwise(self, name: str, result: Register, one: Register, other: Register) -> None:
        """`name` is AND, ORR, EOR or BIC, in lower case. The result may be the first operand, but not the second."""
        self.emit(f"{name}s", result, *([other] if result == one else [one, other]))

    def multiply(self, product: Register, factor: Register) -> None:
        """Multiplies `product` in place."""
        self.emit("muls" if product in LOW and factor in LOW else "mul", product, factor, product)

    @abstractmethod
    def multiply_add(self, total: Register, used_up: Register, factor: Register) -> None: ...

    def multiply_then_add(self, number: Register, factor: Register, addend: Register) -> None:
        """Changes only `number`. The addend may be in a high register."""
        self.emit("mla", number, factor, number, addend)

    def multiply_add_halfwords(self, total: Register, used_up: Register, factor: Register) -> None:
        """The same for two factors that fit in signed halfwords, which is quicker on some cores."""
        self.multiply_add(total, used_up, factor)

    # Fields of bits

    def extract_signed(self, field: Register, word: Register, lowest: int, bits: int) -> None:
        if above := 32 - lowest - bits:
            self.emit("lsls", field, word, above)
            self.emit("asrs", field, field, 32 - bits)
        else:
            self.emit("asrs", field, word, lowest)

    def extract_byte(self, byte: Register, word: Register, index: int) -> None:
        if index:
            self.emit("lsrs", byte, word, 8 * index)
        if index < 3:
            self.emit("uxtb", byte, byte if index else word)

    @abstractmethod
    def keep_low_bits(self, register: Register, bits: int) -> None:
        """Clears all but the lowest few bits, at most 8."""

    def split_halves(self, word: Register, low: Register, low_is_signed: bool) -> int:
        """Parts `word` = high * 2**16 + low, so that its top half is `high` even if `low` was negative and borrowed.

        Returns how many bits up the low number stands in its register.
        """
        self.emit("sxth" if low_is_signed else "uxth", low, word)
        if low_is_signed:
            self.subtract(word, low)
        return 0

    # Clamping. Both steps work on `register >> shift`, and return the part of that shift which is still to be done.

    @abstractmethod
    def clamp_below(self, register: Register, shift: int, bits: int) -> int:
        """Raises a negative value to 0. The value must be known to lie below 2**bits."""

    @abstractmethod
    def clamp(self, register: Register, shift: int, bits: int, minus_one_for_top: bool, share_in_range: float) -> int:
        """Clamps to the range from 0 to 2**bits - 1. If allowed, it may give -1 for a value above that range."""

    # Memory

    def load_signed_halfword(self, register: Register, address: Address) -> None:
        self.emit_load("ldrsh", register, address)

    @abstractmethod
    def load_and_advance(self, register: Register, pointer: Register, size: int, items: int = 1) -> None:
        """Loads one item of `size` bytes, and moves the pointer past that many items."""

    def load_words_and_advance(self, registers: Sequence[Register], pointer: Register) -> None:
        """The registers must be in order."""
        if len(registers) == 1:
            self.load_and_advance(registers[0], pointer, 4)
        else:
            self.emit("ldmia", WrittenBack(pointer), RegisterList(registers))

    def look_up_byte(self, register: Register, shift: int, table: Pooled) -> None:
        """Replaces the register by the byte at index `register >> shift` of a table in flash."""
        self.shift_right(register, shift)
        self.emit("ldrb", register, Address(self.hold(table), register))
        self.count_flash_reads(1, size=1, scattered=True, window=BYTE_TABLE_ENTRIES)

    @abstractmethod
    def point_at_halfword(self, index: Register, table: Register) -> None:
        """Replaces an index by the address of that halfword of the table."""

    def push(self, registers: Sequence[Register]) -> None:
        """The registers must be in order, and the first ends up on top of the stack."""
        for register in reversed(registers):
            if not self.registers.is_general(register):
                with self.registers.temporary() as low:
                    self.emit("mov", low, register)
                    self.emit("push", RegisterList([low]))
        self.emit("push", RegisterList(filter(self.registers.is_general, registers)))

    def pop(self, registers: Sequence[Register]) -> None:
        """The registers must be general ones, in order."""
        self.emit("pop", RegisterList(registers))
