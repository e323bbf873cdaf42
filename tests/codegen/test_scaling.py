from dataclasses import replace

import numpy as np
import pytest

from intnn.codegen.generate import generate
from intnn.codegen.options import CodeOptions
from intnn.codegen.scaling import tuned_scaling
from intnn.cores.core import CORES
from intnn.model.scaling import InputScaling
from tests.codegen.running import check_calls
from tests.networks import corner_readings, random_model

RANGES = [
    *((0, 1), (0.2, 0.7), (-0.5, 0.5), (5, 5), (0, 0), (-256, 4351), (-2200, 2200), (95_000, 105_000), (15, 40)),
    *((0, 2**24), (-(2**23), 2**23), (-9e6, -1e6), (-(2**31), 2**31), (2**31 - 9, 2**31 + 9), (-1e12, 1e13)),
    *((1e-36, 3e-36), (-1e-30, 1e-30), (2**30 - 5, 2**30), (-300, -280)),
]


def model_with(ranges, bits):
    lows, highs = np.transpose(ranges)
    shares = np.resize([1, 1, 0.3], len(ranges))
    model = random_model((len(ranges), 1), 1, bits=min(bits, 12), plain=True)
    return replace(model, scaling=InputScaling.between(lows, highs, bits, shares))


def awkward_floats(model):
    readings = corner_readings(model, 16)
    any_bits = np.random.default_rng(0).integers(0, 2**32, (64, model.shape[0]), np.uint32).view(np.float32)
    steps = [np.nextafter(readings[:2], np.float32(towards)) for towards in (-np.inf, np.inf)]
    least_nan = np.full((1, model.shape[0]), 0x7F800001, np.uint32).view(np.float32)
    return np.vstack([readings, *steps, least_nan, any_bits])


def awkward_integers(model):
    rng, width = np.random.default_rng(0), model.shape[0]
    near = np.nan_to_num(corner_readings(model, 24).astype(np.float64))
    ends = [np.trunc(near[:2]) + step for step in (-2, -1, 1, 2)]
    anywhere = rng.integers(-(2**31), 2**31, (32, width)) >> rng.integers(0, 32, (32, width))
    return np.vstack([near, *ends, anywhere]).clip(-(2**31), 2**31 - 1).astype(np.int32)


@pytest.mark.parametrize("board", ["host", "cortex-m0", "cortex-m4", "arm926"])
def test_scaling_equals_the_reference(board):
    models = [model_with(RANGES, 8), model_with(RANGES[::-1] * 2, 15), model_with([(-2e38, 2e38), (0, 1)], 12)]
    models += [random_model((width, 1), seed=1) for width in (1, 5, 6, 7, 8, 11, 40)]  # around the loops' widths
    sources, calls = {}, []
    for number, model in enumerate(models):
        sources |= generate(model, CodeOptions(f"m{number}", CORES.get(board))).files
        for kind, readings in (("floats", awkward_floats(model)), ("integers", awkward_integers(model))):
            calls.append((f"m{number}_scale_{kind}", readings, model.quantize(readings)))
    check_calls(board, sources, calls)


# Each sets the FPU's status register, scales, and spoils the first code if the caller's modes or flags were changed.
IN_MODE = """
void {name}_{status:x}(const float *readings, {name}_input_t *codes) {{
    uint32_t after;
    __asm__ volatile("vmsr fpscr, %0" :: "r"({status}) : "memory");
    {name}_scale_floats(readings, codes);
    __asm__ volatile("vmrs %0, fpscr" : "=r"(after) :: "memory");
    if ((after & 0x3C00001) != {status} && {keeps_flags}) codes[0] ^= 1;
}}
"""
INVALID_FLAG, UPWARDS, DOWNWARDS, TOWARDS_ZERO, FLUSH_TO_ZERO_AND_DEFAULT_NAN = 1, 1 << 22, 2 << 22, 3 << 22, 3 << 24
# The FPU's code needs each range to hold some thousands of levels, as all do but these freaks.
WIDE_RANGES = [item for item in RANGES if item not in ((2**31 - 9, 2**31 + 9), (1e-36, 3e-36), (2**30 - 5, 2**30))]


def test_the_fpu_gives_the_same_codes_in_every_mode():
    models = {
        "looped": model_with(WIDE_RANGES + WIDE_RANGES[:2], 8),
        "halves": model_with(WIDE_RANGES[::-1], 12),
        "one": model_with([(-7, 2)], 12),
        "alike": model_with([(-3, 4)] * 16, 8),
        "positive": model_with([(0, 1), (0, 3e-34), (15, 40)], 8),
    }
    sources, calls = {}, []
    for name, model in models.items():
        sources |= generate(model, CodeOptions(name, CORES["cortex-m4"])).files
        assert "vcvt" in sources[f"{name}.c"]
        readings = awkward_floats(model)
        for status in (0, INVALID_FLAG, UPWARDS, DOWNWARDS, TOWARDS_ZERO, FLUSH_TO_ZERO_AND_DEFAULT_NAN):
            sources[f"{name}.c"] += IN_MODE.format(name=name, status=status, keeps_flags=int(name != "positive"))
            calls.append((f"{name}_{status:x}", readings, model.quantize(readings)))
    check_calls("cortex-m4", sources, calls)


def test_a_build_without_the_fpu_gets_integer_code(tmp_path):
    (board := tmp_path / "soft.toml").write_text('based_on = "cortex-m4"\ncore = "cortex-m4+nofpu"')
    model = model_with(WIDE_RANGES, 8)
    files, readings = generate(model, CodeOptions("m", CORES["cortex-m4"])).files, awkward_floats(model)
    check_calls(str(board), files, [("m_scale_floats", readings, model.quantize(readings))])


@pytest.mark.parametrize(("inputs", "bits"), [(24, 8), (30, 8), (32, 8), (200, 8), (32, 12), (200, 12)])
def test_a_float_takes_at_most_15_cycles_with_an_fpu(inputs, bits):
    scaling = model_with(np.resize(WIDE_RANGES, (inputs, 2)), bits).scaling
    assert tuned_scaling(scaling, CodeOptions(core=CORES["cortex-m4"]).timing)["scale_floats"].cycles <= 15 * inputs
