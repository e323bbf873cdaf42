"""The user's own functions beside the model."""

from collections.abc import Iterator, Sequence

from intnn.bench.calls import CALL_NAMES, WHOLE_CALL
from intnn.bench.case import Cost
from intnn.bench.results import RivalResult, Run
from intnn.model.scores import ClassScores, Scores
from intnn.report.blocks import Block, TableBlock, TextBlock
from intnn.report.figures import count_text, score_text


def rival_blocks(runs: Sequence[Run], model: str = "intnn's") -> Iterator[Block]:
    """Each rival follows the call of intnn's that takes the same inputs."""
    header = ["board", "function", "counter", "min", "median", "max", "times intnn's", "flash bytes", "RAM bytes"]
    header += ["agreement", "score"]
    rows = []
    for run in runs:
        for takes in dict.fromkeys(rival.takes for rival in run.rivals):
            own, counter = run.cost_from(takes), run.counter or "none"
            if own:
                name = f"intnn, {CALL_NAMES[WHOLE_CALL[takes]]}"
                rows.append([run.board, name, counter, *_costs(own, own), "-", headline_score(run.scores)])
            rows += [[run.board, it.name, counter, *_figures(it, own)] for it in run.rivals if it.takes == takes]
    shown = len(header) - (not any(run.scores for run in runs))
    yield TableBlock(f"Your functions beside {model}", header[:shown], [row[:shown] for row in rows], text_columns=3)
    yield TextBlock([f"{run.board}: {it.name}: {note}" for run in runs for it in run.rivals for note in it.notes])
    boards: dict[tuple[str, str], list[str]] = {}
    for run in runs:
        for rival in run.rivals:
            if rival.error:
                boards.setdefault((rival.name, rival.error), []).append(run.board)
    for (name, error), names in boards.items():
        yield TextBlock(error.splitlines(), f"{name} failed on {', '.join(names)}", verbatim=True)


def headline_score(scores: Scores | None) -> str:
    if isinstance(scores, ClassScores):
        return score_text(scores.accuracy, None)
    return score_text(None, scores.rmse, scores.max_error) if scores else "-"


def _figures(rival: RivalResult, own: Cost | None) -> list[str]:
    if rival.cost is None:
        return ["-", "failed", *["-"] * 6]
    return [*_costs(rival.cost, own), f"{rival.agreement:.2%}", headline_score(rival.scores)]


def _costs(cost: Cost, own: Cost | None) -> list[str]:
    ratio = f"{cost.median / own.median:.2f}" if cost.median and own and own.median else "-"
    return [*map(count_text, (cost.min, cost.median, cost.max)), ratio, count_text(cost.flash), count_text(cost.ram)]
