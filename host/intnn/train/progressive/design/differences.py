"""Inputs that move together, where the answer may lie in the small difference between them.

Gradient descent is slow to find such a difference, and coarse codes and weights lose it. So a fixed first layer takes
it from fine codes, and the network is trained on that. combinations.py finds the layer's weights.
"""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from intnn.data.dataset import Dataset
from intnn.model.arrays import Integers, Reals
from intnn.model.graph import chain
from intnn.model.model import Model
from intnn.model.ops.dense import Dense
from intnn.model.rescale import MAX_MULTIPLIER, split_gains
from intnn.model.scaling import MAX_BITS, InputScaling
from intnn.train.progressive.deploy import LEAST_GAIN
from intnn.train.progressive.design.combinations import InputMoments, find_combinations
from intnn.train.standard import STRAY_SHARE, Standard


@dataclass(frozen=True, eq=False)
class Differences:
    """A recoding of the inputs: see choice.py. An input becomes a sum of weight * worth * (reading - centre)."""

    pairs: dict[int, dict[int, int]]  # For each input that gives way to a sum, this pairs inputs with their weights.
    # These are for each input that a sum reads. Inputs in one group have codes of the same worth.
    worths: dict[int, float] = field(default_factory=dict)
    centres: dict[int, float] = field(default_factory=dict)
    groups: dict[int, int] = field(default_factory=dict)

    @classmethod
    def found_in(cls, dataset: Dataset, max_weight: int = 1) -> "Differences":
        # One glitch would hide how closely its column follows the others.
        standard = Standard.of(dataset.inputs, STRAY_SHARE)
        usual = ((dataset.inputs >= standard.lows) & (dataset.inputs <= standard.highs)).all(axis=1)
        rows = standard.apply(dataset.inputs[usual] if usual.mean() > 1 / 2 else dataset.inputs)
        covariances = np.atleast_2d(np.cov(rows, rowvar=False, bias=True))
        deviations = np.sqrt(covariances.diagonal())
        deviations[deviations < 1e-9] = np.inf  # A constant column is correlated with nothing.
        moments = InputMoments(covariances / np.outer(deviations, deviations), deviations * standard.spreads, len(rows))
        sums, worths, groups = find_combinations(moments, max_weight)
        pairs = {index: {int(j): int(weights[j]) for j in np.flatnonzero(weights)} for index, weights in sums.items()}
        read = sorted(set().union(*pairs.values()))
        tables = worths / moments.deviations, standard.centres, groups
        return cls(pairs, *(dict(zip(read, table[read].tolist(), strict=True)) for table in tables))

    @property
    def touched(self) -> list[int]:
        """The inputs that sums read or replace. Only the others may have curves."""
        return sorted({*self.pairs, *self.worths})

    def apply(self, dataset: Dataset) -> Dataset:
        inputs = dataset.inputs.copy()
        for index in self.pairs:
            inputs[:, index] = self._sum(index, dataset.inputs)
        return replace(dataset, inputs=inputs)

    def fold_into(self, model: Model, dataset: Dataset) -> Model:
        """From a model that reads the differences, the same model on the readings of `dataset`."""
        if not self.pairs:
            return model
        inner = model.scaling
        assert isinstance(inner, InputScaling)
        assert not {curve.input for curve in inner.curves}.intersection(self.touched)
        scaling = self._fine_scaling(inner, dataset)
        weights, at_zero, per_unit = np.eye(len(scaling), dtype=np.int64), scaling.minimums, scaling.gains
        for index, terms in self.pairs.items():
            weights[index], first = self._weights(index, len(scaling)), next(iter(terms))
            at_zero[index] = self._sum(index, scaling.minimums[None])[0]
            per_unit[index] = scaling.gains[first] / self.worths[first]
        wanted = (inner.gains / np.where(per_unit > 0, per_unit, np.inf)).clip(LEAST_GAIN, MAX_MULTIPLIER)
        multipliers, shifts = split_gains(wanted)
        gains = np.ldexp(multipliers, -shifts)
        # A multiplier has only 8 bits, so the middle of each range is made exact, and not its end.
        middles = (inner.maximums - inner.minimums) / 2 * per_unit
        biases = (at_zero - inner.minimums) * per_unit + middles * (wanted / gains - 1)
        for curve in inner.curves:  # A curve's code is rounded down.
            gains[curve.input] = 2.0 ** (inner.bits - MAX_BITS)
            biases[curve.input] = -(2 ** (MAX_BITS - inner.bits) // 2)
        first_layer = Dense.scaled("relu", weights, biases, gains, scaling.top, inner.bits)
        return replace(model, scaling=scaling, nodes=chain([first_layer, *model.layers]))

    def _weights(self, index: int, count: int) -> Integers:
        return np.array([self.pairs[index].get(other, 0) for other in range(count)])

    def _sum(self, index: int, rows: NDArray[np.floating]) -> Reals:
        total = np.zeros(len(rows))
        for other, weight in self.pairs[index].items():
            total += weight * self.worths[other] * (rows[:, other].astype(np.float64) - self.centres[other])
        return total

    def _fine_scaling(self, inner: InputScaling, dataset: Dataset) -> InputScaling:
        """The inputs of a group get all the codes that their worths allow. The others keep their ranges."""
        touched = self.touched
        standard = Standard.of(dataset.inputs[:, touched], STRAY_SHARE)
        # Where the network was trained on far values, they are rare events and not glitches, and must have codes.
        reaches_far = (inner.maximums - inner.minimums)[touched] > 2 * (standard.highs - standard.lows)
        if (reaches_far & ~np.isin(touched, list(self.pairs))).any():
            standard = Standard.of(dataset.inputs[:, touched])
        ends = np.array([standard.lows, standard.highs])
        worths = np.array([self.worths.get(index, 0) for index in touched])
        groups = np.array([self.groups.get(index, -1) for index in touched])
        needs = worths / InputScaling.around(ends, MAX_BITS).gains
        shares = needs / np.array([needs[groups == group].max() or 1 for group in groups])
        return inner.with_ranges(touched, InputScaling.around(ends, MAX_BITS, shares))
