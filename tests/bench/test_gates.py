import json
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from intnn.model.model import Model
from intnn.model.vectors import default_readings
from tests.networks import random_model


@pytest.fixture
def bench(cli):
    """On a classifier whose table has a tenth of its rows relabelled as class 0, and a regressor that is off by 2."""
    for name, classes in (("classifier", True), ("regressor", False)):
        model = random_model([5, 6, 2 if classes else 1], classes=classes, seed=3)
        model.save(f"{name}.json")
        rows = default_readings(model, 200)[:100]
        wanted = model.predict(rows) if classes else model.predict(rows) + 2
        if classes:
            wanted[np.flatnonzero(wanted == "class 1")[:10]] = "class 0"
        pd.DataFrame(rows, columns=model.schema.input_names).assign(y=wanted).to_csv(f"{name}.csv", index=False)

    def run(options, *more, name="classifier", board="cortex-m0"):
        return cli(f"bench {name}.json --data {name}.csv --board {board} --no-float-twin {options}", *more)

    return run


@pytest.mark.parametrize(
    ("gate", "passing", "failing", "where"),
    [
        ("--min-accuracy", "0.9", "90.1%", {}),
        ("--min-balanced-accuracy", "80", "99", {}),
        ("--min-recall", "0.5", "0.99", {}),
        ("--min-recall", "CLASS 1=1", "class 0=0.99", {}),
        ("--max-rmse", "2.01", "1.99", {"name": "regressor"}),
        ("--max-mae", "2.01", "1.99", {"name": "regressor"}),
        ("--max-cycles", "3000", "30", {}),
        ("--max-instructions", "2000", "20", {"board": "cortex-m7"}),
        ("--max-flash", "3000", "20", {}),
        ("--max-ram", "200", "0", {}),
    ],
)
def test_each_gate_passes_and_fails(bench, gate, passing, failing, where):
    assert bench(gate, passing, **where).status == 0
    failed = bench(gate, failing, **where)
    assert failed.status == 1
    assert "FAIL" in failed.out
    assert "wanted" in failed.err


@pytest.mark.parametrize(
    ("options", "where", "message"),
    [
        ("--max-cycles 9999", {"board": "cortex-m7"}, "--max-instructions"),
        ("--max-cycles 9999", {"board": "host"}, "it counts nanoseconds"),
        ("--max-instructions 9999", {}, "it counts modelled cycles"),
        ("--max-flash 9999", {"board": "host"}, "no figure for flash"),
        ("--max-rmse 1", {}, "gate it on accuracy"),
        ("--min-accuracy 0.5", {"name": "regressor"}, "gate it on RMSE"),
        ("--min-recall clas=0.5", {}, "no row of the data has the class 'clas'"),
        ("--min-accuracy high", {}, "not a share"),
        ("--baseline classifier.json", {}, "not the JSON of a bench"),
        ("--save classifier.csv", {}, "already reads or writes"),
    ],
)
def test_a_gate_that_cannot_be_judged_is_refused(bench, options, where, message):
    result = bench(options, **where)
    assert result.status == 2
    assert message in result.err


def test_a_score_gate_needs_labelled_rows(bench, cli):
    assert "needs --data" in cli("bench classifier.json --min-accuracy 0.5").err


