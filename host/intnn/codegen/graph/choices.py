"""Every way to compute each layer of a graph, with its costs."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from importlib import import_module

from intnn.codegen.assembly.registers import UnsuitableError
from intnn.codegen.graph import kernels
from intnn.codegen.graph.costs import KernelCost, cost_of
from intnn.codegen.graph.driver import Identities
from intnn.codegen.graph.fusion import can_fuse, fused_kernels
from intnn.codegen.graph.kernel import GraphKernel, Layer
from intnn.codegen.lowering import Graph
from intnn.codegen.portable import plan_step, step_stack_bytes
from intnn.codegen.routine import Lifetimes, Routine, Work
from intnn.cores.timing import Timing
from intnn.model.ops.fully_connected import FullyConnected
from intnn.model.ops.pool import Pool
from intnn.model.ops.reshape import Reshape

# Portable C is costed as a Cortex-M4 with ideal memory runs it. It is taken as slower where it competes with assembly.
_PORTABLE_HANDICAP = 3
_FUSED_SHARES = (0.7, 0.35, 0.17)
# The kernels of fused layers are picked with each byte of RAM priced at one of these shares of a cycle for each output.
_CYCLES_PER_RAM_BYTE = (0.002, 0.1)


@dataclass(frozen=True, eq=False)
class Choice:
    work: Work
    cost: KernelCost

    @property
    def price(self) -> int:
        """The cycles by which choices are compared."""
        return self.cost.cycles * (1 if self.work.kernel else _PORTABLE_HANDICAP)


class ChoiceMenu:
    """It writes and costs each layer's kernels once, however often they are asked for."""

    def __init__(self, graph: Graph, portable: Routine, timing: Timing, max_flash: int | None) -> None:
        self.graph, self.portable, self.timing, self._max_flash = graph, portable, timing, max_flash
        self.portable_plans = {step.number: plan_step(step) for step in portable.steps}
        self._works = {number: Work.portable(number, node, graph.tensors) for number, node in enumerate(graph.nodes, 1)}
        self._lifetimes, self._identity = Lifetimes(list(self._works.values()), graph.tensors), Identities()
        self._readers = Counter(source for node in graph.nodes for source in node.inputs)
        self._choices, self._costed = cache(self._choices_for), cache(self._costed_kernels)
        self._layer = cache(self._layer_for)

    @property
    def fusible_sizes(self) -> list[int]:
        """Sizes of tensor to fuse round, from the largest that fusing could do away with down to a fraction of it."""
        inner = (number - 1 for number in self._works if self._joins(number, 0) and self._is_windowed(number))
        sizes = {self.graph.tensors[number].nbytes for number in inner}
        least = {min(it for it in sizes if it >= share * max(sizes)) for share in _FUSED_SHARES if sizes}
        return sorted(least, reverse=True)

    def layers(self, least_fused_bytes: float) -> list[list[Choice]]:
        """The choices for each step, in order. Layers are fused round every tensor that has at least that size."""
        starts = [number for number in self._works if not self._joins(number, least_fused_bytes)]
        found = []
        for run in map(range, starts, [*starts[1:], len(self._works) + 1]):
            together = self._choices(run)
            found += [together] if together else [self._choices(range(number, number + 1)) for number in run]
        return found

    def _joins(self, number: int, least_fused_bytes: float) -> bool:
        """Whether the node goes with the one before it, whose output only it must read."""
        if number == 1 or self._works[number].sources != (number - 1,) or self._readers[number - 1] > 1:
            return False
        if all(isinstance(self._works[it].op, FullyConnected) for it in (number - 1, number)):
            return self.graph.tensors[number - 1].shape[1] == 1  # On several rows, each may be a convolution.
        large = self.graph.tensors[number - 1].nbytes >= least_fused_bytes
        return large and self._is_windowed(number - 1) and self._is_windowed(number)

    def _is_windowed(self, number: int) -> bool:
        """A reshape that changes nothing, as a folded Pad leaves, may lie within a chain."""
        work, tensors = self._works[number], self.graph.tensors
        return can_fuse(work.op) or (number not in self.portable_plans and tensors[number] == tensors[work.sources[0]])

    def _choices_for(self, run: range) -> list[Choice]:
        last = self._works[run[-1]]
        if len(run) > 1 and not isinstance(last.op, FullyConnected):
            costed = self._fused(run)
        elif last.number in self.portable_plans:
            costed = self._costed(self._layer(run))
        else:
            return [Choice(last, KernelCost())]  # A reshape needs no code.
        sources = self._works[run.start].sources
        found = [Choice(replace(last, sources=sources, lead=it.lead, kernel=it), cost) for it, cost in costed]
        for step in self.portable.steps:
            if run == range(step.number, step.number + 1):
                plan = self.portable_plans[step.number]
                found.append(Choice(last, KernelCost(plan.cycles, step_stack_bytes(step), plan.flash)))
        return found

    def _fused(self, run: range) -> list[tuple[GraphKernel, KernelCost]]:
        chain = [self._layer(range(number, number + 1)) for number in run if number in self.portable_plans]
        if len(chain) < 2 or run[-1] not in self.portable_plans:
            return []
        pickers = [partial(self._pick, price) for price in _CYCLES_PER_RAM_BYTE]
        return [(it, cost_of(it, self._identity, self.timing)) for it in fused_kernels(chain, pickers, self.timing)]

    def _pick(self, price: float, layer: Layer) -> GraphKernel:
        if not (costed := self._costed(layer)):
            raise UnsuitableError("a layer of the chain has no tuned kernel")
        per_byte = price * layer.output.size
        return min(costed, key=lambda it: it[1].cycles + per_byte * (it[0].scratch_bytes + it[1].stack))[0]

    def _costed_kernels(self, layer: Layer) -> list[tuple[GraphKernel, KernelCost]]:
        return [(kernel, cost_of(kernel, self._identity, self.timing)) for kernel in kernels_for(layer, self.timing)]

    def _layer_for(self, run: range) -> Layer:
        graph, sources = self.graph, self._works[run.start].sources
        others = sum(plan.flash for number, plan in self.portable_plans.items() if number not in run)
        return Layer(
            ops=tuple(self._works[number].op for number in run),
            inputs=tuple(graph.tensors[source] for source in sources),
            output=graph.tensors[run[-1]],
            bounds=graph.bounds[run.start - 1 : run[-1]],
            aligned_inputs=all(map(self._lifetimes.in_arena, sources)),
            aligned_output=self._lifetimes.in_arena(run[-1]),
            pooled_input=self._is_pooled(sources[0]),
            flash_budget=self._max_flash and max(self._max_flash - others, 1),
        )

    def _is_pooled(self, number: int) -> bool:
        work = self._works.get(number)
        if work and isinstance(work.op, Reshape):
            return self._is_pooled(work.sources[0])
        return bool(work and isinstance(work.op, Pool))


def kernels_for(layer: Layer, timing: Timing) -> Iterator[GraphKernel]:
    for name in kernels.NAMES if len(layer.ops) == 1 else kernels.FOR_RUNS:
        with suppress(UnsuitableError):
            yield from import_module(f"{kernels.__name__}.{name}").kernels(layer, timing)
