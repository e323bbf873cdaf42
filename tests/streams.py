"""Front ends, models and recordings for the tests of streams."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from intnn import Model
from intnn.schema import Feature, Schema
from intnn.signal.blocks import BLOCKS, menu
from intnn.signal.channels import SensorChannel
from intnn.signal.front_end import FrontEnd


def front_end_of(blocks, channels, window, hop, rate=None):
    names = [f"c{index}" for index in range(channels)]
    return FrontEnd(tuple(map(SensorChannel, names)), window, hop, tuple(map(BLOCKS.get, blocks.split())), rate)


def random_front_end(rng):
    window = int(rng.choice([rng.integers(1, 40), rng.integers(40, 300), 64, 100, 125, 128, 200, 512, 1100]))
    hop = int(rng.choice([1, 5, 37, window // 4 + 1, max(window // 2, 1), max(window - 1, 1), window, window + 70]))
    count = int(rng.choice([1, 2, 3, 5, 6, 9, 16] if window < 256 else [1, 2]))
    channels = tuple(
        SensorChannel(f"c{index}", int(rng.choice([0, 0, 3, -2, 20, -17])), int(rng.choice([0, 0, 70_000, -999])))
        for index in range(count)
    )
    suitable = menu(window, count)
    blocks = rng.choice(np.array(suitable), rng.integers(1, min(len(suitable), 5) + 1), replace=False)
    return FrontEnd(channels, window, hop, tuple(blocks))


def model_behind(front_end, sample, hidden=4, outputs=3, classifies=True):
    """A network of random weights, scaled for the features of the sample recording."""
    rng = np.random.default_rng(0)
    sizes = len(front_end.feature_names), hidden, outputs
    weights = [rng.integers(-7, 8, (after, before)) for before, after in pairwise(sizes)]
    biases = [np.zeros(size) for size in sizes[1:]]
    model = Model.from_weights(
        weights, biases, ["relu", "linear"], sample=front_end.features(sample), activation_bits=8
    )
    features = tuple(map(Feature, front_end.feature_names))
    if not classifies:
        return replace(model, schema=replace(model.schema, features=features), front_end=front_end)
    schema = Schema(features, ("label",), tuple(f"class{index}" for index in range(outputs)))
    return replace(model, schema=schema, units=1.0, offsets=0.0, front_end=front_end)
