"""Which windows are held out, and which stay together in validation. Windows that overlap are never parted."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from intnn.data.cells import fold
from intnn.data.column_names import Hint, hint_of
from intnn.data.dataset import Dataset, Indexes
from intnn.data.dependence import STRETCHES, Dependence, stretches
from intnn.data.recordings.samples import Grouping
from intnn.data.recordings.windows import RecordedWindows
from intnn.errors import InputError
from intnn.train.cuts import Cut
from intnn.train.holdout import Mask, anomalies_in, classes_of
from intnn.train.source import DEFAULT_HOLDOUT, Source
from intnn.wording import counted

HELD_OUT, UNUSED = -1, -2
_FAIR_SHARES = (DEFAULT_HOLDOUT / 4, 0.6)  # Groups of very uneven sizes hold out too little or too much.
_WINDOWS_PER_STRETCH = 4  # A stretch is at least this many windows long, since about one is lost at each end.


@dataclass(frozen=True, eq=False)
class WindowCut:
    parts: Indexes  # for each labelled window: its group for validation, HELD_OUT, or UNUSED
    cut: Cut  # how the hold-out was chosen
    places: Indexes  # The cut is of these windows, which are all but those that touch an anomaly.

    @property
    def overlaps(self) -> int:
        """How many windows are unused, because they overlap another part's."""
        return int(np.count_nonzero(self.parts == UNUSED))

    def as_json(self) -> dict[str, Any]:
        return self.cut.as_json(self.held[self.places])

    @property
    def held(self) -> Mask:
        return self.parts == HELD_OUT

    @property
    def trained(self) -> Mask:
        return self.parts >= 0

    def describe(self) -> list[str]:
        used = self.parts[self.places] != UNUSED
        dependence = self.cut.dependence and replace(self.cut.dependence, ranks=self.cut.dependence.ranks[used])
        overlaps = [f"Left out {counted(self.overlaps, 'window')} that would overlap a cut"] if self.overlaps else []
        noun = "window" if len(self.places) == len(self.parts) else "normal window"
        return [*overlaps, replace(self.cut, dependence=dependence).describe(self.held[self.places][used], noun)]


def cut_windows(windows: RecordedWindows, source: Source, seed: int) -> WindowCut:
    assert windows.targets is not None
    targets = windows.targets[windows.labelled]
    rows = Dataset(windows.schema, np.empty((len(targets), 0), np.float32), targets)
    recording, start = windows.recording[windows.labelled], windows.start[windows.labelled]
    to_cut = np.flatnonzero(~_touches_an_anomaly(windows)[windows.labelled])
    if not len(to_cut):
        raise InputError(f"{windows.recordings.source}: no window is normal throughout; pass a shorter --window")
    cut, parts = _parts(windows, rows.take(to_cut), recording[to_cut], source, seed)
    overlapping = _overlaps_another_part(parts, recording[to_cut], start[to_cut], windows.front_end.window)
    classes = classes_of(rows)[to_cut]
    if len(np.unique(classes[(parts >= 0) & ~overlapping])) < len(np.unique(classes[parts >= 0])):
        raise InputError("the recordings are too short to cut; pass a shorter --window, or --holdout 0")
    all_parts = np.where(anomalies_in(rows), HELD_OUT, UNUSED)
    all_parts[to_cut] = np.where(overlapping, UNUSED, parts)
    return WindowCut(all_parts, cut, to_cut)


def _touches_an_anomaly(windows: RecordedWindows) -> Mask:
    """A detector learns from no window that holds even one sample of a fault."""
    recordings = windows.recordings
    if not recordings.schema.anomalies or recordings.targets is None:
        return np.zeros(len(windows), bool)
    faults = np.flatnonzero(recordings.targets > 0)
    firsts = recordings.bounds[windows.recording] + windows.start
    ends = np.minimum(firsts + windows.front_end.window, recordings.bounds[windows.recording + 1])
    return np.asarray(np.searchsorted(faults, ends) > np.searchsorted(faults, firsts))


def _parts(
    windows: RecordedWindows, rows: Dataset, recording: Indexes, source: Source, seed: int
) -> tuple[Cut, Indexes]:
    """How the hold-out is chosen, and for each of the rows its group for validation or HELD_OUT."""
    by_groups = list(_by_groups(windows, recording, only_recordings=source.at_random))
    cut = _asked_cut(windows, recording, source) or next(
        (cut for cut in by_groups if _is_fair(rows, cut)),
        Cut(Dependence("times", np.arange(len(rows))), "since there are too few recordings to hold out whole ones"),
    )
    held = cut.held_rows(rows, source.fraction, seed)
    if not (cut.group_names or cut.at_the_end) and source.fraction and not _has_each_class_on_both_sides(rows, held):
        held = _end_of_each_class(rows, source.fraction)
    if source.group and source.fraction and not held.any():
        raise InputError(f"no group of {source.group} can be held out, since each is the only one of some class")

    front_end = windows.front_end
    parts = np.full(len(rows), HELD_OUT)
    asked = [cut] if source.group else []
    parts[~held] = _validation_groups(rows, ~held, asked, by_groups, max(front_end.window / front_end.hop, 1))
    return cut, parts


