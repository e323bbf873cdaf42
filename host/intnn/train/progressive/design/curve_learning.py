"""Learning the inputs' curves on a transfer set, and keeping only the pieces that are worth their cost."""

from dataclasses import replace

import numpy as np

from intnn.train.progressive.blocks import Floats
from intnn.train.progressive.design.curves import CurveBars, Curves, Polyline
from intnn.train.progressive.design.transfer import TransferSet, as_student
from intnn.train.progressive.knots import PIECES, Knots
from intnn.train.progressive.network import TrainableNetwork
from intnn.train.progressive.run import TrainingRun
from intnn.train.progressive.trainable_curves import TrainableCurves

_STEPS_FACTOR = 1.6  # The curves are learnt for this much longer than a candidate student trains.
# No hidden layer can make up for what a linear model's pieces miss. So its knots move to the bends, this many times,
# unless the teacher's error is above this and would hide the gain.
_MOVES_OF_KNOTS, _MOST_NOISE_FOR_MOVES = 2, 0.003
_RATE_SHARE = 1  # There is no noise to follow, so they move as fast as the weights.
_PRICE_OF_A_PIECE = 0.001  # A piece must remove this share of the squared error.
_ROWS_BY_CHANCE = 2 * PIECES  # By Akaike's criterion, a curve must remove the error of this many real rows to be real.
# An input may be idle if its whole effect is under this share of the error, or the error of this many real rows.
_IDLE_SHARE, _IDLE_ROWS = 0.15, 2 * _ROWS_BY_CHANCE
_LEAST_PRICE = 1e-9  # However exact the network is, its codes would hide a smaller gain.
_NUDGE = 0.1  # Moving a standardised input by this much shows how strongly the outputs follow it.
_NUDGED_BLOCKS = 128


def learn_curves(transfer: TransferSet, blank: TrainableNetwork, run: TrainingRun) -> Curves:
    """A few pieces for each input that both bends and matters. The others stay straight, and so cost no more."""
    knots, run = transfer.real.knots, as_student(run.on(transfer.forms.positioned), blank.shape)
    steps = int(_STEPS_FACTOR * run.plan.restart_steps)
    network, curves = run.fit_with_curves(blank, transfer.real.first_curves, _RATE_SHARE, steps)
    for _ in range(_MOVES_OF_KNOTS if len(blank.shape) == 2 and run.data.noise < _MOST_NOISE_FOR_MOVES else 0):
        before, knots = knots, knots.following(curves.heights)
        curves = curves.moved(before, knots, knots.positions_of(transfer.real.readings))
        run = run.on(run.data.with_inputs(knots.positions_of(transfer.readings)))
        network, curves = run.fit_with_curves(network, curves, _RATE_SHARE, steps)
    sample = replace(run.data, blocks=run.data.blocks[:_NUDGED_BLOCKS])
    return _pruned(curves, knots, network, run.on(sample), len(transfer.real.readings))


def _pruned(
    curves: TrainableCurves, knots: Knots, network: TrainableNetwork, run: TrainingRun, real_rows: int
) -> Curves:
    positioned = run.data
    curved, heights, lines = run.on(curves.read(positioned)), curves.heights.astype(np.float64), {}
    error = float(curved.errors(network, curved.blocks).squared.mean())
    price, by_chance = max(_PRICE_OF_A_PIECE * error, _LEAST_PRICE), _ROWS_BY_CHANCE * error / real_rows
    bars = CurveBars(price, by_chance, idle=max(_IDLE_SHARE, _IDLE_ROWS / real_rows) * error)
    for index, readings in enumerate(knots.readings):
        weights, nearest_knots = np.zeros(len(readings)), np.rint(positioned.blocks[:, index]).astype(np.intp)
        np.add.at(weights, nearest_knots, _sensitivities(network, curved, index))
        if line := Polyline.worth_its_price(readings, heights[index, : len(readings)], weights, bars):
            lines[index] = line
    return Curves(lines)


def _sensitivities(network: TrainableNetwork, run: TrainingRun, index: int) -> Floats:
    """What each row adds to the mean squared error, for each squared unit that this input is off by."""
    blocks, outputs = run.data.blocks, []
    column = blocks[:, index].copy()
    for nudge in (-_NUDGE, _NUDGE):
        blocks[:, index] = column + nudge
        outputs.append(run.outputs(network, run.blocks))
    blocks[:, index] = column
    return np.square((outputs[1] - outputs[0]) / (2 * _NUDGE)).sum(axis=1) * blocks[:, -1] / len(blocks)
