"""MUL, and an ADD whose other operand is smaller, on every Thumb core. That operand repeats along the leading axes."""

from collections.abc import Callable, Iterator
from itertools import dropwhile
from math import prod

import numpy as np

from intnn.codegen.assembly.fragment import Fragment
from intnn.codegen.assembly.function import join
from intnn.codegen.assembly.instruction_sets import new_fragment
from intnn.codegen.assembly.operands import Pooled, Register
from intnn.codegen.assembly.registers import HIGH, LOW
from intnn.codegen.graph.kernel import GraphKernel, Invocation, Layer, Pointer
from intnn.codegen.graph.loops import ParkedCursor, argument_cursors, load_code
from intnn.codegen.requantization.addition import adder
from intnn.codegen.requantization.form import Word, in_register
from intnn.codegen.requantization.search import requantizer
from intnn.codegen.requantization.staircase import Staircase
from intnn.cores.timing import Timing
from intnn.model.arrays import INT8_MAX, INT8_MIN
from intnn.model.ops.add import Add
from intnn.model.ops.multiply import Multiply
from intnn.model.proof import Range

_UNROLLED = 4
_MOST_HELD = 5  # Thumb-2 has registers for this many constants of the requantization.

# It takes the two codes, uses both up, and leaves the result in the first.
_Combine = Callable[[Register, Register], None]


def kernels(layer: Layer, timing: Timing) -> Iterator[GraphKernel]:
    op, whole = layer.op, layer.output.shape
    if not isinstance(op, Add | Multiply) or timing.core.instruction_set == "arm":
        return
    shapes = [tuple(dropwhile(lambda length: length == 1, shape)) for shape in op.operand_shapes(*layer.inputs)]
    sizes = [prod(shape) for shape in shapes]
    if max(sizes) < layer.output.size or any(shape != whole[len(whole) - len(shape) :] for shape in shapes):
        return
    if isinstance(op, Add) and layer.inputs == (layer.output,) * 2:  # add.py is quicker.
        return
    code, period = new_fragment(timing, arguments=3), min(sizes)
    *sources, target = argument_cursors(code)
    output, values = ParkedCursor(code, target.register), (code.registers.take(LOW), code.registers.take(LOW))
    combine = _adding(code, op) if isinstance(op, Add) else _multiplying(code, op)
    unrolled = 1 if timing.core.few_registers else min(_UNROLLED, period)

    def work_out(items: range) -> None:
        for item in items:
            for source, value in zip(sources, values, strict=True):
                load_code(source, item, value)
                if source is sources[1] and op.constant is not None:
                    code.count_flash_reads(1, size=1, window=op.constant.size)
            combine(*values)
            output.store(values[0], item, 1)

    repeats = ((source, period * (size > period)) for source, size in zip(sources, sizes, strict=True))
    with output.loop(layer.output.size // period, period, *repeats):
        with output.loop(period // unrolled, unrolled, *((source, unrolled) for source in sources)):
            work_out(range(unrolled))
        work_out(range(period - period % unrolled, period))
    other = Pointer("second" if op.constant is None else op.constant.astype(np.int8).tobytes())
    call = Invocation(join([code]), (Pointer("input"), other, Pointer("output")))
    in_place = any(tensor.size == layer.output.size for tensor in layer.inputs)
    yield GraphKernel("one pair at a time", [(call,)], lead=0 if in_place else None)


def _adding(code: Fragment, op: Add) -> _Combine:
    form = adder(op, saturates_codes=not code.timing.core.few_registers)
    words = [code.registers.take_from(LOW if index < 2 else HIGH) for index in range(len(form.words))]
    for register, word in zip(words, form.words, strict=True):
        code.constant(register, word)
    return lambda first, second: form.emit(code, first, second, words)


def _multiplying(code: Fragment, op: Multiply) -> _Combine:
    ends = np.array([INT8_MIN, INT8_MAX])
    corners = op.sums(ends[:, None], ends)
    form = requantizer(
        Staircase(op.rescale, Range(corners.min(keepdims=True)[0], corners.max(keepdims=True)[0])), code.timing.core
    )
    words: list[Word] = [Pooled(word % 2**32) for word in (int(form.offsets[0]), *form.words[0].tolist())]
    for index, word in enumerate(words[: 0 if code.timing.core.few_registers else _MOST_HELD]):
        words[index] = code.registers.take()
        code.emit("ldr", words[index], word)

    def combine(first: Register, second: Register) -> None:
        for value, zero_point in zip((first, second), op.zero_points, strict=True):
            code.add_constant(value, -zero_point)
        code.multiply(first, second)
        with in_register(code, words[0]) as offset:
            code.add(first, offset)
        form.emit(code, first, words[1:])

    return combine
