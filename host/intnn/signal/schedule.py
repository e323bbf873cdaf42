"""When a board does the front end's work, and what it keeps meanwhile. None of this changes a feature.

A push only stores its sample. The blocks work when the buffer is full, when a window starts and when one ends.
"""

from dataclasses import dataclass
from functools import cached_property
from math import ceil, gcd

from intnn.signal.blocks import BLOCKS, FilterBlock, Slices
from intnn.signal.front_end import FrontEnd
from intnn.signal.windows import OUTLINE_POINTS, cell_length

# A longer buffer spreads each block's overhead over more samples, but takes RAM and makes the slowest push slower.
_LONGEST_BUFFER, _SHORTEST_BUFFER, _BUFFER_BYTES = 128, 16, 800
_COUNTER_BYTES = 24  # A stream keeps its place in the buffer, its place in the window, and three flags.
_WORKER_BYTES, _SLICER_BYTES = 8, 12  # A worker's own counters take at most this much, and those of slices more.


@dataclass(frozen=True)
class Worker:
    """Takes samples from the buffer in whole steps. It sums them up in slots, which together cover the window."""

    name: str
    step: int
    slots: int
    slot_per_step: bool  # Otherwise there is a slot for each hop.
    state_bytes: int


@dataclass(frozen=True)
class Schedule:
    front_end: FrontEnd

    def has(self, *names: str) -> bool:
        return any(BLOCKS[name] in self.front_end.blocks for name in names)

    @property
    def stride(self) -> int:
        """The levels in a row of the buffer. Some cores take channels in pairs, so an odd one gets a neighbour."""
        channels = len(self.front_end.channels)
        return channels + channels % 2 if channels > 1 else 1

    @property
    def cell(self) -> int:
        return cell_length(self.front_end.window)

    @property
    def outline_cells(self) -> int:
        return self.front_end.window // self.cell if self.has("mean", "octaves", "shape", "together", "turn") else 0

    @property
    def fine_octaves(self) -> int:
        """This many octaves lie within a cell."""
        return self.cell.bit_length() - 1 if self.has("octaves") else 0

    @property
    def summary_bytes(self) -> int:
        """A slot holds this much for each channel: its two peaks, and a sum for each octave within a cell."""
        return 4 * (self.has("peaks") + self.fine_octaves)

    @cached_property
    def cells(self) -> Worker | None:
        """The worker for all the blocks that have no filters."""
        if not (self.outline_cells or self.has("peaks")):
            return None
        slot_bytes = self.stride * self.summary_bytes
        return self._summing_worker("cells", self.cell, 2 * self.stride * self.outline_cells, slot_bytes)

    @cached_property
    def filters(self) -> dict[FilterBlock, Worker]:
        return {block: self._filter_worker(block) for block in self.front_end.blocks if isinstance(block, FilterBlock)}

    @property
    def workers(self) -> list[Worker]:
        return [*filter(None, [self.cells]), *self.filters.values()]

    def _filter_worker(self, block: FilterBlock) -> Worker:
        window, channels = self.front_end.window, len(self.front_end.channels)
        states, sums = (4 * channels * len(nodes) for nodes in (block.tree.splits, block.tree.leaves))
        if not isinstance(block, Slices):
            return self._summing_worker(block.name, block.step(window), states, sums)
        slices = block.count(window)  # Each is kept as its logarithms, in halfwords.
        return Worker(block.name, block.tree.frame, slices, False, _SLICER_BYTES + states + sums + slices * sums // 2)

    def _summing_worker(self, name: str, step: int, fixed_bytes: int, slot_bytes: int) -> Worker:
        window, hop = self.front_end.window, self.front_end.hop
        slots = window // step if hop < step else ceil(window / hop)
        padded_bytes = 4 * ceil(fixed_bytes / 4)
        return Worker(name, step, slots, hop < step, _WORKER_BYTES + padded_bytes + slots * slot_bytes)

    @property
    def _common_length(self) -> int:
        """Windows start and end only at multiples of this, counted from the last restart."""
        front_end = self.front_end
        return gcd(front_end.window, front_end.hop) if front_end.overlaps else front_end.window

    @cached_property
    def buffer(self) -> int:
        """The samples that the buffer holds, which is a power of two and a multiple of every step."""
        longest_step = max(worker.step for worker in self.workers)
        fitting = 1 << (min(_BUFFER_BYTES // (2 * self.stride), _LONGEST_BUFFER).bit_length() - 1)
        wanted = max(min(fitting, OUTLINE_POINTS * self.cell), longest_step)  # It never overfills the outline.
        dividing = gcd(wanted, self._common_length)
        return dividing if dividing >= max(longest_step, min(_SHORTEST_BUFFER, wanted)) else wanted

    @property
    def aligned(self) -> bool:
        """Whether the buffer is full whenever there is work to do, which makes for simpler code."""
        return self._common_length % self.buffer == 0

    @property
    def cell_batch(self) -> tuple[int, int]:
        """The cells' worker takes a multiple of the first number of samples at once, up to the second."""
        return self.buffer if self.aligned else self.cell, self.cell if self.front_end.hop < self.cell else self.buffer

    def batch(self, block: FilterBlock) -> tuple[int, int]:
        """The same for the filters of this block."""
        step, worker = block.step(self.front_end.window), self.filters[block]
        if isinstance(block, Slices):
            return gcd(step, self.buffer) if self.aligned else worker.step, min(step, self.buffer)
        return self.buffer if self.aligned else step, step if worker.slot_per_step else self.buffer

    @property
    def features_share_buffer(self) -> bool:
        """Whether the buffer holds nothing of use when a window ends."""
        return self.aligned or not self.front_end.overlaps

    @property
    def state_bytes(self) -> int:
        """The size of NAME_stream_t, at most."""
        row_bytes, feature_bytes = 2 * self.stride, 4 * len(self.front_end.feature_names)
        buffer_bytes = row_bytes * (self.buffer + 2) + 4
        shared = min(buffer_bytes - row_bytes - 4, feature_bytes) if self.features_share_buffer else 0
        workers = sum(worker.state_bytes for worker in self.workers)
        return _COUNTER_BYTES + buffer_bytes + feature_bytes - shared + workers
