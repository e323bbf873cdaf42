"""A model itself: its layers and its weights."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from intnn.model.model import Model
from intnn.report.blocks import Block, Chart, TableBlock, TextBlock

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_LAYERS_DRAWN = 6


def model_json(model: Model) -> dict[str, Any]:
    facts: dict[str, Any] = {"task": model.schema.task, "shape": model.shape}
    if model.threshold is not None:
        facts["threshold"] = model.threshold
    if not model.is_dense:
        return facts | {
            "input": {"shape": model.schema.input_shape or model.shape[:1], "type": model.tensors[0].dtype},
            "output": {"shape": model.schema.output_shape or model.shape[-1:], "type": model.tensors[-1].dtype},
            "ops": [node.op.kind for node in model.nodes],
            "weights": model.weight_count,
            "multiply_adds": model.multiply_adds,
        }
    return facts | {
        "activations": [layer.activation for layer in model.layers],
        "max_weight": model.max_weight,
        "activation_bits": model.activation_bits,
    }


def imported_blocks(model: Model) -> Iterator[Block]:
    yield ops_table(model)
    given = f"{model.tensors[0].dtype} codes" if model.takes_codes else "floats"
    answer = f"one of {len(model.schema.labels):,} classes" if model.schema.labels else "its output's values"
    yield TextBlock(
        [
            f"Model: {model}, {model.multiply_adds:,} multiply-adds",
            f"It takes {given}, and answers with {answer}.",
        ]
    )


def ops_table(model: Model) -> TableBlock:
    rows = [
        [str(number), node.op.kind.replace("_", " "), " ".join(map(str, node.inputs)), str(output)]
        + [f"{count:,}" for count in (node.op.weight_count, node.op.multiply_adds(output))]
        for number, (node, output) in enumerate(zip(model.nodes, model.tensors[1:], strict=True), 1)
    ]
    header = ["layer", "op", "reads", "output", "weights", "multiply-adds"]
    return TableBlock("Each layer, where 0 is the input", header, rows, text_columns=4, folded=True)


def weights_chart(model: Model) -> Block:
    """A graph has too many layers and weights to draw, so it gets a table of them."""
    if not model.is_dense:
        return ops_table(model)
    layers, reach = model.layers[:_MOST_LAYERS_DRAWN], max(model.max_weight, 1)

    def draw(figure: "Figure") -> None:
        widths = [layer.inputs**0.5 for layer in layers]
        panels = figure.subplots(1, len(layers), squeeze=False, width_ratios=widths)[0]
        for number, (layer, axes) in enumerate(zip(layers, panels, strict=True), 1):
            extent = (0.5, layer.inputs + 0.5, layer.outputs + 0.5, 0.5)
            image = axes.imshow(
                layer.weights, "RdBu_r", vmin=-reach, vmax=reach, aspect="auto", interpolation="none", extent=extent
            )
            axes.set(title=f"layer {number}: {layer.activation}", xlabel="input", ylabel="neuron")
            axes.locator_params(integer=True, min_n_ticks=1)
        figure.colorbar(image, ax=panels, ticks=sorted({-reach, 0, reach}))

    return Chart("Weights", draw)
