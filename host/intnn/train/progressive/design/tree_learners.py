"""Boosted trees and a forest, as learners for a teacher. Importing this loads scikit-learn's ensembles."""

from collections.abc import Callable
from dataclasses import dataclass

from intnn.data.dataset import Dataset
from intnn.train.progressive.blocks import as_blocks, as_rows
from intnn.train.progressive.design.effort import DesignEffort
from intnn.train.progressive.design.learners import Predictor, RowForms
from intnn.train.progressive.run import TrainingRun
from intnn.train.trees import FittedTrees, TreeExamples, fit_forest, fit_quick_boosting, fit_small_boosting

# Boosting grows trees for each class or target, so it is left out where it would take several seconds.
_MOST_OUTPUTS_TO_BOOST, _MOST_WORK_TO_BOOST = 8, 1_500_000
_MOST_TARGET_CELLS = 400_000  # A forest keeps about 600 bytes for each output of each row.


@dataclass(frozen=True, eq=False)
class TreeLearner:
    fit_trees: Callable[[TreeExamples, int], FittedTrees]  # It takes a seed.

    def fit(self, rows: RowForms, run: TrainingRun, steps: int) -> Predictor:
        positions, targets, sample_weights = rows.positioned.table_of(run.blocks)
        examples = TreeExamples(
            positions,
            targets.argmax(axis=1) if run.data.classifies else targets,
            targets.shape[1],
            None if sample_weights.min() == sample_weights.max() else sample_weights / sample_weights.mean(),
        )
        outputs_for = self.fit_trees(examples, int(run.random.integers(2**32)))
        return lambda new: as_blocks(outputs_for(as_rows(new.positioned.blocks[:, : positions.shape[1]])))


def tree_learners(dataset: Dataset, effort: DesignEffort) -> list[TreeLearner]:
    """Those that the table's size allows."""
    outputs = dataset.schema.output_count
    fit_boosting = fit_small_boosting if effort.small_trees else fit_quick_boosting
    affordable = {
        fit_boosting: outputs <= _MOST_OUTPUTS_TO_BOOST and dataset.inputs.size * outputs <= _MOST_WORK_TO_BOOST,
        fit_forest: len(dataset) * outputs <= _MOST_TARGET_CELLS,
    }
    return [TreeLearner(fit) for fit, is_affordable in affordable.items() if is_affordable]
