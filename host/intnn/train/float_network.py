"""The float network that a trained model is compared with."""

from dataclasses import replace

from intnn.data.dataset import Dataset
from intnn.model.arrays import Reals
from intnn.model.model import Model
from intnn.model.scaling import MAX_BITS, InputScaling
from intnn.progress import Progress
from intnn.train.options import TrainingOptions
from intnn.train.progressive.design.choice import design_sample
from intnn.train.progressive.design.differences import Differences
from intnn.train.progressive.trainer import fit_floats


def float_network_outputs(
    model: Model, dataset: Dataset, rows: Dataset, options: TrainingOptions, progress: Progress
) -> Reals | None:
    """What a float network of the model's shape, fitted on the data set, gives for the rows. A linear model has none.

    If the model's first layer takes differences, the float network is given them too. It could not learn that layer.
    """
    hidden = model.shape[1:-1]
    # Only that layer reads such fine codes.
    if isinstance(model.scaling, InputScaling) and model.scaling.bits == MAX_BITS:
        differences = Differences.found_in(design_sample(dataset, options.seed), options.max_weight)
        hidden, dataset, rows = hidden[1:], differences.apply(dataset), differences.apply(rows)
    return fit_floats(dataset, replace(options, hidden=hidden), progress).outputs(rows.inputs) if hidden else None
