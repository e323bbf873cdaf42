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

LONG_RUN_RATE_FACTOR = 0.4  # In a long run, a full learning rate would kill many ReLUs.
_MANY_ROWS, _LONG_RUN_STEPS = 15_000, 40_000
_REFINEMENT_DIVISOR_AFTER_LONG_RUNS = 4  # The lower rate leaves it much less to gain.

_FULL_RATE_INPUTS = 32  # Adam moves every weight equally far, so a wider neuron needs a lower learning rate.
_NANOSECONDS_BETWEEN_REPORTS = 10**7  # A run reports its progress, and can be stopped, this often.

_MOST_ROWS_TO_ADD_TO = 10_000  # A larger table needs no added rows.
_LEAST_LABELLER_STEPS = 1_000  # A network that labels the added rows would be undertrained with fewer, and mislead.
_MOST_LABELLER_STEPS = 4_000  # Its steps cost several times the usual, because it is wider.


@dataclass(frozen=True)
class RunLength:
    """The steps that a kind of run needs: some to converge at all, and more for each epoch."""

    steps: int
    epochs: int

    def at(self, epoch: int) -> int:
        return self.steps + self.epochs * epoch


# A run that is too short for its rows shows nothing, so a few long runs come before many short ones.
_VALIDATION_RUN = RunLength(600, 40)  # Another fold is added only if every run is still this long.
SHORTEST_RESTART = RunLength(5_000, 100)  # Refinement gets no steps until the first two restarts have these.
_AMPLE_RESTART = RunLength(20_000, 100)  # More restarts are added only if each is still this long.


@dataclass(frozen=True)
class TrainingPlan:
    """Cross-validation chooses how to train, the best of the restarts is kept, and each round tries to refine it."""

    folds: int
    validation_steps: int  # These are for one run on one fold.
    restarts: int
    restart_steps: int
    refinement_rounds: int
    labeller_steps: int = 0  # These are for each network that labels added rows. With 0, no rows are added.
    learning_rate_factor: float = 1
    steps_between_reports: int = 1

    @classmethod
    def of(cls, shape: tuple[int, ...], data: TrainingData, effort: Effort, share: float = 1) -> "TrainingPlan":
        """`share` scales the work down, for a network that needs less than an integer one does."""
        epoch = steps_per_epoch(data)
        steps = total_steps(shape, data.rows, effort, epoch, share)

        tuning = steps // _TUNING_DIVISOR
        per_penalty = tuning // PENALTIES_TRIED
        folds = clamp(per_penalty // _VALIDATION_RUN.at(epoch), 1, data.fold_count or FOLDS)
        validation_steps = per_penalty // folds

        restarting = clamp(steps // _RESTARTS_DIVISOR, PARALLEL_RUNS * SHORTEST_RESTART.at(epoch), steps - tuning)
        pairs = clamp(restarting // (PARALLEL_RUNS * _AMPLE_RESTART.at(epoch)), 1, _MOST_RESTART_PAIRS)
        restarts = PARALLEL_RUNS * pairs

        has_hidden_layer, affordable = len(shape) > 2, effort != "quick" and validation_steps >= _LEAST_LABELLER_STEPS
        adds_rows = has_hidden_layer and affordable and data.rows <= _MOST_ROWS_TO_ADD_TO
        return cls(
            folds=folds,
            validation_steps=validation_steps,
            restarts=restarts,
            restart_steps=restarting // restarts,
            refinement_rounds=(steps - tuning - restarting) // (PARALLEL_RUNS * REFINEMENT_STEPS),
            labeller_steps=min(validation_steps, _MOST_LABELLER_STEPS) if adds_rows else 0,
        ).for_shape(shape)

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

    def for_final_runs(self, shape: tuple[int, ...], data: TrainingData) -> "TrainingPlan":
        """A regression's long runs on many rows end better at a lower learning rate. A classifier's do not."""
        if len(shape) == 2 or data.classifies or data.rows <= _MANY_ROWS or self.restart_steps < _LONG_RUN_STEPS:
            return self
        return replace(
            self,
            learning_rate_factor=self.learning_rate_factor * LONG_RUN_RATE_FACTOR,
            refinement_rounds=self.refinement_rounds // _REFINEMENT_DIVISOR_AFTER_LONG_RUNS,
        )

    def without_search(self, most_steps: int) -> "TrainingPlan":
        """The plan for when a validation run has left little to gain: one pair of runs, of at most these steps."""
        steps = min(self.restart_steps, max(most_steps, SHORTEST_RESTART.steps))
        return replace(self, restarts=PARALLEL_RUNS, restart_steps=steps, refinement_rounds=0)

    @property
    def steps(self) -> int:
        """About how many there are in all, for the progress bar."""
        tuning = PENALTIES_TRIED * self.folds * self.validation_steps
        return tuning + self.restarts * self.restart_steps + self._refinement_steps

    @property
    def _refinement_steps(self) -> int:
        return self.refinement_rounds * PARALLEL_RUNS * REFINEMENT_STEPS


def steps_per_epoch(data: TrainingData) -> int:
    return len(data.blocks) // BLOCKS_PER_STEP


def total_steps(shape: tuple[int, ...], rows: int, effort: Effort, epoch: int = 0, share: float = 1) -> int:
    """For all the stages together. Given the steps of an `epoch`, a large table gets enough to be read many times."""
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


def clamp(value: int, least: int, most: int) -> int:
    return min(max(value, least), most)
