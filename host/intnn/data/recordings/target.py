"""What a model of recordings is to predict, where the user does not name a column."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from intnn.data import limits
from intnn.data.cells import Kind, fold
from intnn.data.column import Column
from intnn.data.column_names import Hint, hint_of
from intnn.data.file_labels import SAVED_TAKE, has_class_folders, label_for_training, labels_of_files, with_labels
from intnn.data.roles import has_class_name, is_whole
from intnn.data.table import Table, listing
from intnn.data.training import Choice
from intnn.errors import InputError
from intnn.schema import Task

_TIME_OF_DAY = re.compile(r"\d[:.]\d\d[:.]\d")  # in any spelling, such as a spreadsheet's 59:55.0
_AXIS = re.compile(r"(?i)column \d+|(?:[ag]|acc|accel|gyr|gyro)?[\W_]?[xyz](?:\W.*)?")
_MOST_NUMBERED_CLASSES, _SHORTEST_EPISODE = 32, 16
_SHARE_OF_A_FLAG = 0.9  # A status or a button keeps one value for more of the samples than this.


def default_target(rest: Table, asked: Sequence[Choice], task: Task | None) -> Column:
    """A column that is named or written like labels, or else the names of the files, or else the last column.

    `rest` has no clock or identifier. Any target that is `asked` for is the names of the files or of their folders.
    """
    if not rest.columns:
        raise InputError(f"{rest.origin.source} has no column left for the target; name it with --target")
    classifies, files = task != "regression", rest.origin.files or [rest.origin.source]
    if not asked and all(SAVED_TAKE.fullmatch(Path(file).stem) for file in files):
        if not (labels := labels_of_files(files, None)):
            raise InputError(f"{rest.origin.source}: these takes have only one label; record another beside it")
        return replace(with_labels(rest, "label", labels).columns[-1], categorical=classifies)
    named = [column for column in rest.columns if has_class_name(column) or fold(column.name) == "target"]
    if named and not asked:
        return named[-1]
    if classifies and not asked and (words := _column_of_words(rest)):
        return _unless_ambiguous(words, files)
    # A word that is the same in every row would pass for the files' own label.
    numbers = [column for column in rest.columns if column.kind is Kind.NUMBER] or rest.columns
    target = label_for_training(replace(rest, columns=tuple(numbers)), asked).columns[-1]
    if classifies and target in rest.columns:
        _check_no_other_classes(target, numbers)
        return _unless_ambiguous(target, files)
    if classifies:
        return target
    as_values = target if target in rest.columns else replace(target, categorical=False)
    return as_values if asked or as_values.kind is Kind.NUMBER else numbers[-1]


def _column_of_words(table: Table) -> Column | None:
    """The last that could hold labels. One that is mostly filled goes before one of occasional remarks."""
    columns = [
        column
        for column in table.columns
        if column.kind is Kind.TEXT
        and hint_of(column.name) not in (Hint.CLOCK, Hint.PERHAPS_A_CLOCK)
        and column.distinct_count <= limits.CLASSES
        and len(column.categories[0]) > 1
        and not all(map(_TIME_OF_DAY.search, column.categories[0]))
    ]
    return max(reversed(columns), key=lambda column: column.gaps.mean() < 0.5, default=None)


def _check_no_other_classes(last: Column, numbers: Sequence[Column]) -> None:
    """A last column that looks like a sensor's axis is no likely target, if another holds numbered episodes."""
    if not _AXIS.fullmatch(last.name) or _holds_episodes(last):
        return
    for column in filter(_holds_episodes, numbers):
        raise InputError(
            f"{column.origin.source}: the target could be {column.name}, which looks like classes, or {last.name}, "
            "which comes last; name it with --target"
        )


def _holds_episodes(column: Column) -> bool:
    if column.kind is not Kind.NUMBER or not is_whole(column):
        return False
    values = column.numbers[~column.gaps]
    changes = int(np.count_nonzero(np.diff(values)))
    return 0 < changes <= len(values) / _SHORTEST_EPISODE and len(np.unique(values)) <= _MOST_NUMBERED_CLASSES


def _unless_ambiguous(column: Column, files: Sequence[str]) -> Column:
    """Refuses a column that may only be a flag or a status, in files whose names could be the labels as well."""
    if not (labels := labels_of_files(files, None)):
        return column
    values, codes = column.categories
    if np.count_nonzero(np.diff(codes)) < len(files):  # Each file has one value of its own.
        return column
    in_folders, is_lopsided = has_class_folders(files), np.bincount(codes + 1).max() > _SHARE_OF_A_FLAG * len(codes)
    if not (is_lopsided or (in_folders and column.kind is Kind.NUMBER)):
        return column
    raise InputError(
        f"{column.origin.source}: the labels could be in the column {column.name} ({listing(values, 6)}) or be the "
        f"names {listing(sorted(set(labels)), 6)}; name that column with --target, or pass --target label for the names"
    )
