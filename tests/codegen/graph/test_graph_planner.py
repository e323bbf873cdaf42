"""Whole graphs in tuned code: exact, and within their budgets as linked and run."""

import re

import numpy as np
import pytest

from intnn.bench.firmware import for_board
from intnn.codegen.generate import generate
from intnn.codegen.options import CodeOptions
from intnn.codegen.plan import OverBudgetError
from intnn.image.board import find_board
from intnn.image.build import footprint
from intnn.image.program import Job, Program
from tests.codegen.planning import estimate
from tests.codegen.running import check_calls
from tests.small_graphs import odd_channels, six_axes_first
from tests.tflite_graphs import Graph, every_case, random_network, some_codes


def options_for(board, **options):
    return for_board(CodeOptions(**options), find_board(board))


def run_within_plan(model, board, **options):
    code, codes = generate(model, options_for(board, **options)), some_codes(model, 3)
    expected = model.reference_outputs(codes)
    (result,) = check_calls(board, code.files, [("model_infer", codes, expected)])
    program = Program(code.files, (Job("model_infer", codes[0].nbytes, expected[0].nbytes),))
    assert footprint(program, "model_infer", find_board(board)).flash <= code.plan.flash + code.plan.code_in_ram
    assert result.stack_bytes <= code.plan.ram
    assert result.counts.max() <= code.plan.worst_cycles
    return code, result


def bottleneck(seed=0, height=17):
    """Its middle tensors are far larger than its ends, as in MobileNetV2."""
    graph = Graph((1, height, 10, 3), seed)
    image = graph.conv(graph.input, 24, (3, 3), activation="RELU")
    image = graph.depthwise(graph.pad(image, [(0, 0), (1, 1), (1, 1), (0, 0)]), padding="VALID", activation="RELU")
    image = graph.pool(graph.conv(image, 21), "MAX", (3, 2), graph.choose((2, 2), (4, 1)), "SAME")
    return graph.model(graph.dense(graph.conv(image, 3, (2, 1)), 4))


@pytest.fixture(scope="module")
def network():
    graph, output = random_network(1, (1, 16, 12, 3))
    return graph.model(output)


def test_every_op_in_one_graph():
    graph, output = every_case(3)
    run_within_plan(graph.model(output), "cortex-m4")


def test_inspect_claims_no_bound_for_portable_c(cli):
    graph = Graph((1, 4, 4, 6))
    graph.model(graph.unary("TANH", graph.conv(graph.input, 9, groups=3))).save("m.json")
    assert "The slowest path" in cli("inspect m.json --core cortex-m4").out
    assert "The slowest path" not in cli("inspect m.json --core cortex-m0").out


def test_the_plan_foretells_the_cycles_on_a_chip(network):
    code, result = run_within_plan(network, "stm32l4r5")
    assert code.plan.cycles == pytest.approx(np.median(result.counts), rel=0.1)


@pytest.mark.parametrize(("option", "memory"), [("max_flash", "flash"), ("max_ram", "RAM")])
def test_the_least_budget_that_is_asked_for_is_enough(network, option, memory):
    with pytest.raises(OverBudgetError, match=memory) as refusal:
        estimate(network, options_for("cortex-m4", **{option: 100}))
    plan = run_within_plan(network, "cortex-m4", **{option: refusal.value.needed})[0].plan
    assert getattr(plan, memory.lower()) <= refusal.value.needed
    assert plan.cycles > estimate(network, options_for("cortex-m4")).cycles


def test_code_in_ram_counts_against_the_budget(network):
    in_ram = estimate(network, options_for("cortex-m4", code_in="ram"))
    assert in_ram.code_in_ram > 1000
    limit = in_ram.ram + in_ram.code_in_ram - 1
    tighter = estimate(network, options_for("cortex-m4", code_in="ram", max_ram=limit))
    assert tighter.ram + tighter.code_in_ram <= limit


@pytest.mark.parametrize(("seed", "height"), [(0, 33), (1, 40), (2, 38)])
def test_fused_layers_need_less_than_the_tensors_between_them(seed, height):
    model = bottleneck(seed, height)
    largest = max(tensor.nbytes for tensor in model.tensors)
    plan = run_within_plan(model, "cortex-m4", max_ram=largest - 500)[0].plan
    assert any("layers fused" in layer.kernel for layer in plan.layers)
    assert plan.cycles < 1.6 * estimate(model, options_for("cortex-m4")).cycles


@pytest.mark.parametrize("portable", [False, True])
def test_the_header_gives_each_build_its_own_arena(portable):
    model = bottleneck(height=33)
    files = generate(model, options_for("cortex-m4", max_ram=7000)).files
    tuned_bytes, portable_bytes = map(int, re.findall(r"#define model_ARENA_BYTES (\d+)", files["model.h"]))
    assert tuned_bytes < 7000 < portable_bytes
    files["model.h"] = "#define model_PORTABLE\n" * portable + files["model.h"]
    files["main.c"] = """#include "model.h"
        void guarded(const int8_t *input, int8_t *output)
        {
            volatile char memory[1 + model_ARENA_BYTES + 1];
            memory[0] = memory[sizeof memory - 1] = 77;
            model_infer_in((void *)(uintptr_t)&memory[1], input, output);
            output[0] += (memory[0] != 77) + (memory[sizeof memory - 1] != 77);
        }
    """
    codes = some_codes(model, 2)
    check_calls("cortex-m4", files, [("guarded", codes, model.reference_outputs(codes))])


@pytest.mark.parametrize("board", ["cortex-m0", "cortex-m3", "cortex-m4"])
@pytest.mark.parametrize("make", [six_axes_first, odd_channels])
def test_small_graphs_of_awkward_shapes_are_tuned_throughout(make, board):
    graph, output = make()
    code, result = run_within_plan(graph.model(output), board)
    assert "portable C" not in {layer.kernel for layer in code.plan.layers}
    assert result.counts[-1] == pytest.approx(code.plan.cycles, rel=0.25)
