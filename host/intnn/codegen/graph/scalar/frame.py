"""Words of the stack frame that hold what there are no registers for, and small steps that Thumb-1 lacks."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from intnn.codegen.assembly.fragment import Fragment
from intnn.codegen.assembly.memory import Cursor
from intnn.codegen.assembly.operands import Address, Register
from intnn.codegen.assembly.registers import LOW, in_order
from intnn.cores.core import Core


def is_scalar(core: Core) -> bool:
    return core.instruction_set != "arm" and not core.simd


@dataclass(frozen=True)
class FrameWord:
    code: Fragment
    offset: int

    @property
    def address(self) -> Address:
        return self.code.slot(self.offset)

    def load(self) -> Register:
        """The caller releases the register."""
        register = self.code.registers.take(LOW)
        self.code.emit("ldr", register, self.address)
        return register

    def store(self, register: Register) -> None:
        """This releases the register."""
        self.code.emit("str", register, self.address)
        self.code.registers.release(register)

    def assign(self, source: "FrameWord", plus: int = 0) -> None:
        register = source.load()
        self.code.add_constant(register, plus)
        self.store(register)

    def add(self, amount: int) -> None:
        if amount:
            self.assign(self, amount)


class StackFrame:
    """Hands out the words of a function's frame. The first hold its arguments."""

    def __init__(self, code: Fragment) -> None:
        self.code, self._size = code, 0
        self.arguments = [self.variable() for _ in code.arguments]
        for variable, register in zip(self.arguments, code.arguments, strict=True):
            variable.store(code.registers.take_from([register]))

    def variable(self) -> FrameWord:
        self._size += 4
        return FrameWord(self.code, self._size - 4)

    @contextmanager
    def loop(self, passes: int, count: FrameWord | None = None) -> Iterator[None]:
        """Leaves every register to the body. If the passes come in a `count`, one function serves any number."""
        if count:
            counter = self.variable()
            counter.assign(count)
            with self.code.repeated(passes):
                yield
                register = counter.load()
                self.code.emit("subs", register, 1)
                counter.store(register)
        elif passes > 1:
            with self.code.loop(passes, self.variable().offset):
                yield
        else:
            yield


@contextmanager
def taken(code: Fragment, count: int) -> Iterator[list[Register]]:
    """Some registers, in the order in which one instruction loads them."""
    registers = in_order(code.registers.take(LOW) for _ in range(count))
    yield registers
    code.registers.release(*registers)


def codes_in_flash(table: Cursor, count: int) -> Iterator[Register]:
    """Yields a register with each signed byte in turn, for the caller to release. It reads a word at a time."""
    code = table.code
    with code.registers.temporary() as word:
        for index in range(count):
            if index % 4 == 0:
                code.load_and_advance(word, table.register, 4)
                code.count_flash_reads(1)
            register = code.registers.take(LOW)
            if index % 4:
                code.extract_signed(register, word, 8 * (index % 4), 8)
            else:
                code.emit("sxtb", register, word)
            yield register
