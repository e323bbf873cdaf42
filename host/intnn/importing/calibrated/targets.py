"""Gives each target of a regression its own scale and offset, where one int8 grid for them all would be too coarse."""

from dataclasses import dataclass, replace

import numpy as np

from intnn.importing.calibrated.evaluation import Values, evaluate
from intnn.importing.calibrated.grid import real_values
from intnn.importing.draft import Draft
from intnn.importing.file_graph import RESHAPES, FileGraph, Operator
from intnn.model.model import Model

_LEAST_GAIN = 4  # Raw outputs on one scale are simpler to use, so it is kept unless it loses a target two bits.


@dataclass(frozen=True, eq=False)
class StandardTargets:
    """A graph whose outputs, times `units` and plus `offsets`, are the targets."""

    graph: FileGraph
    units: Values | float = 1.0
    offsets: Values | float = 0.0

    @classmethod
    def of(cls, graph: FileGraph, rows: Values) -> "StandardTargets":
        """A pressure near 1,000 hPa, or a current beside a speed, would otherwise span only a few codes."""
        if not (layer := _closing_layer(graph)):
            return cls(graph)
        outputs = evaluate(graph, rows).astype(np.float64)
        spans, shared = np.ptp(outputs, axis=0), max(outputs.max(), 0) - min(outputs.min(), 0)
        if not ((spans > 0) & (_LEAST_GAIN * spans < shared)).any():
            return cls(graph)
        # A ReLU stays right only if its zero does not move.
        offsets = outputs.mean(axis=0) * (layer.activation == "NONE")
        units = abs(outputs - offsets).max(axis=0)
        units[units == 0] = units[units > 0].min()
        draft, (weights, *bias) = Draft(graph.tensors), map(real_values, graph.inputs_of(layer)[1:])
        constants = weights / units[:, None], ((bias[0].ravel() if bias else 0) - offsets) / units
        scaled = replace(layer, inputs=(layer.inputs[0], *map(draft.constant, constants)))
        draft.operators += [scaled if operator is layer else operator for operator in graph.operators]
        return cls(draft.finish(graph.input, graph.output), units, offsets)

    def restored_in(self, model: Model) -> Model:
        """From the model of this graph to that of the targets."""
        return replace(model, units=model.units * self.units, offsets=model.offsets * self.units + self.offsets)


def _closing_layer(graph: FileGraph) -> Operator | None:
    """The dense layer that gives the outputs in floats, with a row of weights for each."""
    *_, layer = (None, *(operator for operator in graph.operators if operator.name not in RESHAPES))
    if not layer or layer.name != "FULLY_CONNECTED" or layer.activation not in ("NONE", "RELU"):
        return None
    output = graph.tensors[layer.output]
    return layer if output.dtype == "float32" and output.size == output.shape[-1] else None
