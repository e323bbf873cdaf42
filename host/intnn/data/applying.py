"""A table, read the way that a trained model's schema says."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from intnn.data.arrays import table_of
from intnn.data.cells import Kind
from intnn.data.coding import build_dataset, build_inputs
from intnn.data.column import Column
from intnn.data.dataset import Dataset
from intnn.data.file_labels import label_like_model
from intnn.data.notes import describe_skipped, describe_source
from intnn.data.reading import Paths, read_table
from intnn.data.rows import INCOMPLETE
from intnn.data.screening import count_lost_rows, example_rows
from intnn.data.table import Table
from intnn.data.tensors import Decoder, read_tensors
from intnn.data.verdicts import verdicts_in
from intnn.errors import InputError
from intnn.schema import Schema


def read_inputs(
    paths: Paths,
    schema: Schema,
    *,
    missing: Iterable[str] = (),
    say: Callable[[str], None] = warnings.warn,
    decode: Decoder = np.asarray,
) -> NDArray[np.float32]:
    """Returns the inputs for each of the file's rows. `say` is told of any line that is no row, such as a title."""
    if (tensors := read_tensors(paths, schema, decode)) is not None:
        return tensors.inputs if isinstance(tensors, Dataset) else tensors
    schema = schema.with_names()
    return _file_inputs(_read_for(paths, schema, missing), schema, say)


def read_rows(
    paths: Paths,
    schema: Schema,
    *,
    missing: Iterable[str] = (),
    say: Callable[[str], None] = warnings.warn,
    decode: Decoder = np.asarray,
) -> Dataset | NDArray[np.float32]:
    """Returns examples if the file has the targets, and otherwise inputs."""
    if (tensors := read_tensors(paths, schema, decode)) is not None:
        return tensors
    schema = schema.with_names()
    table = _labelled(_read_for(paths, schema, missing), schema)
    if not (schema.anomalies or has_targets(table, schema)):
        return _file_inputs(table, schema, say)
    dataset, notes = _examples(table, schema)
    for note in notes:
        say(note)
    return dataset


def encode(frame: Any, schema: Schema) -> NDArray[np.float32]:
    """Returns the inputs for a pandas frame, or for an array whose columns are in training's order."""
    return _all_inputs(table_of(frame), schema.with_names())


def read_examples(
    paths: Paths, schema: Schema, *, missing: Iterable[str] = (), decode: Decoder = np.asarray
) -> tuple[Dataset, list[str]]:
    """Returns the rows that can be scored, and notes on what was read."""
    if isinstance(tensors := read_tensors(paths, schema, decode), Dataset):
        return tensors, []
    if tensors is not None:
        raise InputError("the data has no targets; save the inputs as X and the targets as y, in one .npz file")
    schema = schema.with_names()
    return _examples(_labelled(_read_for(paths, schema, missing), schema), schema)


def _labelled(table: Table, schema: Schema) -> Table:
    if schema.anomalies or has_targets(table, schema) or table.find(schema.targets[0]):
        return table
    return label_like_model(table, schema.targets[0], schema.answers)


def has_targets(table: Table, schema: Schema) -> bool:
    try:
        return all(column.kind is not Kind.GAP for column in match_columns(table, schema, schema.targets))
    except InputError:
        return False


def _examples(table: Table, schema: Schema) -> tuple[Dataset, list[str]]:
    names, notes = [feature.name for feature in schema.features], []
    if schema.anomalies:
        columns = match_columns(table, schema, names)
        verdicts, note = verdicts_in(table, schema, columns)
        columns, notes = [*columns, verdicts], [note]
    else:
        columns = match_columns(table, schema, [*names, *schema.targets])
    features, targets = columns[: len(schema.features)], columns[len(schema.features) :]
    if schema.guarded:
        schema = schema.for_scoring(targets[0].categories[0])
    usable, skipped = example_rows(table, features, targets, classes=bool(schema.labels))
    dataset = replace(build_dataset(schema, features, targets, usable), skipped=count_lost_rows(skipped))
    return dataset, [describe_source(table, len(dataset)), *describe_skipped(skipped, table.origin.unit), *notes]


def _read_for(paths: Paths, schema: Schema, missing: Iterable[str]) -> Table:
    return read_table(paths, missing=missing, names=[feature.name for feature in schema.features if schema.named])


def _file_inputs(table: Table, schema: Schema, say: Callable[[str], None]) -> NDArray[np.float32]:
    if lines := table.left_out.get(INCOMPLETE):
        raise InputError(f"{table.origin.source}, line {lines[0]} has too few values for {len(table.columns)} columns")
    inputs = _all_inputs(table, schema)
    for note in describe_skipped(table.left_out, table.origin.unit):
        say(note)
    return inputs


def _all_inputs(table: Table, schema: Schema) -> NDArray[np.float32]:
    columns = match_columns(table, schema, [feature.name for feature in schema.features])
    for feature, column in zip(schema.features, columns, strict=True):
        gaps = column.categories[1] < 0 if feature.categories else np.isnan(column.numbers)
        if gaps.any() and not schema.watches_inputs:
            raise column.error(gaps.argmax(), "the value is missing, so the row cannot be predicted")
    return build_inputs(schema, columns, np.ones(len(table), bool))


def match_columns(table: Table, schema: Schema, names: Sequence[str]) -> list[Column]:
    """Finds the model's columns by name if both it and the table have names, and otherwise by position."""
    if table.named and schema.named:
        found = {name: table.find(name) for name in names}
        if absent := [name for name, column in found.items() if column is None]:
            raise table.lacks(absent)
        return [column for column in found.values() if column]
    features = [feature.name for feature in schema.features]
    everything = list(schema.columns or (*features, *schema.targets))
    used = {*features, *schema.targets}
    forms = (
        features,
        [name for name in everything if name in used],
        [name for name in everything if name not in schema.targets],
        everything,
    )
    # For each number of columns that a file could have, these are the positions that the names could have in it.
    places: dict[int, set[tuple[int, ...]]] = {}
    for form in forms:
        index_of = {name: index for index, name in enumerate(form)}
        if index_of.keys() >= set(names):
            places.setdefault(len(form), set()).add(tuple(index_of[name] for name in names))
    readings = places.get(len(table.columns), set())
    if len(readings) != 1:
        counts = " or ".join(str(count) for count in sorted(places) if len(places[count]) == 1)
        doubt = ", which could be with or without the target" if readings else ""
        side = "the model's training table had" if table.named else "it has"
        raise InputError(
            f"{table.origin.source} has {len(table.columns)} columns{doubt}, but needs {counts}: "
            f"{side} no header, so they are matched by position"
        )
    return [table.columns[index] for index in readings.pop()]
