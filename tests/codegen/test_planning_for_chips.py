"""Planning for real flash: what is foretold, what is bounded, and what the budgets do."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from intnn.bench.firmware import FirmwareOptions, build_firmware, for_board
from intnn.codegen.generate import generate
from intnn.codegen.lowering import lower
from intnn.codegen.options import CodeOptions
from intnn.codegen.planner import Planner, Room
from intnn.codegen.scaling import tuned_scaling
from intnn.cores.core import CORES
from intnn.errors import InputError
from intnn.image.board import find_board
from tests.codegen.forcing import as_c, every_kernel
from tests.codegen.planning import estimate
from tests.codegen.running import check_calls
from tests.networks import corner_codes, corner_readings, random_model

CHIPS = ["stm32f103", "stm32f407", "stm32l4r5", "stm32g0b1", "samd21", "rp2040", "nrf52840"]


def options_for(board, **choices):
    return for_board(CodeOptions("m", **choices), find_board(board))


def counts_of(board, model, code):
    codes = corner_codes(model, 8)[-8:]
    return check_calls(board, code.files, [("m_infer", codes, model.infer(codes))])[0].counts


@pytest.mark.parametrize("chip", CHIPS)
def test_the_plan_foretells_the_warm_cycles(chip):
    model = random_model((40, 24, 6), 20, plain=True)
    for optimize in ("speed", "size"):
        code = generate(model, options_for(chip, optimize=optimize))
        assert counts_of(chip, model, code).mean() == pytest.approx(code.plan.cycles, rel=0.1)


@pytest.mark.parametrize("chip", CHIPS)
def test_no_kernel_passes_its_slowest_path_even_with_empty_caches(chip):
    model, options = random_model((9, 16, 8), 7, seed=CHIPS.index(chip)), options_for(chip)
    functions, codes, readings = every_kernel(model, options), corner_codes(model, 1), corner_readings(model, 2)
    calls = [(name, codes, model.infer(codes)) for name in functions]
    functions["scale"] = tuned_scaling(model.scaling, options.timing)["scale_floats"]
    calls.append(("scale", readings, model.quantize(readings)))
    source = "".join(as_c(name, function) for name, function in functions.items())
    results = check_calls(chip, {"m.c": source}, calls, cold=True)
    for (name, function), result in zip(functions.items(), results, strict=True):
        assert result.counts.max() <= function.worst_cycles, name


@settings(max_examples=3)
@given(
    board=st.sampled_from([*CHIPS, "cortex-m3"]),
    shape=st.lists(st.integers(4, 40), min_size=3, max_size=4),
    max_weight=st.sampled_from([1, 7, 127]),
)
def test_more_flash_never_gives_slower_code(board, shape, max_weight):
    stages, target = lower(random_model(shape, max_weight)).stages, options_for(board).target
    planner, (small, _) = Planner(stages, target, "speed"), Planner(stages, target, "size").plan(Room())
    limits = np.geomspace(small.flash, planner.plan(Room())[0].flash, 8).round()
    plans = [planner.plan(Room(flash=limit))[0] for limit in sorted(limits)]
    assert all(plan.flash <= limit for plan, limit in zip(plans, sorted(limits), strict=True))
    cycles = [small.cycles, *(plan.cycles for plan in plans)]
    assert cycles == sorted(cycles, reverse=True)


def test_code_for_the_rp2040_stays_in_its_cache():
    model = random_model((80, 64, 10), 127, plain=True)
    for_ideal_memory = generate(model, CodeOptions("m", CORES["cortex-m0plus"]))
    assert for_ideal_memory.plan.flash > 2 * 16 * 1024
    slow = counts_of("rp2040", model, for_ideal_memory).mean()
    for options in (options_for("rp2040"), CodeOptions("m", CORES["cortex-m0plus"], wait_states=None)):
        code = generate(model, options)
        assert code.plan.flash <= 16 * 1024
        assert 10 * counts_of("rp2040", model, code).mean() < slow


def test_gaps_keep_some_weights_in_a_cache_that_cannot_hold_them_all():
    model = random_model((301, 83, 3), 127, plain=True)
    spaced, tight = (generate(model, options_for("rp2040", max_flash=limit)) for limit in (None, 30_000))
    assert "spaced" in str(spaced.plan.layers)
    counts = counts_of("rp2040", model, spaced)
    assert counts.mean() < 0.9 * counts_of("rp2040", model, tight).mean()
    assert counts.mean() == pytest.approx(spaced.plan.cycles, rel=0.1)
    assert counts.max() <= spaced.plan.worst_cycles


def test_the_scaling_and_the_network_share_the_rp2040s_cache():
    """The network's fastest code would fit the cache by itself."""
    model = random_model((64, 32, 10), 127, classes=True)
    code, readings = generate(model, options_for("rp2040", readings="floats")), corner_readings(model, 1)[:1]
    caller = '#include "m.h"\nvoid whole(const float *readings, int *answer) { *answer = m_classify_floats(readings); }'
    calls = [("whole", readings, model.classify(readings).astype(np.int32)[:, None])]
    (results,) = check_calls("rp2040", code.files | {"caller.c": caller}, calls)
    assert results.counts.max() < 1.2 * code.call.cycles


