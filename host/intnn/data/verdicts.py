"""The target of an anomaly detector. Its training rows are all normal, and other files may say which rows are not."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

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
_NO, _YES = {"0", "false", "no"}, {"1", "true", "yes"}
_MOST_LABELS = 100


def as_normal(table: Table, targets: Sequence[object]) -> Table:
    """Adds a last column which says that every row is normal."""
    if targets:
        raise InputError("--task anomaly has no target, since every row is normal; leave a column out with --drop")
    name = VERDICT
    while table.find(name):
        name += "_"
    return replace(with_labels(table, name, [NORMAL] * max(len(table.origin.files), 1)), form=table.form)


def repeats_the_verdict(column: Column) -> bool:
    """Whether it only says that each training row is normal. As an input, it would give a test's answers away."""
    return _is_named_as_labels(column) and column.distinct_count == 1 and fold(column.name) != "y"


def verdicts_in(table: Table, schema: Schema, inputs: Collection[Column]) -> tuple[Column, str]:
    """Whether each row is normal, and a note on how that was told: by a column, by the files' names, or not at all."""
    spare = [column for column in table.columns if column not in inputs and column.kind is not Kind.GAP]
    for column in sorted(spare, key=_is_named_as_labels)[::-1]:
        is_new = not (schema.named and column.name in schema.columns and column.name not in schema.targets)
        if (normal := _normal_values(column, is_new)) is not None:
            values, codes = column.categories
            # A gap has the code -1, and stays a gap.
            cells = np.array([*(NORMAL if value in normal else ANOMALY for value in values), ""], object)[codes]
            note = f"Taking rows as normal where {column.name} is {listing(normal or [NORMAL])}, and else as anomalies"
            return Column(schema.targets[0], cells, table.origin, categorical=True), note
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
    return has_class_name(column) or any(name.fullmatch(column.name) for name in (_NAMES_ANOMALIES, _NAMES_NORMAL_ROWS))


def _normal_values(column: Column, is_new: bool) -> list[str] | None:
    """None if the column holds no verdicts. Numbers count only under a fitting name, or in a new column."""
    if column.distinct_count > _MOST_LABELS:
        return None
    keys = {value: fold(value) for value in column.categories[0]}
    present = set(keys.values())
    if present & {*_NORMAL_WORDS} or present <= {*_ANOMALY_WORDS}:
        normal = {*_NORMAL_WORDS}
    elif not (_is_named_as_labels(column) or (is_new and present <= {*_NO, *_YES, "-1"})):
        return None
    elif _NAMES_NORMAL_ROWS.fullmatch(column.name) or ("-1" in present and present <= {"1", "-1"}):
        normal = _YES  # scikit-learn marks normal rows with 1, and outliers with -1.
    elif present & _NO or present <= _YES:
        normal = _NO
    else:
        return None
    return [value for value, key in keys.items() if key in normal]
