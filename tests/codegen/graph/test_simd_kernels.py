"""The convolution kernels of the M4 family give the reference's codes, within the memory that they claim."""

from dataclasses import replace

import numpy as np
import pytest

from intnn.codegen.graph.simd.transforms import ALONG_COLUMNS, CODE_LIFT, DOWN_ROWS, B
from tests.codegen.graph.variants import (
    check_variants,
    cost,
    last_layer,
    layer_of,
    random_window,
    some_variants,
    variants,
)
from tests.tflite_graphs import Graph


def random_convolution(seed, depthwise):
    graph, options = random_window(seed)
    if depthwise:
        output = graph.depthwise(graph.input, graph.choose(1, 1, 2, 3), **options)
    else:
        groups = graph.choose(1, 1, 2) if graph.shape(graph.input)[3] % 4 == 0 else 1
        output = graph.conv(graph.input, groups * graph.choose(1, 2, 3, 4, 6, 9, 16), groups=groups, **options)
    return last_layer(graph.model(output), aligned=seed % 2 == 0)


@pytest.mark.parametrize("depthwise", [False, True], ids=["convolution", "depthwise"])
def test_random_layers(depthwise):
    cases = [case for seed in range(16) for case in some_variants(random_convolution(seed, depthwise), "cortex-m4")]
    check_variants("cortex-m4", cases)


def test_weights_and_sums_at_their_limits():
    """-128 cannot be paired, long windows outgrow first the lanes and then 24 bits, and each has a way out."""
    cases = []
    for inputs, weight in ((32, 127), (32, -128), (33, 127), (64, 127), (65, 127), (600, 127)):
        graph = Graph((1, 2, 3, inputs))
        layer = last_layer(graph.model(graph.conv(graph.input, 4)))
        op = replace(layer.op, weights=np.full_like(layer.op.weights, weight))
        layer = layer_of(op, *layer.inputs)
        kinds = {kernel.name.split(",")[0]: kernel for kernel in variants(layer, "cortex-m4", ("SMLAD", "SMLAL"))}
        assert ("SMLAL in three lanes" in kinds) == (inputs <= 64)
        assert ("SMLAD on paired bytes" in kinds) == (weight > 0 and inputs < 600)
        cases += [(layer, kernel) for kernel in kinds.values()]
    check_variants("cortex-m4", cases)


def test_winograd():
    """Two of the layers have the weights whose transforms are the largest."""
    cases = []
    for seed, shape in enumerate([(4, 4, 4), (9, 13, 7), (18, 8, 16), (1, 23, 5), (12, 3, 6), (4, 2, 44), (1, 9, 52)]):
        graph = Graph((1, *shape), seed)
        size, activation = (min(shape[0], 3), 3), graph.choose("NONE", "RELU", "RELU6")
        layer = last_layer(graph.model(graph.conv(graph.input, graph.choose(3, 8, 9), size, activation=activation)))
        if seed < 2:
            layer = layer_of(replace(layer.op, weights=np.full_like(layer.op.weights, -128)), *layer.inputs)
        cases += some_variants(layer, "cortex-m4", "Winograd")
    kinds = {(kernel.name.partition(")")[0], "from bytes" in kernel.name) for _, kernel in cases}
    assert kinds == {("Winograd F(4, 3", False), ("Winograd F(4, 3", True), ("Winograd F(4x4, 3x3", False)}
    check_variants("cortex-m4", cases)


def test_winograd_from_bytes_takes_a_byte_a_weight_and_little_more_time():
    graph = Graph((1, 8, 8, 32))
    found = variants(last_layer(graph.model(graph.conv(graph.input, 32, (3, 3)))), "cortex-m4", "Winograd F(4, 3), 1 s")
    stored, from_bytes = map(cost, found)
    assert from_bytes.flash < 32 * 32 * 9 + 4500
    assert from_bytes.cycles < 1.15 * stored.cycles


def test_winograd_needs_no_memory_of_its_own_for_padding():
    def scratch_bytes(side, padding):
        graph = Graph((1, side, side, 8))
        layer = last_layer(graph.model(graph.conv(graph.input, 8, (3, 3), padding=padding)))
        return [kernel.scratch_bytes for kernel in variants(layer, "cortex-m4", "Winograd")]

    assert scratch_bytes(8, "SAME") == scratch_bytes(10, "VALID") != []


def test_winograd_s_inputs_always_fit_in_a_halfword():
    for coefficients, lifts in (
        (B, DOWN_ROWS.lifts(CODE_LIFT)),
        (np.kron(B, B), np.concatenate([ALONG_COLUMNS.lifts(lift) for lift in DOWN_ROWS.lifts(CODE_LIFT)])),
    ):
        ends = [coefficients * -128, coefficients * 127]
        assert (lifts + np.minimum(*ends).sum(axis=1)).min() >= 0
        assert (lifts + np.maximum(*ends).sum(axis=1)).max() < 2**15


def test_a_fully_connected_layer_on_several_rows_is_a_convolution():
    graph = Graph((1, 11, 6))
    layer = last_layer(graph.model(graph.dense(graph.input, 5, keep_axes=True)))
    check_variants("cortex-m4", some_variants(layer, "cortex-m4", ("SMLAD on paired", "SMLAL")))
