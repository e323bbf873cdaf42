"""One training run: the phases of gradient descent that take a network from random weights to whole numbers."""

from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from intnn import native
from intnn.train.progressive import grid
from intnn.train.progressive.blocks import BlockNumbers, Floats, TrainingData
from intnn.train.progressive.deploy import snap_multipliers
from intnn.train.progressive.network import TrainableNetwork
from intnn.train.progressive.plan import BLOCKS_PER_STEP, REFINEMENT_STEPS, TrainingPlan
from intnn.train.progressive.trainable_curves import TrainableCurves
from intnn.train.threads import ThreadPool

MOST_SCORED_BLOCKS = 2048  # These 65,536 rows are enough to score a network by.
_MOST_CALIBRATION_BLOCKS = 128  # These 4,096 rows are enough to see how large its activations get.
_WARM_UP_STEPS = 30  # The learning rate rises from 0 while Adam's averages are still rough.
_FIXING_ROUNDS, _REFIXING_ROUNDS = 10, 4  # A refinement has only a few units' weights to fix.
_L1_DIVISOR_WHEN_SETTLING = 10
_FIRST_PULL_SHARE = 0.01  # The pull starts this weak, so that weights can still pass from one level to the next.


class Phase(NamedTuple):
    """The learning rate falls smoothly from the first to the last, while the pull towards the grid rises."""

    first_rate: float
    last_rate: float
    last_pull: float = 0


FLOAT_FIT = Phase(0.03, 0)
PULL_TO_GRID = Phase(0.01, 0.01, last_pull=0.03)
AFTER_RELEASE = Phase(0.03, 0.015)  # The rate is high, so that released weights leave the levels that they had.
AFTER_FIXING = Phase(0.01, 0.001)  # The free weights make up for the rounding of those just fixed.
SETTLE = Phase(0.005, 0)


class Penalty(NamedTuple):
    """Regularisation. For each weight w, the loss gains l2 * w**2 / 2 + l1 * abs(w). L1 drives weights to zero."""

    l2: float = 0
    l1: float = 0

    def times(self, factor: float) -> "Penalty":
        return Penalty(self.l2 * factor, self.l1 * factor)


class BlockErrors(NamedTuple):
    """Two measures of error, each as a weighted mean for every block."""

    squared: Floats  # The squared error of the targets or the probabilities is steady enough to tune by.
    reported: Floats  # This is what users see: the share of wrong classes, or again the squared error.


