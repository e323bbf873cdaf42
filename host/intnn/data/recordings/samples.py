"""Recordings as numbers, with what is known of each."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from intnn.data.dataset import Indexes
from intnn.data.recordings.rates import hertz
from intnn.data.table import listing
from intnn.schema import Schema
from intnn.wording import counted

UNLABELLED = -1


@dataclass(frozen=True, eq=False)
class Grouping:
    """Whose each recording is, or which file it came from."""

    name: str
    ranks: Indexes  # for each recording, an index into `names`
    names: Sequence[str]

    @classmethod
    def of(cls, name: str, values: Sequence[str]) -> "Grouping":
        names = sorted(set(values), key=lambda value: (len(value), value))  # This puts 10 after 9.
        rank_of = {value: rank for rank, value in enumerate(names)}
        return cls(name, np.array([rank_of[value] for value in values], np.intp), names)


@dataclass(frozen=True, eq=False)
class Recordings:
    source: str
    form: str  # such as "comma-separated UTF-8"
    schema: Schema  # Its features are the channels.
    samples: NDArray[np.floating]  # (samples, channels), one recording after another
    bounds: Indexes  # where each recording starts, and then where the last one ends
    names: Sequence[str]
    # For each sample, an index into the labels or UNLABELLED, or else a row of values with NaN for a gap.
    # It is None if the files have no target.
    targets: NDArray[Any] | None
    rate: float | None  # in samples a second, if it is known
    groupings: Sequence[Grouping] = ()
    notes: Sequence[str] = ()  # what was skipped, dropped and assumed
    warnings: Sequence[str] = ()
    skipped: int = 0  # how many of the files' samples could not be used
    start_times: NDArray[np.float64] | None = None  # of each recording, if the user named a column of times
    possible_rates: Sequence[float] = ()  # There are several if the unit of the files' clock cannot be told.

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, index: int) -> NDArray[np.floating]:
        return self.samples[self.bounds[index] : self.bounds[index + 1]]

    @property
    def lengths(self) -> Indexes:
        return np.diff(self.bounds)

    def describe(self, *, for_training: bool = True) -> list[str]:
        channels = self.schema.input_names
        rate = hertz(self.rate) if self.rate else f"an unknown rate{' (--rate gives it)' if for_training else ''}"
        shortest, longest = self.lengths.min(), self.lengths.max()
        lengths = f"{shortest:,} to {longest:,}" if shortest < longest else f"{longest:,}"
        doubt = []
        if for_training and self.possible_rates and not self.rate:
            rates = " or ".join(map(hertz, self.possible_rates))
            doubt = [f"The rate could be {rates}, since the time column names no unit, as time_ms would"]
        return [
            f"Read {counted(len(self), 'recording')} of {lengths} samples from {self.source} ({self.form})",
            f"Using {counted(len(channels), 'channel')} at {rate}: {listing(channels, 30)}",
            *doubt,
            *self.notes,
        ]
