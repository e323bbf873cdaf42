"""Curves while they are being learnt, by gradient descent, together with the float network that reads them."""

from dataclasses import dataclass, replace

import numpy as np

from intnn import native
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
        rises, mean_crossings = np.zeros((2, len(knots.readings), PIECES), np.float32)
        for index, readings in enumerate(knots.readings):
            if count := len(readings) - 1:
                crossings = (positions[:, index, None] - np.arange(count)).clip(0, 1)
                shares = _FIRST_SHARE_OF_RANK / count + (1 - _FIRST_SHARE_OF_RANK) * np.diff(readings) / np.ptp(
                    readings
                )
                rises[index, :count] = shares / max((crossings * shares).sum(axis=1).std(), 1 / MAX_DEVIATIONS)
                mean_crossings[index, :count] = crossings.mean(axis=0)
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
