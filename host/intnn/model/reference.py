"""What a model computes, in NumPy. The native code and every C kernel match this bit for bit.

Each op's own arithmetic is the `run` method in its file under ops/.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from intnn.model.affine import AffineScaling
from intnn.model.graph import Node
from intnn.model.levels import levels_of
from intnn.model.scaling import Codes, InputScaling

_VALUES_AT_ONCE = 2**21  # The reference holds every tensor of the rows that it is given, in int64.


def quantize(scaling: InputScaling | AffineScaling, readings: NDArray[Any]) -> Codes:
    if isinstance(scaling, AffineScaling):
        return scaling.quantize(readings)
    levels = levels_of(readings, scaling.exponents, scaling.lows, scaling.highs)
    codes = ((levels - scaling.lows) * scaling.multipliers + scaling.half) >> scaling.shift
    for curve in scaling.curves:
        codes[..., curve.input] = curve.codes(readings[..., curve.input], scaling.bits)
    return codes.astype(scaling.dtype)


def infer(nodes: Sequence[Node], codes: NDArray[Any]) -> NDArray[np.int32]:
    """The raw outputs for each row of input codes, which has the shape of the network's first tensor."""
    values = [codes]
    for node in nodes:
        values.append(node.op.run(*(values[source] for source in node.inputs)))
    return values[-1].astype(np.int32)


def infer_in_parts(nodes: Sequence[Node], codes: NDArray[Any], values_per_row: int) -> NDArray[np.int32]:
    """The same in little memory, for any number of rows. All of one row's tensors hold `values_per_row` values."""
    count = min(1 + len(codes) * values_per_row // _VALUES_AT_ONCE, max(len(codes), 1))
    return np.concatenate([infer(nodes, part) for part in np.array_split(codes, count)])
