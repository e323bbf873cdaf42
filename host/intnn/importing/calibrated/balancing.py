"""Changes a float graph's weights, but not its answers, so that its tensors make better use of 256 codes."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from intnn.importing.calibrated.evaluation import Values, evaluate
from intnn.importing.calibrated.grid import Grid, real_values
from intnn.importing.draft import Draft, next_reader, sole_readers
from intnn.importing.file_graph import RESHAPES, WEIGHTED, FileGraph, Operator
from intnn.importing.shapes import axes_of

_BY_CHANNEL = ("MAX_POOL_2D", "AVERAGE_POOL_2D", "RESIZE_NEAREST_NEIGHBOR", "RELU", "LEAKY_RELU", "ADD", "SUB")
# A quiet channel is stretched only part of the way, since other inputs may drive it harder than these rows did.
_STRETCH_POWER, _MOST_STRETCH = 0.75, 4


def balanced(graph: FileGraph, rows: Values) -> FileGraph:
    return _equalized(_centred(graph), rows)


def _centred(graph: FileGraph) -> FileGraph:
    """A softmax ignores whatever all its scores share, so the layer before it need not spend codes on that."""
    draft, readers = Draft(graph.tensors), sole_readers(graph)
    for operator in graph.operators:
        use = next_reader(operator.output, readers)
        if use and use.name == "SOFTMAX" and operator.activation == "NONE" and _is_float_layer(graph, operator):
            source, weights, *biases = graph.inputs_of(operator)
            reads_all = operator.name == "FULLY_CONNECTED" or (
                operator.name == "CONV_2D" and weights.shape[3] == source.shape[3]
            )
            if reads_all and weights.shape[0] == graph.tensors[use.output].shape[-1]:
                constants = (real_values(weights), *(real_values(it).ravel() for it in biases))
                centred = (draft.constant(it - it.mean(axis=0)) for it in constants)
                draft.operators.append(replace(operator, inputs=(operator.inputs[0], *centred)))
                continue
        draft.operators.append(operator)
    return draft.finish(graph.input, graph.output)


def _equalized(graph: FileGraph, rows: Values) -> FileGraph:
    """A tensor's channels share one scale. So a layer stretches its quiet ones, and their readers shrink them back."""
    groups, draft = _channel_groups(graph), Draft(graph.tensors)
    channels = {
        groups[it.output]: graph.tensors[it.output].shape[-1]
        for it in graph.operators
        if it.output in groups and it.name in WEIGHTED
    }
    reaches: dict[int, Values] = defaultdict(lambda: np.zeros(1))

    def measure(index: int, values: Values) -> Values:
        if index in groups:
            reaches[index] = np.maximum(reaches[index], abs(values).reshape(-1, channels[groups[index]]).max(axis=0))
        return values

    if groups:
        evaluate(graph, rows, measure)
    shares: dict[int, Values] = defaultdict(lambda: np.zeros(1))
    # A MEAN averages out the rounding of all that comes before it, so where there is one, its own channels decide.
    means = {groups[it.output]: it.output for it in graph.operators if it.name == "MEAN" and it.output in groups}
    for index, reach in reaches.items():
        if means.get(groups[index], index) == index:
            shares[groups[index]] = np.maximum(shares[groups[index]], reach / (reach.max() or 1))
    stretches = {group: 1 / np.maximum(share**_STRETCH_POWER, 1 / _MOST_STRETCH) for group, share in shares.items()}
    for operator in graph.operators:
        given, made = (stretches.get(groups.get(index, -1)) for index in (operator.inputs[0], operator.output))
        stretched = operator.name in WEIGHTED and (given is not None or made is not None)
        draft.operators.append(_stretched(draft, operator, given, made) if stretched else operator)
    return draft.finish(graph.input, graph.output)


def _stretched(draft: Draft, layer: Operator, given: Values | None, made: Values | None) -> Operator:
    """The layer, for inputs that are `given` times as large and outputs that are to be `made` times as large."""
    source, weights, *biases = (draft.tensors[index] for index in layer.inputs)
    filters = real_values(weights).swapaxes(0, layer.channel_axis)
    outputs, depth = len(filters), filters.shape[-1]
    factors = np.ones((outputs, depth)) * (1 if made is None else made[:, None])
    if given is not None:
        by_group = np.resize(given, depth if layer.name == "FULLY_CONNECTED" else source.shape[-1]).reshape(-1, depth)
        factors /= by_group.repeat(outputs // len(by_group), axis=0)
    scaled = filters * factors.reshape(outputs, *(1,) * (filters.ndim - 2), depth)
    constants = (
        scaled.swapaxes(0, layer.channel_axis),
        *(real_values(it).ravel() * (1 if made is None else made) for it in biases),
    )
    return replace(layer, inputs=(layer.inputs[0], *map(draft.constant, constants)))


def _channel_groups(graph: FileGraph) -> dict[int, int]:
    """For each tensor whose channels can be stretched: a number that it shares with those that must stretch alike."""
    group, pinned = {index: index for index in range(len(graph.tensors))}, {graph.input, graph.output}
    channels = {index: tensor.shape[-1:] for index, tensor in enumerate(graph.tensors)}
    for operator in graph.operators:
        data = operator.inputs[: 2 if operator.name in ("ADD", "SUB") else 1]
        if operator.activation not in ("NONE", "RELU") or Grid.of(graph.tensors[operator.output]):
            pinned.add(operator.output)
        if operator.name in RESHAPES:  # The channels still come round in turn, whatever the new shape.
            channels[operator.output] = channels[data[0]]
        elif _is_float_layer(graph, operator):
            width = graph.tensors[operator.inputs[1] if operator.name == "FULLY_CONNECTED" else data[0]].shape[-1]
            pinned.update(index for index in data if width % max(channels[index], default=1))
            continue
        elif not _keeps_channels(graph, operator) or any(channels[it] != channels[operator.output] for it in data):
            pinned.update((*operator.inputs, operator.output))
            continue
        pinned.update(index for index in data if graph.tensors[index].data is not None)
        joined = {group[index] for index in data}
        group |= {index: operator.output for index, number in group.items() if number in joined}
    held = {group[index] for index in pinned}
    return {it.output: group[it.output] for it in graph.operators if group[it.output] not in held}


def _keeps_channels(graph: FileGraph, operator: Operator) -> bool:
    """Whether stretching a channel of its input stretches that channel of its output, and no other."""
    source, *others = graph.inputs_of(operator)
    if operator.name in ("MEAN", "REDUCE_MAX"):
        return len(source.shape) - 1 not in axes_of(others[0], len(source.shape))
    return operator.name in (*_BY_CHANNEL, "PAD") and source.shape[-1:] == graph.tensors[operator.output].shape[-1:]


def _is_float_layer(graph: FileGraph, operator: Operator) -> bool:
    """Weights that the file has already rounded are best left as they are, and so are tensors that it has."""
    if operator.name not in WEIGHTED or Grid.of(graph.tensors[operator.output]):
        return False
    source, weights, *_ = graph.inputs_of(operator)
    return source.data is None and weights.dtype.startswith("float")
