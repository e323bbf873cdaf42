"""Recordings, read the way that a trained model says."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from intnn.data.applying import has_targets, match_columns
from intnn.data.cells import number_in
from intnn.data.column import Column
from intnn.data.file_labels import known_labels_of_files, labels_of_files, with_labels
from intnn.data.reading import Paths, read_files
from intnn.data.recordings.columns import find_clocks, find_identifiers
from intnn.data.recordings.dividing import SampleTable
from intnn.data.recordings.files import recording_files
from intnn.data.recordings.rates import RATE_TOLERANCE, SOUND_RATE_TOLERANCE, agree, hertz
from intnn.data.recordings.reading import recordings_of
from intnn.data.recordings.samples import Recordings
from intnn.data.recordings.sounds import read_sounds, with_file_targets
from intnn.data.recordings.windows import RecordedWindows
from intnn.data.table import Table
from intnn.data.verdicts import verdicts_in, verdicts_of_files
from intnn.errors import InputError
from intnn.schema import Feature, Schema
from intnn.signal.front_end import FrontEnd


def read_windows(
    paths: Paths,
    schema: Schema,
    front_end: FrontEnd,
    *,
    missing: Iterable[str] = (),
    with_targets: bool = True,
    say: Callable[[str], None] = warnings.warn,
) -> RecordedWindows:
    """The windows of a model's front end, with their targets if the files have them. `say` is told what was read."""
    schema = replace(schema, features=tuple(map(Feature, front_end.channel_names)))
    source, files, are_sounds = recording_files(paths)
    if are_sounds:
        recordings = _sounds(source, files, schema, with_targets)
    else:
        recordings = _tables(source, files, schema, missing, with_targets)
    cautions = list(recordings.warnings)
    tolerance = SOUND_RATE_TOLERANCE if are_sounds else RATE_TOLERANCE
    rates = [recordings.rate] if recordings.rate else recordings.possible_rates
    if rates and front_end.rate and not any(agree(rate, front_end.rate, tolerance) for rate in rates):
        found = " or ".join(map(hertz, rates))
        mismatch = f"{source} is sampled at {found}, but the model learned {hertz(front_end.rate)}"
        if are_sounds:
            raise InputError(f"{mismatch}; resample it")
        cautions.append(f"{mismatch}, so its answers may be wrong")  # The files' clock may be at fault instead.
    for line in (*recordings.describe(for_training=False), *(f"warning: {caution}" for caution in cautions)):
        say(line)
    return RecordedWindows(recordings, front_end)


def _tables(
    source: str, files: Sequence[Path], schema: Schema, missing: Iterable[str], with_targets: bool
) -> Recordings:
    names = schema.input_names if schema.named else ()
    joined = SampleTable.of(source, read_files(source, files, missing=missing, names=names, stamped=True))
    own = joined.table
    channels = match_columns(own, schema, schema.input_names)
    targets, notes = [], []
    if with_targets and schema.anomalies:
        verdicts, note = verdicts_in(own, schema, channels)
        targets, notes = [verdicts], [note]
    elif with_targets:
        targets = _target_columns(own, files, schema)

    # A column that training had keeps the part that it had there. Any other is judged by its name and values.
    rest = [column for column in own.columns if column not in (*channels, *targets)]
    known = {name: column for name in schema.columns if (column := own.find(name)) in rest}
    new = [column for column in rest if column not in known.values()]
    new_clocks = find_clocks(own, new)
    identifiers = [known[name] for name in schema.dividers if name in known]
    identifiers += find_identifiers([column for column in new if column not in new_clocks])
    clock = known.get(schema.clock) or next(iter(new_clocks), None)
    if targets and schema.guarded:
        schema = schema.for_scoring(targets[0].categories[0])
    recordings = recordings_of(joined, schema, channels, targets, identifiers, clock)
    return replace(recordings, notes=[*recordings.notes, *notes])


def _target_columns(table: Table, files: Sequence[Path], schema: Schema) -> list[Column]:
    if has_targets(table, schema):
        return match_columns(table, schema, schema.targets)
    if not (texts := _targets_of_files(files, schema)):
        return []
    return [replace(with_labels(table, schema.targets[0], texts).columns[-1], categorical=bool(schema.labels))]


def _sounds(source: str, files: Sequence[Path], schema: Schema, with_targets: bool) -> Recordings:
    sounds = read_sounds(source, files)
    if (count := sounds.samples.shape[1]) != len(schema.features):
        raise InputError(f"{source} has {count} channels, but the model takes {len(schema.features)}")
    sounds = replace(sounds, schema=schema)
    if with_targets and schema.anomalies:
        texts, note = verdicts_of_files(sounds.names)
        sounds = replace(sounds, notes=[note])
    else:
        texts = _targets_of_files(files, schema) if with_targets else []
    labels = schema.for_scoring(texts).labels
    return with_file_targets(sounds, schema.targets[0], texts, schema.task, labels) if texts else sounds


def _targets_of_files(files: Sequence[Path], schema: Schema) -> list[str]:
    """The names of the files or of their folders, if they are the model's labels or, for a regression, numbers."""
    if schema.labels:
        return known_labels_of_files(list(map(str, files)), schema.answers, schema.targets[0])
    texts = labels_of_files(list(map(str, files)), schema.targets[0])
    return texts if all(number_in(text) is not None for text in texts) else []
