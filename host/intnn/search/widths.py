"""Finds the widest network of each family that fits the budget, in a few trials."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from intnn.search.candidates import Candidate, Recipe
from intnn.search.trials import Trials

WIDTHS = (2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64)  # Every second one is a doubling.
_FULL_SECOND_LAYER = 16  # A second layer is as wide as the first up to this, and then only half as wide.


class Family(NamedTuple):
    """Networks that differ only in their width."""

    linear: Recipe  # This gives all but the hidden layers.
    depth: int

    @classmethod
    def of(cls, recipe: Recipe) -> "Family":
        return cls(recipe.with_options(hidden=()), len(recipe.options.hidden))

    def at(self, width: int) -> Recipe:
        second = min(width, max(width // 2, _FULL_SECOND_LAYER))
        return self.linear.with_options(hidden=(width, second)[: self.depth])


@dataclass(frozen=True)
class WidthSearch:
    """It moves by `stride` places of WIDTHS until it has been on both sides of the budget, and then bisects."""

    family: Family
    first: int  # The width nearest to this is tried first.
    most: int
    stride: int = 1

    def next_recipe(self, trials: Trials) -> Recipe | None:
        recipes = [self.family.at(width) for width in WIDTHS if width <= max(self.most, WIDTHS[0])]
        fits = {place: trials.tried[recipe].fits for place, recipe in enumerate(recipes) if recipe in trials.tried}
        if not fits:
            return min(recipes, key=lambda recipe: abs(recipe.options.hidden[0] - self.first))
        inside = max((place for place in fits if fits[place]), default=-1)
        outside = min((place for place in fits if place > inside), default=len(recipes))
        if outside == inside + 1:
            return None
        if outside == len(recipes):
            return recipes[min(inside + self.stride, outside - 1)]
        return recipes[max(outside - self.stride, 0) if inside < 0 else (inside + outside) // 2]


def find_widest(trials: Trials, task: str, searches: Sequence[WidthSearch]) -> None:
    """The searches take their steps side by side, and leave what they find in the trials."""
    while recipes := [recipe for search in searches if (recipe := search.next_recipe(trials))]:
        trials.run(task, recipes)


def fitting(trials: Trials, family: Family) -> list[Candidate]:
    return [each for each in trials.tried.values() if each.fits and Family.of(each.recipe) == family]


def widest(trials: Trials, family: Family) -> int:
    """It is 0 if none fits."""
    return max((candidate.hidden[0] for candidate in fitting(trials, family)), default=0)


def a_little_narrower(recipe: Recipe) -> Recipe | None:
    """By an eighth, which is more than training again changes the cost. It is None where that would leave too few."""
    hidden = tuple(width * 7 // 8 for width in recipe.options.hidden)
    return recipe.with_options(hidden=hidden) if hidden and min(hidden) >= WIDTHS[0] else None