@pytest.mark.parametrize(
    ("part", "key", "change", "status"),
    [
        ("integer", "median", lambda old: old * 0.99, 0),
        ("integer", "median", lambda old: old * 0.97, 1),
        ("from_floats", "median", lambda old: old * 0.97, 1),
        ("from_floats", "flash", lambda old: old // 2, 1),
        ("from_floats", "ram", lambda old: old // 2, 1),
        ("from_integers", "median", lambda old: old // 2, 0),
        ("integer", "flash", lambda old: old // 2, 1),
        ("integer", "ram", lambda old: old // 2, 1),
        ("scores", "accuracy", lambda old: old + 0.05, 1),
        ("scores", "accuracy", lambda old: old - 0.05, 0),
        (None, "compiler", lambda old: "gcc 4.9", 2),
        (None, "counter", lambda old: "measured cycles", 2),
        (None, "board", lambda old: "cortex-m3", 2),
    ],
)
def test_a_run_is_held_to_a_saved_one(bench, part, key, change, status):
    bench("--save saved.json")
    saved = json.loads(Path("saved.json").read_text())
    holder = saved["runs"][0][part] if part else saved["runs"][0]
    holder[key] = change(holder[key])
    Path("saved.json").write_text(json.dumps(saved))
    assert bench("--baseline saved.json").status == status


@pytest.mark.parametrize(("factor", "status"), [(0.9, 1), (1.1, 0), (None, 0)])
def test_a_regression_is_held_to_its_saved_worst_error(bench, factor, status):
    bench("--save saved.json", name="regressor")
    saved = json.loads(Path("saved.json").read_text())
    scores = saved["runs"][0]["scores"]
    scores["max_error"] = factor and factor * scores["max_error"]  # The first release saved none.
    Path("saved.json").write_text(json.dumps(saved))
    assert bench("--baseline saved.json", name="regressor").status == status


@pytest.mark.parametrize(
    ("readings", "part"),
    [("", "from_floats"), ("--readings integers", "from_integers"), ("--readings codes", "integer")],
)
def test_budgets_cover_the_call_from_the_readings_to_the_answer(bench, readings, part):
    """The code is portable, since the planner would answer a tight limit with other code."""
    options = f"--optimize size --portable --json {readings}"
    cost = bench(options).json["runs"][0][part]
    for margin in (0, -1):
        limits = (
            f"--max-cycles {cost['max'] + margin} --max-flash {cost['flash'] + margin} --max-ram {cost['ram'] + margin}"
        )
        checks = bench(f"{options} {limits}").json["checks"]
        assert [check["passed"] for check in checks if check["check"] != "outputs"] == [margin == 0] * 3


def test_a_regressions_call_converts_to_floats_only_if_it_takes_floats(bench):
    (run,) = bench("--json", name="regressor").json["runs"]
    soft_float_bytes = 1000  # The Cortex-M0 needs library routines to convert, multiply and add.
    assert run["from_floats"]["flash"] > run["integer"]["flash"] + soft_float_bytes > run["from_integers"]["flash"]


def test_integer_readings_are_scored_as_the_firmware_would_round_them(cli):
    x = np.linspace(0, 1, 101)[:, None]
    model = Model.from_weights([[[1]]], [[0]], ["linear"], sample=x)
    model.save("m.json")
    pd.DataFrame(x, columns=model.schema.input_names).assign(y=x).to_csv("rows.csv", index=False)
    command = "bench m.json --data rows.csv --board cortex-m0 --no-float-twin --max-rmse 0.01"
    assert cli(command).status == 0
    rounded = cli(command, "--readings", "integers")
    assert rounded.status == 1
    assert "were rounded" in rounded.out


@pytest.mark.parametrize("gate", ["--min-accuracy 1%", "--min-recall 1%", "--max-cycles 9999", "--baseline saved.json"])
def test_no_gate_passes_on_skipped_rows(bench, gate):
    table = pd.read_csv("classifier.csv")
    table.iloc[[3, 50], 1] = None
    table.to_csv("classifier.csv", index=False)
    assert bench("--save saved.json").status == 0
    refused = bench(gate)
    assert refused.status == 2
    assert "2 of the data's rows had to be skipped" in refused.err


def as_saved_by_the_first_release(path):
    saved = json.loads(Path(path).read_text())
    for run in saved["runs"]:
        del run["readings"], run["data_digest"]
        run["from_floats"]["flash"] = run["from_floats"]["ram"] = 1  # That release measured a cheaper call.
    Path(path).write_text(json.dumps(saved))


@pytest.mark.parametrize("first_release", [False, True])
@pytest.mark.parametrize(("name", "other_target"), [("classifier", "class 1"), ("regressor", 50.0)])
def test_a_baseline_holds_only_for_the_rows_and_readings_that_it_was_saved_on(bench, name, other_target, first_release):
    bench("--save saved.json", name=name)
    if first_release:
        as_saved_by_the_first_release("saved.json")
    table = pd.read_csv(f"{name}.csv", dtype=str)
    table.iloc[::-1].to_csv(f"{name}.csv", index=False)
    assert bench("--baseline saved.json", name=name).status == 0
    other_readings = bench("--baseline saved.json --readings integers", name=name)
    assert (other_readings.status, "readings" in other_readings.err) == (2, True)
    table.loc[:20, "y"] = str(other_target)
    table.to_csv(f"{name}.csv", index=False)
    other_rows = bench("--baseline saved.json", name=name)
    assert (other_rows.status, "saved on other data" in other_rows.err) == (2, True)


def test_a_baseline_knows_its_rows_by_their_readings_too(bench, cli):
    bench("--save saved.json")
    table = pd.read_csv("classifier.csv")
    table.iloc[0, 0] = table.iloc[1, 0]
    table.to_csv("classifier.csv", index=False)
    assert "saved on other data" in bench("--baseline saved.json").err
    cli("bench classifier.json --board cortex-m0 --no-float-twin --save no-data.json")
    assert "saved on other data" in bench("--baseline no-data.json").err


def test_a_failed_gate_still_writes_every_report(bench):
    assert bench("--max-cycles 30 --min-accuracy 0.5 --junit r.xml --markdown r.md --report r.html").status == 1
    cases = ElementTree.parse("r.xml").iter("testcase")
    assert {case.get("name"): case.find("failure") is None for case in cases} == {
        "outputs": True,
        "accuracy": True,
        "cycles": False,
    }
    assert "| FAIL" in Path("r.md").read_text()
    assert "<b>FAILED</b>" in Path("r.html").read_text()
