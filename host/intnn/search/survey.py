"""Which candidates are tried at quick effort: first the inputs vary, then the depth, and then the weight range."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import inf

from intnn.search.candidates import Recipe
from intnn.search.ranking import rank_features
from intnn.search.trials import Trials
from intnn.search.widths import Family, WidthSearch, find_widest, fitting, widest
from intnn.train.options import WEIGHT_NAMES
from intnn.wording import counted

_FIRST_WIDTH = 4
_SHOWN_WIDTHS = (4, 8, 16)
_CRAMPED_WIDTH = 8  # If a network this wide does not fit, the budget may be better spent on fewer columns.
_ROOMY_WIDTH = 16  # If one this wide fits, cheaper features of recordings would gain nothing.
_COLUMN_SHARES = (1, 0.75, 0.5)  # Of the most columns that fit. Fewer leave more of the budget to the network.
_MOST_MENUS = 2  # For recordings, at most this many menus of feature blocks are surveyed.

_TERNARY = {"max_weight": WEIGHT_NAMES["ternary"], "activation_bits": 8}
_INT8 = {"max_weight": WEIGHT_NAMES["int8"]}


@dataclass(frozen=True)
class Survey:
    trials: Trials
    usual: Recipe  # This is what `train` would make, at quick effort.

    def run(self, menus: Sequence[Sequence[int]]) -> None:
        """For recordings, `menus` has the features of each menu of blocks, from the best to the cheapest."""
        self.trials.one("The usual model", self.usual)
        inputs = self._survey_menus(menus) if menus else self._survey_columns()
        if inputs:
            self._vary_network(self._best(Family(linear, 1) for linear in inputs))

    @property
    def _most_width(self) -> int:
        """Cross-validation found no gain beyond the usual width, but it judged floats, and whole weights want more."""
        return max(2 * max(self.usual.options.hidden, default=0), _ROOMY_WIDTH)

    def _survey_columns(self) -> list[Recipe]:
        whole = self.usual.with_options(hidden=())
        inputs = self._survey_inputs([whole])
        if self.trials.tried[self.usual].fits:
            self._try_cheaper_networks()
            return inputs
        plain = replace(whole, recoded=False)
        if whole.recoded:
            inputs += self._survey_inputs([plain])
        if len(plain.features) > 1 and widest(self.trials, Family(plain, 1)) < _CRAMPED_WIDTH:
            inputs += self._survey_inputs(self._with_fewer_columns(plain))
        return inputs

    def _try_cheaper_networks(self) -> None:
        """They show what a tighter budget would cost in accuracy."""
        family, usual_width = Family(self.usual.with_options(hidden=()), 1), max(self.usual.options.hidden, default=0)
        self.trials.run("Narrower networks", [family.at(width) for width in _SHOWN_WIDTHS if width < usual_width])

    def _with_fewer_columns(self, whole: Recipe) -> list[Recipe]:
        """Every reading costs time and flash before the network starts, so a tight budget is better spent on a few."""
        rank = partial(rank_features, self.trials.training)
        [ranking] = self.trials.runner.map("Ranking the columns", rank, [whole.options])

        def on_best(count: int) -> Recipe:
            return replace(whole, features=tuple(sorted(ranking[:count])))

        most = len(ranking)
        if not self._has_room(whole):
            most = bisect_left(range(1, most), True, key=lambda count: not self._has_room(on_best(count)))
        counts = {round(share * most) for share in _COLUMN_SHARES} - {0, len(ranking)}
        return [on_best(count) for count in sorted(counts, reverse=True)]

    def _survey_menus(self, menus: Sequence[Sequence[int]]) -> list[Recipe]:
        """A front end takes most of a decision's time, so cheaper ones are tried while the network is cramped."""
        inputs: list[Recipe] = []
        for features in menus:
            linear = replace(self.usual.with_options(hidden=()), features=tuple(features))
            inputs += self._survey_inputs([linear])
            if len(inputs) == _MOST_MENUS or widest(self.trials, Family(linear, 1)) >= _ROOMY_WIDTH:
                break
        return inputs

    def _has_room(self, linear: Recipe) -> bool:
        """Whether the cheapest model on these inputs fits."""
        task = f"A linear model on {counted(len(linear.features), 'column')}"
        return self.trials.one(task, linear.with_options(**_TERNARY)).fits

    def _survey_inputs(self, choices: Sequence[Recipe]) -> list[Recipe]:
        """Tries each choice of inputs with no hidden layer and with one. Returns those on which anything fits."""
        roomy = [linear for linear in choices if self._has_room(linear)]
        self.trials.run("Linear models", roomy)
        searches = [WidthSearch(Family(linear, 1), _FIRST_WIDTH, self._most_width, stride=2) for linear in roomy]
        find_widest(self.trials, "One hidden layer", searches)
        return roomy

    def _vary_network(self, shallow: Family) -> None:
        """More layers or a wider weight range only cost more, so neither is tried wider than what fits without it."""
        self.trials.one("Linear models", shallow.linear.with_options(**_INT8))
        deep = shallow._replace(depth=2)
        if width := widest(self.trials, shallow):
            find_widest(self.trials, "Two hidden layers", [WidthSearch(deep, width, width)])
        best = self._best([shallow, deep])
        width = widest(self.trials, best)
        ternary, int8 = (best._replace(linear=best.linear.with_options(**kind)) for kind in (_TERNARY, _INT8))
        searches = [WidthSearch(int8, width, width)] if width else []
        if width < self._most_width and not self.trials.tried[self.usual].fits:
            searches.append(WidthSearch(ternary, width * 3 // 2, 2 * self._most_width))
        find_widest(self.trials, "Other weight ranges", searches)

    def _best(self, families: Iterable[Family]) -> Family:
        """The one with the lowest loss inside the budget. A family on whose inputs no network fits comes last."""
        return min(families, key=lambda family: min((it.loss for it in fitting(self.trials, family)), default=inf))
