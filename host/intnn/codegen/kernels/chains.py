"""Multiplying by known constants with shifts and additions, each product built from the last where that is quicker.

A goal is a weighted sum of a few inputs, held as one whole number: input i's weight is shifted up by i * STRIDE.
A chain is the instructions that put a goal in the product's register. It is found before registers are chosen, so it
names input i by the number i, and the product by PRODUCT.
"""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property, lru_cache
from typing import ClassVar, NamedTuple

from intnn.codegen.assembly.instruction import Instruction, instruction_maker
from intnn.codegen.assembly.operands import Register, shifted
from intnn.codegen.assembly.steps import Steps
from intnn.cores.core import InstructionSet
from intnn.cores.timing import Timing
from intnn.cores.usage import Usage

STRIDE = 64  # This is more than the shifts of any chain add up to.
PRODUCT = 9  # No chain has this many inputs.
_SHIFTS = (*range(8), 16)  # These move within a weight, and into the high lane.


class ChainStep(NamedTuple):
    """One instruction whose result goes to the product. `number` is its immediate, or the shift of its last source."""

    mnemonic: str
    sources: tuple[int, ...]
    number: int = 0

    @property
    def is_wide(self) -> bool:
        """Whether it takes 32 bits in Thumb-2 even on low registers."""
        return len(self.sources) == 2 and (self.number > 0 or self.mnemonic == "mul")


AdditionChain = tuple[ChainStep, ...]


class Route(NamedTuple):
    """A way to reach a goal from what the product holds."""

    cycles: int
    wide_instructions: int  # This counts those of its uses that the sign decides, too.
    cycles_afresh: int
    negated: bool  # Whether the product ends up as minus the goal.
    goal: int
    chain: AdditionChain


class SignedPower(NamedTuple):
    shift: int
    negative: bool
    source: int


