"""An imported int8 network at native speed, through cext/vector/graph.pyx."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from intnn import native
from intnn.model.arrays import INT8_MAX, INT8_MIN, Integers
from intnn.model.graph import Node
from intnn.model.ops.average_pool import AveragePool
from intnn.model.ops.binary import Binary
from intnn.model.ops.concatenation import Concatenation
from intnn.model.ops.constant import Constant
from intnn.model.ops.convolution import Convolution
from intnn.model.ops.fully_connected import FullyConnected
from intnn.model.ops.lookup import Lookup
from intnn.model.ops.mean import Mean
from intnn.model.ops.op import Op
from intnn.model.ops.pad import Pad
from intnn.model.ops.pool import Pool
from intnn.model.ops.reshape import Reshape
from intnn.model.ops.resize import Resize
from intnn.model.ops.slice import Slice
from intnn.model.ops.softmax import Softmax
from intnn.model.ops.transpose import Transpose
from intnn.model.tensor import Tensor

_ALIGNMENT = 4
_PRODUCTS_IN_A_PART = 2**26  # These take a few milliseconds, which is well worth handing to a thread.

_Inference = Callable[[NDArray[Any]], NDArray[Any]]


def native_graph(nodes: Sequence[Node], tensors: Sequence[Tensor]) -> _Inference | None:
    """A function of one flat row of codes, or many. It is None if some op has no native step."""
    module, steps = native.load("graph"), []
    starts = list(accumulate((it.nbytes + -it.nbytes % _ALIGNMENT for it in tensors), initial=int(module.FIRST_PLACE)))
    for number, node in enumerate(nodes, 1):
        places = [starts[it] + np.arange(tensors[it].size).reshape(tensors[it].shape) for it in node.inputs]
        step = _sliding_step(module, node.op, tensors[node.inputs[0]], tensors[number])
        if not (step := step or _table_step(module, node.op, places, tensors[number])):
            return None
        step.source, step.target = starts[node.inputs[0]], starts[number]
        steps.append(step)
    return module.PackedGraph(steps, tensors[0], tensors[-1], starts[-1]).infer


def on_every_core(infer: _Inference, codes: NDArray[Any], products_in_a_row: int) -> NDArray[Any]:
    """Shares the rows among threads, if there are enough of them. Ctrl-C cancels the parts that have not begun."""
    parts = min(len(codes) * products_in_a_row // _PRODUCTS_IN_A_PART, len(codes))
    if parts < 2:
        return infer(codes)
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        return np.concatenate(list(threads.map(infer, np.array_split(codes, parts))))


def _sliding_step(module: ModuleType, op: Op, source: Tensor, target: Tensor) -> Any:
    match op:
        case Convolution():
            return module.ConvolutionStep(op, source.shape, target.shape)
        case FullyConnected():
            return module.FullyConnectedStep(op, source.size // op.inputs)
        case Pool():
            return module.PoolStep(op, isinstance(op, AveragePool), source.shape, target.shape)
    return None


def _table_step(module: ModuleType, op: Op, places: list[Integers], target: Tensor) -> Any:
    """`places` says where each code of each input lies."""
    match op:
        case Reshape():
            return module.CopyStep(target.nbytes)
        case Concatenation() | Constant() | Pad() | Resize() | Slice() | Transpose():
            # These only move codes, so run on places they show where each code comes from.
            return module.MoveStep(_sources(op.run(*(it[None] for it in places))))
        case Binary():
            codes = np.arange(INT8_MIN, INT8_MAX + 1)
            operands = np.broadcast_arrays(*places, *([] if op.constant is None else [op.constant]))
            table = op.rescale.apply(op.sums(codes[:, None], codes))
            return module.PairsStep(table.astype(np.int8), *map(_sources, operands))
        case Lookup():
            by_byte = op.run(np.arange(256, dtype=np.uint8).view(op.source)).astype(op.dtype)
            return module.LookupStep(by_byte[:, None].view(np.uint8), target.size)
        case Mean():
            averaged_last = np.moveaxis(places[0], op.axes, range(-len(op.axes), 0))
            return module.MeanStep(op, _sources(averaged_last).reshape(target.size, op.count))
        case Softmax():
            return module.SoftmaxStep(op, target)
    return None


def _sources(places: Integers) -> NDArray[np.int32]:
    return places.astype(np.int32, order="C").ravel()
