"""Saved results in the order of their dates, and which earlier run each one can be compared with."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import PurePath
from typing import Literal, NamedTuple

from intnn.bench.calls import WHOLE_CALL
from intnn.bench.saved import SavedResult, SavedRun, SavedScores

FigureName = Literal["count", "network", "flash", "ram", "accuracy", "rmse"]

_COUNTS: tuple[FigureName, ...] = ("count", "network")
_SIZES: tuple[FigureName, ...] = ("flash", "ram")
_SCORES: tuple[FigureName, ...] = ("accuracy", "rmse")
_UNDATED = datetime.min.replace(tzinfo=UTC)
_MOST_LOOKED_BACK = 50  # This bounds the search for a comparable run, in a long history.


class Difference(NamedTuple):
    """A way in which two runs were not made alike, and the figures that cannot be compared because of it."""

    text: str
    spoils: tuple[FigureName, ...]


@dataclass(frozen=True, eq=False)
class Entry:
    """One saved run. `reference` is the earlier one that it is shown against."""

    number: int  # This is its result's place in the history, from 1.
    run: SavedRun
    series: tuple[str, str]  # These name its board and its model.
    reference: "Entry | None" = None
    differences: tuple[Difference, ...] = ()

    def figure(self, name: FigureName) -> float | None:
        """The count, the flash and the RAM are those of the whole call."""
        run, scores = self.run, self.run.scores or SavedScores()
        call = run.cost_of(WHOLE_CALL[run.readings or "floats"]) or run.integer
        figures = {"count": call.median, "network": run.integer.median, "flash": call.flash, "ram": call.ram}
        return (figures | {"accuracy": scores.accuracy, "rmse": scores.rmse})[name]

    def stands_apart(self, name: FigureName) -> bool:
        """Whether there is an earlier run, and this figure cannot be compared with its."""
        return any(name in it.spoils for it in self.differences)

    def change(self, name: FigureName) -> float | None:
        """A share of the reference's figure. For accuracy, which is a share already, it is the difference."""
        new, old = self.figure(name), self.reference.figure(name) if self.reference else None
        if self.stands_apart(name) or new is None or old is None:
            return None
        if name == "accuracy" or new == old:
            return new - old
        return new / old - 1 if old else None


@dataclass(frozen=True)
class History:
    results: Mapping[str, SavedResult]  # These are by name, the oldest first.
    entries: tuple[Entry, ...]

    @classmethod
    def of(cls, results: Mapping[str, SavedResult]) -> "History":
        """Results with no date come first. If each holds one model, they are taken for versions of the same one."""
        ordered = dict(sorted(results.items(), key=lambda item: date_of(item[1]) or _UNDATED))
        models = [{run.model for run in result.runs if run.model} for result in ordered.values()]
        by_name = any(len(names) > 1 for names in models)
        # Results from two computers have other folders, so those count only where one result needs them.
        by_path = any(len({PurePath(name).name for name in names}) < len(names) for names in models)
        entries: list[Entry] = []
        in_series: dict[tuple[str, str], list[Entry]] = {}
        last_of_model: dict[str, Entry] = {}
        for number, result in enumerate(ordered.values(), 1):
            new = []
            for run in result.runs:
                model = (run.model if by_path else PurePath(run.model).name) if by_name and run.model else ""
                earlier = in_series.get((run.board, model)) or list(filter(None, [last_of_model.get(model)]))
                new.append(_entry(number, run, (run.board, model), earlier))
            for entry in new:
                in_series.setdefault(entry.series, []).append(entry)
                last_of_model[entry.series[1]] = entry
            entries += new
        return cls(ordered, tuple(entries))

    def by_series(self) -> dict[tuple[str, str], list[Entry]]:
        series: dict[tuple[str, str], list[Entry]] = {}
        for entry in self.entries:
            series.setdefault(entry.series, []).append(entry)
        return series


def date_of(result: SavedResult) -> datetime | None:
    return min((run.date for run in result.runs if run.date), default=None)


def _entry(number: int, run: SavedRun, series: tuple[str, str], earlier: list[Entry]) -> Entry:
    """The reference is the latest of the runs that were made most alike, above all in what they counted."""

    def unlikeness(entry: Entry) -> tuple[int, int]:
        spoiled = {name for difference in entry.differences for name in difference.spoils}
        return len(spoiled.intersection(_COUNTS)), len(spoiled)

    latest_first = reversed(earlier[-_MOST_LOOKED_BACK:])
    options = (Entry(number, run, series, it, tuple(_differences(it.run, run))) for it in latest_first)
    return min(options, key=unlikeness, default=Entry(number, run, series))


def _differences(old: SavedRun, new: SavedRun) -> Iterator[Difference]:
    if old.board != new.board:
        yield Difference(f"another board ({new.board} against {old.board})", _COUNTS + _SIZES)
    if old.counter != new.counter:
        yield Difference(f"{new.counter or 'no counter'} against {old.counter or 'no counter'}", _COUNTS)
    elif old.clock_hz != new.clock_hz:
        yield Difference(f"another clock ({clock_text(new)} against {clock_text(old)})", _COUNTS)
    if None not in (old.wait_states, new.wait_states) and old.wait_states != new.wait_states:
        yield Difference(f"other wait states ({new.wait_states} against {old.wait_states})", _COUNTS)
    if old.compiler != new.compiler:
        yield Difference(f"another compiler ({new.compiler} against {old.compiler})", _COUNTS + _SIZES)
    elif old.board == new.board and old.compiler_flags and new.compiler_flags not in (None, old.compiler_flags):
        yield Difference("other compiler flags", _COUNTS + _SIZES)
    if not old.has_data_of(new):
        yield Difference(f"other data ({new.vectors:,} rows against {old.vectors:,})", _COUNTS + _SCORES)
    if (old.readings is None) != (new.readings is None):
        yield Difference("version 0.1.0 measured the whole call in another way", ("count", *_SIZES))
    elif old.readings != new.readings:
        spoiled = _SCORES if "integers" in (old.readings, new.readings) else ()  # Those rows were rounded.
        yield Difference(f"other readings ({new.readings} against {old.readings})", ("count", *_SIZES, *spoiled))


def clock_text(run: SavedRun) -> str:
    return f"{run.clock_hz / 1e6:g} MHz" if run.clock_hz else "none"
