"""The unit of a column of times, from its name or else from the rates that each unit would give."""

import re

import numpy as np

from intnn.data.column_names import words_in
from intnn.data.time_order import UNIX_SECONDS

SECONDS_PER_DAY = 86_400
SECONDS_PER_UNIT = {"s": 1, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "minutes": 60, "hours": 3600, "days": SECONDS_PER_DAY}
_SPELLINGS = {
    "ms": r"ms|msec|milli\w*",
    "us": r"[uµμ]s|usec|micro\w*|fine",  # Xsens calls its microseconds SampleTimeFine.
    "ns": r"ns|nsec|nano\w*",
    "s": r"s|secs?|seconds?",
    "minutes": r"min|minutes?",
    "hours": r"h|hrs?|hours?",
}
_CLOCK_UNITS = ("s", "ms", "us", "ns")  # A column is taken to be in one of these unless its name says otherwise.
_SPREADSHEET_DAYS = (36_526, 55_000)  # A spreadsheet's dates from 2000 to 2050.
# In Hz, from 1 to 48,000 with room for a clock's error. Units are 1,000 apart, so two of them often fit.
_SLOWEST_RATE, _FASTEST_RATE = 0.98, 49_000
# Slow loggers count milliseconds, and wait this many seconds. Reading the sensor makes each step a little longer.
_PAUSES = np.array([1, 1.5, 2, 2.5, 3, 4, 5, 6, 10, 15, 20, 30, 60, 120, 300, 600, 900, 1800, 3600])
_PAUSE_STRETCH = (0.99, 1.05)
# Sensors and sound cards offer these rates, in Hz, and none offers a thousand times as much or as little.
_TELLING_RATES = np.array([12.5, 13, 26, 952, 1125, 1344, 1666, 1667, 3333, 5376, 6667, 11_025, 22_050, 26_667, 44_100])
_EXACT = 2e-4  # Stamps that were computed from a rate give it back as closely as this, even after rounding.


def unit_in_name(name: str) -> str | None:
    words = words_in(name)
    return next((unit for unit, pattern in _SPELLINGS.items() if any(map(re.compile(pattern).fullmatch, words))), None)


def unit_of_date(first: float, tick: float) -> str | None:
    """The unit in which a clock that starts at `first`, and moves by `tick`, tells a date of these years."""
    if _SPREADSHEET_DAYS[0] < first < _SPREADSHEET_DAYS[1] and tick * SECONDS_PER_DAY < 2:
        return "days"
    for unit in _CLOCK_UNITS:
        # An uptime may be as large by chance. Its samples would then be far apart, and not by whole minutes.
        step, longest = tick * SECONDS_PER_UNIT[unit], 60 if unit in ("s", "ms") else 1
        is_likely = 1e-6 < step <= longest or (60 <= step <= 3600 and step % 60 == 0)
        if is_likely and UNIX_SECONDS[0] < first * SECONDS_PER_UNIT[unit] < UNIX_SECONDS[1]:
            return unit
    return None


def possible_units(interval: float, *, starts_at_0: bool, has_fractions: bool) -> list[str]:
    """The units in which samples could be `interval` apart, from the one that gives the slowest rate."""
    rates = {unit: 1 / (interval * SECONDS_PER_UNIT[unit]) for unit in _CLOCK_UNITS}
    if rates["s"] > _FASTEST_RATE:  # An oscilloscope is as fast as this, and it counts seconds.
        return ["s"]
    if starts_at_0 and _tells_milliseconds(interval):
        return ["ms"]
    stretch = interval / 1000 / _PAUSES
    may_be_slow = has_fractions or ((stretch > _PAUSE_STRETCH[0]) & (stretch < _PAUSE_STRETCH[1])).any()
    return [
        unit
        for unit, rate in rates.items()
        if rate < _FASTEST_RATE and (rate > _SLOWEST_RATE or (unit == "ms" and may_be_slow))
    ]


def _tells_milliseconds(interval: float) -> bool:
    """Edge Impulse's stamps are milliseconds from 0. A step of just 0.15 may be a chosen pause in seconds, though."""
    is_round_pause = interval < 1 and np.isclose(interval, round(interval, 2), rtol=_EXACT / 10, atol=0)
    return bool(np.isclose(1000 / interval, _TELLING_RATES, rtol=_EXACT).any() and not is_round_pause)
