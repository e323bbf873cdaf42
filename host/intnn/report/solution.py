"""What `solve` found."""

from collections.abc import Iterator
from typing import Any

from intnn.report.blocks import Block, TextBlock
from intnn.train.raw.solver import Solution


def solution_json(solution: Solution) -> dict[str, Any]:
    genes = solution.genes.astype(int).tolist()
    return {
        "shape": solution.problem.shape,
        "range": max(map(abs, genes)),
        "error": solution.error,
        "goal": solution.problem.goal,
        "solved": solution.solved,
        "steps": solution.steps,
        "genes": genes,
    }


def solution_blocks(solution: Solution) -> Iterator[Block]:
    facts = solution_json(solution)
    shape, goal = "-".join(map(str, facts["shape"])), f" (goal {facts['goal']:g})" if facts["goal"] else ""
    yield TextBlock(
        [
            f"{shape}, range {facts['range']}: E = {solution.error:.5g}{goal} at step {solution.steps}",
            f"each layer's weights, then its biases: {facts['genes']}",
        ]
    )
