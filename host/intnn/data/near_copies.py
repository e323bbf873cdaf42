"""Rows that repeat one another but for a little noise, as repeated measurements and augmented tables do."""

import math

import numpy as np
from numpy.typing import NDArray

from intnn.data.dataset import Dataset, Indexes
from intnn.data.time_order import Matrix, sample_rows

_NEIGHBOURS = 32  # A larger set of close rows is a cluster, which new rows will fall into too.
_FEWEST_SETS, _FEWEST_SETS_OF_A_CLASS = 30, 5  # Fewer sets are more likely the classes' own clusters.
_FEWEST_FINE_COLUMNS = 3  # With fewer, unrelated rows are often close.
_FEWEST_FINE_VALUES = 20  # A column with fewer holds settings or counts, in which copies agree exactly.
_MOST_DIMENSIONS = 16
_ROWS_ASKED, _ROWS_SEARCHED = 200, 10_000
# A row's copies end where its next neighbour is this many times as far away. Each jump comes with the share of the
# rows that must show it, which is about twice what chance gives at worst, when the rows lie along a curve.
_JUMPS = ((4, 0.6), (10, 0.22))
# A smaller jump is evidence too, if it comes after so many neighbours that chance would give it to few rows.
_SMALL_JUMPS, _SHARE_OF_A_SMALL_JUMP, _CHANCE_OF_A_SMALL_JUMP = (2, 1.5, 1.3), 0.5, 0.22


def near_copies(distinct: Dataset) -> Indexes | None:
    """A number for each row that its near copies share, or None if chance explains the close rows."""
    if len(distinct) < 2 * _FEWEST_SETS:
        return None
    sample = distinct.inputs[sample_rows(len(distinct))]
    fine = np.count_nonzero(np.diff(np.sort(sample, axis=0), axis=0), axis=0) >= _FEWEST_FINE_VALUES
    if fine.sum() < _FEWEST_FINE_COLUMNS:
        return None
    points, settings = _points(distinct.inputs[:, fine], sample[:, fine]), distinct.inputs[:, ~fine]
    distances, neighbours = _some_neighbours(points)
    # Rows that differ only in a setting are different examples.
    agree = (settings[neighbours[:, 0]] == settings[neighbours[:, 1]]).all(axis=1)
    directions = _directions(distances)
    small = [(jump, _SHARE_OF_A_SMALL_JUMP, _fewest_copies(jump, directions)) for jump in _SMALL_JUMPS]
    tests = [small[0], *((jump, share, 1) for jump, share in _JUMPS), *small[1:]]
    luck = 1 / np.sqrt(len(distinct))  # A short table's share is less sure.
    jumps = [
        jump
        for jump, share, fewest in tests
        if np.mean(_copies(distances, jump)[:, fewest:].any(axis=1) & agree) >= share + luck
    ]
    if not jumps:
        return None
    sets = _sets(points, jumps[0])
    fewest = max(_FEWEST_SETS, _FEWEST_SETS_OF_A_CLASS * len(distinct.schema.labels))
    return sets if sets.max() + 1 >= fewest else None


def _points(inputs: NDArray[np.float32], sample: NDArray[np.float32]) -> Matrix:
    """Standardised rows. A random projection keeps the distances of wide ones, and makes them quick to search."""
    centred, scales = inputs - sample[0], 1 / sample.std(axis=0, dtype=np.float64)
    if len(scales) <= _MOST_DIMENSIONS:
        return np.asarray(centred * scales)
    projection = scales[:, None] * np.random.default_rng(0).normal(size=(len(scales), _MOST_DIMENSIONS))
    return np.asarray(centred @ projection.astype(np.float32), np.float64)


def _some_neighbours(points: Matrix) -> tuple[Matrix, Indexes]:
    """The distances and indexes of the nearest rows to each of a sample, starting with that row itself."""
    # A long table is judged by a ball of rows, since a random sample would leave their copies behind.
    ball = np.argsort(((points - points[len(points) // 2]) ** 2).sum(axis=1))[:_ROWS_SEARCHED]
    asked = np.random.default_rng(0).permutation(ball)[:_ROWS_ASKED]
    lengths = (points[ball] ** 2).sum(axis=1)
    squares = np.maximum(lengths - 2 * points[asked] @ points[ball].T + (points[asked] ** 2).sum(axis=1)[:, None], 0)
    nearest = np.argpartition(squares, _NEIGHBOURS, axis=1)[:, : _NEIGHBOURS + 1]
    nearest = np.take_along_axis(nearest, np.take_along_axis(squares, nearest, 1).argsort(axis=1), 1)
    return np.sqrt(np.take_along_axis(squares, nearest, 1)), ball[nearest]


def _directions(distances: Matrix) -> float:
    """In d directions, twice as many neighbours reach the d-th root of 2 times as far, unless a set of copies ends."""
    reaches = np.maximum(distances[:, [4, 8, 16, _NEIGHBOURS]], np.finfo(np.float32).tiny)
    doublings = np.median(np.diff(np.log2(reaches), axis=1), axis=0)
    return 1 / max(float(np.median(doublings)), 1 / _MOST_DIMENSIONS)


def _fewest_copies(jump: float, directions: float) -> int:
    """Among unrelated rows, such a jump follows the k-th neighbour with a chance of jump ** (-k * directions)."""
    ratio = jump**-directions
    return math.ceil(math.log(_CHANCE_OF_A_SMALL_JUMP * (1 - ratio), ratio))


def _copies(distances: Matrix, jump: float) -> NDArray[np.bool_]:
    """Which of each row's neighbours come before its last jump in distance."""
    jumps = distances[:, 1:] > jump * distances[:, :-1]
    return np.logical_or.accumulate(jumps[:, ::-1], axis=1)[:, ::-1]


def _sets(points: Matrix, jump: float) -> Indexes:
    # SciPy is slow to load, and few tables come this far.
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components
    from scipy.spatial import KDTree

    distances, neighbours = KDTree(points).query(points, _NEIGHBOURS + 1, eps=0.5)
    copies = _copies(distances, jump)
    # Where unrelated rows crowd in and hide the jump, rows as close as copies usually are count as copies too.
    reach = np.median(distances[:, :-1][copies & (np.arange(_NEIGHBOURS) > 0)])
    rows, places = np.nonzero(copies | (distances[:, :-1] <= min(jump, 2) * reach))
    links = coo_array((np.ones(len(rows), bool), (rows, neighbours[rows, places])), shape=(len(points),) * 2)
    return np.asarray(connected_components(links, directed=False)[1], np.intp)
