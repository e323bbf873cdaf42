"""A search from end to end, and which candidate wins. Held-out rows play no part in it.

1. A fifth of the training rows is set aside for validation, cut in the same way as the hold-out.
2. The first candidate is the model that `train` would make. The others are linear models and networks of 2 to 64
   units, but at most twice as wide as that one. All are trained at quick effort, and learn from its teacher if it has
   one. If it takes differences, candidates without them learn from the table.
3. A few trials find the widest network that fits with one hidden layer, and then with two. The better depth is tried
   with weights within 127 and, if the budget is tight, within 1. Curves go too, if the first does not fit with them.
4. If 8 hidden units do not fit on all the columns, the columns are ranked, and networks are also tried on the most
   that fit, and on three quarters and a half of those. A text column is kept or left out whole.
5. The lowest validation loss wins. The loss is the squared error of the values or of the class probabilities, which
   varies less by chance than a count of wrong rows. A winner must beat the first candidate by two standard errors, or
   the best linear model by one if that does not fit.
6. The winner is trained once more with the validation rows too, and is built and run. If it no longer fits, it is made
   an eighth narrower. If that fails too, the one that was validated is saved.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np

from intnn.bench.results import Run
from intnn.errors import CheckError, InputError
from intnn.model.model import Model
from intnn.parallel import Runner
from intnn.search.candidates import Candidate, Recipe, train_to_json
from intnn.search.costing import BoardBudget
from intnn.search.survey import Survey
from intnn.search.trials import Trials
from intnn.search.widths import Family, WidthSearch, a_little_narrower, find_widest, fitting
from intnn.train.checks import check_dataset, check_target_scales
from intnn.train.examples import SplitTable
from intnn.train.options import Effort, TrainingOptions
from intnn.train.preparing import Examples, with_menus
from intnn.train.progressive.design.choice import NetworkDesign, choose_design

VALIDATION_SHARE = 0.2
_FINALISTS = 2  # Quick training ranks families only roughly, so the best of this many are trained again at full effort.
_STANDARD_ERRORS_OVER_USUAL = 2
_LEAST_ROWS_GAINED = 0.5  # A row whose class is confidently wrong has a loss of 1.


@dataclass(frozen=True)
class SearchResult:
    candidates: tuple[Candidate, ...]  # in the order tried
    winner: Candidate
    is_usual: bool  # Whether the winner is the model that `train` makes.
    model: Model  # This is the winner trained again with the validation rows too, if that still fits.
    run: Run
    validation_rows: int
    table: SplitTable  # It has only the columns that the model reads.
    columns_offered: int

    def as_json(self) -> dict[str, Any]:
        return {
            "run": self.run.as_json(),
            "winner": self.winner.as_json(),
            "validation_rows": self.validation_rows,
            "candidates": [candidate.as_json() for candidate in self.candidates],
        }


def search(examples: Examples, options: TrainingOptions, budget: BoardBudget, runner: Runner) -> SearchResult:
    """`options` gives what is not searched: the activation, class weights, seed, threads and the finalists' effort."""
    table, hidden, menus = (
        (examples, (), []) if isinstance(examples, SplitTable) else with_menus(examples, options, runner.progress)
    )
    held = table.cut.held_rows(table.training, VALIDATION_SHARE, options.seed)
    if not held.any():
        raise InputError("the training rows, or their groups, are too few to set some aside and choose on")
    training, validation = table.for_validation(held)
    columns = len(training.schema.features)
    check_dataset(training)
    check_target_scales(training)
    design = NetworkDesign(hidden) if menus else choose_design(training, options.with_design(), runner.progress)
    usual = _recipe_for(design, menus[0] if menus else range(columns), options)

    trials = Trials(table, training, validation, design, budget, runner)
    Survey(trials, usual.with_options(effort="quick")).run(menus)
    for winner in _in_order_of_merit(trials, usual):
        for model, is_usual in _versions_to_save(trials, winner, usual, redesigns=not menus):
            if run := budget.confirmed(model):
                kept, tried = table.with_features(winner.recipe.features), tuple(trials.tried.values())
                saved = kept.recorded_in(model)
                return SearchResult(tried, winner, is_usual, saved, run, len(validation), kept, columns)
    raise _nothing_fits(trials.tried.values())


def _recipe_for(design: NetworkDesign, features: Sequence[int], options: TrainingOptions) -> Recipe:
    return Recipe(tuple(features), replace(options, hidden=design.hidden), design.recodes_inputs)


