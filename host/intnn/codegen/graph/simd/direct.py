"""A convolution in any scheme: each strip is padded, staged as cells, and multiplied tile by tile."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from typing import get_args

from intnn.codegen.assembly.function import Function
from intnn.codegen.assembly.registers import UnsuitableError
from intnn.codegen.graph.convolution import ConvolutionTask
from intnn.codegen.graph.kernel import GraphKernel, Invocation, Pointer
from intnn.codegen.graph.simd.cells import CellImage, step_weights
from intnn.codegen.graph.simd.chunks import Chunks
from intnn.codegen.graph.simd.scheme import TILE_CHANNELS, Scheme
from intnn.codegen.graph.simd.tiles import TileLoop, Tiles, WeightsPlace, fitted_to_cache
from intnn.codegen.graph.staging import PaddedStrips
from intnn.codegen.graph.strips import Parts, Strip, lead_of, named_for, strip_cuts
from intnn.codegen.requantization.form import Requantizer
from intnn.cores.timing import Timing

_STACK_WORTH_SAVING = 512  # With a larger stack, variants that need less are offered too.
_NOTES = {"sliding frame": "", "frame": ", less stack", "flash": ", weights in flash"}


def direct_kernels(task: ConvolutionTask, scheme: Scheme, form: Requantizer, timing: Timing) -> Iterator[GraphKernel]:
    writer = _Direct(task, scheme, form, timing)
    for cut in strip_cuts(task.layer, task.op.window, scheme.parts):
        for place in get_args(WeightsPlace):
            with suppress(UnsuitableError):
                yield (kernel := writer.kernel(cut, place))
                if max(call.function.stack for call in kernel.passes[0]) <= _STACK_WORTH_SAVING:
                    break


@dataclass(frozen=True, eq=False)
class _Direct:
    task: ConvolutionTask
    scheme: Scheme
    form: Requantizer
    timing: Timing
    # The ways to cut a layer mostly have the same chunks, and then the same tables.
    tables: dict[tuple[Chunks, range], bytes] = field(default_factory=dict)

    def kernel(self, cut: list[Strip], place: WeightsPlace) -> GraphKernel:
        layer, op = self.task.layer, self.task.op
        padded = PaddedStrips(layer, op.window, op.input_zero_point, cut[0].staged_rows, self.timing)
        cells = Pointer("scratch", padded.scratch_bytes)
        images = {rows: self._image(rows) for rows in {strip.rows for strip in cut}}
        multipliers = {rows: list(self._multipliers(image, place)) for rows, image in images.items()}
        passes = []
        for strip in cut:
            calls, corner = padded.stage(strip)
            stager = images[strip.rows].stager((padded.pitch, op.inputs), self.timing)
            output = Pointer("output", strip.first_row * layer.output.shape[1] * op.outputs)
            for group, products in enumerate(multipliers[strip.rows]):
                calls.append(Invocation(stager, (corner.moved(group * op.weights.shape[3]), cells)))
                calls += [Invocation(it, (cells, output.moved(first), Pointer(table))) for it, first, table in products]
                passes.append(calls)
                calls = []
        return GraphKernel(
            named_for(self.scheme.name, cut) + _NOTES[place],
            passes,
            scratch_bytes=cells.offset + max(image.nbytes for image in images.values()),
            lead=lead_of(layer, cut, staged=op.groups == 1 or padded.copies),
        )

    def _image(self, rows: int) -> CellImage:
        op, parts = self.task.op, Parts.best((rows, self.task.layer.output.shape[1]), self.scheme.parts)
        return CellImage(self.scheme, parts, op.window, op.weights.shape[3])

    def _multipliers(self, image: CellImage, place: WeightsPlace) -> Iterator[list[tuple[Function, int, bytes]]]:
        """For each group of channels: the functions that make it, each with its first channel and its table."""
        op, width = self.task.op, self.task.layer.output.shape[1]
        pitches = (width * op.outputs, op.outputs)
        pixels = [TileLoop(image.parts.size[axis], image.tile_step(axis), pitches[axis]) for axis in (0, 1)]
        offsets = image.parts.offsets(pitches)

        @cache
        def written(blocks: int, channels: int) -> tuple[Tiles, Function]:
            walks = (TileLoop(blocks, 0, TILE_CHANNELS), *pixels)
            tiles = Tiles(self.scheme, channels, walks, offsets, self.form, place)
            tiles = fitted_to_cache(tiles, image.step_offsets, self.timing)
            return tiles, tiles.function(self.timing)

        def product(first: int, blocks: int, channels: int) -> tuple[Function, int, bytes]:
            tiles, function = written(blocks, channels)
            return function, first, self._table(tiles, range(first, first + blocks * channels, channels))

        per_group = op.outputs // op.groups
        whole, rest = divmod(per_group, TILE_CHANNELS)
        for first in range(0, op.outputs, per_group):
            shares = ((first, whole, TILE_CHANNELS), (first + per_group - rest, 1, rest))
            yield [product(*share) for share in shares if all(share[1:])]

    def _table(self, tiles: Tiles, firsts: range) -> bytes:
        """It has a block for the channels from each of those on."""
        if (key := (tiles.chunks, firsts)) not in self.tables:
            op = self.task.op
            weights, starts = step_weights(self.scheme, op.weights), op.folded_biases + self.form.offsets
            owns = (slice(first, first + tiles.channels) for first in firsts)
            self.tables[key] = b"".join(tiles.block(weights[:, it], starts[it], self.form.words[it]) for it in owns)
        return self.tables[key]
