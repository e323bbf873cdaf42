"""Every model of a bench, and every rival, on one board."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from importlib.metadata import version
from threading import Thread

from intnn.bench.calls import NAME
from intnn.bench.firmware import Firmware, FirmwareOptions, build_firmware
from intnn.bench.measure import measure
from intnn.bench.results import Failure, RivalResult, Run, RunOrigin
from intnn.bench.rival_measure import RivalBench
from intnn.bench.sharing import QueuedProgram, run_programs
from intnn.bench.stream_measure import measure_streams
from intnn.bench.stream_workload import StreamWorkload
from intnn.bench.workload import Workload
from intnn.errors import IntnnError
from intnn.image.board import Board
from intnn.model.model import Model
from intnn.progress import Progress
from intnn.targets.device import Device
from intnn.targets.options import Options

_SECONDS_BETWEEN_REPORTS = 0.1


@dataclass(frozen=True, eq=False)
class PreparedModel:
    """What is worked out once for a model, whatever the board."""

    name: str
    digest: str
    model: Model
    workload: Workload
    streams: StreamWorkload | None
    rivals: tuple[RivalBench, ...]

    def run_on(self, device: Device, firmware: Firmware, progress: Progress) -> Run:
        flash, ram = _capacity(firmware.image.board)
        run = replace(measure(self.model, firmware, device, self.workload, progress), board_flash=flash, board_ram=ram)
        return measure_streams(run, device, self.streams, progress) if self.streams else run


class BoardBench:
    def __init__(self, board: Board, firmware: FirmwareOptions, target: Options, progress: Progress) -> None:
        self._board, self._firmware, self._target, self._progress = board, firmware, target, progress
        self._runs: dict[PreparedModel, Run] = {}
        self._rivals: dict[RivalBench, RivalResult] = {}
        self._built: dict[PreparedModel | RivalBench, QueuedProgram | IntnnError] = {}

    def run(self, models: Sequence[PreparedModel]) -> list[Run | Failure]:
        """Every model runs before any rival, since a rival may write anywhere in the RAM."""
        report = partial(self._progress, f"{self._board.name}: building")
        for place, prepared in enumerate(models):
            _run_abandonably(partial(self._build_model, prepared, place), partial(report, place, len(models)))
        for prepared in models:
            if isinstance(self._built[prepared], QueuedProgram):
                for rival in prepared.rivals:
                    self._build_rival(rival)
        report(len(models), len(models))
        queued = [it for it in self._built.values() if isinstance(it, QueuedProgram)]
        error = run_programs(queued, self._board, self._target)
        results = [self._result(prepared) for prepared in models]
        reported = any(isinstance(result, Failure) and result.error is error for result in results)
        return [*results, Failure(self._board.name, error)] if error and not reported else results

    def _build_model(self, prepared: PreparedModel, place: int) -> None:
        def run(firmware: Firmware, device: Device) -> None:
            image, date = device.image, datetime.now(UTC).isoformat(timespec="seconds")
            origin = RunOrigin(date, version("intnn"), prepared.digest, image.digest, image.flags, device.probe)
            measured = prepared.run_on(device, firmware, self._progress)
            self._runs[prepared] = replace(measured, model=prepared.name, origin=origin)

        renaming = (f"{NAME}_", f"{NAME}{place + 1}_") if place else None
        try:
            firmware = build_firmware(prepared.model, self._board, self._firmware, renaming)
            self._built[prepared] = QueuedProgram(firmware.image.program, partial(run, firmware))
        except IntnnError as error:
            self._built[prepared] = error

    def _build_rival(self, rival: RivalBench) -> None:
        def run(device: Device) -> None:
            self._rivals[rival] = rival.measure(device, self._progress)

        try:
            self._built[rival] = QueuedProgram(rival.program(self._board), run)
        except IntnnError as error:
            self._built[rival] = error

    def _result(self, prepared: PreparedModel) -> Run | Failure:
        error, notes = self._ending(prepared)
        if error:
            return Failure(self._board.name, error, prepared.name)
        run = self._runs[prepared]
        return replace(run, notes=(*run.notes, *notes), rivals=tuple(map(self._rival_result, prepared.rivals)))

    def _rival_result(self, rival: RivalBench) -> RivalResult:
        error, notes = self._ending(rival)
        if error:
            return replace(rival.unmeasured(self._board), error=str(error).removeprefix(f"{self._board.name}: "))
        return replace(self._rivals[rival], notes=(*self._rivals[rival].notes, *notes))

    def _ending(self, key: PreparedModel | RivalBench) -> tuple[IntnnError | None, list[str]]:
        built = self._built[key]
        return (built.error, built.notes) if isinstance(built, QueuedProgram) else (built, [])


def _run_abandonably(work: Callable[[], None], report: Callable[[], None]) -> None:
    """Planning can take a minute and touches no board, so it is left to itself if a report raises to stop the bench."""
    outcome: Future[None] = Future()

    def run() -> None:
        try:
            work()
            outcome.set_result(None)
        except BaseException as error:
            outcome.set_exception(error)

    report()
    Thread(target=run, daemon=True).start()
    while wait([outcome], _SECONDS_BETWEEN_REPORTS).not_done:
        report()
    outcome.result()


def _capacity(board: Board) -> tuple[int | None, int | None]:
    """The bytes of flash and of RAM. The PC and an emulated bare core stand for no chip, so they have none to show."""
    if board.runner == "host" or (board.runner == "emulator" and not board.chip):
        return None, None
    flash, ram = board.memories
    if board.chip and flash.origin == ram.end:  # The bench runs from a part of the RAM, which firmware need not.
        return board.chip.flash_bytes, board.chip.ram_bytes
    return flash.size - flash.offset, ram.size - ram.offset
