"""How many gradient steps each stage of training gets.

The plan depends on the sizes of the table and the network, and never on the clock, so a seed gives one model on any
computer. An epoch is the number of steps that reads every row once.
"""

import math
from dataclasses import dataclass, replace
from itertools import pairwise

from intnn.train.options import Effort
from intnn.train.progressive.blocks import FOLDS, TrainingData

BLOCKS_PER_STEP = 4  # A batch of 128 rows hides the cost of updating the weights, and still gives many steps.
PARALLEL_RUNS = 2  # Restarts and refinements come in pairs. A number that followed the cores would change the model.
PENALTIES_TRIED = 8  # tuning.choose_penalty tries six, and then one on each side of the best.
REFINEMENT_STEPS = 1_000  # Only a few units are free in a refinement, so it needs few steps.

# This estimates the time of one step with 512-bit vectors. It only serves to cap the steps of a large network.
_NANOSECONDS_PER_STEP, _NANOSECONDS_PER_WEIGHT, _NANOSECONDS_PER_NODE = 400, 5, 12

# At normal effort, the least of these limits sets the steps.
_ROWS_CUBED_PER_STEP = 250  # A small table is learnt at once, and should train at once: 100 rows get 4,000 steps.
_STEPS_PER_WEIGHT = 12_000  # A small network soon runs out of roundings to try.
_MOST_NANOSECONDS = 45 * 10**8  # A user should not wait longer for the default.
_NANOSECONDS_PER_ROW_SQUARED = 4_000  # Nor that long for a few hundred rows, which cannot repay a long search.
# These floors overrule those limits.
_LEAST_STEPS = 6_000  # Every phase of a run needs some steps, however small the problem is.
_LEAST_NANOSECONDS = 15 * 10**6  # Nobody notices this, and it lets the validation runs of a tiny network converge.
_LEAST_EPOCHS = 300  # The runs share these, and each must still see a very large table several times.
# Where that would take longer than this, half as many epochs or fewer serve, since each holds so many rows.
_MOST_NANOSECONDS_FOR_EPOCHS, _FEWEST_EPOCHS = 12 * 10**9, 100

_EFFORT_FACTORS = {"quick": 1 / 10, "normal": 1, "thorough": 8}
_MOST_QUICK_STEPS_PER_ROW = 40  # This keeps quick effort faster than a plain float fit on a table of middling size.

# Tuning gets a quarter of the steps, the restarts about a sixth, and refinement whatever is left.
_TUNING_DIVISOR, _RESTARTS_DIVISOR = 4, 6
_MOST_RESTART_PAIRS = 8  # Beyond these, the steps are better spent on longer runs.

_STUDENT_SHARE = 0.3  # A student of a transfer set gains nothing from more of the steps than this.
_STUDENT_RESTART_SHARE = 0.7  # It gains more from two long runs than from refinement, which gets the rest.
_LEAST_STUDENT_TRIAL = 2_500  # Its learning rate is low, so a shorter run may stop far from the answer.

_FULL_RATE_INPUTS = 32  # Adam moves every weight equally far, so a wider neuron needs a lower learning rate.
_NANOSECONDS_BETWEEN_REPORTS = 10**7  # A run reports its progress, and can be stopped, this often.

_MOST_ROWS_TO_DISTIL = 10_000  # A larger table needs no added rows.
_LEAST_TEACHER_STEPS = 1_000  # A teacher with fewer is undertrained, and would mislead.
_MOST_TEACHER_STEPS = 4_000  # Its steps cost several times the student's, because it is wider.


@dataclass(frozen=True)
class _RunLength:
    """The steps that a kind of run needs: some to converge at all, and more for each epoch."""

    steps: int
    epochs: int

    def at(self, steps_per_epoch: int) -> int:
        return self.steps + self.epochs * steps_per_epoch


# A run that is too short for its rows shows nothing, so a few long runs come before many short ones.
_VALIDATION_RUN = _RunLength(600, 40)  # Another fold is added only if every run is still this long.
_SHORTEST_RESTART = _RunLength(5_000, 100)  # Refinement gets no steps until the first two restarts have these.
_AMPLE_RESTART = _RunLength(20_000, 100)  # More restarts are added only if each is still this long.


