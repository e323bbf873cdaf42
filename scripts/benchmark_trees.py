"""Default training beside trees: its score, and the cycles and flash of the whole call. Exits with 1 on a miss.

    python scripts/benchmark_trees.py TABLES BASELINES.csv [--seeds N] [--part PART]...

TABLES holds NAME.train.csv and NAME.test.csv, whose target column is "target". BASELINES.csv has the columns dataset,
metric, boosting, forest_flash, forest_m0_cycles and target. The part `others` trains once on each table of TABLES that
has no line there, beside boosting, and has no target. The remaining parts make their own tables.
"""

import argparse
import csv
import resource
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import mean

import numpy as np
from benchmark_training import Figures, clusters, score
from sklearn.datasets import make_classification
from tabulate import tabulate

from intnn import Model
from intnn.bench.firmware import FirmwareOptions
from intnn.bench.results import Run
from intnn.bench.run import BenchOptions, bench
from intnn.data.applying import read_examples
from intnn.data.dataset import Dataset
from intnn.model.arrays import Reals
from intnn.schema import Schema, Task
from intnn.train.boosting import boosted_outputs
from intnn.train.examples import load
from intnn.train.fit import fit
from intnn.train.options import TrainingOptions
from intnn.train.source import Source

MOST_CPU_SECONDS = 12
FOREST_FLASH_DIVISOR = 3


def default_fit(dataset: Dataset, seed: int) -> tuple[Model, float]:
    """The model that `intnn train` makes with no options, and its CPU seconds."""
    start = time.process_time()
    return fit(dataset, TrainingOptions(seed=seed).with_design()), time.process_time() - start


def on_cortex_m0(model: Model, rows: Dataset, firmware: FirmwareOptions) -> Run:
    outcome = bench(model, ["cortex-m0"], BenchOptions(rows, 32, firmware))
    outcome.raise_if_failed()
    return outcome.runs[0]


def beside_trees(tables: Path, line: dict[str, str], seeds: int) -> Figures:
    name, classifies = line["dataset"], line["metric"] == "accuracy"
    task: Task = "classification" if classifies else "regression"
    source = Source([tables / f"{name}.train.csv"], targets=["target"], task=task, holdout=0)
    models, seconds = zip(*(default_fit(load(source, seed).training, seed) for seed in range(seeds)), strict=True)
    test = read_examples(tables / f"{name}.test.csv", models[0].schema)[0]
    result, target = mean(score(model, test) for model in models), float(line["target"])
    fast = [on_cortex_m0(model, test, FirmwareOptions(float_twin=False)).call for model in models]
    small = [on_cortex_m0(model, test, FirmwareOptions("size", float_twin=False)).call for model in models]
    cycles, flash = mean(cost.median or 0 for cost in fast), mean(cost.flash or 0 for cost in small)
    misses = {
        "score": result < target if classifies else result > target,
        "cycles": cycles > int(line["forest_m0_cycles"]),
        "flash": flash > int(line["forest_flash"]) / FOREST_FLASH_DIVISOR,
        "time": max(seconds) > MOST_CPU_SECONDS,
    }
    return {
        "set": name,
        "score": result,
        "target": target,
        "boosting": line["boosting"],
        "modelled M0 cycles": round(cycles),
        "forest's": line["forest_m0_cycles"],
        "bytes": round(flash),
        "forest's bytes": line["forest_flash"],
        "most CPU s": max(seconds),
        "shapes": " ".join(sorted({"-".join(map(str, model.shape)) for model in models})),
        "missed": " ".join(what for what, missed in misses.items() if missed),
    }


def beside_boosting(path: Path) -> Figures:
    name, training = (
        path.name.removesuffix(".train.csv"),
        load(Source([path], targets=["target"], holdout=0), 0).training,
    )
    model, seconds = default_fit(training, 0)
    test = read_examples(path.with_name(f"{name}.test.csv"), model.schema)[0]
    outputs = model.outputs(test.inputs), boosted_outputs(training, test.inputs, TrainingOptions())
    if test.schema.labels:
        measure, errors = "% wrong", [100 * np.mean(each.argmax(axis=1) != test.targets) for each in outputs]
    else:
        measure, errors = "RMS error", [np.sqrt(np.square(each - test.targets).mean()) for each in outputs]
    figures = {"set": name, "rows": len(training), "measure": measure, "intnn": errors[0], "boosting": errors[1]}
    return figures | {"shape": "-".join(map(str, model.shape)), "CPU s": seconds, "missed": ""}


