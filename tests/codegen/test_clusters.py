"""Every way to write an anomaly detector, against the reference arithmetic, and what the chosen ones cost."""

from dataclasses import replace

import numpy as np
import pytest

from intnn.codegen.assembly.function import join
from intnn.codegen.clusters.planner import every_writer
from intnn.codegen.generate import generate
from intnn.codegen.options import CodeOptions
from intnn.cores.core import CORES
from intnn.errors import InputError
from intnn.image.board import find_board
from intnn.model.graph import chain
from intnn.model.model import Model
from intnn.model.ops.cluster_distance import ClusterDistance
from intnn.model.scaling import InputScaling
from intnn.schema import Schema
from tests.codegen.forcing import as_c
from tests.codegen.planning import estimate
from tests.codegen.running import check_calls

TOP, CEILING = ClusterDistance.top, ClusterDistance.ceiling
# Each is the inputs, the residuals, their terms, the clusters, a cut's terms and the greatest weight.
SHAPES = [
    (1, 1, 1, 1, 1, 32767),
    (4, 4, 3, 9, 4, 500),
    (5, 5, 2, 2, 5, 16000),
    (9, 9, 9, 3, 3, 300),
    (17, 5, 16, 4, 16, 2000),
    (61, 52, 1, 5, 12, 32767),
    (135, 20, 3, 6, 12, 900),
]


def detector(inputs, residuals, terms, clusters, cut_terms, max_weight):
    rng, cuts = np.random.default_rng(inputs), clusters - 1
    cut_inputs = np.sort(rng.permuted(np.tile(np.arange(inputs), (cuts, 1)), axis=1)[:, :cut_terms])
    cut_weights = rng.integers(-32767, 32768, (cuts, cut_terms))
    own = np.arange(inputs - residuals, inputs)
    weights = rng.integers(-max_weight, max_weight + 1, (clusters, residuals, terms))
    weights[:, 0, 1:] = weights[:, 1:2, 2:] = 0
    op = ClusterDistance(
        cut_inputs=cut_inputs,
        cut_weights=cut_weights,
        limits=cut_weights.sum(axis=1) * 2048,
        branches=1 + np.arange(2 * cuts).reshape(-1, 2),
        residual_inputs=np.column_stack([own, rng.integers(0, inputs, (residuals, terms - 1))]),
        weights=weights,
        biases=-weights.sum(axis=2) // 2,
        offsets=rng.integers(0, 9999, clusters),
        threshold=123_456,
    )
    scaling = InputScaling.between(np.zeros(inputs), np.ones(inputs), op.bits)
    return Model(Schema.unnamed(inputs).for_anomalies(), scaling, chain([op]), np.ones(2), np.zeros(2))


def codes_for(model):
    """Rows near the centres and far from them, one on every cut, and one with each end of the range in some places."""
    rng, inputs = np.random.default_rng(0), model.shape[0]
    near, far = rng.integers(1900, 2200, (10, inputs)), rng.choice([1, TOP - 1], (6, inputs))
    places = np.unique(np.array([0, 1, 7, 8, inputs // 2, -2, -1]) % inputs)
    outside = [np.where(np.arange(inputs) == place, end, near[0]) for place in places for end in (0, TOP)]
    return np.vstack([near, far, np.full(inputs, 2048), *outside]).astype(np.uint16)


def test_the_reference_on_a_case_worked_out_by_hand():
    op = ClusterDistance(
        cut_inputs=[[0]],
        cut_weights=[[2]],
        limits=[200],
        branches=[[1, 2]],
        residual_inputs=[[1, 0]],
        weights=[[[4096, 0]], [[2048, -4096]]],
        biases=[[-10], [0]],
        offsets=[0, 7],
        threshold=5,
    )
    rows = np.array([[100, 13], [101, 199], [100, TOP]])
    assert op.run(rows).tolist() == [[5, 9], [5, 7 + 4], [5, CEILING]]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"branches": np.ones((8, 2))}, "a later cut"),
        ({"cut_inputs": np.full((8, 4), 4)}, "reads past the 4 inputs"),
        ({"residual_inputs": np.zeros((4, 3))}, "each of the last inputs"),
        ({"weights": np.full((9, 4, 3), 20_000)}, "could then overflow"),
        ({"limits": [1, 2]}, "expected 8 limits"),
    ],
)
def test_a_detector_that_could_hang_stray_or_overflow_is_refused(change, message):
    model = detector(*SHAPES[1])
    with pytest.raises(InputError, match=message):
        replace(model, nodes=chain([replace(model.nodes[0].op, **change)]))


@pytest.mark.parametrize(
    "board",
    [
        *("cortex-m0", "cortex-m3", "cortex-m4", "arm926", "stm32f407", "rp2040"),
        pytest.param("cortex-m55", marks=pytest.mark.qemu),
    ],
)
def test_every_way_is_exact_and_within_its_slowest_path(board):
    timing, sources, calls, bounds = find_board(board).timing, {"all.c": ""}, [], []
    for number, shape in enumerate(SHAPES):
        model = detector(*shape)
        codes = codes_for(model)
        for writer in every_writer(model.nodes[0].op, shape[0], timing):
            function, name = join([writer.write()]), f"way{len(calls)}_of_{number}"
            sources["all.c"] += as_c(name, function)
            calls.append((name, codes, model.infer(codes)))
            bounds.append(function.worst_cycles)
    results = check_calls(board, sources, calls, cold=True)
    if timing.modelled:
        assert all(result.counts.max() <= bound for result, bound in zip(results, bounds, strict=True))


def test_those_cases_reach_the_ceiling_by_their_squares_alone():
    model = detector(*SHAPES[5])
    scores = model.infer(codes_for(model))[:, 1]
    assert scores[:10].max() < CEILING == scores[10:16].min()


@pytest.mark.parametrize(
    ("core", "optimize", "cycles", "flash"),
    [
        ("cortex-m0", "speed", 1398, 6470),
        ("cortex-m0", "size", 1983, 5564),
        ("cortex-m3", "speed", 1035, 6690),
        ("cortex-m4", "speed", 767, 6442),
        ("cortex-m4", "size", 1201, 5546),
        ("arm926", "speed", 956, 6850),
        ("cortex-m55", "speed", 200, 5726),
    ],
)
def test_what_a_detector_costs(core, optimize, cycles, flash):
    plan = estimate(detector(32, 32, 3, 16, 12, 900), CodeOptions(core=CORES[core], optimize=optimize))
    assert (plan.cycles, plan.flash) == (cycles, flash)


def test_the_portable_c_is_exact():
    sources, calls = {}, []
    for number, model in enumerate(detector(*shape) for shape in SHAPES):
        sources |= generate(model, CodeOptions(f"case{number}")).files
        calls.append((f"case{number}_infer", codes_for(model), model.infer(codes_for(model))))
        assert np.array_equal(model.infer(codes_for(model)), model.reference_outputs(codes_for(model)))
    check_calls("cortex-m4", sources, calls)
