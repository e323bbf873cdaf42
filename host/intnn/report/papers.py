"""The papers' tables, printed beside measured."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from intnn.papers.experiment import PaperRow
from intnn.papers.reproduce import Tables
from intnn.report.blocks import Block, TableBlock, TextBlock

_NOTHING = "-"


def paper_blocks(tables: Tables) -> Iterator[Block]:
    for name, rows in tables.items():
        title, layout = _LAYOUTS[name]
        yield from layout(f"{name}: {title}", rows)


def papers_json(tables: Tables) -> dict[str, Any]:
    return {"tables": {name: [row.as_json() for row in rows] for name, rows in tables.items()}}


def _training(title: str, rows: Sequence[PaperRow]) -> Iterator[Block]:
    columns: dict[str, Callable[[PaperRow], str]] = {
        "runs": lambda row: str(row.measured["runs"]),
        "paper: solved %": lambda row: _figure(row.paper.get("success_percent")),
        "solved % (95% CI)": lambda row: _with_interval(
            row.measured["success_percent"], row.measured["success_interval"]
        ),
        "paper: steps": lambda row: _steps(row.paper),
        "steps (min/mean/max)": lambda row: _steps(row.measured),
        "paper: s a run": lambda row: _seconds_per_run(row.paper),
        "CPU s a run": lambda row: _seconds_per_run(row.measured),
    }
    if not any(row.paper for row in rows):
        columns = {name: cell for name, cell in columns.items() if not name.startswith("paper")}
    yield _table(title, rows, columns)
    for row in rows:
        for board, count in row.measured.get("boards", {}).items():
            yield TextBlock([f"On {board}, the best model classifies {count['right']} of {count['points']} points."])


def _timing(title: str, rows: Sequence[PaperRow]) -> Iterator[Block]:
    def measured(name: str) -> Callable[[PaperRow], str]:
        return lambda row: _figure(row.measured[name])

    columns = {
        "counter": lambda row: f"{row.measured['counter']} on {row.measured['board']}",
        "FWNN": measured("float"),
        "IWNN": measured("integer"),
        "paper: ratio": lambda row: f"{row.paper.get('platform', '')} {_figure(row.paper.get('ratio'))}".strip(),
        "ratio": measured("ratio"),
        "tuned IWNN": measured("tuned"),
        "tuned ratio": measured("tuned_ratio"),
    }
    yield _table(title, rows, columns, text_columns=2)
    yield TextBlock(list({f"{row.measured['board']}: {row.measured['compiler']}": None for row in rows}))


def _means(printed: str, measured: str, name: str) -> Callable[[str, Sequence[PaperRow]], Iterator[Block]]:
    def layout(title: str, rows: Sequence[PaperRow]) -> Iterator[Block]:
        columns: dict[str, Callable[[PaperRow], str]] = {
            "runs": lambda row: str(row.measured["runs"]),
            "paper: mean": lambda row: _figure(row.paper[printed]["mean"]),
            f"{name} (95% CI)": lambda row: _with_interval(
                *(row.measured[measured][key] for key in ("mean", "interval"))
            ),
            "paper: std": lambda row: _figure(row.paper[printed]["std"]),
            "std": lambda row: _figure(row.measured[measured]["std"]),
        }
        yield _table(title, rows, columns)

    return layout


def _ranges(title: str, rows: Sequence[PaperRow]) -> Iterator[Block]:
    columns: dict[str, Callable[[PaperRow], str]] = {
        "smallest range solved": lambda row: str(row.measured["range"] or "none"),
        "E": lambda row: _figure(row.measured["error"]),
    }
    yield _table(title, rows, columns)


def _table(
    title: str, rows: Sequence[PaperRow], columns: dict[str, Callable[[PaperRow], str]], text_columns: int = 1
) -> TableBlock:
    cells = [[row.label, *(cell(row) for cell in columns.values())] for row in rows]
    return TableBlock(title, ["", *columns], cells, text_columns)


def _figure(value: float | None) -> str:
    if value is None:
        return _NOTHING
    return f"{value:.0f}" if 100 <= abs(value) < 1e5 else f"{value:.3g}"


def _with_interval(value: float, interval: Sequence[float] | None) -> str:
    return _figure(value) + (f" ({_figure(interval[0])} to {_figure(interval[1])})" if interval else "")


def _steps(side: dict[str, Any]) -> str:
    return "/".join(map(_figure, side["generations"].values())) if side else _NOTHING


def _seconds_per_run(side: dict[str, Any]) -> str:
    return _figure(side["cpu_seconds"] / side["runs"] if side else None)


_LAYOUTS = {
    "rdde-1": ("the curve, 1-4-1, range 10", _training),
    "rdde-2": ("the curve by RDDE, at each size and range", _training),
    "rdde-3": ("a 24-point stand-in for the lost spirals, 2-15-1, range 20", _training),
    "rdde-4": ("float over integer time of 1-15-1; the Cortex-M4F stands in for the DSP", _timing),
    "rdde-5": ("float over integer time, by shape", _timing),
    "ide-1": ("CEC 2014, 30 dimensions, 300,000 evaluations", _means("error", "error", "mean error")),
    "ide-2": (
        "breast cancer; the paper does not name its measure",
        _means("result", "accuracy_percent", "test accuracy %"),
    ),
    "ablation": ("RDDE's strategies on Table 1's problem", _training),
    "gradient": ("the gradient solver on the problems of Tables 2 and 3", _training),
    "ranges": ("the smallest weight range in which the gradient solver reached the goal", _ranges),
    "spirals": ("the 194-point spirals by the gradient solver, range 20", _training),
}
