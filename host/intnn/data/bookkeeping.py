"""Columns that say whose a row is, or when it was logged. They tell how to cut the rows, and are no inputs.

A name is only a hint, so each column is judged by its values too.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from intnn.data.cells import Kind
from intnn.data.column import Column
from intnn.data.column_names import Hint, hint_of, says_id
from intnn.data.dataset import Indexes
from intnn.data.time_order import (
    FEWEST_ROWS,
    UNIX_SECONDS,
    Matrix,
    are_regular,
    autocorrelation,
    in_time_order,
    ranks,
    sample_rows,
)

_MOST_OTHER_COLUMNS = 16
_EDGE_COLUMNS = 24  # in a wide table, only a name makes a column in the middle suspect
_GROUP_HINTS = (Hint.PERSON, Hint.DEVICE, Hint.RUN, Hint.SOME_ID)  # the first gives the strictest hold-out
_FEWEST_VALUES_OF_SOME_ID = 5  # three sensors or four machines may well be all that there will ever be
_FEWEST_VALUES_UNNAMED = 10  # with fewer, a smooth effect cannot be told from a random one
_FEWEST_VALUES_BY_TARGET_ALONE = 20
_FEWEST_ROWS_PER_VALUE = 3
_NUMBERING_SPAN = 1.2  # numbering leaves few gaps, so its range is at most this many times its count
_OWN_OFFSETS = 0.3  # the share of the other inputs' variance that an identifier explains
_OWN_TARGET = 0.9  # the same share of the target's variance
_SMOOTH = 0.5  # the correlation between the effects of neighbouring values that a measurement shows
_RISING_SHARE = 0.95  # of a clock's steps; the others are restarts
_SHORTEST_SERIAL = 1000
# A sweep's passes end within this share of its range of each other, while reboots come at any time.
_UNEVEN_PASSES = 0.1
_CODE = re.compile(r"\D{0,12}\d+|[a-z]+[-_]?\d[\w-]*|[0-9a-f]{2}([:-]?[0-9a-f]{2}){2,}|[0-9a-f-]{36}", re.IGNORECASE)


@dataclass(frozen=True)
class Bookkeeping:
    groups: list[Column] = field(default_factory=list)  # the one that gives the strictest hold-out comes first
    clocks: list[Column] = field(default_factory=list)
    counters: list[Column] = field(default_factory=list)  # row numbers, which say nothing of time

    @property
    def reasons(self) -> dict[Column, str]:
        """Why each of these columns is no input."""
        return (
            dict.fromkeys(self.counters, "a row number; --input keeps it")
            | dict.fromkeys(self.clocks, "a clock; --input keeps it")
            | dict.fromkeys(self.groups, "identifies a person, device or run; --input keeps it")
        )


def find_bookkeeping(
    features: Sequence[Column], unused: Collection[Column], forced: Collection[Column], target: Column, classifies: bool
) -> Bookkeeping:
    """Among the features that are not `forced` to be inputs, and the columns that are already left out."""
    candidates = [column for column in (*features, *unused) if column not in forced and column.kind is not Kind.GAP]
    hints = {column: hint_of(column.name) for column in candidates}
    groups = [
        column
        for hint in _GROUP_HINTS
        for column in candidates
        if hints[column] is hint and _repeats_like_its_name(column, hint)
    ]
    clocks = [
        column
        for column in candidates
        if column.kind is Kind.DATE or (hints[column] is Hint.CLOCK and _is_numeric(column))
    ]
    inputs = [column for column in features if column not in groups and column not in clocks]
    counters: list[Column] = []
    sample = _Evidence(inputs, target, classifies)
    at_the_edges = {*features[:_EDGE_COLUMNS], *features[-_EDGE_COLUMNS:]}
    for column in candidates if len(sample.rows) >= FEWEST_ROWS else ():
        hint = hints[column]
        if hint is Hint.NONE and column in at_the_edges and _is_unix_time(column, sample.rows):
            hint = Hint.PERHAPS_A_CLOCK
        suspect = hint is Hint.PERHAPS_A_CLOCK or (column in at_the_edges and hint is not Hint.INPUT)
        if not suspect or column in groups or column in clocks or inputs == [column]:
            continue
        if _is_numeric(column) and sample.keeps_time(column, hint):
            clocks.append(column)
        elif _is_numeric(column) and sample.counts_rows(column, hint):
            counters.append(column)
        elif column in inputs and not groups and sample.identifies(column):
            groups.append(column)
        else:
            continue
        inputs = [other for other in inputs if other is not column]
    if not inputs:  # A sweep's only input is kept, whatever it is called.
        clocks = [column for column in clocks if column not in features]
    return Bookkeeping(groups, clocks, counters)


def _is_numeric(column: Column) -> bool:
    return column.kind is Kind.NUMBER and not column.has_words


def _is_whole(values: NDArray[Any]) -> bool:
    return bool((values == np.rint(values)).all())


def _is_unix_time(column: Column, rows: Indexes) -> bool:
    """Whether it could count seconds, or thousandths of them and so on, since 1970. Round frequencies do not."""
    if not _is_numeric(column) or not len(values := column.numbers[rows][~column.gaps[rows]]):
        return False
    earliest, latest = UNIX_SECONDS
    scales = [scale for scale in (1, 1e3, 1e6, 1e9) if earliest < values.min() / scale <= values.max() / scale < latest]
    return bool(scales) and not _is_whole(values / scales[0] / 1000)


def _are_serial_numbers(distinct: NDArray[Any]) -> bool:
    """Long numbers of about one length, and not the round ones that settings have."""
    is_long = distinct[0] >= max(_SHORTEST_SERIAL, distinct[-1] / 100)
    return bool(is_long and np.mean(distinct % 5 == 0) <= 0.6)


def _repeats_like_its_name(column: Column, hint: Hint) -> bool:
    """Whether it holds names or whole numbers, more of them than a flag would, and some of them more than once."""
    if not _is_numeric(column) and column.distinct_count == len(column.cells):  # spares folding a million names
        return False
    present = ~column.gaps
    values = column.numbers[present] if _is_numeric(column) else column.categories[1][present]
    if 2 * len(values) < len(present) or not _is_whole(values):
        return False
    distinct = np.unique(values)
    is_flag = _is_numeric(column) and distinct.tolist() == [0, 1] and not says_id(column.name)
    fewest = _FEWEST_VALUES_OF_SOME_ID if hint is Hint.SOME_ID else 2
    if hint is Hint.SOME_ID and _is_numeric(column) and not says_id(column.name):
        # A column named `sensor` or `battery` is more often a reading. Numbering starts at 0 or 1, in blocks.
        counts = np.unique(values, return_counts=True)[1]
        numbered = distinct[0] <= 1 and distinct[-1] <= len(distinct) and counts.min() >= max(counts.mean() / 3, 2)
        in_blocks = np.count_nonzero(np.diff(values)) < 2 * len(distinct)
        return bool(numbered and in_blocks and len(distinct) >= fewest)
    return not is_flag and fewest <= len(distinct) < len(values)


@dataclass(frozen=True)
class _Evidence:
    """Enough of a table's rows to judge a column against the other inputs and the target."""

    inputs: Sequence[Column]
    target: Column
    classifies: bool

    @cached_property
    def rows(self) -> Indexes:
        rows = sample_rows(len(self.target.cells))
        return rows[~self.target.gaps[rows]]

    @cached_property
    def targets(self) -> NDArray[Any]:
        return self.target.categories[1][self.rows] if self.classifies else self.target.numbers[self.rows, None]

    @cached_property
    def _target_columns(self) -> Matrix:
        if not self.classifies:
            return ranks(self.targets)
        commonest = np.argsort(-np.bincount(self.targets), kind="stable")[:_MOST_OTHER_COLUMNS]
        return np.asarray(self.targets[:, None] == commonest, np.float64)

    @cached_property
    def _numeric(self) -> tuple[list[Column], Matrix]:
        columns = [column for column in self.inputs if _is_numeric(column)]
        columns = columns[:: 1 + len(columns) // _MOST_OTHER_COLUMNS]
        values = np.array([self._values(column) for column in columns]).reshape(len(columns), len(self.rows)).T
        return columns, ranks(values) if columns else values

    def _others(self, column: Column) -> Matrix:
        columns, values = self._numeric
        return values[:, [other is not column for other in columns]] if columns else values

    def _values(self, column: Column) -> NDArray[Any]:
        """A gap takes the value above it."""
        values = column.numbers[self.rows] if _is_numeric(column) else column.categories[1][self.rows]
        last_present = np.maximum.accumulate(np.where(column.gaps[self.rows], 0, np.arange(len(values))))
        return np.nan_to_num(values[last_present].astype(np.float64))

    def keeps_time(self, column: Column, hint: Hint) -> bool:
        values = self._values(column)
        if np.mean(np.diff(values) < 0) > np.mean(np.diff(values) > 0):  # The newest row comes first.
            values = -values
        steps = np.diff(values)
        rises = np.mean(steps >= 0) >= _RISING_SHARE and np.count_nonzero(steps > 0) >= FEWEST_ROWS // 2
        if hint is Hint.PERHAPS_A_CLOCK:
            if rises and (len(column.name) > 1 or are_regular(steps)):
                return True
            return len(np.unique(values)) >= FEWEST_ROWS and self._in_time_order_by(column, values)
        if not rises or np.mean(steps > 0) < _RISING_SHARE:
            return False
        others = self._others(column)
        if not others.size:
            return False
        if are_regular(steps):
            return in_time_order(others, self.targets) and not self._is_swept(column, values)
        return _is_whole(values) and self._in_time_order_by(column, values)

    def counts_rows(self, column: Column, hint: Hint) -> bool:
        """Whether it holds a different whole number in each row, evenly spaced, and no regression depends on them."""
        values = self._values(column)
        if hint is Hint.COUNTER and _is_whole(values) and np.mean(np.diff(values) == 1) >= _RISING_SHARE:
            return True
        if not _is_whole(values) or len(np.unique(values[:FEWEST_ROWS])) < FEWEST_ROWS:
            return False
        shuffled_run = np.nanmax(column.numbers) - np.nanmin(column.numbers) < _NUMBERING_SPAN * len(column.cells)
        steps = np.diff(values)
        if len(np.unique(values)) < len(values) or not (shuffled_run or ((steps > 0).all() and are_regular(steps))):
            return False
        by_value = self._target_columns[np.argsort(values)]
        return self.classifies or autocorrelation(by_value, 1).max() < 3 / np.sqrt(len(values))

    def identifies(self, column: Column) -> bool:
        """Whether each value marks rows with offsets or an answer of their own, in no order that a measurement has."""
        values = self._values(column)
        if not _is_whole(values):
            return False
        codes = np.unique(values, return_inverse=True)[1]
        count = codes.max() + 1
        if not _FEWEST_VALUES_UNNAMED <= count <= len(codes) / _FEWEST_ROWS_PER_VALUE:
            return False
        numeric = _is_numeric(column)
        offsets, smooth_offsets = _effects(codes, self._others(column))
        answers, smooth_answers = _effects(codes, self._target_columns)
        own_offsets = offsets > _OWN_OFFSETS and not (numeric and smooth_offsets > _SMOOTH)
        own_answer = answers > _OWN_TARGET
        many = count >= _FEWEST_VALUES_BY_TARGET_ALONE
        if numeric:
            numbered = np.ptp(values) < _NUMBERING_SPAN * count
            numbered |= own_offsets and _are_serial_numbers(np.unique(values))
        else:
            numbered = all(map(_CODE.fullmatch, column.categories[0]))
        if own_offsets:
            return bool(numbered or (own_answer and (many or (self.classifies and not numeric))))
        at_random = not (numeric and smooth_answers > _SMOOTH)
        return bool(self.classifies and own_answer and at_random and numbered and many)

    def _in_time_order_by(self, column: Column, values: NDArray[Any]) -> bool:
        """Whether the other inputs, sorted by it, wander more than any smooth effect of it would make them."""
        order = np.argsort(values, kind="stable")
        return in_time_order(np.c_[values, self._others(column)][order], self.targets[order])

    def _is_swept(self, column: Column, values: NDArray[Any]) -> bool:
        """Whether it was stepped on purpose: the target follows it, and the other inputs only follow it too."""
        if self._in_time_order_by(column, values) or self._restarts_like_uptime(column):
            return False
        if not self.classifies or (np.diff(values) < 0).any():
            return True
        # A sweep passes through each class once or twice, while a log comes back to them again and again.
        changes = int(np.count_nonzero(np.diff(self.targets)))
        return not _is_whole(values) and changes < 2 * len(np.unique(self.targets))

    def _restarts_like_uptime(self, column: Column) -> bool:
        """Whether it falls back after passes of uneven length, and the target does not follow it."""
        whole_column = column.numbers[~column.gaps]
        rising = whole_column if np.median(np.diff(whole_column)) > 0 else whole_column[::-1]
        peaks = rising[:-1][np.diff(rising) < 0]
        if len(peaks) == 1:  # Otherwise the last pass is left out, since the log may have stopped in the middle of it.
            peaks = np.r_[peaks, rising[-1]]
        if not len(peaks) or np.ptp(peaks) <= _UNEVEN_PASSES * np.ptp(rising):
            return False
        # The top of the longest pass is left out, since rows there have only their neighbours in time to resemble.
        order = np.argsort(self._values(column))
        shared = order[self._values(column)[order] <= np.sort(np.r_[peaks, rising[-1]])[-2]]
        return len(shared) >= FEWEST_ROWS and bool(autocorrelation(self._target_columns[shared], 1).max() < _SMOOTH)


def _effects(codes: Indexes, columns: Matrix) -> tuple[float, float]:
    """The share of the columns' variance that the codes explain, and how alike neighbouring codes' effects are."""
    columns = columns[:, np.ptp(columns, axis=0) > 0] if columns.size else columns
    if not columns.size:
        return 0.0, 0.0
    counts = np.bincount(codes)
    means = np.transpose([np.bincount(codes, column) / counts for column in columns.T])
    within = ((columns - means[codes]) ** 2).sum() / (len(codes) - len(counts))
    centred = (means - columns.mean(axis=0)) * np.sqrt(counts)[:, None]
    alike = (centred[1:] * centred[:-1]).sum() / max((centred[1:] ** 2).sum(), 1e-30)
    return float(1 - within / columns.var(axis=0, ddof=1).sum()), float(alike)
