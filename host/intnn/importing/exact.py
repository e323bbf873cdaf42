"""An int8 graph as a model that gives TFLite Micro's exact integers. It needs no data, and trains nothing."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from intnn.errors import InputError
from intnn.importing.file_graph import RESHAPES, FileGraph, FileTensor, Operator, Shape, naming
from intnn.importing.int8_operators import RULES, plain_shape
from intnn.model.affine import AffineScaling
from intnn.model.graph import Node, ends_in_softmax
from intnn.model.limits import check_op_count, check_work
from intnn.model.model import Model
from intnn.model.ops.constant import Constant
from intnn.model.ops.op import Op
from intnn.model.ops.reshape import Reshape
from intnn.model.tensor import Tensor
from intnn.schema import Label, Schema, Task, labels_of


def exact_model(graph: FileGraph, labels: Sequence[Label] = (), task: Task | None = None) -> Model:
    first, operators, last = _integer_part(graph)
    if first.dtype not in ("int8", "uint8"):
        raise InputError(f"its input's codes are {first.dtype}, and intnn takes int8 or uint8")
    given, answer = graph.tensors[graph.input], graph.tensors[graph.output]
    shape = _first_shape(graph, first, operators)
    scaling = AffineScaling(shape, cast(Any, first.dtype), float(first.scale), first.zero_point, given is not first)
    builder = _Builder(first, scaling.tensor)
    with np.errstate(all="ignore"):  # Absurd scales overflow float32, and are then refused by the gains that they give.
        for operator in operators:
            with naming(operator, graph.tensors[operator.output]):
                builder.add(operator, graph.inputs_of(operator), graph.tensors[operator.output])
    nodes = tuple(builder.nodes) or (Node(Reshape(shape), (0,)),)
    labels = _labels(labels_of(labels), task, nodes, last)
    schema = Schema.of_tensors(plain_shape(given.shape, 1), plain_shape(answer.shape, 1), labels)
    unit = np.array(last.scale, np.float64)
    return Model(schema, scaling, nodes, unit, -last.zero_point * unit)


def _integer_part(graph: FileGraph) -> tuple[FileTensor, list[Operator], FileTensor]:
    """The first and the last integer tensors, and the operators between them. Float ends may have reshapes too."""
    operators, first, last = list(graph.operators), graph.tensors[graph.input], graph.tensors[graph.output]
    while first.dtype == "float32" and operators and operators[0].name in ("QUANTIZE", *RESHAPES):
        if graph.inputs_of(operators[0])[0] is not first:
            break
        first = graph.tensors[operators.pop(0).output]
    while last.dtype == "float32" and operators and operators[-1].name in ("DEQUANTIZE", *RESHAPES):
        last = graph.inputs_of(operators.pop())[0]
    for operator in operators:
        output = graph.tensors[operator.output]
        if any(tensor.dtype.startswith("float") for tensor in (output, *graph.inputs_of(operator))):
            with naming(operator, output):
                raise InputError("floats are supported only at the network's input and its output")
    return first, operators, last


def _first_shape(graph: FileGraph, first: FileTensor, operators: list[Operator]) -> Shape:
    """The codes take the shape that any opening reshapes give them, so that those need no op."""
    for operator in operators:
        if operator.name not in RESHAPES or graph.inputs_of(operator)[0] is not first:
            break
        first = graph.tensors[operator.output]
    return plain_shape(first.shape)


def _labels(given: Sequence[Label], task: Task | None, nodes: Sequence[Node], last: FileTensor) -> tuple[Label, ...]:
    if given and task == "regression":
        raise InputError("labels name classes, so they cannot go with the task regression")
    if (given or task == "classification") and last.size < 2:
        raise InputError("it has one output, and a classifier has one for each class; compare that with a threshold")
    if given and len(given) != last.size:
        raise InputError(f"it has {last.size:,} outputs, and needs a label for each, not {len(given)}")
    one_softmax = ends_in_softmax(nodes) and last.shape[-1:] == (last.size,)
    classifies = task == "classification" or (task is None and one_softmax)
    return tuple(given) or (tuple(range(last.size)) if classifies and last.size > 1 else ())


class _Builder:
    """Makes the list of nodes. A reshape becomes a node only if some op needs its input in the new shape."""

    def __init__(self, first: FileTensor, codes: Tensor) -> None:
        self.nodes: list[Node] = []
        self._tensors = [codes]
        self._numbers = {first: 0}  # This says which of the model's tensors holds each of the file's.
        self._reshaped: dict[tuple[int, Shape], int] = {}

    def add(self, operator: Operator, inputs: list[FileTensor], output: FileTensor) -> None:
        if operator.name in RESHAPES:
            number = self._holder(inputs[0], None)
        else:
            op, operands = RULES[operator.name](operator.options, output, *inputs)
            number = self._append(op, *(self._holder(tensor, shape) for tensor, shape in operands))
        if self._tensors[number].dtype != output.dtype:
            raise InputError(f"its output must be {self._tensors[number].dtype}, not {output.dtype}")
        self._numbers[output] = number

    def _holder(self, tensor: FileTensor, shape: Shape | None) -> int:
        if tensor not in self._numbers:
            self._numbers[tensor] = self._append(Constant(tensor.constant.reshape(plain_shape(tensor.shape))), 0)
        number = self._numbers[tensor]
        if shape is None or shape == self._tensors[number].shape:
            return number
        if (number, shape) not in self._reshaped:
            self._reshaped[number, shape] = self._append(Reshape(shape), number)
        return self._reshaped[number, shape]

    def _append(self, op: Op, *sources: int) -> int:
        self._tensors.append(op.output(*(self._tensors[source] for source in sources)))
        self.nodes.append(Node(op, sources))
        # The model checks these too, but by then an oversized network would have taken much memory.
        check_op_count(len(self.nodes))
        check_work(sum(tensor.size for tensor in self._tensors), 0)
        return len(self.nodes)
