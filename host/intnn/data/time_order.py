"""Telling rows that were logged one after another from independent rows, which may be sorted."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float64]

FEWEST_ROWS = 30  # with fewer, chance alone makes neighbours look alike
UNIX_SECONDS = (1e9, 2.2e9)  # from the year 2001 to 2039
_MOST_COLUMNS = 64
_BLOCKS, _BLOCK_ROWS = 50, 200  # a long table is judged by this many evenly spaced blocks of consecutive rows
_ALIKE_NEIGHBOURS = 0.8  # the correlation of one row with the next that only a signal in time shows
_DRIFT_LAGS = range(4, 13)  # far enough apart that a few similar rows in a row do not count as drift
_DRIFT = 0.3  # the correlation at those lags from which a column counts as drifting
_SLOW_DRIFT = 0.85  # slow drift under noise keeps this share of the next row's correlation at those lags
_LASTING_TARGETS = 0.6  # the persistence from which answers count as coming in runs
_CHANCE_DEVIATIONS = 4  # a correlation must exceed this many standard errors
_ROWS_PER_KNOT, _MOST_KNOTS = 15, 8  # of the curve that stands for a sorted column's effect on the others


def sample_rows(count: int) -> NDArray[np.intp]:
    """Every row of a short table, and blocks of consecutive rows from all over a long one."""
    if count <= _BLOCKS * _BLOCK_ROWS:
        return np.arange(count)
    starts = np.linspace(0, count - _BLOCK_ROWS, _BLOCKS).astype(np.intp)
    return (starts[:, None] + np.arange(_BLOCK_ROWS)).ravel()


def in_time_order(inputs: NDArray[Any], targets: NDArray[Any]) -> bool:
    """Whether rows resemble their neighbours more than sorting by class or by a column explains.

    `targets` holds a class for each row, or a row of values.
    """
    rows = sample_rows(len(inputs))
    inputs, targets = inputs[rows, :: 1 + inputs.shape[1] // _MOST_COLUMNS].astype(np.float64), targets[rows]
    new = np.r_[True, (inputs[1:] != inputs[:-1]).any(axis=1)]  # a row that is merely repeated shows no drift
    inputs, targets = inputs[new], targets[new]
    if len(inputs) < FEWEST_ROWS:
        return False
    classifies = targets.ndim == 1
    classes = np.unique(targets, return_inverse=True)[1] if classifies else np.zeros(len(inputs), np.intp)
    columns = ranks(inputs if classifies else np.c_[inputs, targets])
    keys = _sort_keys(columns, classes)
    others = [index for index in range(inputs.shape[1]) if index not in keys]
    residuals = _unexplained(columns[:, others], columns[:, keys], classes)
    lasting_targets = 0.0 if keys else _persistence(targets)
    if lasting_targets > _ALIKE_NEIGHBOURS and not (classifies and _is_sorted_by(classes)):
        return True
    if not residuals.shape[1]:
        return False
    next_row = autocorrelation(residuals, 1)
    drift = np.mean([autocorrelation(residuals, lag) for lag in _DRIFT_LAGS], axis=0)
    drifting = np.minimum(drift, next_row) > max(_DRIFT, _CHANCE_DEVIATIONS / np.sqrt(len(inputs)))
    slowly = drift > _SLOW_DRIFT * next_row
    if np.median(next_row) > _ALIKE_NEIGHBOURS or np.mean(drifting & slowly) >= 0.5:
        return True
    # One drifting input is enough to tell a model where in the file a row lies, which helps if answers come in runs.
    return bool(drifting.any() and lasting_targets > _LASTING_TARGETS)


def are_regular(steps: NDArray[Any]) -> bool:
    """Whether most rising steps are about the usual one, as a clock's are. Those of sorted measurements are not."""
    usual = np.median(steps[steps > 0])
    return bool(np.mean(abs(steps[steps > 0] - usual) <= usual / 2) > 0.8)


def autocorrelation(columns: Matrix, lag: int) -> Matrix:
    """Of each column with itself `lag` rows later; 0 for a constant one."""
    centred = columns - columns.mean(axis=0)
    variances = (centred**2).mean(axis=0)
    return np.asarray((centred[lag:] * centred[:-lag]).mean(axis=0) / np.where(variances > 0, variances, 1))


def _persistence(targets: NDArray[Any]) -> float:
    """1 if a row's target is always like the one above, and 0 if it is no more often so than by chance."""
    if targets.ndim == 2:
        return float(autocorrelation(ranks(targets), 1).max())
    by_chance = 1 - ((np.unique(targets, return_counts=True)[1] / len(targets)) ** 2).sum()
    return float(1 - np.mean(targets[1:] != targets[:-1]) / by_chance) if by_chance else 0.0


def ranks(columns: Matrix) -> Matrix:
    """Each value's place in its column, from 0 to 1, so that neither units nor wild values count."""
    places = [np.searchsorted(np.sort(column), column) for column in columns.T]
    return np.transpose(places) / len(columns)


def _is_sorted_by(classes: NDArray[np.intp]) -> bool:
    return bool(np.count_nonzero(np.diff(classes)) == classes.max())


def _sort_keys(columns: Matrix, classes: NDArray[np.intp]) -> list[int]:
    """The columns that the rows are sorted by: the first key, then the one that breaks its ties, and so on."""
    steps = np.diff(columns, axis=0)
    tied = np.diff(classes) == 0 if _is_sorted_by(classes) else np.ones(len(steps), bool)
    keys: list[int] = []
    while tied.sum() >= FEWEST_ROWS // 2:
        rises, falls = (steps[tied] > 0).any(axis=0), (steps[tied] < 0).any(axis=0)
        found = np.flatnonzero(rises != falls)
        if not len(found):
            break
        keys.append(int(found[np.count_nonzero(steps[:, found], axis=0).argmin()]))
        tied &= steps[:, keys[-1]] == 0
    return keys


def _unexplained(columns: Matrix, keys: Matrix, classes: NDArray[np.intp]) -> Matrix:
    """What is left of the columns after the class and a curve in each key. Columns with nothing left are omitted."""
    knots = np.linspace(0, 1, min(len(columns) // _ROWS_PER_KNOT, _MOST_KNOTS), endpoint=False)
    curves = np.maximum(keys[:, :, None] - knots, 0).reshape(len(columns), -1)
    both = np.c_[columns, curves]
    sums = np.zeros((classes.max() + 1, both.shape[1]))
    np.add.at(sums, classes, both)
    residuals, curves = np.hsplit(both - (sums / np.bincount(classes)[:, None])[classes], [columns.shape[1]])
    if keys.size:
        residuals = residuals - curves @ np.linalg.lstsq(curves, residuals, rcond=None)[0]
    # A column that is a function of a key leaves only the curve's own smooth error, which would pass for drift.
    return residuals[:, residuals.var(axis=0) > (0.02 if keys.size else 1e-9) * columns.var(axis=0)]
