from dataclasses import replace

import numpy as np
import pytest

from intnn.progress import no_progress
from intnn.train.fit import fit
from intnn.train.options import TrainingOptions
from intnn.train.progressive.design.logarithms import Logarithms
from intnn.train.progressive.design.targets import choose_logarithms
from tests.tables import dataset_of

AUTO = TrainingOptions().with_design()
LINEAR = TrainingOptions(max_weight=127, activation_bits=12).with_design("none")
RNG = np.random.default_rng(0)
EVEN, NOISE = RNG.uniform(0, 1, (800, 3)), RNG.normal(size=800)
DECADES = 0.01 * 10 ** (EVEN @ [4, 2, 0])


def knees(targets, inputs=EVEN, options=AUTO):
    return choose_logarithms(dataset_of(inputs, targets), options, no_progress).knees


def through_logarithms(targets, knee=2**-14):
    dataset, logarithms = dataset_of(EVEN, targets), Logarithms({0: knee})
    return logarithms.fold_into(fit(logarithms.apply(dataset), LINEAR), dataset)


def test_every_decade_is_right_to_a_per_cent_and_nothing_is_negative():
    model = through_logarithms(DECADES)
    assert abs(model.predict(EVEN) / DECADES - 1).max() < 0.01
    assert model.predict([[-9, -9, 0], [9, 9, 0]]).min() >= 0
    assert abs(model.predict_fixed(EVEN)[:, 0] / model.decimal_steps.scale / DECADES - 1).max() < 0.02


def test_the_mean_is_predicted_and_not_the_median():
    smooth = 10 ** (1.5 * EVEN[:, 0])
    model = through_logarithms(smooth * np.exp(0.7 * NOISE))
    assert np.median(model.predict(EVEN) / smooth) == pytest.approx(np.exp(0.7**2 / 2), rel=0.1)


def test_added_noise_raises_the_knee():
    assert knees(DECADES * np.exp(0.05 * NOISE))[0] < 1 <= knees(DECADES + 0.5 * NOISE)[0]


def test_zeros_and_negative_targets_may_be_logarithms():
    assert knees(np.maximum(DECADES - 1, 0) * np.exp(0.05 * NOISE))
    assert knees(np.sinh(16 * (EVEN[:, 0] - 0.5)) * np.exp(0.05 * NOISE))


def test_only_the_target_that_gains_gets_one():
    assert list(knees(np.c_[NOISE + EVEN[:, 0], DECADES * np.exp(0.05 * NOISE)])) == [1]


def test_none_is_kept_where_the_rms_error_would_suffer_or_nothing_is_gained():
    skewed = 10 ** (5 * EVEN - 2)
    assert not knees(skewed @ [1, 2, 0] + NOISE, skewed)
    assert not knees(EVEN[:, 0] + 0.3 * RNG.standard_t(1.5, 800))


def test_an_ordinary_target_or_a_given_design_is_not_even_tried():
    def fail(*_):
        pytest.fail("it trained")

    cases = [(NOISE, AUTO), (EVEN[:, 0], AUTO), (np.zeros(800), AUTO), (DECADES, replace(AUTO, curves=False))]
    for targets, options in cases:
        assert not choose_logarithms(dataset_of(EVEN, targets), options, fail).knees
