"""What each kernel costs. These are counts and not timings, so any change in them is a change in the code."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from intnn.codegen import kernels
from intnn.codegen.assembly.function import join
from intnn.codegen.candidates import proposals, write
from intnn.codegen.generate import generate
from intnn.codegen.kernels.loops.loop import LoopKernel
from intnn.codegen.kernels.split import Split
from intnn.codegen.lowering import lower
from intnn.codegen.options import CodeOptions
from intnn.codegen.scaling import tuned_scaling
from intnn.cores.core import CORES
from tests.codegen.forcing import as_c, every_candidate, every_kernel
from tests.codegen.planning import estimate
from tests.codegen.running import check_calls
from tests.networks import corner_codes, corner_readings, models, random_model

# For one layer of 24 by 12, by core and greatest weight: the cycles and the flash of each kernel's fastest variant.
KERNEL_COSTS = {
    ("cortex-m0", 1): {"shift_add": (377, 678), "lane_multiply": (676, 1552), "packed": (2098, 510)},
    ("cortex-m0", 7): {
        "shift_add": (710, 1342),
        "lane_multiply": (676, 1552),
        "pair_multiply": (946, 2050),
        "packed": (2098, 510),
    },
    ("cortex-m0", 127): {
        "shift_add": (1081, 2040),
        "lane_multiply": (1210, 2866),
        "pair_multiply": (946, 2050),
        "packed": (2086, 532),
    },
    ("cortex-m3", 1): {"shift_add": (270, 816), "lane_multiply": (610, 1724), "packed": (1701, 302)},
    ("cortex-m3", 7): {
        "shift_add": (464, 1520),
        "lane_multiply": (611, 1714),
        "pair_multiply": (704, 2024),
        "packed": (1701, 374),
    },
    ("cortex-m3", 127): {
        "shift_add": (788, 2558),
        "lane_multiply": (1109, 3462),
        "pair_multiply": (703, 2024),
        "packed": (1701, 542),
    },
    ("cortex-m4", 1): {
        "shift_add": (270, 816),
        "dual_multiply": (465, 1716),
        "packed": (1413, 302),
        "packed_dual": (856, 450),
    },
    ("cortex-m4", 7): {
        "shift_add": (464, 1524),
        "dual_multiply": (466, 1706),
        "packed": (1413, 374),
        "packed_dual": (856, 450),
    },
    ("cortex-m4", 127): {
        "shift_add": (719, 2276),
        "dual_multiply": (465, 1706),
        "packed": (1413, 542),
        "packed_dual": (875, 598),
    },
    ("arm926", 1): {"shift_add": (270, 1054), "halfword_multiply": (449, 1934), "packed": (1690, 588)},
    ("arm926", 7): {"shift_add": (469, 1858), "halfword_multiply": (459, 1974), "packed": (1690, 588)},
    ("arm926", 127): {"shift_add": (674, 2814), "halfword_multiply": (588, 2494), "packed": (1678, 612)},
    ("cortex-m55", 127): {
        "shift_add": (676, 2270),
        "dual_multiply": (359, 1634),
        "helium": (124, 846),
        "packed": (1073, 542),
        "packed_dual": (641, 598),
    },
}

# The same for the loops, on a layer of 64 by 33 that follows a ReLU. There is an entry for each walk over the inputs.
LOOP_COSTS = {
    ("cortex-m0", 1): {
        ("shifted_words", "in order"): (9354, 1938),
        ("shifted_words", "skips zeros"): (6060, 2024),
        ("two_lanes", "in order"): (6624, 1478),
        ("two_lanes", "skips zeros"): (4506, 1564),
        ("sum_tables", "in order"): (6528, 1398),
    },
    ("cortex-m0", 7): {
        ("shifted_words", "in order"): (9354, 1938),
        ("shifted_words", "skips zeros"): (6060, 2024),
        ("two_lanes", "in order"): (7273, 2318),
        ("two_lanes", "skips zeros"): (5093, 2406),
    },
    ("cortex-m0", 127): {
        ("shifted_words", "in order"): (9461, 3264),
        ("shifted_words", "skips zeros"): (6017, 3350),
        ("split", "in order"): (9706, 2958),
        ("split", "skips zeros"): (6512, 3044),
    },
    ("cortex-m3", 1): {
        ("shifted_words", "in order"): (8575, 2134),
        ("shifted_words", "skips zeros"): (5770, 2008),
        ("two_lanes", "in order"): (4948, 1730),
        ("two_lanes", "skips zeros"): (3701, 1588),
        ("sum_tables", "in order"): (5548, 1524),
    },
    ("cortex-m3", 7): {
        ("shifted_words", "in order"): (8575, 2134),
        ("shifted_words", "skips zeros"): (5770, 2008),
        ("two_lanes", "in order"): (5452, 2566),
        ("two_lanes", "skips zeros"): (4227, 2434),
    },
    ("cortex-m3", 127): {
        ("shifted_words", "in order"): (8645, 3494),
        ("shifted_words", "skips zeros"): (5765, 3368),
        ("byte_pairs", "in order"): (8372, 3062),
        ("byte_pairs", "skips zeros"): (5795, 3408),
        ("split", "in order"): (8749, 3196),
        ("split", "skips zeros"): (6007, 3046),
    },
    ("cortex-m4", 1): {
        ("two_lanes", "skips zeros"): (3125, 1588),
        ("dual_loop", "in order"): (3568, 1608),
        ("dual_in_place", "in place"): (3619, 1580),
        ("four_products", "in order"): (3448, 1602),
    },
    ("cortex-m4", 7): {
        ("two_lanes", "skips zeros"): (3651, 2434),
        ("long_multiply", "skips zeros"): (3945, 3294),
        ("column_pointers", "skips zeros"): (4204, 4280),
        ("dual_loop", "in order"): (3598, 2228),
        ("dual_in_place", "in place"): (3649, 2200),
    },
    ("cortex-m4", 127): {
        ("long_multiply", "skips zeros"): (3945, 3378),
        ("column_pointers", "skips zeros"): (4204, 4364),
        ("dual_loop", "in order"): (3723, 3536),
        ("dual_in_place", "in place"): (3774, 3508),
    },
}

# For a network of 24, 12 and 3, by core and greatest weight: the cycles and the flash for speed, and then for size.
NETWORK_COSTS = {
    ("cortex-m0", 1): [(488, 928), (2363, 426)],
    ("cortex-m0", 7): [(814, 1862), (2703, 478)],
    ("cortex-m0", 127): [(1146, 2428), (2523, 664)],
    ("cortex-m3", 1): [(304, 956), (2033, 406)],
    ("cortex-m3", 7): [(525, 1764), (2033, 490)],
    ("cortex-m3", 127): [(813, 2468), (2033, 682)],
    ("cortex-m4", 1): [(304, 956), (1697, 406)],
    ("cortex-m4", 7): [(525, 1760), (1697, 490)],
    ("cortex-m4", 127): [(534, 2034), (1301, 694)],
    ("arm926", 1): [(331, 1310), (2204, 516)],
    ("arm926", 7): [(544, 2330), (2204, 600)],
    ("arm926", 127): [(704, 3114), (2024, 788)],
    ("cortex-m55", 127): [(154, 1050), (965, 694)],
}


def kernel_costs(core, max_weight):
    costs = {}
    for candidate in every_candidate(random_model((24, 12), max_weight), CodeOptions(core=CORES[core])):
        if not isinstance(candidate.kernel, LoopKernel):
            function = join([candidate.code])
            costs.setdefault(file_of(candidate.kernel), []).append((function.cycles, function.flash))
    return {file: min(variants) for file, variants in costs.items()}


def loop_costs(core, max_weight):
    costs, options = {}, CodeOptions(core=CORES[core])
    for task, kernel in proposals(lower(random_model((16, 64, 33), max_weight)).stages, options.core, "size"):
        if (
            task.index == 1
            and isinstance(kernel, (LoopKernel, Split))
            and (code := write(task, kernel, options.timing))
        ):
            function = join([code])
            costs.setdefault((file_of(kernel), getattr(kernel, "loop", kernel).walk.name), []).append(
                (function.cycles, function.flash)
            )
    return {key: min(variants) for key, variants in costs.items()}


def file_of(kernel):
    return type(kernel).__module__.rpartition(".")[2]


def network_costs(core, max_weight):
    model = random_model((24, 12, 3), max_weight)
    plans = [estimate(model, CodeOptions(core=CORES[core], optimize=goal)) for goal in ("speed", "size")]
    return [(plan.cycles, plan.flash) for plan in plans]


@pytest.mark.parametrize("case", KERNEL_COSTS, ids=str)
def test_each_kernel_costs_what_it_did(case):
    assert kernel_costs(*case) == KERNEL_COSTS[case]


@pytest.mark.parametrize("case", LOOP_COSTS, ids=str)
def test_each_loop_costs_what_it_did(case):
    assert loop_costs(*case) == LOOP_COSTS[case]


@pytest.mark.parametrize("case", NETWORK_COSTS, ids=str)
def test_the_planner_chooses_as_well_as_it_did(case):
    assert network_costs(*case) == NETWORK_COSTS[case]


def test_every_kernel_is_listed_and_pinned():
    files = Path(kernels.__file__).parent.rglob("*.py")
    written = {file.stem for file in files if "\ndef kernels(" in file.read_text(encoding="utf-8")}
    pinned = {file for costs in KERNEL_COSTS.values() for file in costs}
    pinned |= {file for costs in LOOP_COSTS.values() for file, _ in costs}
    assert written == {name.rpartition(".")[2] for name in kernels.FOR_SPEED + kernels.FOR_SIZE} == pinned


def board_with(folder, core, wait_states):
    board = folder / f"{core}-{wait_states}.toml"
    board.write_text(f'based_on = "{core}"\nwait_states = {wait_states}')
    return str(board)


@pytest.mark.parametrize("core", ["cortex-m0", "cortex-m0plus", "cortex-m3", "cortex-m4", "arm926"])
@settings(max_examples=3)
@given(model=models(max_width=14), wait_states=st.sampled_from([0, 0, 1, 5]))
def test_no_kernel_ever_takes_longer_than_its_slowest_path(core, model, wait_states, tmp_path_factory):
    options = CodeOptions("m", CORES[core], wait_states=wait_states)
    functions, codes = every_kernel(model, options), corner_codes(model, 4)
    calls = [(name, codes, model.infer(codes)) for name in functions]
    if scalers := tuned_scaling(model.scaling, options.timing):
        floats = corner_readings(model, 4)
        integers = np.nan_to_num(floats).astype(np.float64).clip(-(2**31), 2**31 - 1).astype(np.int32)
        calls += [(name, rows, model.quantize(rows)) for name, rows in zip(scalers, (floats, integers), strict=True)]
    functions |= scalers
    source = "".join(as_c(name, function) for name, function in functions.items())
    results = check_calls(board_with(tmp_path_factory.getbasetemp(), core, wait_states), {"m.c": source}, calls)
    for (name, function), result in zip(functions.items(), results, strict=True):
        assert result.counts.max() <= function.worst_cycles, name


@pytest.mark.parametrize("core", ["cortex-m3", "arm926"])
def test_the_slowest_path_is_a_close_bound_where_every_input_takes_it(core):
    """The ARM926 has to wait for each product of the interpolation."""
    model = random_model((2, 32, 16, 1), 7, "tanh", bits=12)
    code, codes = generate(model, CodeOptions("m", CORES[core])), corner_codes(model, 4)[-4:]
    (results,) = check_calls(core, code.files, [("m_infer", codes, model.infer(codes))])
    assert results.counts.max() <= code.plan.worst_cycles <= 1.04 * results.counts.min()
