"""Pooling, copying, tables and broadcasts, which every Cortex-M shares."""

from dataclasses import replace
from itertools import permutations

import pytest

from tests.codegen.graph.variants import check_variants, last_layer, layer_of, random_window, some_variants, variants
from tests.tflite_graphs import Graph

CORES = ["cortex-m0", "cortex-m3", "cortex-m4"]


def random_pool(seed):
    graph, options = random_window(seed)
    del options["dilation"]
    if seed % 3:
        output = graph.pool(graph.input, ("MAX", "AVERAGE")[seed % 3 - 1], **options)
    else:
        output = graph.mean(graph.input, graph.choose((1, 2), (1,), (2,)), keep_axes=True)
    return last_layer(graph.model(output), aligned=seed % 2 == 0)


def copies(channels):
    graph = Graph((1, 3, 5, channels), channels)
    yield last_layer(graph.model(graph.resize(graph.input, (9, 10))))
    for axis in (1, 2, 3):
        graph = Graph((1, 3, 5, channels), channels)
        yield last_layer(graph.model(graph.concatenate([graph.input, graph.unary("TANH", graph.input)], axis)))


def value_by_value(seed):
    for name, shape, constant in (
        ("MUL", (1, 3, 5, 7), False),
        ("MUL", (7,), True),
        ("MUL", (1, 1, 1, 7), False),
        ("ADD", (5, 7), True),
        ("SUB", (), True),
    ):
        graph = Graph((1, 3, 5, 7), seed)
        other = graph.constant(shape) if constant else graph.unary("TANH", graph.input)
        other = other if graph.shape(other) == shape else graph.mean(other, keep_axes=True)
        operands = graph.choose((graph.input, other), (other, graph.input))
        yield last_layer(graph.model(graph.binary(name, *operands, graph.choose("NONE", "RELU"))))
    graph = Graph((1, 3, 5, 7), seed)
    yield last_layer(graph.model(graph.unary("LOGISTIC", graph.input)))


@pytest.mark.parametrize("core", CORES)
def test_random_layers(core):
    layers = [*map(random_pool, range(18)), *copies(3), *copies(36), *value_by_value(0), *value_by_value(1)]
    check_variants(core, [case for layer in layers for case in some_variants(layer, core)])


@pytest.mark.parametrize("core", CORES)
def test_max_pools_of_whole_words(core):
    """Cores with no SIMD compare four codes at once too, in straight code and in loops, with and without a clamp."""
    cases = []
    for channels, size, clamp in ((4, (2, 2), (-128, 127)), (28, (1, 2), (-20, 90)), (8, (3, 7), (-128, 100))):
        graph = Graph((1, 6, 14, channels))
        layer = last_layer(graph.model(graph.pool(graph.input, "MAX", size, size)))
        layer = layer_of(replace(layer.op, low=clamp[0], high=clamp[1]), *layer.inputs)
        cases += some_variants(layer, core, "pooling, 4 channels")
    check_variants(core, cases, rows=8)


@pytest.mark.parametrize("core", CORES)
def test_average_pools_round_ties_away_from_zero(core):
    cases = []
    for shape, size in (((1, 200, 5), (1, 2)), ((4, 90, 4), (2, 3)), ((18, 20, 2), (18, 20)), ((32, 32, 4), (32, 32))):
        graph = Graph((1, *shape))
        cases += some_variants(last_layer(graph.model(graph.pool(graph.input, "AVERAGE", size, size))), core)
    check_variants(core, cases)


@pytest.mark.parametrize("core", CORES)
def test_transposes_in_every_order_of_loops(core):
    cases = []
    for shape, orders in (((3, 5, 27), permutations((1, 2, 3))), ((1, 6, 300), [(1, 3, 2), (2, 1, 3)])):
        for order in orders:
            graph = Graph((1, *shape))
            layer = last_layer(graph.model(graph.transpose(graph.input, (0, *order))), aligned=False)
            cases += [(layer, kernel) for kernel in variants(layer, core, "byte by byte")]
    assert len(cases) > 15
    check_variants(core, cases)


def test_an_uneven_resize_is_left_to_the_portable_c():
    graph = Graph((1, 3, 5, 4))
    assert not variants(last_layer(graph.model(graph.resize(graph.input, (7, 10)))), "cortex-m4")
