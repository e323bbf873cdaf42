"""A table becomes a training set, and the schema that later tables are read by."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from intnn.data import limits
from intnn.data.bookkeeping import Bookkeeping, find_bookkeeping
from intnn.data.cells import Kind, fold
from intnn.data.coding import build_dataset
from intnn.data.column import Column
from intnn.data.dataset import Dataset
from intnn.data.file_labels import check_default_labels, label_for_training
from intnn.data.notes import describe_training
from intnn.data.reading import Paths, read_table
from intnn.data.roles import infer_task, may_be_categories, why_unusable
from intnn.data.screening import count_lost_rows, example_rows
from intnn.data.table import Table
from intnn.data.verdicts import training_verdicts
from intnn.errors import InputError
from intnn.schema import Feature, Label, Schema, Task

Choice = str | int  # a column's name, or its number from 1
_LINES_IN_SUMMARY = 100
_FEW_ROWS = 20
_ROWS_OF_A_RECORDING = 50  # Files that are named for a class, and as long as this, are often raw samples.


@dataclass(frozen=True, eq=False)
class TrainingTable:
    dataset: Dataset
    notes: list[str]  # what was read, in plain lines
    summary: dict[str, Any]  # the same, ready for JSON
    rows: NDArray[np.bool_]  # which of the table's rows are in the data set
    kept: dict[Choice, Column]  # for each of `keep`
    bookkeeping: Bookkeeping
    files: NDArray[np.intp] | None = None  # for each of the data set's rows, its file's index, if there were several
    file_names: Sequence[str] = ()

    def take(self, chosen: NDArray[np.bool_]) -> "TrainingTable":
        """Only these of the data set's rows."""
        if chosen.all():
            return self
        rows = self.rows.copy()
        rows[self.rows] = chosen
        files = None if self.files is None else self.files[chosen]
        return replace(self, dataset=self.dataset.take(np.flatnonzero(chosen)), rows=rows, files=files)


def read_training(
    paths: Paths,
    *,
    targets: Sequence[Choice] = (),
    drop: Sequence[Choice] = (),
    task: Task | None = None,
    missing: Iterable[str] = (),
    keep: Sequence[Choice] = (),
    categories: Sequence[Choice] = (),
    inputs: Sequence[Choice] = (),
) -> TrainingTable:
    """The target defaults to the last column. Columns in `keep` are not features, but are given back.

    Those in `inputs` are features even if they look like clocks or identifiers.
    """
    table, notes = read_table(paths, missing=missing), list[str]()
    if task not in ("anomaly", "regression"):
        unlabelled, table = table, label_for_training(table, targets)
        notes = check_default_labels(table.origin.files) if table is not unlabelled and not targets else []
        if table is not unlabelled and len(table) >= _ROWS_OF_A_RECORDING * len(table.origin.files):
            notes.append("Each row is one example; if the files are a sensor's raw samples, pass --window N")
    training = from_table(table.with_categories(categories), targets, drop, task, keep, inputs)
    return replace(training, notes=[*training.notes, *notes])


