from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from intnn.cli import options as shared
from intnn.cli.console import JsonFlag, print_json, say, show_progress
from intnn.cli.outputs import check_outputs, print_blocks
from intnn.file_kinds import MODEL


def command(
    network_file: Annotated[Path, Argument(metavar="MODEL.tflite|MODEL.onnx", help="A trained network.")],
    output: shared.ModelOutput,
    data: Annotated[
        Path | None, Option(metavar="FILE", help="Its inputs in order, and any target. An int8 file needs none.")
    ] = None,
    targets: Annotated[
        list[str] | None, Option("--target", metavar="COL", help="[default: any columns after the inputs]")
    ] = None,
    drop: shared.Drop = None,
    task: shared.TaskChoice = None,
    labels: Annotated[list[str] | None, Option("--label", metavar="NAME", help="Each class, in its order.")] = None,
    missing: shared.Missing = None,
    test: shared.TestFile = None,
    weights: shared.Weights = "int8",
    activation_bits: shared.ActivationBits = None,
    effort: shared.EffortChoice = "normal",
    seed: shared.Seed = 0,
    threads: shared.Threads = None,
    as_json: JsonFlag = False,
) -> None:
    """Take an int8 .tflite network bit for bit, or turn a float network into an integer model."""
    from intnn.importing.calibrated.data import DataFiles
    from intnn.importing.choices import ImportChoices
    from intnn.importing.from_files import import_file
    from intnn.report.imports import import_blocks, import_json

    check_outputs([(output, MODEL)], [network_file, data, test])
    files = DataFiles(data, test, targets or (), drop or (), missing or ())
    choices = ImportChoices(labels or (), task, seed, weights, activation_bits, effort, threads)
    with show_progress() as progress:
        result = import_file(network_file, files, choices, say, progress)
    result.model.save(output)
    say(f"Saved {output}")
    if as_json:
        print_json(import_json(result))
    else:
        print_blocks(import_blocks(result, output.name))
