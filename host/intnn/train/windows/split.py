"""From a user's recordings to windows to train on and windows to score on."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from intnn.data.dataset import Dataset, Indexes
from intnn.data.dependence import Dependence
from intnn.data.recordings.applying import read_windows
from intnn.data.recordings.reading import read_recordings
from intnn.data.recordings.roles import ColumnChoices
from intnn.data.recordings.samples import Grouping, Recordings
from intnn.data.recordings.windows import RecordedWindows
from intnn.data.table import listing
from intnn.errors import InputError
from intnn.model.model import Model
from intnn.model.scores import Scores, score
from intnn.signal.blocks import FeatureBlock, menu
from intnn.signal.channels import SensorChannel
from intnn.signal.front_end import FrontEnd
from intnn.train.cuts import Cut
from intnn.train.examples import SplitTable
from intnn.train.holdout import Mask
from intnn.train.provenance import record_of
from intnn.train.source import Source
from intnn.train.windows.cutting import WindowCut, cut_windows, grouping_named
from intnn.train.windows.design import JudgedDesign, altered_copies
from intnn.train.windows.ranges import channels_for
from intnn.train.windows.training_windows import TrainingWindows
from intnn.wording import counted


@dataclass(frozen=True, kw_only=True)
class SplitWindows(SplitTable):
    """A table whose rows are windows, and whose columns are the features of one front end."""

    recordings: "CutRecordings"
    scored: RecordedWindows  # These are all the windows of the recordings that hold the held-out ones.
    held_places: Indexes  # These say which of them are the rows of `held_out`.
    grouping: Grouping  # of those recordings
    copies: Dataset | None = None  # These are altered training windows, to be trained on but never scored.
    designs: Sequence[JudgedDesign] = ()  # These are all that were tried, with the chosen one first.

    @property
    def front_end(self) -> FrontEnd:
        return self.scored.front_end

    @property
    def to_fit(self) -> Dataset:
        return self.training.joined(self.copies)

    def for_validation(self, held: Mask) -> tuple[Dataset, Dataset]:
        whole, validation = self.to_fit, self.training.take(np.flatnonzero(held))
        assert whole.groups is not None
        return whole.take(np.flatnonzero(~np.isin(whole.groups, whole.groups[: len(held)][held]))), validation

    def scores_by_group(self, model: Model) -> dict[str, Scores]:
        """Of the held-out windows. One person or device may well score far from the mean."""
        if not self.held_out:
            return {}
        outputs = model.outputs(self.held_out.inputs)
        ranks = self.grouping.ranks[self.scored.recording[self.held_places]]
        members = np.split(np.argsort(ranks, kind="stable"), np.cumsum(np.unique(ranks, return_counts=True)[1])[:-1])
        return {self.grouping.names[ranks[rows[0]]]: score(self.held_out.take(rows), outputs[rows]) for rows in members}

    def completed(self, model: Model) -> Model:
        return replace(model, front_end=replace(self.front_end, blocks=self._blocks_of(model.schema.input_names)))

    def with_features(self, indexes: tuple[int, ...]) -> "SplitWindows":
        """The features must be whole blocks."""
        if len(indexes) == len(self.training.schema.features):
            return self
        narrowed = self.recordings.with_blocks(self._blocks_of([self.front_end.feature_names[at] for at in indexes]))
        return replace(narrowed, copies=self.copies and self.copies.with_features(indexes), designs=self.designs)

    def _blocks_of(self, features: Sequence[str]) -> tuple[FeatureBlock, ...]:
        names, wanted = self.front_end.feature_names, set(features)
        return tuple(block for block, columns in self.front_end.columns.items() if names[columns.start] in wanted)


@dataclass(frozen=True, eq=False)
class CutRecordings:
    """Recordings whose windows are cut, and whose features are still to be chosen."""

    source: Source
    windows: RecordedWindows  # Its front end has every block that suits.
    cut: WindowCut
    training: TrainingWindows
    test: Recordings | None
    notes: tuple[str, ...]

    @property
    def front_end(self) -> FrontEnd:
        return self.windows.front_end

    def with_no_holdout(self, seed: int) -> "CutRecordings":
        return cut_recordings(self.windows.recordings, replace(self.source, holdout=0), seed)

    def designed(self, designs: Sequence[JudgedDesign], blocks: Collection[FeatureBlock], seed: int) -> SplitWindows:
        """The windows with these blocks' features, and with the copies that the chosen design calls for."""
        table = self.with_blocks(blocks)
        copies = altered_copies(self.training, table.front_end, designs[0].design.augmentation, seed)
        return replace(table, copies=copies, designs=designs)

    def with_blocks(self, blocks: Collection[FeatureBlock]) -> SplitWindows:
        front_end = replace(self.front_end, blocks=tuple(block for block in self.front_end.blocks if block in blocks))
        windows = scored = RecordedWindows(self.windows.recordings, front_end)
        dataset, cut = windows.examples, self.cut
        training = replace(dataset.take(np.flatnonzero(cut.trained)), groups=self.training.groups)
        held = np.flatnonzero(cut.held)
        if self.test:
            scored = RecordedWindows(self.test, front_end)
            held = np.arange(scored.labelled.sum())
        places, grouping = np.flatnonzero(scored.labelled)[held], grouping_named(scored, cut.cut.column)
        # One long recording is no group of windows that are right or wrong together.
        is_in_stretches = not self.test and cut.cut.dependence and cut.cut.dependence.kind == "times"
        held_groups = None if is_in_stretches else grouping.ranks[scored.recording[places]]
        return SplitWindows(
            training,
            replace(scored.examples.take(held), groups=held_groups) or None,
            Cut(Dependence.of("groups", self.training.groups), cut.cut.reason),
            self.notes,
            tuple(windows.recordings.warnings),
            self._summary(),
            record_of(dataset, cut.held),
            self.source,
            recordings=self,
            scored=scored,
            held_places=places,
            grouping=grouping,
        )

    def _summary(self) -> dict[str, Any]:
        recordings, schema = self.windows.recordings, self.windows.recordings.schema
        return {
            "source": recordings.source,
            "form": recordings.form,
            "channels": list(schema.input_names),
            "rate": recordings.rate,
            "recordings": len(recordings),
            "samples": len(recordings.samples),
            "window": self.front_end.window,
            "hop": self.front_end.hop,
            "rows": len(self.cut.parts),
            "targets": list(schema.targets),
            "task": schema.task,
            "labels": [{"label": label, "rows": count} for label, count in _windows_by_label(self.windows).items()],
            "holdout": self.cut.as_json(),
        }


