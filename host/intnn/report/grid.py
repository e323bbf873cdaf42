"""A bench of several models: models down, boards across."""

from collections.abc import Callable, Iterator, Mapping

from intnn.bench.results import Outcome, Run
from intnn.model.model import Model
from intnn.report.bench import checks_table
from intnn.report.bench_charts import time_charts
from intnn.report.blocks import Block, TableBlock, TextBlock
from intnn.report.figures import count_text
from intnn.report.rivals import headline_score, rival_blocks
from intnn.report.verdict import verdict_blocks


def grid_blocks(models: Mapping[str, Model], outcome: Outcome) -> Iterator[Block]:
    runs = {(run.model, run.board): run for run in outcome.runs}
    counters = {run.board: run.counter or "no counter" for run in outcome.runs}
    boards = list(dict.fromkeys([*counters, *(failure.board for failure in outcome.failures)]))

    def grid(title: str, cell: Callable[[Run], str], with_counters: bool = False) -> TableBlock:
        header = [f"{board} ({counters[board]})" if with_counters and board in counters else board for board in boards]
        rows = [[name, *(cell(runs[name, it]) if (name, it) in runs else "failed" for it in boards)] for name in models]
        return TableBlock(title, ["model", *header], rows)

    yield from verdict_blocks(outcome)
    yield TextBlock([f"Model: {name}, {model}, from {_readings(name, outcome)}" for name, model in models.items()])
    yield from time_charts(outcome)
    yield grid("Median of one call, from readings to the answer", lambda run: count_text(run.call.median), True)
    yield grid("Mismatches / vectors", lambda run: f"{run.mismatches:,} / {run.vectors_checked:,}")
    if scored := [run for run in outcome.runs if run.scores]:
        yield grid("Rows scored on the device", lambda run: headline_score(run.scores))
        if len({run.data_digest for run in scored}) > 1:
            yield TextBlock(["The models were scored on different rows or columns."], warning=True)
    yield TextBlock([f"{run.model} on {run.board}: {note}" for run in outcome.runs for note in run.notes])
    for name in models:
        yield from rival_blocks(outcome.of_model(name).runs, name)
    yield checks_table(outcome)


def _readings(name: str, outcome: Outcome) -> str:
    return next((run.readings for run in outcome.runs if run.model == name), "no run")
