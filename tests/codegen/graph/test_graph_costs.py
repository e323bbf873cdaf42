"""Pins what the quickest variant of each kernel costs on ideal memory, so that no change slows one unnoticed."""

import pytest

from tests.codegen.graph.variants import cost, last_layer, variants
from tests.tflite_graphs import Graph

LAYERS = {
    "first": ((24, 24, 3), lambda graph: graph.conv(graph.input, 8, (3, 3), (2, 2), activation="RELU")),
    "pointwise": ((12, 12, 48), lambda graph: graph.conv(graph.input, 32, activation="RELU")),
    "3x3": ((16, 16, 16), lambda graph: graph.conv(graph.input, 16, (3, 3), activation="RELU")),
    "depthwise": ((12, 12, 16), lambda graph: graph.depthwise(graph.input, activation="RELU")),
    "max pool": ((12, 12, 16), lambda graph: graph.pool(graph.input, "MAX")),
    "average pool": ((12, 12, 16), lambda graph: graph.pool(graph.input, "AVERAGE")),
    "transpose": ((1, 6, 100), lambda graph: graph.transpose(graph.input, (0, 1, 3, 2))),
    "mean": ((12, 12, 16), lambda graph: graph.mean(graph.input)),
}


def quickest(core, layer, kernel):
    shape, make = LAYERS[layer]
    graph = Graph((1, *shape), seed=2)
    costs = map(cost, variants(last_layer(graph.model(make(graph))), core, kernel))
    return min((it.cycles, it.flash) for it in costs)


@pytest.mark.parametrize(
    ("core", "layer", "kernel", "cycles", "flash"),
    [
        ("cortex-m4", "first", "SMLAL", 46384, 1854),
        ("cortex-m4", "pointwise", "SMLAL", 226587, 4814),
        ("cortex-m4", "pointwise", "SMLAD", 263873, 3052),
        ("cortex-m4", "3x3", "SMLAD", 638657, 3968),
        ("cortex-m4", "3x3", "Winograd F(4,", 411356, 11908),
        ("cortex-m4", "3x3", "Winograd F(4x4", 325549, 23836),
        ("cortex-m4", "depthwise", "SMLAD", 47435, 1610),
        ("cortex-m4", "max pool", "pooling", 2085, 226),
        ("cortex-m4", "average pool", "pooling", 5696, 570),
        ("cortex-m4", "mean", "pooling", 3647, 420),
        ("cortex-m4", "transpose", "byte", 1701, 156),
        ("cortex-m3", "max pool", "pooling", 5547, 526),
        ("cortex-m3", "average pool", "pooling", 8750, 226),
        ("cortex-m3", "mean", "pooling", 7015, 164),
        ("cortex-m3", "transpose", "byte", 1701, 156),
        ("cortex-m0", "max pool", "pooling", 8628, 504),
        ("cortex-m0", "average pool", "pooling", 13405, 226),
        ("cortex-m0", "mean", "pooling", 11281, 190),
        ("cortex-m0", "transpose", "byte", 2815, 140),
        ("cortex-m55", "pointwise", "Helium", 39325, 2326),
        ("cortex-m55", "depthwise", "Helium", 22708, 1186),
    ],
)
def test_costs(core, layer, kernel, cycles, flash):
    """A kernel that gains more than 2% should have its new figures here."""
    assert quickest(core, layer, kernel) == pytest.approx((cycles, flash), rel=0.02)
