"""The planner's choice for a model, which is quicker to get than its code."""

from intnn.codegen.budget import select
from intnn.codegen.lowering import lower


def estimate(model, options):
    """The plan that `generate` follows."""
    return select(model, lower(model), options).plan
