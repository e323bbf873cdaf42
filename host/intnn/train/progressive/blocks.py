"""A data set in the form that the training step reads: standardised, weighted, and dealt into blocks and folds."""

import math
from dataclasses import astuple, dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from intnn import native
from intnn.data.dataset import Dataset, Indexes
from intnn.data.folds import deal_folds
from intnn.errors import InputError
from intnn.model.activations import Activation
from intnn.model.scaling import InputScaling
from intnn.schema import Schema
from intnn.train.checks import check_finite
from intnn.train.options import TrainingOptions
from intnn.train.standard import CHUNK_VALUES, STRAY_SHARE, Standard
from intnn.train.weighting import row_weights

Floats = NDArray[np.float32]
BlockNumbers = NDArray[np.int32]

FOLDS = 5
_LEAST_ROWS_TO_VALIDATE = 20  # With fewer, the fifth that is left out says nothing.
_LARGEST_FOLD_SHARE = 2 / 3  # Leaving out a larger fold leaves too little to train on.
_LEAST_COLUMN_WIDTH = 1e-33  # The device's input scaling cannot spread a narrower range over the codes.
_EMPTY = -1  # This marks a place in a block that holds no row.


class FoldLayout(NamedTuple):
    """Where each row goes. A block holds rows of one fold only, so a fold is simply a list of blocks."""

    places: Indexes  # (block, place): the row at each place
    block_folds: Indexes
    validation_folds: tuple[int, ...]  # It is empty if no fold is fit to validate on.


class BlockRows(NamedTuple):
    """Rows that have been taken out of their blocks again."""

    inputs: Floats
    targets: Floats
    sample_weights: Floats


@dataclass(frozen=True, eq=False)
class TrainingData:
    """Rows in blocks of 32, stored column by column so that the step's vector instructions run across rows.

    A block's columns are the inputs, then the targets, then the sample weight. The sample weights of a block add up
    to 1 on average, and an empty place has the weight 0.
    """

    blocks: Floats  # (block, column, row)
    rows: int
    classifies: bool
    inputs: Standard
    targets: Standard
    lows: Floats  # For each input, this is the standardised value that has code 0.
    spans: Floats  # This is the distance from there to the end of the coded range.
    layout: FoldLayout
    noise: float = 0  # If the targets are a teacher's outputs, this is its own squared error, which a student shares.

    @property
    def all_blocks(self) -> BlockNumbers:
        return np.arange(len(self.blocks), dtype=np.int32)

    @property
    def fold_count(self) -> int:
        """How many folds can be validated on."""
        return len(self.layout.validation_folds)

    def fold(self, number: int) -> tuple[BlockNumbers, BlockNumbers]:
        """The blocks to train on, and those to validate on."""
        left_out = self.layout.block_folds == self.layout.validation_folds[number]
        return self.all_blocks[~left_out], self.all_blocks[left_out]

    def rows_in(self, blocks: BlockNumbers) -> Indexes:
        """Their places in the data set."""
        rows = self.layout.places[blocks]
        return rows[rows != _EMPTY]

    def targets_and_weights(self, blocks: BlockNumbers) -> tuple[Floats, Floats]:
        columns = self.blocks[blocks, len(self.lows) :]
        return columns[:, :-1], columns[:, -1]

    def set_targets(self, targets: Floats, first_block: int = 0) -> None:
        """Overwrites them from that block on. They are given as (block, output, row)."""
        self.blocks[first_block:, len(self.lows) : -1] = targets

    def table_of(self, blocks: BlockNumbers) -> BlockRows:
        """The rows of these blocks, without the empty places."""
        rows, inputs = as_rows(self.blocks[blocks]), len(self.lows)
        rows = rows[rows[:, -1] > 0]
        return BlockRows(rows[:, :inputs], rows[:, inputs:-1], rows[:, -1])

    def with_rows(self, inputs: NDArray[Any], sample_weights: Floats) -> "TrainingData":
        """Other rows, which fill whole blocks and are in random order. Their targets are left at 0."""
        weights = as_blocks(sample_weights[:, None])
        blocks = zeroed_blocks(len(weights), *self.blocks.shape[1:])
        blocks[:, : len(self.lows)], blocks[:, -1:] = as_blocks(inputs), weights * (len(weights) / weights.sum())
        places = np.arange(len(inputs)).reshape(len(blocks), -1)
        return replace(self, blocks=blocks, rows=len(inputs), layout=_every_fifth_block(places, validates=True))

    def standardised_by(self, standard: Standard, inputs: Floats) -> "TrainingData":
        """Each row gets these inputs in place of its own, and they are standardised and coded within those ranges."""
        lows, spans = _coded_ranges(standard)
        return replace(self.with_inputs(standard.apply(inputs)), inputs=standard, lows=lows, spans=spans)

    def with_inputs(self, inputs: NDArray[Any]) -> "TrainingData":
        """Each row gets these inputs in place of its own. They are taken as they are, and not standardised."""
        blocks = zeroed_blocks(*self.blocks.shape)
        np.concatenate(
            [inputs[self.layout.places].swapaxes(1, 2), self.blocks[:, len(self.lows) :]], axis=1, out=blocks
        )
        return replace(self, blocks=blocks)

    def with_only(self, inputs: Indexes) -> "TrainingData":
        """The same rows with only the inputs that have these indexes."""
        columns = np.r_[inputs, len(self.lows) : self.blocks.shape[1]]
        blocks = zeroed_blocks(len(self.blocks), len(columns), self.blocks.shape[2])
        np.take(self.blocks, columns, axis=1, out=blocks)
        standard = Standard(*(each[inputs] for each in astuple(self.inputs)))
        return replace(self, blocks=blocks, inputs=standard, lows=self.lows[inputs], spans=self.spans[inputs])


