"""A detector for a user's table or recordings, and how a detector or a guard does on the held-out rows."""

from dataclasses import replace

import numpy as np

from intnn.data.column_names import Hint, hint_of
from intnn.model.model import Model
from intnn.model.scores import Scores, score
from intnn.progress import Progress, no_progress
from intnn.signal.blocks import BLOCKS
from intnn.train.anomaly.calibration import AlarmCalibration
from intnn.train.anomaly.detector import fit_detector
from intnn.train.assessment import Assessment
from intnn.train.examples import SplitTable
from intnn.train.options import TrainingOptions
from intnn.train.preparing import Examples
from intnn.train.source import Source

# A window's mean is left out, since it tells how the sensor is mounted more than how the machine runs.
_BLOCKS = ("peaks", "octaves", "bands4")
_CHANCE_DEVIATIONS = 3
_SHARE_OF_A_STATE, _FAR = 0.1, 4  # So many held-out rows at so many times the threshold are another state.


def train_detector(
    examples: Examples, options: TrainingOptions, progress: Progress = no_progress
) -> tuple[Model, SplitTable, Assessment]:
    if isinstance(examples, SplitTable):
        table, front_end = examples, None
    else:
        table = windows = examples.with_blocks([BLOCKS[name] for name in _BLOCKS])
        front_end = windows.front_end
    for_new_groups = _is_cut_by_devices(table)
    model, calibration = fit_detector(table.training, options, front_end, progress, for_new_groups=for_new_groups)
    assessment = Assessment(*_scores(model, table), {}, True, (*table.warnings, *calibration.warnings), calibration)
    if table.held_out and len(normal := table.held_out.inputs[table.held_out.targets == 0]):
        scores = model.anomaly_scores(normal)
        alarms = int(np.count_nonzero(scores > calibration.threshold))
        is_new_state = np.mean(scores > _FAR * calibration.threshold) >= _SHARE_OF_A_STATE
        if is_new_state and table.cut.dependence and not (for_new_groups or _is_cut_as_asked(table.source)):
            return _trained_on_all(examples, alarms / len(normal), options, progress)
        assessment = _with_any_drift(assessment, alarms, len(normal), calibration)
    return table.recorded_in(model), table, assessment


def _is_cut_by_devices(table: SplitTable) -> bool:
    column = table.summary["holdout"]["column"]
    return bool(table.source.group) or hint_of(column or "") in (Hint.PERSON, Hint.DEVICE)


def _is_cut_as_asked(source: Source) -> bool:
    return source.holdout is not None or any((source.test, source.at_random, source.last, source.time))


def _trained_on_all(
    examples: Examples, alarms: float, options: TrainingOptions, progress: Progress
) -> tuple[Model, SplitTable, Assessment]:
    """The held-out part showed a state that the rest lacks, which would otherwise raise an alarm for ever."""
    whole = examples.with_no_holdout() if isinstance(examples, SplitTable) else examples.with_no_holdout(options.seed)
    model, table, assessment = train_detector(whole, options, progress)
    warning = (
        f"{alarms:.1%} of the held-out part raised a false alarm, so it shows a condition that the rest lacks; "
        "the saved detector has learned that part too"
    )
    return model, table, replace(assessment, warnings=(warning, *assessment.warnings))


def assess_guarded(
    model: Model, table: SplitTable, assessment: Assessment, calibration: AlarmCalibration
) -> Assessment:
    """From the assessment of the network alone to one in which each `unknown` counts as wrong."""
    training, held_out = _scores(model, table)
    unguarded = {"without its guard": assessment.held_out} if assessment.held_out else {}
    warnings = (*assessment.warnings, *calibration.warnings)
    assessment = Assessment(
        training, held_out, unguarded | assessment.baselines, assessment.beats_constant, warnings, calibration
    )
    if table.held_out:
        unknown = int(model.is_unknown(table.held_out.inputs).sum())
        assessment = _with_any_drift(assessment, unknown, len(table.held_out), calibration)
    return assessment


def _scores(model: Model, table: SplitTable) -> tuple[Scores, Scores | None]:
    held_out = score(table.held_out, model.outputs(table.held_out.inputs)) if table.held_out else None
    return score(table.training, model.outputs(table.training.inputs)), held_out


def _with_any_drift(assessment: Assessment, alarms: int, rows: int, calibration: AlarmCalibration) -> Assessment:
    """Warns if the held-out rows raise more alarms than chance would."""
    expected = calibration.false_alarms * rows
    if alarms <= expected + 1 + _CHANCE_DEVIATIONS * expected**0.5:
        return assessment
    warning = (
        f"{alarms / rows:.1%} of the held-out rows raise a false alarm, against {100 * calibration.false_alarms:g}% "
        "asked for, so they differ from the training rows; train on every condition that is normal"
    )
    return replace(assessment, warnings=(*assessment.warnings, warning))
