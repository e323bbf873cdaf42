"""How good a trained model is, beside a constant and the float models that a user could have had instead."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from intnn.data.dataset import Dataset
from intnn.model.arrays import Reals
from intnn.model.model import Model
from intnn.model.scores import Scores, score
from intnn.progress import Progress, no_progress
from intnn.train import boosting, cautions
from intnn.train.anomaly.calibration import AlarmCalibration
from intnn.train.examples import SplitTable
from intnn.train.float_network import float_network_outputs
from intnn.train.linear import fit_linear
from intnn.train.options import TrainingOptions
from intnn.train.weighting import row_losses, row_weights

_STANDARD_ERRORS = 1.645  # chance alone gives so large a gain one time in twenty
_LARGE_GAIN = 0.5  # A model that removes this share of a constant's loss is not called no better, on any evidence.


@dataclass(frozen=True)
class Assessment:
    training: Scores
    held_out: Scores | None
    baselines: dict[str, Scores]  # on the held-out rows
    beats_constant: bool
    warnings: tuple[str, ...]
    calibration: AlarmCalibration | None = None  # A detector has one, and so has a classifier with a guard.

    def as_json(self) -> dict[str, Any]:
        return {
            "training": self.training.as_json(),
            "held_out": self.held_out and self.held_out.as_json(),
            "baselines": {name: scores.as_json() for name, scores in self.baselines.items()},
            "beats_constant": self.beats_constant,
            "warnings": list(self.warnings),
            **({"calibration": self.calibration.as_json()} if self.calibration else {}),
        }


def assess(model: Model, table: SplitTable, options: TrainingOptions, progress: Progress = no_progress) -> Assessment:
    rows, outputs = table.training, model.outputs(table.training.inputs)
    training, held_out, baselines = score(rows, outputs), None, {}
    if table.held_out:
        rows, outputs = table.held_out, model.outputs(table.held_out.inputs)
        held_out = score(rows, outputs)
        if (floats := float_network_outputs(model, table.to_fit, rows, options, progress)) is not None:
            baselines["float network"] = score(rows, floats)
        baselines["linear model"] = score(rows, fit_linear(table.to_fit, options, progress).outputs(rows.inputs))
        if boosting.is_affordable(table.training, options):
            sample = f" (on {boosting.MOST_ROWS:,} rows)" if len(table.training) > boosting.MOST_ROWS else ""
            baselines[f"boosted trees{sample}"] = score(
                rows, boosting.boosted_outputs(table.training, rows.inputs, options)
            )
    warnings = [*table.warnings, *cautions.neglected_classes(training, held_out, options.class_weight == "balanced")]
    constant, which = _against_a_constant(rows, outputs, options), "held-out" if held_out else "training"
    if not constant.is_beaten:
        how_well = f"always answering {constant.answer} does about as well on the {which} rows"
        warnings.insert(0, f"the model is no better than a constant: {how_well}")
    elif not constant.beyond_chance:
        too_few = f"the {which} rows or their groups are too few to be sure"
        warnings.insert(0, f"the model does much better than always answering {constant.answer}, but {too_few}")
    return Assessment(training, held_out, baselines, constant.is_beaten, tuple(warnings))


class _BestConstant(NamedTuple):
    """The best constant answer for some rows, beside a model."""

    answer: str
    is_beaten: bool
    beyond_chance: bool


def _against_a_constant(rows: Dataset, outputs: Reals, options: TrainingOptions) -> _BestConstant:
    if labels := rows.schema.labels:
        constant = np.bincount(rows.targets, row_weights(rows.targets, options.class_weight), len(labels))
        answer = repr(labels[constant.argmax()])
    else:
        constant = rows.targets.mean(axis=0)
        answer = ", ".join(f"{value:.4g}" for value in constant)
    losses = row_losses(rows, np.broadcast_to(constant, outputs.shape), options.class_weight)
    gains = losses - row_losses(rows, outputs, options.class_weight)
    # The rows of a group are right or wrong together, so they count as one piece of evidence.
    deviations = gains - gains.mean()
    pieces = deviations if rows.groups is None else np.bincount(rows.groups, deviations)
    chance = _STANDARD_ERRORS * np.sqrt(max((pieces**2).sum(), (deviations**2).sum()))
    beyond_chance = bool(gains.sum() > chance)
    return _BestConstant(answer, beyond_chance or bool(gains.sum() >= _LARGE_GAIN * losses.sum() > 0), beyond_chance)
