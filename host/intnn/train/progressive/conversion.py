"""What is particular to converting a given float network, the teacher, into an integer one.

The teacher takes raw readings, and the trainer works on standardised ones, so this also translates between the two.
"""

from dataclasses import replace
from itertools import pairwise, product

import numpy as np

from intnn.errors import InputError
from intnn.model.activations import check_activation
from intnn.model.floats import FloatLayer, FloatNetwork
from intnn.model.limits import check_shape
from intnn.schema import Schema
from intnn.train.progressive.added_rows import with_added_rows
from intnn.train.progressive.bits import choose_bits
from intnn.train.progressive.blocks import TrainingData, zeroed_blocks
from intnn.train.progressive.network import TrainableNetwork
from intnn.train.progressive.run import TrainingRun
from intnn.train.progressive.validation import Fit, ValidatedRun, cross_validate, fold_seeds, measurably_less

# These scale the learning rate. The first all but rounds the teacher's weights, and the last moves them freely.
_RATE_FACTORS = (0.001, 0.03, 0.3, 1)
_DEFAULT_RATE_FACTOR = 0.03  # This serves where nothing can be validated.
_FINE_WEIGHT_RANGE = 32  # From this range up, 8-bit activations round as coarsely as the weights do.
# Nobody misses a loss this small, as a share of the rows that change class or of a target's variance.
_SLIGHT_DISAGREEMENT, _SLIGHT_SQUARED_ERROR = 0.002, 0.0001
_BALANCING_SWEEPS = 3  # Balancing a layer unbalances its neighbours a little, so it is repeated.


def choose_learning_rate(labelled: TrainingRun, fit: Fit, teacher: TrainableNetwork) -> ValidatedRun:
    """A run that distils the teacher on and near the rows, at the learning rate that validates best."""
    run = _relabelled_by(teacher, labelled)

    def slowed(factor: float) -> TrainingRun:
        return replace(run, plan=replace(run.plan, learning_rate_factor=run.plan.learning_rate_factor * factor))

    def fit_distilled(on_fold: TrainingRun, steps: int) -> TrainableNetwork:
        return fit(with_added_rows([teacher], on_fold), steps)

    if run.data.fold_count:
        tried = cross_validate([slowed(factor) for factor in _RATE_FACTORS], fit_distilled, fold_seeds(run))
        best = min(tried, key=lambda validated: validated.error)
    else:
        best = ValidatedRun(slowed(_DEFAULT_RATE_FACTOR))
    return replace(best, run=with_added_rows([teacher], best.run))


def _relabelled_by(teacher: TrainableNetwork, run: TrainingRun) -> TrainingRun:
    """A run on the same rows, with the teacher's outputs in place of their targets."""
    blocks = zeroed_blocks(*run.data.blocks.shape)
    blocks[:] = run.data.blocks
    blocks[:, len(run.data.lows) : -1] = run.outputs(teacher, run.data.all_blocks)
    return replace(run, data=replace(run.data, blocks=blocks))


def choose_faithful_bits(distilled: ValidatedRun) -> int:
    """Fine weights promise the teacher's own answers, so they get 8 bits only if those change next to nothing."""
    if distilled.folds[0].network.max_level < _FINE_WEIGHT_RANGE:
        return choose_bits(distilled)
    slight = _SLIGHT_DISAGREEMENT if distilled.run.data.classifies else _SLIGHT_SQUARED_ERROR
    return 8 if distilled.errors.reported.mean() <= slight else 12


def fine_tuning_wins(fine_tuned: ValidatedRun, distilled: ValidatedRun) -> bool:
    """Whether training on the true targets predicts them measurably better than distilling the teacher does.

    The teacher has probably seen the rows that were left out, which flatters its student. That is fair while the
    student keeps the teacher's answers, so each answer that the student changes counts against it too.
    """
    if not fine_tuned.folds:
        return False
    against_targets = fine_tuned.errors_of([fold.network for fold in distilled.folds]).reported
    against_teacher = distilled.errors.reported
    return measurably_less(
        fine_tuned.errors.reported, against_targets + against_teacher, fine_tuned.run.data.classifies
    )


