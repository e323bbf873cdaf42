"""What a graph kernel costs, with the C that calls it."""

from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field

from intnn.codegen.assembly.encoding import rounded_to_words
from intnn.codegen.assembly.function import Function
from intnn.codegen.graph.driver import Identities, loops_of, tables_of
from intnn.codegen.graph.kernel import GraphKernel
from intnn.cores.timing import Timing

# The compiler decides the real costs. The sizes are upper bounds, for GCC and Clang at -O2 and -Os.
_BYTES_PER_CALL, _BYTES_PER_ARGUMENT, _BYTES_PER_MOVING_ARGUMENT, _BYTES_PER_LOOP = 4, 8, 16, 16
_CYCLES_PER_CALL, _WORST_CYCLES_PER_CALL = 8, 40  # These are without wait states.
_FETCHES_PER_CALL = 12  # The C of a call spans at most this many words of flash.
_ARGUMENTS_IN_FRAME = 16  # The usual frame has room for this many arguments that are worked out before their loop.
_LONG_AGO = 2**20  # No cache outlasts this many bytes of other code.


@dataclass(frozen=True)
class KernelCost:
    cycles: int = 0
    stack: int = 0
    c_bytes: int = 0  # This is the flash of the C.
    spilled_bytes: int = 0  # The C may keep this much more in its frame, for as long as it runs.
    pieces: dict[Hashable, int] = field(default_factory=dict)  # Other kernels may share these functions and tables.
    code_in_ram: dict[Hashable, int] = field(default_factory=dict)

    @property
    def flash(self) -> int:
        return self.c_bytes + sum(self.pieces.values())


def cost_of(kernel: GraphKernel, identity: Identities, timing: Timing) -> KernelCost:
    loops = loops_of(kernel, identity)
    printed = [call for loop in loops for call in loop.calls]
    steps = [step for loop in loops for call in loop.steps for step in call]
    functions: dict[Hashable, Function] = {identity(call.function): call.function for call in printed}
    most_looped_arguments = max((sum(map(len, loop.steps)) for loop in loops if loop.passes > 1), default=0)
    return KernelCost(
        cycles=cycles_of(kernel, timing),
        stack=max(function.stack for function in functions.values()),
        c_bytes=_BYTES_PER_CALL * len(printed)
        + sum(_BYTES_PER_MOVING_ARGUMENT if step else _BYTES_PER_ARGUMENT for step in steps)
        + _BYTES_PER_LOOP * sum(loop.passes > 1 for loop in loops),
        spilled_bytes=4 * max(most_looped_arguments - _ARGUMENTS_IN_FRAME, 0),
        pieces={key: function.flash for key, function in functions.items()}
        | {table: rounded_to_words(len(table)) for table in tables_of(printed)},
        code_in_ram={key: function.code_bytes for key, function in functions.items() if timing.code_in_ram},
    )


def cycles_of(kernel: GraphKernel, timing: Timing) -> int:
    """A function's code is still in the cache if little other code has run since its last call."""
    functions = {id(call.function): call.function for calls in kernel.passes for call in calls}
    calls = Counter(_with_code_between(kernel))
    return round(
        sum(
            count * (functions[key].cycles_on(timing, between) + _CYCLES_PER_CALL)
            for (key, between), count in calls.items()
        )
    )


def _with_code_between(kernel: GraphKernel) -> Iterator[tuple[int, int]]:
    """Each call's function, and the bytes of other code that have run since it last did."""
    recent: dict[int, int] = {}  # These are the functions' sizes, from the one that ran longest ago.
    for function in (call.function for calls in kernel.passes for call in calls):
        if (key := id(function)) in recent:
            yield key, sum(list(recent.values())[list(recent).index(key) + 1 :])
            del recent[key]
        else:
            yield key, _LONG_AGO
        recent[key] = function.code_bytes


def worst_cycles_of(kernel: GraphKernel, timing: Timing) -> int:
    functions = {id(call.function): call.function for calls in kernel.passes for call in calls}
    calls = Counter(id(call.function) for calls in kernel.passes for call in calls)
    in_c = _WORST_CYCLES_PER_CALL + _FETCHES_PER_CALL * timing.flash_system.wait_states
    return sum(count * (functions[key].worst_cycles_on(timing) + in_c) for key, count in calls.items())
