"""The part that each column of a table of samples plays in training."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from intnn.data.cells import Kind, fold
from intnn.data.column import Column
from intnn.data.recordings.columns import check_one_kind_of_row, find_clocks, find_identifiers, find_subjects
from intnn.data.recordings.dividing import file_groupings
from intnn.data.recordings.target import default_target
from intnn.data.table import Table
from intnn.data.training import Choice, check_target
from intnn.data.verdicts import TrainingVerdicts, training_verdicts
from intnn.errors import InputError
from intnn.schema import Task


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


@dataclass(frozen=True, eq=False)
class ColumnRoles:
    channels: list[Column]
    targets: list[Column]
    identifiers: list[Column]  # The first names the recordings.
    clock: Column | None
    ordering: Column | None  # the times by which the user holds recordings out
    dropped: dict[Column, str]  # why each of the others is no channel
    verdicts: TrainingVerdicts | None  # for an anomaly detector


def assign_roles(table: Table, choices: ColumnChoices) -> ColumnRoles:
    """The user's choices come first. Then clocks, identifiers and targets are found, and the channels are the rest."""
    dropped = dict.fromkeys(map(table.pick, choices.drop), "as asked")
    forced = list(map(table.pick, choices.inputs))
    dividers, targets = _columns_among(table, choices.dividers), _columns_among(table, choices.targets)
    asked_clocks = [] if choices.clock is None else [table.pick(choices.clock)]
    free = [column for column in table.columns if column not in (*dropped, *forced, *dividers, *targets)]

    clocks = find_clocks(table, free, asked_clocks)
    found = find_identifiers([column for column in free if column not in clocks])
    sessions = [column for column in asked_clocks if column not in clocks]
    finest_first = sorted([*dividers, *found, *sessions], key=lambda column: -column.distinct_count)
    naming = [] if choices.recording is None else _columns_among(table, [choices.recording])
    identifiers = list(dict.fromkeys([*naming, *finest_first]))
    dropped |= dict.fromkeys(clocks, "a clock; --input keeps it")
    dropped |= dict.fromkeys(identifiers, "tells recordings, people or devices apart")

    rest = replace(table, columns=tuple(column for column in table.columns if column not in dropped))
    verdicts = None
    if choices.task == "anomaly":
        verdicts = training_verdicts(table, [column for column in rest.columns if column in free], choices.targets)
        targets = [verdicts.column]
        dropped |= dict.fromkeys(verdicts.labels, "a label; --input keeps it")
    targets = targets or [default_target(rest, choices.targets, choices.task)]

    subjects = find_subjects(rest, [column for column in free if column not in (*dropped, *targets)], targets[0])
    identifiers += subjects
    dropped |= dict.fromkeys(subjects, "seems to number people or takes; --input keeps it")
    check_one_kind_of_row([column for column in free if column not in targets], identifiers)

    dropped |= {column: why for column in rest.columns if column not in targets and (why := _why_no_channel(column))}
    channels = [column for column in rest.columns if column not in (*targets, *dropped)]
    if not channels:
        raise InputError(f"{table.origin.source} has no column of numbers to learn from; check --target and --drop")
    for target in targets:
        check_target(target)
    clock, ordering = next(iter(clocks), None), next(iter(asked_clocks), None)
    return ColumnRoles(channels, targets, identifiers, clock, ordering, dropped, verdicts)


def _columns_among(table: Table, choices: Sequence[Choice]) -> list[Column]:
    """A choice such as `file` may mean the names of the files instead."""
    return [table.pick(choice) for choice in choices if not _names_the_files(table, choice)]


def _names_the_files(table: Table, choice: Choice) -> bool:
    names = ["label", *(grouping.name for grouping in file_groupings(table.origin.files))]
    return bool(fold(str(choice)) in names and table.origin.files and not table.find(str(choice)))


def _why_no_channel(column: Column) -> str | None:
    if column.kind is not Kind.NUMBER:
        return "empty" if column.kind is Kind.GAP else "not numbers"
    present = np.count_nonzero(~np.isnan(column.numbers))
    return f"a value in only {present:,} of {len(column.cells):,} rows" if 2 * present < len(column.cells) else None
