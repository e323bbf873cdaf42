"""Random models and awkward inputs, for every property test."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
from hypothesis import strategies as st

from intnn.model.activations import sigmoid_table
from intnn.model.curve import Curve
from intnn.model.graph import chain
from intnn.model.model import Model
from intnn.model.ops.dense import Dense
from intnn.model.rescale import ShortMultiplier
from intnn.model.scaling import InputScaling
from intnn.model.target_curve import TargetCurve
from intnn.schema import Schema

CORNER_FLOATS = np.array([0.0, -0.0, np.nan, -np.nan, np.inf, -np.inf, 1e-45, -1e-40, 3.4e38, -3.4e38], np.float32)


def plain_layer(activation, weights, biases=0, shifts=0, bits=8):
    """A layer that rescales by shifting alone."""
    return Dense(activation, weights, biases, ShortMultiplier(0, 1, shifts), bits)


def paper_model(activation_bits=12):
    """The weight vector printed in the RDDE paper, and its eleven points."""
    x = np.linspace(0, 1, 11)[:, None]
    weights, biases = [[[9], [0], [9], [10]], [[-2, 1, 5, 1]]], [[-4, -1, 1, -9], [-4]]
    model = Model.from_weights(weights, biases, ["sigmoid", "linear"], sample=x, activation_bits=activation_bits)
    return model, x, (np.exp(-x) * np.sin(2 * np.pi * x)).ravel()


def random_model(shape, max_weight=7, activation="relu", bits=8, *, seed=0, last="linear", classes=False, plain=False):
    """Scaled as training leaves a model: units are live, and some saturate. `plain` gives each layer one shift."""
    rng = np.random.default_rng(seed)
    spans = 10.0 ** rng.uniform(-4, 7, shape[0]) * (rng.random(shape[0]) > 0.05)
    lows = spans * rng.normal(0, 2, shape[0])
    scaling = InputScaling.between(lows, lows + spans, bits)
    codes = rng.integers(0, scaling.top + 1, (64, shape[0]))
    layers = []
    for number, (inputs, outputs) in enumerate(pairwise(shape), 2):
        kind = last if number == len(shape) else activation
        weights = rng.integers(-max_weight, max_weight + 1, (outputs, inputs))
        sums = codes @ weights.T
        spread = sums.std(axis=0) + 1
        biases = spread * rng.normal(0, 0.5, outputs) - sums.mean(axis=0)
        gains = np.minimum((2**bits if kind in ("relu", "linear") else sigmoid_table(bits).centre) / 2 / spread, 8)
        if plain:
            gains = 1 if kind == "linear" else 2 ** np.floor(np.log2(min(np.median(gains), 1)))
        layers.append(Dense.scaled(kind, weights, biases, gains, 2**bits - 1, bits))
        codes = layers[-1].run(codes)
    labels = tuple(f"class {index}" for index in range(shape[-1])) if classes else ()
    schema = Schema.unnamed(shape[0], 1 if classes else shape[-1], labels)
    return Model(schema, scaling, chain(layers), 4 / 2**bits, 0.0 if classes else rng.normal(size=shape[-1]))


def with_curves(model, seed=0, share=0.5):
    """Gives the first input, and about that share of the others, a curve whose pieces differ in width by decades."""
    rng, scaling, curves = np.random.default_rng(seed), model.scaling, []
    for index, (low, high) in enumerate(zip(scaling.minimums, scaling.maximums, strict=True)):
        if not index or rng.random() < share:
            knots = np.r_[0, np.sort(10 ** rng.uniform(-6, 0, rng.integers(0, 9))), 1]
            curves.append(Curve.through(index, low + knots * (high - low or 1), rng.random(len(knots))))
    return replace(model, scaling=replace(scaling, curves=tuple(curves)))


def with_target_curves(model, ends=((0, 20), (-9, 26))):
    """The first outputs become logarithms, which span these octaves over the middle third of their proved bounds."""
    curves, units = [], model.units.copy()
    for index, ((least, most), low, high) in enumerate(zip(ends, *model.bounds[-1].outputs, strict=False)):
        unit = 3 * (most - least) / (high - low)
        curves.append(TargetCurve.between(index, unit, (least + most - (low + high) * unit) / 2, least, most))
        units[index] = 1e-5
    return replace(model, units=units, target_curves=tuple(curves))


def near_knots(model):
    """Rows in which every curved input lies on, between or just beside its knots."""
    rows = np.tile(model.scaling.minimums, (60, 1))
    for curve in model.scaling.curves:
        places = (4 * np.linspace(0, len(curve), len(rows))).round() / 4
        rows[:, curve.input] = np.interp(places, np.arange(len(curve) + 1), curve.readings)
    rows = rows.astype(np.float32)
    return np.vstack([rows, np.nextafter(rows, np.float32(-np.inf))])


def models(max_width=24, max_depth=3):
    return st.builds(
        random_model,
        shape=st.lists(st.integers(1, max_width), min_size=2, max_size=max_depth + 1),
        max_weight=st.sampled_from([1, 2, 7, 20, 127]),
        activation=st.sampled_from(["relu", "sigmoid", "tanh"]),
        bits=st.sampled_from([8, 12]),
        seed=st.integers(0, 2**32),
        last=st.sampled_from(["linear", "linear", "relu", "sigmoid", "tanh"]),
        classes=st.booleans(),
        plain=st.booleans(),
    )


def corner_codes(model, count=32, seed=0):
    """All-low, all-high, the codes that drive each first-layer neuron to both of its bounds, and random ones."""
    top, signs = model.scaling.top, model.nodes[0].op.weights > 0
    random = np.random.default_rng(seed).integers(0, top + 1, (count, model.shape[0]))
    ends = np.repeat([[0], [top]], model.shape[0], axis=1)
    return np.vstack([ends, signs * top, ~signs * top, random]).astype(model.scaling.dtype)


def corner_readings(model, count=32, seed=0):
    """Floats in and around each input's range, its exact ends, and the special values."""
    low, high = model.scaling.minimums, model.scaling.maximums
    around = low + (high - low) * np.random.default_rng(seed).uniform(-0.2, 1.2, (count, len(low)))
    return np.vstack([np.array([low, high, *around], np.float32), np.repeat(CORNER_FLOATS[:, None], len(low), axis=1)])