def prepare(dataset: Dataset, options: TrainingOptions, last_activation: Activation = "linear") -> list[TrainingData]:
    """The rows, ready to train on.

    Several far values in a column may be glitches or rare events. If there are any, a second version of the rows
    follows with those outliers clipped, so that validation can decide.
    """
    schema, targets = dataset.schema, _target_columns(dataset)
    plain, clipped = (
        (Standard.of(dataset.inputs, share), _target_standard(targets, schema, last_activation, share))
        for share in (0, STRAY_SHARE)
    )
    _check_widths(plain[0], schema)
    has_outliers = not all(map(Standard.same_ranges, plain, clipped))
    layout = _lay_out(dataset, options.seed)
    weights = row_weights(dataset.targets, options.class_weight) if schema.labels else np.ones(len(dataset))
    weights = weights * (len(layout.places) / weights.sum())
    versions = [plain, clipped] if has_outliers else [plain]
    return [_in_blocks(dataset, targets, weights, *standards, layout) for standards in versions]


def zeroed_blocks(*shape: int) -> Floats:
    return native.load("descent").aligned_zeros(math.prod(shape)).reshape(shape)


def whole_blocks(rows: int) -> int:
    """The least number of rows that is no less than this, and fills its blocks."""
    return rows + -rows % native.load("descent").BLOCK_ROWS


def as_rows(blocks: Floats) -> Floats:
    return blocks.swapaxes(1, 2).reshape(-1, blocks.shape[1])


def as_blocks(rows: NDArray[Any]) -> Floats:
    return rows.reshape(-1, native.load("descent").BLOCK_ROWS, rows.shape[1]).swapaxes(1, 2).astype(np.float32)


def _target_columns(dataset: Dataset) -> NDArray[Any]:
    """A column for each output, which holds a target or a class's probability."""
    schema = dataset.schema
    if schema.labels:
        return dataset.targets[:, None] == np.arange(len(schema.labels))
    check_finite(dataset.targets, [f"target {name!r}" for name in schema.targets])
    return dataset.targets


def _target_standard(targets: NDArray[Any], schema: Schema, activation: Activation, outlier_share: float) -> Standard:
    if schema.labels:
        return Standard.of_probabilities(len(schema.labels))
    return Standard.of_outputs(targets, activation, outlier_share)


def _check_widths(inputs: Standard, schema: Schema) -> None:
    for name, width in zip(schema.input_names, inputs.highs - inputs.lows, strict=True):
        if 0 < width < _LEAST_COLUMN_WIDTH:
            raise InputError(f"column {name!r} varies by only {width:.1e}, too little to scale; use a smaller unit")


