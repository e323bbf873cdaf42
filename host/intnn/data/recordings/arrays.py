"""Recordings that a Python caller holds in memory, with one target for each."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from intnn.data.recordings.samples import Grouping, Recordings
from intnn.errors import InputError
from intnn.schema import Schema
from intnn.signal.given import samples_in

GROUP = "group"


def listed(recordings: Any, window: int) -> list[Any]:
    """A table of one recording's samples must not be taken for many short recordings of one channel."""
    shape: tuple[int, ...] = getattr(recordings, "shape", ())
    if len(shape) == 2 and shape[1] < window:
        raise InputError(f"X is a list of recordings, and an array of the shape {shape} looks like one; pass [X]")
    items = list(np.asarray(recordings) if len(shape) == 2 else recordings)
    if not items:
        raise InputError("X is a list of recordings, and it is empty")
    return items


def recordings_from(
    arrays: Sequence[Any], schema: Schema, targets: NDArray[Any], groups: NDArray[Any] | None
) -> Recordings:
    """The schema's features are the channels."""
    parts = [samples_in(array, schema.input_names if schema.named else ()) for array in arrays]
    for index, part in enumerate(parts):
        if part.shape[1] != schema.input_count:
            raise InputError(f"recording {index} has {part.shape[1]} channels, but the first has {schema.input_count}")
    lengths = [len(part) for part in parts]
    return Recordings(
        source="X",
        form="arrays",
        schema=schema,
        samples=np.concatenate(parts),
        bounds=np.cumsum([0, *lengths]),
        names=list(map(str, range(len(parts)))),
        targets=np.repeat(targets, lengths, axis=0),
        rate=None,
        groupings=() if groups is None else [Grouping.of(GROUP, list(map(str, groups)))],
    )
