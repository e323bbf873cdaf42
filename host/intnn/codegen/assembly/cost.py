"""What a fragment is expected to cost on a chip, when the same call has just run.

Its waits come from the flash model that the emulator counts by, which replays a short trace of it. Whether the code is
still in the cache from the last call depends on all the code that the call runs, so it is costed both ways.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from math import inf
from threading import get_ident
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from intnn.codegen.assembly.blocks import BasicBlock, FlashRead, with_callees
from intnn.codegen.assembly.layout import laid_out
from intnn.codegen.assembly.trace import Trace, trace_of
from intnn.cores.flash import flash_model
from intnn.cores.flash_system import FlashCache
from intnn.cores.timing import Timing
from intnn.model.arrays import Reals
from intnn.native.emulation import FlashModel

_RAM = 0x2000_0000
_OTHER_DATA = 0x4_0000  # Data that lie this much further on share no line of a cache with the first.
_LINES_AROUND = 4  # Code starts and ends within lines, the core fetches past its end, and its caller needs a line too.
_REUSE = 1.5  # Code that reads this many times the size of its data must be reading them again.


class Waits(NamedTuple):
    """The cycles that some code takes beyond those on ideal memory."""

    cold: float  # It starts with none of its code in the cache.
    kept: float  # The cache has kept all of it since the last call.


def warm_cycles(cold: ArrayLike, kept: ArrayLike, flash: ArrayLike, code: ArrayLike, timing: Timing) -> Reals:
    """Weighs the two costs for a call that has `flash` bytes, of which `code` are instructions."""
    return np.add(kept, np.subtract(cold, kept) * _evicted_share(flash, code, timing))


def _evicted_share(flash: ArrayLike, code: ArrayLike, timing: Timing) -> Reals:
    """Each line beyond a cache's size overfills one set, and all the lines of such a set evict one another in turn."""
    cache = timing.flash_system.code_cache
    if cache is None:
        return np.ones(np.shape(flash))
    data = np.subtract(flash, code) * timing.flash_system.shared_cache
    size = data + np.multiply(code, not timing.code_in_ram) + _LINES_AROUND * cache.line
    return np.clip((cache.ways + 1) * (size - cache.size) / size, 0, 1)


class Replay:
    """Gives the waits of some code on any chip with its core. Chips share the traces, which are slow to make."""

    def __init__(self, blocks: Sequence[BasicBlock], data_bytes: int) -> None:
        self._blocks, self._data_bytes = blocks, data_bytes
        self._traces: dict[tuple[Timing, frozenset[FlashRead]], Trace] = {}
        self._waits: dict[Timing, Waits] = {}

    def waits(self, timing: Timing) -> Waits:
        if timing.ideal or not timing.pipeline or not any(block.instructions for block in self._blocks):
            return Waits(0, 0)
        if timing not in self._waits:
            self._waits[timing] = self._replayed(timing)
        return self._waits[timing]

    def _replayed(self, timing: Timing) -> Waits:
        flash = timing.flash_system
        cached, first_read_bytes = _reads_that_stay_cached(with_callees(self._blocks), self._data_bytes, timing)
        trace, first_reads = self._trace(timing, cached), first_read_bytes / flash.width * flash.wait_states
        cold = trace.waits(_cold_model(timing)) + first_reads
        code_bytes = int(np.ptp(trace.steps[:, 0]))
        if not flash.code_cache or _evicted_share(code_bytes + self._data_bytes, code_bytes, timing) == 1:
            return Waits(cold, cold)
        # In a larger cache, nothing is evicted.
        roomy = FlashCache(4 * flash.code_cache.size, flash.code_cache.line, 4 * flash.code_cache.ways)
        model = _cold_model(replace(timing, flash=replace(flash, code_cache=roomy)))
        trace.waits(model)
        if flash.shared_cache:
            return Waits(cold, trace.waits(model))
        # The trace reads less than the code does, so it must read other data if it is to miss as the code will.
        return Waits(cold, trace.waits(model, _OTHER_DATA) + first_reads)

    def _trace(self, timing: Timing, cached: frozenset[FlashRead]) -> Trace:
        key = replace(timing, wait_states=0, flash=None), cached
        if key not in self._traces:
            placed = laid_out(self._blocks, timing.core.instruction_set, _RAM if timing.code_in_ram else 0)
            self._traces[key] = trace_of(placed, timing, cached)
        return self._traces[key]


def _cold_model(timing: Timing) -> FlashModel:
    """Making one takes longer than most replays, so each thread keeps its own."""
    model = _model_of_thread(timing, get_ident())
    model.reset()
    return model


@lru_cache(maxsize=32)
def _model_of_thread(timing: Timing, _thread: int) -> FlashModel:
    return flash_model(timing)


def _reads_that_stay_cached(
    blocks: Sequence[BasicBlock], data_bytes: int, timing: Timing
) -> tuple[frozenset[FlashRead], float]:
    """The reads of data that are used over and over and fit the cache, and how many bytes they bring from the flash."""
    flash = timing.flash_system
    cache = flash.code_cache if flash.shared_cache else flash.data_cache
    if cache is None:
        return frozenset(), 0
    room = cache.size // 2 if flash.shared_cache else cache.size
    runs = [(read, block.runs.expected) for block in blocks for read in block.flash_reads]
    streamed = sum(read.items * read.size * times for read, times in runs if not read.scattered)
    reused = data_bytes if streamed > _REUSE * data_bytes else inf
    cached = frozenset(read for read, _ in runs if (read.window or (inf if read.scattered else reused)) <= room)
    lookups = sum(times for read, times in runs if read in cached and read.scattered)
    tables = {read.window or 0 for read in cached if read.scattered}
    from_stream = min(data_bytes, streamed) if any(not read.scattered for read in cached) else 0
    return cached, from_stream + min(sum(tables), lookups * flash.width)
