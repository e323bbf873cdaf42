"""Curves as a recoding of the inputs, and cutting learnt curves down to the pieces that are worth their cost."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from intnn.data.dataset import Dataset
from intnn.model.arrays import Reals
from intnn.model.curve import Curve
from intnn.model.model import Model
from intnn.model.scaling import HEADROOM, InputScaling
from intnn.train.progressive.blocks import Floats
from intnn.train.standard import STRAY_SHARE, Standard

_PIECES_PER_CURVE = 4  # Having a curve at all costs the chip about as much as this many pieces do.
_PIECES_CONTINUED = 3  # The outermost piece alone rests on too few rows to show the way that a curve is going.
_SLIGHT_BEND = 0.02  # A straight line explains all but this share of a curve that may only be following noise.
_LEAST_WEIGHT_SHARE = 0.02  # A knot where few rows lie still counts for this share of the mean, since others may come.


class CurveBars(NamedTuple):
    """What a curve must gain. Each is an amount of the network's squared error."""

    price: float  # Each piece must remove this.
    by_chance: float  # Following noise alone could remove this.
    idle: float  # An input whose whole effect is less than this may be nothing but noise.


@dataclass(frozen=True, eq=False)
class Polyline:
    """Its heights span 0 to 1."""

    readings: Reals
    heights: Reals

    @classmethod
    def worth_its_price(cls, readings: Reals, heights: Reals, weights: Reals, bars: CurveBars) -> "Polyline | None":
        """The knots that follow a finer curve best, or None if a straight line serves.

        Missing a knot's height by m adds its weight times m**2 to the network's error.
        """
        if len(readings) < 3 or not weights.any():
            return None
        weights = np.maximum(weights, _LEAST_WEIGHT_SHARE * weights.mean())
        kept, cost = _cheapest_knots(readings, heights, weights, bars.price)
        if_flat, if_straight = _misses_of_lines(readings, heights, weights)
        may_be_noise = if_straight < _SLIGHT_BEND * if_flat or if_flat < bars.idle
        margin = max(_PIECES_PER_CURVE * bars.price, bars.by_chance if may_be_noise else 0)
        if if_straight <= cost + margin or len(kept) < 3:
            return None
        (first, lowest), (last, highest) = (_beyond(readings[::way], heights[::way]) for way in (1, -1))
        heights = np.r_[lowest, heights[kept], highest]
        return cls(np.r_[first, readings[kept], last], (heights - heights.min()) / np.ptp(heights))

    def at(self, readings: NDArray[np.floating]) -> Reals:
        return np.interp(readings, self.readings, self.heights)


def _misses_of_lines(readings: Reals, heights: Reals, weights: Reals) -> tuple[float, float]:
    """The weighted squared misses of the best flat line, and of the best straight one."""
    across, up = (values - np.average(values, weights=weights) for values in (readings, heights))
    if_flat = (weights * up * up).sum()
    return if_flat, if_flat - (weights * across * up).sum() ** 2 / (weights * across * across).sum()


def _beyond(readings: Reals, heights: Reals) -> tuple[float, float]:
    """A knot before the first, for readings that are a little out of range. It continues the first few pieces."""
    inner = min(_PIECES_CONTINUED, len(readings) - 1)
    run, rise, room = readings[0] - readings[inner], heights[0] - heights[inner], HEADROOM * np.ptp(heights)
    stretch = min(HEADROOM * np.ptp(readings) / abs(run), room / max(abs(rise), room / 2))
    return readings[0] + stretch * run, heights[0] + stretch * rise


def _cheapest_knots(readings: Reals, heights: Reals, weights: Reals, price: float) -> tuple[list[int], float]:
    """By dynamic programming, the knots with the least weighted squared misses plus the price of their pieces."""
    places = np.arange(len(readings))
    paths, costs = [[0]], [0.0]
    for end in places[1:]:
        starts = places[:end, None]
        slopes = (heights[end] - heights[starts]) / (readings[end] - readings[starts])
        misses = heights[:end] - heights[starts] - slopes * (readings[:end] - readings[starts])
        totals = costs + (weights[:end] * np.square(misses) * (places[:end] > starts)).sum(axis=1) + price
        paths.append([*paths[totals.argmin()], int(end)])
        costs.append(float(totals.min()))
    return paths[-1], costs[-1]


@dataclass(frozen=True, eq=False)
class Curves:
    """A recoding of the inputs: see choice.py."""

    lines: dict[int, Polyline]  # The keys are the inputs' indexes.

    def apply(self, dataset: Dataset) -> Dataset:
        return replace(dataset, inputs=self.heights(dataset.inputs)) if self.lines else dataset

    def heights(self, rows: Floats) -> Floats:
        """An input that has no curve keeps its readings."""
        heights = rows.copy()
        for index, line in self.lines.items():
            heights[:, index] = line.at(rows[:, index])
        return heights

    def fold_into(self, model: Model, dataset: Dataset) -> Model:
        """From a model that reads the curves' heights, the same model on the readings of `dataset`."""
        if not self.lines:
            return model
        inner, curved = model.scaling, list(self.lines)
        assert isinstance(inner, InputScaling)
        ranges = InputScaling.around(self._known_ranges(dataset.inputs[:, curved]), inner.bits, share=0)
        curves = []
        for index, line in self.lines.items():
            if model.layers[0].weights[:, index].any():
                codes = inner.unrounded_codes(line.heights[:, None])[:, index]
                curves.append(Curve.through(index, line.readings, (codes + 1 / 2) / 2**inner.bits))
        return replace(model, scaling=replace(inner.with_ranges(curved, ranges), curves=tuple(curves)))

    def _known_ranges(self, columns: Floats) -> Reals:
        """The lows and the highs of the curved inputs. Outliers count only if the curves were learnt with them."""
        plain, clipped = Standard.of(columns), Standard.of(columns, STRAY_SHARE)
        # The outermost knots only continue a curve, so those next to them are the ends of what it was learnt on.
        firsts, lasts = np.transpose([line.readings[[1, -2]] for line in self.lines.values()])
        return np.array([firsts.clip(plain.lows, clipped.lows), lasts.clip(clipped.highs, plain.highs)])
