"""Choosing, by cross-validation, the float networks and the ensembles of trees whose mean is to be a table's teacher.

No one kind of model is best on every table. Trees find thresholds and local detail, networks find smooth and slanting
rules, and their mean is usually better than either.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import product, starmap
from typing import NamedTuple

import numpy as np

from intnn.data.dataset import Dataset
from intnn.data.time_order import in_time_order
from intnn.train.options import TrainingOptions
from intnn.train.progressive.blocks import FOLDS, BlockNumbers, Floats
from intnn.train.progressive.design.effort import DesignEffort
from intnn.train.progressive.design.learners import Learner, NetworkLearner, RowForms
from intnn.train.progressive.network import TrainableNetwork
from intnn.train.progressive.run import TrainingRun
from intnn.train.progressive.trainable_curves import TrainableCurves
from intnn.train.progressive.tuning import Norm
from intnn.train.progressive.validation import fold_seeds, standard_error

# Each network has its hidden layers, and the norm and the power of its penalty, as in tuning.py.
_NETWORKS: tuple[tuple[tuple[int, ...], Norm, float], ...] = (
    ((32, 16), "l2", -2.5),
    ((32, 16), "l2", -0.25),
    ((32, 16), "l1", -0.5),
    ((64,), "l2", -0.5),
    ((32,), "l2", 1),
)
_LINEAR_L2_POWERS = (-1.5, 0.5)
_VOTES = 8  # The teacher is the mean of this many models, of which several may come from one learner.
_LEAST_ROWS_FOR_TREES = 150  # On fewer, trees seldom earn a vote, and they would take most of the time.
_WORTH_A_NETWORK = 0.02  # It must remove this share of a linear model's error, and more than chance explains.

# These are a model's weighted misses, as (block, output, row), for each set of blocks that the folds left out.
_Misses = list[Floats]


class Ensemble(NamedTuple):
    votes: Counter[Learner]
    error: float  # This is the mean squared error of its mean.
    beats_linear: bool


class _FoldBlocks(NamedTuple):
    training: BlockNumbers
    left_out: tuple[BlockNumbers, ...]  # It has a second set of blocks if the rows are a log.


def choose_ensemble(
    dataset: Dataset, rows: RowForms, curves: TrainableCurves | None, run: TrainingRun, options: TrainingOptions
) -> Ensemble:
    """`curves` are where a network's curves start from. Without them, it is made of plain networks alone."""

    def learner_of(hidden: tuple[int, ...], norm: Norm, power: float) -> NetworkLearner:
        return NetworkLearner(TrainableNetwork.blank_for(dataset, replace(options, hidden=hidden)), norm, power)

    is_log = dataset.groups is not None and in_time_order(dataset.inputs, dataset.targets)
    folds = [_fold_blocks(run, fold, is_log) for fold in range(run.plan.folds)]
    networks, linear = list(starmap(learner_of, _NETWORKS)), [learner_of((), "l2", each) for each in _LINEAR_L2_POWERS]
    learners: list[Learner] = [*networks, *linear]
    if curves and len(dataset) >= _LEAST_ROWS_FOR_TREES:
        from intnn.train.progressive.design.tree_learners import tree_learners

        # Only one thread at a time can grow trees, so networks go between them to keep the other threads busy.
        trees = tree_learners(dataset, DesignEffort.of(dataset, options.effort))
        learners = [*trees[:1], *networks, *trees[1:], *linear]
    misses = _cross_validate(learners, rows, run, folds)
    if curves:
        best = min(networks, key=lambda network: _error(misses[network]))
        misses |= _cross_validate([replace(best, curves=curves)], rows, run, folds)
    votes, together = _vote(misses)
    best_linear = min((misses[learner] for learner in linear), key=_error)
    return Ensemble(votes, _error(together), any(map(_is_clearly_less, together, best_linear)))


def _fold_blocks(run: TrainingRun, fold: int, is_log: bool) -> _FoldBlocks:
    """A log's fold is a stretch of time, and shows how a model does in conditions that it has not seen.

    A device also meets the logged conditions again. So a log leaves out some rows of its other stretches as well.
    """
    training, left_out = run.data.fold(fold)
    if not is_log or len(training) <= FOLDS:
        return _FoldBlocks(training, (left_out,))
    scattered = np.arange(len(training)) % (FOLDS + 1) == fold
    return _FoldBlocks(training[~scattered], (left_out, training[scattered]))


def _cross_validate(
    learners: Sequence[Learner], rows: RowForms, run: TrainingRun, folds: Sequence[_FoldBlocks]
) -> dict[Learner, _Misses]:
    seeds = fold_seeds(run)

    def validate(job: tuple[int, Learner]) -> _Misses:
        fold, learner = job
        on_fold = replace(run, blocks=folds[fold].training, random=np.random.default_rng(seeds[fold]))
        predict, misses = learner.fit(rows, on_fold, run.plan.validation_steps), []
        for blocks in folds[fold].left_out:
            targets, sample_weights = run.data.targets_and_weights(blocks)
            misses.append((predict(rows.only(blocks)) - targets) * np.sqrt(sample_weights)[:, None])
        return misses

    results = run.threads.map(validate, product(range(len(folds)), learners))
    return {
        learner: list(map(np.concatenate, zip(*results[index :: len(learners)], strict=False)))
        for index, learner in enumerate(learners)
    }


def _error(misses: _Misses) -> float:
    """The geometric mean over the sets of blocks, so that each counts equally. Divergence makes it infinite."""
    errors = [np.fmin(np.square(each, dtype=np.float64).sum() / len(each), np.inf) for each in misses]
    return float(np.prod(errors) ** (1 / len(errors)))


def _is_clearly_less(misses: Floats, others: Floats) -> bool:
    errors, other_errors = (np.square(each).sum(axis=(1, 2)) for each in (misses, others))
    gains = other_errors - errors
    return bool(gains.mean() > max(_WORTH_A_NETWORK * errors.mean(), standard_error(gains)))


def _vote(misses: dict[Learner, _Misses]) -> tuple[Counter[Learner], _Misses]:
    """Caruana's ensemble selection: each vote goes to the learner that lowers the error of the mean the most."""
    votes: Counter[Learner] = Counter()
    totals = [np.zeros_like(each) for each in next(iter(misses.values()))]
    for _ in range(_VOTES):
        with_each = {learner: list(map(np.add, totals, own)) for learner, own in misses.items()}
        chosen = min(with_each, key=lambda learner: _error(with_each[learner]))
        votes[chosen] += 1
        totals = with_each[chosen]
    return votes, [total / np.float32(_VOTES) for total in totals]
