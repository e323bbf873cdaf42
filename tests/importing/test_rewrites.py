"""The operators that are written in terms of others."""

import numpy as np
import pytest

from intnn.errors import InputError
from intnn.importing.calibrated.conversion import Original
from intnn.importing.tflite_file import parse_tflite
from tests.tflite_graphs import ACTIVATIONS, Graph, as_floats, micro_outputs, some_codes


def transposed_convolution(graph, image):
    size, stride = graph.rng.integers(1, 6, 2), graph.rng.integers(1, 4, 2)
    choices = graph.choose("SAME", "VALID"), graph.choose(*ACTIVATIONS[:2]), *graph.rng.integers(2, size=2)
    return graph.transposed_conv(image, graph.choose(1, 2, 5), size, stride, *choices)


def pack(graph, image):
    rows, axis = (
        [graph.strided_slice(image, 0, row, slice(None), slice(None)) for row in (2, 0, 1)],
        graph.choose(0, 1, -1),
    )
    shape = np.stack([np.zeros(graph.shape(row)) for row in rows], axis).shape
    return graph.operator("PACK", rows, graph.like(image, shape), "PackOptions", Axis=axis, ValuesCount=len(rows))


def limit(graph, image):
    operands = graph.rng.permutation([image, graph.constant((1,), image)])
    return graph.operator(graph.choose("MINIMUM", "MAXIMUM"), operands, graph.like(image, graph.shape(image)))


def elu_in_floats(graph, image):
    values = graph.operator(
        "ELU", [graph.unary("DEQUANTIZE", image)], graph.tensor(graph.shape(image), (), 0, "float32")
    )
    return graph.unary("QUANTIZE", values)


def random_image(seed):
    return Graph((1, *np.random.default_rng(seed).integers((3, 1, 2), (7, 7, 5))), seed)


@pytest.mark.parametrize("make", [transposed_convolution, pack, limit, elu_in_floats])
def test_each_equals_tflite_micro(make):
    for seed in range(40):
        graph = random_image(seed)
        output = make(graph, graph.input)
        model = graph.model(output)
        codes = some_codes(model)
        np.testing.assert_array_equal(model.infer(codes), micro_outputs(graph.file(output), codes), f"seed {seed}")


@pytest.mark.parametrize("make", [transposed_convolution, pack, limit])
@pytest.mark.parametrize("seed", range(1, 4))
def test_each_survives_conversion_from_floats(make, seed):
    graph = random_image(seed)
    output = make(graph, graph.input)
    content = as_floats(graph).file(output)
    rows = np.random.default_rng(0).normal(0, 2, (120, np.prod(graph.shape(graph.input)))).astype(np.float32)
    expected, original = micro_outputs(content, rows[:8]), Original(parse_tflite(content))
    found = original.convert(original.outline(), rows[8:]).model.outputs(rows[:8])
    assert np.sqrt(np.mean((found - expected) ** 2)) < 0.02 * abs(expected).max()


@pytest.mark.parametrize("copies", [(1, 1, 1, 1), (1, 2, 1, 1), (1, 3, 2, 2), (2, 1, 1, 3)])
def test_a_tile_repeats_its_input(copies):
    """TFLite Micro has no TILE to compare with."""
    graph = Graph((1, 1, 3, 2))
    output = graph.like(graph.input, np.multiply(graph.shape(graph.input), copies))
    model = graph.model(graph.operator("TILE", [graph.input, graph.integers(copies)], output))
    codes = some_codes(model)
    expected = [np.tile(row.reshape(1, 1, 3, 2), copies).ravel() for row in codes]
    np.testing.assert_array_equal(model.infer(codes), expected)


def test_a_transposed_convolution_multiplies_no_inserted_zeros():
    graph = Graph((1, 8, 8, 4))
    model = graph.model(graph.transposed_conv(graph.input, 3, (2, 2), (2, 2), "SAME"))
    (convolution,) = (node.op for node in model.nodes if node.op.kind == "convolution")
    assert (convolution.weights.shape, convolution.window.padded) == ((2 * 2 * 3, 1, 1, 4), False)


def test_a_transposed_convolution_whose_output_does_not_fit_its_input_is_refused():
    graph = Graph((1, 8, 8, 4))
    output = graph.transposed_conv(graph.input, 3, (3, 3), (2, 2), "SAME")
    graph.tensors[graph.operators[0][1][0]]["data"][1] = 40
    with pytest.raises(InputError, match=r"TRANSPOSE_CONV that makes .* cannot take inputs of the shapes"):
        graph.model(output)


def test_the_lesser_of_two_tensors_is_refused():
    graph = Graph((1, 4))
    output = graph.operator("MINIMUM", [graph.input, graph.input], graph.like(graph.input, (1, 4)))
    with pytest.raises(InputError, match="one of its operands must be a single constant"):
        graph.model(output)
