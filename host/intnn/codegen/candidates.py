"""Every way to compute each layer, written out and costed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from itertools import product, starmap
from math import ceil

import numpy as np

from intnn.codegen import kernels
from intnn.codegen.assembly.convention import surround
from intnn.codegen.assembly.fragment import Fragment
from intnn.codegen.assembly.gaps import saved_by_gaps
from intnn.codegen.assembly.instruction_sets import new_fragment
from intnn.codegen.assembly.registers import UnsuitableError
from intnn.codegen.kernels.kernel import Kernel
from intnn.codegen.kernels.loops.loop import LoopKernel
from intnn.codegen.kernels.spaced import Spaced
from intnn.codegen.kernels.split import Split
from intnn.codegen.kernels.task import ARGUMENT_COUNT, LayerTask, tasks_for
from intnn.codegen.options import Goal
from intnn.codegen.stages import Stage
from intnn.codegen.target import Target
from intnn.cores.core import Core
from intnn.cores.timing import Timing
from intnn.model.arrays import Reals

_SPARSE_SHARE = 0.25  # A large layer with more than this share of its weights not zero is always smallest packed.
_MOST_FUSED_OUTPUTS = 4  # More would leave the layer before too few registers.
_MOST_WEIGHTS_UNSAMPLED = 1000  # Past this, one block's cost stands for all until the kernel is chosen.
_LEAST_SHARE_TO_SPLIT = 0.2  # Where each layer has less of the weights, whole layers use up a budget well enough.
_MOST_SPLITS, _CUT_MULTIPLE = 8, 4
_GAP_SHARES = (0.125, 0.25, 0.375, 0.5)  # Gaps of these shares of a cache's way are tried.
_COSTS_THAT_ADD_UP = ("cold", "kept", "flash", "code_bytes")


@dataclass(eq=False)
class KernelCandidate:
    """The code for one layer or, if the task has a follower, for the last two."""

    task: LayerTask
    kernel: Kernel
    code: Fragment
    sampled: bool  # Whether the code is only the first neurons'. The costs below are those of the whole layer.
    cold: Reals  # These are the cycles on each of the target's chips, if the cache has kept none of the code,
    kept: Reals  # and if it has kept all.
    flash: float
    code_bytes: float
    ram: float  # The function takes at least this much if it has this candidate.
    # Saving registers is paid for once, by whichever layer uses most. The first layer's costs include a guess.
    surround_cycles: float
    surround_flash: int

    @property
    def description(self) -> str:
        return f"{self.kernel.name}, {'unrolled' if self.kernel.unrolled else 'looped'} blocks of {self.kernel.block}"


def proposals(stages: Sequence[Stage], core: Core, goal: Goal) -> Iterator[tuple[LayerTask, Kernel]]:
    """Yields each kernel that offers to do a task. Some will turn out to need more registers than the core has."""
    for_smlad = core.simd and not core.helium and goal == "speed"
    tasks = tasks_for(stages, hidden_bytes=2 if stages[0].bits > 8 or for_smlad else 1)
    if len(tasks) > 1 and tasks[-1].neurons <= _MOST_FUSED_OUTPUTS:
        tasks.append(replace(tasks[-2], follower=tasks[-1]))
    for task in tasks:
        only_small = goal == "size" and _is_large(task) and np.mean(task.weights != 0) > _SPARSE_SHARE
        for kernel in _kernels_for(
            task, core, kernels.FOR_SIZE if only_small else kernels.FOR_SPEED + kernels.FOR_SIZE
        ):
            yield task, kernel


def _kernels_for(task: LayerTask, core: Core, files: Sequence[str]) -> Iterator[Kernel]:
    for file in files:
        yield from import_module(f"{kernels.__name__}.{file}").kernels(task, core)


def all_candidates(stages: Sequence[Stage], target: Target, goals: Sequence[Goal]) -> list[list[KernelCandidate]]:
    """Those for each goal. Any that the goals have in common are written once."""
    written: dict[tuple[object, ...], KernelCandidate | None] = {}

    def candidate_for(task: LayerTask, kernel: Kernel) -> KernelCandidate | None:
        key = kernel, task.index, task.next_index, task.source, task.target, task.scratch
        if key not in written:
            written[key] = _costed(task, kernel, target)
        return written[key]

    families = [list(filter(None, starmap(candidate_for, proposals(stages, target.timing.core, it)))) for it in goals]
    if "speed" in goals:
        weights = [stage.layer.weights.size for stage in stages]
        for family, index in product(families, range(len(stages))):
            if weights[index] > max(_MOST_WEIGHTS_UNSAMPLED, _LEAST_SHARE_TO_SPLIT * sum(weights)):
                own = [item for item in family if item.task.index == index]
                family += _splits(own, target)
                family += _spacings(own, target, before=sum(weights[:index]), after=sum(weights[index + 1 :]))
    return families


def _splits(candidates: Sequence[KernelCandidate], target: Target) -> Iterator[KernelCandidate]:
    """Shares a layer between its quickest loop and the straight code that saves most cycles for each byte."""
    loops = [item for item in candidates if isinstance(item.kernel, LoopKernel)]
    if not (loop := min(loops, key=lambda item: item.cold.mean(), default=None)):
        return

    def saving_per_byte(item: KernelCandidate) -> float:
        return float(loop.cold.mean() - item.cold.mean()) / max(item.flash - loop.flash, 1)

    straight = [item for item in candidates if item.kernel.unrolled and not item.task.follower]
    quick = max(straight, key=saving_per_byte, default=loop)
    if saving_per_byte(quick) <= 0:
        return
    task = loop.task
    step = _CUT_MULTIPLE * ceil(task.neurons / _CUT_MULTIPLE / _MOST_SPLITS)
    for cut in range(step, task.neurons, step):
        first = task.first_neurons(cut)
        offered = _kernels_for(first, target.timing.core, kernels.FOR_SIZE)
        quick_loops = (kernel for kernel in offered if isinstance(kernel, LoopKernel) and kernel.walk.unroll > 1)
        parts = filter(None, (_costed(first, kernel, target) for kernel in quick_loops))
        if part := min(parts, key=lambda item: item.cold.mean(), default=None):
            rest = 1 - cut / task.neurons
            costs = {name: getattr(part, name) + rest * getattr(quick, name) for name in _COSTS_THAT_ADD_UP}
            kernel = Split(quick.kernel.block, part.kernel, quick.kernel, cut)
            yield replace(part, task=task, kernel=kernel, sampled=True, ram=max(part.ram, quick.ram), **costs)


def _spacings(
    candidates: Sequence[KernelCandidate], target: Target, before: int, after: int
) -> Iterator[KernelCandidate]:
    """Spaces out the quickest loop's weights for each cache that they overfill.

    The other layers' weights lie `before` and `after` them, at about a byte each, and take the lines that they fall on.
    A layer after a ReLU is left alone, since what it reads depends on the input, and so is an imported one, since the
    rest of its graph is not known here.
    """
    suitable = (item for item in candidates if not (item.task.after_relu or item.task.stage.requantizer))
    loops = [item for item in suitable if isinstance(item.kernel, LoopKernel)]
    for chip, timing in enumerate(target.timings.values()):
        cache = timing.flash_system.code_cache
        if not (loops and cache and timing.flash_system.shared_cache):
            continue
        loop = min(loops, key=lambda item: item.cold[chip])
        task, block, size = loop.task, loop.kernel.block, len(loop.code.data)
        shared = sum(item.flash for item in loop.code.shared)
        if not before + shared + after < cache.size < size:
            continue
        block_bytes = ceil(size / ceil(task.neurons / block))
        for gap in (int(share * cache.way_bytes) for share in _GAP_SHARES):
            kernel = Spaced(block, loop.kernel, cache, gap, block_bytes)
            if gap + block_bytes <= cache.way_bytes and (item := _costed(task, kernel, target)):
                item.cold[chip] -= saved_by_gaps([item.code], before + shared + item.code.code_bytes, after, timing)
                yield replace(item, kept=item.cold)


def write(task: LayerTask, kernel: Kernel, timing: Timing) -> Fragment | None:
    """Returns None if the kernel turns out not to suit the core."""
    code = new_fragment(timing, ARGUMENT_COUNT if task.stage.first else 0)
    try:
        kernel.write(code, task)
    except UnsuitableError:
        return None
    return code


def _costed(task: LayerTask, kernel: Kernel, target: Target) -> KernelCandidate | None:
    sampled = _is_large(task) and kernel.unrolled and task.neurons > kernel.block
    code = write(task.first_neurons(kernel.block) if sampled else task, kernel, target.timing)
    if code is None:
        return None
    blocks = task.neurons / kernel.block if sampled else 1
    entry, leave, stack = surround([code])
    surround_cycles = entry.cycles_without_waits + leave.cycles_without_waits if task.stage.first else 0
    surround_flash = entry.flash + leave.flash if task.stage.first else 0
    waits = np.array(list(map(code.replay.waits, target.timings.values())))
    cold, kept = (code.cycles_without_waits + waits.T) * blocks + surround_cycles
    flash, code_bytes = code.flash * blocks + surround_flash, code.code_bytes * blocks + surround_flash
    ram = stack + (code_bytes if target.timing.code_in_ram else 0)
    return KernelCandidate(
        task, kernel, code, sampled, cold, kept, flash, code_bytes, ram, surround_cycles, surround_flash
    )


def _is_large(task: LayerTask) -> bool:
    return task.weights.size > _MOST_WEIGHTS_UNSAMPLED
