"""The three transforms of Winograd's F(4, 3), which makes 4 outputs of a 3-tap filter with 6 products, in integers.

outputs = A (G weights * B inputs), at the points 0, 1, -1, 2, -2 and infinity. G holds fractions, so it is scaled, and
the outputs come out 24 times too large. The requantization takes that factor off.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from intnn.codegen.assembly.fragment import Fragment
from intnn.codegen.assembly.operands import Register, shifted
from intnn.model.arrays import Integers

OUTPUTS, TAPS, POINTS, FACTOR = 4, 3, 6, 24
POINT_IN_EVERY_OUTPUT = 1  # A adds this point's sum once to each output, so it can carry the bias.

B = np.array(
    [
        [4, 0, -5, 0, 1, 0],
        [0, -4, -4, 1, 1, 0],
        [0, 4, -4, -1, 1, 0],
        [0, -2, -1, 2, 1, 0],
        [0, 2, -1, -2, 1, 0],
        [0, 4, 0, -5, 0, 1],
    ]
)
# The last row leaves a factor of 8 to A, so that weights which are transformed along both axes still fit in 16 bits.
_G = np.array([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 3]])
_BOTH_HALVES = 0x10001


def transformed_weights(weights: Integers, axis: int) -> Integers:
    """Replaces an axis of 3 taps by one of 6 points."""
    transformed: Integers = np.moveaxis(np.tensordot(_G, weights, (1, axis)), 0, axis)
    return transformed


def emit_weight_transform(code: Fragment, taps: Sequence[Register]) -> Iterator[tuple[int, Register]]:
    """G, on two halfwords at once. It uses up the taps, and yields each point with a register that holds it."""
    g0, g1, g2 = taps

    def add(result: Register, one: Register, other: Register) -> Register:
        code.emit("sadd16", result, one, other)
        return result

    def subtract(result: Register, one: Register, other: Register) -> Register:
        code.emit("ssub16", result, one, other)
        return result

    with code.registers.temporary() as point, code.registers.temporary() as spare:
        twice_g2 = add(spare, g2, g2)
        yield 5, add(point, twice_g2, g2)
        four_g2, twice_g1 = add(g2, twice_g2, twice_g2), add(g1, g1, g1)
        even = add(spare, g0, four_g2)
        yield 3, add(point, even, twice_g1)
        yield 4, subtract(point, even, twice_g1)
        twice_g0 = add(spare, g0, g0)
        four_g0, four_g1 = add(g0, twice_g0, twice_g0), add(g1, twice_g1, twice_g1)
        yield 0, add(point, four_g0, twice_g0)
        yield 2, subtract(point, four_g1, add(spare, four_g0, four_g2))
        yield 1, subtract(point, point, add(spare, four_g1, four_g1))


@dataclass(frozen=True)
class InputTransform:
    """B, on two halfwords at once with plain additions. That needs them never to be negative, so they are lifted."""

    lift: int
    second_point_lift: int = 0  # Only this point's coefficients do not add up to 0, so it alone sinks with its inputs.

    def lifts(self, input_lift: int) -> Integers:
        """How far each point lies above its true value, if all inputs lie that far above theirs."""
        lifts: Integers = B.sum(axis=1) * input_lift + self.lift + self.second_point_lift * (np.arange(POINTS) == 1)
        return lifts

    def emit(self, code: Fragment, inputs: Sequence[Register], store: Callable[[Register, int], None]) -> None:
        """Uses up the inputs, and hands `store` each point in turn."""
        d0, d1, d2, d3, d4, d5 = inputs
        code.emit("add", d4, d4, self.lift * _BOTH_HALVES)
        code.emit("add", d5, d5, self.lift * _BOTH_HALVES)
        with code.registers.temporary() as even:
            code.emit("subs", even, d4, d2)
            code.emit("subs", d0, d0, d2)
            code.emit("add", d0, even, shifted(d0, "lsl", 2))
            store(d0, 0)
            code.emit("sub", d4, d4, shifted(d2, "lsl", 2))
            code.emit("sub", d2, d3, shifted(d1, "lsl", 2))
            code.emit("adds", d0, d4, d2)
            if self.second_point_lift:
                code.emit("add", d0, d0, self.second_point_lift * _BOTH_HALVES)
            store(d0, 1)
            code.emit("subs", d0, d4, d2)
            store(d0, 2)
            code.emit("subs", d1, d3, d1)
            for point, mnemonic in ((3, "add"), (4, "sub")):
                code.emit(mnemonic, d0, even, shifted(d1, "lsl", 1))
                store(d0, point)
        code.emit("subs", d5, d5, d3)
        code.emit("sub", d5, d5, shifted(d1, "lsl", 2))
        store(d5, 5)


# Each lift is the least that suits both the range of the results and an instruction's immediate.
CODE_LIFT = 128
DOWN_ROWS = InputTransform(0x0800)
ALONG_COLUMNS = InputTransform(0x3400, second_point_lift=0x3000)


def emit_output_transform(code: Fragment, sums: Sequence[Register]) -> list[Register]:
    """A. The four outputs take the places of four of the sums."""
    m0, m1, m2, m3, m4, m5 = sums
    for total, other in ((m1, m2), (m3, m4)):
        code.emit("adds", total, total, other)
        code.emit("sub", other, total, shifted(other, "lsl", 1))
    code.add(m0, m1)
    code.add(m0, m3)
    code.emit("add", m1, m1, shifted(m3, "lsl", 2))
    code.add(m5, m4)
    code.emit("add", m5, m2, shifted(m5, "lsl", 3))
    code.emit("add", m2, m2, shifted(m4, "lsl", 1))
    return [m0, m2, m1, m5]
