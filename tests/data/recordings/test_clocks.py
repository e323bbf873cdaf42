"""What the samples' times say: where a recording ends, and its rate."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from intnn.errors import InputError
from tests.data.recordings.reading import read, read_frame, timed
from tests.recordings import movement, take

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
