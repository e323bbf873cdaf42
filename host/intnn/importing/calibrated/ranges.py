"""Chooses each tensor's grid from the values that it takes on the calibration rows."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from intnn.importing.calibrated.evaluation import Values, evaluate, softmax
from intnn.importing.calibrated.grid import Grid
from intnn.importing.calibrated.rounding import Covariance
from intnn.importing.calibrated.tails import Tail
from intnn.importing.draft import next_reader, sole_readers
from intnn.importing.file_graph import RESHAPES, WEIGHTED, FileGraph, Operator
from intnn.importing.int8_tables import REAL_LIMITS

_BINS = 2048
_SHARES = np.geomspace(1, 1 / 8, 25)  # These are tried for each end of a range, the widest first.
_FLAT_BEYOND = {"LOGISTIC": 6.3, "TANH": 3.2}  # Past these, the function is within half a code of its limit.
_LOGITS_KEPT = 2**16
_PROVISIONAL = Grid(1 / 16, 0)


@dataclass(frozen=True)
class Calibration:
    grids: dict[int, Grid]
    means: dict[int, Values]  # Each has its tensor's shape, after an axis of length 1.
    covariances: dict[int, Covariance]  # Each layer that has one is known by its output.

    @classmethod
    def provisional(cls) -> "Calibration":
        """It knows nothing of the values, but is enough to show whether a graph can be converted, and into what."""
        return cls(defaultdict(lambda: _PROVISIONAL), {}, {})


def calibrate(graph: FileGraph, rows: Values, classifies: bool = False) -> Calibration:
    """One pass over the rows finds each tensor's extremes and mean, and a second how its values are spread.

    A classifier gets no room past the rows' extremes, since a row that is clipped a little mostly keeps its class.
    """
    tallies: dict[int, _Spread] = defaultdict(_Spread)
    evaluate(graph, rows, lambda index, values: tallies[index].measure(values))
    readers, grids = sole_readers(graph), {}
    uses = {index: next_reader(index, readers) for index in tallies}
    _set_limits(graph, tallies, uses)
    for index, use in uses.items():
        tallies[index].keeps_rows = bool(use and use.name == "SOFTMAX")
    # A reshape's output has its input's values, so counting them again would only take time.
    copies = {it.output: it.inputs[0] for it in graph.operators if it.name in RESHAPES and it.inputs[0] in readers}
    counted = tallies.keys() - copies.values()
    layers = [operator for operator in graph.operators if operator.name in WEIGHTED]
    covariances = {layer.output: Covariance(layer, graph.inputs_of(layer), len(rows)) for layer in layers}

    def count(index: int, values: Values) -> Values:
        for layer in layers:
            if layer.inputs[0] == index:
                covariances[layer.output].add(values)
        return tallies[index].count(values) if index in counted else values

    evaluate(graph, rows, count)
    for index, tally in tallies.items():
        if index not in counted:
            grids[index] = Grid.spanning(tally.low, tally.high)
        elif tally.keeps_rows and (use := uses[index]):
            grids[index] = tally.grid_for_softmax(use.options["beta"])
        else:
            grids[index] = tally.grid_of_least_error(may_clip=index != graph.output, leaves_room=not classifies)
    means = {index: tally.total / len(rows) for index, tally in tallies.items()}
    return Calibration(grids, means, covariances)


def _set_limits(graph: FileGraph, tallies: dict[int, "_Spread"], uses: dict[int, Operator | None]) -> None:
    for operator in graph.operators:
        tallies[operator.output].limit(*REAL_LIMITS.get(operator.name, REAL_LIMITS[operator.activation]))
    for index, use in uses.items():
        if use and use.name in _FLAT_BEYOND:
            tallies[index].limit(-_FLAT_BEYOND[use.name], _FLAT_BEYOND[use.name])
        if use and use.name == "ADD" and use.activation in ("RELU", "RELU6") and index in use.inputs:
            # A value that the other operand could never lift above 0 may as well be clipped.
            lift = max((tallies[it].high for it in use.inputs if it != index and it in tallies), default=np.inf)
            tallies[index].limit(-lift, np.inf)


class _Spread:
    """What is known of one tensor's values."""

    def __init__(self) -> None:
        self.low = self.high = 0.0
        self.total: Any = 0
        self.keeps_rows = False
        self._counts = np.zeros(_BINS)
        self._sums = np.zeros(_BINS)
        self._rows: list[Values] = []
        self._extremes: list[Values] = []  # These are each row's least and greatest value.
        self._floor, self._ceiling = -np.inf, np.inf

    def measure(self, values: Values) -> Values:
        flat = values.reshape(len(values), -1)
        self._extremes.append(extremes := np.c_[flat.min(axis=1), flat.max(axis=1)])
        self.low, self.high = min(self.low, float(extremes.min())), max(self.high, float(extremes.max()))
        self.total += values.sum(axis=0, keepdims=True, dtype=np.float64)
        return values

    def limit(self, floor: float, ceiling: float) -> None:
        """Values past these cannot occur, or make no difference."""
        self._floor, self._ceiling = max(self._floor, floor), min(self._ceiling, ceiling)
        self.low, self.high = max(self.low, floor), min(self.high, ceiling)

    def count(self, values: Values) -> Values:
        if self.keeps_rows and sum(part.size for part in self._rows) < _LOGITS_KEPT:
            self._rows.append(values.reshape(-1, values.shape[-1]))
        elif self.high > self.low:
            flat = np.clip(values.ravel(), self.low, self.high, dtype=np.float64)
            bins = ((flat - self.low) * ((_BINS - 1) / (self.high - self.low))).astype(np.intp)
            self._counts += np.bincount(bins, minlength=_BINS)
            self._sums += np.bincount(bins, flat, _BINS)
        return values

    def grid_of_least_error(self, may_clip: bool, leaves_room: bool) -> Grid:
        """A narrower range clips more values, but rounds the others more finely. Squared error on new rows decides."""
        counts = self._counts[self._counts > 0]
        centres = self._sums[self._counts > 0] / counts
        below = above = Tail()
        if leaves_room:
            least, greatest = np.concatenate(self._extremes).T
            below = Tail.of(-least, -centres, counts, -self._floor)
            above = Tail.of(greatest, centres, counts, self._ceiling)

        def error(grid: Grid) -> float:
            unseen = below.clipping_error(-grid.low) + above.clipping_error(grid.high)
            return unseen + float(counts @ (grid.rounded(centres) - centres) ** 2)

        shares = _SHARES if may_clip else _SHARES[:1]
        lows = [*(self.low * shares).tolist(), *(-end for end in below.ends(-self._floor))]
        return _best(lows, [*(self.high * shares).tolist(), *above.ends(self._ceiling)], error)

    def grid_for_softmax(self, beta: float) -> Grid:
        """The absolute error in the probabilities decides, since the share of classes that change follows that."""
        logits = np.concatenate(self._rows)
        wanted = softmax(beta * logits)
        lows, highs = ((end * _SHARES).tolist() for end in (self.low, self.high))
        return _best(lows, highs, lambda grid: float(abs(softmax(beta * grid.rounded(logits)) - wanted).sum()))


def _best(lows: list[float], highs: list[float], error: Callable[[Grid], float]) -> Grid:
    """The upper end is chosen first, beside the first of the lower ones."""
    high = min(highs, key=lambda high: error(Grid.spanning(lows[0], high)))
    return min((Grid.spanning(low, high) for low in lows), key=error)
