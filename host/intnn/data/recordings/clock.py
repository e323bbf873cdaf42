"""What the times of the samples say: where time jumps, and at what rate the samples came."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from intnn.data.cells import Kind
from intnn.data.column import Column
from intnn.data.column_names import Hint, hint_of
from intnn.data.dataset import Indexes
from intnn.data.ordering import dates_in
from intnn.data.recordings.rates import agree, different_rates, hertz
from intnn.data.recordings.time_units import (
    SECONDS_PER_DAY,
    SECONDS_PER_UNIT,
    possible_units,
    unit_in_name,
    unit_of_date,
)
from intnn.data.time_order import are_regular
from intnn.errors import InputError
from intnn.wording import counted

Times = NDArray[np.float64]

_JUMP_INTERVALS = 5  # A shorter gap is a few lost samples, which hardly change a window's features.
_JUMP_TICKS = 3  # This many of a coarse clock's own steps make a jump.
_JUMP_SECONDS_ON_ARRIVAL = 0.5  # A busy PC may hold lines back for nearly this long.
_PIECE_TICKS = 64  # The rate is measured over pieces of this many steps of the clock, to see whether it holds.
_FEWEST_TICKS = 16
_COUNTER_BITS, _TIMER_BITS = 4, 16  # Each has at least this many.
_WRAP_TICKS = 2  # One sample may be lost just as the clock overflows.
_FREE_RUNNING = re.compile(r"(?i)seq|packet|pkt|counter|cnt|frame|tick")
_TICKS = re.compile(r"(?i)ticks?(?:[\W_]?count)?")  # A timer's tick may be of any length.
_FEWEST_EVEN_GAPS = 8  # So many gaps at even distances come from rounding the stamps, and not from chance.


@dataclass(frozen=True)
class MeasuredRate:
    """What is known of the rate at which the samples came."""

    rates: tuple[float, ...] = ()  # in Hz, for each unit that the clock could be in
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    @property
    def rate(self) -> float | None:
        return self.rates[0] if len(self.rates) == 1 else None


@dataclass(frozen=True, eq=False)
class Clock:
    times: Times  # for each sample, with no gaps
    source: str  # for messages
    unit: str | None = "s"  # It is None if neither the name nor the spelling tells it.
    on_arrival: bool = False  # True if the PC stamped the lines as they came, late and in bursts
    is_counter: bool = False  # A counter shows jumps, but no rate.

    @cached_property
    def _steps(self) -> Times:
        return np.diff(self.times)

    @cached_property
    def _tick(self) -> float:
        """The usual step. It is several samples long if the clock is coarse."""
        rises = self._steps[self._steps > 0]
        return float(np.median(rises)) if len(rises) else 0.0

    def jumps(self) -> NDArray[np.bool_]:
        """For each sample but the first, whether it does not follow on from the one before."""
        rises = self._steps[self._steps > 0]
        if not len(rises):
            return np.zeros(len(self._steps), bool)
        interval = self._tick * len(rises) / np.count_nonzero(self._steps >= 0)
        longest = max(_JUMP_INTERVALS * interval, _JUMP_TICKS * float(np.quantile(rises, 0.9, method="lower")))
        if self.on_arrival:
            longest = max(longest, _JUMP_SECONDS_ON_ARRIVAL)
        # Stamps that are only a little out of order are jitter.
        return (self._steps > longest) | (self._steps < -max(self._tick, _JUMP_INTERVALS * interval))

    def measure_rate(self, bounds: Indexes, names: Sequence[str], rough_rate: float | None = None) -> MeasuredRate:
        """Recordings at different rates are refused. A `rough_rate` from another clock can settle this one's unit."""
        recordings, intervals, spans = self._pieces(bounds)
        if self.is_counter or not len(spans):
            return MeasuredRate()
        paces = intervals / spans  # These are samples for each unit of the clock.
        usual = float(np.median(paces))
        odd = ~agree(paces, usual)
        pace = float(intervals[~odd].sum() / spans[~odd].sum()) if not odd.all() else usual
        units = self._units(pace, rough_rate)

        def speed(pace: float) -> str:
            return hertz(pace / SECONDS_PER_UNIT[units[0]]) if len(units) == 1 else f"steps of {1 / pace:.4g}"

        is_odd_throughout = np.bincount(recordings, odd) == np.maximum(np.bincount(recordings), 1)
        slowest, fastest = paces.argmin(), paces.argmax()
        if is_odd_throughout.any() and not self.on_arrival and recordings[slowest] != recordings[fastest]:
            slow, fast = [(names[recordings[piece]], speed(paces[piece])) for piece in (slowest, fastest)]
            raise different_rates(slow, fast, f"by {self.source}", "; if that clock is wrong, --drop it")
        warnings = self._lost_samples(bounds)
        if odd.any():
            worst = abs(np.log(paces / usual)).argmax()
            warnings = (
                f"the samples come unevenly by {self.source}: usually at {speed(usual)}, but at {speed(paces[worst])} "
                f"in recording {names[recordings[worst]]}; they are used as they are, so sample on a timer",
            )
        notes = (f"{self.source} is taken to be in {units[0]}",) if len(units) == 1 and not self.unit else ()
        return MeasuredRate(tuple(pace / SECONDS_PER_UNIT[unit] for unit in units), notes, warnings)

    def _units(self, pace: float, rough_rate: float | None) -> list[str]:
        if unit := self.unit or unit_of_date(float(self.times[0]), self._tick):
            return [unit]
        for unit, seconds in SECONDS_PER_UNIT.items():
            if rough_rate and agree(pace / seconds, rough_rate):
                return [unit]
        return possible_units(1 / pace, starts_at_0=self.times[0] == 0, has_fractions=bool((self.times % 1).any()))

    def _pieces(self, bounds: Indexes) -> tuple[Indexes, Indexes, Times]:
        """Each piece's recording, intervals and duration. A piece runs from one step of the clock to another."""
        rises = self._steps > 0
        rises[bounds[1:-1] - 1] = False
        ticks = np.flatnonzero(rises) + 1
        pieces = []
        for recording, own in enumerate(np.split(ticks, np.searchsorted(ticks, bounds[1:-1]))):
            if len(own) >= _FEWEST_TICKS:
                edges = own[np.linspace(0, len(own) - 1, 1 + max(1, len(own) // _PIECE_TICKS)).astype(np.intp)]
                pieces.append(np.c_[np.full(len(edges) - 1, recording), edges[:-1], edges[1:]])
        recordings, firsts, lasts = np.concatenate(pieces or [np.empty((0, 3), np.intp)]).T
        spans = self.times[lasts] - self.times[firsts]
        return recordings[spans > 0], (lasts - firsts)[spans > 0], spans[spans > 0]

    def _lost_samples(self, bounds: Indexes) -> tuple[str, ...]:
        """Only a clock that is nearly always exact can show that a sample is missing."""
        steps = np.delete(self._steps, bounds[1:-1] - 1) / self._tick
        gaps = np.flatnonzero(steps > 1.75)
        if self.on_arrival or not len(gaps) or np.mean(abs(steps - 1) < 0.25) < 0.9:
            return ()
        if len(gaps) >= _FEWEST_EVEN_GAPS and steps.max() < 2.25 and are_regular(np.diff(gaps)):
            return ()
        lost = counted(int(np.rint(steps[gaps] - 1).sum()), "sample")
        return (f"{self.source} shows short gaps with {lost} missing; windows run across them",)


def without_gaps(times: Times) -> Times:
    """A sample with no time takes one between those of its neighbours."""
    known = np.flatnonzero(~np.isnan(times))
    return times if len(known) == len(times) else np.interp(np.arange(len(times)), known, times[known])


def times_in(column: Column, *, any_day: bool = True) -> Times:
    """The column's numbers, or its dates in seconds. Only an order of whole recordings needs to know their days."""
    if column.kind is not Kind.DATE:
        return without_gaps(column.numbers.astype(np.float64))
    dates = dates_in(column, any_day=any_day)
    return without_gaps((dates - dates[~np.isnat(dates)][0]) / np.timedelta64(1, "s"))


def unwrapped(times: Times, period: float) -> Times:
    """A counter that overflows, or a time of day at midnight, falls by a period less one step. A reset does not."""
    steps = np.diff(times)
    if not (steps > 0).any() or steps.min() >= 0:
        return times
    longest = _WRAP_TICKS * np.quantile(steps[steps > 0], 0.9, method="lower")
    wraps = (steps < -period / 2) & (steps + period > 0) & (steps + period <= longest)
    return times + period * np.r_[0, wraps.cumsum()]


def _overflow_of(times: Times) -> float:
    """The least power of two that holds them. Takes of 16 s or 2,048 ms are common, and such short timers are not."""
    counts_samples = np.mean(np.diff(times[:_FEWEST_TICKS], append=0) == 1) > 0.5
    return float(2 ** max(math.ceil(math.log2(np.ptp(times) + 1)), _COUNTER_BITS if counts_samples else _TIMER_BITS))


def _may_number_takes(name: str, times: Times) -> bool:
    """A column that counts from 0 to 127, again and again, may be numbering the samples of each take."""
    return (
        times[0] == 0 and times[1:2].sum() == 1 and not _FREE_RUNNING.search(name) and hint_of(name) is not Hint.CLOCK
    )


def clock_of(column: Column, rows: Indexes) -> Clock:
    times = times_in(column)[rows]
    if column.kind is Kind.DATE:
        times = unwrapped(times, SECONDS_PER_DAY)
    elif not _may_number_takes(column.name, times):
        times = unwrapped(times, _overflow_of(times))
    steps = np.diff(times)
    if np.count_nonzero(steps < 0) > 2 * np.count_nonzero(steps > 0):
        raise InputError(f"{column.origin.source}: {column.name} runs backwards; put the oldest sample first")
    if column.kind is Kind.DATE:
        return Clock(times, column.name)
    if unit := unit_in_name(column.name):
        return Clock(times, column.name, unit)
    hint = hint_of(column.name)
    counts_by_one = 2 * np.count_nonzero(steps == 1) > len(steps) and not unit_of_date(float(times[0]), 1)
    is_counter = hint is Hint.COUNTER or (hint is not Hint.CLOCK and counts_by_one) or _TICKS.fullmatch(column.name)
    return Clock(times, column.name, None, is_counter=bool(is_counter))
