"""Targets that span decades, which the network learns as logarithms.

Squared error cares only for the largest values, and leaves the small ones wrong by many times their size. On a
logarithm it counts errors in per cent. Below a target's knee it is straight, so that noise there is not magnified.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from intnn.data.dataset import Dataset
from intnn.model.arrays import Reals
from intnn.model.model import Model
from intnn.model.target_curve import MOST_OCTAVES, TargetCurve, from_octaves, to_octaves

# A column spans decades if a twentieth of its sizes are this many times their median. Normal values reach 2.9.
_LEAST_SKEW = 4
LOWEST_QUANTILE = 0.02  # A knee here leaves a plain logarithm for nearly every row.
_SPARE_OCTAVES = 3  # These allow for the rounding of the knee and of the ends, and for the room beyond the targets.
_MOST_ROWS_FOR_BIAS = 20_000


@dataclass(frozen=True, eq=False)
class Logarithms:
    """A recoding of the targets: see choice.py."""

    knees: dict[int, float]  # The keys are the targets' indexes.

    @classmethod
    def found_in(cls, dataset: Dataset, quantile: float = LOWEST_QUANTILE) -> "Logarithms":
        """For the targets that span decades, with each knee near that quantile of the target's sizes."""
        return cls({} if dataset.schema.labels else knees_of(dataset.targets, quantile))

    def apply(self, dataset: Dataset) -> Dataset:
        return replace(dataset, targets=in_octaves(dataset.targets, self.knees)) if self.knees else dataset

    def fold_into(self, model: Model, dataset: Dataset) -> Model:
        """From a model that gives the logarithms, one that gives the targets of `dataset`."""
        if not self.knees:
            return model
        units, offsets, curves = model.units.copy(), model.offsets.copy(), []
        sample = dataset.take(np.arange(0, len(dataset), 1 + len(dataset) // _MOST_ROWS_FOR_BIAS))
        octaves = model.outputs(sample.inputs)
        for index, knee in sorted(self.knees.items()):
            ends = ends_of(dataset.targets[:, index], knee)
            curves.append(curve := TargetCurve.between(index, units[index], offsets[index], *ends))
            factor = mean_over_median(from_octaves(octaves[:, index].clip(*ends), knee), sample.targets[:, index])
            units[index], offsets[index] = math.ldexp(knee * factor, -curve.knee_bits), 0
        return replace(model, units=units, offsets=offsets, target_curves=tuple(curves))


def knees_of(columns: NDArray[Any], quantile: float) -> dict[int, float]:
    """For each column that spans decades, a power of two a little below that quantile of its sizes."""
    knees = {}
    for index, column in enumerate(columns.T):
        sizes = abs(column[column != 0].astype(np.float64))
        if not sizes.size:
            continue
        near, median, high = np.quantile(sizes, [quantile, 0.5, 0.95])
        if high >= _LEAST_SKEW * median:
            least = math.ldexp(sizes.max(), _SPARE_OCTAVES - MOST_OCTAVES)
            knees[index] = math.ldexp(1, math.frexp(max(near / 2, least))[1] - 1)
    return knees


def in_octaves(columns: NDArray[Any], knees: dict[int, float]) -> NDArray[Any]:
    recoded = columns.astype(np.result_type(columns, np.float32))
    for index, knee in knees.items():
        recoded[:, index] = to_octaves(columns[:, index], knee)
    return recoded


def ends_of(targets: Reals, knee: float) -> tuple[int, int]:
    """The whole octaves at which the model saturates: at least one beyond the targets, but never across zero."""
    low, high = to_octaves([targets.min(), targets.max()], knee)
    least, most = math.floor(low) - 1, math.ceil(high) + 1
    return max(least, 0) if low >= 0 else least, min(most, 0) if high <= 0 else most


def mean_over_median(predicted: Reals, targets: Reals) -> float:
    """A fit to logarithms gives the median, and noise lifts the mean, whose RMS error is less, above that.

    The factor makes the totals agree. It shrinks to 1 as the gap between them comes within two standard errors.
    """
    excesses = (targets - predicted) * np.sign(predicted)
    excess, chance = excesses.sum(), 2 * math.hypot(*excesses)
    return float(1 + excess * (1 - (chance / excess) ** 2) / abs(predicted).sum()) if excess > chance else 1
