"""A bench's times as bars. Each counter has a chart of its own, since cycles and instructions do not compare."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from intnn.bench.calls import CALL_NAMES, WHOLE_CALL, Call
from intnn.bench.results import Outcome, Run
from intnn.codegen.options import Readings
from intnn.report.blocks import Chart
from intnn.report.figures import count_text
from intnn.report.labels import chart_label
from intnn.report.verdict import whole_call_name

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_OURS, _PART_OF_OURS, _TWIN, _RIVAL = "#1f6fb5", "#9cc3e6", "#a5adb8", "#e08a1e"
_INCHES_FOR_A_BAR, _INCHES_FOR_A_BOARD = 0.24, 0.5
_MOST_SPREAD_ON_ONE_SCALE = 10


class _TimeBar(NamedTuple):
    name: str
    median: float
    colour: str


def time_charts(outcome: Outcome) -> Iterator[Chart]:
    charts: dict[str, dict[str, list[_TimeBar]]] = {}
    several = len(outcome.model_names) > 1
    for run in outcome.runs:
        if run.counter and (bars := _bars(run, several)):
            charts.setdefault(run.counter, {}).setdefault(run.board, []).extend(bars)
    for counter, boards in charts.items():
        if len(charts) == sum(map(len, boards.values())) == 1:
            return  # A lone bar compares nothing.
        height = sum(_INCHES_FOR_A_BOARD + _INCHES_FOR_A_BAR * len(bars) for bars in boards.values())
        yield Chart(f"Median {counter} of one call", partial(_draw, boards=boards), (8, height))


def layer_chart(run: Run) -> Chart:
    def draw(figure: "Figure") -> None:
        axes, layers = figure.subplots(), run.plan.layers
        axes.bar(range(1, len(layers) + 1), [layer.cycles for layer in layers], color=_OURS)
        axes.set(xlabel="layer", ylabel=run.plan.counter, xlim=(0.4, len(layers) + 0.6))
        axes.locator_params(integer=True, min_n_ticks=1)
        axes.yaxis.set_major_formatter("{x:,.0f}")

    return Chart(f"Where the time goes on {run.board}, as the planner estimates it", draw, (8, 2.2))


def _bars(run: Run, several: bool) -> list[_TimeBar]:
    """Each rival has the call of intnn's that takes the same inputs beside it, since no other is a fair match."""
    owner = run.model if several else "intnn"
    costs = [(owner if several else f"{owner}, {whole_call_name(run)}", run.call, _OURS)]
    also_from: list[Readings] = [rival.takes for rival in run.rivals if rival.cost]
    also_from += [] if several else ["codes"]
    others = {CALL_NAMES[WHOLE_CALL[it]]: run.cost_from(it) for it in also_from if it != run.readings}
    costs += [(f"{owner}, {name}", cost, _PART_OF_OURS) for name, cost in others.items() if cost]
    if run.twin and not several:
        costs.append((f"{CALL_NAMES[Call.TWIN]}, {CALL_NAMES[Call.INFER]}", run.twin, _TWIN))
    costs += [(f"{rival.name}, from {rival.takes}", rival.cost, _RIVAL) for rival in run.rivals if rival.cost]
    return [_TimeBar(name, cost.median, colour) for name, cost, colour in costs if cost.median]


def _draw(figure: "Figure", boards: dict[str, list[_TimeBar]]) -> None:
    """The boards share a scale, unless a slow one would then flatten the rest."""
    longest = [max(bar.median for bar in bars) for bars in boards.values()]
    shared = max(longest) <= _MOST_SPREAD_ON_ONE_SCALE * min(longest)
    heights = [len(bars) for bars in boards.values()]
    panels = figure.subplots(len(boards), 1, squeeze=False, height_ratios=heights)[:, 0]
    for axes, (board, bars) in zip(panels, boards.items(), strict=True):
        names, medians, colours = zip(*bars, strict=True)
        drawn = axes.barh(range(len(bars)), medians, 0.75, color=colours)
        axes.bar_label(drawn, [count_text(median) for median in medians], padding=3)
        axes.set_yticks(range(len(bars)), [chart_label(name) for name in names])
        axes.set(xticks=[], xlim=(0, 1.15 * max(longest if shared else medians)), ylim=(len(bars) - 0.5, -0.5))
        axes.set_title(chart_label(board), loc="left", fontweight="bold", fontsize="medium")
        axes.spines["bottom"].set_visible(False)
    if not shared:
        panels[-1].set_xlabel("Each board has its own scale.", loc="left", color="dimgrey")
