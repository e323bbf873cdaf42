"""The teacher of a table: the mean of the learners that won votes in ensemble.py, each trained on all the rows.

It is far too large for a chip, so a small network learns from it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from intnn.train.progressive.blocks import Floats
from intnn.train.progressive.design.ensemble import Ensemble
from intnn.train.progressive.design.learners import Learner, NetworkLearner, Predictor, RowForms
from intnn.train.progressive.run import TrainingRun

_STEPS_FACTOR = 1.5  # Its networks train this much longer than those that were validated.


@dataclass(frozen=True, eq=False)
class Teacher:
    members: Sequence[tuple[float, Predictor]]  # Each has its share of the votes.
    error: float  # This is its mean squared error on the rows that it was validated on.

    @classmethod
    def fit(cls, ensemble: Ensemble, rows: RowForms, run: TrainingRun) -> "Teacher":
        """A network is trained afresh for each of its votes, since a mean of several is smoother. Trees are not."""
        votes, steps = ensemble.votes, int(_STEPS_FACTOR * run.plan.validation_steps)
        jobs = [(learner, count) for learner, count in votes.items() if not isinstance(learner, NetworkLearner)]
        jobs += [(learner, 1) for learner in votes.elements() if isinstance(learner, NetworkLearner)]

        def fit_member(job: tuple[tuple[Learner, int], TrainingRun]) -> tuple[float, Predictor]:
            (learner, count), spawned = job
            return count / votes.total(), learner.fit(rows, spawned, steps)

        return cls(run.threads.map(fit_member, zip(jobs, run.spawn(len(jobs)), strict=True)), ensemble.error)

    def outputs(self, rows: RowForms, run: TrainingRun) -> Floats:
        parts = run.threads.map(lambda member: member[0] * member[1](rows), self.members)
        return np.sum(parts, axis=0, dtype=np.float32)
