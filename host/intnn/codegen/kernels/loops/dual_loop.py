"""SMLAD in a loop: two inputs at a time, with the weights packed as digits.py describes."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from math import ceil
from typing import TypeVar

import numpy as np

from intnn.codegen.assembly.fragment import Fragment
from intnn.codegen.assembly.memory import Array
from intnn.codegen.assembly.operands import Address, Register, RegisterList, WrittenBack, shifted
from intnn.codegen.assembly.registers import LOW, in_order
from intnn.codegen.kernels.digits import Digits
from intnn.codegen.kernels.kernel import SIGN_BITS
from intnn.codegen.kernels.loops.loop import Inputs, LoopKernel, loop_blocks, suits_loops
from intnn.codegen.kernels.loops.walks import InOrder, Walk
from intnn.codegen.kernels.task import LayerTask
from intnn.cores.core import Core
from intnn.model.arrays import Integers

_MOST_SUMS = 8
_MOST_PAIRS_PER_PASS = (1, 4, 8, 12)
_USUAL_PAIRS_PER_PASS = 8
_PAIRS_PER_BRANCH = 0.35  # Ending a pass takes about as long as this many pairs.
_MOST_WORDS_COPIED_PER_PASS = 4
_DIGIT_COUNTS = (8, 5, 4, 3, 2)

_Kind = TypeVar("_Kind", bound="DualLoop")


@dataclass(frozen=True)
class PairKernel(LoopKernel):
    """It loads two inputs at once, as the halves of a word."""

    def write(self, code: Fragment, task: LayerTask) -> None:
        """Signed inputs need no copy besides the one that widens them."""
        self.emit(code, task)

    def inputs(self, code: Fragment, task: LayerTask) -> Inputs:
        """They must be halfwords, and fill the last pass. Whatever lies past them in the frame has weights of 0."""
        source, step = task.source, self.walk.step(task.source.length)
        if source.item_bytes == 2 and not (source.indirect and source.length % step):
            array, order = source, list(range(source.length))
        else:
            array, order = _copy_as_halfwords(code, task, min(self.walk.unroll, _MOST_WORDS_COPIED_PER_PASS))
        order += [-1] * (-len(order) % step)
        array = replace(array, length=len(order))
        # Even what has no weight must not change while the loop runs, since the weights' offset multiplies it.
        return Inputs(array, np.array(order), max(task.scratch, 0 if array.indirect else array.offset + array.size))


@dataclass(frozen=True)
class DualLoop(PairKernel):
    digits: Digits

    method = "dual multiply"
    offset = 0

    @property
    def bits(self) -> int:
        return self.digits.bits

    @property
    def per_word(self) -> int:
        return self.digits.count

    @property
    def mask(self) -> int | None:
        return self.digits.mask_word

    @property
    def sum_limit(self) -> int:
        return self.digits.sum_limit

    def words(self, weights: Integers) -> Integers:
        halves = self.digits.halfwords(weights.swapaxes(1, 2)).swapaxes(1, 2)
        return halves[:, ::2] | halves[:, 1::2] << 16

    def multiply(
        self, code: Fragment, factor: Register, word: Register, totals: Sequence[Register], mask: Register | None
    ) -> None:
        self.digits.multiply(code, factor, word, totals, mask)

    def sums(self, code: Fragment, totals: Sequence[Register], correction: Register) -> Iterator[Register]:
        for total, scale in self.digits.parted(code, totals):
            code.shift_right(total, scale)
            yield total


def _copy_as_halfwords(code: Fragment, task: LayerTask, most_per_pass: int) -> tuple[Array, list[int]]:
    """Returns the copy, and which input each of its items is. The last word overlaps the one before, if it must."""
    array = task.source
    places = [0, 2, 1, 3] if array.item_bytes == 1 else [0, 1]  # UXTB16 pairs byte 0 with 2, and 1 with 3.
    whole, rest = divmod(array.length, len(places))
    order = [start + place for start in range(0, array.length - rest, len(places)) for place in places]
    if rest:
        last = [array.length - len(places) + place for place in places]
        order += [index if index >= array.length - rest else -1 for index in last]
    copy = Array(task.scratch, 2, len(order))
    source, target = array.point_at(code), copy.point_at(code)
    per_pass = max(count for count in range(1, most_per_pass + 1) if whole % count == 0)
    with code.loop(whole // per_pass) if whole > per_pass else nullcontext():
        _copy_words(code, task, source.register, target.register, per_pass)
    if rest:
        code.add_constant(source.register, rest * array.item_bytes - 4)
        _copy_words(code, task, source.register, target.register, 1)
    code.registers.release(source.register, target.register)
    return copy, order


def _copy_words(code: Fragment, task: LayerTask, source: Register, target: Register, count: int) -> None:
    """The words are loaded one by one, since the caller's array need not be aligned."""
    widens = task.source.item_bytes == 1
    pairs = in_order(code.registers.take(LOW) for _ in range(2 * count if widens else count))
    words = pairs[1::2] if widens else pairs
    for index, word in enumerate(words):
        code.emit("ldr", word, Address(source, 4 * index))
    code.add_constant(source, 4 * count)
    for even, odd in zip(pairs[::2], words, strict=True) if widens else ():
        if task.signed_inputs:
            code.emit("eor", odd, odd, SIGN_BITS)
        code.emit("uxtb16", even, odd)
        code.emit("uxtb16", odd, shifted(odd, "ror", 8))
    code.emit("stmia", WrittenBack(target), RegisterList(pairs))
    code.registers.release(*pairs)


def unrolls_for_pairs(task: LayerTask) -> list[int]:
    """The quickest up to each limit. The last pass runs whole, even where the inputs do not fill it."""
    pairs = ceil(task.source.size / 4) * 2 // task.source.item_bytes

    def work(unroll: int) -> float:
        return ceil(pairs / unroll) * (unroll + _PAIRS_PER_BRANCH)

    return sorted({min(range(1, most + 1), key=work) for most in _MOST_PAIRS_PER_PASS})


def dual_loops(kind: type[_Kind], task: LayerTask, core: Core, walks: Sequence[Walk]) -> Iterator[_Kind]:
    """With the narrowest digits that hold the weights, and the sums of a pass of the usual length."""
    if suits_loops(task, core) and core.simd:
        reach = np.array(2 * _USUAL_PAIRS_PER_PASS * task.max_weight * max(task.top_code, 2**8))
        if digits := next((item for item in map(Digits, _DIGIT_COUNTS) if item.can_hold(task.max_weight, reach)), None):
            yield from (
                kind(block, walk, digits) for block in loop_blocks(task, _MOST_SUMS, digits.count) for walk in walks
            )


def kernels(task: LayerTask, core: Core) -> Iterator[DualLoop]:
    return dual_loops(DualLoop, task, core, [InOrder(unroll, width=2) for unroll in unrolls_for_pairs(task)])
