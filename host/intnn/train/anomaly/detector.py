"""Choosing a mixture, and setting its threshold on rows that it has not seen.

The smallest mixture that makes the unseen folds about as likely as any is chosen. Only the inputs' ranges and steps
come from all the folds.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple

import numpy as np

from intnn.data.dataset import Dataset, Indexes
from intnn.data.folds import deal_folds
from intnn.errors import InputError
from intnn.model import reference
from intnn.model.arrays import Integers, Reals
from intnn.model.graph import chain
from intnn.model.guard import Guard
from intnn.model.model import Model
from intnn.model.ops.cluster_distance import ClusterDistance
from intnn.model.scaling import InputScaling
from intnn.progress import Progress, no_progress
from intnn.signal.blocks import BLOCKS
from intnn.signal.front_end import FrontEnd
from intnn.train.anomaly.calibration import AlarmCalibration, calibrate
from intnn.train.anomaly.mixture import POINTS_PER_VARIANCE, Mixture, MixtureInputs
from intnn.train.anomaly.ranges import inputs_of, scaling_for
from intnn.train.anomaly.tree import MOST_INPUTS_OF_A_CUT
from intnn.train.checks import check_rows
from intnn.train.options import TrainingOptions

_FOLDS = 4
_CLUSTER_COUNTS = (1, 2, 4, 8, 16, 32, 64)
_NEIGHBOUR_COUNTS = (0, 2, 4, 8)  # With these, a residual's weights and its bias fill whole words.
_FEWEST_ROWS_PER_CLUSTER = 4
_MOST_INPUTS_WITH_NEIGHBOURS = 256  # Choosing them takes the covariance of every pair.
_MOST_ROWS_FITTED, _MOST_ROWS_COMPARED = 6_000, 2_000
_USUAL_ROWS_SCORED, _ALARMS_WANTED = 20_000, 100  # A threshold is sure enough with this many rows above it.
# A loss is minus twice the log of the unseen rows' density, for each input.
_TOLERANCE = 0.01  # A smaller mixture is taken if it loses no more than this.
_CHARGE_FOR_NEIGHBOURS = 0.125  # They magnify drift, so they must gain at least this much,
_CHARGE_PER_NEIGHBOUR = 0.01  # and each takes a multiply for every input.
_COUNTED_IN_FULL = 0.98  # The strangest rows count only as much as this quantile, so that they do not choose the shape.
# Among a few groups, each may be a state of the machine, such as one speed. Takes of one state, and slow drift, seldom
# raise the threshold by this ratio when whole groups are unseen. Separate states raised it 40 times or more.
_MOST_STATES, _RATIO_OF_A_LONE_STATE = 16, 16


class _MixtureShape(NamedTuple):
    clusters: int
    neighbours: int

    def table_bytes(self, width: int) -> int:
        """About how much flash its weights and cuts take."""
        cut_bytes = 4 * min(width, MOST_INPUTS_OF_A_CUT) + 12
        return self.clusters * (2 * width * (self.neighbours + 2) + cut_bytes)


class _SizeLimits(NamedTuple):
    clusters: int
    table_bytes: int


_OF_A_DETECTOR, _OF_A_GUARD = _SizeLimits(64, 12 * 1024), _SizeLimits(8, 3 * 1024)


@dataclass(frozen=True, eq=False)
class _Folds:
    codes: Integers
    folds: Indexes
    inputs: MixtureInputs
    seed: int

    def fit(self, rows: Integers, shapes: Sequence[_MixtureShape], most_rows: int) -> Iterator[Mixture]:
        """The shapes come in order, and all share the first cuts of one tree."""
        rows = _some(rows, most_rows, self.seed)
        tree = self.inputs.tree(rows, shapes[-1].clusters)
        for clusters, alike in groupby(shapes, lambda shape: shape.clusters):
            yield from self.inputs.fit(rows, tree.pruned(clusters), [shape.neighbours for shape in alike])

    def unseen_scores(
        self, shapes: Sequence[_MixtureShape], most_fitted: int, most_scored: int, progress: Progress = no_progress
    ) -> Reals:
        """For each shape, the rows' scores with their bases, each by a mixture that never saw its fold.

        A row that is out of range gets infinity.
        """
        parts, folds = [], np.unique(self.folds)
        for done, fold in enumerate(folds):
            progress("Learning what is normal", done, len(folds))
            held = self.folds == fold
            unseen = _some(self.codes[held], math.ceil(most_scored * held.mean()), self.seed).astype(np.uint16)
            mixtures = list(self.fit(self.codes[~held], shapes, most_fitted))
            scores = np.array([ClusterDistance.native([mixture.op])(unseen)[:, 1] for mixture in mixtures])
            bases = np.array([[mixture.base] for mixture in mixtures])
            parts.append(np.where(scores < ClusterDistance.ceiling, scores + bases, np.inf))
        return np.hstack(parts)


def fit_detector(
    normal: Dataset,
    options: TrainingOptions,
    front_end: FrontEnd | None = None,
    progress: Progress = no_progress,
    *,
    for_new_groups: bool = False,
) -> tuple[Model, AlarmCalibration]:
    """If the inputs are a front end's features, its peaks come first, and count only if they are far out of range.

    With `for_new_groups` the groups are people or devices, and the threshold must allow for a new one in any case.
    """
    peaks = 0
    if front_end and len(front_end.blocks) > 1:  # A very short window has nothing but its peaks.
        peaks = front_end.columns[BLOCKS["peaks"]].stop
    scaling, folds = _scaled_folds(normal, front_end, peaks, options.seed)
    within_states = None if for_new_groups else _within_lone_states(folds, normal.groups, options, progress)
    op, calibration = within_states or _fit(folds, _best_shape(folds, _OF_A_DETECTOR, progress), options)
    return Model(normal.schema, scaling, chain([op]), np.ones(2), np.zeros(2)), calibration


def fit_guard(
    examples: Dataset, options: TrainingOptions, front_end: FrontEnd | None = None, progress: Progress = no_progress
) -> tuple[Guard, AlarmCalibration]:
    """A detector to which every class is normal. It is kept smaller, since it runs beside a network."""
    scaling, folds = _scaled_folds(examples, front_end, 0, options.seed)
    op, calibration = _fit(folds, _best_shape(folds, _OF_A_GUARD, progress), options)
    return Guard(scaling, chain([op])), calibration


def _scaled_folds(rows: Dataset, front_end: FrontEnd | None, peaks: int, seed: int) -> tuple[InputScaling, _Folds]:
    check_rows(rows.inputs, rows.schema)
    if len(rows) < 2:
        raise InputError("one sample cannot show what is normal; give more rows")
    scaling = scaling_for(rows.inputs, peaks, front_end)
    codes = reference.quantize(scaling, rows.inputs).astype(np.int32)
    inputs = inputs_of(_some(codes, _MOST_ROWS_FITTED, seed)[:, peaks:])
    return scaling, _Folds(codes, _folds_of(rows, seed), inputs, seed)


def _fit(folds: _Folds, shape: _MixtureShape, options: TrainingOptions) -> tuple[ClusterDistance, AlarmCalibration]:
    (mixture,) = folds.fit(folds.codes, [shape], _MOST_ROWS_FITTED)
    most_scored = max(_USUAL_ROWS_SCORED, math.ceil(min(_ALARMS_WANTED / options.false_alarms, len(folds.codes))))
    (scores,) = folds.unseen_scores([shape], _MOST_ROWS_FITTED, most_scored)
    calibration = calibrate(scores - mixture.base, options.false_alarms)
    return replace(mixture.op, threshold=calibration.threshold), calibration


def _within_lone_states(
    folds: _Folds, groups: Indexes | None, options: TrainingOptions, progress: Progress
) -> tuple[ClusterDistance, AlarmCalibration] | None:
    """A detector whose folds each have a part of every group, if some group shows a state that no other does.

    Scored by a detector that never saw that state, such a group would set the threshold above any fault.
    """
    if groups is None:
        return None
    _, numbers, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    if len(sizes) > _MOST_STATES or sizes.max() < _FOLDS * _FEWEST_ROWS_PER_CLUSTER:
        return None
    places = np.argsort(np.argsort(numbers, kind="stable")) - (np.cumsum(sizes) - sizes)[numbers]
    parted = replace(folds, folds=places * _FOLDS // sizes[numbers])
    shape = _best_shape(parted, _OF_A_DETECTOR, progress)
    (op, within), (_, between) = _fit(parted, shape, options), _fit(folds, shape, options)
    is_lone = between.threshold > _RATIO_OF_A_LONE_STATE * within.threshold
    return (op, replace(within, within_states=True)) if is_lone else None


def _folds_of(rows: Dataset, seed: int) -> Indexes:
    """Whole groups. If all the rows are one group, long stretches of them are the strictest cut that is left."""
    folds = deal_folds(rows, _FOLDS, seed)
    return folds if folds.any() else np.arange(len(rows)) * _FOLDS // len(rows)


def _best_shape(folds: _Folds, limits: _SizeLimits, progress: Progress) -> _MixtureShape:
    """The smallest mixture that makes unseen normal rows about as likely as any does."""
    width = len(folds.inputs.spreads)
    shapes = sorted(set(_shapes_within(limits, len(folds.codes), width)))
    unseen = folds.unseen_scores(shapes, _MOST_ROWS_COMPARED, _MOST_ROWS_COMPARED, progress)
    neighbours = np.array([shape.neighbours for shape in shapes])
    charges = _CHARGE_FOR_NEIGHBOURS * (neighbours > 0) + _CHARGE_PER_NEIGHBOUR * neighbours
    losses = np.array([_loss(scores) for scores in unseen]) / width + charges
    close = (shapes[index] for index in np.flatnonzero(losses <= losses.min() + _TOLERANCE))
    return min(close, key=lambda shape: shape.table_bytes(width))


def _shapes_within(limits: _SizeLimits, rows: int, width: int) -> Iterator[_MixtureShape]:
    yield _MixtureShape(1, 0)
    for wanted in _NEIGHBOUR_COUNTS if width <= _MOST_INPUTS_WITH_NEIGHBOURS else (0,):
        neighbours = min(wanted, width - 1)
        fitting = limits.table_bytes // _MixtureShape(1, neighbours).table_bytes(width)
        if most := min(fitting, limits.clusters, max(rows // _FEWEST_ROWS_PER_CLUSTER, 1)):
            yield from (_MixtureShape(min(count, most), neighbours) for count in _CLUSTER_COUNTS)


def _loss(scores: Reals) -> float:
    in_range = scores[np.isfinite(scores)]
    if not len(in_range):
        return math.inf
    return float(np.minimum(in_range, np.quantile(in_range, _COUNTED_IN_FULL)).mean()) / POINTS_PER_VARIANCE


def _some(rows: Integers, count: int, seed: int) -> Integers:
    return rows if len(rows) <= count else rows[np.random.default_rng(seed).choice(len(rows), count, replace=False)]
