"""A take as it is being recorded: its rate, and a small trace of each channel."""

import numpy as np

from intnn.recorder.lines import LineTally
from intnn.wording import counted

_BARS = np.array(list("▁▂▃▄▅▆▇█"))
_MOST_CHANNELS, _COLUMNS, _SAMPLES = 12, 50, 200


def status_line(tally: LineTally) -> str:
    rate = f" at {tally.rate:,.1f} Hz" if tally.rate else ""
    others = f", and {counted(tally.lines - tally.samples, 'other line')}" if tally.lines > tally.samples else ""
    return f"{counted(tally.samples, 'sample')}{rate}{others}"


def trace_lines(tally: LineTally) -> list[str]:
    """The latest samples of each channel, scaled to their own range, and then its last value."""
    if not tally.recent:
        return []
    recent = np.nan_to_num(
        [line.values[:_MOST_CHANNELS] for line in list(tally.recent)[-_SAMPLES:]], posinf=0, neginf=0
    )
    shown = recent[:: -(1 + (len(recent) - 1) // _COLUMNS)][::-1]
    spans = np.ptp(shown, axis=0)
    heights = np.rint((shown - shown.min(axis=0)) / np.where(spans > 0, spans, 1) * (len(_BARS) - 1)).astype(int)
    return [
        f"{number:3} {''.join(_BARS[column]):{_COLUMNS}} {last:g}"
        for number, (column, last) in enumerate(zip(heights.T, recent[-1], strict=True), 1)
    ]
