"""A model in one line of words, for messages, reports and the comments in its C."""

from typing import TYPE_CHECKING

from intnn.model.ops.cluster_distance import ClusterDistance
from intnn.wording import counted

if TYPE_CHECKING:
    from intnn.model.structure import ModelStructure


def describe(model: "ModelStructure") -> str:
    if isinstance(last_op := model.nodes[-1].op, ClusterDistance):
        neighbours = last_op.residual_inputs.shape[1] - 1
        with_any = f" with {counted(neighbours, 'neighbour')}" if neighbours else ""
        inputs, clusters = counted(model.shape[0], "input"), counted(last_op.clusters, "cluster")
        return f"anomaly detector, {inputs}{with_any}, in {clusters}"
    if not model.is_dense:
        first, last = model.schema.input_shape or model.shape[:1], model.schema.output_shape or model.shape[-1:]
        ends = " to ".join("x".join(map(str, shape)) for shape in (first, last))
        return f"{ends} in {len(model.nodes)} ops, {model.weight_count:,} weights"
    shape = "-".join(map(str, model.shape))
    hidden = "/".join(dict.fromkeys(layer.activation for layer in model.layers[:-1])) or model.layers[-1].activation
    extra = ", with a guard" if model.guard else ""
    if count := len(model.target_curves):
        extra = f", with {counted(count, 'logarithmic target')}"
    return f"{shape} {hidden}, weights within {model.max_weight}, {model.activation_bits} activation bits{extra}"
