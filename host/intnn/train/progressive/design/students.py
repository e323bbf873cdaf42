"""Choosing the network that learns from a teacher: its shape, and whether its inputs get curves.

Each candidate is a short integer fit on the transfer set. That has so many rows that the comparison is all but free of
chance, which it would not be on a small table's own rows. A candidate's error is how far it is from the teacher, plus
the teacher's own error, so a noisy table is content with a rough likeness.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, groupby
from typing import NamedTuple

import numpy as np

from intnn.train.options import TrainingOptions
from intnn.train.progressive.bits import trial_fit
from intnn.train.progressive.blocks import TrainingData
from intnn.train.progressive.design.curve_learning import learn_curves
from intnn.train.progressive.design.curves import Curves
from intnn.train.progressive.design.transfer import SCORED_BLOCKS, TransferSet, as_student
from intnn.train.progressive.network import TrainableNetwork
from intnn.train.progressive.run import TrainingRun
from intnn.train.progressive.validation import NEGLIGIBLE_ERROR

# A costlier network must remove this share of the squared error, and as much as this many of the real rows hold.
# On n rows, two models whose squared errors differ by the share 4 / n are about one standard error apart.
_SHARE_OF_ERROR, _ROWS_OF_ERROR = 0.01, 8
_THOROUGH_SHARE_OF_MARGIN = 1 / 3  # Whoever asks for thorough effort wants the last of the accuracy.
_WEIGHTS_PER_CURVE = 16  # A curve takes the chip as long as this many weights do.
# A network with more weights than this is large: it takes longer than a small random forest. It must do far better.
_USUAL_WEIGHTS, _USUAL_WEIGHTS_PER_INPUT = 1_000, 24
_LARGE_SHARE_OF_ERROR, _LARGE_BRIER_SCORE = 0.25, 0.02


class Student(NamedTuple):
    blank: TrainableNetwork
    curves: Curves
    rows: TrainingData  # This is the transfer set, through those curves.
    error: float = np.inf

    @property
    def cost(self) -> int:
        return self.blank.weights.size + _WEIGHTS_PER_CURVE * len(self.curves.lines)

    @property
    def is_large(self) -> bool:
        return self.blank.weights.size > _USUAL_WEIGHTS + _USUAL_WEIGHTS_PER_INPUT * self.blank.shape[0]


@dataclass(frozen=True, eq=False)
class StudentTrials:
    transfer: TransferSet
    run: TrainingRun  # This is on the real rows.
    options: TrainingOptions

    def choose(self, blanks: Sequence[TrainableNetwork]) -> Student:
        """The cheapest student that is about as good as the best. The blanks are in order of size."""
        straight = [Student(blank, Curves({}), self.transfer.forms.straight) for blank in blanks]
        [smallest] = self._tried(straight[:1])
        if not self._could_gain(smallest, smallest):
            return smallest
        usual = [smallest, *(student for student in straight[1:] if not student.is_large)]
        tried = [smallest, *self._tried(usual[1:])]
        if self.options.curves:
            tried += self._tried(self._with_curves(usual))
        best = min(tried, key=lambda student: student.error)
        chosen = min((each for each in tried if not self._is_worth_it(best, each)), key=lambda each: each.cost)
        for large in straight[len(usual) :]:
            if self._could_gain(large, chosen):
                [larger] = self._tried([best._replace(blank=large.blank)])
                chosen = larger if self._is_worth_it(larger, chosen) else chosen
        return chosen

    def _with_curves(self, students: Sequence[Student]) -> list[Student]:
        """The networks share the curves of the largest. A linear model needs its own, since they do all its work."""
        kinds = [list(same) for _, same in groupby(students, lambda student: len(student.blank.shape) > 2)]

        def recode(job: tuple[list[Student], TrainingRun]) -> list[Student]:
            kind, spawned = job
            curves = learn_curves(self.transfer, kind[-1].blank, spawned)
            rows = self.transfer.through(curves)
            return [student._replace(curves=curves, rows=rows) for student in kind if curves.lines]

        return list(chain(*self.run.threads.map(recode, zip(kinds, self.run.spawn(len(kinds)), strict=True))))

    def _tried(self, students: Sequence[Student]) -> list[Student]:
        def fit(job: tuple[Student, TrainingRun]) -> Student:
            student, spawned = job
            run = as_student(spawned.on(student.rows), student.blank.shape)
            fit_student = trial_fit(student.blank, self.options, run.data.classifies)
            network = fit_student(run, run.plan.restart_steps)
            errors = run.errors(network, run.blocks[:SCORED_BLOCKS]).squared
            return student._replace(error=float(np.fmin(errors.mean(), np.inf)))

        # The threads finish together if the largest goes first.
        return self.run.threads.map(fit, zip(students[::-1], self.run.spawn(len(students)), strict=True))

    def _could_gain(self, student: Student, other: Student) -> bool:
        """Whether it would be worth its cost if it were as good as the teacher."""
        return self._is_worth_it(student._replace(error=student.rows.noise), other)

    def _is_worth_it(self, student: Student, other: Student) -> bool:
        """Whether the student is enough better than the other, which is taken to cost less."""
        data, is_large = self.run.data, student.is_large and not other.is_large
        share = max(_LARGE_SHARE_OF_ERROR if is_large else _SHARE_OF_ERROR, _ROWS_OF_ERROR / data.rows)
        # One more row in real doubt would add about 1 / rows to the Brier score.
        least = (_LARGE_BRIER_SCORE if is_large else 1 / data.rows) if data.classifies else NEGLIGIBLE_ERROR
        leniency = _THOROUGH_SHARE_OF_MARGIN if self.options.effort == "thorough" and not is_large else 1
        return other.error - student.error > leniency * max(share * student.error, least)
