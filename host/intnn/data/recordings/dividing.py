"""Dividing a table's rows into recordings."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from intnn.data.column import Column
from intnn.data.dataset import Indexes
from intnn.data.file_labels import label_parts
from intnn.data.joining import join_tables
from intnn.data.recordings.clock import Clock, MeasuredRate, Times, clock_of, unwrapped, without_gaps
from intnn.data.recordings.rates import check_stated_rates
from intnn.data.recordings.samples import Grouping
from intnn.data.recordings.time_units import SECONDS_PER_DAY
from intnn.data.rows import EMPTY, HEADER_AGAIN
from intnn.data.table import Table
from intnn.wording import counted

ARRIVAL_COLUMN = "received_s"  # `intnn record` writes this: the seconds at which the PC received each sample.
_LINES_OF_A_RESET = 2  # One skipped line is a status message or one bad sample. A reset leaves more in a row.
_LOST_SAMPLES_OF_A_BREAK = 5
_FEWEST_BLOCKS, _SHORTEST_BLOCK = 3, 8  # Empty lines divide takes only if they make such blocks of one length.
_LONGEST_TURN = 4  # Shorter runs of one identifier than this, on average, are recordings that take turns.


@dataclass(frozen=True, eq=False)
class SampleTable:
    """The rows of one or more files, with what only each file by itself could tell."""

    table: Table
    restarts: NDArray[np.bool_]  # for each row, whether a file or a take begins there, or the board was reset
    stamps: Times | None
    rate: float | None  # if every file states it

    @classmethod
    def of(cls, source: str, tables: Sequence[Table]) -> "SampleTable":
        tables = [_without_arrival_column(table) for table in tables]
        stated = [(table.origin.source, table.rate) for table in tables if table.rate]
        check_stated_rates(stated)
        stamps = [without_gaps(table.stamps) for table in tables if table.stamps is not None]
        return cls(
            tables[0] if len(tables) == 1 else join_tables(source, tables),
            np.concatenate([_restarts(table) for table in tables]),
            np.concatenate(stamps) if len(stamps) == len(tables) else None,
            stated[0][1] if stated else None,
        )


@dataclass(frozen=True, eq=False)
class Division:
    rows: Indexes  # the table's row for each sample
    bounds: Indexes
    names: list[str]
    groupings: list[Grouping]
    measured: MeasuredRate
    notes: list[str]


def divide(
    joined: SampleTable, usable: NDArray[np.bool_], identifiers: Sequence[Column], time: Column | None
) -> Division:
    """A recording ends with its file, where an identifier changes, at a jump in time, and at a reset."""
    origin = joined.table.origin
    rows = _in_recording_order(np.flatnonzero(usable), identifiers, origin.file_of_row)
    ends = np.zeros(len(rows) - 1, bool)
    for values in (origin.file_of_row, *(column.categories[1] for column in identifiers)):
        if values is not None:
            ends |= np.diff(values[rows]) != 0
    interrupted = np.diff(np.cumsum(joined.restarts, dtype=np.int32)[rows]) > 0
    if not usable.all():
        interrupted |= np.diff(np.cumsum(~usable)[rows]) >= _LOST_SAMPLES_OF_A_BREAK
    arrivals = _arrivals(joined, rows)
    own_clock = clock_of(time, rows) if time else None
    clock = own_clock or arrivals  # The board's own clock is truer than the PC's stamps.
    jumps = clock.jumps() if clock else np.zeros_like(ends)
    notes = []
    if clock and (count := np.count_nonzero(jumps & ~ends)):
        notes.append(f"Ended a recording at {counted(count, 'jump')} in {clock.source}")
    if count := np.count_nonzero(interrupted & ~jumps & ~ends):
        notes.append(f"Ended a recording at {counted(count, 'break')} in the rows, such as a reset or lost lines")
    bounds = np.r_[0, np.flatnonzero(ends | jumps | interrupted) + 1, len(rows)]

    firsts = rows[bounds[:-1]]
    groupings = [Grouping.of(column.name, _values_at(column, firsts)) for column in identifiers]
    files = [origin.source_of(row) for row in firsts] if origin.files else []
    names = _names(files, groupings[0] if groupings else None, len(firsts))
    measured = MeasuredRate((joined.rate,)) if joined.rate else _measure_rate(own_clock, arrivals, bounds, names)
    return Division(rows, bounds, names, [*groupings, *file_groupings(files)], measured, notes)


def file_groupings(files: Sequence[str]) -> list[Grouping]:
    folders = [Path(file).absolute().parent.name for file in files]
    groups = {"file": files, "folder": folders, **label_parts(files)} if files else {}
    return [Grouping.of(name, values) for name, values in groups.items()]


def _measure_rate(
    own_clock: Clock | None, arrivals: Clock | None, bounds: Indexes, names: Sequence[str]
) -> MeasuredRate:
    """The PC's stamps tell the unit of the board's clock, and give the rate if the board only counts its samples."""
    on_arrival = arrivals.measure_rate(bounds, names) if arrivals else MeasuredRate()
    own = own_clock.measure_rate(bounds, names, on_arrival.rate) if own_clock else MeasuredRate()
    return own if own.rates else on_arrival


def _arrivals(joined: SampleTable, rows: Indexes) -> Clock | None:
    if joined.stamps is None:
        return None
    return Clock(unwrapped(joined.stamps[rows], SECONDS_PER_DAY), "the PC's time stamps", on_arrival=True)


def _values_at(column: Column, rows: Indexes) -> list[str]:
    values, codes = column.categories
    return [values[code] if code >= 0 else "(blank)" for code in codes[rows]]


def _names(files: Sequence[str], identifier: Grouping | None, count: int) -> list[str]:
    """Each recording's identifier or file, with a number where that is shared. With neither, it is only numbered."""
    if not files and not identifier:
        return [str(number) for number in range(1, count + 1)]
    names = [identifier.names[rank] for rank in identifier.ranks] if identifier else list(files)
    if identifier and files and len(set(zip(files, names, strict=True))) > len(identifier.names):
        names = [f"{file}:{name}" for file, name in zip(files, names, strict=True)]
    seen: Counter[str] = Counter()
    numbered = []
    for name in names:
        seen[name] += 1
        numbered.append(f"{name}#{seen[name]}" if seen[name] > 1 else name)
    return numbered


