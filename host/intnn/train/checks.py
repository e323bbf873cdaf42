"""What any trainer needs of its rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from intnn.data.dataset import Dataset
from intnn.errors import InputError
from intnn.schema import Schema

# The C gives values as float32. These leave room for outputs beyond the rows' own, and for their steps.
_GREATEST_TARGET, _LEAST_TARGET_RANGE = 1e33, 1e-30


def check_rows(rows: NDArray[Any], schema: Schema) -> None:
    if not len(rows):
        raise InputError("there are no rows to train on")
    check_finite(rows, [f"column {name!r}" for name in schema.input_names])


def check_dataset(dataset: Dataset) -> None:
    check_rows(dataset.inputs, dataset.schema)
    if (labels := dataset.schema.labels) and dataset.targets.min() == dataset.targets.max():
        only = labels[dataset.targets[0]]
        raise InputError(f"the training rows hold only one class, {only!r}; a classifier needs two")


def check_target_scales(dataset: Dataset) -> None:
    if dataset.schema.labels or not len(dataset):
        return
    for name, values in zip(dataset.schema.targets, dataset.targets.T, strict=True):
        if (greatest := abs(values).max()) > _GREATEST_TARGET:
            raise InputError(f"the target {name!r} reaches {greatest:.3g}, too much for float32; use a larger unit")
        if 0 < (width := np.ptp(values)) < _LEAST_TARGET_RANGE:
            raise InputError(f"the target {name!r} varies by {width:.3g}, too little for float32; use a smaller unit")


def check_finite(columns: NDArray[Any], names: Sequence[str]) -> None:
    for name, finite in zip(names, np.isfinite(columns).all(axis=0), strict=True):
        if not finite:
            raise InputError(f"{name} holds an infinity or a NaN")
