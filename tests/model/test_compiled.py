import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from intnn import native
from intnn.model import reference
from intnn.model.compiled import CompiledModel
from tests.networks import corner_codes, corner_readings, models, random_model
from tests.tflite_graphs import Graph, every_case, some_codes


def at_every_level(model):
    for level in native.vector_levels():
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("INTNN_VECTOR_LEVEL", level)
            compiled = CompiledModel(model.scaling, model.nodes)
        yield compiled


@given(models(), st.integers(0, 150))
def test_inference_equals_the_reference(model, rows):
    codes = corner_codes(model, rows)
    expected = reference.infer(model.nodes, codes)
    for compiled in at_every_level(model):
        np.testing.assert_array_equal(compiled.infer(codes), expected, strict=True)
        np.testing.assert_array_equal(compiled.infer(codes[-1]), expected[-1], strict=True)


@given(models(max_width=40, max_depth=1))
def test_scaling_equals_the_reference(model):
    floats = corner_readings(model)
    doubles = np.vstack([floats[:34].astype(np.float64) * (1 + 1e-9), np.full(model.shape[0], 1e300)])
    whole = np.vstack([floats[:34].astype(np.int64), np.full(model.shape[0], -(2**63))])
    for compiled in at_every_level(model):
        for readings in (floats, doubles, whole, whole.astype(np.uint16), floats[0], np.asfortranarray(floats)[::2]):
            expected = reference.quantize(model.scaling, readings)
            np.testing.assert_array_equal(compiled.quantize(readings), expected, strict=True)


def check_graph(model, codes):
    expected = model.reference_outputs(codes)
    for compiled in at_every_level(model):
        np.testing.assert_array_equal(compiled.infer(codes), expected, strict=True)
    return expected


@pytest.mark.parametrize("seed", range(4))
def test_graphs_equal_the_reference(seed):
    graph, output = every_case(seed)
    model = graph.model(output)
    check_graph(model, some_codes(model))


@pytest.mark.parametrize(("channels", "outputs", "groups"), [(3, 17, 1), (6, 40, 2), (35, 35, 35), (4, 12, 4)])
def test_a_convolution_of_several_strips_and_ragged_bands(channels, outputs, groups):
    graph = Graph((1, 13, 23, channels))
    options = {"stride": (1, 2), "dilation": (2, 1), "groups": groups, "depthwise": groups == channels}
    model = graph.model(graph.conv(graph.input, outputs, (3, 2), **options))
    check_graph(model, some_codes(model))


def test_a_convolutions_sum_is_exact_far_past_what_a_float_holds():
    """The bias cancels all but a few units of the sum, and each unit is a step of the output."""
    graph = Graph((1, 1, 1, 3001))
    output = graph.conv(graph.input, 1)
    image, weights, biases, result = graph.tensors
    weights["data"][...], biases["data"][...] = 127, -127 * 255 * 3001 + 5
    image["zero_points"][...], result["zero_points"][...] = -128, 0
    result["scales"] = image["scales"] * weights["scales"]
    assert check_graph(graph.model(output), np.full((1, 3001), 127, np.int8)).tolist() == [[5]]


def test_no_rows_give_no_predictions():
    assert random_model((3, 4, 2)).predict(np.empty((0, 3))).shape == (0, 2)


def test_a_used_model_can_be_pickled():
    model = random_model((5, 7, 3), activation="tanh", bits=12)
    readings = corner_readings(model)
    expected = model.predict(readings)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(readings), expected)


def test_threads_can_share_a_model():
    model = random_model((9, 30, 4))
    batches = [corner_codes(model, 5000, seed) for seed in range(8)]
    with ThreadPoolExecutor(4) as pool:
        for codes, outputs in zip(batches, pool.map(model.infer, batches), strict=True):
            np.testing.assert_array_equal(outputs, reference.infer(model.nodes, codes))


def test_many_rows_go_in_parts_that_need_little_memory():
    model = random_model((20, 1000, 1))
    readings = corner_readings(model, 60_000).astype(np.float64)
    tracemalloc.start()
    raw = model.infer(model.quantize(readings))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < readings.nbytes / 2
    expected = reference.infer(model.nodes, reference.quantize(model.scaling, readings[::97]))
    np.testing.assert_array_equal(raw[::97], expected)


def test_many_rows_of_a_graph_keep_their_order_across_threads():
    graph = Graph((1, 16, 16, 16))
    model = graph.model(graph.conv(graph.input, 32, (3, 3)))
    codes = some_codes(model, 301)
    np.testing.assert_array_equal(model.infer(codes), [model.infer(row) for row in codes], strict=True)
