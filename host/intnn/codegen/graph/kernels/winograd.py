"""Convolutions with 3 rows of taps in half the multiplies, or with 3 by 3 in a quarter.

Each of Winograd's points is a small convolution of its own, on halfwords. See simd/transforms.py for the arithmetic.
The transformed weights take 4 or 8 bytes each. In place of the 4, simd/taps.py can keep 1, and transform as it goes.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from itertools import repeat
from math import ceil

import numpy as np

from intnn.codegen.assembly.registers import UnsuitableError
from intnn.codegen.graph.convolution import ConvolutionTask, convolution_of
from intnn.codegen.graph.kernel import GraphKernel, Invocation, Layer, Pass, Pointer
from intnn.codegen.graph.simd.cells import step_weights
from intnn.codegen.graph.simd.halfwords import Halfwords
from intnn.codegen.graph.simd.scheme import TILE_CHANNELS
from intnn.codegen.graph.simd.taps import TapTable
from intnn.codegen.graph.simd.tiles import Tiles, fitted_to_cache
from intnn.codegen.graph.simd.transforms import FACTOR, OUTPUTS, POINT_IN_EVERY_OUTPUT, POINTS, transformed_weights
from intnn.codegen.graph.simd.units import PART_OFFSETS, Units
from intnn.codegen.graph.staging import PaddedStrips
from intnn.codegen.graph.strips import Parts, Strip, lead_of, named_for, strip_of
from intnn.codegen.requantization.form import Requantizer
from intnn.codegen.requantization.search import requantizer
from intnn.cores.timing import Timing
from intnn.model.arrays import Integers

_LEAST_CHANNELS = 4
_STRIP_PIXELS = (32, 64, 128, 256, 512)  # Strips are tried with about this many outputs in each channel.


def kernels(layer: Layer, timing: Timing) -> Iterator[GraphKernel]:
    task = convolution_of(layer)
    if not (task and timing.core.simd and task.op.groups == 1 and task.op.inputs >= _LEAST_CHANNELS):
        return
    window, (height, width, _) = task.op.window, task.layer.output.shape
    suits = [
        (window.size[axis], window.stride[axis], window.dilation[axis]) == (3, 1, 1) and length >= OUTPUTS
        for axis, length in enumerate((height, width))
    ]
    heights = {min(ceil(pixels / width / OUTPUTS), height // OUTPUTS) * OUTPUTS for pixels in _STRIP_PIXELS}
    for axes in (1, 2):
        if all(suits[:axes]):
            with suppress(UnsuitableError):  # The larger sums may not fit in a word.
                form = requantizer(replace(task.staircase, factor=FACTOR**axes), timing.core)
                for from_taps in (False, True) if axes == 1 else (False,):
                    yield from map(_Winograd(task, axes == 2, from_taps, form, timing).kernel, sorted(heights))


@dataclass(frozen=True, eq=False)
class _Winograd:
    task: ConvolutionTask
    both_axes: bool
    from_taps: bool  # Whether the weights are transformed at run time.
    form: Requantizer
    timing: Timing

    def kernel(self, rows: int) -> GraphKernel:
        layer, op, cut = self.task.layer, self.task.op, self._cut(rows)
        padded = PaddedStrips(layer, op.window, op.input_zero_point, cut[0].staged_rows, self.timing, kept=False)
        units = {rows: self._units(rows) for rows in {strip.rows for strip in cut}}
        cells, spare, points, scratch_bytes = self._scratch(list(units.values()), padded.scratch_bytes)
        inward = {rows: it.row_transform(padded.pitch, self.timing) for rows, it in units.items()}
        across = {rows: it.column_transform(self.timing) for rows, it in units.items() if self.both_axes}
        blocks = {rows: self._blocks(it, cells, spare, points) for rows, it in units.items()}
        passes: list[Pass] = []
        for strip in cut:
            calls, corner = padded.stage(strip)
            calls.append(Invocation(inward[strip.rows], (corner, spare if self.both_axes else cells)))
            calls += [Invocation(across[strip.rows], (spare, cells))] if self.both_axes else []
            own = [calls, *blocks[strip.rows](strip.first_row * layer.output.shape[1] * op.outputs)]
            # Only one level of passes becomes a loop in C, so it is the one that has more.
            passes += own if len(own) > len(cut) else [[call for calls in own for call in calls]]
        return GraphKernel(
            named_for(f"Winograd F({'4x4, 3x3' if self.both_axes else '4, 3'})", cut) + ", from bytes" * self.from_taps,
            passes,
            scratch_bytes,
            lead=lead_of(layer, cut),
        )

    def _scratch(self, units: list[Units], strip_bytes: int) -> tuple[Pointer, Pointer, Pointer, int]:
        """Where the cells, the spare area and any transformed weights lie, and the bytes that all of them take.

        Only the first transform reads the padded strip, so what that does not write lies over it.
        """
        cell_bytes, spare_bytes = max(it.cell_bytes for it in units), max(it.spare_bytes for it in units)
        start, outputs = Pointer("scratch"), self.task.op.outputs
        if self.both_axes:
            spare = start.moved(max(cell_bytes, strip_bytes))
            return start, spare, start, spare.offset + spare_bytes
        widths = {min(outputs - first, TILE_CHANNELS) for first in range(0, outputs, TILE_CHANNELS)}
        point_bytes = (TapTable(self._tiles(it, width)).expanded_bytes for it in units for width in widths)
        cells = start.moved(max(spare_bytes + (max(point_bytes) if self.from_taps else 0), strip_bytes))
        return cells, start, start.moved(spare_bytes), cells.offset + cell_bytes

    def _cut(self, rows: int) -> list[Strip]:
        """Every strip has whole units, so the last may go back over a few rows."""
        height = self.task.layer.output.shape[0]
        heights = {first: min(rows, ceil((height - first) / OUTPUTS) * OUTPUTS) for first in range(0, height, rows)}
        return [
            strip_of(self.task.layer, self.task.op.window, min(first, height - own), own)
            for first, own in heights.items()
        ]

    def _units(self, rows: int) -> Units:
        op, strip = self.task.op, (rows, self.task.layer.output.shape[1])
        unit = (OUTPUTS, OUTPUTS if self.both_axes else 1)
        cuts = (Parts.along(axis, strip, 2, unit[axis]) for axis in (1, 0))
        whole = [parts for parts in cuts if parts.size[1] % unit[1] == 0 and parts.size[1] <= strip[1]]
        if not whole:
            raise UnsuitableError("two parts of whole units do not cover a row")
        return Units(min(whole, key=lambda it: it.size[0] * it.size[1]), op.window, op.inputs, self.both_axes)

    def _tiles(self, units: Units, channels: int) -> Tiles:
        return _fitted_tiles(units, channels, self.from_taps, self.timing)

    def _blocks(self, units: Units, cells: Pointer, sums: Pointer, points: Pointer) -> Callable[[int], list[Pass]]:
        """Gives a strip's passes, one for each block of channels, from where it starts in the output."""
        op, timing = self.task.op, self.timing
        pitches = (self.task.layer.output.shape[1] * op.outputs, op.outputs)
        multiplier = cache(lambda tiles: tiles.function(timing))
        expander = cache(lambda tiles: TapTable(tiles).function(timing))
        finisher = cache(lambda tiles: units.output_transform(tiles.channels, pitches, self.form, timing))
        weights, starts = self._points(units)
        if self.from_taps:
            weights = _in_steps(units.whole_words(op.weights))

        table, blocks = b"", []
        for first in range(0, op.outputs, TILE_CHANNELS):
            own = slice(first, first + TILE_CHANNELS)
            tiles = self._tiles(units, len(starts[0, own]))
            if self.from_taps:
                block = TapTable(tiles).block(weights[:, :, own], starts[:, own])
            else:
                block = b"".join(map(tiles.block, weights[:, :, own], starts[:, own], repeat(starts[:0])))
            blocks.append((first, tiles, len(table), len(table) + len(block)))
            table += block + self.form.words[own].astype("<u4").tobytes()

        def calls(output: int, first: int, tiles: Tiles, at: int, words_at: int) -> Iterator[Invocation]:
            if self.from_taps:
                yield Invocation(expander(tiles), (Pointer(table, at), points))
            yield Invocation(multiplier(tiles), (cells, sums, points if self.from_taps else Pointer(table, at)))
            yield Invocation(finisher(tiles), (sums, Pointer("output", output + first), Pointer(table, words_at)))

        return lambda output: [list(calls(output, *block)) for block in blocks]

    def _points(self, units: Units) -> tuple[Integers, Integers]:
        """Each point's weights, step by step, and the starts of its sums, which make up for the lifts of its inputs."""
        op, axes = self.task.op, 1 + self.both_axes
        weights = transformed_weights(op.weights, 1)
        if self.both_axes:
            weights = transformed_weights(weights, 2).reshape(op.outputs, units.points, 1, op.inputs)
        starts = -units.lifts[:, None] * weights.sum(axis=(2, 3)).T
        with_bias = POINT_IN_EVERY_OUTPUT * (POINTS + 1 if self.both_axes else 1)
        starts[with_bias] += FACTOR**axes * op.folded_biases + self.form.offsets
        return _in_steps(units.whole_words(weights)), starts


@lru_cache(maxsize=64)
def _fitted_tiles(units: Units, channels: int, table_in_ram: bool, timing: Timing) -> Tiles:
    tiles = Tiles(Halfwords(), channels, units.walks, PART_OFFSETS, None, table_in_ram=table_in_ram)
    return fitted_to_cache(tiles, units.step_offsets, timing)


def _in_steps(weights: Integers) -> Integers:
    """From (outputs, rows, columns, channels) to (rows, steps, outputs, channels of the cell)."""
    return np.array([step_weights(Halfwords(), row[:, None]) for row in weights.swapaxes(0, 1)])
