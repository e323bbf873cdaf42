from dataclasses import replace

import numpy as np
import pytest

from intnn.codegen.generate import generate
from intnn.codegen.lowering import lower
from intnn.codegen.options import CodeOptions
from intnn.codegen.planner import Planner, Room
from intnn.cores.core import CORES
from intnn.errors import InputError
from intnn.image.board import find_board
from intnn.image.build import footprint
from intnn.image.program import Job, Program
from intnn.model.graph import chain
from tests.codegen.planning import estimate
from tests.codegen.running import check_calls
from tests.networks import corner_codes, plain_layer, random_model

M0 = CodeOptions(core=CORES["cortex-m0"])


def with_dead_units(model):
    """Input 0 is unused, hidden unit 1 is read by nothing, 2 reads nothing, and 3 can never turn on."""
    first, second = model.layers
    weights, biases, next_weights = first.weights.copy(), first.biases.copy(), second.weights.copy()
    weights[:, 0] = weights[2] = next_weights[:, 1] = 0
    biases[2:4] = 500, -(10**6)
    return replace(
        model, nodes=chain([replace(first, weights=weights, biases=biases), replace(second, weights=next_weights)])
    )


@pytest.mark.parametrize("core", ["cortex-m0", "cortex-m3", "cortex-m4", "arm926"])
@pytest.mark.parametrize("optimize", ["speed", "size"])
def test_the_plan_foretells_cycles_and_bounds_memory(core, optimize):
    model = random_model((41, 30, 7), 7, "sigmoid")  # with no ReLU, hardly any cycles depend on the data
    code, codes = generate(model, CodeOptions("m", CORES[core], optimize)), corner_codes(model, 4)[-4:]
    (results,) = check_calls(core, code.files, [("m_infer", codes, model.infer(codes))])
    flash = footprint(Program(code.files, (Job("m_infer", 41, 28),)), "m_infer", find_board(core)).flash
    assert results.counts.mean() == pytest.approx(code.plan.cycles, rel=0.06)  # loads overlap only within a page
    assert 0.95 * code.plan.flash <= flash <= code.plan.flash
    assert results.stack_bytes <= code.plan.ram


@pytest.mark.parametrize("core", ["cortex-m0", "cortex-m4", "arm926"])
@pytest.mark.parametrize("optimize", ["speed", "size"])
def test_the_plan_foretells_the_stalls_for_code_and_weights(core, optimize, tmp_path):
    board = tmp_path / "slow.toml"
    board.write_text(f'based_on = "{core}"\nwait_states = 3')
    model = random_model((41, 30, 7), 127, "sigmoid")
    code, codes = generate(model, CodeOptions("m", CORES[core], optimize, wait_states=3)), corner_codes(model, 4)[-4:]
    (results,) = check_calls(str(board), code.files, [("m_infer", codes, model.infer(codes))])
    assert results.counts.mean() == pytest.approx(code.plan.cycles, rel=0.1)  # Thumb-2 sizes are upper bounds


def test_zeros_are_skipped_and_the_worst_case_is_foretold():
    _, second = random_model((2, 40, 20), plain=True).layers
    layers = plain_layer("relu", np.ones((40, 2)), shifts=1), second
    model = replace(random_model((2, 40, 20)), nodes=chain(layers))
    code, codes = generate(model, CodeOptions(core=CORES["cortex-m3"])), np.uint8([[0, 0], [9, 9]])
    (results,) = check_calls("cortex-m3", code.files, [("model_infer", codes, model.infer(codes))])
    assert (
        results.counts[0] < code.plan.cycles < results.counts[1] <= code.plan.worst_cycles <= 1.04 * results.counts[1]
    )