def _versions_to_save(
    trials: Trials, winner: Candidate, usual: Recipe, redesigns: bool
) -> Iterator[tuple[Model, bool]]:
    """Yields models from the best down, each with whether it is the very one that `train` makes."""
    rows, runner, design = trials.table.to_fit, trials.runner, trials.design
    chosen = winner.recipe.with_options(effort=usual.options.effort)
    # A student learns only from its teacher, so that is what must see the validation rows.
    if redesigns and (chosen == usual or design.transfer):
        design = choose_design(rows, usual.options.with_design(), runner.progress)
    as_by_train = _recipe_for(design, usual.features, usual.options) if redesigns and chosen == usual else None
    for recipe in dict.fromkeys(filter(None, (as_by_train, chosen, a_little_narrower(chosen)))):
        [text] = runner.map("The winner", partial(train_to_json, rows, design), [recipe])
        yield trials.table.completed(Model.from_json(text)), recipe == as_by_train
    yield winner.model, False


def _in_order_of_merit(trials: Trials, usual: Recipe) -> list[Candidate]:
    """The winner, and then the others that fit, in case it passes the budget when it is run."""
    surveyed = _best_first(trials.tried.values())
    return list(dict.fromkeys([_winner(trials, surveyed, usual), *surveyed])) if surveyed else []


def _winner(trials: Trials, surveyed: list[Candidate], usual: Recipe) -> Candidate:
    """Few validation rows would crown a lucky candidate, so the usual model, or else a linear one, must be beaten."""
    favourite, effort = trials.tried[usual.with_options(effort="quick")], usual.options.effort
    # The best of many tries is often ahead by luck alone, so displacing the usual model takes more proof.
    if favourite.fits and not _beats(surveyed[0], favourite, _STANDARD_ERRORS_OVER_USUAL):
        return favourite
    if favourite.fits:
        linear, leaders = [], [favourite, surveyed[0]]
    else:
        linear = [candidate for candidate in surveyed if not candidate.hidden][:1]
        families = dict.fromkeys(Family.of(candidate.recipe) for candidate in surveyed if candidate.hidden)
        leaders = [_best_first(fitting(trials, family))[0] for family in families][:_FINALISTS]
    choice = _first_unless_beaten([*linear, *leaders])
    # Quick training ranks a teacher's students well enough, but it flatters a linear model, which has little to learn.
    if trials.design.transfer and choice not in linear:
        return choice
    return _first_unless_beaten([*linear, *_retrained(trials, leaders, effort)])


def _first_unless_beaten(candidates: list[Candidate]) -> Candidate:
    best = _best_first(candidates)[0]
    return best if _beats(best, candidates[0]) else candidates[0]


def _retrained(trials: Trials, leaders: list[Candidate], effort: Effort) -> list[Candidate]:
    """Longer training changes the cost a little, so a network that no longer fits gives way to a narrower one."""
    retrained = trials.run("Finalists", [leader.recipe.with_options(effort=effort) for leader in leaders])
    too_wide = [candidate for candidate in retrained if candidate.hidden and not candidate.fits]
    searches = [WidthSearch(Family.of(each.recipe), each.hidden[0], each.hidden[0]) for each in too_wide]
    find_widest(trials, "Narrower finalists", searches)
    return [
        again if again.fits else _best_first([leader, *fitting(trials, Family.of(again.recipe))])[0]
        for leader, again in zip(leaders, retrained, strict=True)
    ]


def _best_first(candidates: Iterable[Candidate]) -> list[Candidate]:
    return sorted((candidate for candidate in candidates if candidate.fits), key=attrgetter("loss", "price.count"))


def _beats(candidate: Candidate, other: Candidate, standard_errors: float = 1) -> bool:
    """Whether its loss is lower by more than chance explains, and by more than being a little surer of a class."""
    gains = other.losses - candidate.losses
    least = _LEAST_ROWS_GAINED / len(gains) if candidate.model.schema.labels else 0
    return bool(gains.mean() > max(standard_errors * gains.std() / np.sqrt(len(gains)), least))


def _nothing_fits(tried: Iterable[Candidate]) -> CheckError:
    prices = [candidate.price for candidate in tried if candidate.price]
    if not prices:
        return CheckError("no model fits: even a linear one is too big for the board")
    return CheckError(
        f"no model fits the budget: the fastest takes {min(price.count for price in prices):,} {prices[0].counter}, "
        f"and the smallest {min(price.flash for price in prices):,} bytes of flash"
    )
