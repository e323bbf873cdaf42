"""Curves in assembly and in portable C, run on emulated boards."""

from dataclasses import replace

import numpy as np
import pytest

from intnn.codegen.generate import generate
from intnn.codegen.options import CodeOptions
from intnn.codegen.scaling import tuned_scaling
from intnn.cores.core import CORES
from intnn.model import reference
from intnn.model.curve import Curve
from tests.codegen.running import check_calls
from tests.codegen.test_scaling import RANGES, WIDE_RANGES, awkward_floats, awkward_integers, model_with
from tests.networks import near_knots, with_curves


def evenly_curved(inputs, pieces, curved=None):
    """Each input runs from -1,000 to 3,000. All of them, or those named, zigzag through so many equal pieces."""
    model, rng = model_with([(-1000, 3000)] * inputs, 8), np.random.default_rng(0)
    readings = np.linspace(-1000, 3000, pieces + 1)
    curves = [Curve.through(index, readings, rng.random(pieces + 1)) for index in curved or range(inputs)]
    return replace(model, scaling=replace(model.scaling, curves=tuple(curves)))


def checked_calls(name, model):
    floats = np.vstack([awkward_floats(model), near_knots(model)])
    whole = np.vstack([awkward_integers(model), near_knots(model).clip(-2e9, 2e9).astype(np.int32)])
    for kind, readings in (("floats", floats), ("integers", whole)):
        codes = reference.quantize(model.scaling, readings)
        np.testing.assert_array_equal(model.quantize(readings), codes)
        yield f"{name}_scale_{kind}", readings, codes


@pytest.mark.parametrize(
    ("board", "bits"), [("cortex-m0", 8), ("cortex-m3", 15), ("cortex-m4", 12), ("cortex-m4", 8), ("arm926", 12)]
)
def test_the_assembly_the_native_code_and_the_reference_agree(board, bits):
    models = [
        with_curves(model_with(RANGES, bits), bits, share=1),
        with_curves(model_with(WIDE_RANGES[::-1], bits), bits, share=0.4),
        evenly_curved(40, 32, curved=(1, 2, 22, 39)),  # Loops scale the straight inputs between these.
        evenly_curved(36, 3),  # So many share a subroutine.
    ]
    sources, calls, bounds = {}, [], []
    for number, model in enumerate(models):
        options = CodeOptions(f"m{number}", CORES[board])
        functions = tuned_scaling(model.scaling, options.timing)
        for part, function in functions.items():
            sources[f"m{number}_{part}.c"] = function.definition(f"m{number}_{part}")
            bounds.append(function.worst_cycles)
        calls += checked_calls(options.name, model)
    for results, bound in zip(check_calls(board, sources, calls), bounds, strict=True):
        assert results.counts.max() <= bound


@pytest.mark.parametrize(("board", "bits", "share"), [("host", 15, 1), ("host", 12, 0), ("cortex-m0", 8, 0.5)])
def test_portable_c_agrees(board, bits, share):
    model = with_curves(model_with(RANGES, bits), bits, share)
    check_calls(board, generate(model, CodeOptions("m")).files, list(checked_calls("m", model)))


# For each core and number of pieces: the modelled cycles of 24 curves from floats and from integers, and their flash.
COSTS = {
    ("cortex-m0", 6): (1208, 1085, 3826),
    ("cortex-m0", 32): (1651, 1528, 9488),
    ("cortex-m3", 14): (1117, 1044, 5740),
    ("cortex-m4", 6): (997, 924, 3964),
    ("cortex-m4", 32): (1357, 1284, 9770),
}


def costs(core, pieces):
    functions = tuned_scaling(evenly_curved(24, pieces).scaling, CodeOptions(core=CORES[core]).timing)
    return functions["scale_floats"].cycles, functions["scale_integers"].cycles, functions["scale_floats"].flash


@pytest.mark.parametrize("case", COSTS, ids=str)
def test_curves_cost_what_they_did(case):
    assert costs(*case) == COSTS[case]
