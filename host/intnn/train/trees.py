"""scikit-learn's ensembles of trees, as teachers and as a mark to compare a network with.

They take most of a second to import, which quick effort should not pay, so import this module only to use it.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Lock
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
)
from threadpoolctl import ThreadpoolController

from intnn.model.arrays import Reals

# Half the usual rounds, of small trees that each see half of the inputs, teach as well in a third of the time.
_QUICK_BOOSTING = {
    "max_iter": 50,
    "learning_rate": 0.2,
    "max_leaf_nodes": 12,
    "min_samples_leaf": 8,
    "max_features": 0.5,
}
# On a few hundred rows, the time goes by the number of leaves. These teach about as well. Fewer bins would not.
_SMALL_BOOSTING = _QUICK_BOOSTING | {"max_iter": 30, "learning_rate": 0.25, "max_leaf_nodes": 8}
_FOREST = {"n_estimators": 40, "max_features": 0.5}
# OpenMP's threads spin, and so crawl on a busy computer. It is looked up only once, because a thread that looks for
# libraries while another loads one can deadlock.
_OPENMP = ThreadpoolController().select(user_api="openmp")
# scikit-learn empties and restores the process's warning filters around each tree. Two threads that did so at once
# could print false warnings, and leave the user's filters changed.
_SCIKIT_LEARN = Lock()

# This gives each row's probabilities or values.
FittedTrees = Callable[[NDArray[np.float32]], Reals]


class TreeExamples(NamedTuple):
    inputs: NDArray[np.float32]
    targets: NDArray[Any]  # As in a Dataset, this holds a class for each row, or a row of values.
    output_count: int
    sample_weights: NDArray[Any] | None


def fit_boosting(examples: TreeExamples, seed: int, **settings: float) -> FittedTrees:
    inputs, targets, output_count, sample_weights = examples
    kind = HistGradientBoostingClassifier if targets.ndim == 1 else HistGradientBoostingRegressor
    with _on_one_thread():
        # Early stopping would set rows aside, and fail on a class that has only one.
        fitted = [
            kind(random_state=seed, early_stopping=False, **settings).fit(inputs, column, sample_weights)
            for column in np.atleast_2d(targets.T)
        ]

    def outputs(rows: NDArray[np.float32]) -> Reals:
        with _on_one_thread():
            if targets.ndim == 2:
                return np.column_stack([each.predict(rows) for each in fitted])
            return _for_every_class(fitted[0].predict_proba(rows), fitted[0].classes_, output_count)

    return outputs


def fit_quick_boosting(examples: TreeExamples, seed: int) -> FittedTrees:
    return fit_boosting(examples, seed, **_QUICK_BOOSTING)


def fit_small_boosting(examples: TreeExamples, seed: int) -> FittedTrees:
    return fit_boosting(examples, seed, **_SMALL_BOOSTING)


def fit_forest(examples: TreeExamples, seed: int) -> FittedTrees:
    """Extremely randomised trees, whose mean is smoother than a random forest's and so easier to learn from."""
    inputs, targets, output_count, sample_weights = examples
    if targets.ndim == 1 and 2 * len(np.unique(targets)) > len(targets):
        # The classifier would warn, for every tree, that so many classes look like values. A regression on their
        # probabilities splits by the same measure.
        return fit_forest(examples._replace(targets=np.eye(output_count)[targets]), seed)
    kind = ExtraTreesClassifier if targets.ndim == 1 else ExtraTreesRegressor
    with _on_one_thread():
        fitted = kind(random_state=seed, **_FOREST).fit(
            inputs, targets.ravel() if targets.shape[1:] == (1,) else targets, sample_weights
        )

    def outputs(rows: NDArray[np.float32]) -> Reals:
        """Asked one by one, the trees leave the warning filters alone, so this needs no lock."""
        if targets.ndim == 2:
            total: Any = sum(tree.predict(rows, check_input=False).reshape(len(rows), -1) for tree in fitted)
            return total / len(fitted)
        total = sum(tree.predict_proba(rows, check_input=False) for tree in fitted)
        return _for_every_class(total / len(fitted), fitted.classes_, output_count)

    return outputs


@contextmanager
def _on_one_thread() -> Iterator[None]:
    with _SCIKIT_LEARN, _OPENMP.limit(limits=1):
        yield


def _for_every_class(predicted: Reals, seen: NDArray[Any], class_count: int) -> Reals:
    """A class that the trees never saw gets a probability of 0."""
    probabilities = np.zeros((len(predicted), class_count))
    probabilities[:, seen] = predicted[:, : len(seen)]
    return probabilities
