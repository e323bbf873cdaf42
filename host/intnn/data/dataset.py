"""Examples as numbers, ready for training or scoring."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from intnn.schema import Schema

Indexes = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Dataset:
    schema: Schema
    inputs: NDArray[np.float32]  # (rows, inputs), with text columns one-hot; finite, if it is to train on
    targets: NDArray[Any]  # int32 (rows,) indexes into schema.labels, or float64 (rows, targets)
    # Rows with the same number here are copies, or come from one person, device or stretch of time, so they must stay
    # on one side of any cut. It is None if the rows are independent.
    groups: Indexes | None = None
    skipped: int = 0  # how many of the file's rows could not be used, for a gap, a cut line or a wild target

    def __len__(self) -> int:
        return len(self.inputs)

    @property
    def feature_spans(self) -> list[slice]:
        """Where each feature's inputs lie in a row."""
        ends = accumulate((len(feature.input_names) for feature in self.schema.features), initial=0)
        return [slice(start, end) for start, end in pairwise(ends)]

    def with_features(self, indexes: Iterable[int]) -> "Dataset":
        """The same rows with only these features, in the table's order."""
        chosen, spans = sorted(indexes), self.feature_spans
        schema = replace(self.schema, features=tuple(self.schema.features[index] for index in chosen))
        return replace(self, schema=schema, inputs=np.hstack([self.inputs[:, spans[index]] for index in chosen]))

    def joined(self, other: "Dataset | None") -> "Dataset":
        """These rows, and then the other's. Either both have groups, with the same numbers, or neither has."""
        if other is None:
            return self
        groups = None if self.groups is None or other.groups is None else np.r_[self.groups, other.groups]
        inputs, targets = np.concatenate([self.inputs, other.inputs]), np.concatenate([self.targets, other.targets])
        return replace(self, inputs=inputs, targets=targets, groups=groups)

    def take(self, rows: NDArray[np.integer]) -> "Dataset":
        groups = None if self.groups is None else self.groups[rows]
        return replace(self, inputs=self.inputs[rows], targets=self.targets[rows], groups=groups)
