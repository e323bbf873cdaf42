"""Gradient boosting, which is usually the most accurate model of a table, as a mark to compare a network with."""

import warnings

import numpy as np
from numpy.typing import NDArray

from intnn.data.dataset import Dataset
from intnn.model.arrays import Reals
from intnn.train.options import TrainingOptions
from intnn.train.weighting import row_weights

MOST_ROWS = 50_000  # A larger table is sampled, so that the comparison never takes longer than the training.
_MOST_CELLS_TIMES_OUTPUTS = 5_000_000  # Each class or target needs trees of its own.


def is_affordable(dataset: Dataset, options: TrainingOptions) -> bool:
    work = min(len(dataset), MOST_ROWS) * dataset.inputs.shape[1] * dataset.schema.output_count
    return options.effort != "quick" and work <= _MOST_CELLS_TIMES_OUTPUTS


def boosted_outputs(dataset: Dataset, rows: NDArray[np.float32], options: TrainingOptions) -> Reals:
    """The logits or the values that scikit-learn's default boosted trees, fitted on the data set, give for the rows."""
    from intnn.train.trees import TreeExamples, fit_boosting

    if len(dataset) > MOST_ROWS:
        dataset = dataset.take(np.random.default_rng(options.seed).choice(len(dataset), MOST_ROWS, replace=False))
    classifies = bool(dataset.schema.labels)
    weights = (
        row_weights(dataset.targets, options.class_weight) if classifies and options.class_weight != "none" else None
    )
    examples = TreeExamples(dataset.inputs, dataset.targets, dataset.schema.output_count, weights)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The number of unique classes")  # `train` warns of rare classes itself.
        outputs = fit_boosting(examples, options.seed % 2**32)(rows)
    return np.log(outputs.clip(min=np.finfo(np.float32).tiny)) if classifies else outputs
