"""What every kernel is, and the walk over blocks of neurons that most of them share."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, replace
from math import ceil

import numpy as np

from intnn.codegen.assembly.constants import Constants
from intnn.codegen.assembly.encoding import rounded_to_words
from intnn.codegen.assembly.fragment import Fragment
from intnn.codegen.assembly.memory import Array, Cursor
from intnn.codegen.assembly.registers import LOW
from intnn.codegen.kernels.columns import add_terms
from intnn.codegen.kernels.epilogue import Sum, finish
from intnn.codegen.kernels.lanes import Lanes, fits_a_lane, lane_terms
from intnn.codegen.kernels.task import COUNTER_SLOT, POINTER_SLOT, LayerTask
from intnn.codegen.requantization.form import BYTE_OFFSET
from intnn.cores.core import Core
from intnn.model.arrays import Integers

SIGN_BITS = 0x80808080  # Flipping these adds 128 to each of four int8 codes.
_SPARE_FOR_EPILOGUE = 4  # A fused layer's accumulators leave this many low registers for the layer before it.


@dataclass(frozen=True)
class Kernel(ABC):
    block: int  # This many neurons add up together.

    @property
    @abstractmethod
    def name(self) -> str: ...

    @property
    def unrolled(self) -> bool:
        """Whether each block has code of its own, so that one block's cost stands for the rest."""
        return False

    @abstractmethod
    def emit(self, code: Fragment, task: LayerTask) -> None: ...

    def write(self, code: Fragment, task: LayerTask) -> None:
        """The whole layer, whichever kind of codes it reads."""
        self.emit(code, _with_unsigned_inputs(code, task) if task.signed_inputs else task)


@dataclass(frozen=True)
class BlockKernel(Kernel):
    """Keeps a block's sums in registers while it passes over all inputs."""

    looped: bool  # Whether a loop goes over the blocks. The inputs are unrolled either way.

    @property
    def unrolled(self) -> bool:
        return not self.looped

    def prepare(self, code: Fragment, constants: Constants, task: LayerTask) -> LayerTask:
        """Runs once for the layer, and may move its inputs."""
        constants.open_stream()
        return task

    @abstractmethod
    def accumulate(self, code: Fragment, constants: Constants, task: LayerTask, neurons: Integers) -> Iterable[Sum]:
        """`neurons` has a row for each pass of the loop. Frees every register but those of the sums."""

    def emit(self, code: Fragment, task: LayerTask) -> None:
        constants = Constants(code)
        task = self.prepare(code, constants, task)
        neurons = np.arange(task.neurons)
        in_loop = task.neurons // self.block * self.block if self.looped else 0
        blocks = [neurons[None, start : start + self.block] for start in range(in_loop, task.neurons, self.block)]
        if task.follower:
            self._feed_follower(code, constants, task, task.follower, blocks)
            return
        if in_loop:
            self._loop(code, constants, task, neurons[:in_loop].reshape(-1, self.block))
        for block in blocks:
            sums = self.accumulate(code, constants, task, block)
            target = task.target.open(code)
            store_codes(code, constants, task, sums, target)
            target.close()

    def _loop(self, code: Fragment, constants: Constants, task: LayerTask, neurons: Integers) -> None:
        item_bytes = task.target.item_bytes
        _keep_in_frame(code, task.target.point_at(code))
        with constants.loop(len(neurons), COUNTER_SLOT):
            sums = self.accumulate(code, constants, task, neurons)
            target = Array(POINTER_SLOT, item_bytes, self.block, indirect=True).open(code)
            store_codes(code, constants, task, sums, target)
            target.move_to(self.block * item_bytes)
            _keep_in_frame(code, target)

    def _feed_follower(
        self, code: Fragment, constants: Constants, task: LayerTask, follower: LayerTask, blocks: list[Integers]
    ) -> None:
        """The last layer adds up in registers of its own, so the codes between the two never reach memory."""
        outputs = np.arange(follower.neurons)[None]
        lanes = 2 if follower.neurons > 2 and fits_a_lane(follower) else 1
        totals = None
        for block in blocks:
            sums = self.accumulate(code, constants, task, block)
            # These are taken only now, so that the first block has every register.
            totals = totals or Lanes(code, constants, follower, outputs, lanes, spare=_SPARE_FOR_EPILOGUE)
            for neuron, register in finish(code, constants, task, sums):
                add_terms(code, [register], lane_terms(totals.registers, follower.weights[:, neuron].tolist(), lanes))
        assert totals
        store_codes(code, constants, follower, totals.sums(), follower.target.open(code))


def _with_unsigned_inputs(code: Fragment, task: LayerTask) -> LayerTask:
    """Copies int8 codes to the frame, with 128 added to each."""
    copy = Array(task.scratch, 1, task.source.length)
    source, target = task.source.point_at(code), copy.point_at(code)
    words = copy.length // 4 if code.timing.core.simd else 0  # The other cores need words to be aligned.
    with code.registers.temporary(LOW) as item:
        for size, count in ((4, words), (1, copy.length - 4 * words)):
            if not count:
                continue
            with code.loop(count) if count > 1 else nullcontext():
                code.load_and_advance(item, source.register, size)
                if size == 4:
                    code.emit("eor", item, item, SIGN_BITS)
                else:
                    code.emit("adds", item, BYTE_OFFSET)
                target.store(item, target.position, size)
                target.move_to(target.position + size)
    source.close()
    target.close()
    return replace(task, source=copy, scratch=task.scratch + rounded_to_words(copy.size))


def store_codes(code: Fragment, constants: Constants, task: LayerTask, sums: Iterable[Sum], target: Cursor) -> None:
    for neuron, register in finish(code, constants, task, sums):
        target.store(register, (task.first_neuron + neuron) * task.target.item_bytes, task.target.item_bytes)


def _keep_in_frame(code: Fragment, cursor: Cursor) -> None:
    code.emit("str", cursor.register, code.slot(POINTER_SLOT))
    cursor.close()


def block_sizes(task: LayerTask, most: int, multiple: int = 1, count: int = 2) -> list[int]:
    """The `count` largest blocks of up to `most` neurons that share the layer out as evenly as they can."""
    groups = ceil(task.neurons / multiple)
    block_counts = {ceil(groups / size) for size in range(1, most // multiple + 1)}
    sizes = {ceil(groups / blocks) * multiple for blocks in block_counts}
    return sorted(sizes, reverse=True)[:count]


def blockings(task: LayerTask, most: int, multiple: int = 1, count: int = 2) -> Iterator[tuple[int, bool]]:
    """Yields block sizes, each with whether to loop."""
    sizes = block_sizes(task, most, multiple, count)
    yield from ((size, False) for size in sizes)
    if not task.follower:
        # The neurons that a loop leaves over need as much code again, so a block that leaves none is tried too.
        dividing = [size for size in range(most, most // 2 - 1, -1) if task.neurons % size == 0 and size < task.neurons]
        yield from ((size, True) for size in dict.fromkeys(sizes + dividing[:1]) if task.neurons >= 2 * size)


def most_multiplied_sums(core: Core) -> int:
    """How many accumulators leave enough registers to load weights in batches, for the kernels that multiply."""
    return 6 if core.few_registers else 8