@dataclass(frozen=True, eq=False)
class TrainingRun:
    """The rows and the hyperparameters to train with. No method changes the network that it is given."""

    data: TrainingData
    blocks: BlockNumbers  # It trains on these alone.
    plan: TrainingPlan
    threads: ThreadPool
    random: np.random.Generator
    penalty: Penalty = field(default_factory=Penalty)

    def spawn(self, count: int) -> list["TrainingRun"]:
        """Copies with independent random numbers, which may run on different threads."""
        return [replace(self, random=random) for random in self.random.spawn(count)]

    def on(self, data: TrainingData) -> "TrainingRun":
        """The same run, on all of these rows."""
        return replace(self, data=data, blocks=data.all_blocks)

    def fit_floats(self, start: TrainableNetwork, steps: int) -> TrainableNetwork:
        """Trains real weights. They are drawn at random first if `start` is blank."""
        network = self._to_train(start)
        self._descend(self._optimiser(network), FLOAT_FIT, steps)
        return network

    def fit_with_curves(
        self, start: TrainableNetwork, first_curves: TrainableCurves, rate_share: float, steps: int
    ) -> tuple[TrainableNetwork, TrainableCurves]:
        """For rows of positions. The curves move at `rate_share` of the network's learning rate."""
        network, curves = self._to_train(start), first_curves.copy()
        optimiser = native.load("descent").CurveAdam(curves, rate_share, network, *self._optimiser_arguments())
        self._descend(optimiser, FLOAT_FIT, steps)
        return network, curves

    def fit_integers(self, start: TrainableNetwork, bits: int, max_weight: int, steps: int) -> TrainableNetwork:
        """Two fifths of the steps fit real weights, two fifths pull them towards a grid, and the rest fix them."""
        floating = self.fit_floats(start, steps * 2 // 5)
        activations = self._passes(floating).node_values(self.blocks[:_MOST_CALIBRATION_BLOCKS], sum(start.shape[1:]))
        network = grid.with_grid(floating, bits, max_weight, self.data.spans, activations.max(axis=(0, 2)))
        optimiser = self._optimiser(network)
        self._descend(optimiser, PULL_TO_GRID, steps * 2 // 5)
        self._fix(network, optimiser, _FIXING_ROUNDS, steps // 5)
        return network

    def refine(self, start: TrainableNetwork) -> TrainableNetwork:
        """Releases the weights of a few units, retrains them and fixes them again. The result may be worse."""
        network = start.copy()
        grid.release_units(network, self.random)
        optimiser = self._optimiser(network)
        self._descend(optimiser, AFTER_RELEASE, REFINEMENT_STEPS // 2)
        self._fix(network, optimiser, _REFIXING_ROUNDS, REFINEMENT_STEPS // 2)
        return network

    def settle(self, start: TrainableNetwork, steps: int) -> TrainableNetwork:
        """Trains the scales, gains and biases; rounds the multipliers as the device has them; retrains the biases.

        The L1 penalty has chosen its zeros by now and would only shrink the other weights, so most of it is lifted.
        """
        network, penalty = start.copy(), self.penalty._replace(l1=self.penalty.l1 / _L1_DIVISOR_WHEN_SETTLING)
        optimiser = replace(self, penalty=penalty)._optimiser(network)
        self._descend(optimiser, SETTLE, steps // 2)
        snap_multipliers(network, self.data.classifies)
        self._descend(optimiser, SETTLE, steps // 2)
        return network

    def objective(self, network: TrainableNetwork) -> float:
        """The training loss plus the penalty. It is infinite for a network that has diverged."""
        if not np.isfinite(network.parameters).all():
            return np.inf
        sizes = abs(network.weights).astype(np.float64)
        penalty = (sizes * (sizes * self.penalty.l2 / 2 + self.penalty.l1)).sum()
        return float(np.fmin(self._passes(network).loss(self.blocks[:MOST_SCORED_BLOCKS]) + penalty, np.inf))

    def outputs(self, network: TrainableNetwork, blocks: BlockNumbers) -> Floats:
        """The probabilities or the standardised values, as (block, output, row)."""
        return self._passes(network).node_values(blocks, network.shape[-1])

    def errors(self, network: TrainableNetwork, blocks: BlockNumbers) -> BlockErrors:
        blocks = blocks[:MOST_SCORED_BLOCKS]
        return self.errors_of(self.outputs(network, blocks), blocks)

    def errors_of(self, outputs: Floats, blocks: BlockNumbers) -> BlockErrors:
        targets, sample_weights = self.data.targets_and_weights(blocks)
        squared = np.square(outputs - targets).sum(axis=1) + self.data.noise
        reported = outputs.argmax(axis=1) != targets.argmax(axis=1) if self.data.classifies else squared
        return BlockErrors(*((errors * sample_weights).sum(axis=1) for errors in (squared, reported)))

    def _to_train(self, start: TrainableNetwork) -> TrainableNetwork:
        return start.copy() if start.weights.any() else start.randomised(self.random)

    def _fix(self, network: TrainableNetwork, optimiser: Any, rounds: int, steps: int) -> None:
        """Fixes every free weight. Each round fixes fewer than the last, as fewer are left to make up for them."""
        free, round_steps = int(np.isnan(network.levels).sum()), steps // (rounds + 1)
        still_free = [free * rounds_left**2 // rounds**2 for rounds_left in range(rounds, -1, -1)]
        for before, after in pairwise(still_free):
            grid.fix_nearest(network, before - after)
            if after:
                self._descend(optimiser, AFTER_FIXING, round_steps)
        self._descend(optimiser, SETTLE, 2 * round_steps)

    def _descend(self, optimiser: Any, phase: Phase, steps: int) -> None:
        rates, pulls = _schedule(phase, self.plan.learning_rate_factor, max(steps, 1))
        optimiser.reset()
        for start in range(0, len(rates), self.plan.steps_between_reports):
            part = slice(start, start + self.plan.steps_between_reports)
            optimiser.run(rates[part], pulls[part])
            self.threads.report_steps(len(rates[part]))

    def _optimiser(self, network: TrainableNetwork) -> Any:
        return native.load("descent").Adam(network, *self._optimiser_arguments())

    def _optimiser_arguments(self) -> tuple[Any, ...]:
        return self.data, self.blocks, BLOCKS_PER_STEP, *self.penalty, int(self.random.integers(2**63))

    def _passes(self, network: TrainableNetwork) -> Any:
        return native.load("descent").Passes(network, self.data, 1)


@lru_cache(maxsize=16)
def _schedule(phase: Phase, rate_factor: float, steps: int) -> tuple[Floats, Floats]:
    """Each step's learning rate and pull. They are polynomials because NumPy's cos and exp vary by processor."""
    count = np.arange(1, steps + 1)
    done = count / (steps + 1)
    rates = phase.first_rate + (phase.last_rate - phase.first_rate) * done * done * (3 - 2 * done)
    pulls = phase.last_pull * (_FIRST_PULL_SHARE + np.square(np.square(done)))
    return (rates * np.minimum(count / _WARM_UP_STEPS, 1) * rate_factor).astype(np.float32), pulls.astype(np.float32)
