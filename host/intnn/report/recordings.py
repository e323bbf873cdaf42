"""What is particular to a model of recordings: its features, its spread between groups, and its answers in time."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from intnn.data.recordings.windows import RecordedWindows
from intnn.model.model import Model
from intnn.model.scores import ClassScores, Scores
from intnn.report.blocks import Block, Chart, TableBlock, TextBlock
from intnn.train.windows.split import SplitWindows
from intnn.wording import counted

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_GROUPS_LISTED = 12
_MOST_WINDOWS_DRAWN, _MOST_POINTS, _MOST_CHANNELS_DRAWN = 60, 2_000, 8


def design_block(table: SplitWindows) -> TextBlock:
    front_end = table.front_end
    blocks = ", ".join(block.name for block in front_end.blocks)
    lines = [f"Blocks: {blocks} ({counted(len(front_end.feature_names), 'feature')})"]
    if table.designs and table.designs[0].judgement is None:
        lines.append("These are the usual blocks, since there are too few windows to choose them on.")
    if table.copies:
        lines.append(f"Also trained on {len(table.copies):,} copies of windows: {table.designs[0].design.augmentation}")
    return TextBlock(lines)


def spread_blocks(model: Model, table: SplitWindows) -> Iterator[Block]:
    groups = sorted(table.scores_by_group(model).items(), key=lambda group: _figure(group[1]))
    if len(groups) < 2:
        return
    measure = "accuracy" if model.schema.labels else "RMSE"
    span = f"{measure} from {_shown(groups[0][1])} to {_shown(groups[-1][1])}"
    title = f"Spread over {len(groups):,} held-out groups, by {table.grouping.name}: {span}"
    if len(groups) > _MOST_GROUPS_LISTED:
        title += "; the worst are"
        groups = (groups if model.schema.labels else groups[::-1])[: _MOST_GROUPS_LISTED // 2]
    rows = [[name, f"{scores.rows:,}", _shown(scores), *_worst_error(scores)] for name, scores in groups]
    figures = [measure] if model.schema.labels else [measure, "worst error"]
    yield TableBlock(title, [table.grouping.name, "windows", *figures], rows)


def windows_json(model: Model, table: SplitWindows) -> dict[str, Any]:
    return {
        "blocks": [block.name for block in table.front_end.blocks],
        "groups": {name: scores.as_json() for name, scores in table.scores_by_group(model).items()},
        "designs": [judged.as_json() for judged in table.designs],
    }


def recording_chart(model: Model, table: SplitWindows) -> Chart:
    """The held-out recording with the most different targets, or a training one if none was held out."""
    windows = table.scored
    places = table.held_places if table.held_out else np.flatnonzero(windows.labelled)
    assert windows.targets is not None
    pairs = np.unique(np.c_[windows.recording[places], windows.targets[places]], axis=0)
    variety = np.bincount(pairs[:, 0].astype(np.intp))
    recording = int(np.lexsort((np.bincount(windows.recording[places]), variety))[-1])
    shown = places[windows.recording[places] == recording][:_MOST_WINDOWS_DRAWN]

    def draw(figure: "Figure") -> None:
        above, below = figure.subplots(2, 1, sharex=True, height_ratios=(3, 2))
        _draw_samples(above, windows, recording, windows.start[shown[0]], windows.start[shown[-1]])
        _draw_answers(below, model, windows, shown)

    kind = "Held-out" if table.held_out else "Training"
    return Chart(f"{kind} recording {windows.recordings.names[recording]}, with its predictions", draw, (8, 4.5))


def _draw_samples(axes: "Axes", windows: RecordedWindows, recording: int, first: int, last: int) -> None:
    samples = windows.recordings[recording][first : last + windows.front_end.window, :_MOST_CHANNELS_DRAWN]
    # Each point stands for a run of samples by its least and its greatest, so that a sound keeps its outline.
    edges = np.arange(0, len(samples), 1 + len(samples) // _MOST_POINTS)
    extremes = np.stack([np.minimum.reduceat(samples, edges), np.maximum.reduceat(samples, edges)], axis=1)
    times = np.repeat(first + edges, 2) / (windows.front_end.rate or 1)
    lines = axes.plot(times, extremes.reshape(len(times), -1), linewidth=0.7)
    axes.legend(
        lines, windows.front_end.channel_names[: len(lines)], frameon=False, loc="upper left", bbox_to_anchor=(1, 1)
    )


def _draw_answers(axes: "Axes", model: Model, windows: RecordedWindows, shown: np.ndarray) -> None:
    assert windows.targets is not None
    front_end, labels = windows.front_end, model.answers
    times = (windows.start[shown] + front_end.window // 2) / (front_end.rate or 1)
    outputs, wanted = model.outputs(windows.features[shown]), windows.targets[shown]
    answers, wanted = (model.classify(windows.features[shown]), wanted) if labels else (outputs[:, 0], wanted[:, 0])
    if labels:
        present, places = np.unique(np.r_[answers, wanted], return_inverse=True)
        answers, wanted = np.split(places, 2)
        axes.set_yticks(range(len(present)), [str(labels[index]) for index in present])
        axes.set_ylim(-0.5, len(present) - 0.5)
    axes.plot(times, wanted, "s", color="lightgrey", markersize=8, label="true")
    axes.plot(times, answers, ".", color="tab:red", label="predicted")
    axes.set(xlabel="seconds" if front_end.rate else "samples", ylabel=model.schema.targets[0])
    axes.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))


def _figure(scores: Scores) -> float:
    return scores.accuracy if isinstance(scores, ClassScores) else scores.rmse


def _worst_error(scores: Scores) -> list[str]:
    return [] if isinstance(scores, ClassScores) else [f"{scores.max_error:.4g}"]


def _shown(scores: Scores) -> str:
    return format(_figure(scores), ".1%" if isinstance(scores, ClassScores) else ".4g")
