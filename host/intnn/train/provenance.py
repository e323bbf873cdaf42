"""Recognising the table that a model was trained on, so that its training rows are not scored by mistake.

The record holds one digest of all the rows, and a bit for each row. Both take the rows in the order of their hashes,
and as numbers, so the table is still known after it is sorted or saved in another form.
"""

import base64
import hashlib
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from intnn.data.dataset import Dataset, Indexes
from intnn.data.dependence import row_hashes
from intnn.errors import InputError
from intnn.model.model import Model
from intnn.schema import TrainingRecord


@dataclass(frozen=True)
class ScoringRows:
    dataset: Dataset
    note: str | None = None  # which rows these are, if the table is the model's own
    trained_on: bool = False  # whether training saw them, which happens only if it saw every row
    places: Indexes | slice = field(default_factory=lambda: slice(None))  # where these rows are in the whole table

    def for_a_gate(self) -> Dataset:
        if self.trained_on:
            raise InputError(
                "the model was trained on every row of this table, so a score on it proves nothing; "
                "gate it on other rows, or train it with a hold-out"
            )
        return self.dataset


def record_of(dataset: Dataset, held: NDArray[np.bool_]) -> TrainingRecord:
    digest, order = _digest(_hashes(dataset))
    bitmap = np.packbits(np.r_[held[order], True])  # The last bit that is set marks where the rows end.
    return TrainingRecord(digest, base64.b64encode(bitmap.tobytes()).decode())


def places_of(rows: Dataset, dataset: Dataset) -> NDArray[np.bool_]:
    """Marks these rows in a data set that holds them among others. Of equal rows, it marks as many as there are."""
    hashes = _hashes(dataset)
    order = np.argsort(hashes, kind="stable")
    ordered, wanted = hashes[order], np.sort(_hashes(rows))
    earlier_copies = np.arange(len(ordered)) - np.searchsorted(ordered, ordered)
    marked = np.zeros(len(dataset), bool)
    marked[order] = earlier_copies < np.searchsorted(wanted, ordered, "right") - np.searchsorted(wanted, ordered)
    return marked


def rows_to_score(model: Model, dataset: Dataset) -> ScoringRows:
    """Every row of a new table. Of the training table, the held-out rows and any that were added at its end."""
    if model.training_table is None:
        return ScoringRows(dataset)
    held = _held_bits(model.training_table)
    digest, order = _digest(_hashes(dataset)[: len(held)])
    if digest != model.training_table.digest or len(order) != len(held):
        return ScoringRows(dataset)
    unseen = np.r_[np.sort(order[held]), np.arange(len(held), len(dataset))]
    data, row = ("these recordings", "window") if model.front_end else ("this table", "row")
    if not len(unseen):
        return ScoringRows(dataset, f"The model was trained on every {row} of {data}, which flatters its score", True)
    added = f" and the {len(dataset) - len(held):,} added since" if len(dataset) > len(held) else ""
    note = f"The model was trained on {data}, so only its {held.sum():,} held-out {row}s{added} are scored"
    return ScoringRows(dataset.take(unseen), note, places=unseen)


def _hashes(dataset: Dataset) -> NDArray[np.uint64]:
    return row_hashes(dataset.inputs) * np.uint64(3) + row_hashes(dataset.targets.reshape(len(dataset), -1))


def _digest(hashes: NDArray[np.uint64]) -> tuple[str, Indexes]:
    order = np.argsort(hashes, kind="stable")
    return hashlib.sha256(hashes[order].astype("<u8").tobytes()).hexdigest(), order


def _held_bits(record: TrainingRecord) -> NDArray[np.bool_]:
    try:
        bits = np.unpackbits(np.frombuffer(base64.b64decode(record.held_out, validate=True), np.uint8))
        return bits[: np.flatnonzero(bits).max()].astype(bool)
    except ValueError as error:
        raise InputError("the model's record of its held-out rows is damaged; train it again") from error
