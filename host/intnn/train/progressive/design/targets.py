"""Whether a target that spans decades is learnt as a logarithm, and where its knee lies. Short float fits decide."""

from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

import numpy as np

from intnn.data.dataset import Dataset
from intnn.model.arrays import Reals
from intnn.model.target_curve import from_octaves
from intnn.progress import Progress
from intnn.train.options import TrainingOptions
from intnn.train.progressive.blocks import prepare
from intnn.train.progressive.design.effort import DesignEffort, sample_of
from intnn.train.progressive.design.learners import JUDGING_SHAPE, CurvedRows, NetworkLearner
from intnn.train.progressive.design.logarithms import LOWEST_QUANTILE, Logarithms, ends_of, mean_over_median
from intnn.train.progressive.network import TrainableNetwork
from intnn.train.progressive.plan import TrainingPlan
from intnn.train.progressive.run import TrainingRun
from intnn.train.progressive.validation import standard_error
from intnn.train.threads import ThreadPool

_KNEE_QUANTILES = (LOWEST_QUANTILE, 0.3, 0.7, 0.95)  # The more noise is added to a target, the higher its best knee.
_L2_POWERS = (-2.5, -0.5)  # These are for a target with little noise, and for one with much.
_MOST_ROWS = 6_000  # A larger table is sampled.
_FLOOR_QUANTILE = 0.05  # Errors count as shares of at least this quantile of the sizes, so that a target may be 0.
_MOST_RELATIVE_ERROR = 0.7  # A logarithm must leave no more than this share of the error in per cent.
# It may multiply the squared error by the first of these, or by the second if chance can explain the difference.
_SAME_SQUARED_ERROR, _MOST_SQUARED_ERROR = 1.1, 1.4


class _TargetErrors(NamedTuple):
    """One target's errors on each row that was left out."""

    squared: Reals
    relative: Reals

    @classmethod
    def of(cls, predicted: Reals, targets: Reals, knee: float | None) -> "_TargetErrors":
        if knee:
            predicted = from_octaves(predicted.clip(*ends_of(targets, knee)), knee)
            predicted *= mean_over_median(predicted, targets)
        misses, floor = abs(predicted - targets), np.quantile(abs(targets[targets != 0]), _FLOOR_QUANTILE)
        return cls(np.square(misses / abs(targets).max()), misses / (abs(predicted) + abs(targets) + floor))

    @property
    def both(self) -> float:
        """A tenth off the RMS error is worth as much as a tenth off the error in per cent."""
        return float(np.sqrt(self.squared.mean()) * self.relative.mean())

    def improves_on(self, plain: "_TargetErrors") -> bool:
        gains, losses = plain.relative - self.relative, self.squared - plain.squared
        gain_by_chance, loss_by_chance = (standard_error(each.astype(np.float32)) for each in (gains, losses))
        if gains.mean() <= max((1 - _MOST_RELATIVE_ERROR) * plain.relative.mean(), 2 * gain_by_chance):
            return False
        allowed = _MOST_SQUARED_ERROR if losses.mean() < loss_by_chance else _SAME_SQUARED_ERROR
        return bool(self.squared.mean() <= allowed * plain.squared.mean())


def choose_logarithms(dataset: Dataset, options: TrainingOptions, progress: Progress) -> Logarithms:
    """Like curves on inputs, they come only with `options.curves`, and never to a model that must be linear."""
    is_open = options.curves and options.effort != "quick" and (options.hidden or options.auto_shape)
    if not is_open or not (skewed := Logarithms.found_in(dataset).knees):
        return Logarithms({})
    candidates = [Logarithms.found_in(dataset, quantile) for quantile in _KNEE_QUANTILES]
    if len(dataset) > _MOST_ROWS:
        dataset = sample_of(dataset, _MOST_ROWS, options.seed)
    data = prepare(dataset, options)[0]
    if not data.fold_count:
        return Logarithms({})
    plan = DesignEffort.of(dataset, options.effort).trials_plan(data)
    steps = (1 + len(candidates)) * len(_L2_POWERS) * plan.folds * plan.validation_steps
    with ThreadPool(options.threads, progress, "Trying logarithms", steps) as threads:
        fits = _FoldFits(options, plan, threads)
        plain = fits.predictions(dataset)
        tried = [(each, fit) for each in candidates for fit in fits.predictions(each.apply(dataset))]
    knees = {index: _best_knee(index, dataset.targets[:, index], plain, tried) for index in skewed}
    return Logarithms({index: knee for index, knee in knees.items() if knee})


def _best_knee(index: int, targets: Reals, plain: list[Reals], tried: list[tuple[Logarithms, Reals]]) -> float | None:
    left_out = ~np.isnan([predicted[:, index] for predicted in [*plain, *(fit for _, fit in tried)]]).any(axis=0)
    if not (targets := targets[left_out]).any():
        return None
    fits = (_TargetErrors.of(predicted[left_out, index], targets, None) for predicted in plain)
    best_plain, better = min(fits, key=lambda errors: errors.squared.mean()), []
    for logarithms, predicted in tried:
        errors = _TargetErrors.of(predicted[left_out, index], targets, knee := logarithms.knees[index])
        if errors.improves_on(best_plain):
            better.append((errors.both, knee))
    return min(better)[1] if better else None


@dataclass(frozen=True, eq=False)
class _FoldFits:
    options: TrainingOptions
    plan: TrainingPlan
    threads: ThreadPool

    def predictions(self, dataset: Dataset) -> list[Reals]:
        """For each penalty, what each row gets from a network that has not seen it. Rows of no fold get NaN."""
        data = prepare(dataset, self.options)[0]
        # A power law is straight only if its inputs are logarithms too, so they get the curves that they will have.
        rows = CurvedRows.of(dataset, data)
        blank = TrainableNetwork.blank_for(dataset, replace(self.options, hidden=JUDGING_SHAPE))
        predicted = {power: np.full(dataset.targets.shape, np.nan) for power in _L2_POWERS}

        def fit(job: tuple[float, int]) -> None:
            power, fold = job
            (blocks, left_out), random = data.fold(fold), np.random.default_rng([self.options.seed, fold])
            run = TrainingRun(data, blocks, self.plan, self.threads, random)
            learner = NetworkLearner(blank, "l2", power, rows.first_curves)
            predict = learner.fit(rows.forms, run, self.plan.validation_steps)
            outputs = predict(rows.forms.only(left_out)).swapaxes(1, 2)
            holds_row = data.targets_and_weights(left_out)[1] > 0
            predicted[power][data.rows_in(left_out)] = data.targets.restore(np.nan_to_num(outputs[holds_row]))

        self.threads.map(fit, list(product(_L2_POWERS, range(self.plan.folds))))
        return list(predicted.values())
