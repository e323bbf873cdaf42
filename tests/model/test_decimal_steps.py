"""Values in decimal steps: the arithmetic, the C, and the call with no floating point."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

from intnn.bench.firmware import FirmwareOptions
from intnn.bench.gates import Gates
from intnn.bench.run import BenchOptions, bench
from intnn.codegen.formats.package import package
from intnn.codegen.generate import generate
from intnn.codegen.options import CodeOptions
from intnn.data.dataset import Dataset
from intnn.image.board import find_board
from intnn.image.build import build_image
from intnn.image.elf import Elf
from intnn.image.program import Job, Program
from intnn.model.decimal_steps import DecimalSteps
from intnn.model.proof import Range
from intnn.model.vectors import as_whole_numbers
from intnn.targets.start import start
from tests.networks import corner_readings, random_model

MODEL = random_model((3, 6, 2), 127, "relu", 12)


@pytest.mark.parametrize("seed", range(40))
def test_each_value_is_the_nearest_step_over_the_whole_proved_range(seed):
    rng = np.random.default_rng(seed)
    low, high = np.sort(rng.integers(-(2**31), 2**31, (2, 3)) >> rng.integers(0, 28), axis=0)
    size = 10.0 ** rng.uniform(-15, 15)
    units, offsets = size * 10.0 ** rng.uniform(-7, -3, 3), size * rng.normal(size=3)
    steps = DecimalSteps.of(units, offsets, Range(low, high))
    for raw in low, high, rng.integers(low, high + 1):
        for value, output, unit, offset in zip(steps.apply(raw).tolist(), raw.tolist(), units, offsets, strict=True):
            exact = (output * Fraction(unit) + Fraction(offset)) * Fraction(10) ** steps.decimals
            assert abs(value - exact) <= 0.501 + (output - steps.low) / 2**33


def test_a_step_is_as_fine_as_the_raw_output():
    steps = DecimalSteps.of(np.array([0.004]), np.array([20.0]), Range(np.array([-9000]), np.array([9000])))
    assert (steps.scale, steps.apply(np.array([-3])).tolist()) == (1000, [19988])


@pytest.mark.parametrize("size", [1e-12, 1, 1e14])
def test_the_device_agrees_and_the_worst_error_is_gated(size):
    model = replace(MODEL, units=MODEL.units * size * [1, 37.3], offsets=[size, -3 * size])
    rows = as_whole_numbers(corner_readings(model, 40)).astype(np.float32)
    targets = model.outputs(rows)
    miss = abs(targets).max()
    targets[7, 1] += miss
    gates = Gates(max_rmse=miss / 2, max_error=miss / 2)
    firmware = FirmwareOptions(readings="integers", float_twin=False)
    outcome = bench(
        model, ["cortex-m0"], BenchOptions(Dataset(model.schema, rows, targets), None, firmware, gates=gates)
    )
    assert [verdict.check for verdict in outcome.verdicts if not verdict.passed] == ["worst error of y2"]
    assert outcome.runs[0].scores.max_error == pytest.approx(miss, rel=1e-4)


@pytest.mark.parametrize(("readings", "links_floats"), [("integers", False), ("floats", True)])
def test_a_self_test_for_integers_links_no_floating_point(readings, links_floats):
    files = package(MODEL, generate(MODEL, CodeOptions("m", readings=readings)), "m", "cmake")
    sources = {path.split("/")[1]: text for path, text in files.items() if path.startswith(("src/", "include/"))}
    program = Program(sources, (Job("m_selftest", 4, 4, returns_output=True),))
    image = build_image(program, find_board("cortex-m0"))
    with start(image) as device:
        assert not device.run(0, np.zeros((1, 4), np.uint8)).outputs.any()
    assert any("fmul" in symbol.name for symbol in Elf.read(image.path).symbols()) == links_floats


@pytest.mark.parametrize(("units", "warns"), [((1, 1e-3), False), ((1e3, 1e-9), True)])
def test_export_warns_of_a_target_that_the_shared_scale_is_too_coarse_for(cli, units, warns):
    replace(MODEL, units=np.array(units), offsets=np.zeros(2)).save("m.json")
    assert (f"too coarse for {MODEL.schema.targets[1]}" in cli("export m.json -o out").err) == warns