def regression(inputs: Reals, values: Reals) -> Dataset:
    return Dataset(Schema.unnamed(inputs.shape[1]), inputs.astype(np.float32), values[:, None])


def pressure_drop(random: np.random.Generator) -> Dataset:
    inlet, drop = random.uniform(0, 100, 1000), random.uniform(0, 1, 1000)
    return regression(np.c_[inlet, inlet - drop], drop)


def thermistor(random: np.random.Generator) -> Dataset:
    """A divider with a thermistor of B = 3950, from about -20 to 110 degrees Celsius."""
    counts = np.rint(random.uniform(205, 3740, 1500))
    return regression(counts[:, None], 1 / (np.log(counts / (4095 - counts)) / 3950 + 1 / 298.15) - 273.15)


def precision(seeds: int) -> Iterator[Figures]:
    shares, worst, flash = [], [], []
    for seed in range(seeds):
        random = np.random.default_rng(seed)
        model, test = default_fit(pressure_drop(random), seed)[0], pressure_drop(random)
        shares.append(1 - score(model, test) ** 2 / test.targets.var())
        model, test = default_fit(thermistor(random), seed)[0], thermistor(random)
        worst.append(float(abs(model.outputs(test.inputs) - test.targets).max()))
        run = on_cortex_m0(model, test, FirmwareOptions("size", float_twin=False, readings="integers"))
        flash.append(run.call.flash or 0)
    yield {"what": "pressure drop, R2", "mean": mean(shares), "missed": "R2" if mean(shares) < 0.99 else ""}
    yield {"what": "thermistor, worst degrees", "mean": mean(worst), "missed": "error" if mean(worst) > 0.25 else ""}
    yield {"what": "thermistor, M0 bytes", "mean": mean(flash), "missed": "flash" if mean(flash) >= 1500 else ""}


def times() -> Iterator[Figures]:
    rows, classes = make_classification(600, 30, n_informative=8, n_classes=3, random_state=0)
    small, start = Dataset(Schema.unnamed(30, labels=(0, 1, 2)), rows.astype(np.float32), classes), time.perf_counter()
    seconds = default_fit(small, 0)[1]
    wall = time.perf_counter() - start
    yield {"table": "600 x 30", "s": wall, "CPU s": seconds, "missed": "time" if wall > 1.5 else ""}
    seconds = default_fit(clusters(1_000_000, 20, 4, seed=1), 0)[1]
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // (2**20 if sys.platform == "darwin" else 2**10)
    missed = "time or memory" if seconds > 30 or megabytes > 1000 else ""
    yield {"table": "1,000,000 x 20", "CPU s": seconds, "peak MB": megabytes, "missed": missed}


def main() -> int:
    parts = ("trees", "others", "precision", "times")
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tables", type=Path)
    parser.add_argument("baselines", type=Path)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--part", choices=parts, action="append")
    arguments, all_met = parser.parse_args(), True
    lines = list(csv.DictReader(arguments.baselines.read_text().splitlines()))
    trees = (beside_trees(arguments.tables, line, arguments.seeds) for line in lines)
    recorded = {arguments.tables / f"{line['dataset']}.train.csv" for line in lines}
    others = map(beside_boosting, sorted(set(arguments.tables.glob("*.train.csv")) - recorded))
    measurements = dict(zip(parts, (trees, others, precision(arguments.seeds), times()), strict=True))
    for part in arguments.part or parts:
        results = list(measurements[part])
        print(f"{part}\n{tabulate(results, headers='keys', floatfmt='.5g')}\n", flush=True)
        all_met &= not any(result["missed"] for result in results)
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
