from dataclasses import replace
from typing import Annotated

from typer import Option

from intnn.cli import options as shared
from intnn.cli.console import JsonFlag, print_json, say, show_progress
from intnn.cli.outputs import check_outputs, print_blocks, write_page
from intnn.cli.shared_options import built_by, table_source, training_basics
from intnn.cli.shares import parse_share
from intnn.errors import InputError
from intnn.file_kinds import MODEL, PAGE
from intnn.train.options import TrainingOptions, parse_weight_range
from intnn.train.source import Source

Hidden = Annotated[str, Option(metavar="auto|16,8|none", help="Hidden layers' widths; none is a linear model.")]
Curves = Annotated[bool | None, Option(help="Let inputs have curves. [default: only with --hidden auto]")]
Unknown = Annotated[bool, Option("--unknown", help="Let a classifier answer unknown for input unlike its training.")]
FalseAlarms = Annotated[
    str | None, Option(metavar="SHARE", help="Of normal input, with --task anomaly or --unknown. [default: 1%]")
]


@built_by(source=table_source, basics=training_basics)
def command(
    source: Source,
    output: shared.ModelOutput,
    basics: TrainingOptions,
    hidden: Hidden = "auto",
    curves: Curves = None,
    weights: shared.Weights = "7",
    activation_bits: shared.ActivationBits = None,
    method: Annotated[str, Option(metavar="progressive|rdde|ide")] = "progressive",
    unknown: Unknown = False,
    false_alarms: FalseAlarms = None,
    threads: shared.Threads = None,
    report: shared.ReportFile = None,
    as_json: JsonFlag = False,
) -> None:
    """Train a network with whole-number weights on a table, or with --window on recordings."""
    from intnn.report.model import model_json
    from intnn.report.training import assessment_blocks, training_json, training_page_blocks
    from intnn.train.preparing import load_examples
    from intnn.train.whole import train

    options = replace(
        basics.with_design(hidden, curves),
        max_weight=parse_weight_range(weights),
        activation_bits=activation_bits,
        method=method.lower(),
        threads=threads,
        unknown=unknown,
        false_alarms=parse_share(false_alarms) if false_alarms else basics.false_alarms,
    )
    if false_alarms and not (unknown or source.task == "anomaly"):
        raise InputError("--false-alarms needs --task anomaly or --unknown")
    if source.task == "anomaly" and (hidden, weights) != ("auto", "7"):
        say("warning: a detector chooses its own size, so --hidden and --weights have no effect")
    check_outputs([(output, MODEL), (report, PAGE)], [*source.paths, source.test])
    examples = load_examples(source, options.seed)
    say(*examples.notes)
    with show_progress() as progress:
        model, table, assessment = train(examples, options, lambda trained: trained.save(output), progress)
    say(*(f"warning: {warning}" for warning in assessment.warnings), f"Saved {output}")
    if report:
        from intnn.report.plans import estimated_cost_blocks

        blocks = training_page_blocks(model, assessment, table, estimated_cost_blocks(model))
        write_page(report, f"Training on {source.paths[0].name}", blocks)
    if as_json:
        print_json({"model": model_json(model), "data": table.summary, **training_json(model, assessment, table)})
    else:
        print_blocks(assessment_blocks(model, assessment, table))
