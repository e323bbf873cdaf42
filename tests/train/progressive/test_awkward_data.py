from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from intnn.errors import InputError
from intnn.train.options import TrainingOptions
from intnn.train.progressive.trainer import fit
from tests.train.progressive.problems import accuracy, classes, curves, quadrants, readings, relative_error, values

# pyOCD never closes its SVD archive, and an earlier test's copy may be collected during one of these.
pytestmark = pytest.mark.filterwarnings("error", "ignore:unclosed file.*svd_data.zip:ResourceWarning")
OPTIONS = TrainingOptions((8,))


@pytest.fixture(params=[OPTIONS, OPTIONS.with_design()], ids=["given", "auto"])
def options(request):
    return request.param


def with_inputs(dataset, change):
    return classes(change(dataset.inputs.astype(np.float64)), dataset.targets)


@pytest.mark.parametrize(
    "change",
    [
        lambda rows: np.column_stack([rows, np.zeros(len(rows)), np.full(len(rows), 1e20)]),
        lambda rows: np.column_stack([rows, rows]),
        lambda rows: rows * [3e38, 1e-30, 1],
        lambda rows: rows + np.array([20_000, -1000, 1e9]),
    ],
    ids=["constant", "duplicate", "huge and tiny", "offset"],
)
def test_odd_columns_cost_nothing(change, options):
    model = fit(with_inputs(quadrants(), change), options)
    assert accuracy(model, with_inputs(quadrants(seed=1), change)) > 0.92


def test_a_constant_column_gets_no_weights(options):
    model = fit(with_inputs(quadrants(100), lambda rows: rows * [1, 1, 0]), options)
    assert not model.layers[0].weights[:, 2].any()


@pytest.mark.parametrize("glitches", [[1e9], [-9999] * 12, [3e4, -1e7, 500, 2e12, 8e3]], ids=["one", "mark", "several"])
def test_wild_readings_do_not_flatten_their_column(glitches, options):
    dataset = quadrants()
    dataset.inputs[: len(glitches), 0] = glitches
    assert accuracy(fit(dataset, options), quadrants(seed=1)) > 0.9


@pytest.mark.parametrize("glitches", [[1e9], [1e7, -3e8, 5e6]], ids=["one", "several"])
def test_wild_targets_do_not_swamp_the_rest(glitches, options):
    dataset = curves()
    dataset.targets[: len(glitches), 0] = glitches
    assert relative_error(fit(dataset, options), curves(seed=1)) < 0.25


def test_rare_events_keep_their_size(options):
    rows = readings(2000, 2)
    rows[:30, 0] = np.linspace(20, 200, 30)
    dataset = values(rows, 2 * rows[:, 0] + rows[:, 1])
    assert fit(dataset, replace(options, effort="quick")).predict([[60, 0], [150, 0]]) == pytest.approx(
        [120, 300], rel=0.05
    )


def test_a_rare_class_that_only_far_readings_mark_is_found(options):
    rows = readings(2000, 2)
    rows[:10, 0] = np.geomspace(30, 1e4, 10)
    dataset = classes(rows, np.where(rows[:, 0] > 1, 2, rows[:, 0] > rows[:, 1]))
    model = fit(dataset, replace(options, effort="quick"))
    assert (model.classify(rows[:10]) == 2).all()
    assert accuracy(model, dataset) > 0.97


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_targets_may_have_any_scale(scale, options):
    rows = readings(100)
    model = fit(values(rows, scale * (5 + rows[:, 0])), options)
    assert model.predict(rows) / scale == pytest.approx(5 + rows[:, 0], abs=0.05)


@pytest.mark.parametrize(("count", "value"), [(1, 3.5), (50, 0), (50, -1e-12)])
def test_a_constant_target_is_predicted(count, value, options):
    model = fit(values(readings(count), np.full(count, value)), options)
    assert model.predict(readings(20, seed=1)) == pytest.approx(np.full(20, value), rel=1e-6, abs=1e-25)


@pytest.mark.parametrize("class_weight", ["none", "balanced"])
def test_classes_seen_once_or_never_leave_the_others_alone(class_weight, options):
    dataset = quadrants()
    dataset.targets[0] = 2
    model = fit(classes(dataset.inputs, dataset.targets, 4), replace(options, hidden=(16,), class_weight=class_weight))
    fresh = quadrants(seed=1)
    assert accuracy(model, fresh) > 0.88
    assert 3 not in model.classify(fresh.inputs)


def test_fewer_rows_than_classes_are_learnt(options):
    dataset = classes(readings(3), np.array([4, 0, 2]), 6)
    assert accuracy(fit(dataset, options), dataset) == 1


def test_constant_inputs_give_the_classes_shares(options):
    model = fit(classes(np.ones((100, 2)), np.arange(100) < 70), options)
    assert model.probabilities([1, 1]) == pytest.approx([0.3, 0.7], abs=0.02)


@pytest.mark.parametrize(
    ("dataset", "message"),
    [
        (classes(readings(9), np.ones(9), 3), "only one class, 1"),
        (classes(readings(0), np.ones(0), 2), "no rows"),
        (values(readings(9) * [1, np.inf, 1], np.arange(9)), "column 'x2' holds an infinity"),
        (values(readings(9), np.full(9, np.nan)), "target 'y' holds an infinity or a NaN"),
        (values(readings(9) * [1, 1, 1e-38], np.arange(9)), "column 'x3' varies by only"),
    ],
)
def test_hopeless_data_is_refused_by_name(dataset, message):
    with pytest.raises(InputError, match=message):
        fit(dataset, OPTIONS)


@given(
    table=arrays(
        np.float32,
        st.tuples(st.integers(1, 30), st.integers(2, 4)),
        elements=st.floats(width=32, allow_nan=False, allow_infinity=False).filter(lambda x: not 0 < abs(x) < 1e-20),
    ),
    hidden=st.lists(st.integers(1, 5), max_size=3),
    max_weight=st.integers(1, 127),
    activation=st.sampled_from(["relu", "sigmoid"]),
    bits=st.sampled_from([None, 8, 12]),
    auto=st.booleans(),
)
def test_any_finite_table_gives_a_model_no_worse_than_a_guess(table, hidden, max_weight, activation, bits, auto):
    dataset = values(table[:, 1:], table[:, 0])
    given_shape = TrainingOptions(tuple(hidden), max_weight, activation, bits)
    model = fit(dataset, given_shape.with_design() if auto else given_shape)
    room = np.ptp(dataset.targets) + 1e-6 * abs(dataset.targets).max() + 1e-25
    assert np.median(abs(model.outputs(dataset.inputs) - dataset.targets)) <= 0.6 * room
