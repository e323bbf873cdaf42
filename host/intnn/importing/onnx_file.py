"""Opening an ONNX file, and walking its graph."""

import math
import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from intnn.errors import InputError
from intnn.extras import require
from intnn.importing.calibrated.conversion import Original
from intnn.importing.chain import Chain, Imported
from intnn.importing.file_graph import importing
from intnn.importing.onnx_operators import FOLDED, RULES, Classes
from intnn.model.floats import FloatNetwork
from intnn.model.limits import MAX_WEIGHTS

MAX_FILE_BYTES = 128 * 2**20
# A file with any of these is read as a graph, unless it is a dense network that only writes its layers as Conv.
_OF_GRAPHS = {"Conv", "MaxPool", "AveragePool", "GlobalAveragePool", "GlobalMaxPool", "Resize", "DequantizeLinear"}
_OF_GRAPHS |= {"Clip", "Elu", "HardSigmoid", "HardSwish", "LeakyRelu", "Pad", "ReduceMean"}


def read_onnx(path: str | os.PathLike[str]) -> Imported | Original:
    onnx = require("onnx", "onnx")
    # These need the optional package.
    from intnn.importing.onnx_graph import read_graph
    from intnn.importing.onnx_reference import check_tensors, check_valid

    with importing(path):
        model = _load(onnx, Path(path))
        try:
            source, tensors = _follow(model)
        except InputError:
            if _OF_GRAPHS.isdisjoint(node.op_type for node in model.graph.node) and not _joins_branches(model):
                raise
            return read_graph(model)
        results = [tensors.get(output.name) for output in model.graph.output]
        network = _network(results)
        check_valid(model)

    def verify(rows: NDArray[np.float32]) -> None:
        with importing(path):
            check_tensors(model, tensors, source, rows)

    classes = [result for result in results if isinstance(result, Classes)]
    return Imported(network, verify, bool(classes), next((it.labels for it in classes if it.labels), ()))


def _load(onnx: Any, path: Path) -> Any:
    from google.protobuf.message import DecodeError

    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"it is over {MAX_FILE_BYTES >> 20} MiB")
        model = onnx.load(path, format="protobuf", load_external_data=False)
        if sum(math.prod(tensor.dims) for tensor in model.graph.initializer) > 2 * MAX_WEIGHTS:
            raise InputError(f"it has over {MAX_WEIGHTS:,} weights")
        onnx.load_external_data_for_model(model, str(path.parent))  # this refuses paths outside the folder
    except OSError as error:
        raise InputError(error.strerror or str(error)) from error
    except DecodeError as error:
        raise InputError("it is not an ONNX file, or is damaged; export the network to ONNX first") from error
    except onnx.checker.ValidationError as error:
        raise InputError(str(error)) from error
    if not model.graph.node or not model.graph.output:
        raise InputError("it holds no ONNX graph")
    return model


def _joins_branches(model: Any) -> bool:
    """Whether it combines two tensors that both come from its input, as a residual connection or a gate does."""
    variables = {it.name for it in model.graph.input} - {it.name for it in model.graph.initializer}
    for node in model.graph.node:
        if node.op_type in ("Add", "Sub", "Mul") and variables.issuperset(node.input):
            return True
        if node.op_type != "Shape" and not variables.isdisjoint(node.input):
            variables.update(node.output)
    return False


def _follow(model: Any) -> tuple[Any, dict[str, Any]]:
    """The graph's input, and each tensor by name: a constant, the network up to that point, or `Classes`."""
    from intnn.importing.onnx_nodes import check_operators, constants_of, only_input, results_of

    check_operators(model, RULES.keys() | FOLDED, "intnn takes dense networks with Relu, Sigmoid and Tanh")
    values, source = constants_of(model), only_input(model)
    values[source.name] = Chain.start(_width(source))
    for node in model.graph.node:
        values |= results_of(model, node, values, FOLDED, RULES)
    return source, values


def _network(results: list[Any]) -> FloatNetwork:
    """A classifier may give its logits, its probabilities and its decision side by side."""
    chain, *others = (result.logits if isinstance(result, Classes) else result for result in results)
    if not isinstance(chain, Chain) or any(other is not chain for other in others):
        raise InputError("it must have one output, computed from its input; export it with only the one that you need")
    classes = [result for result in results if isinstance(result, Classes)]
    names = {result.labels for result in classes if result.labels}
    if len(names) > 1:
        raise InputError("its outputs name the classes differently")
    # A softmax takes its input as the logits, even if an activation has just squashed it.
    if any(result.form in ("Softmax", "LogSoftmax") for result in classes):
        return chain.activate("linear").finish()
    return chain.finish()


def _width(tensor: Any) -> int:
    """Any further dimensions are flattened, as images are before a dense layer."""
    sizes = [dimension.dim_value for dimension in tensor.type.tensor_type.shape.dim]
    if not sizes or not (width := math.prod(sizes[1:] or sizes)):
        raise InputError("at its inputs: only the first dimension may be left open")
    return width
