"""Rows that are added to a small table: jittered copies of its own, whose targets come from float networks.

Those networks, the labellers, can label any point, so a network gets many more rows than the table has. This serves a
given shape, and conversion. A shape that is chosen learns from the transfer set of design/ instead.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from intnn.train.progressive.blocks import Floats, zeroed_blocks
from intnn.train.progressive.network import TrainableNetwork
from intnn.train.progressive.run import TrainingRun

_WANTED_ROWS, _MOST_COPIES = 40_000, 7  # A small table is copied more often than a large one.
_JITTER = 0.25  # A copy moves by this share of the difference of two random rows, so it moves the way the rows vary.
_REAL_ROW_WEIGHT = 2  # A real row counts for this many copies, because its target is known.
_PENALTY_SHARE = 0.3  # The labellers' smooth outputs do the rest of the penalty's work.
_LABELLER_PENALTY_SHARE = 1 / 2  # The penalty was chosen for the given shape, which has fewer weights to bear it.
_LEAST_LABELLER_UNITS = 64  # They are shared among its hidden layers.
_LEAST_LABELLER_WIDENING = 2  # Each hidden layer is at least this many times as wide as the given one.


def fit_labeller(run: TrainingRun, given: TrainableNetwork) -> TrainableNetwork:
    """A wider float network. On few rows it generalises better than a narrow one, which can then learn that from it."""
    inputs, *hidden, outputs = given.shape
    wider = [max(_LEAST_LABELLER_WIDENING * width, _LEAST_LABELLER_UNITS // len(hidden)) for width in hidden]
    blank = TrainableNetwork.blank((inputs, *wider, outputs), given.activations)
    return replace(run, penalty=run.penalty.times(_LABELLER_PENALTY_SHARE)).fit_floats(blank, run.plan.labeller_steps)


def with_added_rows(labellers: Sequence[TrainableNetwork], run: TrainingRun) -> TrainingRun:
    """A run on this one's rows, and on jittered copies of them whose targets are the labellers' mean outputs."""
    data = replace(run.data, blocks=_with_jittered_copies(run))
    enlarged = replace(run, data=data, blocks=data.all_blocks, penalty=run.penalty.times(_PENALTY_SHARE))
    copies = data.all_blocks[len(run.blocks) :]
    outputs = [enlarged.outputs(labeller, copies) for labeller in labellers]
    data.set_targets(np.mean(outputs, axis=0), first_block=len(run.blocks))
    return enlarged


def _with_jittered_copies(run: TrainingRun) -> Floats:
    """The run's blocks, followed by copies whose inputs have moved a little. Their targets are not yet changed."""
    real, lows, highs = run.data.blocks[run.blocks], run.data.lows, run.data.lows + run.data.spans
    inputs, filled = len(lows), real[:, -1] > 0
    rows = real[:, :inputs].swapaxes(1, 2)[filled]
    copies = min(max(_WANTED_ROWS // len(rows), 1), _MOST_COPIES)
    blocks = zeroed_blocks(1 + copies, *real.shape)
    blocks[:] = real
    for copy in blocks[1:]:
        one, other = run.random.integers(len(rows), size=(2, *filled.shape))
        points = copy[:, :inputs].swapaxes(1, 2)
        points[:] = (points + _JITTER * (rows[one] - rows[other])).clip(lows, highs)
    sample_weights = blocks[:, :, -1]
    sample_weights[0] *= _REAL_ROW_WEIGHT
    sample_weights *= (1 + copies) / (_REAL_ROW_WEIGHT + copies)
    return blocks.reshape(-1, *real.shape[1:])