def deployable(network: FloatNetwork, schema: Schema) -> FloatNetwork:
    """A network with the same answers that has no hidden linear layer, and one plain logit for each class."""
    _check(network)
    layers: list[FloatLayer] = []
    for layer in network.layers:
        if layers and layers[-1].activation == "linear":
            before = layers.pop()
            layer = replace(layer.reading(1, before.biases), weights=layer.weights @ before.weights)
        layers.append(layer)
    if schema.labels:
        last = replace(layers[-1], activation="linear")  # Every activation keeps the classes' order.
        if len(last.biases) == 1 and len(schema.labels) == 2:
            last = FloatLayer(last.weights * [[-0.5], [0.5]], last.biases * [-0.5, 0.5], "linear")
        layers[-1] = last
    result = replace(network, layers=tuple(layers))
    if (ends := (result.shape[0], result.shape[-1])) != (len(schema.input_names), schema.output_count):
        raise InputError(
            f"the network has {ends[0]} inputs and {ends[1]} outputs, but the data has {len(schema.input_names)} "
            f"inputs and {schema.output_count} {'classes' if schema.labels else 'targets'}"
        )
    return result


def to_trainable(source: FloatNetwork, data: TrainingData) -> TrainableNetwork:
    """The network to train that computes what a deployable float network does."""
    layers, gains, offsets = [], data.inputs.spreads, data.inputs.centres
    for layer in source.layers:
        layer, gains, offsets = layer.reading(gains, offsets), np.ones(1), np.zeros(1)
        if layer.activation == "sigmoid":  # sigmoid(z) = tanh(z / 2) / 2 + 1 / 2
            layer, gains, offsets = layer.rescaled(0.5), gains / 2, offsets + 0.5
        layers.append(layer)
    if layers[-1].activation in ("linear", "relu"):
        layers[-1] = layers[-1].rescaled(1 / data.targets.spreads, -data.targets.centres / data.targets.spreads)
    if data.classifies:  # What all the logits share says nothing, and would use up levels.
        last = layers[-1]
        layers[-1] = FloatLayer(last.weights - last.weights.mean(axis=0), last.biases - last.biases.mean(), "linear")
    _balance(layers)
    network = TrainableNetwork.blank(source.shape, [layer.activation for layer in layers])
    for view, layer in zip(network.layers, layers, strict=True):
        view.weights[:], view.biases[:] = layer.weights, layer.biases
    return network


def to_float_network(network: TrainableNetwork, data: TrainingData) -> FloatNetwork:
    """The same function on raw readings. The network must have no grid, and a linear last layer."""
    layers = [
        FloatLayer(layer.weights.astype(np.float64), layer.biases.astype(np.float64), layer.activation)
        for layer in network.layers
    ]
    inputs, targets = data.inputs, data.targets
    layers[0] = layers[0].reading(1 / inputs.spreads, -inputs.centres / inputs.spreads)
    layers[-1] = layers[-1].rescaled(targets.spreads, targets.centres)
    # It saturates where an integer network's codes end, so that the two are compared fairly just outside the rows.
    return FloatNetwork(tuple(layers), inputs.restore(data.lows), inputs.restore(data.lows + data.spans))


def _balance(layers: list[FloatLayer]) -> None:
    """Rescales each ReLU so that its weights in and out are equally large, as weight decay would have left them."""
    for _, number in product(range(_BALANCING_SWEEPS), range(len(layers) - 1)):
        layer, following = layers[number : number + 2]
        if layer.activation == "relu":
            inward = np.square(layer.weights).sum(axis=1) + np.square(layer.biases)
            outward = np.square(following.weights).sum(axis=0)
            factors = np.sqrt(np.sqrt((outward + 1e-30) / (inward + 1e-30)))
            layers[number : number + 2] = layer.rescaled(factors), following.reading(1 / factors, 0)


def _check(network: FloatNetwork) -> None:
    check_shape(network.shape)
    for number, (layer, (inputs, outputs)) in enumerate(zip(network.layers, pairwise(network.shape), strict=True), 1):
        check_activation(layer.activation)
        if layer.weights.shape != (outputs, inputs):
            raise InputError(f"layer {number}'s weights must be {(outputs, inputs)}, not {layer.weights.shape}")
        if not (np.isfinite(layer.weights).all() and np.isfinite(layer.biases).all()):
            raise InputError(f"layer {number} of the float network has weights or biases that are not finite")
