"""A .tflite file that cannot be imported gets a message that names the cause."""

import subprocess
import sys
import warnings

import numpy as np
import pytest

from intnn import Model
from intnn.errors import InputError
from intnn.importing.exact import exact_model
from intnn.importing.tflite_file import parse_tflite
from tests.tflite_graphs import CASES, Graph, random_case, some_codes


def applying(name):
    return lambda graph: [graph.operator(name, [graph.input], graph.like(graph.input, (1, 6, 6, 2)))]


def changing(tensor, **facts):
    """A convolution, whose tensors are its input, weights, biases and output."""

    def make(graph):
        output = graph.conv(graph.input, 3, (3, 3))
        graph.tensors[tensor] |= facts
        return [output]

    return make


def many_ops(graph):
    output = graph.input
    for _ in range(513):
        output = graph.unary("RELU6", output)
    return [output]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (applying("RSQRT"), "it uses RSQRT, which intnn does not support"),
        (applying("SPACE_TO_BATCH_ND"), "the SPACE_TO_BATCH_ND that makes"),
        (applying("CUSTOM"), "the custom operator"),
        (applying("GATHER"), "GATHER that makes 'tensor 1': it is supported only where it works out"),
        (lambda graph: [graph.maximum(graph.input, (1, 3))], "the axes that it reduces must lie side by side"),
        (lambda graph: [graph.strided_slice(graph.input, *np.s_[:, 4:2, :, :])], "a tensor has 1 to"),
        (applying("UNIDIRECTIONAL_SEQUENCE_LSTM"), "keeps state between calls, in UNIDIRECTIONAL_SEQUENCE_LSTM"),
        (changing(3, IsVariable=True), "keeps state between calls, in the tensor 'tensor 3'"),
        (changing(0, dtype="int16"), "its input's codes are int16"),
        (changing(1, dtype="int4"), "'tensor 1' is of the type INT4"),
        (changing(0, shape=(1, 3000, 3000, 2)), "a tensor has 1 to 4,194,304 values"),
        (changing(0, shape=(2, 6, 6, 2)), "a batch of 2 images"),
        (changing(0, shape=(1, 6, 6, 5)), r"CONV_2D .* cannot take inputs of the shapes \(1, 6, 6, 5\)"),
        (changing(1, shape=(3, 3, 3, 3)), "damaged: its tensor 'tensor 1' has 54 bytes"),
        (changing(1, zero_points=np.ones(3, np.int64)), "with the zero point 0"),
        (changing(2, data=np.full(3, 2**31 - 1, np.int32)), "layer 1: neuron 1 could overflow"),
        (changing(3, scales=np.float32([0])), "has the scale 0.0"),
        (lambda graph: [graph.conv(graph.input, 2, activation="TANH")], "fused activation TANH"),
        (lambda graph: [graph.conv(graph.input, 2), graph.conv(graph.input, 2)], "1 inputs and 2 outputs"),
        (lambda graph: [graph.conv(graph.resize(graph.input, (1000, 1000)), 4, (15, 15))], "multiply-adds"),
        (many_ops, "1 to 512 ops"),
    ],
)
def test_the_cause_is_named(make, message):
    graph = Graph((1, 6, 6, 2))
    content = graph.file(*make(graph))
    with pytest.raises(InputError, match=message):
        exact_model(parse_tflite(content))


def test_a_cut_file_is_refused():
    graph, output = random_case("convolution", 0)
    content = graph.file(output)
    for length in range(0, len(content) - 8, 7):
        with pytest.raises(InputError, match=r"damaged|not a \.tflite file"):
            exact_model(parse_tflite(content[:length]))


def damage_files(seed, count):
    """Every damaged file is refused, or else gives a model that is saved, loaded and run as any other."""
    warnings.simplefilter("error", RuntimeWarning)
    rng, imported = np.random.default_rng(seed), 0
    files = [graph.file(output) for graph, output in (random_case(case, seed) for case in CASES)]
    for _ in range(count):
        words = np.frombuffer(files[rng.integers(len(files))], np.int32).copy()
        for place in rng.integers(len(words), size=rng.integers(1, 3)):
            flipped = words[place] ^ np.int32(1) << rng.integers(32, dtype=np.int32)
            words[place] = rng.choice([flipped, flipped, rng.integers(-2, 9), 2**31 - 1, 2**16, rng.choice(words)])
        try:
            model = exact_model(parse_tflite(words.tobytes()))
        except InputError:
            continue
        imported += 1
        if model.multiply_adds < 10**5:
            codes = some_codes(model, 2)
            np.testing.assert_array_equal(Model.from_json(model.to_json()).infer(codes), model.reference_outputs(codes))
    assert count / 20 < imported < count * 0.8


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_damaged_files_are_read_within_a_memory_cap(request):
    program = """if True:
        import resource, psutil
        from tests.importing.test_tflite_refusals import damage_files
        damage_files(0, 20)  # This starts NumPy's threads, whose memory should not count.
        cap = psutil.Process().memory_info().vms + 2**29
        resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
        damage_files(1, 1500)
    """
    subprocess.run([sys.executable, "-c", program], cwd=request.config.rootpath, check=True)
