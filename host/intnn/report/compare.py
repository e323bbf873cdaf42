"""Saved results side by side, with their trend."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, get_args

from intnn.bench.history import Entry, FigureName, History, clock_text, date_of
from intnn.report.blocks import Block, Chart, TableBlock, TextBlock
from intnn.report.figures import count_text, score_text
from intnn.report.labels import chart_label

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_NOT_COMPARABLE = "(*)"
_DIGEST_SHOWN = 8
_MOST_IN_A_LEGEND, _LETTERS_ACROSS_A_LEGEND = 20, 125
_CHARTED: dict[FigureName, str] = {"count": "Whole call", "network": "Network alone"}


def comparison_blocks(history: History) -> Iterator[Block]:
    series = history.by_series()
    yield _results(history)
    yield TextBlock([line for entries in series.values() for line in _trend(entries)], "Trend")
    for counter in dict.fromkeys(entry.run.counter for entry in history.entries if entry.run.counter):
        lines = {_title(key): [it for it in entries if it.run.counter == counter] for key, entries in series.items()}
        yield Chart(f"Trend in {counter}", partial(_draw, lines=lines, counter=counter), (9, 3.8))
    yield from _runs([entry for entries in series.values() for entry in entries])
    marks = [
        f"#{entry.number} on {_title(entry.series)} cannot be compared with #{entry.reference.number}: "
        + "; ".join(difference.text for difference in entry.differences)
        for entry in history.entries
        if entry.reference and entry.differences
    ]
    yield TextBlock(marks, f"{_NOT_COMPARABLE} Not comparable", warning=True)
    yield _rivals(history.entries)


def comparison_json(history: History) -> dict[str, Any]:
    names, figures = list(history.results), get_args(FigureName)
    runs = [
        {
            "result": names[entry.number - 1],
            **entry.run.model_dump(mode="json", include={"model", "board", "date", "counter"}),
            "figures": {name: entry.figure(name) for name in figures},
            "against": entry.reference and names[entry.reference.number - 1],
            "changes": {name: entry.change(name) for name in figures},
            "not_comparable": [difference.text for difference in entry.differences],
        }
        for entry in history.entries
    ]
    return {"results": names, "runs": runs}


def _results(history: History) -> TableBlock:
    rows = []
    for number, (name, result) in enumerate(history.results.items(), 1):
        date, runs = date_of(result), result.runs
        facts = [
            [run.intnn_version for run in runs],
            [f"{run.model} ({(run.model_digest or '')[:_DIGEST_SHOWN]})" for run in runs if run.model],
            [run.data_digest[:_DIGEST_SHOWN] for run in runs if run.data_digest],
            [run.compiler for run in runs],
            [run.probe for run in runs if run.probe],
        ]
        when = f"{date:%Y-%m-%d %H:%M %Z}" if date else "not recorded"
        verdict = {True: "passed", False: "FAILED", None: "-"}[result.passed]
        rows.append([f"#{number}", name, when, verdict, *(", ".join(dict.fromkeys(it)) or "-" for it in facts)])
    header = ["", "result", "date", "checks", "intnn", "models", "data", "compiler", "probe"]
    return TableBlock("Results compared", header, rows, text_columns=len(header))


def _runs(entries: Sequence[Entry]) -> Iterator[TableBlock]:
    counts, sizes = [], []
    for entry in entries:
        place = [_title(entry.series), f"#{entry.number}", f"#{entry.reference.number}" if entry.reference else "-"]
        counting = [entry.run.counter or "none", clock_text(entry.run)]
        counts.append([*place, *counting, _count(entry, "count"), _count(entry, "network")])
        score = score_text(
            entry.figure("accuracy"), entry.figure("rmse"), entry.run.scores.max_error if entry.run.scores else None
        )
        score += _change(entry, "accuracy") + _change(entry, "rmse")
        sizes.append([*place, _count(entry, "flash"), _count(entry, "ram"), score])
    header = ["board", "result", "against"]
    yield TableBlock("Median of one call", [*header, "counter", "clock", "whole call", "network alone"], counts, 5)
    yield TableBlock("The whole call's sizes and score", [*header, "flash bytes", "RAM bytes", "score"], sizes, 3)


def _count(entry: Entry, name: FigureName) -> str:
    return count_text(entry.figure(name)) + _change(entry, name)


def _change(entry: Entry, name: FigureName) -> str:
    if entry.figure(name) is not None and entry.stands_apart(name):
        return f" {_NOT_COMPARABLE}"
    if (change := entry.change(name)) is None:
        return ""
    return f" ({100 * change:+.2f} points)" if name == "accuracy" else f" ({change:+.1%})"


def _trend(entries: Sequence[Entry]) -> Iterator[str]:
    """From the earliest run that the latest can be traced back to, through runs that were made alike."""
    last = entries[-1]
    for name, words in _CHARTED.items():
        chain = [last]
        while chain[-1].reference and chain[-1].change(name) is not None:
            chain.append(chain[-1].reference)
        if len(chain) > 1 and (old := chain[-1].figure(name)) and (new := last.figure(name)):
            span = f"over {len(chain)} results from #{chain[-1].number} to #{last.number}"
            figures = f"{old:,.0f} to {new:,.0f} {last.run.counter} ({new / old - 1:+.1%})"
            yield f"{_title(last.series)}, {words.lower()}: {figures}, {span}"


def _rivals(entries: Sequence[Entry]) -> TableBlock:
    rows = [
        [
            *(_title(entry.series), f"#{entry.number}", rival.name, entry.run.counter or "none"),
            *map(count_text, (rival.median, rival.flash, rival.ram)),
            "failed" if rival.agreement is None else f"{rival.agreement:.2%}",
            score_text(rival.scores.accuracy, rival.scores.rmse, rival.scores.max_error) if rival.scores else "-",
        ]
        for entry in entries
        for rival in entry.run.rivals
    ]
    header = ["board", "result", "function", "counter", "median", "flash bytes", "RAM bytes", "agreement", "score"]
    return TableBlock("Your functions", header, rows, text_columns=4)


def _title(series: tuple[str, str]) -> str:
    return ", ".join(filter(None, series))


def _draw(figure: "Figure", lines: Mapping[str, Sequence[Entry]], counter: str) -> None:
    """Each counter has a chart of its own, and a line joins only runs that can be compared."""
    from matplotlib.ticker import MaxNLocator

    lines = {title: entries for title, entries in lines.items() if entries}
    for (name, words), axes in zip(_CHARTED.items(), figure.subplots(1, 2, sharex=True), strict=True):
        handles = []
        for place, entries in enumerate(lines.values()):
            joined = [(it.reference, it) for it in entries if it.reference and it.change(name) is not None]
            ends = [(end.number, end.figure(name)) if end else (None, None) for pair in joined for end in (*pair, None)]
            axes.plot([x for x, _ in ends], [y for _, y in ends], color=f"C{place}")
            for marker in "x", "o":
                points = [it for it in entries if it.stands_apart(name) == (marker == "x")]
                numbers, figures = [it.number for it in points], [it.figure(name) for it in points]
                drawn = axes.plot(numbers, figures, marker, color=f"C{place}")
            handles += drawn
        crossed = any(it.stands_apart(name) for entries in lines.values() for it in entries)
        xlabel = "result (x: not comparable with those before it)" if crossed else "result"
        axes.set(title=words, xlabel=xlabel, ylabel=chart_label(f"median {counter}"))
        axes.set_ylim(0, 1.1 * axes.get_ylim()[1])
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.xaxis.set_major_formatter("#{x:.0f}")
    if len(lines) <= _MOST_IN_A_LEGEND:
        labels = [chart_label(title) for title in lines]
        columns = max(1, _LETTERS_ACROSS_A_LEGEND // max(len(label) + 10 for label in labels))
        figure.legend(handles, labels, loc="outside lower center", ncols=columns, frameon=False)
