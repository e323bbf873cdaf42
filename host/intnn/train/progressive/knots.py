"""Where the pieces of each input's curve meet, and so each reading's position along its curve.

Positions are close to ranks, so an input that is skewed or spans decades is as evenly spread as any other.
"""

from collections.abc import Container
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from intnn.model.arrays import Reals
from intnn.train.progressive.blocks import Floats
from intnn.train.standard import Standard

PIECES = 24
_SHARE_OF_RANK = 0.8  # The rest of the spacing follows the readings, which resolves a long tail that holds few rows.
_SHARE_OF_BEND = 0.8  # When knots move, the rest of their spacing stays, since a curve is only a guess at the bends.


@dataclass(frozen=True, eq=False)
class Knots:
    readings: tuple[Reals, ...]  # Each input has up to PIECES + 1 rising readings, at the positions 0, 1, 2 and so on.
    discrete: NDArray[np.bool_]  # Such an input has a knot at each of its values.

    @classmethod
    def of(cls, rows: Floats, standard: Standard, straight: Container[int] = ()) -> "Knots":
        """A `straight` input gets a knot only at each end."""
        found = []
        for index, (low, high) in enumerate(zip(standard.lows, standard.highs, strict=True)):
            values, counts = np.unique(rows[:, index].astype(np.float64).clip(low, high), return_counts=True)
            pieces = 1 if index in straight else PIECES
            if len(values) <= pieces + 1:
                found.append((values, True))
                continue
            ranks = (np.cumsum(counts) - counts / 2) / len(rows)
            places = _SHARE_OF_RANK * ranks + (1 - _SHARE_OF_RANK) * (values - low) / (high - low)
            found.append((np.interp(np.linspace(places[0], places[-1], pieces + 1), places, values), False))
        readings, discrete = zip(*found, strict=True)
        return cls(readings, np.array(discrete))

    def following(self, heights: Floats) -> "Knots":
        """Knots that lie closer together where curves through these heights, one for each present knot, bend most."""
        moved = (
            readings if is_discrete or len(readings) < 3 else _following(readings, own[: len(readings)])
            for readings, own, is_discrete in zip(self.readings, heights, self.discrete, strict=True)
        )
        return replace(self, readings=tuple(moved))

    @property
    def last_positions(self) -> Floats:
        return np.array([len(knots) - 1 for knots in self.readings], np.float32)

    def positions_of(self, rows: Floats) -> Floats:
        pairs = zip(rows.T, self.readings, strict=True)
        return np.array([np.interp(column, knots, range(len(knots))) for column, knots in pairs], np.float32).T

    def readings_at(self, positions: Floats) -> Floats:
        pairs = zip(positions.T, self.readings, strict=True)
        return np.array([np.interp(column, range(len(knots)), knots) for column, knots in pairs], np.float32).T


def _following(readings: Reals, heights: Floats) -> Reals:
    """A chord misses by the square of its length, so a piece's share of the knots goes by the root of its miss."""
    widths = np.diff(readings)
    turns = np.pad(abs(np.diff(np.diff(heights) / widths)) / (widths[1:] + widths[:-1]), 1, "edge")
    wanted = np.sqrt(turns[1:] + turns[:-1]) * widths + 1e-12
    places = np.cumsum(np.r_[0, _SHARE_OF_BEND * wanted / wanted.mean() + 1 - _SHARE_OF_BEND])
    return np.interp(np.linspace(0, places[-1], len(readings)), places, readings)
