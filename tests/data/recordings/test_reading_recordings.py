"""Recordings as people have them."""

import bz2
import gzip
import json
import lzma
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.io import wavfile

from intnn.data.reading import read_table
from intnn.data.recordings.reading import read_recordings
from intnn.data.recordings.roles import ColumnChoices
from intnn.errors import InputError
from tests.recordings import HERTZ, long_table, movement, take


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(paths="t.csv", **choices):
    return read_recordings(paths, ColumnChoices(**choices))


def read_frame(frame, **choices):
    frame.to_csv("t.csv", index=False)
    return read(**choices)


def labels_of(recordings):
    return [recordings.schema.labels[index] for index in recordings.targets[recordings.bounds[:-1]]]


def timed(times, name="millis"):
    return take("wave", len(times)).assign(label=np.arange(len(times)) // 50 % 2, **{name: times})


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


STEPS = np.r_[np.arange(300), 400 + np.arange(200), np.arange(250)]  # a jump forward, and then a reset


@pytest.mark.parametrize(
    ("name", "times"),
    [
        ("millis", 20 * STEPS),
        ("timestamp", 20 * STEPS),
        ("time", STEPS / 50),
        ("Time (s)", STEPS / 50),
        ("t_us", 20_000 * STEPS),
        ("timestamp", 1.7e12 + 20 * STEPS),
        ("when", pd.Timestamp("2026-03-04") + pd.to_timedelta(20 * STEPS, "ms")),
        ("SampleTimeFine", 20_000 * STEPS),
        ("Messzeit [s]", STEPS / 50),
        ("when", (pd.Timestamp("2026-03-04") + pd.to_timedelta(20 * STEPS, "ms")).strftime("%m/%d/%Y %H:%M:%S.%f")),
        ("when", (pd.Timestamp("2026-03-04") + pd.to_timedelta(20 * STEPS, "ms")).strftime("%H:%M:%S.%f")),
        ("millis", 20 * STEPS + np.random.default_rng(0).integers(-6, 7, 750)),
    ],
)
def test_a_jump_in_time_ends_a_recording(name, times):
    recordings = read_frame(timed(times, name)[[name, "ax", "ay", "az", "label"]])
    assert recordings.lengths.tolist() == [300, 200, 250]
    assert recordings.rate == pytest.approx(50, 0.01)
    assert recordings.schema.input_names == ("ax", "ay", "az")
    assert not recordings.warnings


@pytest.mark.parametrize(
    ("name", "times", "rate"),
    [
        ("seq", STEPS[:300] % 16, None),
        ("sample", (STEPS[:300] + 7) % 256, None),
        ("millis", (62_000 + 20 * STEPS[:300]) % 2**16, 50),
        ("millis", (62_000 + 20 * STEPS[:300]) % 2**16 - 2**15, 50),
        ("micros", (20_000 * (STEPS[:300] - 100)) % 2**32, 50),
        ("when", (pd.Timestamp("23:59:57") + pd.to_timedelta(20 * STEPS[:300], "ms")).strftime("%H:%M:%S.%f"), 50),
    ],
)
def test_a_clock_that_wraps_round_does_not_end_a_recording(name, times, rate):
    recordings = read_frame(timed(times, name))
    assert (len(recordings), recordings.rate) == (1, pytest.approx(rate))
    assert recordings.schema.input_names == ("ax", "ay", "az")


@pytest.mark.parametrize(
    ("name", "length", "step"), [("sample", 128, 1), ("seq", 100, 1), ("timestamp", 128, 16), ("time", 800, 0.02)]
)
def test_a_count_that_starts_again_with_each_take_ends_it(name, length, step):
    assert read_frame(timed(np.arange(3 * length) % length * step, name)).lengths.tolist() == [length] * 3


def stamped(rate, per_second, decimals, name="timestamp"):
    return read_frame(timed((np.arange(1000) * per_second / rate).round(decimals), name))


@pytest.mark.parametrize(("per_second", "decimals"), [(1, 6), (1e3, 0), (1e3, 3), (1e6, 0)])
def test_a_timestamp_gives_the_right_rate_or_lists_it_among_the_possible_ones(per_second, decimals):
    for rate in 1, 8, 12.5, 26, 52, 62.5, 104, 416, 833, 952, 1666, 1 / 0.15, 4000, 6667, 16_000:
        recordings = stamped(rate, per_second, decimals)
        assert (len(recordings), recordings.warnings) == (1, ())
        assert recordings.rate == pytest.approx(rate, 0.01) or (recordings.rate is None and not 50 < rate < 900)
        assert pytest.approx(rate, 0.01) in recordings.possible_rates


@pytest.mark.parametrize("rate", [12.5, 26, 1666, 6667, 44_100])
def test_a_sensors_own_rate_shows_edge_impulses_milliseconds(rate):
    assert stamped(rate, 1e3, 3).rate == pytest.approx(rate, 0.001)


def test_a_rate_in_doubt_is_not_stated_until_a_name_or_the_monitors_stamps_settle_it():
    assert "could be 0.5 Hz or 500 Hz" in stamped(0.5, 1e3, 0).describe()[2]
    assert stamped(0.5, 1e3, 0, "time_ms").rate == 0.5
    lines = [f"14:02:{n / 21:06.3f} -> time:{n * 50},ax:{n * 7 % 11},label:{n // 50 % 2}\n" for n in range(200)]
    Path("t.csv").write_text("".join(lines))
    assert read().rate == pytest.approx(20)


def test_a_phones_uptime_in_nanoseconds_is_no_date():
    assert read_frame(timed(1.5e15 + 1e7 * np.arange(200), "timestamp")).rate == pytest.approx(100)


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


def test_a_clock_of_whole_seconds_gives_the_rate():
    recordings = read_frame(timed(1.7e9 + np.arange(2000) // 50, "timestamp"))
    assert (len(recordings), recordings.rate) == (1, 50)


@pytest.mark.parametrize("seconds", [1, 60, 900])
def test_unix_time_gives_a_slow_rate(seconds):
    assert read_frame(timed(1_700_000_000 + seconds * np.arange(200), "time")).rate == pytest.approx(1 / seconds)


def test_stamps_that_are_a_little_out_of_order_are_still_a_clock():
    recordings = read_frame(timed(np.arange(2000) / 50 + np.random.default_rng(0).normal(0, 0.015, 2000), "time"))
    assert (len(recordings), recordings.schema.input_names) == (1, ("ax", "ay", "az"))


@pytest.mark.parametrize(("name", "is_channel"), [("n", False), ("Unnamed: 0", False), ("position", True)])
def test_a_column_that_counts_the_samples_is_no_channel_unless_it_is_named_as_a_quantity(name, is_channel):
    assert (name in read_frame(timed(np.arange(200), name)).schema.input_names) == is_channel
    assert name in read(inputs=[name]).schema.input_names


def test_a_counter_leaves_the_rate_to_the_monitors_stamps():
    lines = [f"14:02:{n / 50:06.3f} -> n:{n},ax:{n * 7 % 11},label:{n // 50 % 2}\n" for n in range(200)]
    Path("t.csv").write_text("".join(lines))
    assert (read().schema.input_names, read().rate) == (("ax",), pytest.approx(50))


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


@pytest.mark.parametrize(
    ("clocks", "rate"),
    [
        ({"HostTimestamp (ms)": np.arange(200) // 3 * 30, "NodeTimestamp": np.arange(200) * 5 // 4}, 100),
        ({"time (min)": np.arange(200) / 6000}, 100),
        ({"ticks": np.arange(200) * 2}, None),
        ({"time": np.full(200, 1.72822e18)}, None),
    ],
)
def test_a_loggers_clocks_are_no_channels_and_give_no_wrong_rate(clocks, rate):
    recordings = read_frame(take("wave").assign(**clocks, label=np.arange(200) // 50 % 2))
    assert (recordings.schema.input_names, recordings.rate) == (("ax", "ay", "az"), pytest.approx(rate))


def test_a_first_column_with_no_name_is_a_clock_only_if_it_rises():
    timed(20 * STEPS)[["millis", "ax", "ay", "label"]].to_csv("t.csv", index=False, header=False)
    assert (len(read()), len(read().schema.features)) == (3, 2)
    timed(20 * STEPS)[["ax", "ay", "label"]].to_csv("t.csv", index=False, header=False)
    assert (len(read()), len(read().schema.features)) == (1, 2)


@pytest.mark.parametrize(
    ("times", "warning"),
    [
        (20 * np.delete(np.arange(500), [100, 101, 300]), "3 samples missing"),
        (np.r_[20 * np.arange(400), 8000 + 40 * np.arange(150)], "usually at 50 Hz, but at 25 Hz"),
    ],
)
def test_an_uneven_rate_is_said(times, warning):
    recordings = read_frame(timed(times))
    assert len(recordings) == 1
    assert warning in recordings.warnings[0]


def test_files_that_differ_are_refused_by_name():
    Path("d").mkdir()
    take("wave").assign(millis=20 * np.arange(200)).to_csv("d/wave.csv", index=False)
    take("shake").assign(millis=10 * np.arange(200)).to_csv("d/shake.csv", index=False)
    with pytest.raises(InputError, match=r"wave.csv is sampled at 50 Hz by millis, but d.shake.csv at 100 Hz"):
        read("d")
    assert read("d", drop=["millis"]).rate is None
    take("shake").to_csv("d/shake.csv", index=False)
    with pytest.raises(InputError, match="need the same columns"):
        read("d")


def test_a_clock_that_runs_backwards_is_refused():
    with pytest.raises(InputError, match="oldest sample first"):
        read_frame(timed(-20 * np.arange(200)))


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


@pytest.mark.parametrize("stamp", ["14:02:{:06.3f} -> ", "[{:10.3f} s] ", "I ({ms}) imu: ", "{ms}: "])
def test_a_logs_stamps_give_its_rate_and_a_reset_ends_a_recording(stamp):
    for label in "wave", "shake":
        lines = [
            stamp.format(index / 50, ms=20 * index) + "ax:{:.0f},ay:{:.0f},az:{:.0f}".format(*sample)
            for index, sample in enumerate(movement(label, 300))
        ]
        lines[120:120] = ["rst:0x1 (POWERON_RESET)", "IMU ready"]
        lines.insert(50, "battery is fine")
        Path(f"{label}.log").write_text("\n".join(lines) + "\n")
    recordings = read(".")
    assert recordings.lengths.tolist() == [120, 180] * 2
    assert recordings.rate == pytest.approx(50)


def test_empty_lines_end_takes_only_if_those_are_of_one_length():
    header, *rows = take("wave", 120).assign(label=[0, 1] * 60).to_csv(index=False).splitlines()
    for blanks, lengths in ((29, 59, 89), [30] * 4), ((3, 50, 70), [120]):
        Path("t.csv").write_text("\n".join([header, *(row + "\n" * (at in blanks) for at, row in enumerate(rows))]))
        assert read().lengths.tolist() == lengths


def test_sounds_of_any_depth_come_on_one_scale():
    sound = 256 * np.random.default_rng(0).integers(-128, 128, 500)
    forms = [
        sound.astype(np.int16),
        (sound << 16).astype(np.int32),
        np.float32(sound / 2**15),
        np.uint8(sound // 256 + 128),
    ]
    for number, form in enumerate(forms):
        wavfile.write(f"{'yes' if number % 2 else 'no'}_{number}.wav", 8000, form)
    Path("metadata.csv").write_text("file,speaker\nno_0.wav,a\n")
    recordings = read(".")
    assert (recordings.rate, labels_of(recordings)) == (8000, ["no", "no", "yes", "yes"])
    assert (recordings.samples.reshape(4, -1) == sound).all()


@pytest.mark.parametrize(
    ("rate", "shape", "message"), [(8700, 90, "at 8700 Hz"), (8000, (90, 2), "2 channels"), (8000, 0, "no sound")]
)
def test_sounds_that_differ_are_refused(rate, shape, message):
    wavfile.write("no.wav", 8000, np.ones(90, np.int16))
    wavfile.write("yes.wav", rate, np.ones(shape, np.int16))
    with pytest.raises(InputError, match=message):
        read(".")
    with pytest.raises(InputError, match="--window"):
        read_table("no.wav")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda content: content[:30], "cut short"),
        (lambda content: content[:4] + bytes(4) + content[8:], "header is unfinished"),
        (lambda content: content + bytes(2**17), "header is unfinished"),
        (lambda content: content[:20] + b"\x07" + content[21:], "MULAW.*save it as uncompressed PCM"),
    ],
)
def test_a_sound_that_cannot_be_read_is_refused_with_the_cause(damage, message):
    wavfile.write("no.wav", 8000, np.ones(90, np.int16))
    Path("yes.wav").write_bytes(damage(Path("no.wav").read_bytes()))
    with pytest.raises(InputError, match=message):
        read(".")
