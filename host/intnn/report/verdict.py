"""What a bench's report leads with: whether it passed, and then what the whole call takes of each board."""

from collections.abc import Iterator

from intnn.bench.calls import CALL_NAMES, WHOLE_CALL
from intnn.bench.results import Outcome, Run
from intnn.report.blocks import Banner, Block, TableBlock
from intnn.report.figures import count_text
from intnn.wording import counted

_MOST_REASONS = 6  # The table of checks has the rest.


def verdict_blocks(outcome: Outcome) -> Iterator[Block]:
    yield _banner(outcome)
    yield costs_table(outcome)


def costs_table(outcome: Outcome) -> TableBlock:
    rows = [
        [
            outcome.prefix_for(run.model) + run.board,
            whole_call_name(run),
            f"{count_text(run.call.median)} {run.counter}" if run.counter else "not timed",
            _duration(run),
            _share(run.call.flash, run.board_flash),
            _share(run.call.ram, run.board_ram),
        ]
        for run in outcome.runs
    ]
    header = ["board", "call", "median", "time", "flash bytes", "RAM bytes"]
    return TableBlock("What the whole call takes", header, rows, text_columns=2)


def whole_call_name(run: Run) -> str:
    return f"{counted(run.stream.hop, 'sample')} to answer" if run.stream else CALL_NAMES[WHOLE_CALL[run.readings]]


def _banner(outcome: Outcome) -> Banner:
    problems = [problem.partition("\n")[0] for problem in outcome.problems]
    if not problems:
        places = counted(len({run.board for run in outcome.runs}), "board")
        summary = f"every output on {places} matches the PC's"
        if gates := sum(verdict.is_gate for verdict in outcome.brief_verdicts):
            summary += ", and the gate is met" if gates == 1 else f", and all {gates:,} gates are met"
        return Banner("PASSED", summary)
    more = [f"And {len(problems) - _MOST_REASONS:,} more."] if len(problems) > _MOST_REASONS else []
    return Banner("FAILED", counted(len(problems), "problem"), problems[:_MOST_REASONS] + more)


def _duration(run: Run) -> str:
    if not (microseconds := run.call.microseconds):
        return "-"
    time = f"{microseconds:,.1f} us" if microseconds < 1000 else f"{microseconds / 1000:,.2f} ms"
    return f"{time} at {run.clock_hz / 1e6:g} MHz" if run.clock_hz else time


def _share(used: int | None, available: int | None) -> str:
    if used is None or not available:
        return count_text(used)
    share = f"{used / available:.1%}" if used >= available / 1000 else "<0.1%"
    return f"{used:,} ({share} of {available / 1024:,g} KB)"
