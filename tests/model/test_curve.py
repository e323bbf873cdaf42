from dataclasses import replace

import numpy as np
import pytest

from intnn import Model
from intnn.codegen.twin import generate_twin
from intnn.errors import InputError
from intnn.image.board import find_board
from intnn.image.build import build_image
from intnn.image.program import Job, Program
from intnn.model.curve import MAX_PIECES, Curve
from intnn.targets.start import start
from tests.networks import near_knots, random_model, with_curves

DECADES = Curve.through(0, 10.0 ** np.arange(-3, 4), np.linspace(0.05, 0.95, 7))
VALLEY = Curve.through(0, np.array([-1.0, 0, 2, 3]), np.array([1, 0, 0.5, 0.25]))


def test_a_curve_resolves_every_decade():
    readings = 10 ** np.linspace(-3, 3, 601)
    wanted = np.interp(readings, 10.0 ** np.arange(-3, 4), np.linspace(0.05, 0.95, 7)) * 4096
    assert abs(DECADES.codes(readings, 12) - wanted).max() < 3
    assert DECADES.codes(np.array([np.nan, -np.inf, 0, np.inf]), 8).tolist() == [12, 12, 12, 243]


def test_a_curve_may_fall():
    codes = VALLEY.codes(np.array([-9, -0.5, 0, 1, 2.5, 9]), 12)
    assert abs(codes - [4095, 2048, 0, 1024, 1536, 1024]).max() <= 4


def test_a_step_after_a_wide_piece_stays_in_its_place():
    step = Curve.through(0, np.array([0, 1234.5, 1234.51, 5000]), np.array([0, 0.1, 0.9, 1]))
    assert abs(step.codes(np.array([1234.499, 1234.505, 1234.511]), 8) - [25, 128, 230]).max() <= 3


@pytest.mark.parametrize("seed", range(20))
def test_a_curve_passes_through_its_points(seed):
    rng = np.random.default_rng(seed)
    readings = np.cumsum(10 ** rng.uniform(-3, 0, MAX_PIECES + 1)) - rng.uniform(0, 3)
    readings, shares = readings.astype(np.float32).astype(np.float64), rng.random(len(readings)).round(1)
    assert abs(Curve.through(0, readings, shares).codes(readings, 12) / 4096 - shares).max() < 1 / 256


def test_the_twin_follows_the_same_curves():
    model = random_model((5, 3, 2), bits=12)
    model = replace(model, scaling=replace(model.scaling, curves=(DECADES, replace(VALLEY, input=3))))
    readings = near_knots(model)[:60]
    program = Program(generate_twin(model, "m"), (Job("m_float_scale", 20, 20),))
    with start(build_image(program, find_board("host"))) as device:
        shares = device.run(0, readings.view(np.uint8)).outputs.copy().view(np.float32)
    assert abs(shares * 4095 - model.quantize(readings)).max() < 2


def test_curves_survive_the_file():
    model = with_curves(random_model((5, 3, 2)))
    readings = near_knots(model)
    np.testing.assert_array_equal(Model.from_json(model.to_json()).quantize(readings), model.quantize(readings))


def test_a_curve_that_could_overflow_is_refused():
    with pytest.raises(InputError, match="past the top code"):
        replace(DECADES, base=DECADES.base * 3)
    with pytest.raises(InputError, match="below code 0"):
        replace(DECADES, slopes=-DECADES.slopes)
    with pytest.raises(InputError, match="past the levels"):
        replace(DECADES, start=DECADES.start + 2**29)
    with pytest.raises(InputError, match="fit 32"):
        replace(DECADES, shifts=DECADES.shifts + 6)
    with pytest.raises(InputError, match="belong to the inputs"):
        replace(random_model((2, 1)).scaling, curves=(replace(DECADES, input=2),))
