"""The range of each column that is worth coding, and its centre and spread."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from intnn.model.activations import Activation
from intnn.model.arrays import Reals

# A stray is a value so far from the rest of its column that coding it would flatten all the others.
STRAY_SHARE = 0.03  # At most this share of a column's distinct values, at each end, may be strays.
FENCE = 3  # A stray lies more than this many widths of the other values' range beyond them.
STRAY_ROOM = 0.25  # Strays saturate this many widths out, so that they stay apart from every other value.
MAX_DEVIATIONS = 12  # A standardised column spans at most this, so that a nearly constant one is not blown up.
CHUNK_VALUES = 2**20  # Working on this many values at a time bounds the memory for a large table.


@dataclass(frozen=True, eq=False)
class Standard:
    """Columns are clipped to their ranges, then centred and divided by their spreads."""

    lows: Reals
    highs: Reals
    centres: Reals
    spreads: Reals

    @classmethod
    def of(cls, columns: NDArray[Any], stray_share: float = 0) -> "Standard":
        return cls.within(columns, *np.transpose([_range(column, stray_share) for column in columns.T]))

    @classmethod
    def within(cls, columns: NDArray[Any], lows: Reals, highs: Reals) -> "Standard":
        widths = np.where(highs > lows, highs - lows, abs(lows) * 1e-9 + 1e-30)
        sums = np.zeros((2, columns.shape[1]))
        for chunk in np.array_split(columns, 1 + columns.size // CHUNK_VALUES):
            shares = (np.clip(chunk, lows, highs) - lows) / widths
            sums += shares.sum(axis=0), (shares * shares).sum(axis=0)
        means, squares = sums / len(columns)
        deviations = np.sqrt(np.maximum(squares - means * means, MAX_DEVIATIONS**-2))
        return cls(lows, highs, lows + means * widths, deviations * widths)

    @classmethod
    def of_outputs(cls, targets: Reals, activation: Activation, stray_share: float = 0) -> "Standard":
        """For a last layer with this activation, whose own zero and ends must keep their meaning."""
        standard, ones = cls.of(targets, stray_share), np.ones(targets.shape[1])
        if activation == "relu":
            return replace(standard, centres=0 * ones, spreads=np.maximum(standard.spreads, standard.highs / 4))
        if activation == "sigmoid":
            return cls(0 * ones, ones, ones / 2, ones / 2)
        return cls(-ones, ones, 0 * ones, ones) if activation == "tanh" else standard

    @classmethod
    def of_probabilities(cls, count: int) -> "Standard":
        return cls(np.zeros(count), np.ones(count), np.zeros(count), np.ones(count))

    def apply(self, columns: NDArray[Any]) -> Reals:
        return (np.clip(columns, self.lows, self.highs) - self.centres) / self.spreads

    def restore(self, columns: NDArray[Any]) -> Reals:
        return columns * self.spreads + self.centres

    def same_ranges(self, other: "Standard") -> bool:
        return np.array_equal([self.lows, self.highs], [other.lows, other.highs])


def _range(column: NDArray[Any], stray_share: float) -> tuple[float, float]:
    """The least and the greatest value, but for strays so far out that they would flatten the others.

    A lone row at either end may be a stray, and so may `stray_share` of the distinct values there. Counting distinct
    values makes the rare events of a column that is mostly 0 its bulk.
    """
    distinct, counts = np.unique(column, return_counts=True)
    values = distinct.astype(np.float64)
    if len(values) < 3:
        return values[0], values[-1]
    lone_ends = np.where(counts[[0, -1]] == 1, 1, 0)
    suspects = math.ceil(stray_share * len(values)) + lone_ends
    below, above = np.minimum(suspects, (len(values) - 1) // 2)
    low, high = values[below], values[-1 - above]
    fence = FENCE * ((high - low) or np.diff(values).min())
    kept = values[(values >= low - fence) & (values <= high + fence)]
    room = (kept[-1] - kept[0]) * STRAY_ROOM
    return max(values[0], kept[0] - room), min(values[-1], kept[-1] + room)
