import warnings
from dataclasses import replace

import numpy as np
import pytest

from intnn.progress import no_progress
from intnn.train.boosting import boosted_outputs
from intnn.train.fit import fit
from intnn.train.options import TrainingOptions
from intnn.train.progressive.design import choice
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


def test_glitches_that_a_curve_leaves_out_are_out_of_range():
    inputs = EVEN.copy()
    inputs[:3, 0] = -9999
    model, _ = unexplained(AUTO, inputs, np.sin(5 * EVEN[:, 0]) + EVEN[:, 1] + NOISE)
    assert model.scaling.curves[0].input == 0
    assert model.in_range(inputs[3:300]).all()
    assert not model.in_range([[-9999, 0, 0], [-50, 0, 0], [50, 0, 0]]).any()


@pytest.mark.filterwarnings("error")
def test_trees_do_not_warn_of_classes_that_have_a_row_or_two():
    dataset = dataset_of(EVEN[:150], EVEN[:150, 0].argsort().argsort() * 2 // 3, 100)
    assert fit(dataset, AUTO).shape[-1] == 100
    few = dataset.take(np.arange(24))
    assert boosted_outputs(few, few.inputs, AUTO).shape == (24, 100)


def test_trees_on_several_threads_leave_the_warning_filters_as_they_were():
    dataset, options = dataset_of(EVEN, EVEN[:, 0] * EVEN[:, 1] + NOISE), replace(AUTO, threads=8)
    filters = list(warnings.filters)
    choose_design(dataset, options, no_progress)
    assert warnings.filters == filters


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


def test_a_calibration_curve_becomes_one_curve_and_no_hidden_layer():
    def degrees(counts):
        return 1 / (np.log(counts / (4095 - counts)) / 3950 + 1 / 298.15) - 273.15

    counts, every = np.rint(np.linspace(200, 3700, 600))[RNG.permutation(600)], np.arange(200, 3701)
    model = fit(dataset_of(counts[:, None], degrees(counts)), AUTO)
    assert (model.shape, len(model.scaling.curves), model.activation_bits) == ((1, 1), 1, 12)
    assert abs(model.predict(every[:, None]) - degrees(every)).max() < 0.25


def test_a_target_that_spans_decades_is_right_in_all_of_them():
    inputs = 10 ** (1.5 * EVEN[:, :2])
    targets = inputs[:, 0] * np.sqrt(inputs[:, 1])
    model = fit(dataset_of(inputs[:400], targets[:400]), AUTO)
    assert np.quantile(abs(model.predict(inputs[400:]) / targets[400:] - 1), 0.9) < 0.05


def test_thresholds_among_idle_inputs_are_learnt_better_than_the_same_shape_learns_them_alone():
    rows = np.random.default_rng(1).lognormal(size=(4500, 10))
    classes = np.select([rows[:, 0] < 0.5, rows[:, 1:3].min(axis=1) > 0.8], [0, 1], 2)
    dataset = dataset_of(rows[:500], classes[:500], 3)
    taught = fit(dataset, AUTO)
    alone = fit(dataset, TrainingOptions(taught.shape[1:-1]))
    wrong = [np.mean(model.classify(rows[500:]) != classes[500:]) for model in (taught, alone)]
    assert wrong[0] < min(0.02, 0.75 * wrong[1])


@pytest.mark.parametrize(("weight", "least", "most"), [("none", 0, 0.5), ("balanced", 0.7, 1)])
def test_class_weights_reach_the_student_through_its_teacher(weight, least, most):
    random = np.random.default_rng(2)
    rows = random.uniform(-1, 1, (4000, 2))
    rare = (random.random(4000) < 0.3 * (np.hypot(*rows.T) < 0.6)).astype(int)
    model = fit(dataset_of(rows[:600], rare[:600], 2), replace(AUTO, class_weight=weight))
    assert model.shape[1:-1]
    assert least <= model.classify(rows[600:])[rare[600:] == 1].mean() <= most


def test_a_table_too_large_to_copy_is_learnt_from_its_own_rows():
    rows = np.random.default_rng(3).uniform(-1, 1, (16_000, 2))
    design = choose_design(dataset_of(rows, rows[:, 0] * rows[:, 1]), replace(AUTO, effort="quick"), no_progress)
    assert design.hidden
    assert design.transfer is None


def test_a_teacher_that_saw_only_a_sample_gets_no_student(monkeypatch):
    """Thorough effort makes enough copies for tables that are sampled. Smaller limits show the same at less cost."""
    dataset, options = dataset_of(EVEN, EVEN[:, 0] * EVEN[:, 1]), replace(AUTO, effort="quick")
    assert choose_design(dataset, options, no_progress).transfer
    monkeypatch.setattr(choice, "_MOST_ROWS", 450)
    monkeypatch.setattr(choice, "_SAMPLE_ROWS", 300)
    design = choose_design(dataset, options, no_progress)
    assert design.hidden
    assert design.transfer is None


def test_idle_inputs_get_no_curves_for_the_noise_that_the_teacher_learnt():
    rows = np.random.default_rng(0).uniform(-1, 1, (600, 4))
    [curves] = choose_design(dataset_of(rows, rows[:, 0] * rows[:, 1] > 0, 2), AUTO, no_progress).recodings
    assert list(curves.lines) == [0, 1]


def test_idle_inputs_get_no_curves_on_few_rows_either():
    random = np.random.default_rng(150)
    rows = random.uniform(-1, 1, (150, 6))
    inside = (rows[:, 0] > 0.2) & (abs(rows[:, 1]) < 0.6)
    [curves] = choose_design(dataset_of(rows, inside, 2), AUTO, no_progress).recodings
    assert list(curves.lines) == [0, 1]
