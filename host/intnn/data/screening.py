"""Choosing the rows that can serve as examples, and keeping the reason why each other row cannot."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from intnn.data.cells import Kind
from intnn.data.column import Column, Place
from intnn.data.table import HARMLESS_REASONS, Table, listing
from intnn.errors import InputError

Skipped = dict[str, list[Place]]  # the lines that are skipped, by reason

_FEW_ROWS = 5  # Among so few rows, one may be the sum of the others by chance.
_MOST_WILD_VALUES = 3  # More than these are a feature of the data, which the model should learn.
_ROWS_PER_WILD_VALUE = 20
# A value is wild if it lies this many times the other values' whole range beyond them. The larger figure applies
# where those have a long tail, which is where their range is many times that of their middle half.
_WILD_RANGES, _WILD_RANGES_IN_A_LONG_TAIL, _LONG_TAIL = 3, 30, 8


def usable_rows(table: Table, columns: Sequence[Column]) -> tuple[NDArray[np.bool_], Skipped]:
    """Returns which rows have a value in every one of these columns, and all the lines that are skipped."""
    usable = ~np.logical_or.reduce([column.gaps for column in columns])
    skipped = dict(table.left_out)
    if not usable.all():
        reason = f"a gap in {_with_gaps(columns, ~usable)}"
        if not usable.any():
            raise InputError(f"{table.origin.source} has no usable row: each has {reason}")
        skipped[reason] = table.origin.places(np.flatnonzero(~usable))
    if usable[-1] and len(table) > _FEW_ROWS and all(map(_ends_in_its_sum, columns)):
        usable[-1] = False
        skipped["the sum of the other rows"] = table.origin.places([len(table) - 1])
    return usable, skipped


def example_rows(
    table: Table, others: Sequence[Column], targets: Sequence[Column], *, classes: bool
) -> tuple[NDArray[np.bool_], Skipped]:
    """Does what `usable_rows` does, but also refuses to lose a class, and skips a wild target of a regression."""
    usable, skipped = usable_rows(table, [*others, *targets])
    if classes:
        if not usable.all():
            check_no_class_is_lost(targets[0], others, usable)
        return usable, skipped
    for target in targets:
        rows = np.flatnonzero(usable)
        wild = rows[wild_indexes(target.numbers[rows])]
        if len(wild):
            usable[wild] = False
            values = listing([target.quote(row) for row in wild])
            skipped[f"{target.name} is {values}, far from all its other values"] = table.origin.places(wild)
    return usable, skipped


def count_lost_rows(skipped: Mapping[str, Sequence[Place]]) -> int:
    """Counts the skipped lines that were meant as examples, which titles, totals and boot messages were not."""
    return sum(len(lines) for reason, lines in skipped.items() if reason not in HARMLESS_REASONS)


def wild_indexes(values: NDArray[np.floating]) -> NDArray[np.intp]:
    """Finds the few values that lie so far from all the others that they must be faults."""
    most = min(_MOST_WILD_VALUES, len(values) // _ROWS_PER_WILD_VALUE)
    if not most:
        return np.array([], np.intp)
    ordered = np.sort(values).astype(np.float64)
    middle_half = ordered[3 * len(values) // 4] - ordered[len(values) // 4]
    for count in range(most, 0, -1):
        for below in range(count + 1):
            rest = ordered[below : len(values) - (count - below)]
            spread = rest[-1] - rest[0]
            margin = spread * (_WILD_RANGES if spread <= _LONG_TAIL * middle_half else _WILD_RANGES_IN_A_LONG_TAIL)
            low, high = rest[0] - margin, rest[-1] + margin
            if spread and np.searchsorted(ordered, high, "right") - np.searchsorted(ordered, low) == len(rest):
                return np.flatnonzero((values < low) | (values > high))
    return np.array([], np.intp)


def check_no_class_is_lost(target: Column, others: Sequence[Column], usable: NDArray[np.bool_]) -> None:
    labels, codes = target.categories
    for code in np.setdiff1d(codes[~usable & (codes >= 0)], codes[usable]):
        rows = codes == code
        is_remark = rows.sum() == 1 and all(column.gaps[rows].all() for column in others)
        if not is_remark and (names := _with_gaps(others, rows)):
            raise InputError(
                f"{target.origin.source}: every row of class {labels[code]!r} has a gap in {names}, so {target.name} "
                "would lose that class; fill the gaps, or train without that column (--drop)"
            )


def _with_gaps(columns: Sequence[Column], rows: NDArray[np.bool_]) -> str:
    return listing([column.name for column in columns if column.gaps[rows].any()], 5)


def _ends_in_its_sum(column: Column) -> bool:
    if column.kind is not Kind.NUMBER or column.has_words:
        return False
    last = float(column.numbers[-1])
    return last != 0 and math.isclose(last, np.nansum(column.numbers[:-1]), rel_tol=1e-4)
