"""Trains batches of candidates, finds the error and the price of each, and remembers them all."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from intnn.data.dataset import Dataset
from intnn.model.arrays import Reals
from intnn.model.model import Model
from intnn.parallel import Runner
from intnn.search.candidates import Candidate, Recipe, train_to_json
from intnn.search.costing import BoardBudget
from intnn.train.examples import SplitTable
from intnn.train.options import TrainingOptions
from intnn.train.progressive.design.choice import NetworkDesign
from intnn.train.weighting import row_losses, row_weights


@dataclass(frozen=True)
class Trials:
    table: SplitTable
    training: Dataset
    validation: Dataset
    design: NetworkDesign  # All the candidates share its recodings and its teacher, which saw no validation row.
    budget: BoardBudget
    runner: Runner
    tried: dict[Recipe, Candidate] = field(default_factory=dict)  # They are in the order tried.

    def run(self, task: str, recipes: Sequence[Recipe]) -> list[Candidate]:
        """No recipe is tried twice."""
        if new := [recipe for recipe in dict.fromkeys(recipes) if recipe not in self.tried]:
            texts = self.runner.map(task, partial(train_to_json, self.training, self.design), new)
            models = [self.table.completed(Model.from_json(text)) for text in texts]
            # Prices are found on this computer, since a cluster's compilers may differ.
            prices = self.runner.map_here(self.budget.price, models)
            for recipe, model, price in zip(new, models, prices, strict=True):
                error, losses = _errors(model, recipe.rows_of(self.validation), recipe.options)
                self.tried[recipe] = Candidate(recipe, model, error, losses, price)
        return [self.tried[recipe] for recipe in recipes]

    def one(self, task: str, recipe: Recipe) -> Candidate:
        return self.run(task, [recipe])[0]


def _errors(model: Model, rows: Dataset, options: TrainingOptions) -> tuple[float, Reals]:
    """The error that users know, and each row's loss. For classes, that is half of the Brier score."""
    errors = row_losses(rows, model.outputs(rows.inputs), options.class_weight)
    if not rows.schema.labels:
        return float(errors.mean()), errors
    misses = model.probabilities(rows.inputs) - (rows.targets[:, None] == np.arange(len(rows.schema.labels)))
    return float(errors.mean()), (misses**2).sum(axis=1) / 2 * row_weights(rows.targets, options.class_weight)
