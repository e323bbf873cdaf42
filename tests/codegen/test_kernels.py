"""Every candidate kernel, chosen or not, against the reference arithmetic."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from intnn.codegen.generate import generate
from intnn.codegen.kernels.loops.loop import LoopKernel
from intnn.codegen.kernels.packed import Packed
from intnn.codegen.kernels.split import Split
from intnn.codegen.options import CodeOptions
from intnn.image.board import find_board
from intnn.model.arrays import INT32_MAX
from intnn.model.graph import chain
from intnn.model.model import Model
from intnn.model.scaling import InputScaling
from intnn.schema import Schema
from tests.codegen.forcing import as_c, every_kernel
from tests.codegen.planning import estimate
from tests.codegen.running import check_calls
from tests.networks import corner_codes, models, plain_layer, random_model
from tests.tflite_graphs import ACTIVATIONS, Graph, some_codes

EMULATED = ["cortex-m0", "cortex-m3", "cortex-m4", "arm926"]
ON_QEMU = ["qemu:microbit", "qemu:mps2-an385", "qemu:mps2-an386", "qemu:versatilepb", "cortex-m55"]

# Gives the outputs of the first function, then the number of one that disagrees with it, or 0.
COMPARER = """
#include <stdint.h>
void {name}(const void *input, {type} *output) {{
    static void (*const functions[])(void) = {{{functions}}};
    {type} other[{outputs}];
    output[{outputs}] = 0;
    for (unsigned f = 0; f < sizeof functions / sizeof *functions; f++) {{
        for (int i = 0; i < {outputs}; i++) ((volatile {type} *)other)[i] = 0x5a;
        ((void (*)(const void *, {type} *))functions[f])(input, f ? other : output);
        for (int i = 0; f && i < {outputs}; i++) if (other[i] != output[i]) output[{outputs}] = ({type})f;
    }}
}}
"""


def comparison(model, codes, options, wanted=None):
    functions = every_kernel(model, options, wanted)
    source = "".join(as_c(name, function) for name, function in functions.items())
    expected = model.infer(codes)
    names = {"name": options.name, "functions": ", ".join(functions), "type": f"{expected.dtype}_t"}
    source += COMPARER.format(outputs=expected.shape[1], **names)
    return source, (options.name, codes, np.pad(expected, ((0, 0), (0, 1))))


def model_of(*layers, bits=8):
    inputs = layers[0].inputs
    scaling = InputScaling.between(np.zeros(inputs), np.ones(inputs), bits)
    nodes = chain(replace(layer, bits=min(bits, 12)) for layer in layers)
    return Model(Schema.unnamed(inputs, layers[-1].outputs), scaling, nodes, 1.0, 0.0)


def bare_sums(weights, biases=0):
    """No clamp can hide a wrong lane."""
    return plain_layer("linear", weights, biases)


def strained_cases():
    """Each neuron is driven to both of its proved bounds."""
    random = np.random.default_rng(0)

    def signs(outputs, inputs):
        return np.vstack([np.ones((2, inputs)), -np.ones((2, inputs)), random.choice([-1, 1], (outputs - 4, inputs))])

    full_lane = [*[63] * 4, 5]  # 257 * 255 = 2**16 - 1
    widest = 7 * 127 * 32767
    for model in (
        model_of(bare_sums(signs(7, 5) * full_lane, [0, -32768, 32767, 65535, 1, -1, 10**6])),
        model_of(bare_sums(signs(5, 37) * [*[7] * 36, 5], -30_000)),
        model_of(bare_sums(signs(5, 37) * [*[7] * 36, 6])),  # one step more, so it must spill
        model_of(bare_sums(signs(17, 6) * 127, random.integers(-9999, 9999, 17))),
        model_of(bare_sums(signs(4, 5) * 127, 2**23 - 2**15 - 1000 - 5 * 127 * 255)),  # the most that two digits hold
        model_of(bare_sums(signs(5, 19)), bits=12),
        model_of(bare_sums(signs(5, 7) * 127, [INT32_MAX - widest, 0, widest - 2**31, 0, 0]), bits=15),
        model_of(plain_layer("sigmoid", signs(4, 3), shifts=[30, 0, 3, 24])),  # rounding cannot join the bias
    ):
        yield model, corner_codes(model, 1)
    # Behind a layer that copies its inputs, the same codes reach the kernels that follow a ReLU.
    for layer in (bare_sums(signs(6, 11) * 24), bare_sums(signs(4, 5) * 127), bare_sums(signs(9, 3))):
        yield model_of(plain_layer("relu", np.eye(layer.inputs)), layer), corner_codes(model_of(layer), 1)
    for model in (random_model((3, 18, 2), 20, "sigmoid"), random_model((101, 3), 127)):
        yield model, corner_codes(model, 1)[-6:]


def long_cases():
    """Layers that the loops must cut into chunks, with a last one that is short, and lists both full and empty."""
    random = np.random.default_rng(1)
    for inputs, outputs, max_weight, bits in (
        (131, 33, 1, 8),
        (45, 17, 7, 8),
        (263, 5, 127, 8),
        (5, 261, 2, 8),
        (4, 128, 127, 8),
        (70, 9, 1, 8),
        (44, 19, 127, 8),
        (23, 32, 1, 12),
    ):
        weights = random.integers(-max_weight, max_weight + 1, (outputs, inputs))
        weights[:4] = np.array([[1], [1], [-1], [-1]]) * max_weight
        copier = plain_layer("relu", np.eye(inputs))
        model = model_of(copier, bare_sums(weights, random.integers(-99, 99, outputs)), bits=bits)
        codes = random.integers(0, 2**bits, (4, inputs)) * (random.random((4, inputs)) < 0.5)
        codes[0], codes[1] = 0, 2**bits - 1
        yield model, codes.astype(model.tensors[0].dtype)


@cache
def strained_program(core):
    built = [comparison(*case, CodeOptions(f"case{n}", core)) for n, case in enumerate(strained_cases())]
    return {"kernels.c": "".join(source for source, _ in built)}, [call for _, call in built]


@pytest.mark.parametrize("board", [*EMULATED, *(pytest.param(name, marks=pytest.mark.qemu) for name in ON_QEMU)])
def test_sums_and_lanes_at_their_bounds(board):
    check_calls(board, *strained_program(replace(find_board(board).core, fpu=False)))


@pytest.mark.parametrize("board", ["cortex-m0", "cortex-m3", "cortex-m4"])
def test_loops_over_several_chunks(board):
    def wanted(task, kernel):
        return isinstance(kernel, (LoopKernel, Split) if task.index else Packed)

    core = find_board(board).core
    built = [comparison(*case, CodeOptions(f"case{n}", core), wanted) for n, case in enumerate(long_cases())]
    check_calls(board, {"kernels.c": "".join(source for source, _ in built)}, [call for _, call in built])


@pytest.mark.parametrize("board", [*EMULATED, pytest.param("cortex-m55", marks=pytest.mark.qemu)])
@settings(max_examples=7)
@given(model=models(max_width=18, max_depth=2), optimize=st.sampled_from(["speed", "size"]), slow=st.booleans())
def test_any_model(board, model, optimize, slow):
    options = CodeOptions("any", find_board(board).core, optimize, None, 2 * slow, 32 if slow else 1)
    source, call = comparison(model, corner_codes(model, 4)[-12:], options)
    check_calls(board, {"kernels.c": source}, [call])


@pytest.mark.parametrize("board", [*EMULATED, pytest.param("cortex-m55", marks=pytest.mark.qemu)])
@settings(max_examples=3)
@example(inputs=5, layers=[(19, "RELU", True), (22, "NONE", True)], seed=0, optimize="size")
@given(
    inputs=st.integers(1, 18),
    layers=st.lists(st.tuples(st.integers(1, 18), st.sampled_from(ACTIVATIONS), st.booleans()), min_size=1, max_size=2),
    seed=st.integers(0, 2**32),
    optimize=st.sampled_from(["speed", "size"]),
)
def test_any_imported_layers(board, inputs, layers, seed, optimize):
    graph = Graph((1, inputs), seed)
    output = graph.input
    for outputs, activation, per_channel in layers:
        output = graph.dense(output, outputs, activation, per_channel)
    weights = graph.tensors[graph.input + 1]["data"]
    weights[0, 0] = -128 if seed % 2 else weights[0, 0]  # TFLite's converter never writes this, but others do.
    model = graph.model(output)
    source, call = comparison(model, some_codes(model), CodeOptions("any", find_board(board).core, optimize))
    check_calls(board, {"kernels.c": source}, [call])


@pytest.mark.parametrize("board", ["cortex-m0", "cortex-m3", "cortex-m4"])
def test_a_layer_is_split_to_use_up_the_flash(board):
    model = random_model((48, 32, 3), 1)
    options = CodeOptions("m", find_board(board).core)
    small, quick = (estimate(model, replace(options, optimize=goal)) for goal in ("size", "speed"))
    code = generate(model, replace(options, max_flash=quick.flash - 300))
    assert " neurons, then " in code.plan.layers[0].kernel
    assert quick.cycles < code.plan.cycles < small.cycles / 2
    codes = corner_codes(model, 4)[-12:]
    check_calls(board, code.files, [("m_infer", codes, model.infer(codes))])


@pytest.mark.parametrize("board", ["cortex-m0", "cortex-m3", "cortex-m4"])
def test_imported_layers_take_several_rows_and_the_least_weight(board):
    graph = Graph((1, 3, 21))
    hidden = graph.dense(graph.input, 18, "RELU", keep_axes=True)
    output = graph.dense(hidden, 17, keep_axes=True)
    for tensor in graph.tensors:
        if tensor["dtype"] == "int8" and tensor["data"] is not None:
            tensor["data"][::2, ::3] = -128
    model = graph.model(output)
    code, codes = generate(model, CodeOptions("m", find_board(board).core)), some_codes(model)
    assert "portable" not in code.plan.layers[-1].kernel
    check_calls(board, code.files, [("m_infer", codes, model.reference_outputs(codes))])


@pytest.mark.parametrize("board", ["cortex-m0", "cortex-m3", "cortex-m4"])
def test_an_imported_layer_with_many_inputs_needs_little_stack(board):
    graph = Graph((1, 1031))
    model = graph.model(graph.dense(graph.input, 5))
    options, codes = CodeOptions("m", find_board(board).core), some_codes(model)
    source, call = comparison(model, codes, options, lambda task, kernel: isinstance(kernel, (LoopKernel, Split)))
    check_calls(board, {"kernels.c": source}, [call])
    plan = estimate(model, replace(options, max_ram=700))
    assert plan.cycles < (3 if options.core.simd else 8) * 1031 * 5
