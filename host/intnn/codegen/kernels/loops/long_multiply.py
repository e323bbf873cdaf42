"""Four int8 weights of one input in two UMLALs. Unlike SMLAD it takes one input at a time, so it can skip zeros.

One 64-bit accumulator takes the whole word. The other takes bytes 2 and 1 alone, moved to the ends of a word, where
their sums have 24 bits each. Taking those two out of the first leaves the sums of bytes 0 and 3, as far apart.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from intnn.codegen.assembly.fragment import Fragment
from intnn.codegen.assembly.operands import Register, Shift, shifted
from intnn.codegen.kernels.loops.loop import LoopKernel, loop_blocks, suits_loops
from intnn.codegen.kernels.loops.walks import walks
from intnn.codegen.kernels.task import LayerTask
from intnn.cores.core import Core

_MOST_SUMS = 8
_LANE_BITS = 24


@dataclass(frozen=True)
class LongMultiply(LoopKernel):
    method = "long multiply"
    most_inputs = 256  # So many products of two bytes fill a lane.

    bits, per_word, mask = 8, 4, 0xFF0000FF

    def multiply(
        self, code: Fragment, factor: Register, word: Register, totals: Sequence[Register], mask: Register | None
    ) -> None:
        assert mask
        first, second, third, fourth = totals
        code.emit("umlal", first, fourth, word, factor)
        code.emit("and", word, mask, shifted(word, "ror", 16))
        code.emit("umlal", third, second, word, factor)

    def sums(self, code: Fragment, totals: Sequence[Register], correction: Register) -> Iterator[Register]:
        first, second, third, fourth = totals
        _split_lanes(code, third, second)
        # The sums of bytes 1 and 2 now come out of the 64-bit sum of whole words, each from its own place.
        code.emit("subs", first, first, shifted(second, "lsl", 8))
        code.emit("sbc", fourth, fourth, 0)
        code.emit("subs", first, first, shifted(third, "lsl", 16))
        code.emit("sbc", fourth, fourth, shifted(third, "lsr", 16))
        _split_lanes(code, first, fourth)
        for total in totals:
            code.subtract(total, correction)
            yield total


def _split_lanes(code: Fragment, low: Register, high: Register) -> None:
    """Gives each of the two lanes of a 64-bit accumulator one of its registers."""
    code.emit("lsls", high, high, 32 - _LANE_BITS)
    code.add(high, low, Shift("lsr", _LANE_BITS))
    code.emit("ubfx", low, low, 0, _LANE_BITS)


def suits_long_multiply(task: LayerTask, core: Core) -> bool:
    """Ternary weights are quicker in two lanes."""
    return suits_loops(task, core) and core.simd and task.top_code < 256 and task.weight_bits > 2


def kernels(task: LayerTask, core: Core) -> Iterator[LongMultiply]:
    if suits_long_multiply(task, core):
        for block in loop_blocks(task, _MOST_SUMS, 4, multiple=4):
            yield from (LongMultiply(block, walk) for walk in walks(task, core))
