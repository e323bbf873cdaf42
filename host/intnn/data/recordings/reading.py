"""Files become recordings to train on, and the schema that later files are read by."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from intnn.data.coding import indexes_in
from intnn.data.column import Column
from intnn.data.file_labels import check_default_labels, labels_of_files
from intnn.data.notes import describe_dropped, describe_skipped, describe_target
from intnn.data.reading import Paths, read_files
from intnn.data.recordings.clock import times_in
from intnn.data.recordings.dividing import SampleTable, divide
from intnn.data.recordings.files import recording_files
from intnn.data.recordings.roles import ColumnChoices, assign_roles
from intnn.data.recordings.samples import UNLABELLED, Recordings
from intnn.data.recordings.sounds import read_sounds, with_file_targets
from intnn.data.screening import check_no_class_is_lost, count_lost_rows, usable_rows
from intnn.data.table import listing
from intnn.data.training import choose_task, labels_in
from intnn.data.verdicts import VERDICT, training_verdicts_of_files
from intnn.errors import InputError
from intnn.schema import VERDICTS, Feature, Schema

_EXACT_IN_FLOAT32 = 2**24


def read_recordings(paths: Paths, choices: ColumnChoices, *, missing: Iterable[str] = ()) -> Recordings:
    source, files, are_sounds = recording_files(paths)
    if are_sounds:
        return _labelled_sounds(read_sounds(source, files), choices)
    joined = SampleTable.of(source, read_files(source, files, missing=missing, stamped=True))
    table = joined.table
    roles = assign_roles(table, choices)
    targets = roles.targets
    task, task_reason = choose_task(targets, choices.task)
    schema = Schema(
        tuple(Feature(column.name) for column in roles.channels),
        tuple(column.name for column in targets),
        labels_in(targets[0], ~targets[0].gaps) if task == "classification" else (),
        tuple(column.name for column in table.columns),
        table.named,
        dividers=tuple(column.name for column in roles.identifiers),
        clock=roles.clock.name if roles.clock else "",
    )
    schema = schema.for_anomalies() if task == "anomaly" else schema
    recordings = recordings_of(joined, schema, roles.channels, targets, roles.identifiers, roles.clock, roles.ordering)
    notes = [*recordings.notes, *describe_dropped({column.name: why for column, why in roles.dropped.items()})]
    if task == "classification" and targets[0] not in table.columns:
        others = [] if choices.targets else check_default_labels(table.origin.files)
        return replace(recordings, notes=[*notes, "Target: labels from the names of the files or folders", *others])
    note = roles.verdicts.note if roles.verdicts else describe_target(schema.targets, task, task_reason)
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
    if targets and schema.labels and not usable.all():
        check_no_class_is_lost(targets[0], channels, usable)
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
