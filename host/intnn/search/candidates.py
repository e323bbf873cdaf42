"""What a candidate is trained from, and what is then known of it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from intnn.data.dataset import Dataset
from intnn.model.arrays import Reals
from intnn.model.model import Model
from intnn.progress import no_progress
from intnn.search.costing import Price
from intnn.train.options import TrainingOptions
from intnn.train.progressive.design.choice import NetworkDesign
from intnn.train.progressive.trainer import fit_designed


@dataclass(frozen=True)
class Recipe:
    features: tuple[int, ...]  # These are the indexes of those that it reads, among the table's.
    options: TrainingOptions
    recoded: bool = False  # If set, it has the curves or the differences that `train` would give it.

    def with_options(self, **changes: Any) -> "Recipe":
        return replace(self, options=replace(self.options, **changes))

    def rows_of(self, dataset: Dataset) -> Dataset:
        return dataset.with_features(self.features) if len(self.features) < len(dataset.schema.features) else dataset


@dataclass(frozen=True, eq=False)
class Candidate:
    recipe: Recipe
    model: Model
    error: float  # This is the share of wrong classes, or of unexplained variance, on the validation rows.
    losses: Reals  # Each of those rows has the squared error of its values or probabilities, which is steadier.
    price: Price | None  # It is None if the board cannot hold the model.

    @property
    def loss(self) -> float:
        return float(self.losses.mean())

    @property
    def fits(self) -> bool:
        return bool(self.price and self.price.fits)

    @property
    def hidden(self) -> tuple[int, ...]:
        return self.recipe.options.hidden

    def as_json(self) -> dict[str, Any]:
        return {
            "columns": [feature.name for feature in self.model.schema.features],
            **({"blocks": [block.name for block in self.model.front_end.blocks]} if self.model.front_end else {}),
            "hidden": self.hidden,
            "max_weight": self.recipe.options.max_weight,
            "activation_bits": self.model.activation_bits,
            "recoded": self.recipe.recoded,
            "effort": self.recipe.options.effort,
            "validation_error": self.error,
            "validation_loss": self.loss,
            **{name: getattr(self.price, name, None) for name in ("count", "flash", "ram")},
            "fits": self.fits,
        }


def train_to_json(dataset: Dataset, design: NetworkDesign, recipe: Recipe) -> str:
    """The model is returned as text, so that it can come from a cluster or a checkpoint."""
    if not recipe.recoded:
        spans = dataset.feature_spans
        design = design.on_plain(np.r_[tuple(spans[feature] for feature in recipe.features)])
    return fit_designed(recipe.rows_of(dataset), design, recipe.options, no_progress).to_json()
