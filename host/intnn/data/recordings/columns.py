"""Which columns of a table of samples keep the time or say whose a sample is. The other numbers are channels."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from intnn.data.cells import Kind
from intnn.data.column import Column
from intnn.data.column_names import Hint, hint_of, says_id
from intnn.data.dataset import Indexes
from intnn.data.recordings.clock import times_in
from intnn.data.recordings.time_units import unit_in_name
from intnn.data.roles import is_whole
from intnn.data.table import Table, listing
from intnn.data.time_order import FEWEST_ROWS, UNIX_SECONDS, are_regular, sample_rows
from intnn.errors import InputError

_IDENTIFIERS = (Hint.RUN, Hint.SOME_ID, Hint.DEVICE, Hint.PERSON)
_OTHER_IDENTIFIER = re.compile(r"(?i)(?:segment|clip|series|sequence|repeat)(?:[\W_]?(?:id|no|nr|number|index))?")
_MAY_BE_A_READING = re.compile(r"(?i)sensor|battery|cell|motor|pump|meter|engine|bearing")
_SHORTEST_RUN = 8  # An identifier keeps its value for at least this many samples, on average.
_SHORTEST_STAY = 32  # With no name to go by, it must do so every time for this many.
_RISING_SHARE = 0.9  # of a clock's steps; the others are restarts
_TICKING_SHARE = 0.97  # the same, for a column whose name gives no sign of a clock
_JITTER_ROWS = 12  # A clock rises over this many rows, even if it jitters or up to four devices take turns.
_SENSOR = re.compile(r"(?i)(?<![a-z])(?:acc|gyr|mag)")
_MOST_SENSORS, _TURNING_SHARE = 16, 0.6  # A word that changes at random does so in only half of the rows.
_COARSEST_SECONDS = 1.0  # Dates that repeat and then step by more than this tell sessions apart, and not samples.


def find_clocks(table: Table, candidates: Sequence[Column], asked: Sequence[Column] = ()) -> list[Column]:
    """The columns that count time or samples, with the best clock first. The user says that those `asked` are times."""
    merits = {}
    for column in candidates:
        hint = hint_of(column.name)
        is_named = column.kind is Kind.DATE or hint is Hint.CLOCK or column in asked
        is_nameless = column is table.columns[0] and column.name == "column 1" and len(candidates) > 1
        may_be = is_nameless or hint in (Hint.PERHAPS_A_CLOCK, Hint.COUNTER) or column.name.lower() == "index"
        if column.kind not in (Kind.DATE, Kind.NUMBER):
            continue
        if not (is_named or may_be or (len(candidates) > 1 and hint is not Hint.INPUT and _ticks(table, column))):
            continue
        times = times_in(column)
        # A spreadsheet rounds a phone's stamps to 1.72822E+18, which stands still but tells the takes apart.
        is_named |= hint is Hint.PERHAPS_A_CLOCK and bool(times[0] > UNIX_SECONDS[0])
        steps = np.diff(times)
        rises, falls = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
        moves = rises + falls
        is_coarse = 2 * moves < len(steps) and (column in asked or column.kind is Kind.DATE)
        if is_coarse and (column.kind is not Kind.DATE or steps[steps > 0].min(initial=np.inf) > _COARSEST_SECONDS):
            continue
        # With no name to go by, it must rise at nearly every sample, as no slow reading does.
        steady = max(rises, 0 if is_nameless else falls) > _RISING_SHARE * (len(steps) if is_nameless else moves)
        if hint is Hint.PERHAPS_A_CLOCK and len(column.name) > 1:
            steady |= np.count_nonzero(times[_JITTER_ROWS:] > times[:-_JITTER_ROWS]) > _RISING_SHARE * len(times)
        if is_named or (steady and _SHORTEST_RUN * moves > (len(steps) if hint is Hint.COUNTER else 0)):
            says_time = bool(moves) and (is_named or hint is Hint.PERHAPS_A_CLOCK)
            is_no_counter = bool(moves) and hint is not Hint.COUNTER
            merits[column] = (column in asked, says_time, is_no_counter, bool(unit_in_name(column.name)), moves)
    return sorted(merits, key=merits.__getitem__, reverse=True)


def _ticks(table: Table, column: Column) -> bool:
    """Whether it rises by about one step at every sample, whatever its name. A last column may be a swept target."""
    if len(table) < FEWEST_ROWS or column.has_words:
        return False
    steps = np.diff(column.numbers[sample_rows(len(table))])
    if np.mean(steps > 0) < _TICKING_SHARE or not are_regular(steps):
        return False
    return column is not table.columns[-1] or is_whole(column)


def check_one_kind_of_row(candidates: Sequence[Column], identifiers: Sequence[Column]) -> None:
    """Phones log each sensor's samples in rows of their own, under shared columns. Those are no one stream."""
    for column in candidates:
        if column.kind is not Kind.TEXT or column.distinct_count > _MOST_SENSORS:
            continue
        kinds, codes = column.categories
        names_sensors = len({found[0].lower() for kind in kinds if (found := _SENSOR.search(kind))}) > 1
        takes_turns = column not in identifiers and np.mean(np.diff(codes) != 0) > _TURNING_SHARE
        if len(kinds) > 1 and (names_sensors or takes_turns):
            raise InputError(
                f"{column.origin.source} has rows of different kinds, by {column.name} ({listing(kinds)}); put all "
                "the channels of a sample on one row, or pass --recording if each kind is a recording, or else --drop"
            )