def test_less_flash_costs_cycles_until_nothing_fits():
    model = random_model((30, 24, 6))
    fastest, smallest = estimate(model, M0), estimate(model, replace(M0, optimize="size"))
    limits = [fastest.flash, fastest.flash * 3 // 4, smallest.flash]
    plans = [estimate(model, replace(M0, max_flash=limit)) for limit in limits]
    assert all(plan.flash <= limit for plan, limit in zip(plans, limits, strict=True))
    assert fastest.cycles == plans[0].cycles < plans[1].cycles < plans[2].cycles
    assert smallest.flash < sum(layer.weights.size for layer in model.layers)
    for options in (M0, CodeOptions()):
        with pytest.raises(InputError, match="bytes of flash at its smallest, and has 300"):
            estimate(model, replace(options, max_flash=300))


def test_a_slow_multiplier_is_not_used():
    def mnemonics(options):
        _, function = Planner(lower(random_model((20, 10, 2), 127)).stages, options.target, "speed").plan(Room())
        return {instruction.mnemonic for block in function.blocks for instruction in block.instructions}

    assert "muls" in mnemonics(M0) - mnemonics(replace(M0, multiply_cycles=32))


def test_less_ram_costs_cycles():
    stages, options = lower(random_model((20, 24, 6), 127)).stages, CodeOptions(core=CORES["cortex-m4"])
    planner = Planner(stages, options.target, "speed")
    fastest, leanest = (planner.plan(room)[0] for room in (Room(), Room(ram=1)))
    assert leanest.ram < fastest.ram
    for limit in (fastest.ram - 1, leanest.ram):
        plan, _ = planner.plan(Room(ram=limit))
        assert plan.ram <= limit
        assert plan.cycles >= fastest.cycles


def test_wait_states_favour_fewer_fetches():
    model, options = random_model((30, 10, 2), 7), CodeOptions(core=CORES["cortex-m4"])
    quick, slow = (estimate(model, replace(options, wait_states=count)) for count in (0, 5))
    assert slow.cycles > quick.cycles
    assert slow.flash < quick.flash
    assert [layer.kernel for layer in slow.layers] != [layer.kernel for layer in quick.layers]


@pytest.mark.parametrize("board", ["host", "cortex-m0"])
def test_dead_units_and_unused_inputs_are_removed(board):
    sparse = with_dead_units(random_model((6, 8, 5), 20))
    empty = replace(sparse, nodes=chain(replace(layer, weights=0 * layer.weights) for layer in sparse.layers))
    sources, calls, shapes = {}, [], []
    for name, model in (("sparse", sparse), ("empty", empty)):
        code, codes = generate(model, CodeOptions(name, CORES.get(board))), corner_codes(model)
        sources |= code.files
        calls.append((f"{name}_infer", codes, model.infer(codes)))
        shapes.append([(layer.inputs, layer.outputs) for layer in code.plan.layers])
    check_calls(board, sources, calls)
    assert shapes == [[(5, 5), (5, 5)], [(0, 1), (0, 5)]]


def test_arrays_beyond_the_reach_of_short_offsets():
    model = random_model((2, 600, 3, 300), 3, bits=12, plain=True)
    codes = corner_codes(model, 2)[-2:]
    options = replace(M0, name="fast"), replace(M0, name="small", optimize="size")
    sources = {name: text for option in options for name, text in generate(model, option).files.items()}
    check_calls("cortex-m0", sources, [(f"{option.name}_infer", codes, model.infer(codes)) for option in options])


def test_inspect(cli):
    model = with_dead_units(random_model((6, 8, 5), 20))
    model.save("model.json")
    report = cli("inspect model.json --core cortex-m0 --wait-states 0 --readings codes --json").json
    first = report["layers"][0]
    assert (report["cycles"], report["counter"]) == (estimate(model, M0).cycles, "modelled cycles")
    assert (first["unused_inputs"], first["dead_units"], first["output_bounds"]) == (1, 3, [0, 255])
    assert first["zero_share"] == np.mean(model.layers[0].weights == 0)
    assert first["sum_bounds"][0] < -(10**6)
    assert first["kernel"] in cli("inspect model.json --core cortex-m0 --wait-states 0 --readings codes").out
    assert cli("inspect model.json --core z80").status == 2
