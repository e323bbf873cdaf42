from dataclasses import replace

import numpy as np
import pytest

from intnn import Model
from intnn.bench.firmware import FirmwareOptions
from intnn.bench.run import BenchOptions, bench
from intnn.codegen.generate import generate
from intnn.codegen.options import CodeOptions
from intnn.errors import InputError
from intnn.model.target_curve import TargetCurve, from_octaves, to_octaves
from tests.codegen.running import check_calls
from tests.networks import corner_readings, random_model, with_target_curves

MODEL = with_target_curves(random_model((4, 6, 3), 20, bits=12))


def test_octaves_are_a_signed_logarithm_with_an_exact_inverse():
    values = np.r_[0, np.outer([1, -1], 10 ** np.linspace(-4, 5, 200)).ravel()]
    octaves = to_octaves(values, 0.25)
    np.testing.assert_allclose(octaves, np.sign(values) * np.log2(1 + abs(values) / 0.25), atol=4e-4)
    np.testing.assert_allclose(from_octaves(octaves, 0.25), values, rtol=1e-9)


@pytest.mark.parametrize(("unit", "least", "most"), [(1e-3, 0, 20), (3e-7, -26, 26), (0.01, -5, 0), (1e-5, 3, 9)])
def test_the_integers_follow_the_exponential_in_every_octave(unit, least, most):
    curve = TargetCurve.between(0, unit, -1.234, least, most)
    raw = np.rint((np.linspace(least - 2, most + 2, 3000) + 1.234) / unit)
    wanted = from_octaves((raw * unit - 1.234).clip(least + unit, most - unit), 2**curve.knee_bits)
    values = curve.expand(raw)
    assert (abs(values - wanted) <= (0.003 + unit) * (abs(wanted) + 2**curve.knee_bits) + 1).all()
    assert (np.diff(values) >= 0).all()
    assert (values.min() >= 0, values.max() <= 0) == (least >= 0, most <= 0)


@pytest.mark.parametrize("board", ["host", "cortex-m0"])
def test_the_c_gives_the_same_values_for_any_raw_outputs(board):
    low, high = MODEL.bounds[-1].outputs
    raw = np.vstack([low, high, np.random.default_rng(0).integers(low, high, (300, 3))]).astype(np.int32)
    steps = MODEL.fixed_values_of(raw)
    check_calls(board, generate(MODEL, CodeOptions("m")).files, [("m_fixed_values", raw, steps)])
    assert abs(steps - MODEL.values_of(raw) * MODEL.decimal_steps.scale).max() <= 0.501
    np.testing.assert_array_equal(MODEL.expanded(raw)[:, 2], raw[:, 2])


@pytest.mark.parametrize("readings", ["floats", "integers"])
def test_bench_checks_the_whole_call_and_the_twin(readings):
    outcome = bench(MODEL, ["cortex-m0"], BenchOptions(None, 16, FirmwareOptions(readings=readings)))
    outcome.raise_if_failed()
    assert outcome.runs[0].twin


def test_it_survives_the_file_and_is_named_by_inspect(cli):
    MODEL.save("m.json")
    readings = corner_readings(MODEL)
    np.testing.assert_array_equal(Model.load("m.json").predict(readings), MODEL.predict(readings))
    assert cli("inspect m.json --json").json["logarithmic_targets"] == list(MODEL.schema.targets[:2])


def test_a_curve_that_could_overflow_is_refused():
    first = MODEL.target_curves[0]
    for change in ({"gain": 2 * first.gain}, {"knee_bits": 20}, {"start": -(2**31)}):
        with pytest.raises(InputError, match="leaves 32 bits"):
            replace(first, **change)
    with pytest.raises(InputError, match="belong to a dense regression"):
        replace(random_model((2, 2), classes=True), target_curves=(first,))
