"""Columns become the arrays of a data set: text is one-hot, and labels are indexes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from intnn.data import limits
from intnn.data.cells import fold
from intnn.data.column import Column
from intnn.data.dataset import Dataset
from intnn.data.table import listing
from intnn.schema import Label, Schema

_BLOCK_ROWS = 4096  # Columns are turned into rows in blocks of this size, which fit the processor's cache.


def build_dataset(
    schema: Schema, features: Sequence[Column], targets: Sequence[Column], rows: NDArray[np.bool_]
) -> Dataset:
    inputs = build_inputs(schema, features, rows)
    if schema.labels:
        return Dataset(schema, inputs, indexes_in(targets[0], schema.labels, rows, "labels")[rows])
    return Dataset(schema, inputs, np.stack([target.numbers[rows] for target in targets], axis=1, dtype=np.float64))


def build_inputs(schema: Schema, columns: Sequence[Column], rows: NDArray[np.bool_]) -> NDArray[np.float32]:
    shape = int(rows.sum()), len(schema.input_names)
    limits.check_shape(f"{columns[0].origin.source}, with an input for each category,", *shape)
    by_input: list[NDArray[Any]] = []
    for feature, column in zip(schema.features, columns, strict=True):
        if feature.categories and schema.watches_inputs:
            indexes = _indexes_or_minus_one(column, feature.categories)
            # NaN is sure to be an anomaly, which a 0 in every category's input is not.
            unseen = np.where(indexes < 0, np.float16(np.nan), np.float16(0))
            by_input += [unseen + (indexes == index) for index in range(len(feature.categories))]
        elif feature.categories:
            indexes = indexes_in(column, feature.categories, rows, "categories")
            by_input += [indexes == index for index in range(len(feature.categories))]
        else:
            by_input.append(column.numbers)
    inputs, filled = np.empty(shape, np.float32), 0
    for start in range(0, len(rows), _BLOCK_ROWS):
        span = slice(start, start + _BLOCK_ROWS)
        block = np.array([values[span] for values in by_input], np.float32).T[rows[span]]
        inputs[filled : filled + len(block)] = block
        filled += len(block)
    return inputs


def indexes_in(column: Column, known: Sequence[Label], rows: NDArray[np.bool_], noun: str) -> NDArray[np.int32]:
    """Returns each row's index into `known`. It is an error if a chosen row has a value that is not there."""
    indexes = _indexes_or_minus_one(column, known)
    if (unseen := (indexes < 0) & rows).any():
        row = unseen.argmax()
        raise column.error(row, f"the model never saw {column.quote(row)}; its {noun} are {listing(known)}")
    return indexes


def _indexes_or_minus_one(column: Column, known: Sequence[Label]) -> NDArray[np.int32]:
    values, codes = column.categories
    index_of = {spell(str(value)): index for spell in (fold, str) for index, value in enumerate(known)}
    indexes = [index_of.get(value, index_of.get(fold(value), -1)) for value in values]
    return np.array([*indexes, -1], np.int32)[codes]  # A gap has the code -1, and so takes the last.
