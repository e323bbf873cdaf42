"""The files, channels and labels of recordings as people have them."""

import bz2
import gzip
import json
import lzma
from pathlib import Path

import numpy as np
import pytest
from scipy.io import wavfile

from intnn.data.reading import read_table
from intnn.errors import InputError
from tests.data.recordings.reading import labels_of, read, read_frame, timed
from tests.recordings import HERTZ, long_table, movement, take


def test_identifiers_divide_a_long_table_and_are_no_channels():
    frame = long_table()
    recordings = read_frame(frame)
    assert recordings.schema.input_names == ("ax", "ay", "az")
    assert recordings.names == list(dict.fromkeys(frame.run))
    assert labels_of(recordings) == [*HERTZ] * 4
    assert (recordings.samples == frame[["ax", "ay", "az"]]).all(axis=None)
    assert {grouping.name: len(grouping.names) for grouping in recordings.groupings} == {"run": 12, "person": 4}


def test_a_column_with_any_name_can_name_the_recordings():
    frame = take("wave").assign(label=[0, 1] * 100, part=np.arange(200) // 50)
    assert read_frame(frame).schema.input_names == ("ax", "ay", "az", "part")
    assert read(recording="part").names == ["0", "1", "2", "3"]


def test_devices_that_were_logged_in_turn_are_parted():
    frame = long_table(2).query("person == 'p0'").drop(columns="person")
    recordings = read_frame(frame.iloc[np.arange(600).reshape(3, 200).T.ravel()])
    assert (recordings.samples == frame[["ax", "ay", "az"]]).all(axis=None)


@pytest.mark.parametrize("module", [gzip, bz2, lzma])
def test_a_compressed_table_is_read_as_the_plain_one(module):
    plain = read_frame(long_table())
    packed = module.compress(Path("t.csv").read_bytes())
    Path("packed").write_bytes(packed)
    assert (read("packed").samples == plain.samples).all()
    Path("packed").write_bytes(packed[:-40])
    with pytest.raises(InputError, match="damaged or cut short"):
        read("packed")


def test_what_is_unpacked_counts_against_the_limit(monkeypatch):
    monkeypatch.setattr("intnn.data.limits.FILE_BYTES", 2**20)
    Path("t.csv.gz").write_bytes(gzip.compress(b"1,2\n" * 2**20))
    with pytest.raises(InputError, match="unpacked, is larger"):
        read_table("t.csv.gz")


@pytest.mark.parametrize(
    ("place", "values", "is_subject"),
    [
        (0, np.repeat([33, 17, 20], 200), True),
        (3, np.repeat([1, 2, 1], 200), True),
        (0, np.repeat([1, 2, 3, 4], 150), True),
        (3, np.repeat([21, 22, 23, 24], 150), False),  # a temperature, which changes in the middle of a class
        (0, np.repeat([21, 22, 21, 22], [290, 2, 3, 305]), False),
        (0, np.repeat([900, 1500] * 3, 100), False),  # a speed, which tells the classes apart
        (0, np.repeat([0, 1, 0], 200), False),
    ],
)
def test_a_column_of_subjects_is_known_without_a_header(place, values, is_subject):
    frame = take("wave", 600).assign(label=np.repeat(["walk", "sit"] * 3, 100))
    frame.insert(place, "subject", values)
    frame.to_csv("t.csv", index=False, header=False)
    name = f"column {place + 1}"
    assert (name not in read().schema.input_names) == is_subject == (read().schema.dividers == (name,))
    assert name in read(inputs=[name]).schema.input_names


def write_takes(*names):
    for name in names:
        Path("d", name).parent.mkdir(parents=True, exist_ok=True)
        take(next((label for label in HERTZ if label in name), "wave")).to_csv(Path("d", name), index=False)


@pytest.mark.parametrize(
    ("form", "label", "person"),
    [("{}_{}.csv", "prefix", "suffix"), ("{1}-{0}-2.csv", "suffix", "prefix"), ("{} {}/1.csv", "prefix", "suffix")],
)
def test_names_of_a_class_and_a_person_are_refused_until_the_label_is_chosen(form, label, person):
    write_takes(*(form.format(*parts) for parts in [("sit_down", "al"), ("sit_down", "bob"), ("walk", "al")]))
    with pytest.raises(InputError, match=f"--target {label} for sit_down, walk;"):
        read("d")
    recordings = read("d", targets=[label], group=person)
    assert recordings.schema.labels == ("sit_down", "walk")
    assert {grouping.name: grouping.names for grouping in recordings.groupings}[person] == ["al", "bob"]
    assert len(read("d", targets=["label"]).schema.labels) == 3


@pytest.mark.parametrize(
    "names",
    [
        ("swipe_left.csv", "swipe_right.csv", "tilt_left.csv"),
        ("fault_inner.csv", "fault_outer.csv", "no_fault.csv"),
        ("a_b/take-001.csv", "a_c/take-001.csv", "d_b/take-001.csv"),
    ],
)
def test_other_names_of_two_words_are_whole_labels(names):
    write_takes(*names)
    assert len(read("d").schema.labels) == 3


def test_the_other_part_of_the_names_is_held_out_and_a_new_person_is_scored(cli):
    write_takes(*(f"{label}_{person}.csv" for label in HERTZ for person in ("al", "bob", "cy", "di")))
    assert "--target prefix for circle, shake, wave" in cli("train d -o m.json").err
    result = cli("train d --target prefix --window 40 --effort quick -o m.json")
    assert "by suffix" in result.err + result.out
    Path("d/wave_al.csv").rename("wave_eve_1.csv")
    assert cli("evaluate m.json wave_eve_1.csv --json").json["accuracy"] > 0.8


def write_class_folders(**columns):
    for label in HERTZ:
        Path("d", label).mkdir(parents=True)
        for number in 1, 2:
            take(label).assign(**columns).to_csv(f"d/{label}/{number}.csv", index=False)


@pytest.mark.parametrize("form", ["{:02}:{:02}.0", "2026-03-04T10.{:02}.{:02}.000"])
def test_times_in_a_strange_spelling_are_no_labels(form):
    write_class_folders(taken=[form.format(*divmod(n, 60)) for n in range(200)])
    assert read("d").schema.labels == (*HERTZ,)


@pytest.mark.parametrize("flags", [["OK"] * 198 + ["OVF"] * 2, [0] * 150 + [1] * 50])
def test_a_flag_does_not_silently_take_the_place_of_the_folders_names(flags):
    write_class_folders(flag=flags)
    with pytest.raises(InputError, match=r"could be in the column flag .* or be the names circle, shake, wave"):
        read("d")
    assert read("d", targets=["label"]).schema.labels == (*HERTZ,)
    assert len(read("d", targets=["flag"]).schema.labels) == 2


def test_occasional_remarks_are_not_taken_for_the_labels():
    frame = take("wave").assign(state=np.repeat(["a", "b"], 100), note=["bump", "door"] + [""] * 198)
    assert read_frame(frame).schema.targets == ("state",)


def test_numbered_classes_before_the_axes_do_not_make_a_regression_of_the_last_axis():
    with pytest.raises(InputError, match="could be act, which looks like classes, or az"):
        read_frame(take("wave").assign(act=np.arange(200) // 50)[["act", "ax", "ay", "az"]])


@pytest.mark.parametrize(("name", "kinds"), [("sensor", ["acc", "gyro"]), ("type", ["A", "G"])])
def test_rows_of_different_sensors_are_not_mixed_into_one_stream(name, kinds):
    with pytest.raises(InputError, match=f"rows of different kinds, by {name}"):
        read_frame(timed(np.arange(200) // 2 * 20).assign(**{name: kinds * 100}))
    assert len(read(recording=name)) == 2


def test_takes_in_a_form_that_is_not_read_are_not_passed_over():
    write_class_folders()
    Path("d/wave/3.cbor").touch()
    with pytest.raises(InputError, match=r"3\.cbor cannot be read"):
        read("d")
    for name in "no", "yes":
        wavfile.write(f"d/{name}.wav", 8000, np.ones(90, np.int16))
    Path("d/yes.flac").touch()
    assert read("d").schema.labels == ("no", "yes")
    Path("d/maybe.flac").touch()
    with pytest.raises(InputError, match=r"maybe\.flac cannot be read"):
        read("d")


def test_a_phones_folder_gives_one_sensors_samples_and_two_sensors_are_not_mixed():
    for label in HERTZ:
        Path("d", label, "meta").mkdir(parents=True)
        take(label).to_csv(f"d/{label}/Accelerometer.csv", index=False)
        for notes in "Annotation.csv", "Metadata.csv", "meta/device.csv":
            Path("d", label, notes).touch()
    assert labels_of(read("d")) == [*HERTZ]
    take("wave").to_csv("d/wave/Gyroscope.csv", index=False)
    with pytest.raises(InputError, match=r"a file for each sensor \(Accelerometer.csv, Gyroscope.csv\)"):
        read("d")


def test_a_class_whose_samples_all_lack_a_channel_is_refused_with_that_cause():
    frame = long_table()
    with pytest.raises(InputError, match="every row of class 'wave' has a gap in az"):
        read_frame(frame.assign(az=frame.az.mask((frame == "wave").any(axis=1))))


def test_one_lost_sample_is_skipped_and_many_end_the_recording():
    frame = take("wave").assign(label=[0, 1] * 100)
    frame.loc[[20, *range(100, 110)], "ay"] = np.nan
    recordings = read_frame(frame)
    assert (recordings.lengths.tolist(), recordings.skipped) == ([99, 90], 11)


@pytest.mark.parametrize("name", ["{label}/{number}.csv", "{label}_{number}.csv", "{label}.k{number}x.csv.gz"])
def test_a_folder_has_a_file_for_each_take(name):
    for label in HERTZ:
        for number in 1, 2:
            path = Path("d", name.format(label=label, number=number))
            path.parent.mkdir(parents=True, exist_ok=True)
            take(label, 100 * number).to_csv(path, index=False)
    recordings = read("d")
    assert labels_of(recordings) == ["circle", "circle", "shake", "shake", "wave", "wave"]
    assert recordings.lengths.tolist() == [100, 200] * 3


def test_edge_impulses_json_states_its_rate():
    for label in HERTZ:
        sensors = [{"name": name, "units": "m/s2"} for name in ("accX", "accY", "accZ")]
        payload = {"interval_ms": 16, "sensors": sensors, "values": (movement(label, 90) / 100).tolist()}
        Path(f"{label}.1a2b.json").write_text(json.dumps({"protected": {"ver": "v1"}, "payload": payload}))
    recordings = read(".")
    assert (recordings.rate, labels_of(recordings)) == (62.5, [*HERTZ])
    assert recordings.schema.input_names == ("accX", "accY", "accZ")


def test_empty_lines_end_takes_only_if_those_are_of_one_length():
    header, *rows = take("wave", 120).assign(label=[0, 1] * 60).to_csv(index=False).splitlines()
    for blanks, lengths in ((29, 59, 89), [30] * 4), ((3, 50, 70), [120]):
        Path("t.csv").write_text("\n".join([header, *(row + "\n" * (at in blanks) for at, row in enumerate(rows))]))
        assert read().lengths.tolist() == lengths
