"""How much work goes into the teacher, the transfer set and the student. As in plan.py, the clock plays no part."""

from dataclasses import dataclass

import numpy as np

from intnn.data.dataset import Dataset
from intnn.train.options import Effort
from intnn.train.progressive.blocks import FOLDS, TrainingData
from intnn.train.progressive.plan import (
    PARALLEL_RUNS,
    REFINEMENT_STEPS,
    SHORTEST_RESTART,
    RunLength,
    TrainingPlan,
    clamp,
    steps_per_epoch,
    total_steps,
)

# Each step costs more for a wide table, so beyond this many inputs its runs get fewer of them, down to the shortest.
_FULL_LENGTH_INPUTS, _SHORTEST_RUN = 64, RunLength(300, 10)
_MOST_TRANSFER_VALUES = 8_000_000  # This bounds the memory for a wide table.

_STUDENT_SHARE = 0.3  # A student of a transfer set gains nothing from more of the steps than this.
_STUDENT_RESTART_SHARE = 0.7  # It gains more from two long runs than from refinement, which gets the rest.
_LEAST_STUDENT_TRIAL = 2_500  # Its learning rate is low, so a shorter run may stop far from the answer.
# A student's error is its teacher's, plus its distance from the teacher. Within the first of these multiples of the
# teacher's error, refinement gains under 1%. Within the second, so do long runs.
_NEAR_TEACHER, _AT_TEACHER = 1.5, 1.05
_LEAST_FINE_RANGE = 7  # Coarser weights than these gain from refinement however near the student is.


@dataclass(frozen=True)
class DesignEffort:
    name: Effort
    left_out: int  # The folds leave out about this many rows in all.
    learner_run: RunLength  # This is for each of the teacher's networks.
    student_trial: RunLength  # This is for each candidate student.
    copies: int  # The transfer set has this many rows for each real one, up to `most_transfer_rows`.
    most_transfer_rows: int
    student_share: float = _STUDENT_SHARE  # The chosen student gets this share of the steps of a given shape.
    small_trees: bool = False  # If set, the teacher's boosted trees are fewer and smaller.

    @staticmethod
    def of(dataset: Dataset, effort: Effort) -> "DesignEffort":
        is_wide = dataset.inputs.size * dataset.schema.output_count > _MOST_CELLS_TIMES_OUTPUTS
        return _HURRIED if effort == "normal" and len(dataset) < _FEW_ROWS and is_wide else _EFFORTS[effort]

    def transfer_rows(self, data: TrainingData) -> int:
        return min(self.copies * data.rows, self.most_transfer_rows, _MOST_TRANSFER_VALUES // data.blocks.shape[1])

    def trials_plan(self, data: TrainingData) -> TrainingPlan:
        """Cross-validation of the teacher's learners, in fewer folds for a large table, and a run for each student."""
        # One fold may be one stretch of a log, or a few devices, which is too little to go by.
        least_folds = 1 if self.name == "quick" else 2
        epoch, inputs = steps_per_epoch(data), max(len(data.lows), _FULL_LENGTH_INPUTS)

        def steps_of(length: RunLength) -> int:
            return max(length.at(epoch) * _FULL_LENGTH_INPUTS // inputs, _SHORTEST_RUN.at(epoch))

        return TrainingPlan(
            folds=clamp(round(self.left_out * FOLDS / data.rows), least_folds, data.fold_count),
            validation_steps=steps_of(self.learner_run),
            restarts=1,
            restart_steps=steps_of(self.student_trial),
            refinement_rounds=0,
        )

    def student_plan(self, shape: tuple[int, ...], real_rows: int) -> TrainingPlan:
        """A transfer set is too large to overfit. So nothing is tuned, and only the bits are validated."""
        steps = int(total_steps(shape, real_rows, self.name) * self.student_share) // PARALLEL_RUNS
        restart_steps = max(int(steps * _STUDENT_RESTART_SHARE), SHORTEST_RESTART.steps)
        return TrainingPlan(
            folds=1,
            validation_steps=max(restart_steps // 8, _LEAST_STUDENT_TRIAL),
            restarts=PARALLEL_RUNS,
            restart_steps=restart_steps,
            refinement_rounds=max((steps - restart_steps) // REFINEMENT_STEPS, 0),
        ).for_shape(shape)

    def after_trial(self, plan: TrainingPlan, error: float, teacher_error: float, max_weight: int) -> TrainingPlan:
        """The student's plan, without the steps that the error of its trial shows to be needless."""
        if self.name == "thorough" or max_weight < _LEAST_FINE_RANGE or error > _NEAR_TEACHER * teacher_error:
            return plan
        is_at_teacher = error <= _AT_TEACHER * teacher_error
        return plan.without_search(plan.restart_steps // 3 if is_at_teacher else plan.restart_steps)


_EFFORTS = {
    "quick": DesignEffort("quick", 300, RunLength(300, 20), RunLength(900, 60), 10, 12_000),
    "normal": DesignEffort("normal", 3_000, RunLength(1_500, 100), RunLength(4_500, 300), 50, 60_000),
    "thorough": DesignEffort("thorough", 12_000, RunLength(6_000, 300), RunLength(18_000, 900), 200, 250_000),
}
# A few hundred rows should train in about a second even if they are wide, so those get less than the normal effort.
_FEW_ROWS, _MOST_CELLS_TIMES_OUTPUTS = 1_000, 12_000
_HURRIED = DesignEffort(
    "normal", 240, RunLength(700, 100), RunLength(1_200, 150), 20, 20_000, _STUDENT_SHARE / 2, small_trees=True
)


def sample_of(dataset: Dataset, rows: int, seed: int) -> Dataset:
    """The rows stay in their order, so a log is still one."""
    return dataset.take(np.sort(np.random.default_rng(seed).choice(len(dataset), rows, replace=False)))
