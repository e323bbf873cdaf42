"""The commands and functions that need no model: set-up, the demo, the papers' solver and `minimize`."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import differential_evolution, rosen

import intnn
from command_cases.case import Case, Work, command, python
from intnn.papers.problems import TABLE_1, TABLE_3, problem
from intnn.train.raw.problem import Problem


def cases() -> Iterator[Case]:
    yield Case("intnn --help", "", lambda: command("--help"), "python -c pass", lambda: partial(python, "-c", "pass"))
    for line in ("boards", "doctor", "demo", "reproduce rdde-2"):
        yield Case(f"intnn {line}", "", partial(command, line))
    for variables in (5, 50):
        yield _minimize_case(variables)
    for task in map(problem, (TABLE_1, TABLE_3)):
        shown = f"{'-'.join(map(str, task.shape))}, {len(task.rows)} rows"
        yield Case("solve", shown, partial(_solve_function, task))
        yield Case("intnn solve", shown, partial(_solve_command, task))


def _minimize_case(variables: int) -> Case:
    bounds = [(-5, 5)] * variables
    limits: dict[str, Any] = {"maxiter": 200, "tol": 0, "vectorized": True, "popsize": 10, "seed": 0}
    ours = partial(intnn.minimize, rosen, bounds, **limits)
    theirs = partial(differential_evolution, rosen, bounds, polish=False, updating="deferred", **limits)
    return Case("minimize", f"{variables} variables", lambda: ours, "SciPy", lambda: theirs)


def _solve_function(task: Problem) -> Work:
    settings = {name: getattr(task, name) for name in ("hidden", "max_weight", "goal", "sigmoid_outputs")}
    return partial(intnn.solve, task.rows.inputs, task.rows.targets, **settings)


def _solve_command(task: Problem) -> Work:
    pd.DataFrame(np.hstack([task.rows.inputs, task.rows.targets])).add_prefix("x").to_csv("p.csv", index=False)
    network = f"--hidden {task.hidden[0]} --weights {task.max_weight} {'--sigmoid-outputs' * task.sigmoid_outputs}"
    return command(f"solve p.csv --task regression {network} --goal {task.goal} -o out.json")
