"""What a stream costs on the emulated cores, and whether the generator's figures hold."""

import pytest

from intnn.bench.firmware import FirmwareOptions, build_firmware
from intnn.bench.run import BenchOptions, bench_board
from intnn.codegen.generate import generate
from intnn.codegen.options import CodeOptions
from intnn.codegen.plan import OverBudgetError
from intnn.codegen.stream.source import StreamAssembly
from intnn.cores.core import find_core
from intnn.cores.timing import Timing
from intnn.image.board import find_board
from intnn.signal.examples import made_up_recording
from intnn.signal.schedule import Schedule
from tests.streams import front_end_of, model_behind

MOTION = front_end_of("mean peaks octaves shape turn bands16", 6, 128, 64)
SPEECH = front_end_of("centred_slices", 1, 4096, 4096)
UNEVEN = front_end_of("peaks octaves together bands8", 3, 100, 37)


def model_of(front_end):
    return model_behind(front_end, made_up_recording(front_end, 3))


@pytest.mark.parametrize(
    ("front_end", "core", "cycles"),
    [
        (MOTION, "cortex-m0", [1075, 1838]),
        (MOTION, "cortex-m4", [818, 1167]),
        (SPEECH, "cortex-m0", [3363]),
        (SPEECH, "cortex-m4", [2196]),
    ],
)
def test_the_cycles_of_the_assembly_for_a_full_buffer(front_end, core, cycles):
    assembly = StreamAssembly.of(Schedule(front_end), Timing(find_core(core)), "model")
    assert [function.cycles for function in assembly.workers] == cycles


@pytest.mark.parametrize(
    ("front_end", "board_name", "optimize", "readings", "usual_push"),
    [
        (MOTION, "cortex-m0", "speed", "integers", 88),
        (MOTION, "cortex-m4", "speed", "floats", 110),
        (UNEVEN, "cortex-m4", "speed", "integers", 40),
        (UNEVEN, "cortex-m0", "size", "floats", None),
    ],
)
def test_the_estimates_are_near_and_the_bounds_hold(front_end, board_name, optimize, readings, usual_push):
    model, board = model_of(front_end), find_board(board_name)
    # With Clang, the bound on flash holds only under a budget.
    options = FirmwareOptions(optimize, max_flash=2**20, float_twin=False, readings=readings)
    run = bench_board(model, board, BenchOptions(vectors=4, firmware=options))
    code = build_firmware(model, board, options).code
    assert run.mismatches == 0
    assert run.call.median == pytest.approx(code.call.cycles, rel=0.2)
    assert run.stream.push.max == pytest.approx(code.slowest_push.cycles, rel=0.3)
    assert run.call.max <= code.call.worst_cycles
    assert run.stream.push.max <= code.slowest_push.worst_cycles
    assert run.call.flash <= code.call.flash
    assert run.call.ram <= code.call.ram <= 4096
    if usual_push:  # This includes the caller's few instructions, which differ between compilers.
        assert run.stream.push.median == pytest.approx(usual_push, abs=12)


def test_under_a_budget_the_bound_on_flash_holds_for_clang(monkeypatch):
    monkeypatch.setenv("INTNN_TOOLCHAIN", "zig")
    model, board = model_of(MOTION), find_board("cortex-m0")
    options = FirmwareOptions(max_flash=2**20, float_twin=False, readings="integers")
    run = bench_board(model, board, BenchOptions(vectors=2, firmware=options))
    assert run.call.flash <= build_firmware(model, board, options).code.call.flash


def test_budgets_cover_the_front_end():
    model, options = model_of(MOTION), {"core": find_core("cortex-m0"), "readings": "integers"}
    smallest = generate(model, CodeOptions(optimize="size", **options)).call
    assert generate(model, CodeOptions(max_flash=smallest.flash + 200, **options)).call.flash <= smallest.flash + 200
    with pytest.raises(OverBudgetError, match=r"model_push needs .* RAM"):
        generate(model, CodeOptions(max_ram=Schedule(MOTION).state_bytes, **options))