@lru_cache(maxsize=1 << 14)
def signed_powers(goal: int) -> tuple[SignedPower, ...]:
    """The fewest signed powers of two that add up to the goal (its non-adjacent form), by rising shift."""
    found, place = [], 0
    while goal:
        if goal & 1:
            negative = bool(goal & 2)
            found.append(SignedPower(place % STRIDE, negative, place // STRIDE))
            goal += negative
        goal, place = goal >> 1, place + 1
    return tuple(sorted(found))


def has_both_signs(goal: int) -> bool:
    return len({power.negative for power in signed_powers(goal)}) == 2


class ChainFinder(ABC):
    multiply: ClassVar[str]
    shifts: ClassVar[tuple[int, ...]]  # An addition may shift its last operand by any of these.

    def __init__(self, multiply_cycles: int, inputs: int) -> None:
        self._multiply_cycles, self._inputs = multiply_cycles, inputs
        self.find = lru_cache(maxsize=1 << 16)(self._find)
        self._route_to = lru_cache(maxsize=1 << 16)(self._route)
        self._neighbours = lru_cache(maxsize=1 << 12)(lambda held: dict(self._steps_from(held)) if held else {})

    def tour(self, goals: Mapping[int, int | None]) -> list[Route]:
        """Visits every goal, and each time takes one that is quickest to reach.

        With each goal comes how many more of its uses are wide if it is negated, or None if it may not be. Preferring
        short code can leave a sum of several inputs out of reach, so the dearest goals are then tried first.
        """
        tours = [self._tour(goals, lambda it: (it.cycles, it.wide_instructions, -it.cycles_afresh))]
        if self._inputs > 1 and any(route.cycles > 1 for route in tours[0]):
            tours.append(self._tour(goals, lambda it: (it.cycles, -it.cycles_afresh, it.wide_instructions)))
        return min(tours, key=lambda tour: sum(route.cycles for route in tour))

    def _tour(self, goals: Mapping[int, int | None], preference: Callable[[Route], tuple[int, ...]]) -> list[Route]:
        left, held, routes = dict(goals), 0, []
        while left:
            routes.append(route := min((self._route_to(held, *item) for item in left.items()), key=preference))
            held = -route.goal if route.negated else route.goal
            del left[route.goal]
        return routes

    def _route(self, held: int, goal: int, widened: int | None) -> Route:
        afresh, routes = self.find(0, goal)[0], []
        for negated in (False, True) if widened is not None and has_both_signs(goal) else (False,):
            cycles, chain = self.find(held, -goal if negated else goal)
            wide = sum(step.is_wide for step in chain) + negated * (widened or 0) - min(widened or 0, 0)
            routes.append(Route(cycles, wide, afresh, negated, goal, chain))
        return min(routes)

    def _find(self, held: int, goal: int) -> tuple[int, AdditionChain]:
        """The cycles and the chain, from a product that holds `held`, or from nothing if that is 0."""
        afresh = self._from_nothing(goal)
        chains = [afresh, *self._shortcuts(held, goal, len(afresh))]
        cycles, _, chain = min((len(chain), sum(step.is_wide for step in chain), chain) for chain in chains)
        if 0 < goal < 256 and 1 + self._multiply_cycles < cycles:
            return 1 + self._multiply_cycles, (ChainStep("movs", (), goal), ChainStep(self.multiply, (0, PRODUCT)))
        return cycles, chain

    @abstractmethod
    def _from_nothing(self, goal: int) -> AdditionChain: ...

    def _shortcuts(self, held: int, goal: int, to_beat: int) -> list[AdditionChain]:
        step = self._neighbours(held).get(goal)
        return [(step,)] if step else []

    def _steps_from(self, held: int) -> Iterator[tuple[int, ChainStep]]:
        """Yields each value that one instruction can reach, with that instruction."""
        for step, of_held, of_inputs in self._additions:
            yield of_held * held + of_inputs, step

    @cached_property
    def _additions(self) -> list[tuple[ChainStep, int, int]]:
        """Each addition or subtraction that reads the product. It gives the product times a number, plus a goal."""
        pairs = [pair for index in range(self._inputs) for pair in ((PRODUCT, index), (index, PRODUCT))]
        found = []
        for sources, shift in itertools.product([*pairs, (PRODUCT, PRODUCT)], self.shifts):
            factors = {"adds": (1, 1 << shift), "subs": (1, -1 << shift)}
            if shift:
                factors["rsb"] = (-1, 1 << shift)
            for mnemonic, pair in factors.items():
                terms = list(zip(sources, pair, strict=True))
                of_held = sum(factor for source, factor in terms if source == PRODUCT)
                of_inputs = sum(factor << STRIDE * source for source, factor in terms if source != PRODUCT)
                found.append((ChainStep(mnemonic, sources, shift), of_held, of_inputs))
        return sorted(found, key=lambda it: not it[0].is_wide)  # Of two steps to one value, the later is kept.


class _ByShiftedTerms(ChainFinder):
    """For cores that shift an operand for free. A goal must have a positive power, and a power with no shift."""

    multiply, shifts = "mul", _SHIFTS

    def _from_nothing(self, goal: int) -> AdditionChain:
        first, *rest = signed_powers(goal)
        steps: list[ChainStep] = []
        for power in sorted(rest, key=lambda power: power.negative):
            mnemonic = "subs" if power.negative else "adds"
            if first.negative and not steps:
                mnemonic = "rsb"
            steps.append(ChainStep(mnemonic, (PRODUCT if steps else first.source, power.source), power.shift))
        return tuple(steps)


class _ByHornersRule(ChainFinder):
    """For cores where a shift is an instruction of its own."""

    multiply, shifts = "muls", (0,)

    def _from_nothing(self, goal: int) -> AdditionChain:
        top, *rest = reversed(signed_powers(goal))
        steps = [ChainStep("negs", (top.source,))] if top.negative else []

        def so_far() -> int:
            return PRODUCT if steps else top.source

        shift = top.shift
        for power in rest:
            if shift > power.shift:
                steps.append(ChainStep("lsls", (so_far(),), shift - power.shift))
            steps.append(ChainStep("subs" if power.negative else "adds", (so_far(), power.source)))
            shift = power.shift
        if shift:
            steps.append(ChainStep("lsls", (so_far(),), shift))
        return tuple(steps)

    def _shortcuts(self, held: int, goal: int, to_beat: int) -> list[AdditionChain]:
        """One instruction does so little here that two in a row are worth a search."""
        if (direct := super()._shortcuts(held, goal, to_beat)) or to_beat <= 2:
            return direct
        firsts = self._neighbours(held).items()
        return [(first, last) for middle, first in firsts if (last := self._neighbours(middle).get(goal))]

    def _steps_from(self, held: int) -> Iterator[tuple[int, ChainStep]]:
        yield from super()._steps_from(held)
        yield -held, ChainStep("negs", (PRODUCT,))
        yield from ((held << shift, ChainStep("lsls", (PRODUCT,), shift)) for shift in _SHIFTS[1:])


@lru_cache(maxsize=256)
def chain_finder(timing: Timing, inputs: int) -> ChainFinder:
    multiply, use = Usage("mul", ("r0", "r1", "r0")), Usage("add", ("r2", "r0", "r0"))
    cycles = timing.cycles([multiply, use]) - timing.cycles([use])
    return (_ByShiftedTerms if timing.core.shifts_operands else _ByHornersRule)(cycles, inputs)


@lru_cache(maxsize=1 << 15)
def chain_instructions(
    chain: AdditionChain, inputs: tuple[Register, ...], product: Register, instruction_set: InstructionSet
) -> list[Instruction]:
    make, instructions = instruction_maker(instruction_set), []
    for mnemonic, sources, number in chain:
        registers = [product if source == PRODUCT else inputs[source] for source in sources]
        if len(registers) == 2:
            instructions.append(make(mnemonic, product, registers[0], shifted(registers[1], "lsl", number)))
        elif number:
            instructions.append(make(mnemonic, product, *registers, number))
        else:
            instructions.append(make(mnemonic, product, *registers))
    return instructions


def multiplied(code: Steps, register: Register, factor: int) -> Register:
    """Exchanges the register for one that holds its value times a positive factor."""
    zeros = signed_powers(factor)[0].shift
    if factor >> zeros > 1:
        product = code.registers.take()
        _, chain = chain_finder(code.timing, 1).find(0, factor >> zeros)
        code.place(chain_instructions(chain, (register,), product, code.instruction_set))
        code.registers.release(register)
        register = product
    if zeros:
        code.emit("lsls", register, register, zeros)
    return register