def _in_blocks(
    dataset: Dataset,
    target_columns: NDArray[Any],
    sample_weights: NDArray[Any],
    inputs: Standard,
    targets: Standard,
    layout: FoldLayout,
) -> TrainingData:
    count, block_rows = layout.places.shape
    blocks = zeroed_blocks(count, dataset.inputs.shape[1] + target_columns.shape[1] + 1, block_rows)
    chunks = min(1 + blocks.size // CHUNK_VALUES, count)
    for chunk, rows in zip(np.array_split(blocks, chunks), np.array_split(layout.places, chunks), strict=True):
        weights = np.where(rows == _EMPTY, 0, sample_weights[rows])[..., None]
        columns = inputs.apply(dataset.inputs[rows]), targets.apply(target_columns[rows]), weights
        np.concatenate(columns, axis=2, out=chunk.transpose(0, 2, 1))
    lows, spans = _coded_ranges(inputs)
    return TrainingData(blocks, len(dataset), bool(dataset.schema.labels), inputs, targets, lows, spans, layout)


def _coded_ranges(inputs: Standard) -> tuple[Floats, Floats]:
    scaling = InputScaling.around(np.array([inputs.lows, inputs.highs]), 8)
    lows, spans = np.array([scaling.minimums - inputs.centres, scaling.maximums - scaling.minimums]) / inputs.spreads
    varies = inputs.highs > inputs.lows
    return np.where(varies, lows, 0).astype(np.float32), np.where(varies, spans, 1).astype(np.float32)


def _lay_out(dataset: Dataset, seed: int) -> FoldLayout:
    random = np.random.default_rng([seed, 1])
    strata = dataset.targets if dataset.schema.labels else dataset.targets[:, 0]
    validates = len(dataset) >= _LEAST_ROWS_TO_VALIDATE
    if dataset.groups is None or not validates:
        return _every_fifth_block(_deal(strata, min(len(strata), FOLDS), random), validates)

    row_folds = deal_folds(dataset, FOLDS, seed)
    folds = range(row_folds.max() + 1)
    dealt = []
    for fold in folds:
        rows = np.flatnonzero(row_folds == fold)
        places = _deal(strata[rows], 1, random)
        dealt.append(np.where(places == _EMPTY, _EMPTY, rows[places]))
    # The folds' blocks are interleaved, so that the first blocks are a fair sample of a large table.
    order = np.argsort(np.concatenate([np.arange(len(blocks)) / len(blocks) for blocks in dealt]), kind="stable")
    block_folds = np.repeat(folds, [len(blocks) for blocks in dealt])
    usable = tuple(fold for fold in folds if _can_validate_on(dataset, row_folds == fold))
    return FoldLayout(np.concatenate(dealt)[order], block_folds[order], usable)


def _every_fifth_block(places: Indexes, validates: bool) -> FoldLayout:
    """Independent rows may be cut anywhere, so if each block is a fair sample, every fifth one makes a fold."""
    return FoldLayout(places, np.arange(len(places)) % FOLDS, tuple(range(FOLDS)) if validates else ())


def _can_validate_on(dataset: Dataset, in_fold: NDArray[np.bool_]) -> bool:
    """A fold says nothing if the other folds hold too few rows, or lack the classes of most of its rows."""
    if in_fold.mean() > _LARGEST_FOLD_SHARE:
        return False
    return not dataset.schema.labels or np.isin(dataset.targets[in_fold], dataset.targets[~in_fold]).mean() > 0.5


def _deal(strata: NDArray[Any], least_blocks: int, random: np.random.Generator) -> Indexes:
    """The row at each place of each block. Rows are sorted and dealt like cards, so each block is a fair sample."""
    block_rows = native.load("descent").BLOCK_ROWS
    count = max(math.ceil(len(strata) / block_rows), least_blocks)
    shuffled = random.permutation(len(strata))
    places = np.full(count * block_rows, _EMPTY)
    places[: len(strata)] = shuffled[np.argsort(strata[shuffled], kind="stable")]
    return random.permuted(places.reshape(block_rows, count), axis=1).T
