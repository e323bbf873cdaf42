"""What the generator chose for each layer, and what that should cost."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from intnn.codegen.assembly.function import Function
from intnn.codegen.stages import Stage
from intnn.codegen.target import Target
from intnn.cores.timing import Timing
from intnn.errors import InputError


@dataclass(frozen=True)
class LayerPlan:
    kernel: str
    inputs: int  # This leaves out the inputs that no neuron reads.
    outputs: int  # This leaves out dead neurons.
    cycles: int
    flash: int  # This counts the bytes of both code and constants.
    ram: int  # All of it is on the stack.

    @classmethod
    def of(cls, stage: Stage, kernel: str, cycles: int, flash: int, ram: int) -> "LayerPlan":
        return cls(kernel, int(stage.layer.weights.any(axis=0).sum()), stage.layer.outputs, cycles, flash, ram)


@dataclass(frozen=True)
class Plan:
    """The totals are those of NAME_infer: they include its entry and exit, and count what layers share once."""

    layers: tuple[LayerPlan, ...]
    cycles: int  # This assumes that half of the codes after a ReLU are 0.
    worst_cycles: int
    flash: int
    ram: int
    counter: str  # This says what `cycles` counts.
    code_in_ram: int = 0  # This many bytes of code are copied to RAM, which `ram`, the stack, leaves out.
    on_chips: dict[str, int] = field(default_factory=dict)  # These are the cycles on each chip that it was planned for.

    @classmethod
    def of_function(cls, function: Function, layers: Iterable[LayerPlan], target: Target, other_bytes: int) -> "Plan":
        """For a network that is one assembly function. The rest of the call has `other_bytes` of code."""
        cycles, worst_cycles = target.cycles(function, other_bytes), target.worst_cycles(function)
        on_chips = {name: round(function.cycles_on(timing, other_bytes)) for name, timing in target.timings.items()}
        counter, in_ram = counter_of(target.timing), function.ram - function.stack
        return cls(tuple(layers), cycles, worst_cycles, function.flash, function.stack, counter, in_ram, on_chips)


def counter_of(timing: Timing) -> str:
    if timing.modelled:
        return "modelled cycles"
    return f"cycles by the rules of {timing.core.planned_like}" if timing.pipeline else "instructions"


class OverBudgetError(InputError):
    """No code that the generator can write fits in one of the two memories."""

    def __init__(self, memory: Literal["flash", "RAM"], needed: int, limit: int, subject: str = "the network") -> None:
        super().__init__(memory, needed, limit, subject)
        self.memory, self.needed, self.limit, self.subject = memory, needed, limit, subject

    def __str__(self) -> str:
        advice = "fewer inputs or neurons" + (", or a smaller weight range" if self.memory == "flash" else "")
        return (
            f"{self.subject} needs {self.needed:,} bytes of {self.memory} at its smallest, and has {self.limit:,}; "
            f"use {advice}"
        )
