"""Choosing how a table's rows are cut, and saying how and why."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from intnn.data.column import Column
from intnn.data.dataset import Dataset, Indexes
from intnn.data.dependence import Dependence, with_copies
from intnn.data.ordering import sortable
from intnn.data.table import listing
from intnn.data.time_order import FEWEST_ROWS, in_time_order
from intnn.data.training import TrainingTable
from intnn.errors import InputError
from intnn.train import holdout
from intnn.train.holdout import Mask
from intnn.train.source import DEFAULT_HOLDOUT, Source
from intnn.wording import counted

_GROUPS_NAMED = 30
_FEWEST_TIMES = 10  # with fewer different times, a clock cannot place a cut near the share that was asked for
_FEWEST_LARGER_GROUPS = 5  # so that one of them is about the default share of the rows
_RISING_SHARE = 0.95  # of a clock's steps in a file that is in its order; the others are restarts


@dataclass(frozen=True, eq=False)
class Cut:
    dependence: Dependence | None  # None if the rows are independent
    reason: str
    group_names: Sequence[str] = ()  # by rank
    column: str | None = None
    at_the_end: bool = False  # the user asked for exactly the latest rows

    def held_rows(self, dataset: Dataset, fraction: float, seed: int) -> Mask:
        if not fraction:
            return np.zeros(len(dataset), bool)
        if self.at_the_end and self.dependence:
            return holdout.latest(self.dependence.ranks, fraction)
        return holdout.choose(dataset, self.dependence, fraction, seed)

    def describe(self, held: Mask, noun: str = "row") -> str:
        how = self._how(held)
        if not held.any():
            return f"Training on all {counted(len(held), noun)}, and validating {how}, {self.reason}"
        names = f": {listing(groups, _GROUPS_NAMED)}" if (groups := self._held_groups(held)) else ""
        return f"Held out {counted(int(held.sum()), noun)} {how}, {self.reason}{names}; training on {(~held).sum():,}"

    def as_json(self, held: Mask) -> dict[str, Any]:
        return {
            "by": self.dependence.kind if self.dependence else "random",
            "column": self.column,
            "rows": int(held.sum()),
            "groups": self._held_groups(held),
        }

    def _how(self, held: Mask) -> str:
        if self.dependence is None:
            return "at random"
        if self.dependence.kind == "copies":
            return "at random with equal rows on one side"
        if self.dependence.kind == "groups":
            return "in whole groups"
        ranks = self.dependence.ranks
        is_the_end = held.any() and ranks[held].min() > ranks[~held].max()
        return "in one stretch from the end" if is_the_end else "in long stretches"

    def _held_groups(self, held: Mask) -> list[str]:
        if not self.group_names or self.dependence is None:
            return []
        return [self.group_names[rank] for rank in np.unique(self.dependence.ranks[held])]


def asked_cut(source: Source, column: Column | None, rows: Mask) -> Cut | None:
    """The cut that the user's options name, if any. `rows` tells which of the column's rows are in the data set."""
    if source.at_random:
        return Cut(None, "as asked")
    if source.last:
        cut = Cut(Dependence("times", np.arange(rows.sum())), "as asked", at_the_end=True)
    elif column is None:
        return None
    elif source.time:
        times = Dependence.of("times", sortable(column)[rows])
        cut = Cut(times, f"by {column.name}", column=column.name, at_the_end=True)
    else:
        cut = _by_column(column, rows, f"by {column.name}")
    if source.fraction and cut.dependence and not cut.dependence.ranks.any():
        raise InputError(f"a hold-out needs at least two different {cut.dependence.kind}, and these rows have one")
    return cut


def honest_cut(table: TrainingTable) -> Cut:
    """The strictest cut that the table calls for and allows."""
    dataset = table.dataset
    for cut in _called_for(table):
        cut = replace(cut, dependence=with_copies(dataset, cut.dependence))
        if cut.held_rows(dataset, DEFAULT_HOLDOUT, seed=0).any():
            return cut
    if copies := with_copies(dataset, None):
        return Cut(copies, f"since only {copies.ranks.max() + 1:,} of the {len(dataset):,} rows are clearly different")
    return Cut(None, "since they show no groups or time order")


def _called_for(table: TrainingTable) -> Iterator[Cut]:
    dataset, found = table.dataset, table.bookkeeping
    by_columns = [
        _by_column(column, table.rows, f"since {column.name} identifies a person, device or run")
        for column in found.groups
    ]
    yield from _strictest_first(dataset, by_columns)
    if table.files is not None and _has_files_to_spare(dataset, table.files):
        present, files = np.unique(table.files, return_inverse=True)
        names = [table.file_names[index] for index in present]
        yield Cut(Dependence("groups", files), "since each file is a run of its own", names)
    clocks = {clock: times for clock in found.clocks if (times := _times(clock, table.rows)) is not None}
    # If the newest row comes first, the latest stretch is at the top of the file.
    direction = -1 if clocks and all(_rises(-times) for times in clocks.values()) else 1
    file_order = Dependence("times", np.arange(len(dataset))[::direction])
    if in_time_order(dataset.inputs, dataset.targets):
        yield Cut(file_order, "since the rows are in time order (each resembles the one before)")
    for clock, times in clocks.items() if len(dataset) >= FEWEST_ROWS else ():
        order = np.argsort(times, kind="stable")
        if _rises(direction * times):
            yield Cut(file_order, f"since the rows are in time order by {clock.name}", column=clock.name)
        elif in_time_order(dataset.inputs[order], dataset.targets[order]):
            reason = f"since rows close in time by {clock.name} resemble each other"
            yield Cut(Dependence("times", times), reason, column=clock.name)


def _rises(times: Indexes) -> bool:
    steps = np.diff(times)
    return bool(np.mean(steps >= 0) >= _RISING_SHARE and np.mean(steps > 0) > np.mean(steps < 0))


def _by_column(column: Column, rows: Mask, reason: str) -> Cut:
    values, codes = column.categories
    # Shorter names come first, so that 10 comes after 9.
    order = np.argsort([*map(len, values), np.inf], kind="stable")
    # A gap has the code -1, so the rows with one form the last group.
    present, ranks = np.unique(np.argsort(order)[codes[rows]], return_inverse=True)
    names = np.array([*values, "(blank)"], object)[order][present]
    return Cut(Dependence("groups", ranks), reason, names.tolist(), column.name)


def _strictest_first(dataset: Dataset, cuts: list[Cut]) -> list[Cut]:
    """Keeps their order, unless holding out the first one's groups would still leak a later one's."""
    groupings = [cut.dependence.ranks for cut in cuts if cut.dependence]
    for cut, groups in zip(cuts[1:], groupings[1:], strict=True):
        if _determines(groups, groupings[0]):  # Each of its groups lies inside one of the first column's.
            continue
        contains_the_first = _determines(groupings[0], groups) and groups.max() + 1 >= _FEWEST_LARGER_GROUPS
        gives_the_class_away = bool(dataset.schema.labels) and _determines(groups, dataset.targets)
        if contains_the_first or gives_the_class_away:
            return [cut, *(other for other in cuts if other is not cut)]
    return cuts


def _has_files_to_spare(dataset: Dataset, files: Indexes) -> bool:
    """Whether every class is in several files, so that each can be both learned and scored."""
    if not dataset.schema.labels:
        return True
    pairs = np.unique(dataset.targets.astype(np.intp) * (files.max() + 1) + files)
    return bool(np.bincount(pairs // (files.max() + 1)).min() > 1)


def _determines(groups: Indexes, values: Indexes) -> bool:
    value_of_group = np.zeros(groups.max() + 1, values.dtype)
    value_of_group[groups] = values
    return bool((value_of_group[groups] == values).all())


def _times(clock: Column, rows: Mask) -> Indexes | None:
    """Each row's place in time, or None if the clock cannot tell."""
    try:
        distinct, times = np.unique(sortable(clock)[rows], return_inverse=True)
    except InputError:  # Dates that could be read two ways are no reason to refuse a table that does not use them.
        return None
    return times if len(distinct) >= _FEWEST_TIMES else None
