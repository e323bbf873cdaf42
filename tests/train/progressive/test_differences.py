from dataclasses import replace

import numpy as np
import pytest

from intnn.model.curve import Curve
from intnn.train.fit import fit
from intnn.train.options import TrainingOptions
from intnn.train.progressive.design.differences import Differences
from tests.tables import dataset_of

RNG = np.random.default_rng(0)
ROWS, TRAINED = 600, 300
LARGE, SMALL = RNG.uniform(0, 100, (6, ROWS)), RNG.uniform(0, 1, (8, ROWS))
A, B, C, UNRELATED = LARGE[:4]
LEAK = SMALL[0]


def spectra(channels):
    """Four strong bands lie over two faint ones, of which the first is the target."""
    places = np.linspace(0, 1, channels)
    peaks = np.array([(0.1, 0.9), (0.9, 0.6), (0.3, 0.2), (0.7, 0.12), (0.45, 0.07), (0.6, 0.06)])
    bands = np.exp(-np.square((places - peaks[:, :1]) / peaks[:, 1:]) / 2)
    return np.c_[LARGE[:4].T, SMALL[:2].T] @ bands + np.random.default_rng(1).normal(0, 0.01, (ROWS, channels))


PROBLEMS = {
    "drop": (np.c_[UNRELATED, A, SMALL[1], A - LEAK, B], LEAK),
    "flows": (np.c_[A + B + LEAK, A, UNRELATED, B], LEAK),
    "flows in other units": (np.c_[A * 60, -B / 1000, C, A + B + C + LEAK], LEAK),
    "bridge": (np.c_[A, B, C, A - B + C + LEAK], LEAK),
    "drift": (A[:, None] + SMALL.T, SMALL[3] - SMALL[5]),
    "spectra": (spectra(48), LEAK),
}
LINEAR = TrainingOptions(threads=1).with_design("none")


def trained(problem, options):
    """The recoding, the model of the recoded rows, the model of the readings, and the rows that neither has seen."""
    dataset = dataset_of(*problem)
    training, rest = dataset.take(np.arange(TRAINED)), dataset.take(np.arange(TRAINED, ROWS))
    differences = Differences.found_in(training, options.max_weight)
    inner = fit(differences.apply(training), replace(options, differences=False))
    return differences, inner, differences.fold_into(inner, training), rest


@pytest.mark.parametrize("max_weight", [1, 7])
@pytest.mark.parametrize("name", PROBLEMS)
def test_a_small_combination_of_large_inputs_is_learnt(name, max_weight):
    differences, inner, model, rest = trained(PROBLEMS[name], replace(LINEAR, max_weight=max_weight))
    assert np.mean(np.square(model.outputs(rest.inputs) - rest.targets)) < 0.02 * rest.targets.var()
    assert model.max_weight <= max_weight
    assert np.std(model.outputs(rest.inputs) - inner.outputs(differences.apply(rest).inputs)) < 0.05 * LEAK.std()


@pytest.mark.parametrize("hidden", ["auto", "none"])
@pytest.mark.parametrize("max_weight", [1, 7])
@pytest.mark.parametrize("name", ["drop", "flows"])
def test_the_trainer_takes_the_difference(name, max_weight, hidden):
    inputs, targets = PROBLEMS[name]
    model = fit(dataset_of(inputs[:200], targets[:200]), TrainingOptions(max_weight=max_weight).with_design(hidden))
    assert np.mean(np.square(model.predict(inputs[200:]) - targets[200:])) < 0.01 * targets.var()


def test_inputs_in_one_unit_are_subtracted_exactly():
    differences = Differences.found_in(dataset_of(*PROBLEMS["flows"]))
    assert differences.pairs == {3: {0: -1, 1: 1, 3: 1}}
    assert np.ptp(list(differences.worths.values())) < 1e-9


def test_columns_that_are_unrelated_or_only_repeat_others_are_left_alone():
    one_hot = np.eye(3)[RNG.integers(0, 3, ROWS)]
    inputs = np.c_[LARGE.T, one_hot, A * 1.8 + 32, A + B, np.ones(ROWS)]
    assert not Differences.found_in(dataset_of(inputs, LEAK)).pairs
    assert not Differences.found_in(dataset_of(RNG.normal(size=(30, 100)), LEAK[:30])).pairs


def test_glitches_neither_hide_a_difference_nor_coarsen_its_codes():
    inputs, targets = PROBLEMS["drop"]
    inputs = inputs.copy()
    inputs[[5, 50, 150], 1] = -9999
    _, _, model, rest = trained((inputs, targets), LINEAR)
    assert np.mean(np.square(model.outputs(rest.inputs) - rest.targets)) < 0.05 * rest.targets.var()


def test_an_input_that_no_sum_reads_keeps_its_curve_and_its_codes():
    differences, inner, _, rest = trained(PROBLEMS["drop"], LINEAR)
    assert differences.touched == [1, 3]
    curve = Curve.through(0, np.array([0, 10, 100.0]), np.array([0.1, 0.9, 0.2]))
    inner = replace(inner, scaling=replace(inner.scaling, curves=(curve,)))
    model = differences.fold_into(inner, rest)
    codes, wanted = model.layers[0].run(model.quantize(rest.inputs)), inner.quantize(rest.inputs)
    np.testing.assert_array_equal(codes[:, 0], wanted[:, 0])
    assert abs(codes - wanted)[:, [2, 4]].max() <= 1
