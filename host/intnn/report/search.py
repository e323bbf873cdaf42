"""A search's trade-off between error and cost."""

from collections.abc import Iterator
from operator import attrgetter
from typing import TYPE_CHECKING

from intnn.bench.results import Outcome
from intnn.report.blocks import Banner, Block, Chart, TableBlock
from intnn.report.verdict import costs_table
from intnn.search.candidates import Candidate
from intnn.search.strategy import SearchResult

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def search_blocks(result: SearchResult) -> Iterator[Block]:
    run = result.run
    lines = [f"On {run.board}, built with {run.compiler}, it takes {run.slowest_path:,} {run.counter} at worst."]
    names = [feature.name for feature in result.model.schema.features]
    if result.model.front_end:
        lines.append("Time is for each decision, with all the samples that are pushed for it.")
    elif len(names) < result.columns_offered:
        lines.append(f"To fit, it reads {len(names):,} of the {result.columns_offered:,} columns: {', '.join(names)}.")
    if result.is_usual:
        lines.append("The model that `train` makes fits, and no other is measurably better on the validation rows.")
    if not result.winner.hidden:
        lines.append("The linear model wins: no network inside the budget is measurably better on the validation rows.")
    yield Banner("PASSED", "the saved model fits the budget", lines)
    yield costs_table(Outcome((run,), (), ()))
    yield trade_off_chart(result)
    yield _front_table(result)


def _front_table(result: SearchResult) -> TableBlock:
    classifies = bool(result.model.schema.labels)  # For values, the loss is the error itself.
    header = ["", "hidden", "effort", "blocks" if result.model.front_end else "columns", "weights", "bits"]
    header += [_error_name(result), *(["loss"] if classifies else []), result.run.counter or "", "flash bytes"]
    rows = [
        [
            _verdict(candidate, result),
            ",".join(map(str, candidate.hidden)) or "linear",
            candidate.recipe.options.effort,
            _inputs_of(candidate),
            str(candidate.recipe.options.max_weight),
            str(candidate.model.activation_bits),
            f"{candidate.error:.2%}",
            *([f"{candidate.loss:.4f}"] if classifies else []),
            f"{candidate.price.count:,}",
            f"{candidate.price.flash:,}",
        ]
        for candidate in _front(result)
        if candidate.price
    ]
    title = f"The best at each cost of {len(result.candidates)} tried, on {result.validation_rows:,} validation rows"
    return TableBlock(title, header, rows, text_columns=3)


def trade_off_chart(result: SearchResult) -> Chart:
    def draw(figure: "Figure") -> None:
        panels = figure.subplots(1, 2, sharey=True)
        costed = [candidate for candidate in result.candidates if candidate.price]
        fitting = [candidate for candidate in costed if candidate.fits]
        over_budget = [candidate for candidate in costed if not candidate.fits]
        groups = (
            ("over budget", over_budget, {"color": "silver", "marker": "x", "s": 20}),
            ("fits", fitting, {"color": "tab:blue", "s": 16}),
            ("chosen", [result.winner], {"color": "tab:red", "marker": "*", "s": 160}),
        )
        for axes, key, name in zip(panels, ("count", "flash"), (result.run.counter, "flash bytes"), strict=True):
            for label, group, style in groups:
                costs = [candidate.as_json()[key] for candidate in group]
                axes.scatter(costs, [100 * candidate.error for candidate in group], label=label, **style)
            axes.set(xlabel=name)
            least, most = axes.dataLim.intervalx
            if most > 10 * least:  # Over less than a decade, a logarithmic axis has hardly a tick.
                axes.set(xscale="log")
                axes.locator_params(axis="x", subs=(1, 3))
            axes.xaxis.set_major_formatter("{x:,g}")
            axes.xaxis.set_minor_formatter("")
        panels[0].set_ylabel(f"{_error_name(result)}, %")
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper right", ncols=3, frameon=False)

    return Chart("Error against cost", draw)


def _inputs_of(candidate: Candidate) -> str:
    front_end = candidate.model.front_end
    if front_end:
        return " ".join(block.name for block in front_end.blocks)
    return f"{len(candidate.recipe.features)}{', recoded' if candidate.recipe.recoded else ''}"


def _verdict(candidate: Candidate, result: SearchResult) -> str:
    if candidate is result.winner:
        return "chosen"
    return "" if candidate.fits else "over budget"


def _error_name(result: SearchResult) -> str:
    if not result.model.schema.labels:
        return "unexplained variance"
    return "balanced error" if result.winner.recipe.options.class_weight == "balanced" else "error"


def _front(result: SearchResult) -> Iterator[Candidate]:
    """The winner and each candidate that beats every cheaper one, from the cheapest to the dearest."""
    lowest = float("inf")
    costed = (candidate for candidate in result.candidates if candidate.price)
    for candidate in sorted(costed, key=attrgetter("price.count", "loss")):
        if candidate.loss < lowest or candidate is result.winner:
            lowest = min(lowest, candidate.loss)
            yield candidate
