"""The entry and the exit that make fragments keep the ARM calling convention."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from intnn.codegen.assembly.blocks import ONCE
from intnn.codegen.assembly.encoding import MOST_SP_ADJUSTMENT
from intnn.codegen.assembly.fragment import Fragment
from intnn.codegen.assembly.instruction_sets import new_fragment
from intnn.codegen.assembly.operands import Register, RegisterList
from intnn.codegen.assembly.registers import ALL, ARGUMENTS, CALLEE_SAVED_FLOATS, CALLER_SAVED, LOW, in_order
from intnn.cores.timing import Timing

_UPPER_FLOATS = RegisterList(f"d{number}" for number in range(8, 16))


class Surround(NamedTuple):
    entry: Fragment
    leave: Fragment
    stack: int  # The function takes this many bytes at most.


def surround(fragments: Sequence[Fragment]) -> Surround:
    found = _surround(
        fragments[0].timing,
        touched=frozenset().union(*(fragment.registers.touched for fragment in fragments)),
        frame=max(fragment.frame_bytes for fragment in fragments),
        saved_arguments=frozenset().union(*(fragment.saved_arguments for fragment in fragments)),
        keep_r3="r3" in fragments[0].arguments,
    )
    return found._replace(stack=found.stack + max(fragment.pushed_bytes for fragment in fragments))


@lru_cache(maxsize=1024)
def _surround(
    timing: Timing, touched: frozenset[Register], frame: int, saved_arguments: frozenset[int], keep_r3: bool
) -> Surround:
    """Many functions have the same entry and exit, which are then written and costed once."""
    entry, leave = new_fragment(timing), new_fragment(timing)
    saved = in_order(touched.intersection(ALL).difference(CALLER_SAVED))
    # Thumb-1 pushes only low registers and lr, so the others pass through r4 and up.
    carried = [register for register in saved if register != "lr" and not entry.registers.is_general(register)]
    carriers = LOW[4 : 4 + len(carried)]
    pushed = in_order({*saved, *carriers}.difference(carried, ["lr"]))
    saves_floats = not touched.isdisjoint(CALLEE_SAVED_FLOATS)

    if saved:
        entry.emit("push", RegisterList([*pushed, "lr"]))
    if carried:
        _move_each(entry, carriers, carried)
        entry.push(carriers)
    if saves_floats:
        entry.emit("vpush", _UPPER_FLOATS)
    _move_stack_pointer(entry, -frame, keep_r3)
    for index in sorted(saved_arguments):
        entry.emit("str", ARGUMENTS[index], entry.slot(4 * index))

    _move_stack_pointer(leave, frame, keep_r3=False)
    if saves_floats:
        leave.emit("vpop", _UPPER_FLOATS)
    if carried:
        leave.pop(carriers)
        _move_each(leave, carried, carriers)
    if saved:
        leave.pop([*pushed, "pc"])
    else:
        leave.emit("bx", "lr")
    leave.blocks[-1].jumps = ONCE

    saved_words = len(pushed) + len(carried) + 1 if saved else 0
    if saves_floats:
        saved_words += 2 * len(_UPPER_FLOATS)
    return Surround(entry, leave, 4 * saved_words + frame)


def _move_each(code: Fragment, targets: Sequence[Register], sources: Sequence[Register]) -> None:
    for target, source in zip(targets, sources, strict=True):
        code.emit("mov", target, source)


def _move_stack_pointer(code: Fragment, distance: int, keep_r3: bool) -> None:
    if abs(distance) > MOST_SP_ADJUSTMENT:
        if keep_r3:
            code.emit("mov", "r12", "r3")
        code.constant("r3", distance)
        code.add("sp", "r3")
        if keep_r3:
            code.emit("mov", "r3", "r12")
    elif distance:
        code.emit("add" if distance > 0 else "sub", "sp", abs(distance))
