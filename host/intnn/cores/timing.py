"""The cycles that a straight run of instructions takes, for both the planner and the emulator.

The rules are a simplified form of the tables in ARM's Technical Reference Manuals. Each family of pipelines has its
rules here, and each core's file has its numbers. This is what they were compared with, and what they leave out:

- M0: DDI 0432C, table 3.1. Barriers and special registers take 1 cycle.
- M0+: DDI 0484C, table 3.1, without its branch and register-list rows. It is simplified as the M0 is.
- M3: 100165, section 3.3. Division and long multiplies take a middle value, and a taken branch refills in 2 cycles of
  the 1 to 3. There is no stall for an address that was just computed, a literal, an unaligned access or a table branch,
  and no folded IT. A load that updates its base overlaps the next like any other. `pipeline_stalls` adds some of these.
- M4: DDI 0439D, section 3.3 and table 7-1. It is simplified as the M3 is. The FPU never stalls when the next
  instruction needs a result, and its loads and stores overlap as integer ones do.
- ARM926: DDI 0222B, table 8.2, without its multiply rows. There is no extra cycle for a shifted offset, a load into PC
  or an accumulator that was just loaded, and there are no cache misses.

The Cortex-M33 has no rules. The only published counts that we found for whole routines are of one cipher on the RP2350,
which would check neither the multiplies nor the FPU that networks use.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

from intnn.cores.core import CORES, Core, Pipeline
from intnn.cores.flash_system import FlashSystem
from intnn.cores.usage import Usage

_TRANSFERS_A_LIST = ("ldm", "stm", "push", "pop", "vldm", "vstm", "vpush", "vpop")
_RETURN = Usage("bx", ("lr",))


@dataclass(frozen=True)
class Timing:
    core: Core
    wait_states: int = 0  # Each word of code or data in flash waits this long, with no cache or prefetch to hide it.
    multiplier_cycles: int = 1  # A Cortex-M0 or M0+ is built with a multiplier of 1 cycle or of 32.
    flash: FlashSystem | None = None  # A known chip's flash takes the place of the plain wait states.
    pipeline_stalls: bool = False  # Whether `each_at` adds the stalls of a real M3 or M4.
    code_in_ram: bool = False  # Whether generated code is to run from RAM. Its data stay in flash.

    @property
    def flash_system(self) -> FlashSystem:
        return self.flash or FlashSystem(width=4, wait_states=self.wait_states, hides_nothing=self.wait_states > 0)

    @property
    def straddling_target_cycles(self) -> int:
        """What a taken branch adds if it lands on a 32-bit instruction that lies across two words."""
        return int(self.pipeline_stalls and self.overlaps_loads)

    @property
    def ideal(self) -> bool:
        """Whether an instruction's time is the same wherever it and its data lie."""
        return not (self.flash_system.wait_states or self.straddling_target_cycles)

    @property
    def modelled(self) -> bool:
        """Whether the core has rules of its own. Only then may a count be called cycles."""
        return self.core.pipeline is not None

    @cached_property
    def pipeline(self) -> Pipeline | None:
        """The rules that apply, which may be a near relative's. With none, each instruction counts as 1."""
        return CORES[self.core.planned_like].pipeline if self.core.planned_like else self.core.pipeline

    @property
    def taken_branch(self) -> int:
        """What refilling the pipeline adds to a run that ends in a jump, a call or a return."""
        return self.pipeline.refill_cycles if self.pipeline else 0

    @property
    def overlaps_loads(self) -> bool:
        """Whether a load or a store saves a cycle when it comes straight after a load."""
        return self.pipeline is not None and self.pipeline.family == "armv7m"

    @property
    def load_delay(self) -> int:
        """The most cycles that an instruction may have to wait for the result of an earlier one."""
        return _ARM9_NARROW_LOAD_DELAY if self.pipeline and self.pipeline.family == "arm9" else 0

    @property
    def empty_function(self) -> int:
        """The cycles of a function that only returns, if nothing waits."""
        return self.cycles([_RETURN]) + self.taken_branch

    def cycles(self, run: Sequence[Usage]) -> int:
        """Counts branches as not taken, and memory as never waiting."""
        return sum(self.each(run))

    def each(self, run: Sequence[Usage]) -> list[int]:
        """Each instruction's share of `cycles`."""
        return _RULES[self.pipeline.family](run, self) if self.pipeline else [1] * len(run)

    def each_at(self, run: Sequence[Usage], addresses: Sequence[int], sizes: Sequence[int]) -> list[int]:
        """As `each`, with the pipeline's stalls, some of which depend on where the instructions lie."""
        cycles = self.each(run)
        if self.pipeline_stalls and self.pipeline and self.overlaps_loads:
            for index, usage in enumerate(run):
                if usage.mnemonic.startswith(("ldr", "vldr")):
                    straddles = addresses[index] % 4 + sizes[index] > 4
                    overlapped = run[index - 1] if cycles[index] == 1 else None
                    cycles[index] += _load_stalls(usage, overlapped, straddles, self.pipeline)
        return cycles


def _armv6m(run: Sequence[Usage], timing: Timing) -> list[int]:
    return [_armv6m_cycles(usage, timing.multiplier_cycles) for usage in run]


@lru_cache(maxsize=1 << 16)
def _armv6m_cycles(usage: Usage, multiplier_cycles: int) -> int:
    name = usage.mnemonic
    if name.startswith(_TRANSFERS_A_LIST):
        return 1 + usage.listed_words + ("pc" in usage.registers)
    if name.startswith("mul"):
        return multiplier_cycles
    return 2 if name == "bl" or name.startswith(("ldr", "str")) else 1