def board_of(folder, chip, flash_bytes):
    (file := Path(folder, "small.toml")).write_text(f'based_on = "{chip}"\nflash.size = {flash_bytes}')
    return str(file)


@pytest.mark.parametrize("readings", ["floats", "codes"])
def test_export_writes_what_bench_runs_and_it_fits_the_chip(readings, cli):
    model, board = random_model((40, 30, 6), 127, classes=True), board_of(".", "stm32f103", 12 * 1024)
    assert estimate(model, options_for("stm32f103")).flash > 6 * 1024
    model.save("m.json")
    assert "of the flash" in cli(f"export m.json -o out --board {board} --readings {readings}").err
    firmware = build_firmware(model, find_board(board), FirmwareOptions(readings=readings))
    assert Path("out/model.c").read_text(encoding="utf-8").startswith(firmware.code.files["model.c"])


def test_a_network_that_barely_fits_is_taken_and_one_that_cannot_is_refused(tmp_path):
    model = random_model((60, 50, 6), 127)
    assert estimate(model, options_for(board_of(tmp_path, "stm32g0b1", 4608))).flash <= 4608
    with pytest.raises(InputError, match="bytes of flash at its smallest, and has 2,048"):
        estimate(model, options_for(board_of(tmp_path, "stm32g0b1", 2048)))


def test_a_core_alone_leaves_room_in_the_smallest_chip_that_a_library_would_fit():
    model, options = random_model((100, 50, 10), 127, plain=True), CodeOptions(core=CORES["cortex-m3"])
    assert estimate(model, replace(options, wait_states=None)).flash < 24 * 1024 < estimate(model, options).flash


def test_a_chip_that_a_library_would_fill_to_the_brim_is_not_the_users():
    target = CodeOptions(core=CORES["cortex-m0"], wait_states=None).target
    roomy, brimming = (target.usual_flash(random_model((inputs, 100), 127)) for inputs in (280, 300))
    assert roomy < 32 * 1024 < 40 * 1024 < brimming


def test_a_block_that_divides_the_layer_keeps_its_code_in_a_small_cache():
    model = random_model((26, 14, 2), 127, plain=True)
    plan = estimate(model, CodeOptions(core=CORES["cortex-m4"], wait_states=None))
    assert plan.layers[0].kernel.endswith("weights, looped blocks of 7")
    assert plan.on_chips["stm32l4r5"] < 3 * (26 * 14 + 14 * 2)


@pytest.mark.parametrize("chip", ["stm32l4r5", "rp2040"])
def test_code_in_ram_does_not_wait(chip):
    model = random_model((64, 32, 10), 1, plain=True)
    in_flash, in_ram = (generate(model, options_for(chip, code_in=place)) for place in ("flash", "ram"))
    codes = corner_codes(model, 4)[-4:]
    calls = [("m_infer", codes, model.infer(codes))]
    slow, fast = (check_calls(chip, code.files, calls, cold=True)[0].counts for code in (in_flash, in_ram))
    assert 1.5 * fast.max() < slow.min()
    assert fast.mean() == pytest.approx(in_ram.plan.cycles, rel=0.1)
    assert fast.max() <= in_ram.plan.worst_cycles
    assert in_ram.call.ram == in_ram.plan.ram + in_ram.plan.code_in_ram > 3000
    assert generate(model, options_for(chip, code_in="ram", max_ram=2000)).call.ram <= 2000


def test_the_commands_say_where_code_runs(cli):
    random_model((12, 8, 3), 7, classes=True).save("m.json")
    assert "*(.ramfunc .ramfunc.*)" in cli("export m.json -o out --board stm32l4r5 --code-in ram").err
    assert cli("bench m.json --board stm32l4r5 --code-in ram --vectors 4 --no-float-twin").status == 0
    assert list(cli("inspect m.json --board rp2040 --json").json["chips"]) == ["rp2040"]
    assert {"rp2040", "samd21", "stm32g0b1"} <= set(cli("inspect m.json --core cortex-m0 --json").json["chips"])
    assert "leave those out" in cli("inspect m.json --board rp2040 --core cortex-m0").err
    assert "needs an ARM --board or --core" in cli("inspect m.json --code-in ram").err
