"""The C that calls graph kernels: its loops, and the names of its functions and tables."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from intnn.codegen.assembly.encoding import rounded_to_words
from intnn.codegen.assembly.function import Function
from intnn.codegen.assembly.instruction import Instruction
from intnn.codegen.assembly.operands import Label, Operand, Pooled
from intnn.codegen.graph.kernel import GraphKernel, Invocation, Pass, Pointer, input_area
from intnn.codegen.routine import Routine, Step
from intnn.codegen.text import initializer

_WITH_LABELS = (Label, Pooled)


class CallLoop(NamedTuple):
    """With each pass, every argument of every call moves on by its step."""

    calls: Pass
    steps: tuple[tuple[int, ...], ...]
    passes: int


class Identities:
    """Tells which functions have the same code."""

    def __init__(self) -> None:
        self._known: dict[int, tuple[Function, int]] = {}  # It keeps each function, so that no other gets its id.
        self._numbers: dict[Hashable, int] = {}

    def __call__(self, function: Function) -> int:
        if id(function) not in self._known:
            number = self._numbers.setdefault(_code_of(function), len(self._numbers))
            self._known[id(function)] = function, number
        return self._known[id(function)][1]


def _code_of(function: Function) -> Hashable:
    labels = [*(block.label for block in function.blocks), *function.tables]

    def plain(operand: Operand) -> Hashable:
        if isinstance(operand, Pooled) and operand.label:
            return operand.value, labels.index(operand.label)
        return labels.index(operand) if isinstance(operand, Label) else operand

    def outline(it: Instruction) -> Hashable:
        """Only a last operand can name a label."""
        if it.operands and isinstance(it.operands[-1], _WITH_LABELS):
            return it.mnemonic, *map(plain, it.operands)
        return it.mnemonic, it.operands

    blocks = ((block.aligned, *map(outline, block.instructions)) for block in function.blocks)
    return *blocks, *function.tables.values()


def loops_of(kernel: GraphKernel, identity: Identities) -> list[CallLoop]:
    loops: list[CallLoop] = []
    previous: Pass = ()
    for calls in kernel.passes:
        steps = _steps_between(previous, calls, identity) if loops else None
        if steps is not None and (loops[-1].passes == 1 or loops[-1].steps == steps):
            loops[-1] = CallLoop(loops[-1].calls, steps, loops[-1].passes + 1)
        else:
            loops.append(CallLoop(calls, tuple((0,) * len(call.arguments) for call in calls), 1))
        previous = calls
    return loops


def _steps_between(one: Pass, other: Pass, identity: Identities) -> tuple[tuple[int, ...], ...] | None:
    """None unless the two make the same calls on the same areas."""

    def outline(calls: Pass) -> list[Hashable]:
        return [(identity(it.function), *(isinstance(at, Pointer) and at.area for at in it.arguments)) for it in calls]

    if outline(one) != outline(other):
        return None
    return tuple(
        tuple(_number(after) - _number(before) for before, after in zip(first.arguments, second.arguments, strict=True))
        for first, second in zip(one, other, strict=True)
    )


def _number(argument: Pointer | int) -> int:
    return argument.offset if isinstance(argument, Pointer) else argument


def tables_of(calls: Iterable[Invocation]) -> Iterator[bytes]:
    for call in calls:
        yield from (it.area for it in call.arguments if isinstance(it, Pointer) and isinstance(it.area, bytes))


class Driver:
    """Gives a routine's kernels as C text. Every argument is passed as a uintptr_t."""

    def __init__(self, name: str, routine: Routine) -> None:
        self.routine, self._identity = routine, Identities()
        self._loops = {step.number: loops_of(step.kernel, self._identity) for step in routine.steps if step.kernel}
        calls = [call for loops in self._loops.values() for loop in loops for call in loop.calls]
        distinct = {self._identity(call.function): call for call in calls}
        self._function_names = {key: f"{name}_kernel{number}" for number, key in enumerate(distinct, 1)}
        tables = dict.fromkeys(tables_of(calls))
        self._table_names = {table: f"{name}_constants{number}" for number, table in enumerate(tables, 1)}
        self._calls = list(distinct.values())

    def definitions(self) -> Iterator[str]:
        prototypes = (
            f"void {self._name_of(it)}({', '.join(['uintptr_t'] * len(it.arguments))});" for it in self._calls
        )
        yield "\n".join(['#ifdef __cplusplus\nextern "C" {\n#endif', *prototypes, "#ifdef __cplusplus\n}\n#endif"])
        yield from (call.function.definition(self._name_of(call)) for call in self._calls)
        for table, name in self._table_names.items():
            words = np.frombuffer(table.ljust(rounded_to_words(len(table)), b"\0"), "<u4").tolist()
            yield f"static const uint32_t {name}[{len(words)}] = {initializer(map(hex, words), 8)};"

    def loops(self, step: Step) -> Iterator[tuple[int, list[str]]]:
        """Each loop's count, and the statements of its body. The counter is called `pass`."""
        for loop in self._loops[step.number]:
            yield loop.passes, [self._statement(step, *it) for it in zip(loop.calls, loop.steps, strict=True)]

    def _name_of(self, call: Invocation) -> str:
        return self._function_names[self._identity(call.function)]

    def _statement(self, step: Step, call: Invocation, steps: Sequence[int]) -> str:
        arguments = (
            self._address(step, it) + _term(move, " * pass") for it, move in zip(call.arguments, steps, strict=True)
        )
        return f"{self._name_of(call)}({', '.join(arguments)});"

    def _address(self, step: Step, argument: Pointer | int) -> str:
        if isinstance(argument, int):
            return f"{argument % 2**32}u"
        area, offset = argument
        if isinstance(area, bytes):
            return f"(uintptr_t){self._table_names[area]}{_term(offset)}"
        if area == "scratch":
            return f"(uintptr_t)arena{_term(step.scratch_offset + offset)}"
        place = {"output": step.output, **{input_area(index): it for index, it in enumerate(step.inputs)}}[area]
        return f"(uintptr_t)&{place.at('0')}{_term(offset)}"


def _term(value: int, factor: str = "") -> str:
    return f" {'+' if value > 0 else '-'} {abs(value)}u{factor}" if value else ""
