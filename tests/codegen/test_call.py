"""Budgets and figures for the whole call, held against linked images."""

from dataclasses import replace

import numpy as np
import pytest

from intnn.codegen.generate import generate
from intnn.codegen.options import CodeOptions
from intnn.codegen.plan import OverBudgetError
from intnn.cores.core import CORES
from intnn.image.board import find_board
from intnn.image.build import build_image, footprint
from intnn.image.program import Job, Program
from intnn.model.vectors import as_whole_numbers
from intnn.targets.start import start
from tests.networks import corner_readings, random_model, with_curves, with_target_curves

CLASSIFIER = random_model((12, 6, 5), 20, classes=True)
REGRESSION = random_model((3, 4, 2), 127, "tanh", 12)
M0 = CodeOptions("m", CORES["cortex-m0"], readings="floats")


def smallest(model, options, **budget):
    with pytest.raises(OverBudgetError) as refusal:
        generate(model, replace(options, **budget))
    return refusal.value


def measured(model, options, board):
    """The code, and the flash, the stack and the most cycles that its call takes on the board."""
    code, readings = generate(model, options), corner_readings(model, 8)
    reading = "float" if options.readings == "floats" else "int32_t"
    if model.schema.labels:
        body, answer = f"*answer = {code.call.name}(readings)", "int"
    else:
        body, answer = f"{code.call.name}(readings, answer)", reading
    caller = f'#include "m.h"\nvoid call(const {reading} *readings, {answer} *answer) {{ {body}; }}\n'
    program = Program(code.files | {"call.c": caller}, (Job("call", readings[0].nbytes, 4 * model.shape[-1]),))
    with start(build_image(program, find_board(board))) as device:
        results = device.run(0, (readings if reading == "float" else as_whole_numbers(readings)).view(np.uint8))
    flash = footprint(program, code.call.name if model.schema.labels else "call", find_board(board)).flash
    return code, flash, results.stack_bytes, results.counts.max()


@pytest.mark.parametrize("toolchain", [pytest.param("gcc", marks=pytest.mark.gcc), "zig"])
@pytest.mark.parametrize(
    ("model", "board", "tuned", "optimize", "readings"),
    [
        (CLASSIFIER, "cortex-m0", True, "speed", "floats"),
        (with_curves(CLASSIFIER), "cortex-m0", True, "speed", "floats"),
        (with_curves(CLASSIFIER), "arm926", False, "size", "integers"),
        (CLASSIFIER, "arm926", False, "speed", "integers"),
        (REGRESSION, "cortex-m0", True, "size", "integers"),
        (with_target_curves(REGRESSION), "cortex-m0", True, "size", "integers"),
        (REGRESSION, "cortex-m3", True, "speed", "floats"),
    ],
)
def test_the_tightest_budget_that_is_accepted_holds(model, board, tuned, optimize, readings, toolchain, monkeypatch):
    monkeypatch.setenv("INTNN_TOOLCHAIN", toolchain)
    options = CodeOptions("m", CORES[board] if tuned else None, optimize, readings=readings)
    budget = smallest(model, options, max_flash=1).needed
    code, flash, stack, cycles = measured(model, replace(options, max_flash=budget), board)
    assert 0.55 * budget < flash <= code.call.flash <= budget
    assert stack <= code.call.ram
    assert cycles <= code.call.worst_cycles or not tuned
    assert smallest(model, options, max_flash=budget - 1).needed == budget


@pytest.mark.gcc
@pytest.mark.parametrize(("shape", "activation"), [((23,) * 7, "tanh"), ((303, 259, 3), "relu")])
def test_the_portable_bound_holds_for_deep_and_wide_networks(shape, activation, monkeypatch):
    """Loops whose lengths leave a remainder, in ARM instructions, make the largest code."""
    monkeypatch.setenv("INTNN_TOOLCHAIN", "gcc")
    code = generate(random_model(shape, 127, activation, 12), CodeOptions(max_flash=10**6))
    program = Program(code.files, (Job("model_infer", 4, 4),))
    assert footprint(program, "model_infer", find_board("arm926")).flash <= code.call.flash


def test_a_budget_that_holds_only_the_network_is_refused_for_the_call():
    budget = generate(REGRESSION, replace(M0, readings="codes")).call.flash
    assert generate(REGRESSION, replace(M0, readings="codes", max_flash=budget)).call.name == "m_infer"
    assert str(smallest(REGRESSION, M0, max_flash=budget)).startswith("m_predict_floats needs")


def test_a_tight_budget_moves_the_scaling_of_many_inputs_into_tables():
    model, options = random_model((200, 2), 1, classes=True), replace(M0, readings="integers")
    roomy = generate(model, options).call
    tight = generate(model, replace(options, max_flash=roomy.flash // 2)).call
    assert tight.flash <= roomy.flash // 2
    assert tight.cycles > roomy.cycles


def test_export_and_inspect_give_the_same_figures_for_the_call(cli):
    CLASSIFIER.save("m.json")
    call = cli("inspect m.json --core cortex-m4 --readings integers --json").json
    network = cli("inspect m.json --core cortex-m4 --readings codes --json").json
    assert all(call[key] > network[key] for key in ("cycles", "worst_cycles", "flash", "ram"))
    export = "export m.json -o out --core cortex-m4 --readings integers"
    said = cli(f"{export} --max-ram {call['ram']}").err
    assert f"model_classify_integers: about {call['cycles']:,} modelled cycles (the mean on " in said
    assert f"), {call['flash']:,} bytes of flash" in said
    refused = cli(f"{export} --max-ram 40")
    assert (refused.status, "bytes of RAM" in refused.err) == (2, True)
