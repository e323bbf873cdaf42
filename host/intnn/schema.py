"""What a model's inputs and outputs mean in the user's table."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal

Task = Literal["classification", "regression", "anomaly"]
Label = int | str

VERDICTS = NORMAL, ANOMALY = "normal", "anomaly"  # These are the labels of an anomaly detector.
UNKNOWN = "unknown"  # A classifier with a guard answers this for input unlike its training.


@dataclass(frozen=True)
class Feature:
    name: str
    categories: tuple[str, ...] = ()  # of a text column, which becomes one input of 0 or 1 per category

    @property
    def input_names(self) -> tuple[str, ...]:
        return tuple(f"{self.name}={category}" for category in self.categories) or (self.name,)


@dataclass(frozen=True)
class Schema:
    features: tuple[Feature, ...]
    targets: tuple[str, ...]
    labels: tuple[Label, ...] = ()  # the classes in output order; none for regression
    columns: tuple[str, ...] = ()  # the whole training table in order, to place the columns of a file with no header
    named: bool = True  # False if the names were made up, so that a file's columns can only be matched by position
    # An imported network's inputs and outputs have these shapes, and no names. It may have many thousands of each.
    input_shape: tuple[int, ...] = ()
    output_shape: tuple[int, ...] = ()
    # In a table of recordings, one ends where any of these columns changes, or where the clock's column jumps.
    dividers: tuple[str, ...] = ()
    clock: str = ""
    anomalies: bool = False  # If set, the labels are VERDICTS, and the model learned from normal rows alone.
    guarded: bool = False  # A model with a guard sets this, so its file does not hold it.

    @classmethod
    def of_tensors(cls, inputs: tuple[int, ...], outputs: tuple[int, ...], labels: tuple[Label, ...] = ()) -> "Schema":
        return cls((), ("y",) if labels else (), labels, named=False, input_shape=inputs, output_shape=outputs)

    def with_names(self) -> "Schema":
        """The same schema with a name for every input and target, as a table needs. Any that it lacks are made up."""
        if not self.input_shape:
            return self
        return Schema.unnamed(self.input_count, len(self.targets) or self.output_count, self.labels)

    @classmethod
    def unnamed(cls, inputs: int, targets: int = 1, labels: tuple[Label, ...] = ()) -> "Schema":
        """For bare arrays: the inputs, then the targets."""
        features = tuple(f"x{number}" for number in range(1, inputs + 1))
        names = ("y",) if targets == 1 else tuple(f"y{number}" for number in range(1, targets + 1))
        return cls(tuple(map(Feature, features)), names, labels, features + names, named=False)

    def for_anomalies(self) -> "Schema":
        return replace(self, labels=VERDICTS, anomalies=True)

    @property
    def watches_inputs(self) -> bool:
        """Whether the model has an answer of its own for a strange reading, such as a gap or a new category."""
        return self.anomalies or self.guarded

    @property
    def answers(self) -> tuple[Label, ...]:
        """The labels, and after them `unknown` if there is a guard."""
        return (*self.labels, UNKNOWN) if self.guarded else self.labels

    def for_scoring(self, texts: Iterable[str]) -> "Schema":
        """For data with these labels. Rows that a guard should turn away may have `unknown` as one more class."""
        new = {text.lower() for text in texts} - {str(label).lower() for label in self.labels}
        return replace(self, labels=self.answers) if UNKNOWN in new else self

    @property
    def task(self) -> Task:
        return "anomaly" if self.anomalies else "classification" if self.labels else "regression"

    @property
    def input_names(self) -> tuple[str, ...]:
        return tuple(name for feature in self.features for name in feature.input_names)

    def rows_in(self, shape: tuple[int, ...]) -> int | None:
        """How many inputs an array of this shape holds: flat or in `input_shape`, give or take axes of length 1."""
        forms = (_squeezed(self.input_shape), _squeezed((self.input_count,)))
        if shape and _squeezed(shape[1:]) in forms:
            return shape[0]
        return 1 if _squeezed(shape) in forms else None

    @property
    def input_count(self) -> int:
        if self.input_shape:
            return math.prod(self.input_shape)
        return sum(len(feature.categories) or 1 for feature in self.features)

    @property
    def output_count(self) -> int:
        return len(self.labels or self.targets) or math.prod(self.output_shape)


@dataclass(frozen=True)
class TrainingRecord:
    """Lets a model recognise the table that it was trained on, without holding any of its rows."""

    digest: str  # This is a SHA-256, in hexadecimal.
    held_out: str  # This is a bitmap of the rows that training did not see, in base64.


def _squeezed(shape: tuple[int, ...]) -> list[int]:
    return [length for length in shape if length != 1]


def labels_of(classes: Iterable[object]) -> tuple[Label, ...]:
    """Another library's classes as a model file keeps them: all whole numbers, or else all text."""
    texts = tuple(map(str, classes))
    whole = [re.fullmatch(r"(0|-?[1-9]\d*)(\.0)?", text, re.ASCII) for text in texts]
    return tuple(int(match[1]) for match in whole if match) if all(whole) else texts


def schema_for(rows: Any, wanted: Any, inputs: int, targets: int, labels: tuple[Label, ...] = ()) -> Schema:
    """With the names that data frames and series carry; arrays get made-up ones."""
    made_up, names = Schema.unnamed(inputs, targets), _names_in(rows)
    features, target_names = names or made_up.input_names, _names_in(wanted) or made_up.targets
    return Schema(tuple(map(Feature, features)), target_names, labels, features + target_names, named=bool(names))


def _names_in(table: Any) -> tuple[Any, ...]:
    names = tuple(table.columns) if hasattr(table, "columns") else (getattr(table, "name", None),)
    return names if all(isinstance(name, str) for name in names) else ()
