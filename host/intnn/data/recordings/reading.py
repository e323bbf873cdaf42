"""Files become recordings to train on, and the schema that later files are read by."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from intnn.data.cells import Kind, fold
from intnn.data.coding import indexes_in
from intnn.data.column import Column
from intnn.data.file_labels import check_default_labels, labels_of_files
from intnn.data.notes import describe_dropped, describe_skipped, describe_target
from intnn.data.reading import Paths, read_files
from intnn.data.recordings.clock import times_in
from intnn.data.recordings.columns import check_one_kind_of_row, find_clocks, find_identifiers, find_subjects
from intnn.data.recordings.dividing import SampleTable, divide, file_groupings
from intnn.data.recordings.files import recording_files
from intnn.data.recordings.samples import UNLABELLED, Recordings
from intnn.data.recordings.sounds import read_sounds, with_file_targets
from intnn.data.recordings.target import default_target
from intnn.data.screening import count_lost_rows, usable_rows
from intnn.data.table import Table, listing
from intnn.data.training import Choice, check_target, choose_task, labels_in
from intnn.data.verdicts import VERDICT, training_verdicts, training_verdicts_of_files
from intnn.errors import InputError
from intnn.schema import VERDICTS, Feature, Schema, Task

_EXACT_IN_FLOAT32 = 2**24


@dataclass(frozen=True)
class ColumnChoices:
    """What the user says of the columns. The rest is told from their names and values."""

    targets: Sequence[Choice] = ()
    drop: Sequence[Choice] = ()
    inputs: Sequence[Choice] = ()  # These are channels, even if they look like clocks or identifiers.
    recording: Choice | None = None
    group: Choice | None = None
    clock: Choice | None = None
    task: Task | None = None

    @property
    def dividers(self) -> list[Choice]:
        return [choice for choice in (self.recording, self.group) if choice is not None]


def read_recordings(paths: Paths, choices: ColumnChoices, *, missing: Iterable[str] = ()) -> Recordings:
    source, files, are_sounds = recording_files(paths)
    if are_sounds:
        return _labelled_sounds(read_sounds(source, files), choices)
    joined = SampleTable.of(source, read_files(source, files, missing=missing, stamped=True))
    table = joined.table
    reasons = dict.fromkeys(map(table.pick, choices.drop), "as asked")
    forced = list(map(table.pick, choices.inputs))
    named = [table.pick(choice) for choice in choices.dividers if not _names_the_files(table, choice)]
    asked_clocks = [] if choices.clock is None else [table.pick(choices.clock)]
    asked_targets = [table.pick(choice) for choice in choices.targets if not _names_the_files(table, choice)]

    free = [column for column in table.columns if column not in (*reasons, *forced, *named, *asked_targets)]
    clocks = find_clocks(table, free, asked_clocks)
    found = find_identifiers([column for column in free if column not in clocks])
    sessions = [column for column in asked_clocks if column not in clocks]
    # The one with the most values names the recordings.
    identifiers = sorted(dict.fromkeys([*named, *found, *sessions]), key=lambda column: -column.distinct_count)
    if choices.recording is not None and not _names_the_files(table, choices.recording):
        identifiers = list(dict.fromkeys([named[0], *identifiers]))
    reasons |= dict.fromkeys(clocks, "a clock; --input keeps it")
    reasons |= dict.fromkeys(identifiers, "tells recordings, people or devices apart")

    rest = replace(table, columns=tuple(column for column in table.columns if column not in reasons))
    verdicts = None
    if choices.task == "anomaly":
        verdicts = training_verdicts(table, [column for column in rest.columns if column in free], choices.targets)
        targets = [verdicts.column]
        reasons |= dict.fromkeys(verdicts.labels, "a label; --input keeps it")
    else:
        targets = asked_targets or [default_target(rest, choices.targets, choices.task)]
    subjects = find_subjects(rest, [column for column in free if column not in (*reasons, *targets)], targets[0])
    identifiers += subjects
    reasons |= dict.fromkeys(subjects, "seems to number people or takes; --input keeps it")
    check_one_kind_of_row([column for column in free if column not in targets], identifiers)
    reasons |= {column: why for column in rest.columns if column not in targets and (why := _why_no_channel(column))}
    channels = [column for column in rest.columns if column not in (*targets, *reasons)]
    if not channels:
        raise InputError(f"{source} has no column of numbers to learn from; check --target and --drop")
    for target in targets:
        check_target(target)
    task, task_reason = choose_task(targets, choices.task)
    schema = Schema(
        tuple(Feature(column.name) for column in channels),
        tuple(column.name for column in targets),
        labels_in(targets[0], ~targets[0].gaps) if task == "classification" else (),
        tuple(column.name for column in table.columns),
        table.named,
        dividers=tuple(column.name for column in identifiers),
        clock=clocks[0].name if clocks else "",
    )
    schema = schema.for_anomalies() if task == "anomaly" else schema
    recordings = recordings_of(
        joined, schema, channels, targets, identifiers, clocks[0] if clocks else None, *asked_clocks
    )
    notes = [*recordings.notes, *describe_dropped({column.name: why for column, why in reasons.items()})]
    if task == "classification" and targets[0] not in table.columns:
        others = [] if choices.targets else check_default_labels(table.origin.files)
        return replace(recordings, notes=[*notes, "Target: labels from the names of the files or folders", *others])
    note = verdicts.note if verdicts else describe_target(schema.targets, task, task_reason)
    return replace(recordings, notes=[*notes, note])


def recordings_of(
    joined: SampleTable,
    schema: Schema,
    channels: Sequence[Column],
    targets: Sequence[Column],
    identifiers: Sequence[Column],
    clock: Column | None,
    ordering: Column | None = None,
) -> Recordings:
    """A sample with a gap in a channel is skipped. One with a gap in its target still belongs to its windows."""
    table = joined.table
    usable, skipped = usable_rows(table, channels)
    division = divide(joined, usable, identifiers, clock)
    exact = max(np.nanmax(abs(column.numbers)) for column in channels) <= _EXACT_IN_FLOAT32
    samples = np.empty((len(division.rows), len(channels)), np.float32 if exact else np.float64)
    for index, column in enumerate(channels):
        samples[:, index] = column.numbers[division.rows]
    return Recordings(
        table.origin.source,
        table.form,
        schema,
        samples,
        division.bounds,
        division.names,
        _targets(schema, targets)[division.rows] if targets else None,
        division.measured.rate,
        division.groupings,
        [*describe_skipped(skipped, table.origin.unit), *division.notes, *division.measured.notes],
        division.measured.warnings,
        count_lost_rows(skipped),
        times_in(ordering, any_day=False)[division.rows[division.bounds[:-1]]] if ordering else None,
        division.measured.rates,
    )


def _targets(schema: Schema, columns: Sequence[Column]) -> NDArray[Any]:
    if not schema.labels:
        return np.stack([column.numbers for column in columns], axis=1, dtype=np.float64)
    labelled = columns[0].categories[1] >= 0
    return np.where(labelled, indexes_in(columns[0], schema.labels, labelled, "labels"), UNLABELLED)


def _names_the_files(table: Table, choice: Choice) -> bool:
    names = ["label", *(grouping.name for grouping in file_groupings(table.origin.files))]
    return bool(fold(str(choice)) in names and table.origin.files and not table.find(str(choice)))


def _why_no_channel(column: Column) -> str | None:
    if column.kind is not Kind.NUMBER:
        return "empty" if column.kind is Kind.GAP else "not numbers"
    present = np.count_nonzero(~np.isnan(column.numbers))
    return f"a value in only {present:,} of {len(column.cells):,} rows" if 2 * present < len(column.cells) else None


def _labelled_sounds(sounds: Recordings, choices: ColumnChoices) -> Recordings:
    groups = [grouping.name for grouping in sounds.groupings]
    if choices.drop or choices.inputs or choices.clock or not set(choices.dividers) <= set(groups):
        raise InputError(f"WAV files have no columns to name; their groups are {listing(groups)}")
    if choices.task == "anomaly":
        verdicts, note = training_verdicts_of_files(sounds.names)
        sounds = replace(sounds, schema=sounds.schema.for_anomalies(), notes=[note])
        return with_file_targets(sounds, VERDICT, verdicts, choices.task, VERDICTS)
    name = str(choices.targets[0]) if choices.targets else None
    if not (texts := labels_of_files(sounds.names, name)):
        raise InputError(
            f"the names in {sounds.source} give no labels; put each class's sounds in a folder of its own, "
            "or name them like yes_1.wav and no_1.wav"
        )
    sounds = replace(sounds, notes=[] if name else check_default_labels(sounds.names))
    return with_file_targets(sounds, name or "label", texts, choices.task)
