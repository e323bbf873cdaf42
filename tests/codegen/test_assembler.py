"""The assembler by itself, on functions that have nothing to do with a dense layer."""

import numpy as np
import pytest

from intnn.codegen.assembly.constants import Constants
from intnn.codegen.assembly.function import join
from intnn.codegen.assembly.instruction_sets import new_fragment
from intnn.codegen.assembly.memory import Array
from intnn.codegen.assembly.operands import Address, Label, Pooled, shifted
from intnn.codegen.assembly.registers import LOW
from intnn.cores.core import CORES
from intnn.cores.timing import Timing
from tests.codegen.running import check_calls

EMULATED = ["cortex-m0", "cortex-m4", "arm926"]


def fragment(core, arguments=0):
    return new_fragment(Timing(CORES[core]), arguments)


@pytest.mark.parametrize("core", EMULATED)
def test_loops_nest_and_each_pass_finds_its_own_constants(core):
    """The outer loop is too long for a short branch, and for one literal pool."""
    random = np.random.default_rng(0)
    biases, weights = random.integers(-99, 99, (3, 2)), random.integers(0, 2**20, (3, 2, 5))
    large = random.integers(2**20, 2**21, 500).tolist()
    code = fragment(core, arguments=2)
    source, target = (Array.argument(index, 4, 6).point_at(code) for index in range(2))
    constants = Constants(code)
    constants.open_stream()
    total = code.registers.take(LOW)
    with constants.loop(3, counter_slot=8):
        with constants.loop(2, counter_slot=12):
            constants.load(total, biases.ravel())
            with constants.loop(5), code.registers.temporary() as weight, code.registers.temporary() as factor:
                constants.load(weight, weights.ravel())
                source.load(factor, 0, 4)
                code.multiply_add(total, weight, factor)
            code.emit("str", total, Address(target.register))
            code.add_constant(target.register, 4)
        for number in large:
            code.constant(total, number)
    function = join([code])
    inputs = np.int32([[3], [-7]])
    expected = (biases.ravel() + inputs * weights.sum(axis=-1).ravel()).astype(np.int32)
    (results,) = check_calls(core, {"f.c": function.definition("f")}, [("f", inputs, expected)])
    assert sum(block.pool_follows for block in function.blocks) > 1
    assert results.counts.max() <= function.worst_cycles
    assert results.counts.mean() == pytest.approx(function.cycles, rel=0.02)


@pytest.mark.parametrize("core", EMULATED)
def test_four_pointer_arguments_survive_a_large_frame(core):
    first, second = fragment(core, arguments=4), fragment(core)
    first.reserve(2000)
    total, term = second.registers.take(), second.registers.take()
    second.constant(total, 0)
    for index in range(3):
        (source := Array.argument(index, 4, 1).open(second)).load(term, 0, 4)
        second.add(total, term)
        source.close()
    Array.argument(3, 4, 1).open(second).store(total, 0, 4)
    source = join([first, second]).definition("sum") + (
        "void sum(const int *, const int *, const int *, int *);"
        "void f(const int *input, int *output) { sum(input, input + 1, input + 2, output); }"
    )
    check_calls(core, {"f.c": source}, [("f", np.int32([[1, 20, 300]]), np.int32([[321]]))])


@pytest.mark.parametrize(
    ("instruction", "size"),
    [
        (("adds", "r0", "r1", 7), 2),
        (("adds", "r0", "r1", 8), 4),
        (("add", "r8", "r1"), 2),
        (("add", "r0", "r0", shifted("r1", "lsl", 2)), 4),
        (("ldrb", "r0", Address("r1", 31)), 2),
        (("ldrb", "r0", Address("sp", 0)), 4),
        (("ldr", "r0", Address("r1", 2)), 4),
        (("muls", "r0", "r1", "r0"), 2),
    ],
)
def test_what_is_wide_in_thumb2_is_refused_in_thumb1(instruction, size):
    assert fragment("cortex-m3").instruction(*instruction).size == size
    if size == 2:
        assert fragment("cortex-m0").instruction(*instruction).size == 2
    else:
        with pytest.raises(ValueError, match="Thumb-1 has no"):
            fragment("cortex-m0").emit(*instruction)


def test_mistakes_are_refused_where_they_are_made():
    code = fragment("cortex-m4")
    with pytest.raises(ValueError, match="'r9' is not a register"):
        code.emit("mov", "r9", "r0")
    with pytest.raises(TypeError, match="not an operand"):
        code.emit("movs", "r0", 1.5)
    with pytest.raises(ValueError, match="not all of them were taken"):
        code.registers.release("r4")
    with pytest.raises(ValueError, match="already counts"), code.loop(2, counter_slot=0), code.loop(2, counter_slot=0):
        pass
    with code.aside_if("eq", Label()):
        pass
    with pytest.raises(ValueError, match="has not been placed"):
        join([code])


@pytest.mark.parametrize("lead", [0, 1])
def test_a_literal_pool_never_parts_a_predicate_from_its_instruction(lead):
    code = fragment("cortex-m55")
    code.emit("ldr", "r0", Pooled(0x12345678))
    for _ in range(lead):
        code.emit("veor", "q0", "q0", "q0")
    for _ in range(600):
        code.emit("vpst")
        code.emit("vldrbt.u8", "q0", Address("r0"))
    (interrupted,) = [block for block in join([code]).blocks[:-1] if block.pool_follows]
    assert [instruction.mnemonic for instruction in interrupted.instructions[-2:]] == ["vldrbt.u8", "b"]


def test_one_name_cannot_stand_for_two_subroutines_or_tables():
    def calling(number, table=b"same"):
        code = fragment("cortex-m0")
        code.share_table("table", table)
        with code.subroutine("routine"), code.loop(3):
            code.constant("r1", number)
        return code

    assert join([calling(1), calling(1)]).flash - join([calling(1)]).flash == 4  # The second adds only its call.
    for other in (calling(2), calling(1, b"other")):
        with pytest.raises(ValueError, match="both called"):
            join([calling(1), other])


def test_a_word_is_reached_from_a_cursor_that_stopped_between_words():
    code = fragment("cortex-m0", arguments=2)
    source, target = (Array.argument(index, 4, 20).point_at(code) for index in range(2))
    with code.registers.temporary(LOW) as item:
        source.load(item, 66, 2)  # This is out of a halfword's reach, so the cursor moves to it.
        source.load(item, 76, 4)
        target.store(item, 0, 4)
    inputs = np.arange(20, dtype=np.int32)[None]
    check_calls("cortex-m0", {"f.c": join([code]).definition("f")}, [("f", inputs, inputs[:, 19:])])
