"""Picks each layer's kernel: the fastest mix that fits the flash and the RAM, or about the smallest."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice
from statistics import fmean

from intnn.codegen.assembly.convention import surround
from intnn.codegen.assembly.fragment import Fragment
from intnn.codegen.assembly.function import Function, join
from intnn.codegen.candidates import KernelCandidate, all_candidates, write
from intnn.codegen.mixes import Mix, ladder
from intnn.codegen.options import Goal
from intnn.codegen.plan import LayerPlan, Plan
from intnn.codegen.stages import Stage
from intnn.codegen.target import Target

_ESTIMATE_ERROR = 0.05  # A layer that is costed from its first block may turn out quicker by this share.
_MOST_BYTES_TO_RECOUNT = 40_000  # Larger functions take too long to write, and their estimates are closer.

_Families = list[list[KernelCandidate]]  # Only the candidates of one family can be mixed.


@dataclass(frozen=True)
class Room:
    """What the rest of the call leaves for the layers."""

    flash: float = math.inf
    ram: float = math.inf
    other_bytes: int = 0  # The rest has this much code, which shares the cache.


class Planner:
    """It writes and costs the candidates once, and can then plan for any number of budgets."""

    def __init__(self, stages: Sequence[Stage], target: Target, goal: Goal) -> None:
        self._layers, self._target, self._goal = len(stages), target, goal
        # Planning for size narrows the hidden codes, so its candidates cannot be mixed with the others.
        self._families = all_candidates(stages, target, ("size",) if goal == "size" else ("size", "speed"))
        self._in_full = cache(self._write_in_full)
        self._ladder = cache(partial(ladder, layers=self._layers, target=target))

    def plan(self, room: Room) -> tuple[Plan, Function]:
        """If nothing fits, this gives the code that comes nearest, and leaves the caller to refuse it."""
        found = self._fastest_within(room) or self._nearest(room)
        return self._plan_of(*found, room.other_bytes), found[1]

    def _fastest_within(self, room: Room) -> tuple[Mix, Function] | None:
        """The order of the mixes does not depend on the flash, so more flash never gives a slower one."""
        for families in self._ever_leaner(room.ram):
            ladders = self._ladders(families, room.other_bytes)
            smallest = min(rungs[0].flash for rungs in ladders)
            # For size, a little is still spent on speed: 36 bytes on top of 324, and 1,000 on top of 250,000.
            for_size = smallest + 2 * math.sqrt(smallest)
            most = for_size if self._goal == "size" else max(room.flash, for_size)
            mixes = sorted((mix for rungs in ladders for mix in rungs if mix.flash <= most), key=_cycles_then_flash)
            if found := self._fastest_of(mixes, room):
                return found
            if smallest > room.flash or all(self._least_ram(mix) <= room.ram for mix in mixes):
                break
        return None

    def _fastest_of(self, mixes: Sequence[Mix], room: Room) -> tuple[Mix, Function] | None:
        """They come in the order of their estimates. Near ties are settled by costing the finished functions."""
        best, best_cycles = None, math.inf
        for mix in mixes:
            if best and (mix.cycles > best_cycles * (1 + _ESTIMATE_ERROR) or _estimate_stands(best[0])):
                break
            function = self._joined_if_it_fits(mix, room)
            if function and (cycles := self._target.cycles(function, room.other_bytes)) < best_cycles:
                best, best_cycles = (mix, function), cycles
        return best

    def _nearest(self, room: Room) -> tuple[Mix, Function]:
        """The smallest or, if that fits the flash, what takes the least RAM of those that do."""
        every = list(self._ever_leaner(math.inf))
        smallest = min(self._smallest_of_each(every[0], room), key=lambda found: found[1].flash)
        if smallest[1].flash <= room.flash:
            for families in reversed(every):
                if fitting := [it for it in self._smallest_of_each(families, room) if it[1].flash <= room.flash]:
                    return min(fitting, key=lambda found: found[1].ram)
        return smallest

    def _smallest_of_each(self, families: _Families, room: Room) -> Iterator[tuple[Mix, Function]]:
        for rungs in self._ladders(families, room.other_bytes):
            yield from islice(((mix, join(parts)) for mix in rungs if (parts := self._fragments(mix))), 1)

    def _ladders(self, families: _Families, other_bytes: int) -> list[list[Mix]]:
        return [self._ladder(tuple(family), other_bytes=other_bytes) for family in families]

    def _ever_leaner(self, ram: float) -> Iterator[_Families]:
        """The families without the candidates that pass the RAM by themselves, and then without the hungriest left."""
        needs = {candidate.ram for family in self._families for candidate in family}
        for most in sorted((need for need in needs if need <= ram), reverse=True):
            families = [[candidate for candidate in family if candidate.ram <= most] for family in self._families]
            if not (complete := [family for family in families if self._covers_all_layers(family)]):
                return
            yield complete

    def _covers_all_layers(self, candidates: Sequence[KernelCandidate]) -> bool:
        reached = {0}
        for start, end in sorted({(candidate.task.index, candidate.task.next_index) for candidate in candidates}):
            if start in reached:
                reached.add(end)
        return self._layers in reached

    def _joined_if_it_fits(self, mix: Mix, room: Room) -> Function | None:
        """The quick checks come first, since writing and joining a large network takes seconds."""
        if self._least_ram(mix) > room.ram:
            return None
        fragments = self._fragments(mix)
        if not fragments or sum(fragment.flash for fragment in fragments) > room.flash:
            return None
        function = join(fragments)
        return function if function.flash <= room.flash and function.ram <= room.ram else None

    def _least_ram(self, mix: Mix) -> float:
        in_ram = sum(item.code_bytes for item in mix.candidates) if self._target.timing.code_in_ram else 0
        return in_ram + surround([candidate.code for candidate in mix.candidates]).stack

    def _fragments(self, mix: Mix) -> list[Fragment]:
        """There are none if a kernel that suited the first block of a layer does not suit the rest."""
        fragments = [code for candidate in mix.candidates if (code := self._in_full(candidate))]
        return fragments if len(fragments) == len(mix.candidates) else []

    def _write_in_full(self, candidate: KernelCandidate) -> Fragment | None:
        return write(candidate.task, candidate.kernel, self._target.timing) if candidate.sampled else candidate.code

    def _plan_of(self, mix: Mix, function: Function, other_bytes: int) -> Plan:
        target, layers = self._target, []
        shares = {name: function.fragment_cycles(timing, other_bytes) for name, timing in target.timings.items()}
        for number, (candidate, code) in enumerate(zip(mix.candidates, self._fragments(mix), strict=True), 1):
            task, cycles = candidate.task, round(fmean(cycles[number] for cycles in shares.values()))
            stack = code.frame_bytes + code.pushed_bytes
            layers.append(LayerPlan.of(task.stage, candidate.description, cycles, code.flash, stack))
            if task.follower:
                layers.append(LayerPlan.of(task.follower.stage, "fused with the layer before", 0, 0, 0))
        return Plan.of_function(function, layers, target, other_bytes)


def _estimate_stands(mix: Mix) -> bool:
    """What gaps between weights save depends on the rest of the call, which only the finished function knows."""
    return mix.flash > _MOST_BYTES_TO_RECOUNT and not any(candidate.code.data_gaps for candidate in mix.candidates)


def _cycles_then_flash(mix: Mix) -> tuple[float, float]:
    return mix.cycles, mix.flash
