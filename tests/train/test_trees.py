"""scikit-learn's trees, as the trainer uses them."""

import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from intnn.train.trees import TreeExamples, fit_forest, fit_small_boosting

ROWS = np.random.default_rng(0).normal(size=(200, 4)).astype(np.float32)
EXAMPLES = TreeExamples(ROWS, 2 * (ROWS[:, 0] > 0), 3, None)


def test_trees_on_several_threads_leave_the_warnings_alone(monkeypatch, recwarn):
    reset, before = warnings.resetwarnings, list(warnings.filters)

    def reset_and_yield():
        """Another thread now runs just when the filters are empty, which is otherwise rare."""
        reset()
        time.sleep(0.0005)

    monkeypatch.setattr(warnings, "resetwarnings", reset_and_yield)
    with ThreadPoolExecutor(4) as pool:
        outputs = list(pool.map(lambda fit: fit(EXAMPLES, 0)(ROWS), [fit_forest, fit_small_boosting] * 4))
    assert all((each.argmax(axis=1) == EXAMPLES.targets).mean() > 0.95 for each in outputs)
    assert (warnings.filters, recwarn.list) == (before, [])