def grouping_named(windows: RecordedWindows, name: str | None) -> Grouping:
    """The grouping with this name or column number, or else the recordings themselves."""
    recordings = windows.recordings
    columns = recordings.schema.columns
    if name and name.isdecimal() and name not in columns and 1 <= int(name) <= len(columns):
        name = columns[int(name) - 1]
    named = (grouping for grouping in recordings.groupings if name and fold(grouping.name) == fold(name))
    return next(named, Grouping("recording", np.arange(len(recordings)), recordings.names))


def _cut_by(grouping: Grouping, recording: Indexes, reason: str) -> Cut:
    present, ranks = np.unique(grouping.ranks[recording], return_inverse=True)
    return Cut(Dependence("groups", ranks), reason, [grouping.names[rank] for rank in present], grouping.name)


def _asked_cut(windows: RecordedWindows, recording: Indexes, source: Source) -> Cut | None:
    if source.group:
        grouping = grouping_named(windows, source.group)
        cut = _cut_by(grouping, recording, f"by {grouping.name}")
        if source.fraction and len(cut.group_names) < 2:
            raise InputError("a hold-out needs at least two different groups, and these recordings have one")
        return cut
    if not (source.last or source.time):
        return None
    if source.fraction and len(recording) < 2:
        raise InputError("a hold-out needs at least two windows; pass a shorter --window or --holdout 0")
    times = windows.recordings.start_times
    order = np.arange(len(recording)) if times is None else np.argsort(times[recording], kind="stable")
    reason = f"by {source.time}" if source.time else "as asked"
    return Cut(Dependence("times", np.argsort(order)), reason, column=source.time, at_the_end=True)


def _by_groups(windows: RecordedWindows, recording: Indexes, only_recordings: bool) -> Iterator[Cut]:
    """From the strictest: people, then the other groups from the largest, and at last single recordings."""
    groupings = [each for each in windows.recordings.groupings if each.name != "folder" and not only_recordings]
    for grouping in sorted(groupings, key=lambda each: (hint_of(each.name) is not Hint.PERSON, len(each.names))):
        yield _cut_by(grouping, recording, f"by {grouping.name}")
    yield _cut_by(grouping_named(windows, None), recording, "by recording")


def _is_fair(rows: Dataset, cut: Cut) -> bool:
    assert cut.dependence
    least, most = _FAIR_SHARES
    return _spans_groups(rows, cut.dependence.ranks) and least <= cut.held_rows(rows, DEFAULT_HOLDOUT, 0).mean() <= most


def _spans_groups(rows: Dataset, groups: Indexes) -> bool:
    """Whether every class is in several groups, so that it can be both learned and scored."""
    counts = np.bincount(np.unique(np.c_[classes_of(rows), groups], axis=0)[:, 0])
    return bool((counts != 1).all())


def _has_each_class_on_both_sides(rows: Dataset, held: Mask) -> bool:
    return _spans_groups(rows, held.astype(np.intp))


def _end_of_each_class(rows: Dataset, fraction: float) -> Mask:
    """For classes of so few windows that one cut in time misses some. Each keeps at least two to train on."""
    held = np.zeros(len(rows), bool)
    for members in (np.flatnonzero(classes_of(rows) == each) for each in np.unique(classes_of(rows))):
        held[members[max(len(members) - max(round(fraction * len(members)), 1), 2) :]] = True
    return held


def _validation_groups(rows: Dataset, trained: Mask, asked: list[Cut], offered: list[Cut], overlap: float) -> Indexes:
    """Whole groups if enough of them are left, and otherwise long stretches. `overlap` windows share a sample."""
    rows = rows.take(np.flatnonzero(trained))
    for cut in (*asked, *offered):
        assert cut.dependence
        groups = cut.dependence.take(trained).ranks
        if groups.any() if cut in asked else _spans_groups(rows, groups):
            return groups
    usual = np.median(np.bincount(classes_of(rows)))
    count = int(np.clip(usual / overlap / _WINDOWS_PER_STRETCH, 1, STRETCHES))
    return stretches(rows, np.arange(len(rows)), np.arange(1, count) / count) if count > 1 else np.zeros(len(rows), int)


def _overlaps_another_part(parts: Indexes, recording: Indexes, start: Indexes, window: int) -> Mask:
    """Marks each window that reaches into the first later one of another part."""
    changes = np.flatnonzero(np.diff(parts)) + 1
    following = np.append(changes, 0)[np.searchsorted(changes, np.arange(len(parts)), side="right")]
    is_near = (recording[following] == recording) & (start[following] < start + window)
    return np.asarray(is_near & (following > 0))
