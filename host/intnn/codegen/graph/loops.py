"""Loops that move pointers through tensors. A body is written for its first pass, in offsets from their starts."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from intnn.codegen.assembly.fragment import Fragment
from intnn.codegen.assembly.memory import Cursor
from intnn.codegen.assembly.operands import Address, Register
from intnn.codegen.assembly.registers import LOW

# The commonest cache holds 1 kB of code, and a loop that passes it by a little misses on every fetch.
CACHED_LOOP_BYTES = 980
READ_ONCE = 2**20  # As the window of a read from flash, this says that no cache will have the data.
_BYTE_REACH = 255  # MOVS holds an index up to this.

Move = tuple[Cursor, int]  # The cursor moves on by that many bytes with each pass.


def argument_cursors(code: Fragment) -> list[Cursor]:
    return [Cursor(code, code.registers.take_from([register])) for register in code.arguments]


def load_code(cursor: Cursor, offset: int, register: Register | None = None) -> Register:
    """Loads an int8 with its sign into that register, or takes one. Thumb-1's LDRSB has its offset in a register."""
    code = cursor.code
    if code.timing.core.few_registers:
        if not 0 <= offset - cursor.position <= _BYTE_REACH:
            cursor.move_to(offset)
        code.constant(register := register or code.registers.take(), offset - cursor.position)
        address = Address(cursor.register, register)
    else:
        address, register = cursor.address(offset, 1), register or code.registers.take(LOW)
    code.emit("ldrsb", register, address)
    return register


@contextmanager
def moving(passes: int, moves: Sequence[Move]) -> Iterator[None]:
    """Goes inside a loop, round all of its body but the test that ends it."""
    starts = [cursor.position for cursor, _ in moves]
    yield
    for (cursor, step), start in zip(moves, starts, strict=True):
        cursor.move_to(start + step)
        cursor.position = start + passes * step


@contextmanager
def stepping(code: Fragment, passes: int, *moves: Move, counter: Register | None = None) -> Iterator[None]:
    """`moves` must name every cursor that the body uses. A `counter` is an argument that already holds `passes`."""
    if counter:
        with code.repeated(passes):
            with moving(passes, moves):
                yield
            code.emit("subs", counter, 1)
    elif passes > 1:
        with code.loop(passes), moving(passes, moves):
            yield
    else:
        yield


def in_batches(code: Fragment, count: int, batch: int, *moves: Move) -> Iterator[range]:
    """Yields the items to write code for: one batch inside a loop, and then the rest. Each move is for one item."""
    passes = count // batch if count >= 2 * batch else 0
    if passes:
        with stepping(code, passes, *((cursor, step * batch) for cursor, step in moves)):
            yield range(batch)
    if rest := range(passes * batch, count):
        yield rest


class ParkedCursor(Cursor):
    """It waits in the stack frame while the sums need its register. Its loops end when it reaches a known address."""

    MOST_LOOPS = 4
    FRAME_BYTES = 4 + 4 * MOST_LOOPS  # These are the first of the frame.

    def __init__(self, code: Fragment, register: Register) -> None:
        super().__init__(code, register)
        self._parked_at: int | None = None
        self._depth = 0

    def park(self) -> None:
        self._save()
        self.code.registers.release(self.register)

    def fetch(self) -> None:
        self.code.emit("ldr", self.code.registers.take_from([self.register]), self.code.slot(0))

    def _save(self) -> None:
        if self._parked_at != self.position:
            self.code.emit("str", self.register, self.code.slot(0))
            self._parked_at = self.position

    @contextmanager
    def loop(self, passes: int, step: int, *moves: Move, end: Register | None = None) -> Iterator[None]:
        """The cursor is in its register at both ends of the body. An argument may give its address at the `end`."""
        if passes == 1 and not end:
            yield
            return
        code, start = self.code, self.position
        self._depth += 1
        slot = code.slot(4 * self._depth)
        if not end:
            end = code.registers.take()
            code.constant(end, passes * step)
            code.add(end, self.register)
        code.emit("str", end, slot)
        code.registers.release(end)
        with code.repeated(passes):
            self._parked_at = None
            with moving(passes, [(self, step), *moves]):
                yield
            with code.registers.temporary() as limit:
                code.emit("ldr", limit, slot)
                code.emit("cmp", self.register, limit)
        self._parked_at, self.position = None, start + passes * step
        self._depth -= 1
