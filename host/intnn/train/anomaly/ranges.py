"""How a detector scales its readings: with room to spare, since a reading past either end is an anomaly."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from intnn.model.arrays import Reals
from intnn.model.ops.cluster_distance import ClusterDistance
from intnn.model.scaling import InputScaling
from intnn.signal.blocks import BLOCKS
from intnn.signal.front_end import FrontEnd
from intnn.signal.windows import LOG_STEPS
from intnn.train.anomaly.mixture import MixtureInputs
from intnn.train.standard import Standard

_ROOM_FOR_A_CONSTANT, _ROOM_FOR_ZERO = 2**-6, 2**-10  # The first is a share of the constant.
_GREATEST_LEVEL = 2**15 - 1  # The front end clips a sample to here.
_LIVELY = 2 * LOG_STEPS  # This leaves room for a channel to move half as much as it ever did in training.
_SPARSE_SHARE, _FEWEST_SPARSE_COLUMNS, _WIDE = 0.2, 3, 0.9  # The last is a quantile of their widths.
_FEW_EVENTS, _FEWEST_RARE_COLUMNS = 3, 2
_MOST_WIDENING = 16  # A column that is far narrower than the others is likely to be in other units.
_WIDTH = ClusterDistance.top / 3  # The normal rows of each input span about this many codes.
_LEAST_SPREAD = _WIDTH / 4  # Otherwise a column that seldom changes would decide the clusters.
_LEAST_DEVIATION, _COARSEST_STEP = _WIDTH / 1000, _WIDTH / 8


def scaling_for(rows: NDArray[Any], peaks: int, front_end: FrontEnd | None = None) -> InputScaling:
    """Each range is widened by its own width at each end.

    The first `peaks` inputs are pairs of a channel's least and greatest level, and each pair shares one range.
    """
    standard = Standard.of(rows)
    lows, highs = standard.lows.copy(), standard.highs.copy()
    lows[:peaks], highs[:peaks] = lows[:peaks:2].repeat(2), highs[1:peaks:2].repeat(2)
    for_constants = np.where(lows == 0, _ROOM_FOR_ZERO, _ROOM_FOR_A_CONSTANT * abs(lows))
    room = np.where(highs > lows, highs - lows, for_constants)
    if not front_end:
        room = np.maximum(room, _room_for_sparse_columns(rows))
    bottoms = np.maximum(lows - room, _above_a_dead_sensor(lows, front_end)) if front_end else lows - room
    rounded = InputScaling.around(np.array([bottoms, highs + room]), ClusterDistance.bits)
    ends = np.array([rounded.minimums, rounded.maximums])
    ends[:, :peaks] = ends[:, :peaks].clip(-_GREATEST_LEVEL, _GREATEST_LEVEL)
    return InputScaling.between(ends[0], ends[1], ClusterDistance.bits)


def _room_for_sparse_columns(rows: NDArray[Any]) -> Reals:
    """A column that is nearly always 0 shows little of its range. Where there are several, they show each other's."""
    events = np.count_nonzero(rows, axis=0)
    widths = np.ptp(rows, axis=0).astype(np.float64) * (events <= _SPARSE_SHARE * len(rows))
    if np.count_nonzero(widths) < _FEWEST_SPARSE_COLUMNS:
        return np.zeros(len(widths))
    usual = np.quantile(widths[widths > 0], _WIDE)
    room = np.minimum(usual, _MOST_WIDENING * widths)
    # If some columns only just escaped being 0 throughout, those that did not will soon change too.
    if np.count_nonzero((events > 0) & (events <= _FEW_EVENTS)) >= _FEWEST_RARE_COLUMNS:
        room[events == 0] = 1.5 * usual  # Its range is then as wide as theirs: their own width, and room at each end.
    return np.asarray(room)


def _above_a_dead_sensor(lows: Reals, front_end: FrontEnd) -> Reals:
    """Where a channel's fastest octave was never near that of a stuck sensor, its range ends half way down to that."""
    bottoms, octaves = np.full(len(lows), -np.inf), BLOCKS["octaves"]
    if columns := front_end.columns.get(octaves):
        fastest = np.arange(len(lows))[columns][:: len(octaves.parts(front_end.window))]
        (stuck,) = front_end.features_of_windows(np.zeros((1, front_end.window, len(front_end.channels))))
        lively = fastest[lows[fastest] >= stuck[fastest] + _LIVELY]
        bottoms[lively] = (lows[lively] + stuck[lively]) / 2
    return bottoms


def inputs_of(codes: NDArray[Any]) -> MixtureInputs:
    """No deviation is taken to be less than the step between a column's values, which rounding alone may give."""
    steps = np.diff(np.sort(codes, axis=0).astype(np.float64), axis=0)
    finest = np.where(steps > 0, steps, _COARSEST_STEP).min(axis=0, initial=_COARSEST_STEP)
    return MixtureInputs(np.maximum(codes.std(axis=0), _LEAST_SPREAD), np.maximum(finest, _LEAST_DEVIATION))