@dataclass(frozen=True)
class _DesignEffort:
    """How much work goes into the teacher and the choice of its student."""

    left_out: int  # The folds leave out about this many rows in all.
    run: _RunLength  # This is for the teacher's networks.
    trial: _RunLength  # This is for each candidate student.
    copies: int  # The transfer set has this many rows for each real one, up to `most_transfer_rows`.
    most_transfer_rows: int


_DESIGN_EFFORTS = {
    "quick": _DesignEffort(300, _RunLength(300, 20), _RunLength(900, 60), 10, 12_000),
    "normal": _DesignEffort(3_000, _RunLength(1_500, 100), _RunLength(4_500, 300), 50, 60_000),
    "thorough": _DesignEffort(12_000, _RunLength(6_000, 300), _RunLength(18_000, 900), 200, 250_000),
}
# A few hundred rows should train in about a second even if they are wide, so those get less than the normal effort.
_FEW_ROWS, _MOST_CELLS_TIMES_OUTPUTS = 1_000, 12_000
_HURRIED_DESIGN = _DesignEffort(240, _RunLength(700, 100), _RunLength(1_200, 150), 20, 20_000)
_HURRIED_STUDENT_SHARE = _STUDENT_SHARE / 2
# Each step costs more for a wide table, so beyond this many inputs its runs get fewer of them, down to the shortest.
_FULL_DESIGN_INPUTS, _SHORTEST_DESIGN_RUN = 64, _RunLength(300, 10)
_MOST_TRANSFER_VALUES = 8_000_000  # This bounds the memory for a wide table.


