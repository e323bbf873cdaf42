"""Chooses the scaling and the network together, within given limits on the flash and the RAM."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import inf

from intnn.codegen.assembly.function import Function
from intnn.codegen.call import CallCost, answer_cost, argument_bytes, call_name, in_sequence, scaling_cost
from intnn.codegen.clusters.planner import plan_detector
from intnn.codegen.graph.planner import plan_graph
from intnn.codegen.limits import less, restated
from intnn.codegen.lowering import Lowered
from intnn.codegen.options import CodeOptions
from intnn.codegen.plan import OverBudgetError, Plan
from intnn.codegen.planner import Planner, Room
from intnn.codegen.portable import plan_portable
from intnn.codegen.routine import Routine
from intnn.codegen.scaling import tuned_scaling
from intnn.codegen.stream.source import StreamSource
from intnn.model.affine import AffineScaling
from intnn.model.model import Model

_AMPLE = 2  # A budget of this many times the code's size is not what holds it back.
_GLUE_BYTES = 128  # About this much compiled C runs to make the answer, and as much again to scale in C.
_COSTS = ("cycles", "worst_cycles", "flash", "ram")


@dataclass(frozen=True)
class Selection:
    plan: Plan  # This is for NAME_infer alone.
    call: CallCost
    parts: tuple[CallCost, ...]  # These are the scaling, the network and the answer, or the network alone.
    # This is one assembly function, or a graph's steps with their kernels. With None the network is portable C.
    network: Function | Routine | None
    scalers: dict[str, Function]
    stream: StreamSource | None = None  # With a front end, the call is all the pushes of one hop,
    slowest_push: CallCost | None = None  # and this is the one that ends a window.
    guard: "Selection | None" = None  # The call includes it.


class Selector:
    """It keeps what does not depend on the budgets, since several may be tried."""

    def __init__(self, model: Model, lowered: Lowered, options: CodeOptions, front_bytes: int) -> None:
        """A front end of `front_bytes` runs before the call, and shares the cache with it."""
        self._model, self._lowered, self._options, self._front_bytes = model, lowered, options, front_bytes

    @cached_property
    def _scalers(self) -> dict[str, Function]:
        return scalers_for(self._model, self._options)

    @cached_property
    def _planner(self) -> Planner:
        assert self._options.target
        return Planner(self._lowered.stages, self._options.target, self._options.optimize)

    @property
    def unused_scaling_bytes(self) -> int:
        """On a board, there is room for the ways to scale that the call does not use, since `bench` links them all."""
        options = self._options
        if not options.board:
            return 0
        if options.readings == "codes" or not self._scalers:
            return scaling_cost(self._model.scaling, replace(options, readings="floats"), None).flash
        return sum(function.flash for name, function in self._scalers.items() if name != f"scale_{options.readings}")

    def within(self, options: CodeOptions) -> Selection:
        """The scaling is faster in assembly, but for many inputs smaller in C, which leaves more for the network."""
        for_size = options.optimize == "size"
        if options.readings == "codes" or (for_size and self._options.max_flash is None) or not self._scalers:
            return self._with_scalers(options, {})
        fitting, failures = [], []
        for scalers in ({}, self._scalers) if for_size else (self._scalers, {}):
            try:
                fitting.append(self._with_scalers(options, scalers))
            except OverBudgetError as error:
                failures.append(error)
                continue
            # Planning again takes time, and gains nothing unless the flash is what holds the network back.
            if for_size or options.max_flash is None or _AMPLE * fitting[0].call.flash < options.max_flash:
                break
        if not fitting:
            raise min(failures, key=lambda error: error.needed)
        return min(fitting, key=lambda selection: selection.call.cycles)

    def _with_scalers(self, options: CodeOptions, scalers: dict[str, Function]) -> Selection:
        model, lowered, scaler = self._model, self._lowered, scalers.get(f"scale_{options.readings}")
        before, after, held_bytes = [], [], 0
        if options.readings != "codes":
            before = [scaling_cost(model.scaling, options, scaler)]
            after, held_bytes = [answer_cost(model, options)], argument_bytes(model)
        name, others = call_name(model, options), before + after
        inlined = not (scalers and (lowered.stages or lowered.detector)) or bool(lowered.front.steps)
        flash_taken = sum(part.flash for part in others)
        ram_taken = held_bytes + (sum(part.ram for part in others) if inlined else 0)
        other_code = (
            0 if options.readings == "codes" else _GLUE_BYTES + (scaler.cached_bytes if scaler else _GLUE_BYTES)
        )
        other_code += self._front_bytes
        try:
            plan, network = self._plan_infer(less(options, flash_taken, ram_taken), other_code)
        except OverBudgetError as error:
            raise restated(error, options, name, flash_taken, ram_taken) from None
        if scaler:  # Whether it stays in the cache is known only now.
            network_code = network.cached_bytes if isinstance(network, Function) else plan.flash
            before = [scaling_cost(model.scaling, options, scaler, network_code + self._front_bytes)]
        parts = [*before, CallCost("network", plan.cycles, plan.worst_cycles, plan.flash, plan.ram), *after]
        call = in_sequence(name, parts, held_bytes + plan.code_in_ram, inlined)
        if options.max_flash is not None and call.flash > options.max_flash:
            raise OverBudgetError("flash", call.flash, options.max_flash, name)
        if options.max_ram is not None and call.ram > options.max_ram:
            raise OverBudgetError("RAM", call.ram, options.max_ram, name)
        return Selection(plan, call, tuple(parts), network, scalers)

    def _plan_infer(self, options: CodeOptions, other_code: int) -> tuple[Plan, Function | Routine | None]:
        lowered = self._lowered
        if options.target and lowered.graph:
            plan, routine = plan_graph(lowered.graph, lowered.portable, options.target, options)
            if any(step.kernel for step in routine.steps):
                return plan, routine
        room = Room(options.max_flash or inf, options.max_ram or inf, other_code)
        if options.target and lowered.detector:
            return plan_detector(lowered.detector, self._model.shape[0], options.target, options.optimize, room)
        if not (options.timing and lowered.stages):
            return plan_portable(lowered.portable), None
        if not lowered.front.steps:
            return self._planner.plan(room)
        front = plan_portable(lowered.front)
        left = less(options, front.flash, front.ram)
        dense, function = self._planner.plan(Room(left.max_flash or inf, left.max_ram or inf, other_code + front.flash))
        costs = {name: getattr(front, name) + getattr(dense, name) for name in _COSTS}
        plan = Plan(front.layers + dense.layers, **costs, counter=front.counter, code_in_ram=dense.code_in_ram)
        return plan, function


def scalers_for(model: Model, options: CodeOptions) -> dict[str, Function]:
    """The scaling in assembly, if there can be any. It stays in flash wherever the network runs."""
    if options.target is None or isinstance(model.scaling, AffineScaling):
        return {}
    scalers = tuned_scaling(model.scaling, options.target.with_code_in_ram(False).timing)
    # The one that the call uses comes last, next to the network, so that the two do not compete for a cache's sets.
    return dict(sorted(scalers.items(), key=lambda item: item[0] == f"scale_{options.readings}"))
