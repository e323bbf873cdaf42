"""The convolution kernels of the M0 and the M3 give the reference's codes, within the memory that they claim."""

from dataclasses import replace

import numpy as np
import pytest

from intnn.codegen.generate import generate
from intnn.codegen.graph.costs import cost_of
from intnn.codegen.graph.driver import Identities
from intnn.codegen.options import CodeOptions
from intnn.cores.core import CORES
from intnn.cores.timing import Timing
from intnn.model.q31 import Q31
from tests.codegen.graph.variants import check_variants, last_layer, layer_of, random_window, some_variants, variants
from tests.codegen.running import check_calls
from tests.tflite_graphs import Graph, some_codes

pytestmark = pytest.mark.parametrize("core", ["cortex-m0", "cortex-m3"])


def after_relu(layer):
    return layer_of(replace(layer.op, input_zero_point=-128), *layer.inputs)


def random_convolution(seed, depthwise):
    graph, options = random_window(seed)
    if depthwise and graph.shape(graph.input)[3] > 1:
        output = graph.depthwise(graph.input, graph.choose(1, 1, 2, 3), **options)
    else:
        output = graph.conv(graph.input, graph.choose(1, 2, 3, 4, 7, 9, 16, 20), **options)
    layer = last_layer(graph.model(output), aligned=seed % 2 == 0)
    return after_relu(layer) if seed % 3 else layer


def test_random_convolutions(core):
    cases = [case for seed in range(10) for case in some_variants(random_convolution(seed, False), core)]
    assert {kernel.name.split(",")[0] for _, kernel in cases} == {
        "every input",
        "every input unrolled",
        "nonzero inputs",
    }
    check_variants(core, cases)


def test_random_depthwise_convolutions(core):
    check_variants(core, [case for seed in range(12) for case in some_variants(random_convolution(seed, True), core)])


def test_sums_at_the_limit_of_each_packing(core):
    """Every weight is at an extreme, and so are nearly all the inputs of one row."""
    cases = []
    for inputs, words in ((29, 2), (33, 3), (240, 3), (270, 6)):
        graph = Graph((1, 2, 3, inputs))
        layer = last_layer(graph.model(graph.conv(graph.input, words + 1)))
        weights = np.resize([127, -128, -128, 127, 127], layer.op.outputs)[:, None, None, None]
        op = replace(layer.op, weights=weights * np.ones_like(layer.op.weights), biases=[0] * layer.op.outputs)
        op = replace(op, rescale=Q31.nearest(0.003, 0))
        found = some_variants(after_relu(layer_of(op, *layer.inputs)), core)
        assert any(f"in {words} words" in kernel.name for _, kernel in found)
        cases += found
    check_variants(core, cases)


@pytest.mark.parametrize("toolchain", [pytest.param("gcc", marks=pytest.mark.gcc), "zig"])
def test_skipping_zeros_saves_time(core, toolchain, monkeypatch):
    """The list is written a word at a time, with an instruction that the two assemblers treat differently."""
    monkeypatch.setenv("INTNN_TOOLCHAIN", toolchain)
    graph = Graph((1, 6, 7, 12))
    layer = after_relu(last_layer(graph.model(graph.conv(graph.input, 11, (3, 3)))))
    kernel = variants(layer, core, "nonzero inputs")[0]
    (results,) = check_variants(core, [(layer, kernel)])
    all_zero, _, hardly_any_zero = results.counts
    cost = cost_of(kernel, Identities(), Timing(CORES[core]))
    assert all_zero < cost.cycles < hardly_any_zero


def test_a_network_with_no_zeros_to_skip_keeps_within_its_slowest_path(core):
    graph = Graph((1, 6, 7, 3))
    model = graph.model(graph.conv(graph.conv(graph.input, 12), 11, (3, 3)))
    first, second = model.nodes
    first = replace(first, op=replace(first.op, rescale=replace(first.op.rescale, low=-100)))
    model = replace(model, nodes=(first, replace(second, op=replace(second.op, input_zero_point=-128))))
    code, codes = generate(model, CodeOptions(core=CORES[core], max_ram=20_000)), some_codes(model, 3)
    assert code.plan.layers[1].kernel.startswith("nonzero inputs")
    (results,) = check_calls(core, code.files, [("model_infer", codes, model.reference_outputs(codes))])
    assert code.plan.cycles < results.counts.min() <= results.counts.max() <= code.plan.worst_cycles


# For each kind of kernel and count of input channels, the fewest cycles and the flash that they take.
COSTS = {
    "cortex-m0": {
        ("every input", 16): (934775, 4944),
        ("nonzero inputs", 16): (685578, 5120),
        ("every input unrolled", 3): (81603, 2094),
        ("every input", 3): (86597, 1408),
        ("tiles of one channel", 16): (91899, 1484),
    },
    "cortex-m3": {
        ("every input", 16): (697469, 5346),
        ("nonzero inputs", 16): (624582, 4738),
        ("every input unrolled", 3): (60434, 3776),
        ("every input", 3): (62738, 2224),
        ("tiles of one channel", 16): (59091, 1200),
    },
}


def test_costs(core):
    graph = Graph((1, 8, 12, 16))
    layers = [
        after_relu(last_layer(graph.model(graph.conv(graph.input, 18, (3, 3), activation="RELU")))),
        last_layer((graph := Graph((1, 8, 12, 3))).model(graph.conv(graph.input, 8, (3, 3), activation="RELU"))),
        last_layer((graph := Graph((1, 8, 12, 16))).model(graph.depthwise(graph.input, activation="RELU"))),
    ]
    found = {}
    for layer in layers:
        for kernel in variants(layer, core):
            cost = cost_of(kernel, Identities(), Timing(CORES[core]))
            key = kernel.name.split(",")[0], layer.op.inputs
            found[key] = min(found.get(key, (np.inf,)), (cost.cycles, cost.flash))
    assert found == COSTS[core]