def load_recordings(source: Source, seed: int) -> CutRecordings:
    choices = ColumnChoices(
        source.targets, source.drop, source.inputs, source.recording, source.group, source.time, source.task
    )
    return cut_recordings(read_recordings(source.paths, choices, missing=source.missing), source, seed)


def cut_recordings(recordings: Recordings, source: Source, seed: int) -> CutRecordings:
    assert source.window
    recordings = replace(recordings, rate=source.rate or recordings.rate)
    names = recordings.schema.input_names
    hop, blocks = source.hop or max(source.window // 2, 1), menu(source.window, len(names))
    front_end = FrontEnd(tuple(map(SensorChannel, names)), source.window, hop, blocks, recordings.rate)
    windows = RecordedWindows(recordings, front_end)
    _check_windows(windows)
    cut = cut_windows(windows, source, seed)

    # Not even the channels' ranges may come from the held-out samples.
    channels, wild = channels_for(names, TrainingWindows.of(windows, cut.parts).spans())
    front_end = replace(front_end, channels=channels)
    recordings = replace(recordings, warnings=list(dict.fromkeys([*recordings.warnings, *wild])))
    windows = RecordedWindows(recordings, front_end)
    notes, test = [*recordings.describe(), *_describe_windows(windows)], None
    if source.test:
        tested = read_windows(source.test, recordings.schema, front_end, missing=source.missing, say=notes.append)
        tested.check_labelled()
        test = tested.recordings
    return CutRecordings(source, windows, cut, TrainingWindows.of(windows, cut.parts), test, (*notes, *cut.describe()))


def _windows_by_label(windows: RecordedWindows) -> dict[Any, int]:
    labels = windows.recordings.schema.labels
    if not labels or windows.targets is None:
        return {}
    return dict(
        zip(labels, np.bincount(windows.targets[windows.labelled], minlength=len(labels)).tolist(), strict=True)
    )


def _check_windows(windows: RecordedWindows) -> None:
    source, lengths, window = windows.recordings.source, windows.recordings.lengths, windows.front_end.window
    windows.check_labelled()
    if lengths.max() == 1 < window:
        raise InputError(f"{source}: every recording is one sample long; check --recording and the time column")
    absent = [label for label, count in _windows_by_label(windows).items() if not count]
    if absent and not windows.recordings.schema.anomalies:
        raise InputError(
            f"{source}: no window has the label {absent[0]!r} at its middle sample, so it could not be learned; "
            "pass a shorter --hop or --window, correct that label, or ignore it with --missing"
        )


def _describe_windows(windows: RecordedWindows) -> list[str]:
    front_end = windows.front_end
    duration = f" ({front_end.window / front_end.rate:.3g} s)" if front_end.rate else ""
    labels = [f"{label} ({count:,})" for label, count in _windows_by_label(windows).items()]
    count = counted(int(windows.labelled.sum()), "window")
    lines = [f"Cut {count} of {front_end.window:,} samples{duration}, one every {front_end.hop:,}"]
    if short := np.count_nonzero(windows.recordings.lengths < front_end.window):
        lines.append(f"Padded {counted(short, 'recording')} shorter than a window, by repeating the last sample")
    if unlabelled := np.count_nonzero(~windows.labelled):
        lines.append(f"Skipped {counted(unlabelled, 'window')} with no target at the middle sample")
    if labels:
        lines.append(f"Windows by label: {listing(labels, 30)}")
    return lines
