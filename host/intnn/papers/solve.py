"""Fitting the RDDE paper's kind of network to arrays, by any method that has a name."""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from intnn.data.dataset import Dataset
from intnn.errors import InputError
from intnn.model.arrays import Reals, numbers
from intnn.papers import baselines
from intnn.schema import Schema
from intnn.train.raw import methods, solver
from intnn.train.raw.problem import Problem

_METHODS = (
    methods.GRADIENT,
    methods.RDDE,
    methods.LITERAL_RDDE,
    methods.IDE,
    baselines.DE_RAND_1,
    baselines.DE_BEST_2,
    baselines.DETAF,
    baselines.QGDR,
    baselines.ODPLM,
)


def method_named(name: str) -> solver.SolverMethod:
    by_name = {method.name: method for method in _METHODS}
    if name not in by_name:
        raise InputError(f"there is no method {name!r}; choose from {', '.join(by_name)}")
    return by_name[name]


def solve(
    inputs: ArrayLike,
    targets: ArrayLike,
    *,
    hidden: int | Iterable[int] = 8,
    max_weight: int = 10,
    goal: float = 0.0,
    sigmoid_outputs: bool = False,
    smallest_range: bool = False,
    method: str = "gradient",
    without: Iterable[str] = (),
    population: int | None = None,
    steps: int | None = None,
    seconds: float = math.inf,
    seed: int = 0,
) -> solver.Solution:
    """Fits a sigmoid network with raw inputs, and whole-number weights and biases within `max_weight`.

    It stops once half the sum of squared errors is at most `goal`. The result holds the best `.model` found, its
    `.error`, and whether it `.solved` the problem. See docs/evolution.md.
    """
    rows, wanted = _columns(inputs, "inputs"), _columns(targets, "targets")
    if len(rows) != len(wanted):
        raise InputError(f"there are {len(rows)} rows of inputs, but {len(wanted)} of targets")
    dataset = Dataset(Schema.unnamed(rows.shape[1], wanted.shape[1]), rows.astype(np.float32), wanted)
    widths = tuple(hidden) if isinstance(hidden, Iterable) else (hidden,)
    problem = Problem(dataset, widths, max_weight, goal, sigmoid_outputs)
    settings = solver.SolverSettings(method_named(method), tuple(without), population, steps, seconds, seed)
    return (solver.solve_in_smallest_range if smallest_range else solver.solve)(problem, settings)


def _columns(values: ArrayLike, what: str) -> Reals:
    array = numbers(values, what).astype(np.float64)
    if array.ndim not in (1, 2) or not array.size or not (abs(array) <= np.finfo(np.float32).max).all():
        raise InputError(f"{what} must be finite, with a number or a row of numbers for each example")
    return array.reshape(len(array), -1)
