from typing import Annotated

from typer import Option

from intnn.cli import options as shared
from intnn.cli.console import JsonFlag, print_json, say, show_progress
from intnn.cli.outputs import check_outputs, print_blocks
from intnn.errors import CheckError
from intnn.file_kinds import MODEL
from intnn.train.options import parse_hidden, parse_weight_range

_METHODS = "gradient, rdde, rdde-literal, ide, de-rand-1, de-best-2, qgdr or odplm."


def command(
    data: shared.DataFile,
    output: shared.ModelOutput,
    targets: shared.Targets = None,
    drop: shared.Drop = None,
    task: shared.TaskChoice = None,
    missing: shared.Missing = None,
    hidden: Annotated[str, Option(metavar="8[,4]", help="The sigmoid layers' widths.")] = "8",
    weights: Annotated[str, Option(metavar="N", help="Weights and biases lie in [-N, N].")] = "10",
    goal: Annotated[float, Option(metavar="E", help="Stop at this half sum of squared errors.")] = 0,
    sigmoid_outputs: Annotated[bool, Option("--sigmoid-outputs", help="As classes always have.")] = False,
    smallest_range: Annotated[bool, Option("--smallest-range", help="Narrow the range while it is solved.")] = False,
    method: Annotated[str, Option(metavar="NAME", help=_METHODS)] = "gradient",
    without: Annotated[list[str] | None, Option(metavar="STRATEGY", help="regeneration, dynamic or greedy.")] = None,
    population: Annotated[int | None, Option(metavar="N", help="[default: twice the weights, up to 50]")] = None,
    steps: Annotated[int | None, Option(metavar="N", help="The most attempts, generations or iterations.")] = None,
    seconds: Annotated[float, Option(metavar="N", help="The time limit, for each range.")] = 60,
    seed: shared.Seed = 0,
    as_json: JsonFlag = False,
) -> None:
    """Fit the RDDE paper's kind of network to every row: raw inputs, sigmoids, and whole-number biases too."""
    from intnn.data.training import read_training
    from intnn.papers.solve import method_named
    from intnn.report.solution import solution_blocks, solution_json
    from intnn.train.raw.problem import Problem
    from intnn.train.raw.solver import SolverSettings, solve, solve_in_smallest_range

    settings = SolverSettings(method_named(method.lower()), tuple(without or ()), population, steps, seconds, seed)
    check_outputs([(output, MODEL)], [data])
    table = read_training(data, targets=targets or (), drop=drop or (), task=task, missing=missing or ())
    say(*table.notes)
    problem = Problem(table.dataset, parse_hidden(hidden), parse_weight_range(weights), goal, sigmoid_outputs)
    with show_progress() as progress:
        solution = (solve_in_smallest_range if smallest_range else solve)(problem, settings, progress)
    solution.model.save(output)
    say(f"saved {output}")
    if as_json:
        print_json(solution_json(solution))
    else:
        print_blocks(solution_blocks(solution))
    if goal and not solution.solved:
        raise CheckError("the goal was not reached; the saved model is the best one found")
