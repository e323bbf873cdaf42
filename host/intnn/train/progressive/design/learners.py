"""The learners that a teacher is an ensemble of. Float networks are here, and trees in tree_learners.py."""

from collections.abc import Callable, Container
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

from intnn.data.dataset import Dataset
from intnn.train.progressive.blocks import BlockNumbers, Floats, TrainingData
from intnn.train.progressive.knots import Knots
from intnn.train.progressive.network import TrainableNetwork
from intnn.train.progressive.run import TrainingRun
from intnn.train.progressive.trainable_curves import TrainableCurves
from intnn.train.progressive.tuning import Norm, penalised

JUDGING_SHAPE = (32,)  # It judges the clipping and the recodings, and is wide enough to see most structure.
_CURVE_RATE_SHARE = 0.3  # On real rows, curves that moved as fast as the weights would follow the noise.


class RowForms(NamedTuple):
    """The same rows twice: with standardised readings, and with the readings' positions along their curves."""

    straight: TrainingData
    positioned: TrainingData

    def only(self, blocks: BlockNumbers) -> "RowForms":
        return RowForms(*(replace(data, blocks=data.blocks[blocks]) for data in self))


@dataclass(frozen=True, eq=False)
class CurvedRows:
    """A table's rows, with all that learning curves for them starts from."""

    readings: Floats
    knots: Knots
    forms: RowForms
    first_curves: TrainableCurves

    @classmethod
    def of(cls, dataset: Dataset, data: TrainingData, straight: Container[int] = ()) -> "CurvedRows":
        """`data` holds the same rows. The `straight` inputs cannot bend."""
        knots = Knots.of(dataset.inputs, data.inputs, straight)
        positions = knots.positions_of(dataset.inputs)
        forms = RowForms(data, data.with_inputs(positions))
        return cls(dataset.inputs, knots, forms, TrainableCurves.starting_on(knots, positions))


# This gives the probabilities or the standardised values of the rows, as (block, output, row).
Predictor = Callable[[RowForms], Floats]


class Learner(Protocol):
    def fit(self, rows: RowForms, run: TrainingRun, steps: int) -> Predictor:
        """Learns from the run's blocks of these rows."""


@dataclass(frozen=True, eq=False)
class NetworkLearner:
    blank: TrainableNetwork
    norm: Norm
    power: float
    curves: TrainableCurves | None = None  # If they are given, it learns its own curves from these.

    def fit(self, rows: RowForms, run: TrainingRun, steps: int) -> Predictor:
        run = penalised(replace(run, plan=run.plan.for_shape(self.blank.shape)), self.norm, self.power)
        if self.curves is None:
            network = run.fit_floats(self.blank, steps)
            return lambda new: run.on(new.straight).outputs(network, new.straight.all_blocks)
        positioned = replace(run, data=rows.positioned)
        network, curves = positioned.fit_with_curves(self.blank, self.curves, _CURVE_RATE_SHARE, steps)
        return lambda new: run.on(curves.read(new.positioned)).outputs(network, new.positioned.all_blocks)
