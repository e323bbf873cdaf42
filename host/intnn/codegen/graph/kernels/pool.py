"""Max pooling, average pooling and the mean of an image, on any Cortex-M.

The M4 family takes four channels at once, and so do the others for a max pool whose pixels are whole words.
Padding is left out of a window, so the output is cut into regions whose windows have the same number of taps.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import groupby, product
from typing import NamedTuple

import numpy as np

from intnn.codegen.assembly.fragment import Fragment
from intnn.codegen.assembly.function import join
from intnn.codegen.assembly.instruction_sets import new_fragment
from intnn.codegen.assembly.memory import Cursor
from intnn.codegen.graph.kernel import GraphKernel, Invocation, Layer, Pointer
from intnn.codegen.graph.loops import ParkedCursor, argument_cursors, in_batches, stepping
from intnn.codegen.graph.overlap import pixel_lead
from intnn.codegen.graph.reductions import Average, Greatest, Reduction, Rescaled
from intnn.codegen.requantization.search import requantizer
from intnn.codegen.requantization.staircase import Staircase
from intnn.cores.timing import Timing
from intnn.model.arrays import INT8_MAX, INT8_MIN
from intnn.model.ops.average_pool import AveragePool
from intnn.model.ops.max_pool import MaxPool
from intnn.model.ops.mean import Mean
from intnn.model.proof import Range
from intnn.model.window import Window

_MOST_REGIONS = 25
_TAPS_IN_A_PASS, _MOST_TAPS_UNROLLED = 8, 9
_LOADS_IN_A_PASS = 12  # Small windows are written out for several channels, up to this many taps in all.

_NewReduction = Callable[[Fragment, int, int], Reduction]  # It takes the code, the lanes and the taps.


def kernels(layer: Layer, timing: Timing) -> Iterator[GraphKernel]:
    op, source = layer.op, layer.inputs[0]
    if timing.core.instruction_set == "arm" or len(source.shape) != 3:
        return
    lanes = 4 if timing.core.simd and source.shape[2] >= 4 else 1
    reduction: _NewReduction
    if isinstance(op, MaxPool):
        window, reduction = op.window, partial(Greatest, low=op.low, high=op.high)
        if source.shape[2] % 4 == 0 and layer.aligned_inputs and layer.aligned_output:
            lanes = 4
    elif isinstance(op, AveragePool):
        window, reduction = op.window, partial(Average, low=op.low, high=op.high)
    elif isinstance(op, Mean) and 2 not in op.axes:
        window = Window((source.shape[0] // layer.output.shape[0], source.shape[1] // layer.output.shape[1]))
        sums = Range(*(np.array([(end - op.input_zero_point) * op.count]) for end in (INT8_MIN, INT8_MAX)))
        form = requantizer(Staircase(op.rescale, sums), timing.core)
        reduction = partial(Rescaled, form=form, zero_point=op.input_zero_point)
    else:
        return
    regions = list(product(*(_stretches(window, axis, layer) for axis in (0, 1))))
    if len(regions) <= _MOST_REGIONS:
        calls = [_call(layer, region, reduction, lanes, timing) for region in regions]
        lead = pixel_lead(window, source, layer.output) if len(regions) == 1 else None
        yield GraphKernel(f"pooling, {'4 channels' if lanes > 1 else '1 channel'} at a time", [calls], lead=lead)


class _Stretch(NamedTuple):
    """Neighbouring outputs along one axis, whose windows have the same number of taps and lie `step` apart."""

    first: int
    outputs: int
    start: int
    step: int
    taps: int


def _stretches(window: Window, axis: int, layer: Layer) -> Iterator[_Stretch]:
    starts = np.arange(layer.output.shape[axis]) * window.stride[axis] - window.before[axis]
    firsts, ends = np.maximum(starts, 0), np.minimum(starts + window.size[axis], layer.inputs[0].shape[axis])
    for taps, group in groupby(range(len(starts)), key=lambda at: int(ends[at] - firsts[at])):
        own = list(group)
        steps = set(np.diff(firsts[own]).tolist())
        for part in [own] if len(steps) <= 1 else ([at] for at in own):
            yield _Stretch(part[0], len(part), int(firsts[part[0]]), max(steps, default=0), taps)


def _call(
    layer: Layer,
    region: Sequence[_Stretch],
    new_reduction: _NewReduction,
    lanes: int,
    timing: Timing,
) -> Invocation:
    channels, (rows, columns) = layer.output.shape[2], region
    pitch, output_pitch = layer.inputs[0].shape[1] * channels, layer.output.shape[1] * channels
    code = new_fragment(timing, arguments=2)
    source, first = argument_cursors(code)
    output, taps = ParkedCursor(code, first.register), rows.taps * columns.taps
    reduction = new_reduction(code, lanes, taps)

    def reduce(channel: int) -> None:
        if taps <= _MOST_TAPS_UNROLLED:
            places = product(range(rows.taps), range(columns.taps))
            totals = reduction.of_window(source, [channel + row * pitch + column * channels for row, column in places])
        else:
            totals = reduction.start()
            for offsets in _looped_taps(code, source, (rows.taps, pitch), (columns.taps, channels)):
                reduction.take_each(source, [channel + offset for offset in offsets], totals)
        reduction.finish(totals, output, channel)
        code.registers.release(*totals)

    words = channels // lanes
    per_pass = min(max(_LOADS_IN_A_PASS // taps, 1), words)
    with (
        output.loop(rows.outputs, output_pitch, (source, rows.step * pitch)),
        output.loop(columns.outputs, channels, (source, columns.step * channels)),
    ):
        with output.loop(words // per_pass, per_pass * lanes, (source, per_pass * lanes)):
            for word in range(per_pass):
                reduce(word * lanes)
        for word in range(words - words % per_pass, words):
            reduce(word * lanes)
        if channels % lanes:  # The last word goes back over channels that are done.
            reduce(channels - lanes)
    input_at, output_at = (
        rows.start * pitch + columns.start * channels,
        rows.first * output_pitch + columns.first * channels,
    )
    return Invocation(join([code]), (Pointer("input", input_at), Pointer("output", output_at)))


def _looped_taps(
    code: Fragment, source: Cursor, rows: tuple[int, int], columns: tuple[int, int]
) -> Iterator[list[int]]:
    """Yields the offsets of the taps to write code for, inside the loops. Each axis has a count and a step."""
    if rows[1] == columns[0] * columns[1] or columns[0] == 1:
        rows, columns = (1, 0), (rows[0] * columns[0], rows[1] // columns[0])
    with stepping(code, rows[0], (source, rows[1])):
        for taps in in_batches(code, columns[0], _TAPS_IN_A_PASS, (source, columns[1])):
            yield [tap * columns[1] for tap in taps]
