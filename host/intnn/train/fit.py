"""Training a model by any method."""

from importlib import import_module

from intnn.data.dataset import Dataset
from intnn.errors import InputError
from intnn.model.limits import check_shape
from intnn.model.model import Model
from intnn.progress import Progress, no_progress
from intnn.train.checks import check_target_scales
from intnn.train.options import TrainingOptions

# Each module defines fit(dataset, options, progress) -> Model. It is imported only if it is chosen.
METHODS = {
    "progressive": "intnn.train.progressive.trainer",
    "rdde": "intnn.train.evolution.trainer",
    "ide": "intnn.train.evolution.trainer",
}


def fit(dataset: Dataset, options: TrainingOptions, progress: Progress = no_progress) -> Model:
    if options.method not in METHODS:
        raise InputError(f"there is no method {options.method!r}; choose from {', '.join(METHODS)}")
    check_shape((dataset.inputs.shape[1], *options.hidden, dataset.schema.output_count))
    check_target_scales(dataset)
    return import_module(METHODS[options.method]).fit(dataset, options, progress)
