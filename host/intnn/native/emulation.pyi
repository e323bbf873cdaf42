from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from intnn.cores.flash_system import FlashSystem

class FlashModel:
    def __init__(
        self, flash: FlashSystem, addresses: range, refill: int, lookahead: int, one_bus: bool, straddle_cycles: int
    ) -> None: ...
    def empty_caches(self) -> None: ...
    def reset(self) -> None: ...
    def replay(self, steps: NDArray[np.int32], reads: NDArray[np.int32]) -> NDArray[np.int64]: ...

class Meter:
    count: int
    limit: int
    error: BaseException | None
    block_hook: int
    instruction_hook: int
    counter_read_hook: int
    cache_flush_hook: int
    def __init__(
        self,
        price: Callable[[int, int], tuple[int, bytes]],
        taken_branch: int,
        stop_function: int,
        register_reader: int,
    ) -> None: ...
    def forget(self) -> None: ...
    def use_flash(self, flash: FlashModel | None) -> None: ...
    def follow_only_jobs(self, call_address: int, return_address: int, empty_job_address: int) -> None: ...

class Uart:
    idle: bool
    read_hook: int
    write_hook: int
    def __init__(self, meter: Meter) -> None: ...
    def offer(self, data: bytes) -> None: ...
    def take(self) -> bytes: ...
