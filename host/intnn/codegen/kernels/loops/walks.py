"""The ways to go over the inputs of a chunk, once for each block of neurons.

A column is the words that hold one block's weights for one input, or for a few. A block's columns follow each other in
flash, and a walk leaves the pointer to them just past the last, where the next block's begin.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from itertools import chain
from math import ceil, gcd
from typing import ClassVar, NamedTuple

from intnn.codegen.assembly.fragment import Fragment
from intnn.codegen.assembly.operands import Address, Register, RegisterList, WrittenBack
from intnn.codegen.assembly.registers import HIGH, LOW, in_order
from intnn.codegen.assembly.steps import LOADS
from intnn.codegen.kernels.task import ZERO_SHARE, LayerTask
from intnn.cores.core import Core
from intnn.model.ops.dense import MAX_WEIGHT

# The subroutine's arguments. It pushes all but the weights, and so finds them in these words of the stack.
SOURCE, WEIGHTS, SOURCE_END, SUMS, SUMS_END, STAGED, SPARE = LOW[:7]
PUSHED = (SOURCE, SOURCE_END, SUMS, SUMS_END, STAGED, SPARE)
SLOTS = {register: Address("sp", 4 * index) for index, register in enumerate(PUSHED)}

_MOST_LISTED = 128  # The list then takes 1 KB of stack. A longer one would save under 2% of the time.
_MOST_SHIFTED = 256
ENTRY_BYTES = 8
_LISTED_PER_PASS = 4


class Chunk(NamedTuple):
    """The inputs of one call of the subroutine."""

    inputs: int
    item_bytes: int
    column_words: int


Column = tuple[Register, Iterator[Register]]  # This is what the weights multiply, and then each word of them.


@dataclass(frozen=True)
class Walk(ABC):
    unroll: int  # Each pass of the loop takes this many columns.

    name: ClassVar[str]
    turns: ClassVar[int] = 1  # A block goes over the inputs this many times, each with a share of its neurons.

    @property
    def most_inputs(self) -> int | None:
        return None

    @abstractmethod
    def step(self, inputs: int) -> int:
        """In a layer with so many inputs, the length of every chunk must be a multiple of this."""

    def staged_bytes(self, inputs: int) -> int:
        """The room that `stage` needs."""
        return 0

    @abstractmethod
    def stage(self, code: Fragment, chunk: Chunk, step: int, total: Register) -> None:
        """Runs once for the chunk, with the arguments still in their registers, and adds each code to `total`."""

    def around_blocks(self, code: Fragment) -> AbstractContextManager[None]:
        """Encloses the loop over the blocks."""
        return nullcontext()

    @abstractmethod
    def columns(self, code: Fragment, chunk: Chunk, spare: int, turn: int) -> Iterator[Column]:
        """Writes the loop, while the caller multiplies each column with that many spare registers."""


@dataclass(frozen=True)
class InOrder(Walk):
    """Every input, straight from the layer's source."""

    width: int = 1  # A column is for this many inputs, which one load brings.

    name = "in order"
    start_slot: ClassVar[Address] = SLOTS[SOURCE]
    end_slot: ClassVar[Address] = SLOTS[SOURCE_END]

    def step(self, inputs: int) -> int:
        return self.unroll * self.width

    def stage(self, code: Fragment, chunk: Chunk, step: int, total: Register) -> None:
        for item in each_code(code, chunk, step):
            code.add(total, item)

    def columns(self, code: Fragment, chunk: Chunk, spare: int, turn: int) -> Iterator[Column]:
        size, source, factor = self.width * chunk.item_bytes, code.registers.take(LOW), code.registers.take(LOW)
        code.emit("ldr", source, self.start_slot)
        with word_registers(code, chunk, spare) as words:
            end = code.registers.take() if code.registers.spare > spare else None
            if end:
                code.emit("ldr", end, self.end_slot)
            # Each load after the first of a run saves a cycle, so two columns are loaded together if they can be.
            # That uses up the low registers, and so is not done where the multiplies need spare ones.
            paired = code.timing.overlaps_loads and self.unroll > 1 and not spare and code.registers.spare > len(words)
            second = [code.registers.take(LOW) for _ in range(1 + len(words))] if paired else []
            holders = [[factor, *words], second] if paired else [[factor, *words]]
            with code.repeated(chunk.inputs // self.step(chunk.inputs)):
                for start in range(0, self.unroll, len(holders)):
                    yield from self._loaded_together(code, chunk, source, range(start, self.unroll), holders)
                if not end:
                    code.emit("ldr", factor, self.end_slot)
                pass_columns(code, chunk, self.unroll)
                code.add_constant(source, self.unroll * size)
                code.emit("cmp", source, end or factor)
        code.registers.release(source, factor, *second, *filter(None, [end]))

    def _loaded_together(
        self, code: Fragment, chunk: Chunk, source: Register, indexes: range, holders: Sequence[Sequence[Register]]
    ) -> Iterator[Column]:
        """Each holder has the registers for one column: its factor, and then its words."""
        loaded = []
        for index, (factor, *words) in zip(indexes, holders, strict=False):
            self.load(code, factor, source, self.width * chunk.item_bytes, index)
            column = load_column(code, chunk, words, index)
            loaded.append((factor, chain([next(column)], column)))
        for index, (factor, words_in_turn) in zip(indexes, loaded, strict=False):
            self.after_loads(code, factor, index)
            yield factor, words_in_turn

    def load(self, code: Fragment, factor: Register, source: Register, size: int, index: int) -> None:
        code.emit(LOADS[size], factor, Address(source, index * size))

    def after_loads(self, code: Fragment, factor: Register, index: int) -> None:
        """Any work on the factor comes after the first loads of weights, so that those overlap its own."""


@dataclass(frozen=True)
class Shifting(InOrder):
    """The same for int8 codes, by way of a short copy that has 128 added to each."""

    start_slot, end_slot = SLOTS[STAGED], SLOTS[SOURCE]

    @property
    def most_inputs(self) -> int:
        return _MOST_SHIFTED

    def staged_bytes(self, inputs: int) -> int:
        return inputs

    def stage(self, code: Fragment, chunk: Chunk, step: int, total: Register) -> None:
        with code.registers.temporary(LOW) as sign:
            code.constant(sign, 128)
            for index, item in enumerate(each_code(code, chunk, step)):
                code.emit("eors", item, sign)
                code.emit("strb", item, Address(STAGED, index))
                code.add(total, item)
                if index + 1 == step:
                    code.add_constant(STAGED, step)
        code.emit("str", STAGED, self.end_slot)


@dataclass(frozen=True)
class NonZero(Walk):
    """Only the inputs that are not 0, so that the other columns are never read from flash.

    Each entry of their list is a code, and how far the pointer must move to reach its column. After the last comes a
    distance of -1. Adding that carries, which ends the loop with no register to count in. In place of a code, it has
    the distance that is then left to the next block.
    """

    name = "skips zeros"

    @property
    def most_inputs(self) -> int:
        return _MOST_LISTED

    def step(self, inputs: int) -> int:
        return gcd(inputs, _LISTED_PER_PASS) if self.unroll > 1 else 1

    def staged_bytes(self, inputs: int) -> int:
        return ENTRY_BYTES * (inputs + 1)

    def stage(self, code: Fragment, chunk: Chunk, step: int, total: Register) -> None:
        distance = code.registers.take_from([LOW[-1]])  # It must follow the code, for the two to be stored at once.
        code.constant(distance, 0)
        if passed := _passed_by_loading(code, chunk):  # The distance after an entry then starts below zero.
            code.constant(after_a_column := code.registers.take_from(HIGH), -passed)
        with code.registers.temporary() as item:
            entry = RegisterList([item, distance])
            for _ in each_non_zero(
                code, chunk, step, item, lambda: code.add_constant(distance, 4 * chunk.column_words)
            ):
                code.emit("stmia", WrittenBack(STAGED), entry)
                code.add(total, item)
                if passed:
                    code.emit("mov", distance, after_a_column)
                else:
                    code.constant(distance, 0)
            code.emit("adds", item, distance, 1)
            code.emit("subs", distance, distance, item)
            code.emit("stmia", WrittenBack(STAGED), entry)
        code.registers.release(distance, *([after_a_column] if passed else []))

    def columns(self, code: Fragment, chunk: Chunk, spare: int, turn: int) -> Iterator[Column]:
        entries, factor = code.registers.take(LOW), code.registers.take(LOW)
        code.emit("ldr", entries, SLOTS[STAGED])
        with word_registers(code, chunk, spare) as words:

            def next_entry() -> None:
                code.load_words_and_advance([factor, words[0]], entries)
                code.emit("adds", WEIGHTS, WEIGHTS, words[0])

            next_entry()
            expected = chunk.inputs * (1 - ZERO_SHARE) / self.unroll
            with code.left_early() as done:
                code.emit("bcs", done)
                with code.repeated(ceil(chunk.inputs / self.unroll), expected, condition="cc"):
                    for index in range(self.unroll):
                        if index:
                            code.emit("bcs", done)
                        yield factor, load_column(code, chunk, words, 0, scattered=True)
                        next_entry()
        code.add(WEIGHTS, factor)
        code.registers.release(entries, factor)


def each_code(code: Fragment, chunk: Chunk, step: int) -> Iterator[Register]:
    """Writes a loop over the chunk's codes, and yields a register with each of a pass."""
    items = [code.registers.take(LOW) for _ in range(min(step, 2))]  # Neighbouring loads overlap.
    with code.repeated(chunk.inputs // step):
        for start in range(0, step, len(items)):
            for index, item in zip(range(start, step), items, strict=False):
                code.emit(LOADS[chunk.item_bytes], item, Address(SOURCE, index * chunk.item_bytes))
            yield from items[: step - start]
        _next_pass(code, step * chunk.item_bytes)
    code.registers.release(*items)


def each_non_zero(
    code: Fragment, chunk: Chunk, step: int, item: Register, next_column: Callable[[], None]
) -> Iterator[None]:
    """Writes a loop over the chunk's codes, and yields wherever `item` holds one that is not 0."""
    with code.repeated(chunk.inputs // step):
        for index in range(step):
            code.emit(LOADS[chunk.item_bytes], item, Address(SOURCE, index * chunk.item_bytes))
            with code.skipped_if_zero(item, ZERO_SHARE):
                yield
            next_column()
        _next_pass(code, step * chunk.item_bytes)


def _next_pass(code: Fragment, distance: int) -> None:
    code.add_constant(SOURCE, distance)
    code.emit("cmp", SOURCE, SOURCE_END)


@contextmanager
def word_registers(code: Fragment, chunk: Chunk, spare: int) -> Iterator[Sequence[Register]]:
    """As many as a column has words, if there are enough, so that its loads overlap."""
    count = max(min(chunk.column_words, code.registers.spare - spare), 1)
    words = in_order(code.registers.take(LOW) for _ in range(count))
    yield words
    code.registers.release(*words)


def _passed_by_loading(code: Fragment, chunk: Chunk) -> int:
    """How far loading a column moves the pointer. LDM moves it, and is quicker where single loads do not overlap."""
    return 0 if code.timing.overlaps_loads else 4 * chunk.column_words


def pass_columns(code: Fragment, chunk: Chunk, count: int) -> None:
    """Leaves the pointer just past that many columns, which have all been loaded."""
    code.add_constant(WEIGHTS, count * (4 * chunk.column_words - _passed_by_loading(code, chunk)))


def load_column(
    code: Fragment, chunk: Chunk, words: Sequence[Register], column: int, scattered: bool = False
) -> Iterator[Register]:
    for start in range(0, chunk.column_words, len(words)):
        batch = words[: chunk.column_words - start]
        if _passed_by_loading(code, chunk):
            code.load_words_and_advance(batch, WEIGHTS)
        else:
            for index, word in enumerate(batch, column * chunk.column_words + start):
                code.emit("ldr", word, Address(WEIGHTS, 4 * index))
        code.count_flash_reads(len(batch), scattered=scattered and not start)
        yield from batch


def walks(task: LayerTask, core: Core) -> Iterator[Walk]:
    """Those that are worth trying. To go in order, SMLAD is quicker wherever its digits hold the weights and sums."""
    if not core.simd or task.max_weight > MAX_WEIGHT or task.top_code >= 2**12:
        in_order_walk = Shifting if task.signed_inputs else InOrder
        # An unroll that divides the inputs saves a call for the rest.
        dividing = [count for count in (4, 5, 3, 6, 7, 8) if task.source.length % count == 0] or [4]
        yield from map(in_order_walk, sorted({1, dividing[0], max(dividing)}))
    if task.after_relu:
        yield from map(NonZero, (1, 2, 4))
