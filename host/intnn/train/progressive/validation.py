"""Cross-validation: short runs that each leave a fold out, to compare ways of training."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from intnn.train.progressive.blocks import BlockNumbers, Floats
from intnn.train.progressive.network import TrainableNetwork
from intnn.train.progressive.plan import TrainingPlan
from intnn.train.progressive.run import BlockErrors, TrainingRun

# A gain smaller than these is not worth a costlier or riskier choice.
_WORTHWHILE_ACCURACY = 0.01
_WORTHWHILE_SHARE_OF_ERROR = 0.1
_STANDARD_ERRORS = 2  # A gain this far above 0 is seldom chance.
NEGLIGIBLE_ERROR = 5e-7  # As a share of the targets' variance, this is about what 12-bit codes lose anyway.
_NEGLIGIBLE_BRIER_SCORE = 0.02  # This is for a whole table. One row that is only 90% sure of its class has as much.

# This trains a network with a run's rows and hyperparameters, in the given number of steps.
Fit = Callable[[TrainingRun, int], TrainableNetwork]


class FoldResult(NamedTuple):
    run: TrainingRun
    left_out: BlockNumbers
    network: TrainableNetwork


@dataclass(frozen=True, eq=False)
class ValidatedRun:
    """A way to train on all the rows, with the cross-validation that speaks for it."""

    run: TrainingRun
    folds: Sequence[FoldResult] = ()  # There are none if the rows cannot be validated on.

    @cached_property
    def errors(self) -> BlockErrors:
        return self.errors_of([fold.network for fold in self.folds])

    @property
    def error(self) -> float:
        """The mean squared validation error. It is infinite if a run diverged."""
        return float(np.fmin(self.errors.squared.mean(), np.inf))

    @property
    def is_solved(self) -> bool:
        """Whether the error is already so low that no better choice, and no longer search, could show."""
        data = self.run.data
        negligible = _NEGLIGIBLE_BRIER_SCORE / data.rows if data.classifies else NEGLIGIBLE_ERROR
        return bool(self.folds) and self.error < negligible

    @property
    def final_run(self) -> TrainingRun:
        """The run that makes the model. For a solved problem it need be little longer than those that solved it."""
        plan = self.run.plan
        return replace(self.run, plan=plan.without_search(2 * plan.validation_steps)) if self.is_solved else self.run

    @property
    def fold_errors(self) -> Floats:
        """The mean squared error of each fold."""
        return np.array([fold.run.errors(fold.network, fold.left_out).squared.mean() for fold in self.folds])

    def with_plan(self, plan: TrainingPlan) -> "ValidatedRun":
        return replace(self, run=replace(self.run, plan=plan))

    def errors_of(self, networks: Sequence[TrainableNetwork]) -> BlockErrors:
        """The errors of one network for each fold, on the blocks that the fold left out."""
        pairs = zip(self.folds, networks, strict=True)
        return BlockErrors(
            *np.concatenate([fold.run.errors(network, fold.left_out) for fold, network in pairs], axis=1)
        )

    def errors_with_bits(self, bits: int) -> BlockErrors:
        """The networks keep their weights and only settle briefly, so little but the activations' width differs."""

        def settle(fold: FoldResult) -> TrainableNetwork:
            return fold.run.settle(fold.network.with_bits(bits), fold.run.plan.validation_steps // 8)

        return self.errors_of(self.run.threads.map(settle, self.folds))


def fold_seeds(run: TrainingRun) -> list[int]:
    return run.random.integers(2**63, size=run.plan.folds).tolist()


def cross_validate(runs: Sequence[TrainingRun], fit: Fit, seeds: Sequence[int]) -> list[ValidatedRun]:
    """Trains each run on each fold. A fold has one seed for all the runs, so that chance tends to cancel out."""

    def train(job: tuple[TrainingRun, int]) -> FoldResult:
        run, fold = job
        blocks, left_out = run.data.fold(fold)
        on_fold = replace(run, blocks=blocks, random=np.random.default_rng(seeds[fold]))
        network = fit(on_fold, run.plan.validation_steps)
        if network.bits and run.penalty.l1:
            # The final network settles with less of this penalty, so a fair comparison must do that too.
            network = on_fold.settle(network, run.plan.validation_steps // 4)
        return FoldResult(on_fold, left_out, network)

    results = iter(runs[0].threads.map(train, product(runs, range(len(seeds)))))
    return [ValidatedRun(run, [next(results) for _ in seeds]) for run in runs]


def measurably_less(errors: Floats, others: Floats, are_error_rates: bool = False) -> bool:
    """Whether the blocks' errors are less than the others by enough to matter, and by more than chance explains."""
    gains = others - errors
    worthwhile = _WORTHWHILE_ACCURACY if are_error_rates else _WORTHWHILE_SHARE_OF_ERROR * others.mean()
    return bool(gains.mean() > max(worthwhile, _STANDARD_ERRORS * standard_error(gains)))


def standard_error(values: Floats) -> float:
    return float(values.std() / np.sqrt(max(len(values) - 1, 1)))
