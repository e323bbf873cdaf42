"""What cross-validation chooses: outlier clipping, the penalty and added rows."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from typing import Literal

from intnn.train.progressive.added_rows import fit_labeller, with_added_rows
from intnn.train.progressive.network import TrainableNetwork
from intnn.train.progressive.run import MOST_SCORED_BLOCKS, Penalty, TrainingRun
from intnn.train.progressive.validation import (
    Fit,
    FoldResult,
    ValidatedRun,
    cross_validate,
    fold_seeds,
    measurably_less,
)

Norm = Literal["l1", "l2"]

# A penalty's strength is 10**power / rows, since more rows need less of it. These powers are tried first.
_WEAK_L2_POWERS, _STRONG_L2_POWERS, _L1_POWERS = (-1.5, -0.5), (0.5, 1.5), (-0.5, 0.5)
# The powers this far to each side of the best are tried next.
_FINE_STEPS: dict[Norm, float] = {"l2": 0.5, "l1": 0.25}
_DEFAULT_L2_POWER = -0.5  # This serves until the penalty is chosen, and where nothing can be validated.
_LEAST_L2_POWER = -4.5  # Weaker penalties are tried, down to this one, for as long as they help.
_LABELLERS = 4  # The mean of several is smoother than any one of them.
_TIE_FACTOR = 1.05  # Validation errors that differ by less than this factor count as equal.


def tune(runs: Sequence[TrainingRun], fit: Fit, blank: TrainableNetwork) -> ValidatedRun:
    """Makes each choice in turn, and keeps it for those that follow. `runs` has one for each version of the rows."""
    run = choose_clipping(runs, fit)
    return choose_added_rows(choose_penalty(run, fit), fit, blank)


def choose_clipping(runs: Sequence[TrainingRun], fit: Fit) -> TrainingRun:
    """The first run, unless the second, which has the same rows with their outliers clipped, does clearly better.

    The measure is the absolute error against the unclipped targets, to which a glitch only adds a constant.
    """
    plain, clipped = runs[0], runs[-1]
    if plain is clipped or not plain.data.fold_count:
        return plain

    def error(fold: FoldResult) -> float:
        blocks = fold.left_out[:MOST_SCORED_BLOCKS]
        targets, sample_weights = plain.data.targets_and_weights(blocks)
        predicted = fold.run.data.targets.restore(fold.run.outputs(fold.network, blocks).swapaxes(1, 2))
        misses = abs(predicted - plain.data.targets.restore(targets.swapaxes(1, 2))) / clipped.data.targets.spreads
        return float((misses.sum(axis=2) * sample_weights).sum())

    validated = cross_validate([penalised(run, "l2", _DEFAULT_L2_POWER) for run in runs], fit, fold_seeds(plain))
    plain_error, clipped_error = (sum(map(error, version.folds)) for version in validated)
    return clipped if clipped_error * _TIE_FACTOR < plain_error else plain


def choose_penalty(run: TrainingRun, fit: Fit) -> ValidatedRun:
    """L2, unless L1 is measurably better. Its strength is the middle of those that tie with the best."""
    if not run.data.fold_count:
        return ValidatedRun(penalised(run, "l2", _DEFAULT_L2_POWER))
    seeds = fold_seeds(run)

    def validate(norm: Norm, powers: Sequence[float]) -> dict[float, ValidatedRun]:
        runs = [penalised(run, norm, power) for power in powers]
        return dict(zip(powers, cross_validate(runs, fit, seeds), strict=True))

    def best_power(tried: dict[float, ValidatedRun]) -> float:
        return min(tried, key=lambda power: tried[power].error)

    weak = validate("l2", _WEAK_L2_POWERS)
    if solved := [power for power in weak if weak[power].is_solved]:
        return weak[max(solved)]
    by_norm = {"l2": weak | validate("l2", _STRONG_L2_POWERS), "l1": validate("l1", _L1_POWERS)}
    best_errors = {norm: tried[best_power(tried)].errors.squared for norm, tried in by_norm.items()}
    norm: Norm = "l1" if measurably_less(best_errors["l1"], best_errors["l2"]) else "l2"
    tried, step = by_norm[norm], _FINE_STEPS[norm]
    while norm == "l2" and _LEAST_L2_POWER < best_power(tried) == min(tried) and _falls_to_the_end(tried):
        tried |= validate(norm, (min(tried) - 1,))
    tried |= validate(norm, (best_power(tried) - step, best_power(tried) + step))
    best = tried[best_power(tried)]
    ties = [power for power, validated in tried.items() if validated.error <= best.error * _TIE_FACTOR]
    return replace(best, run=penalised(run, norm, fmean(ties)))


def _falls_to_the_end(tried: dict[float, ValidatedRun]) -> bool:
    """Whether the weakest penalty is clearly better than the next, as on a table with little noise."""
    weakest, following = sorted(tried)[:2]
    return tried[weakest].error * _TIE_FACTOR < tried[following].error


def choose_added_rows(plain: ValidatedRun, fit: Fit, blank: TrainableNetwork) -> ValidatedRun:
    """Adds rows that wider float networks have labelled, unless validation is clearly worse with them.

    A problem that wants the L1 penalty has sharp, sparse rules, which a labeller's smooth outputs would blur.
    """
    run = plain.run
    if run.penalty.l1 or not plain.folds or plain.is_solved or not run.plan.labeller_steps:
        return plain

    def fit_enlarged(on_fold: TrainingRun, steps: int) -> TrainableNetwork:
        return fit(with_added_rows([fit_labeller(on_fold, blank)], on_fold), steps)

    [enlarged] = cross_validate([run], fit_enlarged, fold_seeds(run))
    scores_worse = measurably_less(plain.errors.reported, enlarged.errors.reported, run.data.classifies)
    if scores_worse or enlarged.error > plain.error * _TIE_FACTOR:
        return plain
    labellers = run.threads.map(lambda spawned: fit_labeller(spawned, blank), run.spawn(_LABELLERS))
    return replace(enlarged, run=with_added_rows(labellers, run))


def penalised(run: TrainingRun, norm: Norm, power: float) -> TrainingRun:
    strength = 10**power / run.data.rows
    return replace(run, penalty=Penalty(l1=strength) if norm == "l1" else Penalty(l2=strength))
