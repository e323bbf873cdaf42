"""A stretch of a function under construction, with the stack, the data and the subroutines that it needs."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, cached_property

from intnn.codegen.assembly.blocks import BasicBlock, cycles_without_waits, flash_of, with_callees
from intnn.codegen.assembly.cost import Replay, warm_cycles
from intnn.codegen.assembly.encoding import rounded_to_words
from intnn.codegen.assembly.operands import Address, Label, Operand, Register, RegisterList
from intnn.codegen.assembly.steps import Steps
from intnn.cores.timing import Timing


@dataclass(frozen=True)
class Shared:
    """A subroutine or a table, which a function holds once however many of its fragments use it."""

    name: str
    blocks: tuple[BasicBlock, ...] = field(default=(), compare=False)
    data: bytes = b""

    @property
    def label(self) -> Label:
        return _shared_label(self.name)

    @cached_property
    def code_bytes(self) -> int:
        return flash_of(self.blocks)

    @property
    def flash(self) -> int:
        return self.code_bytes + len(self.data)

    def matches(self, other: "Shared") -> bool:
        """Whether either can stand for the other. Each has labels of its own, so those are not compared."""
        return self.data == other.data and self._without_labels() == other._without_labels()

    def _without_labels(self) -> list[tuple[Operand, ...]]:
        return [
            (instruction.mnemonic, *(operand for operand in instruction.operands if not isinstance(operand, Label)))
            for block in self.blocks
            for instruction in block.instructions
        ]


@cache
def _shared_label(name: str) -> Label:
    return Label()


class Fragment(Steps):
    """`new_fragment` makes one for a core. The fragments of a function share one stack frame, and no registers."""

    def __init__(self, timing: Timing, arguments: int = 0) -> None:
        super().__init__(timing, arguments)
        self.data, self.data_label = bytearray(), Label()
        self.data_alignment = 4
        self.data_gaps: list[range] = []  # These bytes of the data are never read.
        self.shared: set[Shared] = set()
        self.saved_arguments: set[int] = set()  # The function's entry copies argument i to the frame's word i.
        self.frame_bytes = 0
        self.pushed_bytes = 0  # The code has pushed this much below the frame, and pops it before the fragment ends.
        self._counter_slots: set[int] = set()

    @property
    def cycles(self) -> float:
        """The expected cycles with warm caches, if it and the subroutines that it calls were the whole call."""
        waits = warm_cycles(*self.replay.waits(self.timing), self.flash, self.code_bytes, self.timing)
        return self.cycles_without_waits + float(waits)

    @property
    def cycles_without_waits(self) -> float:
        return cycles_without_waits(with_callees(self.blocks), self.timing)

    @cached_property
    def replay(self) -> Replay:
        """It remembers what it finds, so ask for it only once the code is complete."""
        return Replay(self.blocks, len(self.data))

    @property
    def code_bytes(self) -> int:
        """Those of its own instructions and literal pools."""
        return flash_of(self.blocks)

    @property
    def flash(self) -> int:
        """The bytes of its code and data, without what is shared."""
        return self.code_bytes + rounded_to_words(len(self.data)) + self.data_alignment - 4

    def reserve(self, frame_bytes: int) -> None:
        self.frame_bytes = max(self.frame_bytes, rounded_to_words(frame_bytes))

    def slot(self, offset: int) -> Address:
        """The word at that offset in the stack frame."""
        self.reserve(offset + 4)
        return Address("sp", offset + self.pushed_bytes)

    def skip_data_to(self, offset: int) -> None:
        self.data_gaps.append(gap := range(len(self.data), offset))
        self.data += bytes(len(gap))

    def share_table(self, name: str, data: bytes) -> Label:
        table = Shared(name, data=data)
        self.shared.add(table)
        return table.label

    @contextmanager
    def subroutine(self, name: str, pushed: Sequence[Register] = ()) -> Iterator[None]:
        """Calls the instructions within, which must be the same wherever that name is used.

        If it keeps some low registers `pushed` while they run, it keeps lr there too, and they may use that.
        """
        link, runs = self.registers.take_from(["lr"]), self._block.runs
        self.emit("bl", _shared_label(name))
        self._block.jumps = runs
        caller, start = self._block, len(self.blocks)
        self._start_block(runs, _shared_label(name))
        if pushed:
            self.emit("push", RegisterList([*pushed, link]))
            self.registers.release(link)
            yield
            self.emit("pop", RegisterList([*pushed, "pc"]))
        else:
            yield
            self.emit("bx", link)
            self.registers.release(link)
        self._block.jumps = runs
        caller.callee = tuple(self._cut(start, runs))
        routine = Shared(name, caller.callee)
        if any(item == routine and not item.matches(routine) for item in self.shared):
            raise ValueError(f"two different subroutines are both called {name!r}")
        self.shared.add(routine)

    @contextmanager
    def loop(self, passes: int, counter_slot: int | None = None) -> Iterator[None]:
        """Counts the passes in a register or, to leave every register to the body, in that word of the frame."""
        self.registers.arguments.clear()  # A second pass would not find them in their registers.
        counter = self.registers.take()
        self.constant(counter, passes)
        if counter_slot is None:
            with self.repeated(passes):
                yield
                self.emit("subs", counter, 1)
            self.registers.release(counter)
            return
        if counter_slot in self._counter_slots:
            raise ValueError(f"an outer loop already counts in the slot at {counter_slot}")
        self._counter_slots.add(counter_slot)
        self.emit("str", counter, self.slot(counter_slot))
        self.registers.release(counter)
        with self.repeated(passes):
            yield
            with self.registers.temporary() as counter:
                self.emit("ldr", counter, self.slot(counter_slot))
                self.emit("subs", counter, 1)
                self.emit("str", counter, self.slot(counter_slot))
        self._counter_slots.remove(counter_slot)
