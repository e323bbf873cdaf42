"""A model on one running device: measure each of its cases, and sum them up as a run."""

from dataclasses import replace

import numpy as np

from intnn.bench.calls import WHOLE_CALL, Call
from intnn.bench.case import Measurement, measure_case
from intnn.bench.firmware import Firmware
from intnn.bench.results import Run
from intnn.bench.workload import Workload
from intnn.link.channel import StackOverflowError
from intnn.model.model import Model
from intnn.model.scores import ClassScores, Scores, roc_auc, score
from intnn.progress import Progress, no_progress
from intnn.targets.device import Device


def measure(
    model: Model, firmware: Firmware, device: Device, workload: Workload, progress: Progress = no_progress
) -> Run:
    image, notes = firmware.image, [*firmware.notes, *workload.notes]
    measured: dict[Call, Measurement] = {}
    for call, case in workload.cases.items():
        try:
            if case.job in image.program.jobs:
                measured[call] = measure_case(device, case, progress)
        except StackOverflowError:
            if call != Call.TWIN:  # The twin runs last, so its overflow spoils no other case.
                raise
            notes.append("the float twin is left out: it needs more stack than the RAM has room for")

    wrong_rows = {}
    for call, measurement in measured.items():
        wrong = measurement.wrong_vectors()
        wrong_rows[call] = set(workload.rows[call][wrong].tolist())
        if len(wrong):
            first = f"vector {workload.rows[call][wrong[0]] + 1} is the first wrong one"
            notes.append(f"{measurement.case.name}: {first}; {measurement.describe(wrong[0])}")
    if device.counter is None:
        notes.append("this chip has no counter that advances, so its outputs are checked but no timing is to be had")

    twin_rows = wrong_rows.pop(Call.TWIN, ())
    costs = {call: measurement.cost() for call, measurement in measured.items()}
    return Run(
        board=image.board.name,
        core=image.board.core.name if image.board.core else "host",
        compiler=image.compiler,
        counter=device.counter,
        clock_hz=device.clock_hz,
        wait_states=image.board.wait_states,
        cache=image.board.cache,
        readings=workload.readings,
        data_digest=workload.data_digest,
        mismatches=len(set().union(*wrong_rows.values())),
        float_mismatches=len(twin_rows),
        integer=costs[Call.INFER],
        from_floats=costs.get(Call.FROM_FLOATS),
        from_integers=costs.get(Call.FROM_INTEGERS),
        twin=costs.get(Call.TWIN),
        scores=_scores(model, workload, measured),
        plan=firmware.code.plan,
        cycle_bound=firmware.code.call.worst_cycles,
        notes=tuple(notes),
    )


def _scores(model: Model, workload: Workload, measured: dict[Call, Measurement]) -> Scores | None:
    """Scores what the user's own call answered on the device: raw outputs, a class, or values."""
    if workload.labelled is None:
        return None
    answers = measured[WHOLE_CALL[workload.readings]].outputs
    if workload.readings == "codes":
        return score(workload.labelled, model.values_of(answers))
    if model.schema.labels:
        answers = np.where(answers[:, None] == np.arange(len(model.schema.labels)), 0, -np.inf)
    elif workload.readings == "integers":
        answers = answers / float(model.decimal_steps.scale)
    scores = score(workload.labelled, answers.astype(np.float64))
    if (
        isinstance(scores, ClassScores) and scores.anomalies
    ):  # The whole call gives only the verdict, and not the score.
        return replace(scores, auc=roc_auc(measured[Call.INFER].outputs[:, 1], workload.labelled.targets == 1))
    return scores