def find_identifiers(candidates: Sequence[Column]) -> list[Column]:
    """The columns that name a recording, a person or a device. No clock is among the candidates."""
    hints = {column: _hint(column) for column in candidates if column.kind is not Kind.GAP}
    return [column for column, hint in hints.items() if hint in _IDENTIFIERS and _identifies(column, hint)]


def find_subjects(table: Table, candidates: Sequence[Column], target: Column) -> list[Column]:
    """In a table with no header, the columns that can be seen to number people, as the first of WISDM's does."""
    if table.named or target.distinct_count * _SHORTEST_STAY > len(table):  # A measured value may follow any setting.
        return []
    labels = target.categories[1].astype(np.intp)
    ends = np.diff(labels) != 0
    if table.origin.file_of_row is not None:
        ends |= np.diff(table.origin.file_of_row) != 0
    found = [column for column in candidates if _numbers_subjects(column, labels, ends, column is table.columns[0])]
    return found if len(found) < sum(column.kind is Kind.NUMBER for column in candidates) else []


def _numbers_subjects(column: Column, labels: Indexes, ends: NDArray[np.bool_], is_first: bool) -> bool:
    """`ends` says where a label or a file does. A slow reading flickers, returns, or changes anywhere."""
    if column.kind is not Kind.NUMBER or not is_whole(column) or column.gaps.any():
        return False
    changes = np.diff(column.numbers) != 0
    starts = np.r_[0, np.flatnonzero(changes) + 1]
    values = column.numbers[starts].tolist()
    is_a_switch = set(values) <= {0, 1}
    if len(starts) < 2 or is_a_switch or np.diff(np.r_[starts, len(labels)]).min() < _SHORTEST_STAY:
        return False
    # One that has a label to each value, such as the speed that a fan was set to, may be what tells the labels apart.
    marks = np.r_[0, np.flatnonzero(changes | ends) + 1]
    if labels.any() and len(set(zip(column.numbers[marks], labels[marks], strict=True))) == len(set(values)):
        return False
    never_returns = len(set(zip(values, np.r_[0, ends.cumsum()][starts], strict=True))) == len(values)
    return bool(ends[changes].all()) or (is_first and never_returns)


def _hint(column: Column) -> Hint:
    hint = hint_of(column.name)
    is_other = column.kind is Kind.DATE or hint is Hint.COUNTER or _OTHER_IDENTIFIER.fullmatch(column.name)
    return Hint.SOME_ID if is_other else hint


def _identifies(column: Column, hint: Hint) -> bool:
    is_number = column.kind is Kind.NUMBER and not column.has_words
    if is_number and (not is_whole(column) or (_MAY_BE_A_READING.search(column.name) and not says_id(column.name))):
        return False
    # The rows of several devices may take turns, so what counts for them is how few the values are.
    takes_turns = not is_number or hint is not Hint.SOME_ID or says_id(column.name)
    count = column.distinct_count if takes_turns else np.count_nonzero(np.diff(column.numbers[~column.gaps])) + 1
    return bool(_SHORTEST_RUN * count <= max(len(column.cells), _SHORTEST_RUN))