def _in_recording_order(rows: Indexes, identifiers: Sequence[Column], files: Indexes | None) -> Indexes:
    """Brings each recording's rows together, if the rows of several devices were logged in turn."""
    codes = [column.categories[1] for column in identifiers]
    if not any(_LONGEST_TURN * np.count_nonzero(np.diff(values)) > len(values) for values in codes):
        return rows
    keys: list[NDArray[np.integer]] = [*codes] if files is None else [*codes, files]
    return rows[np.lexsort([values[rows] for values in keys])]


def _restarts(table: Table) -> NDArray[np.bool_]:
    lines = table.origin.lines
    skipped = {reason: np.array(places, np.int64) for reason, places in table.left_out.items()}
    empty, headers = skipped.pop(EMPTY, lines[:0]), skipped.get(HEADER_AGAIN, lines[:0])

    def before_each_row(places: NDArray[np.int64]) -> Indexes:
        return np.bincount(np.searchsorted(lines, places), minlength=len(lines) + 1)[:-1]

    restarts = np.zeros(len(lines), bool)
    if skipped:
        restarts |= before_each_row(np.concatenate(list(skipped.values()))) >= _LINES_OF_A_RESET
        restarts |= before_each_row(headers) > 0
    if len(empty):
        # Many sketches print a fixed number of samples for each gesture, and then an empty line.
        after_empty = before_each_row(empty) > 0
        blocks = np.diff(np.unique(np.r_[0, np.flatnonzero(after_empty), len(lines)]))
        usual = np.median(blocks)
        if len(blocks) >= _FEWEST_BLOCKS and usual >= _SHORTEST_BLOCK and np.mean(abs(blocks - usual) <= 1) > 2 / 3:
            restarts |= after_empty
    restarts[0] = True
    return restarts


def _without_arrival_column(table: Table) -> Table:
    """Makes a saved take like the capture that it came from, so that the two can be read together."""
    first, *rest = table.columns
    if first.name != ARRIVAL_COLUMN or not rest:
        return table
    named = any(column.name != f"column {number}" for number, column in enumerate(rest, 1))
    return replace(table, columns=tuple(rest), named=named, stamps=first.numbers.astype(np.float64))
