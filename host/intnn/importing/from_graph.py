"""The Python way in for a .tflite file of any kind."""

import os
from collections.abc import Sequence
from typing import Any

from intnn.importing.calibrated.conversion import Original
from intnn.importing.exact import exact_model
from intnn.importing.file_graph import importing
from intnn.importing.tflite_file import read_tflite
from intnn.model.model import Model
from intnn.schema import Label, Task


def from_tflite(
    path: str | os.PathLike[str],
    X: Any = None,
    *,
    labels: Sequence[Label] = (),
    task: Task | None = None,
    seed: int = 0,
) -> Model:
    """The model of a .tflite file. By default it classifies if it has labels or ends in a softmax.

    An int8 file is taken bit for bit. Any other is brought to int8, for which X must hold some typical inputs.
    """
    graph = read_tflite(path)
    with importing(path):
        if graph.is_int8:
            return exact_model(graph, labels, task)
        from intnn.importing.convert import from_original  # This loads the trainer, which an int8 file has no use for.

        return from_original(Original(graph), X, labels=labels, task=task, seed=seed)
