"""A bench's outcome as tables."""

from collections.abc import Iterator

from intnn.bench.calls import CALL_NAMES, Call
from intnn.bench.case import Cost
from intnn.bench.results import Outcome, Run
from intnn.model.model import Model
from intnn.report.bench_charts import layer_chart, time_charts
from intnn.report.blocks import Block, TableBlock, TextBlock
from intnn.report.figures import count_text
from intnn.report.model import weights_chart
from intnn.report.plans import layer_costs
from intnn.report.rivals import rival_blocks
from intnn.report.scores import score_blocks
from intnn.report.streams import stream_blocks
from intnn.report.verdict import verdict_blocks


def bench_blocks(model: Model, outcome: Outcome) -> Iterator[Block]:
    runs = outcome.runs
    yield from verdict_blocks(outcome)
    yield TextBlock([f"Model: {model}"])
    yield from time_charts(outcome)
    if not model.is_dense:
        yield from (layer_chart(run) for run in runs if run.integer.flash)
    header = ["board", "core", "compiler", "counter", "vectors", "mismatches", "integer", "float", "float:integer"]
    yield TableBlock("Median of one inference", header, [_summary(run) for run in runs], text_columns=4)
    yield _details(runs)
    yield from stream_blocks(runs)
    yield from rival_blocks(runs)
    yield TextBlock([f"{run.board}: {note}" for run in runs for note in (*_conditions(run), *run.notes)])
    if scored := {run.board: run.scores for run in runs if run.scores}:
        yield from score_blocks("Rows scored on the device", scored, "board")
    yield checks_table(outcome)


def checks_table(outcome: Outcome) -> TableBlock:
    checks = [
        (it.model, it.board, it.check, "pass" if it.passed else "FAIL", it.detail)
        for it in outcome.brief_verdicts
        if not it.passed or it.is_gate
    ]
    checks += [(it.model, it.board, "run", "ERROR", str(it.error)) for it in outcome.failures]
    rows = [
        [outcome.prefix_for(model) + board, check, result, found.partition("\n")[0]]
        for model, board, check, result, found in checks
    ]
    return TableBlock("Checks", ["board", "check", "result", "found"], rows, text_columns=4)


def bench_page_blocks(model: Model, outcome: Outcome) -> Iterator[Block]:
    yield from bench_blocks(model, outcome)
    yield from (layer_costs(run.board, run.plan) for run in outcome.runs if run.integer.flash)
    yield weights_chart(model)


def _summary(run: Run) -> list[str]:
    counts = run.integer.vectors, run.mismatches, run.integer.median, run.twin.median if run.twin else None
    ratio = f"{run.ratio:.1f}:1" if run.ratio else "-"
    return [run.board, run.core, run.compiler, run.counter or "none", *map(count_text, counts), ratio]


def _details(runs: tuple[Run, ...]) -> TableBlock:
    header = ["board", "call", "min", "median", "max", "flash bytes", "RAM bytes"]
    clocked = any(run.integer.microseconds for run in runs)
    if clocked:
        header.append("microseconds")
    cached = any(run.integer.cold for run in runs)
    if cached:
        header.append("median, cold")
    rows = []
    for run in runs:
        for name, cost in _calls(run).items():
            row = [run.board, name, *map(count_text, (cost.min, cost.median, cost.max, cost.flash, cost.ram))]
            if clocked:
                row.append(f"{cost.microseconds:,.2f}" if cost.microseconds else "-")
            if cached:
                row.append(count_text(cost.cold))
            rows.append(row)
    return TableBlock("Each call, by its board's counter", header, rows, text_columns=2)


def _calls(run: Run) -> dict[str, Cost]:
    costs = {
        Call.INFER: run.integer,
        Call.FROM_FLOATS: run.from_floats,
        Call.FROM_INTEGERS: run.from_integers,
        Call.TWIN: run.twin,
    }
    return {CALL_NAMES[call]: cost for call, cost in costs.items() if cost}


def _conditions(run: Run) -> Iterator[str]:
    if run.counter == "measured cycles" or run.integer.cold:
        clock = f"{run.clock_hz / 1e6:g} MHz" if run.clock_hz else "unknown"
        wait_states = "unknown" if run.wait_states is None else run.wait_states
        yield f"clock {clock}, flash wait states {wait_states}, cache {run.cache or 'not recorded'}"
