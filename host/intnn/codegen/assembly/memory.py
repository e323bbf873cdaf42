"""Arrays in RAM, and reaching their items with the short offsets that instructions have."""

from dataclasses import dataclass

from intnn.codegen.assembly.encoding import MOST_SP_OFFSET, greatest_offset, reaches
from intnn.codegen.assembly.fragment import Fragment
from intnn.codegen.assembly.operands import Address, Register
from intnn.codegen.assembly.registers import ARGUMENTS, LOW
from intnn.codegen.assembly.steps import LOADS, STORES


@dataclass
class Cursor:
    """A register that points `position` bytes into an array, and moves when an item is out of its reach."""

    code: Fragment
    register: Register
    position: int = 0

    def load(self, register: Register, offset: int, size: int) -> None:
        """Loads the unsigned item of `size` bytes that lies `offset` bytes into the array."""
        self.code.emit_load(LOADS[size], register, self.address(offset, size))

    def store(self, register: Register, offset: int, size: int) -> None:
        self.code.emit(STORES[size], register, self.address(offset, size))

    def address(self, offset: int, size: int) -> Address:
        if not reaches(offset - self.position, size, self.register, self.code.instruction_set):
            self.move_to(offset)
        return Address(self.register, offset - self.position)

    def move_to(self, position: int) -> None:
        self.code.add_constant(self.register, position - self.position)
        self.position = position

    def close(self) -> None:
        if self.register != "sp":
            self.code.registers.release(self.register)


@dataclass(frozen=True)
class Array:
    """Lies at `offset` in the stack frame or, if it is `indirect`, wherever the word at that offset points."""

    offset: int
    item_bytes: int
    length: int
    indirect: bool = False
    argument_index: int | None = None

    @classmethod
    def argument(cls, index: int, item_bytes: int, length: int) -> "Array":
        """What the function's argument points to. The frame's word of the same index keeps that pointer."""
        return cls(4 * index, item_bytes, length, indirect=True, argument_index=index)

    @property
    def size(self) -> int:
        return self.item_bytes * self.length

    def open(self, code: Fragment) -> Cursor:
        """The quickest way in, which may be the stack pointer itself."""
        offset = self.offset + code.pushed_bytes
        if self.indirect or offset + self.size > greatest_offset(self.item_bytes, "sp", code.instruction_set):
            return self.point_at(code)
        code.reserve(self.offset + self.size)
        return Cursor(code, "sp", -offset)

    def point_at(self, code: Fragment, register: Register | None = None) -> Cursor:
        """A cursor at the array's start, with a register of its own: the low one that is named, or else any."""
        if self.argument_index is not None:
            argument = ARGUMENTS[self.argument_index]
            if argument in code.registers.arguments and register in (None, argument):
                return Cursor(code, code.registers.take_from([argument]))
            code.saved_arguments.add(self.argument_index)
        register = code.registers.take_from([register]) if register else code.registers.take(LOW)
        offset = self.offset + code.pushed_bytes
        code.reserve(self.offset + (4 if self.indirect else self.size))
        if offset > MOST_SP_OFFSET:
            code.constant(register, offset)
            code.add(register, "sp")
            if self.indirect:
                code.emit("ldr", register, Address(register))
        elif self.indirect:
            code.emit("ldr", register, Address("sp", offset))
        else:
            code.emit("add", register, "sp", offset)
        return Cursor(code, register)
