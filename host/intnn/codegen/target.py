"""The chips that code is planned for, and how much of their memory it may take unless the user says."""

from dataclasses import dataclass, replace
from math import inf
from statistics import fmean

from intnn.codegen.assembly.function import Function
from intnn.cores.chip import CHIPS, Chip
from intnn.cores.core import Core
from intnn.cores.flash_system import FlashSystem
from intnn.cores.timing import Timing
from intnn.model.model import Model
from intnn.model.ops.op import Op

_FIRMWARE_BYTES = 6 * 1024  # On a known board this much flash is left for other code, such as bench's runtime.
_SMALLEST_FLASH = 32 * 1024  # Flash comes in powers of two, and few chips that run a network have less than this.
_LEAST_FIRMWARE_BYTES = 1024  # Vectors, start-up code and one driver take this much, so a chip must have it to spare.
_LIBRARY_BYTES = 2 * 1024  # The code of an int8 library, such as CMSIS-NN, takes about this much.
_LIBRARY_BYTES_PER_OUTPUT = 4
_STACK_SHARE = 0.5  # The code leaves the rest of the RAM to the firmware.


@dataclass(frozen=True)
class Target:
    """One chip, or all the known chips with some core. A cost on several is their mean, and a bound their greatest."""

    timings: dict[str, Timing]  # The keys are the chips' names.
    flash_bytes: float | None = inf  # None means that the chip's size is not known.
    ram_bytes: float = inf
    board_name: str | None = None

    @classmethod
    def of_chips_like(cls, core: Core, multiplier_cycles: int) -> "Target":
        """Those whose cores have the same instructions. If no such chip is known, the memory is taken as ideal."""
        own = Timing(core, multiplier_cycles=multiplier_cycles)
        if not (chips := _chips_like(own)):
            return cls({core.name: own})
        timings = {chip.name: replace(chip.timing, core=core, multiplier_cycles=multiplier_cycles) for chip in chips}
        return cls(timings, flash_bytes=None, ram_bytes=min(chip.ram_bytes for chip in chips))

    @property
    def timing(self) -> Timing:
        """The one that instructions are chosen by."""
        return next(iter(self.timings.values()))

    @property
    def ideal(self) -> bool:
        return all(timing.ideal for timing in self.timings.values())

    @property
    def usual_ram(self) -> float:
        return self.ram_bytes * _STACK_SHARE

    def usual_flash(self, model: Model) -> float:
        """With no chip named, it is the smallest that an int8 library would fit, and half of its spare room is left."""
        if self.flash_bytes is not None:
            return self.flash_bytes - _FIRMWARE_BYTES
        library = _LIBRARY_BYTES + sum(map(_library_bytes, (node.op for node in model.nodes)))
        return (library + max(1 << (library + _LEAST_FIRMWARE_BYTES).bit_length(), _SMALLEST_FLASH)) // 2

    def with_code_in_ram(self, in_ram: bool) -> "Target":
        return replace(self, timings={name: replace(item, code_in_ram=in_ram) for name, item in self.timings.items()})

    def cycles(self, function: Function, other_bytes: int = 0) -> int:
        return round(fmean(function.cycles_on(timing, other_bytes) for timing in self.timings.values()))

    def worst_cycles(self, function: Function) -> int:
        return max(map(function.worst_cycles_on, self.timings.values()))


def _library_bytes(op: Op) -> int:
    weights = getattr(op, "weights", None)
    return 0 if weights is None else int(weights.size) + _LIBRARY_BYTES_PER_OUTPUT * len(weights)


def _chips_like(timing: Timing) -> list[Chip]:
    features = timing.core.instruction_set, timing.core.simd
    alike = [
        chip for chip in CHIPS.values() if timing.pipeline and (chip.core.instruction_set, chip.core.simd) == features
    ]
    # Of chips whose flash differs only in its wait states, the slowest stands for all.
    designs: dict[FlashSystem, Chip] = {}
    for chip in sorted(alike, key=lambda chip: -chip.flash.wait_states):
        designs.setdefault(replace(chip.flash, wait_states=0), chip)
    return list(designs.values())
