"""Folds SPACE_TO_BATCH_ND, a convolution and BATCH_TO_SPACE_ND into the dilated convolution that they stand for.

Each output is the same sum of the same products either way, so this is exact.
"""

import numpy as np

from intnn.errors import InputError
from intnn.importing.draft import Draft, next_reader, sole_readers
from intnn.importing.file_graph import CONVOLUTIONS, FileGraph, FileTensor, Operator, Shape, naming
from intnn.importing.int8_operators import check_same_scale
from intnn.importing.shapes import window_of

_ONLY_AS_DILATION = "it is supported only around one plain convolution, as converters write a dilated one"


def with_dilations(graph: FileGraph) -> FileGraph:
    draft, readers = Draft(graph.tensors), sole_readers(graph)
    folded: set[int] = set()
    for operator in graph.operators:
        if operator.output in folded:
            continue
        with naming(operator, graph.tensors[operator.output]):
            if operator.name == "SPACE_TO_BATCH_ND":
                convolution = _next(operator, readers, CONVOLUTIONS)
                gather = _next(convolution, readers, ("BATCH_TO_SPACE_ND",))
                _fold(draft, graph, operator, convolution, gather)
                folded |= {convolution.output, gather.output}
            elif operator.name == "BATCH_TO_SPACE_ND":
                raise InputError(_ONLY_AS_DILATION)
            else:
                draft.operators.append(operator)
    return draft.finish(graph.input, graph.output)


def _next(operator: Operator, readers: dict[int, Operator], names: tuple[str, ...]) -> Operator:
    reader = next_reader(operator.output, readers)
    if not reader or reader.name not in names:
        raise InputError(_ONLY_AS_DILATION)
    return reader


def _fold(draft: Draft, graph: FileGraph, spread: Operator, convolution: Operator, gather: Operator) -> None:
    source, block, padding = graph.inputs_of(spread)
    gathered, second_block, crops = graph.inputs_of(gather)
    image, weights, *_ = graph.inputs_of(convolution)
    batches, result, output = (graph.tensors[it.output] for it in (spread, convolution, gather))
    window = window_of(convolution.options, image, weights)
    plain = window.stride == window.dilation == (1, 1) and not window.padded
    axes = _axes(batches.shape, image)
    margins, dilation, shape = np.zeros((2, 2), int), np.ones(2, int), np.array(image.shape)
    margins[axes] = padding.constant.reshape(-1, 2).astype(int) - crops.constant.reshape(-1, 2)
    same_blocks = np.array_equal(block.constant, second_block.constant) and block.size == len(axes)
    if not (plain and same_blocks and source.shape[0] == 1 and _axes(gathered.shape, result) == axes):
        raise InputError(_ONLY_AS_DILATION)
    if source.dtype != "float32":
        check_same_scale(image, source)
        check_same_scale(output, result)
    dilation[axes], shape[0], shape[1:3][axes] = block.constant, 1, source.shape[1:-1]
    options = {
        **convolution.options,
        "dilation_h_factor": int(dilation[0]),
        "dilation_w_factor": int(dilation[1]),
        "padding": margins.T.tolist(),
    }
    whole = draft.reshaped(spread.inputs[0], tuple(shape.tolist()))
    dilated = draft.apply(convolution.name, whole, *convolution.inputs[1:], like=result, **options)
    if draft.tensors[dilated].size != output.size:
        raise InputError(_ONLY_AS_DILATION)
    draft.operators.append(Operator("RESHAPE", (dilated,), gather.output))


def _axes(shape: Shape, image: FileTensor) -> list[int]:
    """Which of the image's rows and columns are the inner axes of `shape`. A Conv1D has only one of them."""
    if image.shape == shape:
        return [0, 1]
    if len(shape) == 3 and image.shape == (shape[0], 1, *shape[1:]):
        return [1]
    if len(shape) == 3 and image.shape == (*shape[:2], 1, shape[2]):
        return [0]
    raise InputError(_ONLY_AS_DILATION)