def from_table(
    table: Table,
    targets: Sequence[Choice] = (),
    drop: Sequence[Choice] = (),
    task: Task | None = None,
    keep: Sequence[Choice] = (),
    inputs: Sequence[Choice] = (),
) -> TrainingTable:
    kept = {choice: table.pick(choice) for choice in keep}
    set_aside = dict.fromkeys(map(table.pick, drop), "as asked") | dict.fromkeys(
        kept.values(), "used to split the rows"
    )
    forced = {*map(table.pick, inputs), *(column for column in table.columns if column.categorical)}
    verdicts = None
    if task == "anomaly":
        free = [column for column in table.columns if column not in (*set_aside, *forced)]
        verdicts = training_verdicts(table, free, targets)
        set_aside |= dict.fromkeys(verdicts.labels, "a label; --input keeps it")
        table, targets = replace(table, columns=(*table.columns, verdicts.column), target_count=1), ()
    outputs = _choose_targets(table, targets, set_aside)
    reasons = {
        column: set_aside.get(column) or (None if column in forced else why_unusable(column, table))
        for column in table.columns
        if column not in outputs
    }
    features = _features(table, reasons)
    task, reason = choose_task(outputs, task)
    unused = [column for column, why in reasons.items() if why and column not in kept.values()]
    bookkeeping = find_bookkeeping(features, unused, forced, outputs[0], classifies=task != "regression")
    reasons |= {column: why for column, why in bookkeeping.reasons.items() if not reasons[column]}
    features = _features(table, reasons)
    rows, skipped = example_rows(table, features, outputs, classes=task != "regression")
    schema = Schema(
        tuple(Feature(column.name, _present(column, rows) if column.kind is Kind.TEXT else ()) for column in features),
        tuple(column.name for column in outputs),
        labels_in(outputs[0], rows) if task == "classification" else (),
        tuple(column.name for column in table.columns),
        table.named,
    )
    schema = schema.for_anomalies() if task == "anomaly" else schema
    dataset = replace(build_dataset(schema, features, outputs, rows), skipped=count_lost_rows(skipped))
    coded = [column for column in (*features, *outputs) if column.kind is Kind.TEXT]
    counts = np.bincount(dataset.targets, minlength=len(schema.labels)).tolist() if schema.labels else []
    summary = {
        "source": table.origin.source,
        "form": table.form,
        "header": table.named,
        "rows": len(dataset),
        "features": [{"name": feature.name, "categories": list(feature.categories)} for feature in schema.features],
        "dropped": {column.name: why for column, why in reasons.items() if why},
        "merged": [texts for column in coded for texts in column.spellings.values() if len(texts) > 1],
        "maybe_categories": [column.name for column in features if may_be_categories(column)],
        "skipped": [
            {"reason": why, "count": len(lines), "lines": lines[:_LINES_IN_SUMMARY]} for why, lines in skipped.items()
        ],
        "targets": list(schema.targets),
        "task": task,
        "task_inferred_from": reason,
        "labels": [{"label": label, "rows": count} for label, count in zip(schema.labels, counts, strict=True)],
    }
    notes = describe_training(table, summary, skipped) + ([verdicts.note] if verdicts else [])
    files = None if table.origin.file_of_row is None else table.origin.file_of_row[rows]
    return TrainingTable(dataset, notes, summary, rows, kept, bookkeeping, files, table.origin.files)


def _choose_targets(table: Table, choices: Sequence[Choice], set_aside: dict[Column, str]) -> list[Column]:
    targets = list(dict.fromkeys(map(table.pick, choices)))
    targets = targets or [column for column in table.columns if column not in set_aside][-table.target_count :]
    for target in targets:
        if target in set_aside:
            raise InputError(f"{target.name} cannot be both the target and dropped ({set_aside[target]})")
        check_target(target)
    return targets


def check_target(target: Column) -> None:
    if target.kind is Kind.GAP:
        raise InputError(f"{target.origin.source}: the target, {target.name}, is empty; name another with --target")


def _features(table: Table, reasons: dict[Column, str | None]) -> list[Column]:
    """The columns that have no reason to be dropped."""
    features = [column for column, reason in reasons.items() if not reason]
    if not features:
        detail = "; ".join(f"{column.name}: {reason}" for column, reason in reasons.items()) or "it has only the target"
        raise InputError(f"{table.origin.source} has no column to learn from ({detail})")
    return features


def choose_task(targets: Sequence[Column], task: Task | None) -> tuple[Task, str | None]:
    if task not in (None, *get_args(Task)):
        raise InputError(f"the task is classification, regression or anomaly, not {task!r}")
    if len(targets) == 1:
        return (task, None) if task else infer_task(targets[0])
    if task == "classification":
        raise InputError("classification takes one target; several targets mean regression")
    return "regression", None if task else "several columns"


def _present(column: Column, rows: NDArray[np.bool_]) -> tuple[str, ...]:
    values, codes = column.categories
    return tuple(values[code] for code in np.flatnonzero(np.bincount(codes[rows])))


def labels_in(target: Column, rows: NDArray[np.bool_]) -> tuple[Label, ...]:
    texts = _present(target, rows)
    place = f"{target.origin.source}: the target, {target.name},"
    if len(texts) == 1:
        raise InputError(f"{place} has only one class, {texts[0]!r}, in the usable rows")
    if len(texts) == rows.sum() > _FEW_ROWS:
        raise InputError(f"{place} is different in every row, so it holds no classes; check --target and --task")
    if len(texts) > limits.CLASSES:
        raise InputError(
            f"{place} has {len(texts):,} classes, and the limit is {limits.CLASSES:,}; check --target and --task"
        )
    keys = [fold(text) for text in texts]
    return tuple(sorted(map(int, keys))) if all(key.removeprefix("-").isdecimal() for key in keys) else texts
