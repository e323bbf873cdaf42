import numpy as np
import pytest

from intnn.progress import no_progress
from intnn.train.fit import fit
from intnn.train.options import TrainingOptions
from intnn.train.progressive.design.choice import choose_design
from tests.tables import dataset_of

AUTO = TrainingOptions().with_design()
RNG = np.random.default_rng(0)
EVEN = RNG.uniform(-1, 1, (500, 3))
NOISE = RNG.normal(0, 0.05, 500)


def unexplained(options, inputs, targets):
    """The model of the first 300 rows, and the share of the other rows' variance that it leaves."""
    model = fit(dataset_of(inputs[:300], targets[:300]), options)
    return model, np.var(model.predict(inputs[300:]) - targets[300:]) / np.var(targets[300:])


def test_a_linear_problem_gets_a_linear_model_with_no_curves():
    design = choose_design(dataset_of(EVEN, EVEN @ [1, -2, 0.5] + NOISE), AUTO, no_progress)
    assert (design.hidden, design.recodings) == ((), ())


def test_an_interaction_gets_a_hidden_layer():
    assert choose_design(dataset_of(EVEN, EVEN[:, 0] * EVEN[:, 1] + NOISE), AUTO, no_progress).hidden


def test_only_the_input_that_spans_decades_gets_a_curve():
    inputs = np.c_[EVEN[:, 0], 10 ** (2.5 * EVEN[:, 1]), EVEN[:, 2]]
    model, left = unexplained(AUTO, inputs, EVEN[:, 0] + 2 * EVEN[:, 1] + NOISE)
    assert [curve.input for curve in model.scaling.curves] == [1]
    assert left < 0.005
    assert model.in_range(inputs[:300]).all()
    assert not model.in_range([0, 1e5, 0])


@pytest.mark.parametrize("options", [AUTO, TrainingOptions(max_weight=1).with_design("none")])
@pytest.mark.parametrize("unit", [1, -14.5])
def test_a_small_difference_between_large_inputs_is_found(options, unit):
    inlet, drop = 50 + 50 * EVEN[:, 0], 0.5 + 0.5 * EVEN[:, 1]
    model, left = unexplained(options, np.c_[inlet, EVEN[:, 2], (inlet - drop) * unit], drop)
    assert left < 0.01
    assert model.max_weight <= options.max_weight


def test_a_given_shape_stands_and_gets_curves_only_if_asked():
    dataset = dataset_of(10 ** (2.5 * EVEN), EVEN.sum(axis=1))
    design = choose_design(dataset, TrainingOptions().with_design("5", curves=True), no_progress)
    assert (design.hidden, list(design.recodings[0].lines)) == ((5,), [0, 1, 2])
    for options in (TrainingOptions().with_design("5"), TrainingOptions().with_design(curves=False)):
        assert not choose_design(dataset, options, no_progress).recodings