class _FixedCycles(dict[str, int]):
    """Gives each mnemonic's cycles, or 0 for a transfer whose time depends on its operands."""

    def __init__(self, pipeline: Pipeline | None) -> None:
        self._slow = pipeline.slow_instructions if pipeline else ()

    def __missing__(self, mnemonic: str) -> int:
        usual = 0 if mnemonic.startswith(("ldr", "vldr", "str", "vstr", *_TRANSFERS_A_LIST)) else 1
        self[mnemonic] = next((cycles for start, cycles in self._slow if mnemonic.startswith(start)), usual)
        return self[mnemonic]


_fixed_cycles = lru_cache(_FixedCycles)


def _armv7m(run: Sequence[Usage], timing: Timing) -> list[int]:
    """A single load or store overlaps the load before it, unless that gives its address (DDI 0439D, 3.3.2)."""
    cycles, fixed_cycles = [], _fixed_cycles(timing.pipeline)
    arriving: tuple[str, ...] | None = None  # If the previous instruction was a single load, it is filling these.
    for usage in run:
        name, previous, arriving = usage.mnemonic, arriving, None
        if fixed := fixed_cycles[name]:
            cycles.append(fixed)
        elif name.startswith(_TRANSFERS_A_LIST):
            cycles.append(1 + usage.listed_words)
        elif name.startswith(("ldr", "vldr")):
            overlaps = previous is not None and set(previous).isdisjoint(usage.address_registers)
            cycles.append(1 if overlaps else 2)
            arriving = usage.registers[:1] if name.startswith("ldr") else ()
        else:
            cycles.append(2 if previous is None and len(usage.address_registers) > 1 else 1)
    return cycles


def _load_stalls(load: Usage, overlapped: Usage | None, straddles: bool, pipeline: Pipeline) -> int:
    """A literal contends with the fetch of code (DDI 0439D, 3.3.2), and some loads fail to overlap the one before.

    Those failures were measured on silicon: github.com/jnk0le/random, pipeline cycle test/doc/cortex_m3m4.md.
    """
    contention = int("pc" in load.address_registers)
    if overlapped is None:
        return contention
    same_base = overlapped.writes_back and overlapped.address_registers[0] in load.address_registers
    return contention + (straddles or same_base or (load.writes_back and not pipeline.overlaps_indexed_loads))


_ARM9_NARROW_LOAD_DELAY = 2  # A byte or a halfword takes one cycle more than a word, to be aligned.


class _Arm9Issue(NamedTuple):
    cycles: int
    needs: tuple[str, ...]
    late: tuple[str, ...] = ()  # The next instructions have to wait for these results,
    delay: int = 1  # for this many cycles.


def _arm9(run: Sequence[Usage], timing: Timing) -> list[int]:
    clock, shares = 0, []
    ready_at: dict[str, int] = {}
    for cycles, needs, late, delay in map(_arm9_issue, run):
        began = clock
        for register in needs:
            if ready_at.get(register, 0) > clock:
                clock = ready_at[register]
        clock += cycles
        for register in late:
            ready_at[register] = clock + delay
        shares.append(clock - began)
    return shares


@lru_cache(maxsize=1 << 16)
def _arm9_issue(usage: Usage) -> _Arm9Issue:
    name, registers = usage.mnemonic, usage.registers
    if name.startswith(("ldr", "str", *_TRANSFERS_A_LIST)):
        return _arm9_transfer(usage)
    # An accumulator is forwarded from one multiply to the next, so only the two factors are waited for.
    if name.startswith(("smul", "smla")) and name[4:5] in ("b", "t", "w"):
        return _Arm9Issue(1, registers[1:3], registers[:1])
    if name.startswith(("smull", "umull", "smlal", "umlal")):
        return _Arm9Issue(3, registers[2:], registers[1:2])
    if name.startswith(("mul", "mla")):
        return _Arm9Issue(2, registers[1:3], registers[:1])
    if name.startswith(("cmp", "cmn", "tst", "teq")):
        return _Arm9Issue(1, registers)
    by_register = len(registers) == 3 if name.startswith(("lsl", "lsr", "asr", "ror")) else usage.shifts_by_register
    return _Arm9Issue(2 if by_register else 1, registers[1:], registers[:1], delay=0)


def _arm9_transfer(usage: Usage) -> _Arm9Issue:
    name, registers = usage.mnemonic, usage.registers
    if name.startswith(("stm", "push")):
        return _Arm9Issue(max(usage.listed_words, 2), registers[:1])
    if name.startswith(("ldm", "pop")):
        return _Arm9Issue(max(usage.listed_words, 2) + 2 * ("pc" in registers), registers[:1], registers[-1:])
    if name.startswith("str"):
        return _Arm9Issue(2 if name.startswith("strd") else 1, registers)
    if name.startswith("ldrd"):
        return _Arm9Issue(2, usage.address_registers, (f"r{int(registers[0][1:]) + 1}",))
    # LDRHI and LDRHS are conditional loads of a whole word.
    narrow = name.startswith(("ldrb", "ldrsb", "ldrsh", "ldrh")) and name not in ("ldrhi", "ldrhs")
    return _Arm9Issue(1, usage.address_registers, registers[:1], _ARM9_NARROW_LOAD_DELAY if narrow else 1)


_RULES: dict[str, Callable[[Sequence[Usage], Timing], list[int]]] = {
    "armv6m": _armv6m,
    "armv7m": _armv7m,
    "arm9": _arm9,
}
