from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option

from intnn.cli import options as shared
from intnn.cli.console import JsonFlag, print_json, say, show_progress
from intnn.cli.outputs import check_outputs, print_blocks, write_page
from intnn.cli.shared_options import built_by, table_source, training_basics
from intnn.errors import InputError
from intnn.file_kinds import CHART, CHECKPOINT, MODEL, PAGE
from intnn.train.options import TrainingOptions
from intnn.train.source import Source

Limit = Annotated[int | None, Option(metavar="N", min=1, help="From the readings to the answer, or for a decision.")]


@built_by(source=table_source, options=training_basics)
def command(
    source: Source,
    output: shared.ModelOutput,
    options: TrainingOptions,
    board: Annotated[str, Option("--board", metavar="BOARD", help="Where the budget applies.")] = "cortex-m0",
    max_cycles: Limit = None,
    max_instructions: Limit = None,
    max_flash: Limit = None,
    max_ram: Limit = None,
    readings: shared.ModelReadings = None,
    workers: Annotated[int | None, Option(metavar="N", help="Processes. [default: one, with threads]")] = None,
    cluster: shared.Cluster = None,
    plot: Annotated[Path | None, Option(metavar="FILE.png", help="Draw the trade-off: png, svg or pdf.")] = None,
    report: shared.ReportFile = None,
    as_json: JsonFlag = False,
) -> None:
    """Find the best model that fits a budget on a board. Run it again to resume after an interruption."""
    from intnn.bench.gates import Gates
    from intnn.parallel import Runner
    from intnn.report.model import model_json
    from intnn.report.pictures import picture_format, render
    from intnn.report.search import search_blocks, trade_off_chart
    from intnn.report.training import assessment_blocks, training_json, training_page_blocks
    from intnn.search.costing import BoardBudget
    from intnn.search.strategy import search
    from intnn.train.assessment import assess
    from intnn.train.preparing import load_examples

    if source.task == "anomaly":
        raise InputError("an anomaly detector chooses its own size; use `intnn train --task anomaly`")
    checkpoint, plot_format = output.with_name(f"{output.name}.search"), picture_format(plot) if plot else ""
    check_outputs(
        [(output, MODEL), (checkpoint, CHECKPOINT), (plot, CHART), (report, PAGE)], [*source.paths, source.test]
    )
    limits = Gates(max_cycles=max_cycles, max_instructions=max_instructions, max_flash=max_flash, max_ram=max_ram)
    budget, examples = BoardBudget.on(board, limits, readings), load_examples(source, options.seed)
    say(*examples.notes)
    output.parent.mkdir(parents=True, exist_ok=True)
    with show_progress() as progress:
        # Few candidates are trained side by side, so starting more processes seldom pays.
        runner = Runner(1 if workers is None else workers, cluster, checkpoint, progress)
        result = search(examples, replace(options, threads=None if workers is None else 1), budget, runner)
        result.model.save(output)
        checkpoint.unlink()
        assessment = assess(result.model, result.table, options, progress)
    say(*(f"warning: {warning}" for warning in assessment.warnings), f"Saved {output}")
    if plot:
        CHART.write(plot, render(trade_off_chart(result), plot_format))
    if report:
        blocks = *search_blocks(result), *training_page_blocks(result.model, assessment, result.table)
        write_page(report, f"Search on {source.paths[0].name}", blocks)
    if as_json:
        scores = training_json(result.model, assessment, result.table)
        print_json({"model": model_json(result.model), **result.as_json(), **scores})
    else:
        print_blocks([*search_blocks(result), *assessment_blocks(result.model, assessment, result.table)])
