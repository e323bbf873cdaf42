"""Curves while they are being learnt, by gradient descent, together with the float network that reads them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from intnn import native
from intnn.model.arrays import Reals
from intnn.train.progressive.blocks import Floats, TrainingData, zeroed_blocks
from intnn.train.progressive.knots import PIECES, Knots
from intnn.train.standard import MAX_DEVIATIONS

_FIRST_SHARE_OF_RANK = 0.6  # A curve starts this far on the way from its readings to their positions.


@dataclass(frozen=True, eq=False)
class TrainableCurves:
    """Each array has a row for each input, and a column for each piece. `rises` changes in place."""

    rises: Floats
    mean_crossings: Floats  # How much of the piece lies below a reading, on average. It centres the heights.

    @classmethod
    def starting_on(cls, knots: Knots, positions: Floats) -> "TrainableCurves":
        """Curves whose heights are standardised, as a network's inputs are."""
        heights = []
        for readings, column in zip(knots.readings, positions.T, strict=True):
            places = np.arange(len(readings))
            by_rank, by_value = places / max(places[-1], 1), (readings - readings[0]) / (np.ptp(readings) or 1)
            shares = _FIRST_SHARE_OF_RANK * by_rank + (1 - _FIRST_SHARE_OF_RANK) * by_value
            heights.append(shares / max(np.interp(column, places, shares).std(), 1 / MAX_DEVIATIONS))
        return cls._through(heights, positions)

    def moved(self, old: Knots, new: Knots, positions: Floats) -> "TrainableCurves":
        """About the same curves, between other knots. The rows' positions are by the new ones."""
        triples = zip(new.readings, old.readings, self.heights, strict=True)
        return self._through([np.interp(to, at, heights[: len(at)]) for to, at, heights in triples], positions)

    @classmethod
    def _through(cls, heights: Sequence[Reals], positions: Floats) -> "TrainableCurves":
        rises, mean_crossings = np.zeros((2, len(heights), PIECES), np.float32)
        for index, own in enumerate(heights):
            count = len(own) - 1
            rises[index, :count] = np.diff(own)
            mean_crossings[index, :count] = (positions[:, index, None] - np.arange(count)).clip(0, 1).mean(axis=0)
        return cls(rises, mean_crossings)

    def copy(self) -> "TrainableCurves":
        return replace(self, rises=self.rises.copy())

    @property
    def heights(self) -> Floats:
        """The height at each knot."""
        return np.pad(self.rises.cumsum(axis=1), ((0, 0), (1, 0))) - (self.rises * self.mean_crossings).sum(1)[:, None]

    def read(self, positioned: TrainingData) -> TrainingData:
        """The same rows, with heights in place of their positions."""
        blocks = zeroed_blocks(*positioned.blocks.shape)
        native.load("descent").CurveReader(self).read_all(positioned.blocks, blocks)
        return replace(positioned, blocks=blocks)
