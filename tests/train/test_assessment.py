from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from intnn.train.linear import fit_linear
from intnn.train.options import TrainingOptions
from tests.tables import dataset_of, machines

RNG = np.random.default_rng(0)
INLET, DROP = RNG.uniform(0, 500, 400), RNG.uniform(0, 1, 400)
PRESSURES = np.c_[INLET, INLET - DROP, np.ones(400), 2 * INLET]
QUICK = TrainingOptions(effort="quick")


def test_the_linear_baseline_finds_a_small_difference_between_large_inputs():
    assert fit_linear(dataset_of(PRESSURES, DROP), QUICK).outputs(PRESSURES)[:, 0] == pytest.approx(DROP, abs=1e-3)
    logits = fit_linear(dataset_of(PRESSURES, DROP > 0.5, 2), QUICK).outputs(PRESSURES)
    assert np.mean(logits.argmax(axis=1) == (DROP > 0.5)) > 0.95


@pytest.mark.parametrize("rows", [30, 45])
def test_the_linear_baseline_does_not_fit_noise_with_about_as_many_inputs_as_rows(rows):
    inputs = np.random.default_rng(rows).normal(size=(400, 41))
    network = fit_linear(dataset_of(inputs[:rows, 1:], inputs[:rows, 0]), QUICK)
    assert np.std(network.outputs(inputs[rows:, 1:])[:, 0] - inputs[rows:, 0]) < 1.5


@pytest.mark.parametrize("target", [RNG.integers(0, 2, 300), RNG.normal(size=300)])
def test_a_model_no_better_than_a_constant_is_said_first(cli, target):
    machines().assign(state=target).to_csv("t.csv", index=False)
    result = cli("train t.csv -o m.json --effort quick")
    assert "no better than always giving the same answer" in result.out.splitlines()[0]
    assert next(line for line in result.err.splitlines() if "warning" in line).count("no better than a constant")


def test_patients_names_reach_neither_the_model_nor_the_header(cli):
    patients = pd.Series(np.resize(["Quux", "Corge", "Grault", "Garply", "Xyzzy", "Plugh"], 300), name="patient")
    pd.concat([patients, machines()], axis=1).to_csv("t.csv", index=False)
    report = cli("train t.csv -o m.json --effort quick --json").json
    assert (report["beats_constant"], len(report["data"]["holdout"]["groups"])) == (True, 1)
    assert cli("export m.json -o out").status == 0
    written = "".join(path.read_text() for path in [Path("m.json"), *Path("out").glob("*.[ch]")])
    assert not any(name in written for name in patients)


def test_boosted_trees_are_a_baseline_and_the_shape_is_chosen(cli):
    inputs = RNG.uniform(-1, 1, (200, 2))
    pd.DataFrame(inputs, columns=["a", "b"]).assign(sum=inputs.sum(axis=1)).to_csv("t.csv", index=False)
    report = cli("train t.csv -o m.json --json").json
    assert report["model"]["shape"] == [2, 1]
    assert report["held_out"]["rmse"] < report["baselines"]["boosted trees"]["rmse"] < 0.3


def test_the_float_baseline_is_given_the_differences_that_the_model_takes(cli):
    pd.DataFrame({"inlet": INLET, "outlet": INLET - DROP, "off": abs(DROP - 0.5)}).to_csv("t.csv", index=False)
    report = cli("train t.csv -o m.json --hidden 6 --json").json
    assert report["model"]["shape"] == [2, 2, 6, 1]
    assert report["baselines"]["float network"]["rmse"] < report["baselines"]["linear model"]["rmse"] / 5
