from dataclasses import replace

import numpy as np
import pytest

from intnn import Model
from intnn.codegen.generate import generate
from intnn.codegen.options import CodeOptions
from intnn.codegen.twin import generate_twin
from intnn.cores.core import CORES
from intnn.errors import InputError
from intnn.image.board import find_board
from intnn.image.build import build_image
from intnn.image.program import Job, Program
from intnn.model import reference
from intnn.model.curve import Curve
from intnn.targets.start import start
from tests.codegen.running import check_calls
from tests.codegen.test_scaling import RANGES, awkward_floats, awkward_integers, model_with
from tests.networks import random_model, with_curves

DECADES = Curve.through(0, 10.0 ** np.arange(-3, 4), np.linspace(0.05, 0.95, 7))


def near_knots(model):
    """Rows in which every curved input lies on, between or just beside its knots."""
    rows = np.tile(model.scaling.minimums, (60, 1))
    for curve in model.scaling.curves:
        rows[:, curve.input] = np.interp(np.arange(60) / 4 - 1, np.arange(len(curve.readings)), curve.readings)
    rows = rows.astype(np.float32)
    return np.vstack([rows, np.nextafter(rows, np.float32(-np.inf))])


def test_a_curve_resolves_every_decade():
    readings = 10 ** np.linspace(-3, 3, 601)
    wanted = np.interp(readings, 10.0 ** np.arange(-3, 4), np.linspace(0.05, 0.95, 7)) * 4096
    assert abs(DECADES.codes(readings, 12) - wanted).max() < 3
    assert DECADES.codes(np.array([np.nan, -np.inf, 0, np.inf]), 8).tolist() == [12, 12, 12, 243]


def test_a_curve_may_fall():
    valley = Curve.through(0, np.array([-1.0, 0, 2, 3]), np.array([1, 0, 0.5, 0.25]))
    codes = valley.codes(np.array([-9, -0.5, 0, 1, 2.5, 9]), 12)
    assert abs(codes - [4095, 2048, 0, 1024, 1536, 1024]).max() <= 2


@pytest.mark.parametrize(
    ("board", "bits", "share"), [("cortex-m0", 8, 0.5), ("cortex-m4", 12, 0.5), ("host", 15, 1), ("arm926", 8, 0)]
)
def test_the_reference_the_native_code_and_the_c_agree(board, bits, share):
    model = with_curves(model_with(RANGES, bits), bits, share)
    floats = np.vstack([awkward_floats(model), near_knots(model)])
    whole = np.vstack([awkward_integers(model), near_knots(model).clip(-2e9, 2e9).astype(np.int32)])
    calls = [
        (f"m_scale_{kind}", readings, reference.quantize(model.scaling, readings))
        for kind, readings in (("floats", floats), ("integers", whole))
    ]
    for _, readings, codes in calls:
        np.testing.assert_array_equal(model.quantize(readings), codes)
    check_calls(board, generate(model, CodeOptions("m", CORES.get(board))).files, calls)


def test_the_twin_follows_the_same_curves():
    model = with_curves(random_model((5, 3, 2), bits=12))
    readings = near_knots(model)[:60]
    program = Program(generate_twin(model, "m"), (Job("m_float_scale", 20, 20),))
    with start(build_image(program, find_board("host"))) as device:
        shares = device.run(0, readings.view(np.uint8)).outputs.copy().view(np.float32)
    # A piece may be narrower than the spacing of floats, so a few readings fall on its other side.
    assert np.mean(abs(shares * 4095 - model.quantize(readings)) < 2) > 0.9


def test_curves_survive_the_file():
    model = with_curves(random_model((5, 3, 2)))
    readings = near_knots(model)
    np.testing.assert_array_equal(Model.from_json(model.to_json()).quantize(readings), model.quantize(readings))


def test_a_curve_that_could_overflow_is_refused():
    with pytest.raises(InputError, match="past the top code"):
        replace(DECADES, slopes=DECADES.slopes * 2)
    with pytest.raises(InputError, match="below code 0"):
        replace(DECADES, slopes=-DECADES.slopes)
    with pytest.raises(InputError, match="past the levels"):
        replace(DECADES, shifts=DECADES.shifts + 2)
    with pytest.raises(InputError, match="belong to the inputs"):
        replace(random_model((2, 1)).scaling, curves=(replace(DECADES, input=2),))
