import threading
from dataclasses import replace

import numpy as np
import pytest

from intnn import native
from intnn.errors import InputError
from intnn.train.options import TrainingOptions
from intnn.train.progressive import run
from intnn.train.progressive.trainer import fit, fit_floats
from tests.train.progressive.problems import accuracy, classes, curves, quadrants, readings, relative_error, values


def file_of(model, folder):
    model.save(folder / "model.json")
    return (folder / "model.json").read_bytes()


@pytest.mark.parametrize("activation", ["relu", "sigmoid", "tanh"])
@pytest.mark.parametrize(("hidden", "max_weight", "bits"), [((12,), 1, 8), ((9,), 127, 12), ((7, 5), 7, 8)])
def test_learns_classes_and_values_as_asked(activation, hidden, max_weight, bits):
    options = TrainingOptions(hidden, max_weight, activation, bits)
    classifier, regressor = fit(quadrants(250), options), fit(curves(250), options)
    assert accuracy(classifier, quadrants(seed=1)) > 0.9
    assert relative_error(regressor, curves(seed=1)) < 0.12
    for model in (classifier, regressor):
        assert (model.shape[1:-1], model.activation_bits) == (hidden, bits)
        assert [layer.activation for layer in model.layers] == [activation] * len(hidden) + ["linear"]
        assert 0 < model.max_weight <= max_weight


@pytest.mark.parametrize("max_weight", [1, 7])
def test_input_gains_give_a_linear_model_any_slopes(max_weight):
    rows = readings(200)
    dataset = values(rows, rows @ [3.0, -1.7, 1.1])
    assert relative_error(fit(dataset, TrainingOptions((), max_weight)), dataset) < 0.02


def test_probabilities_are_those_of_the_data():
    rows = readings(4000, 1)
    chances = 1 / (1 + np.exp(-3 * rows[:, 0]))
    model = fit(classes(rows, np.random.default_rng(1).random(4000) < chances), TrainingOptions((4,), effort="quick"))
    assert abs(model.probabilities(rows)[:, 1] - chances).mean() < 0.025


def test_balanced_weights_raise_a_rare_class_recall():
    random = np.random.default_rng(0)
    rare = np.arange(1500) % 30 == 0
    dataset = classes(random.normal(size=(1500, 2)) + 1.2 * rare[:, None], rare)
    plain, balanced = (
        fit(dataset, TrainingOptions((4,), effort="quick", class_weight=weight)).classify(dataset.inputs[rare]).mean()
        for weight in ("none", "balanced")
    )
    assert plain < 0.4 < 0.7 < balanced


@pytest.mark.parametrize(("noise", "bits"), [(0, 12), (0.2, 8)])
def test_takes_12_bits_only_where_they_measurably_help(noise, bits):
    rows = readings(400, 1)
    dataset = values(rows, rows[:, 0] + np.random.default_rng(1).normal(0, noise, 400))
    assert fit(dataset, TrainingOptions(())).activation_bits == bits


def test_a_layer_too_wide_for_its_weight_range_stays_inside_the_proof():
    rows = np.repeat(readings(12, 1), 9000, axis=1)
    dataset = values(rows, rows[:, 0])
    model = fit(dataset, TrainingOptions((), 127, activation_bits=12, effort="quick"))
    assert relative_error(model, dataset) < 0.05


@pytest.mark.parametrize(
    ("problem", "activation", "hidden"), [(quadrants, "relu", "6,5"), (curves, "tanh", "6,5"), (curves, "relu", "auto")]
)
def test_a_seed_gives_one_model_for_any_threads_and_vector_width(problem, activation, hidden, tmp_path, monkeypatch):
    dataset, options = problem(230), TrainingOptions(activation=activation, threads=1).with_design(hidden)
    expected = file_of(fit(dataset, options), tmp_path)
    assert file_of(fit(dataset, replace(options, seed=1)), tmp_path) != expected
    for threads, level in enumerate(native.vector_levels(), 2):
        monkeypatch.setenv("INTNN_VECTOR_LEVEL", level)
        assert file_of(fit(dataset, replace(options, threads=threads)), tmp_path) == expected


def test_progress_only_rises_and_ends_complete():
    reports = []
    fit(quadrants(), TrainingOptions(), lambda task, done, total: reports.append(done / total))
    assert reports == sorted(reports)
    assert any(0.3 < share < 1 for share in reports)
    assert reports[-1] == 1


def test_ctrl_c_stops_every_thread():
    shares, threads = [], threading.active_count()

    def interrupt(task, done, total):
        shares.append(done / total)
        if done:
            raise KeyboardInterrupt  # A real SIGINT would be ignored if a shell ran the tests in the background.

    with pytest.raises(KeyboardInterrupt):
        fit(quadrants(20_000), TrainingOptions((256, 256), effort="thorough"), interrupt)
    assert max(shares) < 0.01
    assert threading.active_count() == threads


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("train", [fit, fit_floats])
def test_diverged_training_gives_no_model(train, monkeypatch):
    monkeypatch.setattr(run, "FLOAT_FIT", run.Phase(1e30, 1e30))
    with pytest.raises(InputError, match="diverged"):
        train(curves(100), TrainingOptions())


@pytest.mark.parametrize("activation", ["relu", "sigmoid"])
def test_the_float_network_takes_raw_rows(activation):
    options = TrainingOptions((8,), activation=activation)
    assert accuracy(fit_floats(quadrants(), options), quadrants(seed=1)) > 0.93
    assert relative_error(fit_floats(curves(), options), curves(seed=1)) < 0.1


def test_the_float_linear_model_is_least_squares():
    dataset = curves()
    design = np.column_stack([dataset.inputs, np.ones(len(dataset))])
    expected = design @ np.linalg.lstsq(design, dataset.targets)[0]
    found = fit_floats(dataset, TrainingOptions(())).outputs(dataset.inputs)
    assert (abs(found - expected) / dataset.targets.std(axis=0)).max() < 0.05


def test_units_that_the_problem_does_not_need_cost_the_device_nothing():
    rows = readings(400)
    noisy = values(rows, rows[:, 0] + np.random.default_rng(1).normal(0, 1, 400))
    hidden, output = fit(noisy, TrainingOptions((16,))).layers
    assert (hidden.weights.any(axis=1) == output.weights.any(axis=0)).all()
    assert 0 < output.weights.any(axis=0).sum() < 12
