"""Setting rows aside to score on."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from intnn.data.dataset import Dataset, Indexes
from intnn.data.dependence import Dependence, stretches

Mask = NDArray[np.bool_]  # True for a held-out row

_PURE = 0.9  # a group with this share of its rows in one class counts as a group of that class
_FEWEST_GROUPS_TO_TEST = 5  # of each class, as the chi-squared test needs
_BEYOND_RANGE = 1 / 2  # of the last rows; if more have targets that no earlier row reaches, the log is a ramp


def choose(dataset: Dataset, dependence: Dependence | None, fraction: float, seed: int) -> Mask:
    """About that share of the rows: the latest, whole groups, or single rows at random if they are independent."""
    rng = np.random.default_rng(seed)
    if dependence is None:
        return _from_each_class(dataset, fraction, rng)
    if dependence.kind == "times":
        return _in_stretches(dataset, dependence.ranks, fraction)
    return _whole_groups(dataset, dependence.ranks, fraction, rng, at_least_one=dependence.kind == "groups")


def latest(times: Indexes, fraction: float) -> Mask:
    """Exactly the end, whatever it holds. There must be two different times."""
    rows_after = len(times) - np.cumsum(np.bincount(times))[:-1]
    return times > abs(rows_after - fraction * len(times)).argmin()


def split(dataset: Dataset, dependence: Dependence | None, held: Mask) -> tuple[Dataset, Dataset]:
    """The rows to train on, with the groups that the trainer's validation must respect, and the held-out rows."""
    training = dataset.take(np.flatnonzero(~held)) if held.any() else dataset
    groups = dependence.take(~held).groups(training) if dependence else None
    held_groups = dependence.ranks[held] if dependence and dependence.kind != "times" else None
    return replace(training, groups=groups), replace(dataset.take(np.flatnonzero(held)), groups=held_groups)


def _from_each_class(dataset: Dataset, fraction: float, rng: np.random.Generator) -> Mask:
    """Always leaves a class one row to train on."""
    held = np.zeros(len(dataset), bool)
    for rows in _shuffled_strata(classes_of(dataset), rng):
        held[rows[: min(round(fraction * len(rows)), len(rows) - 1)]] = True
    return held


def _in_stretches(dataset: Dataset, times: Indexes, fraction: float) -> Mask:
    held = stretches(dataset, times, np.array([1 - fraction])) == 1
    if dataset.schema.labels or not held.any():
        return held
    earlier, later = dataset.targets[~held], dataset.targets[held]
    if ((later < earlier.min(axis=0)) | (later > earlier.max(axis=0))).any(axis=1).mean() <= _BEYOND_RANGE:
        return held
    # Without the end of a ramp, the saved model would never learn the top of its range. Two inner stretches serve.
    kept, taken = (1 - fraction) / 3, fraction / 2
    return stretches(dataset, times, np.cumsum([kept, taken, kept, taken])) % 2 == 1


def _whole_groups(
    dataset: Dataset, groups: Indexes, fraction: float, rng: np.random.Generator, at_least_one: bool
) -> Mask:
    """Each class gives its share of the groups that hold only that class, and the mixed groups give theirs."""
    classes, sizes = classes_of(dataset), np.bincount(groups)
    class_count = classes.max() + 1
    pairs, counts = np.unique(groups * class_count + classes, return_counts=True)
    pure = pairs[counts >= _PURE * sizes[pairs // class_count]]
    strata = np.full(len(sizes), class_count)
    strata[pure // class_count] = pure % class_count
    if not at_least_one:  # Equal rows that disagree are too few to make a stratum.
        strata[groups] = classes
    held = np.zeros(len(sizes), bool)
    due = fraction * np.bincount(strata, sizes)
    if _could_be_even(np.bincount(strata, minlength=class_count)[:class_count]):
        # Copying a lead that is only chance into the hold-out would reward always answering the commonest class.
        due[:class_count] = due[:class_count].mean()
    for members, rows_due in zip(_shuffled_strata(strata, rng), due, strict=True):
        if len(members) > 1:
            rows_taken = np.r_[0, np.cumsum(sizes[members])[:-1]]
            count = int(abs(rows_taken - rows_due).argmin())
            held[members[: max(count, 1) if at_least_one else count]] = True
    for lost in np.flatnonzero(np.bincount(classes, ~held[groups]) == 0):  # Training must see every class.
        held[groups[classes == lost][:1]] = False
    return held[groups]


def _could_be_even(counts: Indexes) -> bool:
    """Whether equally likely classes could well give these counts, by Pearson's chi-squared test."""
    if counts.min() < _FEWEST_GROUPS_TO_TEST:
        return False
    freedom = len(counts) - 1
    return bool(len(counts) * counts.var() / counts.mean() <= freedom + 3 * np.sqrt(2 * freedom))


def anomalies_in(dataset: Dataset) -> Mask:
    """A detector must not learn these rows, so they are held out however the normal ones are cut."""
    return classes_of(dataset) > 0 if dataset.schema.anomalies else np.zeros(len(dataset), bool)


def classes_of(dataset: Dataset) -> Indexes:
    return dataset.targets.astype(np.intp) if dataset.schema.labels else np.zeros(len(dataset), np.intp)


def _shuffled_strata(strata: Indexes, rng: np.random.Generator) -> list[Indexes]:
    shuffled = rng.permutation(len(strata))
    by_stratum = shuffled[np.argsort(strata[shuffled], kind="stable")]
    return np.split(by_stratum, np.cumsum(np.bincount(strata))[:-1])
