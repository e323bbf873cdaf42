"""Models on several boards at once."""

import hashlib
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import PurePath

from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from intnn.bench.calls import NAME
from intnn.bench.firmware import FirmwareOptions, build_firmware
from intnn.bench.gates import Gates
from intnn.bench.on_board import BoardBench, PreparedModel
from intnn.bench.results import Failure, Outcome, Run, Verdict
from intnn.bench.rival import Rival, told_apart
from intnn.bench.rival_measure import RivalBench
from intnn.bench.stream_workload import RecordedData, stream_workloads
from intnn.bench.workload import workload_for
from intnn.codegen.options import readings_for
from intnn.data.dataset import Dataset
from intnn.errors import InputError, IntnnError
from intnn.image.board import Board
from intnn.model.model import Model
from intnn.progress import Progress, no_progress
from intnn.signals import exit_on_termination
from intnn.targets.options import Options
from intnn.targets.start import identify, start

DEFAULT_BOARDS = ("cortex-m0", "cortex-m4")

BenchData = RecordedData | Dataset | ArrayLike | None


@dataclass(frozen=True)
class BenchOptions:
    data: BenchData = None  # With none, vectors are made from the input ranges.
    vectors: int | None = None
    firmware: FirmwareOptions = field(default_factory=FirmwareOptions)
    target: Options = field(default_factory=Options)
    gates: Gates = field(default_factory=Gates)
    rivals: Sequence[Rival] = ()


@dataclass(frozen=True)
class NamedModel:
    name: str
    model: Model
    data: BenchData = None  # This takes the place of the options' data.


def bench(
    model: Model, boards: Sequence[str], options: BenchOptions | None = None, progress: Progress = no_progress
) -> Outcome:
    """A board that fails is reported beside the others' results. See `Outcome.raise_if_failed`."""
    return bench_models([NamedModel(NAME, model)], boards, options, progress)


def bench_models(
    models: Sequence[NamedModel],
    boards: Sequence[str],
    options: BenchOptions | None = None,
    progress: Progress = no_progress,
) -> Outcome:
    """Each board gets one image of as many models as fit. The runs come model by model, and every gate judges each."""
    options, names, model_names = options or BenchOptions(), list(dict.fromkeys(boards)), [it.name for it in models]
    if options.target.port and len(names) > 1:
        raise InputError("--port belongs to one board, so bench one board at a time with it")
    if not models:
        raise InputError("a bench takes at least one model")
    if twice := [name for name in model_names if model_names.count(name) > 1]:
        raise InputError(f"the model {twice[0]} is given twice")
    options = replace(options, rivals=told_apart(options.rivals))
    for rival in options.rivals:
        if not any(_meets(rival, name) for name in model_names):
            raise InputError(f"{rival.name} is for the model {rival.model}, which is not in this bench")
    prepared = []
    for named in models:
        with naming_model(named.name, among=len(models)):
            prepared.append(_prepare(named, options))
            options.gates.check_applicable(prepared[-1].workload.labelled)
    results = _on_boards(prepared, names, options, progress)
    results.sort(key=lambda result: model_names.index(result.model) if result.model else len(models))
    return _judged(results, options.gates, several=len(models) > 1)


def bench_board(model: Model, board: Board, options: BenchOptions) -> Run:
    """Runs on one board, judges no gate, and raises whatever goes wrong, such as `DoesNotFit`."""
    prepared = _prepare(NamedModel(NAME, model), options)
    firmware = build_firmware(model, board, options.firmware)
    with start(firmware.image, options.target) as device:
        return prepared.run_on(device, firmware, no_progress)


@contextmanager
def naming_model(name: str, among: int) -> Iterator[None]:
    """Where there are several models, a message must say which one it is about."""
    try:
        yield
    except InputError as error:
        if among == 1:
            raise
        raise InputError(f"{name}: {error}") from error


def _meets(rival: Rival, model_name: str) -> bool:
    return rival.model is None or PurePath(model_name).match(rival.model)


def _prepare(named: NamedModel, options: BenchOptions) -> PreparedModel:
    model, data = named.model, options.data if named.data is None else named.data
    readings, streams = readings_for(model, options.firmware.readings), None
    if model.front_end:
        workload, streams = stream_workloads(model, model.front_end, data, options.vectors, readings)
    elif isinstance(data, RecordedData):
        raise InputError("this model has no front end, so it takes rows and not recordings")
    else:
        workload = workload_for(model, data, options.vectors, readings)
    recorded = streams if isinstance(data, RecordedData | None) else None
    rivals = tuple(
        RivalBench(rival, model, workload, recorded) for rival in options.rivals if _meets(rival, named.name)
    )
    digest = hashlib.sha256(model.to_json().encode()).hexdigest()
    return PreparedModel(named.name, digest, model, workload, streams, rivals)


def _on_boards(
    models: Sequence[PreparedModel], names: Sequence[str], options: BenchOptions, progress: Progress
) -> list[Run | Failure]:
    abandoned = threading.Event()

    def progress_or_stop(task: str, done: int, total: int) -> None:
        if abandoned.is_set():
            raise CancelledError
        progress(task, done, total)

    def on_board(name: str) -> Sequence[Run | Failure]:
        try:
            board = identify(name, options.target)
            return BoardBench(board, options.firmware, options.target, progress_or_stop).run(models)
        except IntnnError as error:
            return [Failure(name, error, prepared.name) for prepared in models]

    # Starting QEMU forks. That ends OpenBLAS's own threads, and a board whose plan was waiting on them would hang.
    with exit_on_termination(), threadpool_limits(1, "blas"), ThreadPoolExecutor(len(names)) as pool:
        try:
            return [result for results in pool.map(on_board, names) for result in results]
        finally:
            abandoned.set()  # Ctrl-C reaches only this thread. The others stop when they next report.


def _judged(results: Sequence[Run | Failure], gates: Gates, several: bool) -> Outcome:
    if several and gates.baseline:
        gates = replace(gates, baseline=replace(gates.baseline, by_name=True))
    runs = tuple(result for result in results if isinstance(result, Run))
    failures = [result for result in results if isinstance(result, Failure)]
    verdicts = []
    for run in runs:
        try:
            verdicts += [replace(verdict, model=run.model) for verdict in gates.judge(run)]
        except InputError as error:
            failures.append(Failure(run.board, error, run.model))
        verdicts += [
            Verdict(run.board, f"rival {it.name}", False, it.error, run.model) for it in run.rivals if it.error
        ]
    return Outcome(runs, tuple(failures), tuple(verdicts))