def transfer_rows(data: TrainingData, effort: Effort) -> int:
    design = _design_effort(data.rows, data, effort)
    return min(design.copies * data.rows, design.most_transfer_rows, _MOST_TRANSFER_VALUES // data.blocks.shape[1])


@dataclass(frozen=True)
class TrainingPlan:
    """Cross-validation chooses how to train, the best of the restarts is kept, and each round tries to refine it."""

    folds: int
    validation_steps: int  # These are for one run on one fold.
    teacher_steps: int  # It is 0 where there is no distillation.
    restarts: int
    restart_steps: int
    refinement_rounds: int
    learning_rate_factor: float = 1
    steps_between_reports: int = 1

    @classmethod
    def of(cls, shape: tuple[int, ...], data: TrainingData, effort: Effort, share: float = 1) -> "TrainingPlan":
        """`share` scales the work down, for a network that needs less than an integer one does."""
        epoch = len(data.blocks) // BLOCKS_PER_STEP
        steps = _total_steps(shape, data.rows, epoch, effort, share)

        tuning = steps // _TUNING_DIVISOR
        per_penalty = tuning // PENALTIES_TRIED
        folds = _clamp(per_penalty // _VALIDATION_RUN.at(epoch), 1, data.fold_count or FOLDS)
        validation_steps = per_penalty // folds

        restarting = _clamp(steps // _RESTARTS_DIVISOR, PARALLEL_RUNS * _SHORTEST_RESTART.at(epoch), steps - tuning)
        pairs = _clamp(restarting // (PARALLEL_RUNS * _AMPLE_RESTART.at(epoch)), 1, _MOST_RESTART_PAIRS)
        restarts = PARALLEL_RUNS * pairs

        has_hidden_layer, affordable = len(shape) > 2, effort != "quick" and validation_steps >= _LEAST_TEACHER_STEPS
        distils = has_hidden_layer and affordable and data.rows <= _MOST_ROWS_TO_DISTIL
        return cls(
            folds=folds,
            validation_steps=validation_steps,
            teacher_steps=min(validation_steps, _MOST_TEACHER_STEPS) if distils else 0,
            restarts=restarts,
            restart_steps=restarting // restarts,
            refinement_rounds=(steps - tuning - restarting) // (PARALLEL_RUNS * REFINEMENT_STEPS),
        ).for_shape(shape)

    @classmethod
    def for_design(cls, data: TrainingData, effort: Effort) -> "TrainingPlan":
        """Cross-validation of the teacher's learners, in fewer folds for a large table, and a run for each student."""
        design = _design_effort(data.rows, data, effort)
        # One fold may be one stretch of a log, or a few devices, which is too little to go by.
        folds = _clamp(round(design.left_out * FOLDS / data.rows), 1 if effort == "quick" else 2, data.fold_count)
        epoch, inputs = len(data.blocks) // BLOCKS_PER_STEP, max(len(data.lows), _FULL_DESIGN_INPUTS)
        validation_steps, trial_steps = (
            max(length.at(epoch) * _FULL_DESIGN_INPUTS // inputs, _SHORTEST_DESIGN_RUN.at(epoch))
            for length in (design.run, design.trial)
        )
        return cls(folds, validation_steps, teacher_steps=0, restarts=1, restart_steps=trial_steps, refinement_rounds=0)

    @classmethod
    def for_student(
        cls, shape: tuple[int, ...], real_rows: int, transfer: TrainingData, effort: Effort
    ) -> "TrainingPlan":
        """For a transfer set, which is too large to overfit. So nothing is tuned, and only the bits are validated."""
        is_hurried = _design_effort(real_rows, transfer, effort) is _HURRIED_DESIGN
        share = _HURRIED_STUDENT_SHARE if is_hurried else _STUDENT_SHARE
        steps = int(_total_steps(shape, real_rows, 0, effort, 1) * share) // PARALLEL_RUNS
        restart_steps = max(int(steps * _STUDENT_RESTART_SHARE), _SHORTEST_RESTART.steps)
        trial_steps, rounds = max(restart_steps // 8, _LEAST_STUDENT_TRIAL), (steps - restart_steps) // REFINEMENT_STEPS
        return cls(1, trial_steps, 0, PARALLEL_RUNS, restart_steps, max(rounds, 0)).for_shape(shape)

    def for_shape(self, shape: tuple[int, ...]) -> "TrainingPlan":
        return replace(
            self,
            learning_rate_factor=min(math.sqrt(_FULL_RATE_INPUTS / max(shape[:-1])), 1),
            steps_between_reports=1 + _NANOSECONDS_BETWEEN_REPORTS // _step_nanoseconds(shape),
        )

    def without_refinement(self) -> "TrainingPlan":
        """The plan for a float network, which has no rounding to refine. Those steps go to the restarts."""
        longer = self.restart_steps + self._refinement_steps // self.restarts
        return replace(self, refinement_rounds=0, restart_steps=longer)

    @property
    def steps(self) -> int:
        """About how many there are in all, for the progress bar."""
        tuning = PENALTIES_TRIED * self.folds * self.validation_steps
        return tuning + self.restarts * self.restart_steps + self._refinement_steps

    @property
    def _refinement_steps(self) -> int:
        return self.refinement_rounds * PARALLEL_RUNS * REFINEMENT_STEPS


def _design_effort(rows: int, data: TrainingData, effort: Effort) -> _DesignEffort:
    is_wide = rows * len(data.lows) * len(data.targets.lows) > _MOST_CELLS_TIMES_OUTPUTS
    return _HURRIED_DESIGN if effort == "normal" and rows < _FEW_ROWS and is_wide else _DESIGN_EFFORTS[effort]


def _total_steps(shape: tuple[int, ...], rows: int, epoch: int, effort: Effort, share: float) -> int:
    useful = min(
        rows**3 / _ROWS_CUBED_PER_STEP,
        _STEPS_PER_WEIGHT * _weight_count(shape) * share,
        min(_MOST_NANOSECONDS, _NANOSECONDS_PER_ROW_SQUARED * rows**2) / _step_nanoseconds(shape) * share,
    )
    for_epochs = min(
        _LEAST_EPOCHS * epoch, max(_MOST_NANOSECONDS_FOR_EPOCHS / _step_nanoseconds(shape), _FEWEST_EPOCHS * epoch)
    )
    steps = max(useful + _LEAST_STEPS, for_epochs * share) * _EFFORT_FACTORS[effort]
    if effort == "quick":
        steps = min(steps, _MOST_QUICK_STEPS_PER_ROW * rows)
    return int(max(steps, _LEAST_STEPS, _LEAST_NANOSECONDS / _step_nanoseconds(shape)))


def _step_nanoseconds(shape: tuple[int, ...]) -> int:
    return _NANOSECONDS_PER_STEP + _NANOSECONDS_PER_WEIGHT * _weight_count(shape) + _NANOSECONDS_PER_NODE * sum(shape)


def _weight_count(shape: tuple[int, ...]) -> int:
    return sum(inputs * outputs for inputs, outputs in pairwise(shape))


def _clamp(value: int, least: int, most: int) -> int:
    return min(max(value, least), most)
