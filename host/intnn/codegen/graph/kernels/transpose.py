"""Transposes, a byte at a time, on every Thumb core. Each order of the loops is offered, since strides decide."""

from collections.abc import Iterator, Sequence
from itertools import permutations
from math import prod
from typing import NamedTuple

from intnn.codegen.assembly.function import Function, join
from intnn.codegen.assembly.instruction_sets import new_fragment
from intnn.codegen.assembly.registers import LOW
from intnn.codegen.graph.kernel import GraphKernel, Invocation, Layer, Pointer
from intnn.codegen.graph.loops import ParkedCursor, argument_cursors, in_batches
from intnn.cores.timing import Timing
from intnn.model.ops.transpose import Transpose

_LOADED_AT_ONCE = 4
_BYTES_PER_PASS = 12


class _Axis(NamedTuple):
    length: int
    source_step: int
    target_step: int


def kernels(layer: Layer, timing: Timing) -> Iterator[GraphKernel]:
    op = layer.op
    if not isinstance(op, Transpose) or timing.core.instruction_set == "arm":
        return
    axes = _axes(op)
    if len(axes) <= ParkedCursor.MOST_LOOPS:
        for order in permutations(axes):
            call = Invocation(_function(order, timing), (Pointer("input"), Pointer("output")))
            yield GraphKernel("byte by byte", [(call,)])


def _axes(op: Transpose) -> list[_Axis]:
    """Those of the output, from the innermost. Two that also follow each other in the input become one."""
    axes = [_Axis(1, 1, 1)]
    for axis in reversed(op.order):
        inner, length, step = axes[-1], op.shape[axis], prod(op.shape[axis + 1 :])
        if length == 1 or step == inner.length * inner.source_step:
            axes[-1] = inner._replace(length=inner.length * length)
        else:
            axes.append(_Axis(length, step, inner.length * inner.target_step))
    return [axis for axis in axes if axis.length > 1] or axes


def _function(axes: Sequence[_Axis], timing: Timing) -> Function:
    code = new_fragment(timing, arguments=2)
    source, first = argument_cursors(code)
    target = ParkedCursor(code, first.register)
    values = [code.registers.take(LOW) for _ in range(_LOADED_AT_ONCE)]

    def walk(outer: _Axis, *inner: _Axis) -> None:
        if inner:
            with target.loop(outer.length, outer.target_step, (source, outer.source_step)):
                walk(*inner)
            return
        moves = (source, outer.source_step), (target, outer.target_step)
        for items in in_batches(code, outer.length, _BYTES_PER_PASS, *moves):
            for start in range(0, len(items), len(values)):
                for access, step in ((source.load, outer.source_step), (target.store, outer.target_step)):
                    for value, item in zip(values, items[start:], strict=False):
                        access(value, item * step, 1)

    walk(*axes)
    return join([code])
