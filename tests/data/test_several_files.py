"""Folders, and lists of files, as one table."""

import numpy as np
import pytest

from intnn.data.applying import read_examples, read_inputs, read_rows
from intnn.data.training import read_training
from intnn.errors import InputError


def write(folder, names, header="p,q\n"):
    for number, name in enumerate(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(header + "".join(f"{number}.5,{row * 7 % 5}.25\n" for row in range(5)))
    return folder


@pytest.mark.parametrize("header", ["p,q\n", ""])
@pytest.mark.parametrize(
    ("names", "labels"),
    [
        (["idle.csv", "tap.txt"], ["idle", "tap"]),
        (["idle_2.csv", "idle_10.csv", "tap-1.csv"], ["idle", "idle", "tap"]),
        (["idle (2).csv", "idle.csv", "tap.csv"], ["idle", "idle", "tap"]),
        (["idle.3kq1.csv", "tap.01.csv"], ["idle", "tap"]),
        (["idle/take1.csv", "idle/take2.csv", "tap/take1.csv"], ["idle", "idle", "tap"]),
        (["person1/idle.csv", "person1/tap.csv", "person2/idle.csv"], ["idle", "tap", "idle"]),
        (["testing/idle.1.csv", "training/tap.1.csv"], ["idle", "tap"]),
        (["S01_idle.csv", "S01_tap.csv", "S02_idle.csv"], ["idle", "tap", "idle"]),
        (["2025-03-04_12-00-00_idle.csv", "20250305 tap.csv"], ["idle", "tap"]),
        (["fan1.2c8jvl3l.csv", "fan2.1.cbor.1q53q102.csv", "pump1.3kq1aaaa.s1.csv"], ["fan1", "fan2", "pump1"]),
        (["idle/take1/imu.csv", "idle/take2/imu.csv", "tap/take1/imu.csv"], ["idle", "idle", "tap"]),
        (["class0.csv", "class1.csv"], ["class0", "class1"]),
        (["0.csv", "1.csv"], [0, 1]),
    ],
)
def test_names_are_labels_in_training_and_in_scoring(tmp_path, names, labels, header):
    write(tmp_path, names, header)
    for other in "README.txt", ".DS_Store", "photo.png":
        (tmp_path / other).write_text("not a table")
    table = read_training(tmp_path)
    schema = table.dataset.schema
    assert table.files.tolist() == np.repeat(range(len(names)), 5).tolist()
    for dataset in table.dataset, read_examples(tmp_path, schema)[0], read_rows(tmp_path, schema, say=print):
        assert [schema.labels[index] for index in dataset.targets[::5]] == labels
        assert dataset.inputs[::5].tolist() == [[number + 0.5, 0.25] for number in range(len(names))]
    assert np.array_equal(read_inputs(tmp_path, schema), table.dataset.inputs)
    assert schema.labels[read_examples(tmp_path / names[-1], schema)[0].targets[0]] == labels[-1]


def test_files_that_are_only_numbered_keep_their_last_column_as_the_target(tmp_path):
    write(tmp_path, ["day1.csv", "day2.csv"])
    assert read_training(tmp_path).dataset.schema.targets == ("q",)
    assert read_training(tmp_path, targets=["file"]).dataset.schema.labels == ("day1", "day2")


def test_names_that_could_be_the_labels_as_well_are_pointed_out(tmp_path):
    write(tmp_path, ["ann/idle.csv", "ann/tap.csv", "bo/idle.csv", "bo/tap.csv"])
    assert "(idle, tap), pass --target file" in read_training(tmp_path).notes[-1]
    assert read_training(tmp_path, targets=["file"]).dataset.schema.labels == ("idle", "tap")


def test_columns_are_matched_by_name_and_each_file_has_its_own_spelling(tmp_path):
    (tmp_path / "ann.csv").write_text("p,q,sort\n1.5,2,a\n2.5,,b\n3.5,4,b\n")
    (tmp_path / "bo.csv").write_text("Q;P;sort\n6;4,5;a\n")
    table = read_training([tmp_path / "ann.csv", tmp_path / "bo.csv"])
    assert table.dataset.inputs.tolist() == [[1.5, 2], [3.5, 4], [4.5, 6]]
    assert table.dataset.schema.labels == ("a", "b")
    assert table.summary["skipped"][0]["lines"] == [f"{tmp_path / 'ann.csv'}:3"]


@pytest.mark.parametrize(
    ("content", "message"),
    [("p,r\n1.5,2\n", r"odd.csv has the columns p, r, but .*idle.csv has p, q"), ("p,q\nx,2\n", "odd.csv, line 2")],
)
def test_a_fault_names_its_file(tmp_path, content, message):
    (write(tmp_path, ["idle.csv"]) / "odd.csv").write_text(content)
    with pytest.raises(InputError, match=message):
        read_training(tmp_path)


def test_a_file_of_an_unknown_class_is_not_scored(tmp_path):
    schema = read_training(write(tmp_path, ["idle.csv", "tap.csv"])).dataset.schema
    with pytest.raises(InputError, match=r"wave\.csv is not named after any of the model's labels"):
        read_examples(write(tmp_path, ["wave.csv"]), schema)


@pytest.mark.parametrize(("rows", "is_suggested"), [(5, False), (60, True)])
def test_long_files_that_are_named_for_classes_suggest_a_window(tmp_path, rows, is_suggested):
    for name in "idle", "tap":
        np.savetxt(tmp_path / f"{name}.csv", np.random.default_rng(0).normal(size=(rows, 2)), delimiter=",")
    assert any("--window" in note for note in read_training(tmp_path).notes) == is_suggested
