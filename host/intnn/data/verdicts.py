"""The target of an anomaly detector: which rows are normal, as told by a column or by the files' names."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from intnn.data.cells import Kind, fold
from intnn.data.column import Column
from intnn.data.file_labels import known_labels_of_files, with_labels
from intnn.data.roles import has_class_name
from intnn.data.table import Table, listing
from intnn.errors import InputError
from intnn.schema import ANOMALY, NORMAL, Schema

VERDICT = "verdict"
_NORMAL_WORDS = (NORMAL, "ok", "good", "healthy", "nominal", "inlier")
_ANOMALY_WORDS = (ANOMALY, "anomalous", "abnormal", "outlier", "fault", "faulty", "bad")
_NAMES_ANOMALIES = re.compile(rf"(?i)(?:is[\W_]?)?(?:{'|'.join(_ANOMALY_WORDS)})|{VERDICT}_*|target|y")
_NAMES_NORMAL_ROWS = re.compile(rf"(?i)(?:is[\W_]?)?(?:{'|'.join(_NORMAL_WORDS)})")
_NAMES_FAULTS = re.compile(r"(?i)(?:fault|anomaly)(?:[\W_]?(?:type|code|id))?")
_NAMES_A_STATUS = re.compile(r"(?i)(?:.*[\W_])?(?:status|health|diagnosis)")
_NO, _YES = {"0", "false", "no"}, {"1", "true", "yes"}
_FLAGS = {*_NO, *_YES, "-1"}
_MOST_LABELS = 100
_REST_HELD_OUT = "and holding out the rest as anomalies"


class TrainingVerdicts(NamedTuple):
    column: Column
    labels: list[Column]  # These are no inputs, since firmware will not have them and they give a test's answers away.
    note: str


def training_verdicts(table: Table, free: Sequence[Column], targets: Sequence[object]) -> TrainingVerdicts:
    """Every row is normal, unless one of the `free` columns or the files' names plainly mark both kinds."""
    if targets:
        raise InputError("--task anomaly has no target; a column such as label is found by its name, so omit --target")
    name = VERDICT
    while table.find(name):
        name += "_"
    labels = list(filter(_holds_labels, free))
    for column in reversed(labels):
        normal = _normal_values(column, is_new=False)
        if normal and len(normal) < len(column.categories[0]) and not _may_number_states(column):
            note = f"Learning only where {column.name} is {listing(normal)}, {_REST_HELD_OUT}; --drop it to learn all"
            return TrainingVerdicts(_as_verdicts(column, normal, name), labels, note)
    verdicts, note = training_verdicts_of_files(table.origin.files or [table.origin.source])
    return TrainingVerdicts(with_labels(table, name, verdicts).columns[-1], labels, note)


def training_verdicts_of_files(files: Sequence[str]) -> tuple[list[str], str]:
    with suppress(InputError):  # Only some of the names hold a verdict, as with normal.csv beside turbo.csv.
        verdicts, _ = verdicts_of_files(files)
        if len(set(verdicts)) > 1:
            return verdicts, f"Learning only from the files that are named as normal, {_REST_HELD_OUT}"
    return [NORMAL] * len(files), "No target: all of the data is taken as normal"


def _holds_labels(column: Column) -> bool:
    """A column named y or target may as well be an axis or a set point, and one named good or bad a count."""
    if column.kind is Kind.GAP or column.distinct_count > _MOST_LABELS:
        return False
    present = set(map(fold, column.categories[0]))
    if present & {*_NORMAL_WORDS} and (present & {*_ANOMALY_WORDS} or _NAMES_A_STATUS.fullmatch(column.name)):
        return True
    if has_class_name(column) or _NAMES_FAULTS.fullmatch(column.name):
        return True
    is_plain = column.kind is Kind.TEXT or len(present) == 1 or present <= _FLAGS
    return is_plain and _is_named_as_labels(column) and fold(column.name) != "y"


def _may_number_states(column: Column) -> bool:
    """Labels of 0, 1 and 2 may be three healthy speeds, and no more a verdict than off, slow and fast."""
    present = set(map(fold, column.categories[0]))
    return has_class_name(column) and not present & {*_NORMAL_WORDS} and not present <= _FLAGS


def _as_verdicts(column: Column, normal: Collection[str], name: str) -> Column:
    values, codes = column.categories
    # A gap has the code -1, and stays a gap.
    cells = np.array([*(NORMAL if value in normal else ANOMALY for value in values), ""], object)[codes]
    return Column(name, cells, column.origin, categorical=True)


def verdicts_in(table: Table, schema: Schema, inputs: Collection[Column]) -> tuple[Column, str]:
    """Whether each row is normal, and a note on how that was told: by a column, by the files' names, or not at all."""
    spare = [column for column in table.columns if column not in inputs and column.kind is not Kind.GAP]
    for column in sorted(spare, key=_is_named_as_labels)[::-1]:
        is_new = not (schema.named and column.name in schema.columns and column.name not in schema.targets)
        if (normal := _normal_values(column, is_new)) is not None:
            note = f"Taking rows as normal where {column.name} is {listing(normal or [NORMAL])}, and else as anomalies"
            return _as_verdicts(column, normal, schema.targets[0]), note
        if is_new and _is_named_as_labels(column):
            raise InputError(
                f"{table.origin.source}: {column.name} does not say which rows are normal; use normal or 0"
            )
    verdicts, note = verdicts_of_files(table.origin.files or [table.origin.source])
    return with_labels(table, schema.targets[0], verdicts).columns[-1], note


def verdicts_of_files(files: Sequence[str]) -> tuple[list[str], str]:
    if words := known_labels_of_files(files, _NORMAL_WORDS + _ANOMALY_WORDS):
        verdicts = [NORMAL if fold(word) in _NORMAL_WORDS else ANOMALY for word in words]
        return verdicts, "Telling normal files from anomalies by their names"
    return [NORMAL] * len(files), "No column or file name marks any anomalies, so all of the data is taken as normal"


def _is_named_as_labels(column: Column) -> bool:
    names = _NAMES_ANOMALIES, _NAMES_FAULTS, _NAMES_NORMAL_ROWS
    return has_class_name(column) or any(name.fullmatch(column.name) for name in names)


def _normal_values(column: Column, is_new: bool) -> list[str] | None:
    """None if the column holds no verdicts. Numbers count only under a fitting name, or in a new column."""
    if column.distinct_count > _MOST_LABELS:
        return None
    keys = {value: fold(value) for value in column.categories[0]}
    present = set(keys.values())
    if present & {*_NORMAL_WORDS} or present <= {*_ANOMALY_WORDS}:
        normal = {*_NORMAL_WORDS}
    elif not (_is_named_as_labels(column) or (is_new and present <= _FLAGS)):
        return None
    elif _NAMES_NORMAL_ROWS.fullmatch(column.name) or ("-1" in present and present <= {"1", "-1"}):
        normal = _YES  # scikit-learn marks normal rows with 1, and outliers with -1.
    elif present & _NO or present <= _YES:
        normal = _NO
    else:
        return None
    return [value for value, key in keys.items() if key in normal]
