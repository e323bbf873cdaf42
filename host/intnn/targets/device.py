"""A running image, whatever it runs on."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from intnn.errors import DeviceError, InputError
from intnn.image.board import Board
from intnn.image.build import Image
from intnn.image.elf import Elf
from intnn.image.program import Job, Program
from intnn.link.channel import FaultError, NoAnswerError, StackOverflowError
from intnn.link.client import Client, Transfer
from intnn.link.pipe import Clock, Pipe
from intnn.progress import Progress, no_progress

Counter = Literal["measured cycles", "modelled cycles", "instructions", "nanoseconds"]

# A dense network uses each weight once, so its size bounds its time, even with soft float and a slow multiplier.
_MOST_CYCLES_PER_BYTE = 250
_SLOWEST_CHIP_HZ, _SLOWEST_EMULATOR_HZ = 1_000_000, 16_000_000


@dataclass(frozen=True)
class Connection:
    """What each kind of target provides."""

    pipe: Pipe
    ticks_per_count: float = 1
    program_counter: Callable[[], int | None] = lambda: None  # It is asked after a hang, and may stop the target.
    clock: Clock | None = None  # Every emulated device has one, so that a busy PC does not look like a hang.
    read_word: Callable[[int], int | None] = lambda _: None  # It is asked after a hang.
    probe: str | None = None  # This is the debug probe's description and id.
    virtual: bool = False  # A virtual board's counts must never be called measured, wherever it is attached.
    reboot: Callable[[], None] | None = None  # A board has this if starting it anew would rewrite its flash.


@dataclass(frozen=True)
class Results:
    """A row or a count for each vector. A count runs from the function's first instruction through its return."""

    outputs: NDArray[np.uint8]
    counts: NDArray[np.int64] | None  # It is None on a chip with no counter.
    stack_bytes: int | None  # It is None on the PC.
    companion_outputs: NDArray[np.uint8]  # The rows are empty if the job has no companion.


def counter_of(board: Board) -> Counter:
    match board.runner:
        case "probe":
            return "measured cycles"
        case "host":
            return "nanoseconds"
        case "emulator" | "virtual" if board.timing and board.timing.modelled:
            return "modelled cycles"
        case _:
            return "instructions"


def _most_seconds(image: Image, job: Job) -> float:
    board = image.board
    if not board.core:
        return 0
    on_chip = board.runner in ("probe", "virtual")
    rate = (board.clock_hz or _SLOWEST_CHIP_HZ) if on_chip else _SLOWEST_EMULATOR_HZ
    return max(Elf.read(image.path).size(".text") * _MOST_CYCLES_PER_BYTE, job.most_cycles) / rate


def _first_checks(board: Board) -> str:
    """Returns the advice for firmware that never answers."""
    if board.runner not in ("probe", "virtual") or board.link.driver == "probe":
        return "It never started; check the board's memories and `setup`"
    return "Check the serial port, its wires, and the board's `clock_hz` and `setup`; pyocd:TARGET needs none of them"


class Device:
    def __init__(self, image: Image, connection: Connection, timeout: float) -> None:
        if connection.virtual:
            image = replace(image, board=image.board.model_copy(update={"runner": "virtual"}))
        self.image, self.probe = image, connection.probe
        self.failure: DeviceError | None = None  # After this, the firmware has to be started again.
        self._connection, self._timeout = connection, timeout
        self._client = self._greet()
        identity = self._client.identity
        self.counter = counter_of(image.board) if identity.has_counter else None
        self.clock_hz = identity.clock_hz if self.counter in ("measured cycles", "modelled cycles") else None

    def for_program(self, program: Program) -> "Device":
        """The same device, running the jobs of one of the programs that share its image."""
        view = copy(self)
        view.image = replace(self.image, program=program)
        return view

    def reboot(self) -> bool:
        """Runs the firmware from its reset again. It returns False on a target that has to be started anew for that."""
        if not self._connection.reboot:
            return False
        with self._explained(lambda: _first_checks(self.image.board)):
            self._connection.reboot()
        self._client = self._greet()
        return True

    def run(
        self, job_index: int, inputs: NDArray[np.uint8], progress: Progress = no_progress, cold: bool = False
    ) -> Results:
        """`progress` is also called while waiting, so that raising from it stops a run in another thread.

        With `cold`, a board that `runs_cold` empties its caches before each vector.
        """
        job = self.image.program.jobs[job_index]
        if inputs.dtype != np.uint8 or inputs.shape[1:] != (job.input_bytes,):
            raise InputError(f"{job.function} takes rows of {job.input_bytes} bytes, not {inputs.dtype}{inputs.shape}")
        record = np.dtype([("ticks", "<u4"), ("output", np.uint8, (4 * job.output_words,))])
        transfer = Transfer(
            self.image.first_job + job_index,
            inputs.tobytes(),
            job.input_bytes,
            record.itemsize,
            _most_seconds(self.image, job),
            keeps_state=job.reset is not None,
            cold=cold,
        )

        def report() -> None:
            progress(f"{self.image.board.name}: {job.function}", transfer.done, transfer.total)

        try:
            with self._explained(lambda: "If it is only slow, raise --timeout"):
                stack_bytes = self._client.run(transfer, report)
        except DeviceError as error:
            self.failure = error
            raise
        report()
        records = np.frombuffer(transfer.results, record)
        return Results(
            outputs=records["output"][:, : job.output_bytes].copy(),
            counts=self._counts(records["ticks"]) if self.counter else None,
            stack_bytes=stack_bytes if self.image.board.core else None,
            companion_outputs=records["output"][:, 4 * job.own_output_words :][:, : job.companion_output_bytes].copy(),
        )

    def _greet(self) -> Client:
        with self._explained(lambda: self._stuck_step() or _first_checks(self.image.board)):
            return Client(self._connection.pipe, self.image.digest, self._timeout, self._connection.clock)

    def _counts(self, ticks: NDArray[np.uint32]) -> NDArray[np.int64]:
        """The firmware takes away the time of an empty function, whose return belongs in the count."""
        timing = self.image.board.timing
        empty_function = 1
        if timing and self.counter in ("measured cycles", "modelled cycles"):
            empty_function = timing.empty_function
        return np.rint(ticks / self._connection.ticks_per_count).astype(np.int64) + empty_function

    @contextmanager
    def _explained(self, if_silent: Callable[[], str]) -> Iterator[None]:
        name = self.image.board.name
        try:
            yield
        except FaultError as error:
            raise DeviceError(f"{name}: the firmware faulted at {self._describe(error.address)}") from error
        except StackOverflowError as error:
            room = Elf.read(self.image.path).size(".job_stack")
            raise StackOverflowError(f"{name}: the stack overflowed the {room:,} bytes of RAM left for it") from error
        except NoAnswerError as error:
            address = self._connection.program_counter()
            where = "" if address is None else f"; the core is at {self._describe(address)}"
            raise DeviceError(f"{name}: {error}{where}. {if_silent()}") from error
        except DeviceError as error:
            raise DeviceError(f"{name}: {error}") from error

    def _stuck_step(self) -> str | None:
        steps = self.image.board.setup
        number = self._connection.read_word(Elf.read(self.image.path).address_of("runtime_step")) if steps else None
        if not number or number > len(steps):
            return None
        step = steps[number - 1]
        action = f"waits for {step.name} to be" if step.wait else f"sets {step.name} to"
        advice = "; --clock reset leaves a built-in board's PLL off" if self.image.board.chip else ""
        return f"Set-up step {number}, which {action} {step.value:#x}, never ended{advice}"

    def _describe(self, address: int) -> str:
        return Elf.read(self.image.path).describe(address)
