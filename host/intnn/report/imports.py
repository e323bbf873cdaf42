"""What `import` made of a network, and how far that moved its answers."""

from typing import Any

from intnn.importing.calibrated.conversion import Movement
from intnn.importing.from_files import CalibratedImport, DenseImport, ExactImport, FileImport
from intnn.report.blocks import Block, TableBlock, TextBlock
from intnn.report.model import imported_blocks, model_json
from intnn.report.scores import score_blocks


def import_blocks(result: FileImport, model_name: str) -> list[Block]:
    match result:
        case ExactImport(model, scores):
            return [*imported_blocks(model), *(score_blocks("All rows", {model_name: scores}) if scores else ())]
        case CalibratedImport(model, movement, by_name):
            scored = [next(score_blocks("The same rows, against their targets", by_name))] if by_name else []
            return [*imported_blocks(model), _movement_table(movement), *scored]
        case DenseImport(model, comparison):
            return [TextBlock([f"Model: {model}"]), *score_blocks(comparison.title, comparison.scores)]


def import_json(result: FileImport) -> dict[str, Any]:
    match result:
        case ExactImport(model, scores):
            return {"model": model_json(model), "exact": True, "scores": scores and scores.as_json()}
        case CalibratedImport(model, movement, by_name):
            scored = {name: scores.as_json() for name, scores in by_name.items()}
            return {"model": model_json(model), "exact": False, "moved": movement.as_json(), "scores": scored}
        case DenseImport(model, comparison, fine_tuned):
            return {"model": model_json(model), "fine_tuned": fine_tuned, **comparison.as_json()}


def _movement_table(movement: Movement) -> TableBlock:
    rows = [] if movement.same_class is None else [["same class", f"{movement.same_class:.2%}"]]
    rows += [
        ["RMS error of an output", f"{movement.rms_error:.3g}"],
        ["largest error", f"{movement.largest_error:.3g}"],
        ["RMS spread of the original's outputs", f"{movement.spread:.3g}"],
    ]
    title = f"Beside the original, on {movement.rows:,} rows that calibration did not see"
    return TableBlock(title, ["measure", "value"], rows)
