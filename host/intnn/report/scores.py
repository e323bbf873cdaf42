"""Scores as tables and charts."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np

from intnn.model.scores import ClassScores, Scores, ValueScores
from intnn.report.blocks import Block, Chart, TableBlock
from intnn.report.labels import chart_label
from intnn.schema import UNKNOWN

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_CLASSES_IN_A_MATRIX = 16
_MOST_LISTED = 32  # Of more classes or targets than this, a report shows only the worst.
_WORST_LISTED = 5
_MOST_TARGETS_DRAWN = 4
_MOST_POINTS = 2_000


def score_blocks(title: str, contenders: Mapping[str, Scores], kind: str = "model") -> Iterator[Block]:
    """The contenders side by side, then the first one in detail. `kind` says what a contender is."""
    first = next(iter(contenders.values()))
    rows = [[name, *row] for name, scores in contenders.items() for row in _summary(scores)]
    title = f"{title} ({first.rows:,})"
    if isinstance(first, ClassScores):
        figures = ["false alarms", "detections", "ROC AUC"] if first.anomalies else ["accuracy", "balanced accuracy"]
        yield TableBlock(title, [kind, *figures], rows)
        yield _confusion(first)
    else:
        yield TableBlock(title, [kind, "target", "RMSE", "MAE", "worst error", "R2"], rows, text_columns=2)
        yield Chart("Residuals", lambda figure: _draw_residuals(figure, first))


def _summary(scores: Scores) -> list[list[str]]:
    if isinstance(scores, ClassScores) and scores.anomalies:
        figures = zip(scores.anomaly_figures.values(), (".2%", ".2%", ".3f"), strict=True)
        return [["-" if figure is None else format(figure, form) for figure, form in figures]]
    if isinstance(scores, ClassScores):
        return [[f"{scores.accuracy:.2%}", f"{scores.balanced_accuracy:.2%}"]]
    by_target = scores.by_target
    shown = {scores.targets[column]: by_target[scores.targets[column]] for column in _columns_listed(scores)}
    if len(shown) < len(scores.targets):
        totals = scores.as_json()
        overall = {figure: totals.get(figure) for figure in next(iter(shown.values()))}
        shown = {f"all {len(scores.targets):,}": overall} | {f"worst: {name}": it for name, it in shown.items()}
    return [
        [target, *("-" if figure is None else f"{figure:.4g}" for figure in figures.values())]
        for target, figures in shown.items()
    ]


def _columns_listed(scores: ValueScores) -> list[int]:
    if len(scores.targets) <= _MOST_LISTED:
        return list(range(len(scores.targets)))
    return list(np.argsort(-np.square(scores.residuals).sum(axis=0), kind="stable")[:_WORST_LISTED])


def _confusion(scores: ClassScores) -> TableBlock:
    recalls = scores.recalls
    answers, matrix = scores.labels, scores.confusion
    if scores.unknown is not None:
        answers, matrix = (*answers, UNKNOWN), np.c_[matrix, scores.unknown]
    shown = len(answers) if len(scores.labels) <= _MOST_CLASSES_IN_A_MATRIX else 0
    title = "Confusion matrix: true class down, predicted across" if shown else "Classes"
    classes = dict(zip(scores.labels, matrix, strict=True))
    if len(classes) > _MOST_LISTED:
        title = f"The classes with the lowest recall, of {len(classes):,}"
        classes = {label: classes[label] for label in sorted(recalls, key=recalls.__getitem__)[:_WORST_LISTED]}
    rows = [
        [str(label), *map(str, counts[:shown]), str(counts.sum()), f"{recalls[label]:.1%}" if label in recalls else "-"]
        for label, counts in classes.items()
    ]
    return TableBlock(title, ["class", *map(str, answers[:shown]), "rows", "recall"], rows)


def _draw_residuals(figure: "Figure", scores: ValueScores) -> None:
    columns = _columns_listed(scores)[:_MOST_TARGETS_DRAWN]
    rows = np.random.default_rng(0).permutation(scores.rows)[:_MOST_POINTS]
    for column, axes in zip(columns, figure.subplots(1, len(columns), squeeze=False)[0], strict=True):
        residuals = scores.residuals[rows, column]
        axes.axhline(0, color="grey", linewidth=0.8)
        axes.scatter(scores.wanted[rows, column] + residuals, residuals, s=10, alpha=0.6, linewidths=0)
        axes.set(xlabel=f"predicted {chart_label(scores.targets[column])}", ylabel="predicted less true")
