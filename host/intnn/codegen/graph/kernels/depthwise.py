"""Depthwise convolutions with SMLAD. A few channels at a time are staged as planes, and each is then filtered."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache, partial
from math import ceil
from typing import TypeVar

from intnn.codegen.assembly.function import Function, join
from intnn.codegen.graph.convolution import ConvolutionTask, convolution_of
from intnn.codegen.graph.kernel import GraphKernel, Invocation, Layer, Pass, Pointer
from intnn.codegen.graph.loops import CACHED_LOOP_BYTES
from intnn.codegen.graph.simd.filters import Filters
from intnn.codegen.graph.simd.planes import GROUP, Extent, Planes, plane_stager
from intnn.codegen.graph.staging import fill
from intnn.codegen.graph.strips import Strip, lead_of, named_for, strip_cuts
from intnn.codegen.requantization.form import Requantizer
from intnn.codegen.requantization.search import requantizer
from intnn.cores.timing import Timing
from intnn.model.window import Window

Item = TypeVar("Item")

_TILES = (8, 6, 4, 2)
_MOST_UNROLLED = 24
_FINALISTS = 3  # Replaying code through the flash model is slow, so only this many shapes are costed with their waits.
_SCRATCH_BYTES = (1600, 5000)  # Each call takes as many channels as fit in one of these, or else one group.
_PLANE_PIXELS = (80, 300, 1000)  # Strips are tried with about this many input pixels.
_MOST_TAPS = 400  # The code is written out for every tap.


def kernels(layer: Layer, timing: Timing) -> Iterator[GraphKernel]:
    task = convolution_of(layer)
    if not (task and timing.core.simd and task.op.depthwise and task.op.window.taps <= _MOST_TAPS):
        return
    writer = _Depthwise(task, requantizer(task.staircase, timing.core), timing)
    for cut in strip_cuts(task.layer, task.op.window, sizes=[pixels * task.op.inputs for pixels in _PLANE_PIXELS]):
        shape = writer.quickest_filters(cut[0])
        group_bytes = shape.filters.planes.group * shape.filters.planes.plane_bytes
        most_groups = task.op.inputs // shape.filters.planes.group
        for groups in {min(max(size // group_bytes, 1), most_groups) for size in _SCRATCH_BYTES}:
            yield writer.kernel(cut, shape, groups)


@dataclass(frozen=True)
class _LineFilters:
    axis: int  # The lines run along this axis of the image.
    filters: Filters


@dataclass(frozen=True, eq=False)
class _Depthwise:
    task: ConvolutionTask
    form: Requantizer
    timing: Timing
    functions: dict[tuple[Filters, int], Function] = field(default_factory=dict)

    def quickest_filters(self, strip: Strip) -> _LineFilters:
        """Of those that stay in a cache, if any does."""
        written = cache(lambda filters: filters.fragment(2, self.timing))

        def cost(shape: _LineFilters, with_waits: bool) -> tuple[int, float]:
            code = written(shape.filters)
            cycles = code.cycles if with_waits else code.cycles_without_waits
            return max(code.flash, CACHED_LOOP_BYTES), cycles + shape.filters.planes.plane_bytes

        shapes = []
        for axis in (1, 0):
            plain = self._filters(strip, axis, 1, 1)
            length = plain.size[1]
            for tile in {min(tile, length) for tile in _TILES}:
                passes = {tile, 2 * tile, length} if length <= _MOST_UNROLLED else {tile}
                shapes += [
                    _LineFilters(axis, replace(plain, tile=tile, unrolled=it)) for it in sorted(passes) if it <= length
                ]
        finalists = sorted(shapes, key=partial(cost, with_waits=False))[:_FINALISTS]
        return min(finalists, key=partial(cost, with_waits=True))

    def kernel(self, cut: list[Strip], shape: _LineFilters, groups: int) -> GraphKernel:
        op, passes = self.task.op, list[Pass]()
        planes, channels = None, groups * shape.filters.planes.group
        for strip in cut:
            filters = self._filters(strip, shape.axis, shape.filters.tile, shape.filters.unrolled)
            if filters.planes != planes and filters.planes.padded:
                words = channels * filters.planes.plane_bytes // 4
                passes.append(fill(self.timing, Pointer("scratch"), words, 0))
            planes = filters.planes
            weights = op.weights[..., 0] if shape.axis else op.weights[..., 0].swapaxes(1, 2)
            table = Pointer(filters.table(weights.reshape(op.outputs, -1), op.biases + self.form.offsets))
            for first in range(0, op.inputs, channels):
                passes.append(self._calls(strip, filters, range(first, min(first + channels, op.inputs)), table))
        return GraphKernel(
            named_for("SMLAD on planes", cut),
            passes,
            scratch_bytes=channels * shape.filters.planes.plane_bytes,
            lead=lead_of(self.task.layer, cut, staged=channels == op.inputs),
        )

    def _calls(self, strip: Strip, filters: Filters, channels: range, table: Pointer) -> Pass:
        """A last group that would not be whole starts further back, at channels that are done already."""
        layer, op, planes = self.task.layer, self.task.op, filters.planes
        groups, repeated = ceil(len(channels) / planes.group), -len(channels) % planes.group
        source = Pointer("input", strip.input_row * layer.inputs[0].shape[1] * op.inputs + channels.start - repeated)
        calls = []
        if planes.lines.count and planes.along.count:
            calls.append(Invocation(plane_stager(planes, groups, self.timing), (source, Pointer("scratch"), groups)))
        if (filters, len(channels)) not in self.functions:
            self.functions[filters, len(channels)] = join([filters.fragment(len(channels), self.timing)])
        first, last = channels.start * filters.multiplier, channels.stop * filters.multiplier
        output = Pointer("output", strip.first_row * layer.output.shape[1] * op.outputs)
        plane = Pointer("scratch", repeated * planes.plane_bytes)
        arguments = (plane, output.moved(first), table.moved(first * filters.channel_bytes), output.moved(last))
        return [*calls, Invocation(self.functions[filters, len(channels)], arguments)]

    def _filters(self, strip: Strip, axis: int, tile: int, unrolled: int) -> Filters:
        layer, op, window = self.task.layer, self.task.op, self.task.op.window
        input_width, width = layer.inputs[0].shape[1], layer.output.shape[1]
        length = (width - 1) * window.stride[1] + window.span[1]
        left = min(window.before[1], length)
        rows = Extent(strip.above, strip.input_rows, strip.staged_rows, input_width * op.inputs)
        columns = Extent(left, min(input_width, length - left), length, op.inputs)

        def turned(down: Item, across: Item) -> tuple[Item, Item]:
            return (down, across) if axis else (across, down)

        planes = Planes(*turned(rows, columns), op.input_zero_point, GROUP if op.inputs >= GROUP else 1)
        window = Window(turned(*window.size), turned(*window.stride), turned(*window.dilation))
        size, steps = turned(strip.rows, width), turned(width * op.outputs, op.outputs)
        return Filters(planes, window, size, steps, op.outputs // op.inputs, self.form, tile, unrolled)
