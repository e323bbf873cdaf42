"""train, predict, evaluate and demo, from files to files."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from intnn import Model
from tests.networks import random_model
from tests.tables import machines


@pytest.fixture
def table(cli):
    frame = machines()
    frame.to_csv("t.csv", index=False)
    return frame


@pytest.mark.parametrize("method", ["progressive", "rdde", "ide"])
def test_a_table_becomes_a_model_that_predicts_its_labels(cli, table, method):
    report = cli("train t.csv -o m.json --effort quick --json --method", method).json
    assert report["held_out"]["rows"] == 60
    assert report["held_out"]["accuracy"] > 0.85 > report["baselines"]["linear model"]["accuracy"]

    table[["airflow", "load"]].to_csv("new.csv", index=False)
    header, *lines = cli("predict m.json new.csv").out.splitlines()
    labels = [line.partition(",")[0] for line in lines]
    table[:200].to_csv("part.csv", index=False)
    assert header == "state,in_range"
    assert cli("evaluate m.json part.csv --json").json["accuracy"] == (table.state == labels)[:200].mean()


def test_several_targets_with_no_header(cli, table):
    values = pd.DataFrame({"a": table.load - 9 * table.airflow, "b": 1e-3 * table.airflow}).join(table.iloc[:, :2])
    values.to_csv("bare.csv", index=False, header=False)
    assert cli("train bare.csv -o m.json --target 1 --target 2 --effort quick --holdout 0").status == 0
    predicted = np.loadtxt(cli("predict m.json bare.csv").out.splitlines()[1:], delimiter=",", usecols=(0, 1))
    assert (abs(predicted - values[["a", "b"]]).mean() < 0.05 * values[["a", "b"]].std()).all()


def test_held_out_rows_do_not_shape_the_model(cli, table):
    cli("train t.csv -o first.json --effort quick --holdout-last")
    table.loc[240:, ["load", "state"]] = 1e6, "hot"
    table.to_csv("t.csv", index=False)
    cli("train t.csv -o second.json --effort quick --holdout-last")
    assert (
        json.loads(Path("first.json").read_text())["network"] == json.loads(Path("second.json").read_text())["network"]
    )


@pytest.mark.parametrize("option", ["--holdout-by-time", "--holdout-by-group"])
def test_the_column_that_splits_is_no_input(cli, table, option):
    days = pd.date_range("2026-01-01", periods=10).repeat(30)
    table.assign(day=days)[["day", *table]].to_csv("t.csv", index=False)
    assert cli("train t.csv -o m.json --effort quick --json", option, "day").json["held_out"]["rows"] == 60
    assert Model.load("m.json").schema.input_names == ("load", "airflow")


def test_an_ignored_rare_class_is_said(cli, table):
    table.loc[::75, "state"] = "rare"
    table.to_csv("t.csv", index=False)
    result = cli("train t.csv -o m.json --effort quick --hidden none --report r.html")
    assert "of class 'rare'" in result.err
    assert "of class &#39;rare&#39;" in Path("r.html").read_text()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train absent.csv -o m.json", "absent.csv"),
        ("train t.csv -o m.json --target stat", "no column 'stat'"),
        ("train stray.csv -o m.json", "line 5, column airflow: 'broken' is not a number"),
        ("train t.csv -o t.csv", "already reads or writes"),
        ("train t.csv -o .", "it is a folder"),
        ("train t.csv -o m.json --weights 128", "1 to 127"),
        ("train t.csv -o m.json --hidden 16,x", "widths such as"),
        ("train t.csv -o m.json --hidden 9000,9000", "at most 4,000,000 weights"),
        ("train t.csv -o m.json --holdout 20", "such as 0.2"),
        ("train t.csv -o m.json --holdout 0.1 --test t.csv", "not both"),
        ("train t.csv -o m.json --method adam", "no method 'adam'"),
        ("predict t.csv t.csv", "cannot use the model t.csv"),
        ("predict m.json t.csv", "has 3 columns"),
        ("export m.json -o out --core z80", "no core 'z80'"),
        ("export m.json -o out --name a-b", "cannot prefix C symbols"),
        ("bench m.json --board uno", "board 'uno'"),
    ],
)
def test_bad_input_is_one_line_and_changes_no_file(cli, table, command, message):
    random_model([9, 2]).save("m.json")
    table.astype(str).replace(str(table.airflow[3]), "broken").to_csv("stray.csv", index=False)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = cli(command)
    errors = [line for line in result.err.splitlines() if line.startswith("error: ")]
    assert (result.status, result.out, len(errors)) == (2, "", 1)
    assert message in errors[0]
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_traceback_comes_only_with_debug(cli):
    assert "Traceback" not in cli("predict absent.json t.csv").err
    assert "Traceback" in cli("predict absent.json t.csv --debug").err


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
@pytest.mark.parametrize(("method", "stop"), [("progressive", signal.SIGINT), ("rdde", signal.SIGTERM)])
def test_interrupted_training_leaves_no_file(tmp_path, method, stop):
    machines(5000).to_csv(tmp_path / "t.csv", index=False)
    words = f"-m intnn train t.csv -o m.json --hidden 256,256 --effort thorough --method {method}".split()
    with subprocess.Popen([sys.executable, *words], cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if "training on" in line)
        process.send_signal(stop)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == 128 + stop
    assert [path.name for path in tmp_path.iterdir()] == ["t.csv"]


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_bench_stops_without_waiting_for_its_planner(tmp_path, stop):
    random_model([3, 2]).save(tmp_path / "m.json")
    endless = "firmware.generate_once = lambda *_: (print(flush=True), threading.Event().wait())"
    program = f"import threading; from intnn.bench import firmware; from intnn.cli import app; {endless}; app.main()"
    line = [sys.executable, "-c", program, "bench", "m.json", "--board", "cortex-m0"]
    with subprocess.Popen(line, cwd=tmp_path, stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            process.send_signal(stop)
            assert process.wait(60) == 128 + stop
        finally:
            process.kill()


def test_training_and_solving_load_no_code_generator(tmp_path):
    machines(50).to_csv(tmp_path / "t.csv", index=False)
    for words in "train t.csv --effort quick", "solve t.csv --steps 1":
        line = [sys.executable, "-X", "importtime", "-m", "intnn", *words.split(), "-o", "m.json"]
        imports = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
        assert "intnn.model" in imports
        assert "intnn.codegen" not in imports


def test_help_loads_no_numpy():
    check = "import sys, intnn.cli.app as app; app._application(); sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


def test_the_demo_needs_no_system_tool(cli, monkeypatch):
    monkeypatch.setenv("PATH", "")
    runs = cli("demo --json").json["runs"]
    assert [(run["core"], run["mismatches"]) for run in runs] == [("cortex-m0", 0), ("cortex-m4", 0)]
    assert all(run["scores"]["accuracy"] > 0.93 and "zig" in run["compiler"] for run in runs)
