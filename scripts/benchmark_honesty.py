"""Trains on labels that are coin tosses, in tables whose rows depend on each other. An honest score is 50%.

The exit status is 1 if the default cut's mean score is more than five points from that.
"""

import argparse
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from intnn.train.examples import load
from intnn.train.fit import fit
from intnn.train.options import TrainingOptions
from intnn.train.source import Source

SENSORS = 8
TOLERANCE = 0.05


def repeated_rows(rng: np.random.Generator) -> pd.DataFrame:
    table = _sensors(rng.normal(size=(150, SENSORS))).assign(label=rng.integers(0, 2, 150))
    return table.iloc[rng.permutation(np.arange(150).repeat(5))]


def repeated_devices(rng: np.random.Generator) -> pd.DataFrame:
    device = rng.permutation(np.arange(40).repeat(25))
    readings = rng.normal(size=(40, SENSORS))[device] + rng.normal(0, 0.2, (len(device), SENSORS))
    return _sensors(readings).assign(device_id=device, label=rng.integers(0, 2, 40)[device])


def unnamed_devices(rng: np.random.Generator) -> pd.DataFrame:
    return repeated_devices(rng).drop(columns="device_id")


def noisy_copies(rng: np.random.Generator) -> pd.DataFrame:
    original = rng.permutation(np.arange(150).repeat(5))
    readings = rng.normal(size=(150, SENSORS))[original] + rng.normal(0, 0.3, (len(original), SENSORS))
    return _sensors(readings).assign(label=rng.integers(0, 2, 150)[original])


def drifting_log(rng: np.random.Generator) -> pd.DataFrame:
    """The label is tossed anew every 40 rows."""
    table = _sensors(rng.normal(size=(2000, SENSORS)).cumsum(axis=0))
    return table.assign(millis=rng.integers(99, 102, 2000).cumsum(), label=rng.integers(0, 2, 50).repeat(40))


def _sensors(readings: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(readings.round(4)).add_prefix("sensor")


def held_out_accuracy(source: Source, options: TrainingOptions) -> float:
    table = load(source, options.seed)
    assert table.held_out
    return float(np.mean(fit(table.training, options).classify(table.held_out.inputs) == table.held_out.targets))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=100)
    parser.add_argument("--effort", default="quick")
    arguments = parser.parse_args()
    print("| Table | Default cut | Its standard error | `--holdout-random` |\n|---|---|---|---|")
    honest = True
    for make in repeated_rows, repeated_devices, unnamed_devices, noisy_copies, drifting_log:
        scores = []
        with TemporaryDirectory() as folder:
            path = Path(folder) / "table.csv"
            for seed in range(arguments.seeds):
                make(np.random.default_rng(seed)).to_csv(path, index=False)
                options = TrainingOptions(effort=arguments.effort, seed=seed)
                scores.append([held_out_accuracy(Source([path], at_random=asked), options) for asked in (False, True)])
        default, at_random = np.mean(scores, axis=0)
        error = np.std(scores, axis=0)[0] / np.sqrt(len(scores))
        print(f"| {make.__name__.replace('_', ' ')} | {default:.1%} | {error:.1%} | {at_random:.1%} |", flush=True)
        honest &= abs(default - 0.5) <= TOLERANCE
    sys.exit(not honest)


if __name__ == "__main__":
    main()
