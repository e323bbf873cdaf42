"""How `train` cuts a table when the user does not say."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, load_diabetes, load_digits, load_iris, load_wine

from intnn import IntegerClassifier, estimators
from intnn.errors import InputError
from intnn.train.examples import load
from intnn.train.source import Source

ROWS = 600
SEEDS = range(3)


@pytest.fixture
def split(tmp_path):
    def run(frame, seed=0, header=True, **options):
        frame.to_csv(tmp_path / "t.csv", index=False, header=header)
        return load(Source([tmp_path / "t.csv"], **options), seed)

    return run


def sensors(values, **columns):
    """The last of `columns` is the target."""
    return pd.DataFrame(np.round(values, 4)).add_prefix("a").assign(**columns)


def independent(rng, **columns):
    values = rng.normal(size=(ROWS, 4))
    return sensors(values, **columns, label=np.where(values[:, 0] + values[:, 1] > 0, "up", "down"))


def devices(rng, name, spell, count=30):
    """Each has its own offsets, and a label that is a coin toss."""
    device = rng.permutation(np.arange(ROWS) % count)
    values = rng.normal(size=(count, 4))[device] + rng.normal(0, 0.2, (ROWS, 4))
    return sensors(values, **{name: [*map(spell, device)]}, label=(rng.permutation(count) % 2)[device])


def drifting(rng, noise=0.1, **columns):
    values = rng.normal(size=(ROWS, 4)).cumsum(axis=0) + rng.normal(0, noise, (ROWS, 4))
    return sensors(values, **columns, label=rng.integers(0, 2, ROWS // 10).repeat(10))


def how(table):
    return table.summary["holdout"]["by"]


def names(table):
    return [feature.name for feature in table.training.schema.features]


def held_places(table, frame):
    held = set(map(tuple, table.held_out.inputs[:, :4].tolist()))
    return np.flatnonzero([tuple(row) in held for row in frame.iloc[:, :4].to_numpy(np.float32).tolist()])


@pytest.mark.parametrize("arrange", [np.random.default_rng(0).permutation, np.sort, np.asarray])
def test_equal_rows_stay_on_one_side(split, arrange):
    table = split(independent(np.random.default_rng(0)).iloc[arrange(np.tile(np.arange(100), 4))])
    assert (how(table), len(table.held_out)) == ("copies", 80)
    assert not set(table.training.inputs[:, 0]) & set(table.held_out.inputs[:, 0])
    assert np.unique(table.training.groups, return_counts=True)[1].tolist() == [4] * 80


def test_a_log_that_was_pasted_twice_shares_no_row(split):
    table = split(pd.concat([drifting(np.random.default_rng(0))] * 2))
    assert how(table) == "times"
    assert not set(map(tuple, table.training.inputs.tolist())) & set(map(tuple, table.held_out.inputs.tolist()))


def test_training_sees_all_of_a_truth_table(split):
    switches = np.random.default_rng(0).integers(0, 2, (ROWS, 3))
    assert len(np.unique(split(sensors(switches, parity=switches.sum(axis=1) % 2)).training.inputs, axis=0)) == 8


@pytest.mark.parametrize(
    ("name", "spell"),
    [
        ("subject_id", int),
        ("Patient", "Person {}".format),
        ("deviceID", lambda number: 1000 + 37 * number),
        ("serial no.", "SN-{:05}".format),
        ("run", int),
        ("cow_id", int),
        ("unit", int),
        ("kennung", int),
        ("tester", lambda number: "abcdef"[number % 6] + "uvwxy"[number // 6] + "n"),
        ("badge", "B{}".format),
        ("addr", lambda number: f"a4:cf:12:9b:00:{number:02x}"),
        ("etiqueta", lambda number: 48_000 + 7919 * number % 1000),
    ],
)
def test_an_identifier_groups_the_rows_and_is_no_input(split, name, spell):
    frame = devices(np.random.default_rng(1), name, spell)
    table = split(frame)
    held = table.summary["holdout"]["groups"]
    assert (names(table), len(held)) == (["a0", "a1", "a2", "a3"], 6)
    assert held_places(table, frame).tolist() == np.flatnonzero(frame[name].astype(str).isin(held)).tolist()
    assert all(group in table.notes[-1] for group in held)
    assert len(set(table.training.groups)) == 24


def test_an_identifier_groups_the_rows_without_a_header_and_when_dropped(split):
    frame = devices(np.random.default_rng(2), "subject", int)
    assert split(frame, header=False).summary["holdout"]["column"] == "column 5"
    assert split(frame, drop=["subject"]).summary["holdout"]["column"] == "subject"


def test_recordings_are_held_out_by_the_people_who_made_them(split):
    frame = devices(np.random.default_rng(2), "recording", int)
    frame.insert(0, "group", [f"s{number // 3}" for number in frame.recording])
    table = split(frame)
    assert (table.summary["holdout"]["column"], names(table)) == ("group", ["a0", "a1", "a2", "a3"])


def test_options_overrule_what_is_found(split):
    frame = devices(np.random.default_rng(2), "subject", int)
    assert "subject" in names(split(frame, inputs=["subject"]))
    assert split(frame, at_random=True).training.groups is None
    assert split(frame, holdout=0).training.groups is not None
    with pytest.raises(InputError, match="two different groups"):
        split(frame.assign(subject=1), group="subject")


def test_files_are_groups_if_each_class_has_several(tmp_path):
    rng = np.random.default_rng(0)
    for take in range(10):
        frame = sensors(rng.normal(take, 1, (20, 3)), label="ab"[take % 2])
        frame.to_csv(tmp_path / f"take{take}.csv", index=False)
    table = load(Source([tmp_path]), 0)
    assert (len(table.summary["holdout"]["groups"]), np.bincount(table.held_out.targets).tolist()) == (2, [20, 20])


@pytest.mark.parametrize("seed", SEEDS)
def test_true_categories_and_numeric_sensors_stay(split, seed):
    rng = np.random.default_rng(seed)
    level, species = rng.integers(0, 30, ROWS), rng.integers(0, 3, ROWS)
    frame = sensors(
        rng.normal(size=(ROWS, 3)) + level[:, None] / 5 + species[:, None],
        species=np.array(["oak", "ash", "elm"])[species],
        sensor=rng.integers(0, 40, ROWS),
        battery=rng.integers(60, 100, ROWS),
        device_temp=rng.integers(20, 40, ROWS),
        reaction_time=rng.integers(100, 900, ROWS),
        time=rng.uniform(1, 5, ROWS),
        run=rng.integers(0, 2, ROWS),
        type_id=rng.integers(0, 9, ROWS),
        site=rng.integers(0, 60, ROWS),
        ticks=rng.integers(0, 900, ROWS),
        pid=rng.integers(-50, 50, ROWS),
        q=level,
        label=level > 14,
    )
    table = split(frame)
    assert (names(table), how(table)) == (list(frame)[:-1], "random")


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", ["millis", "Time (s)", "t", "uptime_ms", "c7", None])
def test_a_log_is_held_out_in_long_stretches_and_its_clock_is_no_input(split, name, seed):
    rng = np.random.default_rng(seed)
    frame = drifting(rng, **({name: rng.integers(98, 103, ROWS).cumsum()} if name else {}))
    table = split(frame)
    assert (names(table), how(table)) == (["a0", "a1", "a2", "a3"], "times")
    assert np.count_nonzero(np.diff(held_places(table, frame)) > 1) <= 2
    assert 5 <= len(set(table.training.groups)) <= 10


def test_time_order_is_seen_under_noise_in_one_column_and_through_a_shuffle(split):
    rng = np.random.default_rng(0)
    assert how(split(drifting(rng, noise=6))) == "times"
    assert how(split(drifting(rng).assign(**{f"a{n}": rng.normal(size=ROWS) for n in (1, 2, 3)}))) == "times"
    frame = drifting(rng, millis=np.arange(ROWS) * 20)
    assert held_places(split(frame.sample(frac=1, random_state=0)), frame).min() > 0.7 * ROWS


def test_a_steady_drift_does_not_pass_for_a_sweep_of_its_clock(split):
    rng, seconds = np.random.default_rng(0), np.arange(ROWS) / 8
    values = seconds[:, None] * [0.1, -0.2, 0.05, 0.3] + rng.normal(0, 0.3, (ROWS, 4))
    table = split(sensors(values, q=seconds, label=np.arange(ROWS) // 50 % 2))
    assert (names(table), how(table)) == (["a0", "a1", "a2", "a3"], "times")


def test_classes_logged_one_after_another_each_give_their_end(split):
    frame = drifting(np.random.default_rng(0)).assign(label=np.repeat(["a", "b", "c"], 200))
    assert held_places(split(frame), frame).tolist() == [*range(160, 200), *range(360, 400), *range(560, 600)]


def test_training_sees_both_ends_of_a_ramp(split):
    frame = drifting(np.random.default_rng(0), millis=np.arange(ROWS)).assign(label=np.linspace(20, 80, ROWS))
    table = split(frame)
    assert (how(table), np.ptp(table.training.targets), len(table.held_out)) == ("times", 60, 120)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("keys", [[], ["label"], ["a0"], ["label", "a2"], ["step", "a1"], ["value"]])
def test_independent_rows_are_held_out_at_random_however_they_are_sorted(split, keys, seed):
    rng = np.random.default_rng(seed)
    frame = independent(rng, step=rng.integers(0, 4, ROWS))
    frame["a3"] = 3 * frame.a0 + frame.a3 / 10
    if keys == ["value"]:
        frame = frame.drop(columns="label").assign(value=frame.a0 + frame.a1)
    table = split(frame.sort_values(keys))
    assert (names(table), how(table), table.training.groups) == (list(frame)[:-1], "random", None)


@pytest.mark.parametrize("loader", [load_breast_cancer, load_diabetes, load_digits, load_iris, load_wine])
def test_well_known_tables_keep_every_column(split, loader):
    frame = loader(as_frame=True).frame
    table = split(frame)
    assert (names(table), how(table) in ("random", "copies")) == (list(frame)[:-1], True)


@pytest.mark.parametrize("name", ["adc", "time", "q"])
def test_a_sweep_keeps_its_only_input(split, name):
    steps = np.arange(0, 4000, 8)
    table = split(pd.DataFrame({name: steps, "celsius": np.sqrt(steps + 0.5)}))
    assert (names(table), how(table), table.warnings) == ([name], "random", ())
    assert not any("--drop" in note for note in table.notes)


def test_a_swept_input_stays_beside_others_and_a_row_number_goes(split):
    rng = np.random.default_rng(0)
    swept, other = np.arange(ROWS), rng.normal(size=ROWS)
    assert names(split(pd.DataFrame({"q": swept, "r": other, "s": np.sin(swept / 100) + other / 3}))) == ["q", "r"]
    for name, numbers in ("n", swept), ("n", rng.permutation(ROWS)), ("sample", swept % 300):
        table = split(independent(rng, **{name: numbers}))
        assert (name in names(table), how(table)) == (False, "random")


def test_the_estimators_validate_in_the_same_groups(monkeypatch):
    given = []
    monkeypatch.setattr(estimators, "fit", lambda dataset, options: given.append(dataset))
    frame = drifting(np.random.default_rng(0))
    IntegerClassifier().fit(frame.iloc[:, :-1], frame.label)
    assert np.count_nonzero(np.diff(given[0].groups)) == 9


@pytest.mark.parametrize(
    ("name", "spell"),
    [
        ("ESP32 ID", lambda device: 7 * device),
        ("logger", lambda device: 10_007 + 613 * device**2),
        ("cow", lambda device: f"NL-{37 * device}-B"),
    ],
)
def test_ten_serial_numbers_under_any_name_group_the_rows(split, name, spell):
    table = split(devices(np.random.default_rng(0), name, spell, count=10))
    assert (how(table), name in names(table)) == ("groups", False)


@pytest.mark.parametrize("scale", [1, 1000])
@pytest.mark.parametrize("arrange", [lambda log: log[::-1], lambda log: log.sample(frac=1, random_state=0)])
def test_unix_times_under_any_name_give_the_latest_rows_in_any_order(split, scale, arrange):
    rng = np.random.default_rng(0)
    log = drifting(rng, received=(1_700_000_000 + rng.integers(1, 90, ROWS).cumsum()) * scale)
    table = split(arrange(log))
    assert "received" not in names(table)
    assert held_places(table, log).min() > ROWS / 2


def test_uptime_that_restarts_is_a_clock_and_a_repeated_sweep_is_not(split):
    rng = np.random.default_rng(0)
    passes = np.r_[0:110, 0:300, 0:190] * 50
    log = drifting(rng, up=passes)
    assert "up" not in names(split(log))
    assert "up" not in names(split(log[::-1]))
    assert "up" in names(split(log.assign(label=np.sqrt(passes) + rng.normal(size=ROWS))))


@pytest.mark.parametrize(
    ("copies", "columns", "noise"), [(2, 4, 0.02), (5, 4, 0.02), (5, 40, 0.02), (5, 8, 0.2), (15, 8, 0.2)]
)
def test_near_copies_stay_on_one_side(split, copies, columns, noise):
    rng = np.random.default_rng(0)
    original = rng.permutation(np.arange(ROWS) // copies)
    values = rng.normal(size=(ROWS, columns))[original] + rng.normal(0, noise, (ROWS, columns))
    frame = sensors(values, label=rng.integers(0, 2, ROWS)[original])
    held = held_places(split(frame), frame)
    assert 0.15 < len(held) / ROWS < 0.25
    assert not set(original[held]) & set(np.delete(original, held))


@pytest.mark.parametrize("copies", [5, 15])
def test_most_copies_stay_on_one_side_when_noise_hides_where_they_end(split, copies):
    rng = np.random.default_rng(0)
    original = rng.permutation(np.arange(ROWS) // copies)
    values = rng.normal(size=(ROWS, 8))[original] + rng.normal(0, 0.3, (ROWS, 8))
    frame = sensors(values, label=rng.integers(0, 2, ROWS)[original])
    held = held_places(split(frame), frame)
    assert 0.15 < len(held) / ROWS < 0.25
    assert np.isin(original[held], np.delete(original, held)).mean() < 0.2


@pytest.mark.parametrize(("clusters", "columns"), [(3, 4), (10, 8), (25, 8), (25, 30)])
def test_a_few_clusters_are_no_near_copies(split, clusters, columns):
    rng = np.random.default_rng(0)
    cluster = rng.integers(clusters, size=ROWS)
    values = rng.normal(size=(clusters, columns))[cluster] + rng.normal(0, 0.2, (ROWS, columns))
    assert how(split(sensors(values, label=cluster % 2))) == "random"


@pytest.mark.parametrize("seed", SEEDS)
def test_rows_along_a_curve_and_tight_classes_are_no_near_copies(split, seed):
    rng = np.random.default_rng(seed)
    angle, letter = rng.uniform(0, 5, ROWS), rng.permutation(np.arange(ROWS) % 40)
    curve = sensors(1000 * np.c_[np.sin(angle), np.cos(angle), angle**2], label=angle)
    clusters = rng.normal(size=(40, 4))[letter] + rng.normal(0, 0.02, (ROWS, 4))
    assert how(split(curve)) == how(split(sensors(clusters, label=[f"c{it}" for it in letter]))) == "random"
