"""How a model scored when it was trained."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from intnn.model.model import Model
from intnn.model.scores import ClassScores, Scores
from intnn.report.anomalies import threshold_block
from intnn.report.blocks import Banner, Block, TextBlock
from intnn.report.figures import score_text
from intnn.report.model import weights_chart
from intnn.report.recordings import design_block, recording_chart, spread_blocks, windows_json
from intnn.report.scores import score_blocks
from intnn.train.assessment import Assessment
from intnn.train.examples import SplitTable
from intnn.train.windows.split import SplitWindows
from intnn.wording import counted


def assessment_blocks(model: Model, assessment: Assessment, table: SplitTable) -> Iterator[Block]:
    """The report for a terminal, where the warnings have been printed already."""
    yield _banner(model, assessment)
    yield from _detail_blocks(model, assessment, table)


def training_page_blocks(
    model: Model, assessment: Assessment, table: SplitTable, costs: Iterable[Block] = ()
) -> Iterator[Block]:
    yield _banner(model, assessment, [f"Warning: {warning}" for warning in assessment.warnings])
    yield from costs
    yield from _detail_blocks(model, assessment, table)
    yield weights_chart(model)
    yield TextBlock(table.notes, "What was read")


def training_json(model: Model, assessment: Assessment, table: SplitTable) -> dict[str, Any]:
    return assessment.as_json() | (windows_json(model, table) if isinstance(table, SplitWindows) else {})


def _banner(model: Model, assessment: Assessment, reasons: Sequence[str] = ()) -> Banner:
    row = "window" if model.front_end else "row"
    if not assessment.beats_constant:
        return Banner("CAUTION", "this model is no better than always giving the same answer", reasons)
    if not (scores := assessment.held_out):
        return Banner("CAUTION", f"no {row}s were held out, so the score on new ones is not known", reasons)
    summary = f"{_main_score(scores)} on {counted(scores.rows, f'held-out {row}')}"
    if assessment.warnings:
        return Banner("CAUTION", f"{summary}, with {counted(len(assessment.warnings), 'warning')}", reasons)
    return Banner("TRAINED", summary)


def _main_score(scores: Scores) -> str:
    if not isinstance(scores, ClassScores):
        return score_text(None, scores.rmse, scores.max_error)
    if not scores.anomalies:
        return score_text(scores.accuracy, None)
    figures = {name.replace("_", " "): scores.anomaly_figures[name] for name in ("false_alarms", "detections")}
    return " and ".join(f"{share:.2%} {name}" for name, share in figures.items() if share is not None)


def _detail_blocks(model: Model, assessment: Assessment, table: SplitTable) -> Iterator[Block]:
    yield TextBlock([f"Model: {model}"])
    rows = "windows" if model.front_end else "rows"
    if isinstance(table, SplitWindows):
        yield design_block(table)
    if assessment.calibration:
        yield threshold_block(model, assessment)
    if assessment.held_out:
        yield from score_blocks(f"Held-out {rows}", {"integer network": assessment.held_out, **assessment.baselines})
    else:
        yield from score_blocks(f"Training {rows}, which flatter any model", {"integer network": assessment.training})
    if isinstance(table, SplitWindows):
        yield from spread_blocks(model, table)
        yield recording_chart(model, table)
