"""Adding a few inputs, times weights that are spelled out in the instructions, to a block's accumulators."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from intnn.codegen.assembly.encoding import WORD_MASK
from intnn.codegen.assembly.operands import Pooled, Register, Shift
from intnn.codegen.assembly.registers import LOW
from intnn.codegen.assembly.steps import Steps
from intnn.codegen.kernels.chains import STRIDE, chain_finder, chain_instructions, signed_powers


class _ProductUse(NamedTuple):
    accumulator: Register
    shift: Shift
    subtract: bool


_Uses = dict[int, list[_ProductUse]]  # The key is the goal that is used.
_UNSHIFTED = Shift("lsl", 0)


def add_terms(code: Steps, inputs: Sequence[Register], terms: Iterable[tuple[Register, int]]) -> None:
    """Each term is an accumulator and a goal, as in chains.py. Those alike but for sign and shift share a product."""
    core = code.timing.core
    uses = _shifted_uses(terms) if core.shifts_operands else _exact_uses(code, terms)
    for index, register in enumerate(inputs):
        _add(code, register, uses.pop(1 << STRIDE * index, ()))
    if not uses:
        return
    with code.registers.temporary() as product:
        if len(inputs) == 1 and core.halfword_multiply:
            _multiply_unshared(code, inputs[0], product, uses)
        widened = {goal: _widened_by_negating(own) if core.shifts_operands else None for goal, own in uses.items()}
        for route in chain_finder(code.timing, len(inputs)).tour(widened):
            code.place(chain_instructions(route.chain, tuple(inputs), product, code.instruction_set))
            _add(code, product, uses[route.goal], route.negated)


def _widened_by_negating(uses: Iterable[_ProductUse]) -> int:
    """Thumb-2 adds to a high register in 16 bits, but needs 32 to subtract. Behind slow flash, bytes are time."""
    return sum(-1 if use.subtract else 1 for use in uses if not use.shift.bits and use.accumulator not in LOW)


def _add(code: Steps, product: Register, uses: Iterable[_ProductUse], negated: bool = False) -> None:
    for accumulator, shift, subtract in uses:
        if subtract != negated:
            code.subtract(accumulator, product, shift)
        else:
            code.add(accumulator, product, shift)


def _multiply_unshared(code: Steps, factor: Register, spare: Register, uses: _Uses) -> None:
    """Takes out the terms that share nothing, since no chain is quicker than a one-cycle multiply-add."""
    weights = []
    for goal in [goal for goal, (use, *others) in uses.items() if not others and goal << use.shift.bits < 256]:
        ((accumulator, shift, subtract),) = uses.pop(goal)
        weights.append((accumulator, (-goal if subtract else goal) << shift.bits))
    # Where a load takes one cycle and can be moved ahead of its use, one word from the pool brings two weights.
    loads_pairs = code.timing.load_delay > 0
    while weights:
        accumulator, weight = weights.pop()
        if loads_pairs and weights:
            other, other_weight = weights.pop()
            code.emit_load("ldr", spare, Pooled((other_weight << 16 | weight & 0xFFFF) & WORD_MASK))
            code.emit("smlatb", other, spare, factor, other)
        elif weight < 0 and code.timing.core.simd:  # A negative constant would take a wide instruction.
            code.constant(spare, -weight)
            code.emit("mls", accumulator, spare, factor, accumulator)
            continue
        else:
            code.constant(spare, weight)
        code.emit("smlabb", accumulator, spare, factor, accumulator)


@lru_cache(maxsize=1 << 14)
def _without_sign_and_shift(goal: int) -> tuple[int, Shift, bool]:
    shift = signed_powers(goal)[0].shift
    return abs(goal) >> shift, Shift("lsl", shift), goal < 0


def _shifted_uses(terms: Iterable[tuple[Register, int]]) -> _Uses:
    uses = defaultdict(list)
    for accumulator, goal in terms:
        if goal:
            reduced, shift, negative = _without_sign_and_shift(goal)
            uses[reduced].append(_ProductUse(accumulator, shift, negative))
    return uses


def _exact_uses(code: Steps, terms: Iterable[tuple[Register, int]]) -> _Uses:
    """With no free shifts, only the sign can be shared. High registers cannot subtract, so they choose signs first."""
    uses: _Uses = defaultdict(list)
    for accumulator, goal in reversed(list(terms)):
        if goal:
            subtract = code.registers.is_general(accumulator) and goal not in uses and (goal < 0 or -goal in uses)
            uses[-goal if subtract else goal].append(_ProductUse(accumulator, _UNSHIFTED, subtract))
    return uses
