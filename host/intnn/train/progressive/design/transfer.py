"""The transfer set: made-up rows, near the real ones, that a teacher labels and a small network then learns from."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from intnn.data.dataset import Indexes
from intnn.model.arrays import Reals
from intnn.train.progressive.blocks import Floats, TrainingData, as_blocks, as_rows, whole_blocks
from intnn.train.progressive.design.curves import Curves
from intnn.train.progressive.design.learners import CurvedRows, RowForms
from intnn.train.progressive.design.teacher import Teacher
from intnn.train.progressive.knots import Knots
from intnn.train.progressive.plan import LONG_RUN_RATE_FACTOR
from intnn.train.progressive.run import Penalty, TrainingRun
from intnn.train.standard import Standard

# This share of the rows is made by swaps, in which each input has this chance to take another row's value.
_SWAPPED_SHARE, _SWAP_CHANCE = 0.3, 0.15
_MOST_JITTER = 0.3  # The other rows move by up to this share of each input's spread, and most by far less.
# In a regression, a share of the rows are real ones with their own targets. Where the teacher's error shows that those
# hold no noise, they are more exact than the teacher is, and get the larger share.
_TRUE_SHARE, _TRUE_SHARE_WITHOUT_NOISE, _ERROR_WITHOUT_NOISE = 0.1, 0.8, 1e-4
# Where the teacher is seldom wrong, few rows lie near a boundary between classes, and those decide the accuracy. So up
# to this many more copies, for each usual one, go to the rows that it is in doubt about. Beyond this Brier score its
# doubts are more and more noise, and get fewer.
_MOST_COPIES_IN_DOUBT, _SURE_BRIER_SCORE = 3, 0.015
SCORED_BLOCKS = 512  # These 16,384 rows are enough to compare students by.
_PENALTY = Penalty(l2=3e-6, l1=2e-6)  # Nothing can overfit, so it only clears away idle weights, which saves cycles.
_LEAST_NOISE_FOR_PENALTY = 0.003  # With a more exact teacher, even that penalty would spoil the likeness.


@dataclass(frozen=True, eq=False)
class TransferSet:
    readings: Floats
    forms: RowForms
    real: CurvedRows

    @classmethod
    def of(cls, teacher: Teacher, table: CurvedRows, run: TrainingRun, count: int) -> "TransferSet":
        """About `count` rows. Each starts as a copy of a real one, and is varied along the inputs' curves."""
        real, random = table.forms.positioned.table_of(run.data.all_blocks), run.random
        copied = _rows_to_copy(_shares_of_copies(teacher, table, run), whole_blocks(count), random)
        originals, sample_weights = real.inputs[copied], real.sample_weights[copied]
        is_true = random.random((len(copied), 1)) < _true_share(teacher, run.data.classifies)
        positions = np.where(is_true, originals, _varied(originals, real.inputs, table.knots, random))
        readings = table.knots.readings_at(positions)

        def unlabelled(inputs: NDArray[Any]) -> TrainingData:
            return replace(run.data.with_rows(inputs, sample_weights), noise=teacher.error)

        forms = RowForms(unlabelled(run.data.inputs.apply(readings)), unlabelled(positions))
        targets = np.where(is_true, real.targets[copied], as_rows(teacher.outputs(forms, run)))
        for form in forms:
            form.set_targets(as_blocks(targets))
        return cls(readings, forms, table)

    def through(self, curves: Curves) -> TrainingData:
        """The rows with heights in place of readings, standardised as the real rows' heights are."""
        straight, curved = self.forms.straight, list(curves.lines)
        lows, highs = straight.inputs.lows.copy(), straight.inputs.highs.copy()
        lows[curved], highs[curved] = 0, 1
        standard = Standard.within(curves.heights(self.real.readings), lows, highs)
        return straight.standardised_by(standard, curves.heights(self.readings))


def as_student(run: TrainingRun, shape: tuple[int, ...]) -> TrainingRun:
    """The run, which is on a transfer set, with the penalty and the learning rate that suit one."""
    plan = run.plan.for_shape(shape)
    return replace(
        run,
        plan=replace(plan, learning_rate_factor=plan.learning_rate_factor * LONG_RUN_RATE_FACTOR),
        penalty=_PENALTY.times(min(run.data.noise / _LEAST_NOISE_FOR_PENALTY, 1)),
    )


def _true_share(teacher: Teacher, classifies: bool) -> float:
    if classifies:
        return 0
    return _TRUE_SHARE_WITHOUT_NOISE if teacher.error < _ERROR_WITHOUT_NOISE else _TRUE_SHARE


def _rows_to_copy(shares: Reals, count: int, random: np.random.Generator) -> Indexes:
    """`count` indexes in random order, of which each real row has its share."""
    copies = np.diff(np.rint(np.cumsum(shares) * count), prepend=0).astype(np.intp)
    return random.permutation(np.repeat(np.arange(len(shares)), copies))


def _shares_of_copies(teacher: Teacher, table: CurvedRows, run: TrainingRun) -> Reals:
    """Each real row's share of the transfer set, in the order of the blocks."""
    holds_row = run.data.targets_and_weights(run.data.all_blocks)[1].ravel() > 0
    copies = np.ones(holds_row.sum())
    if run.data.classifies:
        outputs = as_rows(teacher.outputs(table.forms, run))[holds_row]
        doubts = np.maximum(1 - np.square(outputs).sum(axis=1), 1e-6)
        sureness = _SURE_BRIER_SCORE / max(teacher.error, _SURE_BRIER_SCORE)
        copies += _MOST_COPIES_IN_DOUBT * sureness * doubts / doubts.mean()
    return copies / copies.sum()


def _varied(originals: Floats, real: Floats, knots: Knots, random: np.random.Generator) -> Floats:
    """Swaps show the teacher's answer when one input changes by itself, and jitter fills the gaps between the rows."""
    donors = real[random.integers(len(real), size=len(originals))]
    swapped = np.where(random.random(originals.shape, np.float32) < _SWAP_CHANCE, donors, originals)
    sizes = _MOST_JITTER * np.square(random.random((len(originals), 1), np.float32)) * real.std(axis=0)
    jittered = (originals + sizes * random.standard_normal(originals.shape, np.float32)).clip(0, knots.last_positions)
    jittered[:, knots.discrete] = np.rint(jittered[:, knots.discrete])
    return np.where(random.random((len(originals), 1)) < _SWAPPED_SHARE, swapped, jittered)
