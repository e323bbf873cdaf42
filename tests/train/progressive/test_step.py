"""The Cython step against NumPy, and against the integer model that it stands for."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import log_softmax

from intnn import native
from intnn.train.options import TrainingOptions
from intnn.train.progressive import conversion, grid
from intnn.train.progressive.blocks import prepare
from intnn.train.progressive.deploy import deploy, snap_multipliers
from intnn.train.progressive.design.learners import CurvedRows
from intnn.train.progressive.knots import PIECES
from intnn.train.progressive.network import TrainableNetwork
from intnn.train.standard import Standard
from tests.train.progressive.problems import curves, quadrants

step = native.load("descent")
problems = st.sampled_from([quadrants(70), curves(170)])
hidden_layers = st.lists(st.tuples(st.integers(1, 9), st.sampled_from(["relu", "tanh"])), max_size=2)


def random_network(dataset, hidden):
    shape = (3, *(width for width, _ in hidden), 2)
    network = TrainableNetwork.blank(shape, [*(name for _, name in hidden), "linear"]).randomised(
        np.random.default_rng(0)
    )
    for layer in network.layers:
        layer.biases[:] = 0.1
    return network, prepare(dataset, TrainingOptions())[0]


def plain_loss(network, data, dataset):
    outputs = conversion.to_float_network(network, data).outputs(dataset.inputs)
    if data.classifies:
        return -log_softmax(outputs, axis=1)[np.arange(len(dataset)), dataset.targets].mean()
    return np.square((outputs - dataset.targets) / data.targets.spreads).sum(axis=1).mean() / 2


@given(problems, hidden_layers)
def test_the_loss_and_its_gradient_match_numpy(dataset, hidden):
    network, data = random_network(dataset, hidden)
    loss = plain_loss(network, data, dataset)
    assert step.Passes(network, data, 1).loss(data.all_blocks) == pytest.approx(loss, rel=1e-4)

    descent = step.Adam(network, data, data.all_blocks, len(data.blocks), 0, 0, 0)
    descent.reset()
    descent.run(*np.zeros((2, 1), np.float32))
    for index in range(len(network.levels) + sum(network.shape[1:])):
        nudged = replace(network, parameters=network.parameters.astype(np.float64))
        nudged.parameters[index] += 1e-7
        slope = (plain_loss(nudged, data, dataset) - loss) / 1e-7
        assert descent.gradient[index] == pytest.approx(slope, abs=2e-4)


@given(problems, hidden_layers)
def test_curves_heights_and_gradient_match_numpy(dataset, hidden):
    network, data = random_network(dataset, hidden)
    table = CurvedRows.of(dataset, data)
    bent, positioned = table.first_curves.copy(), table.forms.positioned
    bent.rises[:] = np.random.default_rng(0).normal(0, 0.3, bent.rises.shape)
    crossings = (table.knots.positions_of(dataset.inputs)[:, :, None] - np.arange(PIECES)).clip(0, 1)

    def loss_with(rises):
        heights = ((crossings - bent.mean_crossings) * rises).sum(axis=2)
        unclipped = replace(data, inputs=Standard(*np.array([[-np.inf], [np.inf], [0], [1]]).repeat(3, axis=1)))
        return plain_loss(network, unclipped, replace(dataset, inputs=heights))

    loss = loss_with(bent.rises.astype(np.float64))
    assert step.Passes(network, bent.read(positioned), 1).loss(data.all_blocks) == pytest.approx(loss, rel=1e-4)
    descent = step.CurveAdam(bent, 1, network, positioned, data.all_blocks, len(data.blocks), 0, 0, 0)
    descent.reset()
    descent.run(*np.zeros((2, 1), np.float32))
    for place in [(0, 0), (1, 7), (2, PIECES - 1)]:
        nudged = bent.rises.astype(np.float64)
        nudged[place] += 1e-7
        assert descent.rise_gradient[place] == pytest.approx((loss_with(nudged) - loss) / 1e-7, abs=2e-4)


@given(problems, hidden_layers, st.sampled_from([8, 12]), st.sampled_from([1, 7, 127]))
def test_training_sees_the_integer_model_with_its_rounding_and_saturation(dataset, hidden, bits, max_weight):
    floating, data = random_network(dataset, hidden)
    low_peaks = np.ones(sum(floating.shape[1:]), np.float32)
    network = grid.with_grid(floating, bits, max_weight, data.spans, low_peaks)
    grid.fix_nearest(network, len(network.levels))
    snap_multipliers(network, data.classifies)
    network.weights[:] = network.levels * network.spacings
    model = deploy(network, data, dataset.schema, network.activations)

    rows = data.inputs.restore(data.blocks[:, :3].swapaxes(1, 2)).reshape(-1, 3)
    seen = step.Passes(network, data, 1).node_values(data.all_blocks, 2).swapaxes(1, 2).reshape(-1, 2)
    if data.classifies:
        deployed = model.probabilities(rows)
    else:
        deployed = (model.outputs(rows) - data.targets.centres) / data.targets.spreads
    assert abs(seen - deployed).mean() < 6 / 2**bits
