"""The Python way in: a float network, and rows in memory."""

import os
import warnings
from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from intnn.data.arrays import table_of
from intnn.errors import InputError
from intnn.importing.calibrated.conversion import AS_DENSE, Original
from intnn.importing.chain import Imported
from intnn.importing.choices import ImportChoices
from intnn.importing.comparison import FINE_TUNED, check_import
from intnn.importing.file_graph import importing
from intnn.importing.onnx_file import read_onnx
from intnn.importing.rows import Rows, match_rows
from intnn.model.model import Model
from intnn.progress import Progress, no_progress
from intnn.schema import Label, Schema, Task, schema_for
from intnn.train.options import Effort, TrainingOptions, parse_weight_range
from intnn.train.progressive.trainer import Converted, convert


def from_sklearn(estimator: Any, X: Any, y: Any = None, **options: Any) -> Model:
    """An integer model from a fitted MLP or linear model, alone or after scalers. See `from_onnx` for the rest."""
    from intnn.importing.scikit import read_sklearn

    imported, names = read_sklearn(estimator), getattr(estimator, "feature_names_in_", None)
    if names is not None and hasattr(X, "columns") and list(X.columns) != list(names):
        raise InputError("X must have the columns that the estimator was fitted on, in the same order")
    return _convert(imported, X, y, task="classification" if imported.classifies else "regression", **options)


def from_onnx(path: str | os.PathLike[str], X: Any, y: Any = None, **options: Any) -> Model:
    """An integer model that matches the network on the rows of X, or is fine-tuned on y if that does better.

    The options are `weights` (int8 by default), `activation_bits`, `effort`, `seed`, `task` and `labels`.
    A network with convolutions becomes an int8 graph that is calibrated on X, and y is not used.
    """
    imported = read_onnx(path)
    if isinstance(imported, Imported):
        return _convert(imported, X, y, **options)
    options.pop("effort", None)  # Nothing is trained.
    with importing(path):
        imported.check_options(options.pop("weights", "int8"), options.pop("activation_bits", None))
        return from_original(imported, X, **options)


def from_original(
    original: Original, X: Any, *, labels: Sequence[Label] = (), task: Task | None = None, seed: int = 0
) -> Model:
    """Brings a graph to int8 on the rows of X."""
    outline = original.outline(labels, task)
    if X is None:
        raise original.needs_data(outline, "X")
    rows = np.atleast_2d(outline.as_readings(outline.rows_of(X, "readings")))
    if not np.isfinite(rows).all():
        raise InputError("X has missing or infinite values; drop or fill them")
    if dense := original.as_dense(rows):
        warnings.warn(AS_DENSE, stacklevel=3)
        return _convert(dense, X if np.ndim(X) == 2 else rows, None, seed=seed, task=task, labels=labels)
    conversion = original.convert(outline, rows, seed=seed)
    for warning in conversion.movement.warnings:
        warnings.warn(warning, stacklevel=3)
    return conversion.model


def integer_copy(
    imported: Imported, rows: Rows, schema: Schema, choices: ImportChoices, progress: Progress = no_progress
) -> Converted:
    """Checks a dense network on the rows, and then trains an integer one to give its answers."""
    options = TrainingOptions(
        (),
        parse_weight_range(choices.weights),
        activation_bits=choices.activation_bits,
        effort=cast(Effort, choices.effort),
        seed=choices.seed,
        threads=choices.threads,
    )
    check_import(imported, rows)
    return convert(imported.network, schema, rows.inputs, rows.targets, options, progress)


def _convert(imported: Imported, X: Any, y: Any, **options: Any) -> Model:
    choices = ImportChoices(**options)
    table = table_of(X)
    if y is not None and len(y) != len(table):
        raise InputError(f"X has {len(table)} rows, and y has {len(y)}")
    targets = () if y is None else table_of(np.asarray(y).reshape(len(table), -1)).columns
    rows = match_rows(imported.ends, table, table.columns, targets, choices.task, choices.labels)
    if len(rows.inputs) < len(table):
        raise InputError(f"{len(table) - len(rows.inputs):,} rows of X or y have missing values; drop or fill them")
    schema = schema_for(X, y, len(table.columns), len(rows.schema.targets), rows.schema.labels)
    converted = integer_copy(imported, rows, schema, choices)
    if converted.fine_tuned:
        warnings.warn(FINE_TUNED, stacklevel=3)
    return converted.model
