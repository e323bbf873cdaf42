"""From a user's table to rows to train on and rows to score on."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from intnn.data.applying import read_examples
from intnn.data.dataset import Dataset
from intnn.data.training import read_training
from intnn.errors import InputError
from intnn.model.model import Model
from intnn.schema import TrainingRecord
from intnn.train import cautions, holdout
from intnn.train.cuts import Cut, asked_cut, honest_cut
from intnn.train.provenance import places_of, record_of
from intnn.train.source import Source
from intnn.wording import counted


@dataclass(frozen=True)
class SplitTable:
    training: Dataset
    held_out: Dataset | None
    cut: Cut  # of the training rows alone, so that a validation set can be cut from them in the same way
    notes: tuple[str, ...]  # the last one says how the rows were cut
    warnings: tuple[str, ...]
    summary: dict[str, Any]
    record: TrainingRecord
    source: Source

    @property
    def to_fit(self) -> Dataset:
        """What the trainer is given."""
        return self.training

    def for_validation(self, held: holdout.Mask) -> tuple[Dataset, Dataset]:
        """What the trainer is given if these of the training rows are set aside, and those rows."""
        return holdout.split(self.training, self.cut.dependence, held)

    def completed(self, model: Model) -> Model:
        """The model with whatever must come before its network, which for a table is nothing."""
        return model

    def recorded_in(self, model: Model) -> Model:
        """The whole model, able to recognise this table and its held-out rows."""
        return replace(self.completed(model), training_table=self.record)

    def with_no_holdout(self) -> "SplitTable":
        """The held-out rows are trained on too, as one more group, unless they are anomalies."""
        assert self.held_out
        assert self.training.groups is not None
        last = np.full(len(self.held_out), self.training.groups.max() + 1)
        whole = self.training.joined(replace(self.held_out, groups=last))
        held = holdout.anomalies_in(whole)
        return replace(
            self,
            training=whole.take(np.flatnonzero(~held)),
            held_out=whole.take(np.flatnonzero(held)) or None,
            cut=Cut(None, self.cut.reason),
            summary=self.summary | {"holdout": self.summary["holdout"] | {"rows": 0, "groups": []}},
            record=record_of(whole, held),
            source=replace(self.source, holdout=0),
        )

    def with_features(self, indexes: tuple[int, ...]) -> "SplitTable":
        """The same cut for a model that reads only these features."""
        if len(indexes) == len(self.training.schema.features):
            return self
        training = self.training.with_features(indexes)
        held_out = self.held_out and self.held_out.with_features(indexes)
        record = self.record
        # Such a model also reads the rows whose gaps lie in other columns, so it must know the table as it will see
        # it. If it cannot read the table, it will never score it either.
        with suppress(InputError):
            whole, _ = read_examples(self.source.paths, training.schema, missing=self.source.missing)
            scored = places_of(held_out, whole) if held_out and not self.source.test else np.zeros(len(whole), bool)
            record = record_of(whole, scored)
        return replace(self, training=training, held_out=held_out, record=record)


def load(source: Source, seed: int) -> SplitTable:
    name = source.time or source.group
    table = read_training(
        source.paths,
        targets=source.targets,
        drop=source.drop,
        inputs=source.inputs,
        categories=source.categories,
        task=source.task,
        missing=source.missing,
        keep=[name] if name else [],
    )
    notes, column = list(table.notes), table.kept[name] if name else None
    placed = ~column.gaps[table.rows] if column else np.ones(len(table.dataset), bool)
    if column and not placed.all():
        notes.append(f"Skipped {counted(int((~placed).sum()), 'row')} (a gap in {column.name})")
    anomalies = holdout.anomalies_in(table.dataset)
    to_cut = table.take(placed & ~anomalies)
    dataset = to_cut.dataset
    warnings = (*cautions.leaking_columns(table.dataset), *cautions.odd_values(dataset))

    cut = asked_cut(source, column, to_cut.rows) or honest_cut(to_cut)
    held = cut.held_rows(dataset, source.fraction, seed)
    if source.group and source.fraction and not held.any():
        raise InputError(f"no group of {name} can be held out, since each is the only one of some class")
    scored = anomalies.copy()
    scored[placed & ~anomalies] = held
    training, held_out = holdout.split(dataset, cut.dependence, held)
    if anomalies.any():
        held_out = table.dataset.take(np.flatnonzero(scored))
    if source.test:
        held_out, test_notes = read_examples(source.test, dataset.schema, missing=source.missing)
        notes += test_notes
    return SplitTable(
        training,
        held_out or None,
        replace(cut, dependence=cut.dependence and cut.dependence.take(~held), group_names=()),
        (*notes, cut.describe(held, "normal row" if anomalies.any() else "row")),
        warnings,
        table.summary | {"holdout": cut.as_json(held)},
        record_of(table.dataset, scored),
        source,
    )
