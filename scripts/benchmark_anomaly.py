"""Anomaly scores beside scikit-learn's detectors, and what a guard costs and catches. See docs/anomalies.md.

Usage: benchmark_anomaly.py [--digits FILE] [--banknote FILE] [--fan FILE] [--activity FILE]
"""

import argparse
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.cluster import KMeans
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score
from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import StandardScaler

from intnn.bench.firmware import FirmwareOptions
from intnn.bench.run import BenchOptions, bench
from intnn.data.dataset import Dataset
from intnn.model.model import Model
from intnn.model.scores import ClassScores
from intnn.train.examples import SplitTable
from intnn.train.options import TrainingOptions
from intnn.train.preparing import load_examples
from intnn.train.source import Source
from intnn.train.whole import train

_HEALTHY_FAN, _FAN_TESTS = ["off", "low", "med", "high"], ["t3", "t4"]
_ACTIVITY_TESTS = ["s04", "s08", "s12", "s16", "s20"]
_MADE_UP_WINDOWS = 300
_COUNTS = {
    "cortex-m0": "M0 modelled cycles",
    "cortex-m3": "M3 modelled cycles",
    "cortex-m4": "M4 modelled cycles",
    "cortex-m55": "M55 instructions",
}


class Split(NamedTuple):
    training: pd.DataFrame
    test: pd.DataFrame


def table_splits(path: Path, first_kind: list[int]) -> Iterator[Split]:
    """Each half of the classes plays normal in turn. Of each four rows, three train and one tests."""
    table = pd.read_csv(path, header=None).add_prefix("x")
    is_first, is_test = table.pop(table.columns[-1]).isin(first_kind), table.index % 4 == 3
    for is_normal in is_first, ~is_first:
        yield Split(table[is_normal & ~is_test], table.assign(label=(~is_normal).astype(int))[is_test])


def fan_splits(path: Path) -> Iterator[Split]:
    table = pd.read_csv(path)
    is_normal, is_test = table.pop("label").isin(_HEALTHY_FAN), table["group"].isin(_FAN_TESTS)
    yield Split(table[is_normal & ~is_test], table.assign(label=(~is_normal).astype(int))[is_test])


def trained(split: Split, options: TrainingOptions, **choices: Any) -> tuple[Model, SplitTable, dict[str, Any]]:
    """What `intnn train TRAINING --test TEST` makes, and the scores on the test."""
    with tempfile.TemporaryDirectory() as folder:
        paths = Path(folder, "training.csv"), Path(folder, "test.csv")
        for part, path in zip(split, paths, strict=True):
            part.to_csv(path, index=False)
        examples = load_examples(Source(paths[:1], test=paths[1], **choices), options.seed)
    model, table, assessment = train(examples, options, lambda _: None)
    return model, table, {"own": assessment.held_out, **assessment.baselines}


def peer_aucs(normal: Dataset, test: Dataset, seed: int) -> dict[str, float]:
    """The peers get the same rows, and the features that the detector compares."""
    columns = [not name.endswith((".least", ".greatest")) for name in normal.schema.input_names]
    raw, raw_test = (rows.inputs[:, columns].astype(np.float64) for rows in (normal, test))
    standard, standard_test = map(StandardScaler().fit(raw).transform, (raw, raw_test))
    scores = {
        "forest": -IsolationForest(random_state=seed).fit(raw).score_samples(raw_test),
        "k-means": KMeans(32, n_init=1, random_state=seed).fit(standard).transform(standard_test).min(axis=1),
        "raw k-means": KMeans(32, n_init=1, random_state=seed).fit(raw).transform(raw_test).min(axis=1),
    }
    for kind in "full", "diag":
        mixture = GaussianMixture(4, covariance_type=kind, reg_covar=1e-3, random_state=seed).fit(standard)
        scores[f"{kind} mixture"] = -mixture.score_samples(standard_test)
    return {name: roc_auc_score(test.targets, each) for name, each in scores.items()}


def call_costs(model: Model, rows: NDArray[Any]) -> dict[str, Any]:
    options = BenchOptions(None if model.front_end else rows, 32, FirmwareOptions(float_twin=False))
    outcome = bench(model, list(_COUNTS), options)
    outcome.raise_if_failed()
    counts = {name: run.call.median for name, run in zip(_COUNTS.values(), outcome.runs, strict=True)}
    return counts | {"M0 flash": outcome.runs[0].call.flash}


def detector_figures(splits: list[Split], seeds: int, costs: bool, **choices: Any) -> pd.Series:
    results = []
    for seed in range(seeds):
        for split in splits:
            model, table, scores = trained(split, TrainingOptions(seed=seed), task="anomaly", **choices)
            assert table.held_out
            cost = call_costs(model, table.held_out.inputs) if costs and not seed else {}
            results.append(scores["own"].anomaly_figures | peer_aucs(table.training, table.held_out, seed) | cost)
    return pd.DataFrame(results).mean()


def strange_windows(samples: NDArray[Any], window: int, seed: int) -> dict[str, NDArray[Any]]:
    """Noise of the size of the real signals, and sensors that are dead at 0 or stuck at a real reading."""
    rng, shape = np.random.default_rng(seed), (_MADE_UP_WINDOWS, window, samples.shape[1])
    return {
        "Gaussian noise": rng.normal(samples.mean(axis=0), samples.std(axis=0), shape).round(),
        "uniform noise": rng.uniform(samples.min(axis=0), samples.max(axis=0), shape).round(),
        "dead": np.zeros(shape),
        "stuck": np.broadcast_to(rng.choice(samples, _MADE_UP_WINDOWS)[:, None], shape),
    }


def guard_figures(path: Path, seeds: int) -> pd.Series:
    table, results = pd.read_csv(path), []
    is_test = table["group"].isin(_ACTIVITY_TESTS)
    split = Split(table[~is_test], table[is_test])
    for seed in range(seeds):
        options = TrainingOptions(seed=seed, auto_shape=True, unknown=True)
        model, _, scores = trained(split, options, window=64)
        assert model.front_end
        assert isinstance(scores["own"], ClassScores)
        figures = {"accuracy": scores["own"].accuracy, "without its guard": scores["without its guard"].accuracy}
        samples = split.training[list(model.front_end.channel_names)].to_numpy()
        for kind, windows in strange_windows(samples, model.front_end.window, seed).items():
            figures[f"unknown: {kind}"] = float(model.is_unknown(model.front_end.features_of_windows(windows)).mean())
        print(f"seed {seed}: {figures}", file=sys.stderr)
        results.append(figures)
    return pd.DataFrame(results).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in "digits", "banknote", "fan", "activity":
        parser.add_argument(f"--{name}", type=Path, metavar="FILE")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--costs", action="store_true", help="Also run the first seed's detectors on four cores.")
    given, figures = parser.parse_args(), {}
    for name, first_kind in ("digits", [0, 1, 2, 3, 4]), ("banknote", [0]):
        if path := getattr(given, name):
            figures[name] = detector_figures(list(table_splits(path, first_kind)), given.seeds, given.costs)
    if given.fan:
        figures["fan"] = detector_figures(list(fan_splits(given.fan)), given.seeds, given.costs, window=128)
    if figures:
        print(pd.DataFrame(figures).round(4).to_string())
    if given.activity:
        print(guard_figures(given.activity, given.seeds).round(4).to_string())


if __name__ == "__main__":
    main()
