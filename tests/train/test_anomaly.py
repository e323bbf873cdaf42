"""Anomaly detectors and guards: their thresholds, their files, their commands and their C."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.io import wavfile
from sklearn.metrics import roc_auc_score

from intnn import IntegerOutlierDetector, Model
from intnn.bench.firmware import FirmwareOptions
from intnn.bench.run import BenchOptions, bench
from intnn.codegen.formats.package import package
from intnn.codegen.generate import generate
from intnn.codegen.options import CodeOptions
from intnn.codegen.plan import OverBudgetError
from intnn.cores.core import CORES
from intnn.data.dataset import Dataset
from intnn.errors import InputError
from intnn.image.board import find_board
from intnn.image.build import build_image
from intnn.image.program import Job, Program
from intnn.model.scores import roc_auc, score
from intnn.model.vectors import default_readings
from intnn.schema import Schema
from intnn.signal.blocks import BLOCKS
from intnn.signal.channels import SensorChannel
from intnn.signal.front_end import FrontEnd
from intnn.targets.start import start
from intnn.train.anomaly.calibration import calibrate
from intnn.train.anomaly.detector import fit_guard
from intnn.train.anomaly.neighbours import best_neighbours
from intnn.train.options import TrainingOptions
from tests.networks import random_model
from tests.recordings import long_table, take


def healthy(rows, seed=0):
    """A pump with two speeds, and a valve and a supply that never change."""
    rng = np.random.default_rng(seed)
    speed = rng.choice([900, 1500], rows) + rng.normal(0, 20, rows)
    return pd.DataFrame({"rpm": speed, "amps": speed / 300 + rng.normal(0, 0.1, rows), "valve": 0, "volts": 24.0})


def correlated(rows, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(0, 100, (rows, 1)) + rng.normal(0, 5, (rows, 8))


@pytest.fixture(scope="module")
def plain():
    return IntegerOutlierDetector().fit(healthy(1500)).model_


@pytest.fixture(scope="module")
def with_neighbours():
    return IntegerOutlierDetector().fit(correlated(300)).model_


@pytest.fixture(scope="module")
def guarded():
    model = random_model((4, 5, 3), classes=True)
    middle, width = (
        (model.scaling.maximums + model.scaling.minimums) / 2,
        model.scaling.maximums - model.scaling.minimums,
    )
    rows = (middle + width * np.random.default_rng(0).normal(0, 0.17, (300, 4))).astype(np.float32)
    return replace(model, guard=fit_guard(Dataset(model.schema, rows, np.zeros(300, np.int32)), TrainingOptions())[0])


@pytest.mark.parametrize("share", [0.01, 0.1])
def test_new_normal_rows_raise_about_the_share_of_alarms_asked_for(share):
    detector = IntegerOutlierDetector(share).fit(healthy(3000))
    assert (detector.predict(healthy(20_000, 1)) == -1).mean() == pytest.approx(share, rel=0.4)


def test_a_threshold_is_the_score_of_its_rank_and_never_one_that_is_out_of_range():
    assert calibrate(np.arange(1.0, 200), 0.01).threshold == 198
    wild = calibrate(np.r_[np.arange(190.0), [np.inf] * 10], 0.01)
    assert wild.threshold == 189
    assert "10 of the 200 rows have a reading far" in next(wild.warnings)


@pytest.mark.parametrize(("rows", "share"), [(50, 0.01), (120, 0.01), (600, 0.01), (200, 0.1)])
def test_one_threshold_in_twenty_passes_the_share_that_chance_is_said_to_allow(rows, share):
    scores = np.random.default_rng(0).uniform(0, 1e6, (1000, rows))
    passed = [1 - it.threshold / 1e6 > it.likely_most for it in (calibrate(row, share) for row in scores)]
    assert 0.01 < np.mean(passed) < 0.07


def test_columns_that_are_nearly_always_0_do_not_raise_the_share_of_alarms():
    def counts(rows, seed):
        rng = np.random.default_rng(seed)
        return rng.poisson(np.geomspace(1e-4, 1, 30), (rows, 30)) * rng.integers(1, 5, (rows, 30))

    new = counts(5000, 99)
    shares = [(IntegerOutlierDetector().fit(counts(150, seed)).predict(new) == -1).mean() for seed in range(8)]
    assert np.mean(shares) < 0.014


def test_a_column_that_is_always_0_stays_strict_beside_events_that_are_not_rare():
    events = np.random.default_rng(0).random((300, 4)) < 0.1
    detector = IntegerOutlierDetector().fit(np.c_[500 * events, np.zeros(300)])
    assert detector.predict([[0, 0, 0, 0, 0], [0, 0, 0, 0, 0.01]]).tolist() == [1, -1]


def test_readings_that_are_each_usual_can_be_an_anomaly_together(plain, with_neighbours):
    assert plain.predict([[900, 3, 0, 24], [900, 5, 0, 24], [1200, 4, 0, 24]]).tolist() == ["normal", *["anomaly"] * 2]
    assert "neighbours" in str(with_neighbours)
    assert with_neighbours.classify([[50] * 8, [50] * 7 + [0]]).tolist() == [0, 1]


@pytest.mark.parametrize("value", [-1e30, -5000, 5000, np.inf, np.nan])
def test_one_reading_far_out_of_range_is_an_anomaly_in_any_column(plain, value):
    assert plain.classify(np.where(np.eye(4), value, [900, 3, 0, 24])).all()


def test_the_auc_counts_ties_as_half():
    scores, kinds = np.random.default_rng(0).integers(0, [[9], [2]], (2, 99))
    assert roc_auc(scores, kinds == 1) == pytest.approx(roc_auc_score(kinds, scores))


@pytest.mark.parametrize("toolchain", [pytest.param("gcc", marks=pytest.mark.gcc), "zig"])
@pytest.mark.parametrize("kind", ["plain", "with_neighbours", "guarded"])
def test_a_saved_model_runs_bit_for_bit_within_its_tightest_budget(kind, toolchain, request, monkeypatch):
    monkeypatch.setenv("INTNN_TOOLCHAIN", toolchain)
    model = Model.from_json(request.getfixturevalue(kind).to_json())
    with pytest.raises(OverBudgetError) as refusal:
        generate(model, CodeOptions(core=CORES["cortex-m0"], readings="floats", max_flash=1))
    budget = refusal.value.needed
    usual = {"plain": healthy(20).to_numpy(), "with_neighbours": correlated(20), "guarded": np.empty((0, 4))}[kind]
    rows = np.r_[usual, default_readings(model, 60)]
    assert {0, len(model.answers) - 1} <= set(model.classify(rows))
    outcome = bench(
        model, ["cortex-m0"], BenchOptions(rows, firmware=FirmwareOptions(max_flash=budget, float_twin=False))
    )
    outcome.raise_if_failed()
    call = generate(model, CodeOptions(core=CORES["cortex-m0"], readings="floats", max_flash=budget)).call
    assert outcome.runs[0].call.flash <= budget
    assert outcome.runs[0].call.ram <= call.ram


def passes_its_self_test(model):
    files = package(model, generate(model, CodeOptions("m", CORES["cortex-m4"], readings="floats")), "m", "cmake")
    sources = {path.split("/")[1]: text for path, text in files.items() if path.startswith(("src/", "include/"))}
    program = Program(sources, (Job("m_selftest", 4, 4, returns_output=True),))
    with start(build_image(program, find_board("cortex-m4"))) as device:
        return not device.run(0, np.zeros((1, 4), np.uint8)).outputs.any()


def test_the_self_tests_pass(with_neighbours, guarded):
    assert passes_its_self_test(with_neighbours)
    assert passes_its_self_test(guarded)


def test_an_unknown_row_has_no_class_and_counts_as_wrong(guarded):
    rows = np.array([(guarded.scaling.minimums + guarded.scaling.maximums) / 2, [1e9] * 4], np.float32)
    known = replace(guarded, guard=None).classify(rows)
    assert guarded.predict(rows).tolist() == [guarded.schema.labels[known[0]], "unknown"]
    assert guarded.predict(rows[1]) == "unknown"
    assert guarded.probabilities(rows).sum(axis=1) == pytest.approx([1, 0])
    assert score(Dataset(guarded.schema, rows, known), guarded.outputs(rows)).accuracy == 0.5


@pytest.mark.parametrize("labels", [("a", "b", "c"), ("a", "b", "unknown"), (3, 4, 5)])
def test_rows_labelled_unknown_are_right_when_the_guard_turns_them_away(cli, guarded, labels):
    model = replace(guarded, schema=Schema.unnamed(4, labels=labels))
    model.save("m.json")
    middle = (model.scaling.minimums + model.scaling.maximums) / 2
    table = pd.DataFrame([middle, [1e6] * 4, [-1e6] * 4]).assign(y=[model.predict(middle), "unknown", "unknown"])
    table.to_csv("test.csv", index=False, header=False)
    scores = cli("evaluate m.json test.csv --json").json
    assert (scores["accuracy"], scores["labels"].count("unknown")) == (1, 1)
    if labels[2] == "c":
        assert (
            cli("bench m.json --board cortex-m0 --data test.csv --min-recall unknown=100% --no-float-twin").status == 0
        )


def test_a_gap_or_a_new_category_is_an_anomaly(cli):
    table = healthy(120).assign(gear=list("abcdef") * 20)
    IntegerOutlierDetector().fit(table).model_.save("m.json")
    table[:4].assign(gear=["a", "new", None, "a"], volts=[24, 24, 24, None]).to_csv("new.csv", index=False)
    lines = [line.split(",") for line in cli("predict m.json new.csv").out.splitlines()[1:]]
    assert [(verdict, in_range) for verdict, _, in_range in lines] == [("normal", "1"), *[("anomaly", "0")] * 3]


def test_a_detector_refuses_what_it_cannot_give(plain):
    with pytest.raises(InputError, match="no class probabilities"):
        plain.probabilities(healthy(1))
    with pytest.raises(InputError, match="only a classifier"):
        replace(plain, guard=(plain.scaling, plain.nodes))


def test_a_table_from_training_to_a_gate(cli):
    healthy(600).assign(label="ok").to_csv("pump.csv", index=False)
    faults = healthy(20, 2).assign(amps=4.0)
    pd.concat([healthy(80, 1).assign(label="ok"), faults.assign(label="worn")]).to_csv("test.csv", index=False)
    assert "holds only in the conditions" in cli("train pump.csv --task anomaly -o m.json --report r.html").out
    lines = [line.split(",") for line in cli("predict m.json test.csv").out.splitlines()]
    assert lines[0] == ["verdict", "score", "in_range"]
    threshold = Model.load("m.json").threshold
    assert all((int(score) > threshold) == (verdict == "anomaly") for verdict, score, _ in lines[1:])
    scores = cli("evaluate m.json test.csv --json").json
    assert (scores["detections"], scores["auc"]) == (1, 1)
    assert cli("evaluate m.json pump.csv --json").json["rows"] == 120
    assert "cluster distance" in cli("inspect m.json --core cortex-m0").out
    result = cli("bench m.json --board cortex-m0 --data test.csv --min-recall anomaly=99% --json").json
    assert result["passed"]
    assert result["runs"][0]["scores"] == {key: value for key, value in scores.items() if key != "scored"}


@pytest.mark.parametrize(
    ("name", "normal", "anomaly"),
    [
        ("anomaly", 0, 1),
        ("is_ok", 1, 0),
        ("y", 1, -1),
        ("state", "Normal", "leak"),
        ("fault", False, True),
        (None, 0, 1),
    ],
)
def test_labels_as_users_write_them(cli, plain, name, normal, anomaly):
    plain.save("m.json")
    table = healthy(4).assign(valve=[0, 0, 0, 1], **{name or "last": [normal] * 3 + [anomaly]})
    table.to_csv("test.csv", index=False, header=bool(name))
    assert cli("evaluate m.json test.csv --json").json["confusion"] == [[3, 0], [0, 1]]


@pytest.mark.parametrize(
    ("name", "normal", "anomaly"), [("label", 0, 1), ("status", "OK", "leak"), ("fault_code", 0, 7), ("is_ok", 1, 0)]
)
def test_rows_that_are_labelled_as_faults_are_scored_and_never_learned(cli, name, normal, anomaly):
    faults = healthy(40, 2).assign(amps=4.0, **{name: anomaly})
    pd.concat([faults, healthy(150).assign(**{name: normal})]).to_csv("all.csv", index=False)
    held_out = cli("train all.csv --task anomaly -o m.json --json").json["held_out"]
    assert (held_out["rows"], held_out["detections"]) == (70, 1)
    assert name not in Model.load("m.json").schema.input_names
    assert cli("evaluate m.json all.csv --json").json["confusion"] == held_out["confusion"]


def test_labels_of_healthy_states_are_no_input_but_a_mode_is(cli):
    table = healthy(60).assign(label=[0, 1, 2] * 20, mode=["eco", "normal"] * 30)
    table.sample(frac=1, random_state=0).to_csv("all.csv", index=False)
    assert cli("train all.csv --task anomaly -o m.json --json").json["held_out"]["detections"] is None
    assert Model.load("m.json").schema.input_names[4:] == ("mode=eco", "mode=normal")


@pytest.mark.parametrize("given", ["speeds", "log.csv"])
def test_states_that_were_each_logged_once_are_all_normal_and_hide_no_fault(cli, tmp_path, given):
    rng = np.random.default_rng(0)
    states = rng.normal(0, 20, (6, 1, 3)) + rng.normal(0, 1, (6, 60, 3))
    (tmp_path / "speeds").mkdir()
    for number, rows in enumerate(states):
        pd.DataFrame(rows).to_csv(f"speeds/{number}.csv", index=False, header=list("abc"))
    pd.DataFrame(np.vstack(states)).to_csv("log.csv", index=False, header=list("abc"))
    assert "has learned that part too" in cli(f"train {given} --task anomaly -o m.json").err
    model, centres = Model.load("m.json"), states.mean(axis=1)
    assert not model.classify(centres).any()
    assert model.classify(centres + 6).all()
    assert cli(f"evaluate m.json {given} --json").json["scored"] == "training"


def test_a_threshold_allows_for_a_new_device_however_much_devices_differ():
    rng, devices = np.random.default_rng(0), np.arange(360) // 30
    offsets = rng.normal(0, 20, (200, 3))
    detector = IntegerOutlierDetector().fit(offsets[devices] + rng.normal(0, 1, (360, 3)), groups=devices)
    assert (detector.predict(offsets[12:]) == 1).mean() > 0.7


def test_no_window_that_touches_a_fault_is_learned(cli):
    parts = take("wave", 1000), take("shake", 200), take("wave", 1000, 1)
    pd.concat([part.assign(label=at % 2) for at, part in enumerate(parts)]).to_csv("log.csv", index=False)
    result = cli("train log.csv --task anomaly --window 64 --holdout 0 -o m.json --json").json
    assert result["held_out"]["detections"] == 1
    assert result["training"]["rows"] <= 2 * (1000 // 32 - 1)


def test_what_cannot_be_done_is_said(cli):
    healthy(40).to_csv("few.csv", index=False)
    assert "32 rows are too few to set a threshold for 1%" in cli("train few.csv --task anomaly -o m.json").err
    healthy(4).assign(label=list("aabb")).to_csv("test.csv", index=False)
    for command, message in {
        "evaluate m.json test.csv": "does not say which rows are normal",
        "train few.csv --task anomaly --target rpm -o x.json": "has no target",
        "train few.csv --task anomaly --false-alarms 0 -o x.json": "false alarms are above 0",
        "train few.csv --target rpm --unknown -o x.json": "--unknown guards a classifier",
        "train few.csv --false-alarms 2% -o x.json": "needs --task anomaly or --unknown",
        "train few.csv --task anomaly --hidden 8 -o x.json": "--hidden and --weights have no effect",
        "search few.csv --task anomaly --max-flash 900 -o x.json": "chooses its own size",
    }.items():
        assert message in cli(command).err


def verdicts(cli, samples):
    samples.to_csv("new.csv", index=False)
    return [line.split(",")[0] for line in cli("predict m.json new.csv").out.splitlines()[1:]]


def test_normal_recordings(cli):
    long_table(12, 400).query("label == 'wave'").to_csv("waves.csv", index=False)
    cli("train waves.csv --task anomaly --window 64 -o m.json")
    usual = take("wave", 400, 1)
    assert verdicts(cli, usual).count("anomaly") <= 2
    assert cli("predict m.json new.csv").out.startswith("verdict,score,recording,start,in_range")
    for strange in take("shake", 400), usual * 0, usual.assign(ax=usual["ax"] + 9000):
        assert set(verdicts(cli, strange)) == {"anomaly"}
    assert cli("bench m.json --board cortex-m0 --data waves.csv --min-recall normal=50% --json").json["passed"]


def test_a_stuck_channel_is_out_of_range_however_much_the_normal_ones_vary():
    front_end = FrontEnd(tuple(map(SensorChannel, "xy")), 64, 64, (BLOCKS["octaves"],))
    rng = np.random.default_rng(0)
    windows = rng.normal(0, 1, (200, 64, 2)) * np.geomspace(4, 4000, 200)[:, None, None]
    features = front_end.features_of_windows(windows)
    rows = Dataset(
        Schema.unnamed(features.shape[1]).for_anomalies(), features.astype(np.float32), np.zeros(200, np.int32)
    )
    scaling = fit_guard(rows, TrainingOptions(), front_end)[0].scaling
    assert scaling.covers(front_end.features_of_windows(windows * 0.7)).all()
    assert not scaling.covers(front_end.features_of_windows(windows * [1, 0] + 500)).any()


def test_each_cluster_has_correlations_of_its_own():
    rng = np.random.default_rng(0)
    along, side = rng.normal(0, 1, 600), rng.choice([-1, 1], 600)
    rows = np.column_stack([8 * side + along, side * along + rng.normal(0, 0.01, 600)])
    detector = IntegerOutlierDetector().fit(rows)
    assert str(detector.model_).endswith("in 2 clusters")
    assert detector.predict([[9, 1], [-7, -1], [9, 0.8], [-7, -0.8]]).tolist() == [1, 1, -1, -1]


def test_neighbours_are_the_earlier_inputs_that_add_most():
    a, b, c, noise = np.random.default_rng(0).normal(0, 1, (4, 500))
    columns = [a, a + 0.01 * noise, b, c, 3 * a + c + 0.1 * noise[::-1]]
    chosen = best_neighbours(np.cov(columns), 2)
    assert chosen[:2].tolist() == [[0, 0, 0], [1, 0, 1]]
    assert chosen[4].tolist() in ([4, 0, 3], [4, 1, 3])


def test_normal_sounds_are_scored_by_their_folders(cli, tmp_path):
    for folder, label, seeds in (
        ("train", "wave", range(8)),
        ("test/normal", "wave", [1]),
        ("test/abnormal", "shake", [2]),
    ):
        (tmp_path / folder).mkdir(parents=True)
        for seed in seeds:
            wavfile.write(f"{folder}/{seed}.wav", 8000, take(label, 600, seed)["ax"].to_numpy(np.int16))
    cli("train train --task anomaly --window 64 -o m.json")
    assert cli("evaluate m.json test --json").json["auc"] == 1
    assert cli("train test --task anomaly --window 64 -o m.json --json").json["held_out"]["auc"] == 1


def test_a_dead_sensor_is_unknown_in_python_and_on_the_device(cli):
    long_table(6, 300).to_csv("moves.csv", index=False)
    cli("train moves.csv --unknown --window 64 --hidden 8 --effort quick -o m.json --report r.html")
    assert verdicts(cli, pd.concat([take("wave", 128), take("wave", 192) * 0]))[::8] == ["wave", "unknown"]
    assert cli("bench m.json --board cortex-m0 --data new.csv --no-float-twin --json").json["passed"]
    assert passes_its_self_test(Model.load("m.json"))
