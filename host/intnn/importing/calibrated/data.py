"""Reads the rows that a graph is calibrated and compared on, from arrays or from a table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from intnn.data.applying import read_rows
from intnn.data.cells import Kind
from intnn.data.dataset import Dataset
from intnn.data.reading import read_table
from intnn.data.tensors import read_tensors
from intnn.importing.rows import NetworkEnds, Rows, choose_columns, match_rows
from intnn.model.model import Model
from intnn.schema import Label, Schema, Task


@dataclass(frozen=True)
class DataFiles:
    data: Path | None
    test: Path | None = None
    targets: Sequence[str] = ()
    drop: Sequence[str] = ()
    missing: Sequence[str] = ()

    def read(
        self, outline: Model, labels: Sequence[Label], task: Task | None, say: Callable[[str], None]
    ) -> tuple[Model, Rows, Rows | None]:
        """The outline with any labels that a table gives its classes, the data's rows, and any test rows."""
        assert self.data
        schema = outline.schema
        if (arrays := read_tensors(self.data, schema, outline.as_readings)) is not None:
            rows = _as_rows(schema, arrays)
        else:
            rows = self._table_rows(self.data, schema, labels, task)
            for note in rows.notes:
                say(note)
            schema = Schema.of_tensors(schema.input_shape, schema.output_shape, rows.schema.labels)
        outline = replace(outline, schema=schema)
        if self.test is None:
            return outline, rows, None
        # A second table is matched to the first by its columns' names.
        tested = read_tensors(self.test, schema, outline.as_readings)
        if tested is None:
            tested = read_rows(self.test, rows.schema, missing=self.missing, say=say)
        return outline, rows, _as_rows(schema, tested)

    def _table_rows(self, data: Path, schema: Schema, labels: Sequence[Label], task: Task | None) -> Rows:
        ends = NetworkEnds((schema.input_count, schema.output_count), bool(schema.labels))
        table = read_table(data, missing=self.missing)
        features, targets = choose_columns(ends, table, self.targets, self.drop)
        if schema.output_count == 1:  # A lone output is a value, so a column of words cannot be its target.
            task, targets = "regression", [it for it in targets if it.kind is Kind.NUMBER]
        return match_rows(ends, table, features, targets, task, labels)


def _as_rows(schema: Schema, found: Dataset | NDArray[Any]) -> Rows:
    return (
        Rows(schema, found.inputs, found.targets, []) if isinstance(found, Dataset) else Rows(schema, found, None, [])
    )
