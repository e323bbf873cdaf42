import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from intnn.cli import options as shared
from intnn.cli.console import JsonFlag, print_json, say, show_progress
from intnn.cli.outputs import check_outputs, print_blocks
from intnn.errors import InputError
from intnn.file_kinds import MODEL

if TYPE_CHECKING:
    from intnn import Model
    from intnn.importing.calibrated.conversion import Int8Conversion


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
    from intnn.importing.calibrated.conversion import AS_DENSE, Original
    from intnn.importing.calibrated.data import DataFiles
    from intnn.importing.exact import exact_model
    from intnn.importing.file_graph import importing
    from intnn.importing.onnx_file import read_onnx
    from intnn.importing.tflite_file import is_tflite_file, read_tflite

    check_outputs([(output, MODEL)], [network_file, data, test])
    graph = read_tflite(network_file) if is_tflite_file(network_file) else None
    if graph and graph.is_int8:
        with importing(network_file), warnings.catch_warnings(record=True, action="always") as caught:
            model = exact_model(graph, labels or (), task)
        say(*(f"warning: {warning.message}" for warning in caught))
        _save_exact(model, output, test or data, missing or [], as_json)
        return
    imported = Original(graph) if graph else read_onnx(network_file)
    if isinstance(imported, Original):
        with importing(network_file):
            imported.check_options(weights, activation_bits)
            outline = imported.outline(labels or (), task)
            if data is None:
                raise imported.needs_data(outline, "--data")
        files, notes = DataFiles(data, test, targets or (), drop or (), missing or ()), list[str]()
        outline, rows, test_rows = files.read(outline, labels or (), task, notes.append)
        with importing(network_file):
            dense = imported.as_dense(rows.inputs)
        say(*([AS_DENSE] if dense else notes))
        if not dense:
            with importing(network_file):
                conversion = imported.convert(outline, rows.inputs, test_rows.inputs if test_rows else None, seed)
            _save_converted(conversion, (test_rows or rows).targets, output, as_json)
            return
        imported = dense
    if data is None:
        raise InputError(f"{network_file} is no int8 .tflite file, so it needs --data: some of its inputs")

    from intnn.data.applying import read_examples
    from intnn.data.reading import read_table
    from intnn.importing.comparison import FINE_TUNED, check_import, compare
    from intnn.importing.rows import choose_columns, match_rows
    from intnn.report.blocks import TextBlock
    from intnn.report.model import model_json
    from intnn.report.scores import score_blocks
    from intnn.train.options import TrainingOptions, parse_weight_range
    from intnn.train.progressive.trainer import convert

    options = TrainingOptions(
        (), parse_weight_range(weights), activation_bits=activation_bits, effort=effort, seed=seed, threads=threads
    )
    ends, table = imported.ends, read_table(data, missing=missing or ())
    rows = match_rows(ends, table, *choose_columns(ends, table, targets or (), drop or ()), task, labels or ())
    examples = read_examples(test, rows.schema, missing=missing or ())[0] if test else None
    say(*rows.notes)
    check_import(imported, rows)
    with show_progress() as progress:
        converted = convert(imported.network, rows.schema, rows.inputs, rows.targets, options, progress)
    model = converted.model
    model.save(output)
    comparison = compare(model, imported, rows, examples)
    say(*(f"warning: {warning}" for warning in comparison.warnings))
    if converted.fine_tuned:
        say(FINE_TUNED)
    say(f"Saved {output}")
    if as_json:
        print_json({"model": model_json(model), "fine_tuned": converted.fine_tuned, **comparison.as_json()})
    else:
        print_blocks([TextBlock([f"Model: {model}"]), *score_blocks(comparison.title, comparison.scores)])


def _save_converted(conversion: "Int8Conversion", targets: Any, output: Path, as_json: bool) -> None:
    from intnn.report.conversion import movement_table
    from intnn.report.model import imported_blocks, model_json
    from intnn.report.scores import score_blocks

    model, movement = conversion.model, conversion.movement
    scores = {} if targets is None else conversion.scores(targets)
    model.save(output)
    say(f"Calibrated on {movement.calibration_rows:,} rows", *(f"warning: {it}" for it in movement.warnings))
    say(f"Saved {output}")
    if as_json:
        by_name = {name: scored.as_json() for name, scored in scores.items()}
        print_json({"model": model_json(model), "exact": False, "moved": movement.as_json(), "scores": by_name})
    else:
        scored = [next(score_blocks("The same rows, against their targets", scores))] if scores else []
        print_blocks([*imported_blocks(model), movement_table(movement), *scored])


def _save_exact(model: "Model", output: Path, data: Path | None, missing: list[str], as_json: bool) -> None:
    """The import needs no data, so any that is given is only scored."""
    from intnn.model.scores import score
    from intnn.report.model import imported_blocks, model_json
    from intnn.report.scores import score_blocks

    scores = None
    if data:
        from intnn.data.applying import read_rows
        from intnn.data.dataset import Dataset

        rows = read_rows(data, model.schema, missing=missing, say=say, decode=model.as_readings)
        if isinstance(rows, Dataset):
            scores = score(rows, model.outputs(rows.inputs))
        else:
            say(f"{data} is not used: an int8 network is imported as it is, and there are no targets to score")
    model.save(output)
    say(f"Saved {output}")
    if as_json:
        print_json({"model": model_json(model), "exact": True, "scores": scores and scores.as_json()})
    else:
        print_blocks([*imported_blocks(model), *(score_blocks("All rows", {output.name: scores}) if scores else ())])
