from dataclasses import replace
from pathlib import Path

import pytest

from intnn.bench.results import Outcome, RivalResult, Verdict
from intnn.bench.run import BenchOptions, bench
from intnn.errors import CheckError
from intnn.report.bench import bench_page_blocks, checks_table
from intnn.report.bench_charts import time_charts
from intnn.report.blocks import Banner, Chart, TableBlock, TextBlock
from intnn.report.pictures import render
from tests.networks import random_model

MODEL = random_model([5, 4, 2], classes=True)


@pytest.fixture(scope="module")
def outcome():
    return bench(MODEL, ["samd21", "cortex-m0"], BenchOptions(vectors=4))


def test_a_page_has_the_verdict_then_the_costs_against_the_chip_then_the_chart(outcome):
    banner, costs, *_ = blocks = list(bench_page_blocks(MODEL, outcome))
    assert [type(block) for block in blocks[:5]] == [Banner, TableBlock, TextBlock, Chart, TableBlock]
    assert (banner.word, banner.summary) == ("PASSED", "every output on 2 boards matches the PC's")
    chip, core = outcome.runs
    assert costs.rows[0][2:5] == [
        f"{chip.call.median:,.0f} modelled cycles",
        f"{chip.call.median / 48:,.1f} us at 48 MHz",
        f"{chip.call.flash:,} ({chip.call.flash / 2**18:.1%} of 256 KB)",
    ]
    assert costs.rows[1][4:] == [f"{core.call.flash:,}", f"{core.call.ram:,}"]


def test_cycles_and_instructions_never_share_a_chart(outcome):
    chip, core = outcome.runs
    mixed = replace(outcome, runs=(chip, replace(core, board="counted", counter="instructions")))
    charts = {chart.title: render(chart, "svg") for chart in time_charts(mixed)}
    assert {title: (b">samd21<" in svg, b">counted<" in svg) for title, svg in charts.items()} == {
        "Median modelled cycles of one call": (True, False),
        "Median instructions of one call": (False, True),
    }


def test_among_several_models_a_rival_is_drawn_beside_the_call_that_takes_its_inputs(outcome):
    run = outcome.runs[0]
    rival = RivalResult("mine", "codes", "outputs", (), run.integer)
    (chart,) = time_charts(replace(outcome, runs=(replace(run, model="a", rivals=(rival,)), replace(run, model="b"))))
    svg = render(chart, "svg")
    assert (b">a, network alone<" in svg, b">b, network alone<" in svg) == (True, False)


def test_a_gate_on_640_outputs_is_one_line():
    outcome = Outcome((), (), tuple(Verdict("m0", f"RMSE of y{n}", n < 600, "2; at most 1 wanted") for n in range(640)))
    summary = "40 of 640 fail; RMSE of y600 is 2; at most 1 wanted"
    assert checks_table(outcome).rows == [["m0", "RMSE", "FAIL", summary]]
    with pytest.raises(CheckError, match=f"^m0: RMSE failed: {summary}$"):
        outcome.raise_if_failed()


def test_a_failed_gate_leads_the_text_and_the_markdown_which_a_later_bench_may_replace(cli):
    MODEL.save("m.json")
    command = "bench m.json --board cortex-m0 --vectors 4 --markdown m.md"
    assert cli(command, "--max-cycles", 1).out.startswith("FAILED: 1 problem\ncortex-m0: cycles failed")
    assert Path("m.md").read_text().startswith("### FAILED")
    assert cli(command).status == 0
    assert Path("m.md").read_text().startswith("### PASSED")
