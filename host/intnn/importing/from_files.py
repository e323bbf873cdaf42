"""The way in for a network and its data that are both in files. It chooses among the three kinds of import."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from intnn.data.applying import read_examples, read_rows
from intnn.data.dataset import Dataset
from intnn.data.reading import read_table
from intnn.errors import InputError
from intnn.importing.calibrated.conversion import AS_DENSE, Movement, Original
from intnn.importing.calibrated.data import DataFiles
from intnn.importing.chain import Imported
from intnn.importing.choices import ImportChoices
from intnn.importing.comparison import FINE_TUNED, Comparison, compare
from intnn.importing.exact import exact_model
from intnn.importing.file_graph import FileGraph, importing
from intnn.importing.onnx_file import read_onnx
from intnn.importing.rows import choose_columns, match_rows
from intnn.importing.tflite_file import is_tflite_file, read_tflite
from intnn.model.model import Model
from intnn.model.scores import Scores, score
from intnn.progress import Progress

Say = Callable[[str], None]


@dataclass(frozen=True)
class ExactImport:
    model: Model
    scores: Scores | None


@dataclass(frozen=True)
class CalibratedImport:
    model: Model
    movement: Movement
    scores: dict[str, Scores]  # It is empty if the data has no targets.


@dataclass(frozen=True)
class DenseImport:
    model: Model
    comparison: Comparison
    fine_tuned: bool


FileImport = ExactImport | CalibratedImport | DenseImport


def import_file(path: Path, files: DataFiles, choices: ImportChoices, say: Say, progress: Progress) -> FileImport:
    """`say` is told what was read, and any warnings."""
    graph = read_tflite(path) if is_tflite_file(path) else None
    if graph and graph.is_int8:
        return _exact(path, graph, files, choices, say)
    network = Original(graph) if graph else read_onnx(path)
    if isinstance(network, Original):
        return _calibrated(path, network, files, choices, say, progress)
    return _dense(path, network, files, choices, say, progress)


def _exact(path: Path, graph: FileGraph, files: DataFiles, choices: ImportChoices, say: Say) -> ExactImport:
    """The import needs no data, so any that is given is only scored."""
    with importing(path), warnings.catch_warnings(record=True, action="always") as caught:
        model = exact_model(graph, choices.labels, choices.task)
    for warning in caught:
        say(f"warning: {warning.message}")
    if data := files.test or files.data:
        rows = read_rows(data, model.schema, missing=files.missing, say=say, decode=model.as_readings)
        if isinstance(rows, Dataset):
            return ExactImport(model, score(rows, model.outputs(rows.inputs)))
        say(f"{data} is not used: an int8 network is imported as it is, and there are no targets to score")
    return ExactImport(model, None)


def _calibrated(
    path: Path, original: Original, files: DataFiles, choices: ImportChoices, say: Say, progress: Progress
) -> CalibratedImport | DenseImport:
    with importing(path):
        original.check_options(choices.weights, choices.activation_bits)
        outline = original.outline(choices.labels, choices.task)
        if files.data is None:
            raise original.needs_data(outline, "--data")
    notes = list[str]()  # These wait, since a dense import would read the table again and say the same.
    outline, rows, test_rows = files.read(outline, choices.labels, choices.task, notes.append)
    with importing(path):
        dense = original.as_dense(rows.inputs)
    if dense:
        say(AS_DENSE)
        return _dense(path, dense, files, choices, say, progress)
    for note in notes:
        say(note)
    with importing(path):
        conversion = original.convert(outline, rows.inputs, test_rows.inputs if test_rows else None, choices.seed)
    movement, targets = conversion.movement, (test_rows or rows).targets
    say(f"Calibrated on {movement.calibration_rows:,} rows")
    for warning in movement.warnings:
        say(f"warning: {warning}")
    return CalibratedImport(conversion.model, movement, {} if targets is None else conversion.scores(targets))


def _dense(
    path: Path, network: Imported, files: DataFiles, choices: ImportChoices, say: Say, progress: Progress
) -> DenseImport:
    from intnn.importing.convert import integer_copy  # This loads the trainer, which the other kinds have no use for.

    if files.data is None:
        raise InputError(f"{path} is no int8 .tflite file, so it needs --data: some of its inputs")
    ends, table = network.ends, read_table(files.data, missing=files.missing)
    rows = match_rows(
        ends, table, *choose_columns(ends, table, files.targets, files.drop), choices.task, choices.labels
    )
    test = read_examples(files.test, rows.schema, missing=files.missing)[0] if files.test else None
    for note in rows.notes:
        say(note)
    model, fine_tuned = integer_copy(network, rows, rows.schema, choices, progress)
    comparison = compare(model, network, rows, test)
    for warning in comparison.warnings:
        say(f"warning: {warning}")
    if fine_tuned:
        say(FINE_TUNED)
    return DenseImport(model, comparison, fine_tuned)
