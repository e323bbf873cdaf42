"""A graph while it is being built or rewritten."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from intnn.importing.file_graph import RESHAPES, FileGraph, FileTensor, Operator, Shape
from intnn.importing.shapes import needed_for, worked_out


class Draft:
    """Tensors are only ever added, so each keeps its index."""

    def __init__(self, tensors: Iterable[FileTensor] = ()) -> None:
        self.tensors = list(tensors)
        self.operators: list[Operator] = []

    def tensor(self, tensor: FileTensor) -> int:
        self.tensors.append(tensor)
        return len(self.tensors) - 1

    def constant(self, values: ArrayLike, dtype: str = "float32") -> int:
        data = np.asarray(values).astype(dtype)
        return self.tensor(FileTensor("a constant", data.shape, dtype, data=data))

    def apply(self, name: str, *inputs: int, like: FileTensor | None = None, **options: Any) -> int:
        """Adds an operator and returns its output, which is of floats unless it is to have another's type and scale."""
        operator = Operator(name, inputs, len(self.tensors), options)
        blank = like or FileTensor(self.tensors[inputs[0]].name, (), "float32")
        self.tensor(worked_out(operator, [self.tensors[index] for index in inputs], blank))
        self.operators.append(operator)
        return operator.output

    def reshaped(self, source: int, shape: Shape) -> int:
        if shape == self.tensors[source].shape:
            return source
        output = self.tensor(replace(self.tensors[source], shape=shape, data=None))
        self.operators.append(Operator("RESHAPE", (source,), output))
        return output

    def finish(self, source: int, output: int) -> FileGraph:
        return FileGraph(tuple(self.tensors), needed_for(output, self.operators), source, output)


def sole_readers(graph: FileGraph) -> dict[int, Operator]:
    """For each tensor that one operator reads and nothing else needs: that operator."""
    reads = Counter([graph.output, *(index for operator in graph.operators for index in operator.inputs)])
    return {index: operator for operator in graph.operators for index in operator.inputs if reads[index] == 1}


def next_reader(index: int, readers: dict[int, Operator]) -> Operator | None:
    """The only operator that does anything with the tensor, past any reshapes."""
    reader = readers.get(index)
    while reader and reader.name in RESHAPES:
        reader = readers.get(reader.output)
    return reader
