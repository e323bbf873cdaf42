"""A float graph that is only a stack of dense layers, read as a network whose every input can have its own scale."""

import numpy as np
from numpy.typing import NDArray

from intnn.errors import InputError
from intnn.importing.agreement import Expected
from intnn.importing.calibrated.evaluation import evaluate
from intnn.importing.calibrated.grid import real_values
from intnn.importing.chain import Chain, Imported
from intnn.importing.file_graph import RESHAPES, FileGraph, Operator
from intnn.model.activations import Activation

_ACTIVATIONS: dict[str, Activation] = {"RELU": "relu", "LOGISTIC": "sigmoid", "TANH": "tanh"}
_OF_DENSE_NETWORKS = {"FULLY_CONNECTED", "ADD", "SUB", "MUL", "SOFTMAX", *_ACTIVATIONS, *RESHAPES}


def dense_network(graph: FileGraph) -> Imported | None:
    """It is None if the graph has a branch, any operator that a dense network lacks, or a layer too large for one."""
    try:
        return _read(graph)
    except InputError:
        return None


def _read(graph: FileGraph) -> Imported | None:
    operators = list(graph.operators)
    if any(operator.name not in _OF_DENSE_NETWORKS for operator in operators):
        return None
    softmax = operators.pop() if operators[-1].name == "SOFTMAX" else None
    chain, latest = Chain.start(graph.tensors[graph.input].size), graph.input
    for operator in operators:
        variables = [index for index in operator.inputs if graph.tensors[index].data is None]
        if variables != [latest] or not (longer := _followed_by(chain, graph, operator)):
            return None
        chain, latest = longer, operator.output
    if softmax and graph.tensors[softmax.output].shape[-1] != chain.width:
        return None

    def verify(rows: NDArray[np.float32]) -> None:
        before_softmax = FileGraph(graph.tensors, tuple(operators), graph.input, latest)
        Expected.of(chain, rows, float(np.finfo(np.float32).eps)).check_values(evaluate(before_softmax, rows))

    if softmax:
        return Imported(chain.scale(softmax.options["beta"]).activate("linear").finish(), verify, classifies=True)
    return Imported(chain.finish(), verify)


def _followed_by(chain: Chain, graph: FileGraph, operator: Operator) -> Chain | None:
    if operator.name in RESHAPES:
        return chain
    if operator.name in _ACTIVATIONS:
        return chain.activate(_ACTIVATIONS[operator.name])
    affine = _affine(chain, graph, operator) if operator.activation in ("NONE", "RELU") else None
    return affine.activate("relu") if affine and operator.activation == "RELU" else affine


def _affine(chain: Chain, graph: FileGraph, operator: Operator) -> Chain | None:
    operands, output = graph.inputs_of(operator), graph.tensors[operator.output]
    if operator.name == "FULLY_CONNECTED" and operands[1].shape[1] == chain.width:
        weights, *biases = map(real_values, operands[1:])
        return chain.dense(weights).scale(offsets=biases[0] if biases else 0)
    if operator.name not in ("ADD", "SUB", "MUL") or output.size != chain.width:
        return None
    network_first = operands[0].data is None
    constant = np.broadcast_to(real_values(operands[1 if network_first else 0]), output.shape)
    if operator.name == "SUB":
        return chain.scale(offsets=-constant) if network_first else chain.scale(-1, constant)
    return chain.scale(constant) if operator.name == "MUL" else chain.scale(offsets=constant)
