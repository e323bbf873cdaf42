"""What a serial monitor or a logging library has put before the lines of a log, and the times that it tells."""

import re
from dataclasses import replace
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from intnn.data.captured.rows import FEW_LINES
from intnn.data.layout import HEAD_ROWS
from intnn.data.rows import DAMAGED
from intnn.data.text import Text

_CLOCK = r"(?:\d{2,4}[-/.]\d\d[-/.]\d{2,4}[ T_])?\d\d?:\d\d:\d\d(?:[.:]\d+)?(?:[ ][AP]M)?"
_LEVEL = r"(?i:inf|info|dbg|debug|wrn|warn|warning|err|error|trace|verbose)"
# Serial monitors and logging libraries put these before what the firmware printed. None of them can be a reading.
PREFIX = re.compile(
    rf"""^[ ]*(?:(?:
        {_CLOCK}[ ]*(?:-*>|→|:[ ]|-[ ])                         # the Arduino IDE and PlatformIO
      | {_CLOCK}(?:,\d{{3}})?[ ]+(?=[A-Z]{{3}}){_LEVEL}(?::|[ ])  # Python's logging and its like
      | \[[^\]\n]*\d:\d\d:\d\d[^\]\n]*\]                        # minicom, Tera Term, tio and Zephyr
      | (?:\[[ \d.]+\][ ]*)?(?:<{_LEVEL}>|\[{_LEVEL}\]|\[[EWIDV]\](?=\[))  # Zephyr, nRF5 and Arduino on ESP32
      | \[[\w.]+:\d+\](?:[ ]\w+\(\):)?                          # a place in the source code
      | \[[ ]*[\d.]+[ ]?[mu]?s\]                                # the time since reset
      | [EWIDV][ ]\([\d:.]+\)                                   # ESP-IDF
      | \w{{3}}[ ]+\d\d?[ ]{_CLOCK}[ ]\S+[ ][\w.-]+(?:\[\d+\])?:  # syslog
      | \#\d+:?[ ] | >+[ ]                                      # a line's number, or a prompt
      | \w+:~\$ | \d\d>[ ]                                      # Zephyr's shell, and SEGGER's RTT viewer
    )[ ]*)++(?![,;|])""",
    re.VERBOSE | re.MULTILINE,
)
_QUOTED_LINE = re.compile(r'^"(?:[^"\n]*"[,;\t]")*[^"\n]*"$', re.MULTILINE)
_TIME_OF_DAY = re.compile(r"(\d\d?):(\d\d):(\d\d)(?:[.:,](\d+))?")
_SINCE_RESET = re.compile(r"\[ *(\d+\.?\d*) ?([mu]?s)?\]|[EWIDV] \((\d+)\)")
_BARE_MILLISECONDS = re.compile(r" *(\d+): ")
_SECONDS_PER_UNIT = {"ms": 1e-3, "us": 1e-6}
_LINES_TO_JUDGE_BY = 20


def has_prefixes(text: Text) -> bool:
    """Tells whether a monitor or a logging library has put something before several of the first lines."""
    lines = [line for line in islice(text.lines(), HEAD_ROWS) if line.strip()]
    prefixed = sum(bool(PREFIX.match(line.removeprefix('"'))) for line in lines)
    return prefixed > min(FEW_LINES, len(lines) / 3)


def without_prefixes(text: Text) -> Text:
    # A spreadsheet that has saved the log again takes a prefix for a part of the first cell, and may quote both.
    content = _QUOTED_LINE.sub(lambda line: line[0].replace('"', ""), text.with_plain_spaces())
    first, _, rest = content.partition("\n")
    if PREFIX.match(rest) and not PREFIX.match(first) and re.search(r"\b\d+[,;\t]|->|=-?\d", first):
        # The capture began in the middle of this line, perhaps inside its prefix.
        return Text(PREFIX.sub("", f"\n{rest}").encode(), text.encoding, {**text.left_out, 1: DAMAGED})
    return replace(text, content=PREFIX.sub("", content).encode())


def stamps_of(text: Text, lines: NDArray[np.int64]) -> NDArray[np.float64] | None:
    """Returns the time of each of these lines in seconds, or None unless most of them have one."""
    first = [line for _, line in zip(range(lines[:_LINES_TO_JUDGE_BY].max()), text.lines(), strict=False)]
    if np.isnan([_seconds_in(first[number - 1]) for number in lines[:_LINES_TO_JUDGE_BY]]).mean() > 0.5:
        return None
    stamps = np.fromiter(map(_seconds_in, text.lines()), np.float64)[lines - 1]
    counts_lines = not PREFIX.match(first[-1]) and np.allclose(np.diff(stamps[:_LINES_TO_JUDGE_BY]), 1e-3)
    return None if counts_lines else stamps


def _seconds_in(line: str) -> float:
    if not (prefix := PREFIX.match(line)):
        return int(bare[1]) / 1000 if (bare := _BARE_MILLISECONDS.match(line)) else np.nan
    if clock := _TIME_OF_DAY.search(prefix[0]):
        return int(clock[1]) * 3600 + int(clock[2]) * 60 + float(f"{clock[3]}.{clock[4] or 0}")
    if uptime := _SINCE_RESET.search(prefix[0]):
        return int(uptime[3]) / 1000 if uptime[3] else float(uptime[1]) * _SECONDS_PER_UNIT.get(uptime[2], 1)
    return np.nan
