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
# The share of mutual neighbours fell by at most 0.06 in hundreds of short tables of independent rows, and by 0.15 or
# more among copies in eight columns with noise of 0.3 deviations.
_ROWS_PAIRED, _LEAST_FALL, _SHARE_THAT_AGREES = 1_500, 0.12, 0.7


def near_copies(distinct: Dataset) -> Indexes | None:
    """A number for each row that its near copies share, or None if chance explains the close rows."""
    if len(distinct) < 2 * _FEWEST_SETS:
        return None
    sample = distinct.inputs[sample_rows(len(distinct))]
    fine = np.count_nonzero(np.diff(np.sort(sample, axis=0), axis=0), axis=0) >= _FEWEST_FINE_VALUES
    if fine.sum() < _FEWEST_FINE_COLUMNS:
        return None
    points, settings = _points(distinct.inputs[:, fine], sample[:, fine]), distinct.inputs[:, ~fine]
    if jump := _jump_after_copies(points, settings):
        sets = _sets_before_a_jump(points, jump)
    elif copies := _mutual_neighbours(points, settings):
        sets = _sets_that_share_neighbours(points, copies)
    else:
        return None
    fewest = max(_FEWEST_SETS, _FEWEST_SETS_OF_A_CLASS * len(distinct.schema.labels))
    return sets if sets.max() + 1 >= fewest else None


def _jump_after_copies(points: Matrix, settings: NDArray[np.float32]) -> float | None:
    """The ratio by which most rows' copies are closer than any other row, if there is one."""
    ball = _ball(points, _ROWS_SEARCHED)
    asked = np.random.default_rng(0).permutation(ball)[:_ROWS_ASKED]
    distances, places = _nearest(points[asked], points[ball], _NEIGHBOURS)
    agree = _agree(settings, ball[places])
    directions = _directions(distances)
    small = [(jump, _SHARE_OF_A_SMALL_JUMP, _fewest_copies(jump, directions)) for jump in _SMALL_JUMPS]
    luck = 1 / np.sqrt(len(points))  # A short table's share is less sure.
    for jump, share, fewest in small[0], *((jump, share, 1) for jump, share in _JUMPS), *small[1:]:
        if np.mean(_copies(distances, jump)[:, fewest:].any(axis=1) & agree) >= share + luck:
            return jump
    return None


def _mutual_neighbours(points: Matrix, settings: NDArray[np.float32]) -> int | None:
    """How many copies each row has, where they are too noisy to leave a jump in distance.

    Take the share of a row's k nearest rows that have it among their own k nearest. Among unrelated rows that share
    grows with k. Among copies it peaks where k is their number, and then falls.
    """
    ball, most = _ball(points, _ROWS_PAIRED), min(2 * _NEIGHBOURS, len(points) - 1)
    _, places = _nearest(points[ball], points[ball], most)
    own, counts = np.arange(len(ball))[:, None], np.arange(1, most + 1)
    ranks = np.full((len(ball), len(ball)), most + 1, np.uint8)
    ranks[own, places[:, 1:]] = counts
    mutual_from = np.maximum(ranks[places[:, 1:], own], counts)
    shares = np.bincount(mutual_from.ravel(), minlength=most + 1).cumsum()[counts] / counts / len(ball)
    tried = counts[: (most - 1) // 2]
    falls = shares[tried - 1] - shares[2 * tried]
    is_clear = falls.max() >= _LEAST_FALL and _agree(settings, ball[places]).mean() >= _SHARE_THAT_AGREES
    return int(tried[falls.argmax()]) if is_clear else None


def _agree(settings: NDArray[np.float32], neighbours: Indexes) -> NDArray[np.bool_]:
    """Whether each row has its nearest one's settings. Rows that differ in a setting are different examples."""
    return np.asarray((settings[neighbours[:, 0]] == settings[neighbours[:, 1]]).all(axis=1))


def _points(inputs: NDArray[np.float32], sample: NDArray[np.float32]) -> Matrix:
    """Standardised rows. A random projection keeps the distances of wide ones, and makes them quick to search."""
    centred, scales = inputs - sample[0], 1 / sample.std(axis=0, dtype=np.float64)
    if len(scales) <= _MOST_DIMENSIONS:
        return np.asarray(centred * scales)
    projection = scales[:, None] * np.random.default_rng(0).normal(size=(len(scales), _MOST_DIMENSIONS))
    return np.asarray(centred @ projection.astype(np.float32), np.float64)


def _ball(points: Matrix, rows: int) -> Indexes:
    """A long table is judged by a ball of rows, since a random sample would leave their copies behind."""
    return np.argsort(((points - points[len(points) // 2]) ** 2).sum(axis=1))[:rows]


def _nearest(asked: Matrix, points: Matrix, count: int) -> tuple[Matrix, Indexes]:
    """The distances and indexes of the nearest points to each of those asked, starting with that point itself."""
    squares = np.maximum((points**2).sum(axis=1) - 2 * asked @ points.T + (asked**2).sum(axis=1)[:, None], 0)
    nearest = np.argpartition(squares, count, axis=1)[:, : count + 1]
    nearest = np.take_along_axis(nearest, np.take_along_axis(squares, nearest, 1).argsort(axis=1), 1)
    return np.sqrt(np.take_along_axis(squares, nearest, 1)), nearest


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


def _sets_before_a_jump(points: Matrix, jump: float) -> Indexes:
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


def _sets_that_share_neighbours(points: Matrix, copies: int) -> Indexes:
    """Jarvis and Patrick's clusters: a row joins each of its neighbours with which it shares most of the others."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components
    from scipy.spatial import KDTree

    _, neighbours = KDTree(points).query(points, copies + 1, eps=0.5)
    rows = np.arange(len(points)).repeat(copies + 1)
    near = coo_array((np.ones(len(rows), np.int8), (rows, neighbours.ravel())), shape=(len(points),) * 2).tocsr()
    links = (near @ near.T).multiply(near) > (copies + 1) / 2
    return np.asarray(connected_components(links, directed=False)[1], np.intp)
