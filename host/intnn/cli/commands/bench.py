from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from intnn.cli import options as shared
from intnn.cli.console import JsonFlag, json_text, show_progress
from intnn.cli.outputs import check_outputs, print_blocks, write_page
from intnn.cli.shares import parse_recalls, parse_share
from intnn.file_kinds import BENCH_JUNIT, BENCH_MARKDOWN, BENCH_RESULT, PAGE

Share = Annotated[str | None, Option(metavar="SHARE", help="Gate, as 0.95 or 95%.")]
Error = Annotated[float | None, Option(metavar="X", help="Gate on each target, in its own units.")]
Count = Annotated[int | None, Option(metavar="N", help="Gate on the whole call's slowest vector.")]


def command(
    model_files: Annotated[list[Path], Argument(metavar="MODEL...", help="One model file, or several.")],
    boards: Annotated[
        list[str] | None, Option("--board", metavar="BOARD", help="See `intnn boards`. [default: cortex-m0, cortex-m4]")
    ] = None,
    data: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="Send these rows; with the target, score them. Give one, or one for each model."),
    ] = None,
    against: Annotated[
        list[str] | None, Option(metavar="FILE.c:FUNCTION|FILE.toml", help="Also time a function of your own.")
    ] = None,
    missing: shared.Missing = None,
    vectors: Annotated[int | None, Option(metavar="N", help="[default: every row of data, or up to 256]")] = None,
    readings: shared.ModelReadings = None,
    optimize: shared.Optimize = "speed",
    code_in: shared.CodeIn = None,
    portable: shared.Portable = False,
    float_twin: shared.FloatTwin = True,
    clock: shared.Clock = "full",
    port: shared.Port = None,
    flash: Annotated[bool, Option(help="--no-flash queries the firmware that is already there.")] = True,
    leave: Annotated[bool, Option("--leave", help="Leave the image on an attached board.")] = False,
    unlock: shared.Unlock = False,
    timeout: shared.Timeout = 4.0,
    min_accuracy: Share = None,
    min_balanced_accuracy: Share = None,
    min_recall: Annotated[list[str] | None, Option(metavar="[LABEL=]SHARE", help="Gate on one class, or all.")] = None,
    max_rmse: Error = None,
    max_mae: Error = None,
    max_error: Annotated[float | None, Option(metavar="X", help="Gate on each target's worst row.")] = None,
    max_cycles: Count = None,
    max_instructions: Count = None,
    max_flash: Annotated[int | None, Option(metavar="BYTES", min=1, help="Gate; the planner aims under it.")] = None,
    max_ram: Annotated[int | None, Option(metavar="BYTES", help="Gate on the whole call's stack and data.")] = None,
    baseline: Annotated[Path | None, Option(metavar="FILE", help="Gate: be no worse than this saved result.")] = None,
    tolerance: Annotated[float, Option(metavar="PERCENT", min=0, help="How much worse than the baseline.")] = 2,
    save: Annotated[Path | None, Option(metavar="FILE.json", help="Save the result, as for --baseline.")] = None,
    markdown: Annotated[Path | None, Option(metavar="FILE.md", help="Also write the tables as Markdown.")] = None,
    junit: Annotated[Path | None, Option(metavar="FILE.xml", help="Also write the checks as JUnit XML.")] = None,
    report: shared.ReportFile = None,
    as_json: JsonFlag = False,
) -> None:
    """Run models on boards, check every output and time them."""
    from intnn.bench.baseline import Baseline
    from intnn.bench.firmware import FirmwareOptions
    from intnn.bench.gates import Gates
    from intnn.bench.rival import Rival
    from intnn.bench.run import DEFAULT_BOARDS, BenchOptions, bench_models
    from intnn.cli.bench_data import named_models
    from intnn.report.bench import bench_blocks, bench_page_blocks
    from intnn.report.grid import grid_blocks
    from intnn.report.junit import as_junit
    from intnn.report.plain import as_markdown
    from intnn.targets.options import Options

    rivals = [Rival.load(text) for text in dict.fromkeys(against or ())]
    outputs = [(save, BENCH_RESULT), (markdown, BENCH_MARKDOWN), (junit, BENCH_JUNIT), (report, PAGE)]
    check_outputs(outputs, [*model_files, *(data or ()), baseline])
    gates = Gates(
        None if min_accuracy is None else parse_share(min_accuracy),
        None if min_balanced_accuracy is None else parse_share(min_balanced_accuracy),
        parse_recalls(min_recall or ()),
        max_rmse,
        max_mae,
        max_cycles,
        max_instructions,
        max_flash,
        max_ram,
        Baseline.load(baseline, tolerance / 100) if baseline else None,
        max_error,
    )
    named = list(named_models(model_files, data or (), missing or (), gates.on_scores))
    firmware = FirmwareOptions(optimize, max_flash, float_twin, portable, readings, max_ram, code_in)
    target = Options(port, flash, unlock, timeout, leave, clock, from_flash=code_in == "flash")
    with show_progress() as progress:
        options = BenchOptions(None, vectors, firmware, target, gates, rivals)
        outcome = bench_models(named, boards or DEFAULT_BOARDS, options, progress)

    if len(named) > 1:
        tables = page = list(grid_blocks({it.name: it.model for it in named}, outcome))
    else:
        model = named[0].model
        tables, page = list(bench_blocks(model, outcome)), list(bench_page_blocks(model, outcome)) if report else []
    try:
        if as_json:
            print(json_text(outcome.as_json()))
        elif outcome.runs:
            print_blocks(tables)
    finally:  # The files are written even if nothing reads the output, as behind `| head`.
        if save and outcome.runs:
            BENCH_RESULT.write(save, json_text(outcome.as_json()) + "\n")
        if markdown:
            BENCH_MARKDOWN.write(markdown, as_markdown(tables))
        if junit:
            BENCH_JUNIT.write(junit, as_junit(outcome))
        if report:
            write_page(report, f"Bench of {', '.join(path.name for path in model_files)}", page)
    outcome.raise_if_failed()
