"""`record`, on real pyserial ports."""

import os
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from intnn.data.recordings.reading import read_recordings
from intnn.data.recordings.roles import ColumnChoices
from intnn.recorder.lines import LineSplitter, LineTally, ReceivedLine
from intnn.report.trace import status_line, trace_lines
from tests.recordings import HERTZ, movement

RESET = b"\x00\xfe\xf8\x1c\r\nrst:0x1 (POWERON_RESET),boot:0x13\r\nIMU ready\r\nax,ay,az\r\n"


def printed(samples, form=b"%d,%d,%d\r\n"):
    return b"".join(form % tuple(sample) for sample in samples.tolist())


@contextmanager
def board(output, folder="takes"):
    """It prints this once a take's file is open, and then its cable is pulled."""

    def serve():
        with listener.accept()[0] as client:
            wait_for(lambda: set(Path(folder).glob("*/*.log")) - earlier)
            client.sendall(output)

    earlier = set(Path(folder).glob("*/*.log"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=serve, daemon=True)
        thread.start()
        yield f"socket://127.0.0.1:{listener.getsockname()[1]}"
        thread.join()


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def record(cli, label, output, *options):
    with board(output) as url:
        return cli("record -o takes --port", url, "--label", label, *options)


def noisy_capture(label, seed):
    """It starts and ends in the middle of a line, and has a burst of noise, a changed byte and a reset."""
    first, second, third = np.split(movement(label, 450, seed), 3)
    return (
        b"7,1003\r\n"
        + printed(first)
        + b"12,\xff4,99\r\n"
        + printed(second)
        + b"-31,2"
        + RESET
        + printed(third)
        + b"5,1"
    )


def test_noisy_takes_are_recorded_and_trained_on_and_the_model_is_benched(cli):
    for label in HERTZ:
        for seed in range(3):
            assert record(cli, label, noisy_capture(label, seed)).status == 0
    recordings = read_recordings("takes", ColumnChoices())
    assert recordings.schema.input_names == ("ax", "ay", "az")
    assert recordings.lengths.tolist() == [300, 150] * 9
    assert (
        recordings.samples == np.concatenate([movement(label, 450, seed) for label in HERTZ for seed in range(3)])
    ).all()

    report = cli("train takes --window 50 --rate 50 -o m.json --effort quick --threads 1 --json").json
    assert report["held_out"]["accuracy"] > 0.95
    benched = cli("bench m.json --data takes --board virtual:microbit --vectors 12 --min-accuracy 90% --json")
    [run] = benched.json["runs"]
    assert (benched.status, run["mismatches"]) == (0, 0)
    assert run["stream"]["decision"]["median"] > run["integer"]["median"]


def test_a_take_never_replaces_another_and_labels_stay_as_typed(cli):
    samples = movement("wave", 40)
    for label in "speed1", "speed2", "speed1":
        record(cli, label, printed(samples, b"\x1b[0;32mI (90) imu: ax=%.1f ay=%.1f az=%.1f\x1b[0m\n"))
    assert sorted(path.name for path in Path("takes/speed1").iterdir()) == ["take-001.csv", "take-002.csv"]
    recordings = read_recordings("takes", ColumnChoices())
    assert (recordings.schema.labels, recordings.schema.input_names) == (("speed1", "speed2"), ("ax", "ay", "az"))
    assert (recordings[2] == samples).all()
    assert "only one label" in cli("train takes/speed1 --window 8 -o m.json").err


def test_a_take_of_a_given_length_stops_there_or_fails_with_what_it_has(cli):
    assert record(cli, "wave", printed(movement("wave", 90)), "--samples", 50).status == 0
    cut_short = record(cli, "shake", printed(movement("shake", 30)), "--samples", 50)
    assert (cut_short.status, "take-001.csv" in cut_short.err) == (3, True)
    assert read_recordings("takes", ColumnChoices()).lengths.tolist() == [30, 50]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
@pytest.mark.parametrize(("stop", "suffix"), [(signal.SIGINT, "csv"), (signal.SIGTERM, "csv"), (9, "log")])
def test_nothing_is_lost_when_the_command_is_stopped(cli, stop, suffix):
    record(cli, "shake", printed(movement("shake", 30)))
    samples, log = movement("wave", 120), Path("takes/wave/take-001.log")
    device, port = os.openpty()
    command = [sys.executable, "-m", "intnn", "record", "--port", os.ttyname(port), "--label", "wave", "-o", "takes"]
    with subprocess.Popen(command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as process:
        wait_for(log.exists)
        os.write(device, printed(samples))
        wait_for(lambda: log.read_bytes().count(b"\n") == len(samples))
        process.send_signal(stop)
    os.close(device)
    os.close(port)
    assert (process.returncode == 0) == (stop == signal.SIGINT)
    assert list(log.parent.iterdir()) == [log.with_suffix(f".{suffix}")]
    assert (read_recordings("takes", ColumnChoices())[1] == samples).all()


def test_a_wrong_baud_rate_is_explained_and_leaves_no_take(cli):
    result = record(cli, "wave", np.random.default_rng(0).bytes(5000))
    assert (result.status, "check --baud" in result.err) == (2, True)
    assert [path.name for path in Path("takes/wave").iterdir()] == ["take-001.raw"]
    assert "nothing came" in record(cli, "idle", b"").err
    assert not Path("takes/idle").exists()


@pytest.mark.parametrize("label", ["../up", "a/b", ".hidden", "readme", "", "end."])
def test_a_label_must_suit_a_folder(cli, label):
    assert "will not do" in cli("record --port loop:// -o takes --label", label).err
    assert not list(Path().iterdir())


@given(end=st.sampled_from([b"\n", b"\r\n", b"\r", b"\n\r"]), cuts=st.lists(st.integers(0, 60)))
def test_lines_do_not_depend_on_how_the_bytes_arrive(end, cuts):
    lines, splitter = [b"%d,%d" % (number, -number) for number in range(12)], LineSplitter()
    data, edges = end.join([*lines, b""]), [0, *sorted(cuts), None]
    assert [line for part in map(slice, edges, edges[1:]) for line in splitter.split(data[part])] == lines


def test_the_live_view_has_the_rate_and_a_trace_of_each_channel():
    tally = LineTally()
    for index, content in enumerate([b"boot 1", *(b"%d,5" % value for value in range(8))]):
        tally.add(ReceivedLine(index / 50, content))
    assert status_line(tally) == "8 samples at 50.0 Hz, and 1 other line"
    assert [line.split() for line in trace_lines(tally)] == [["1", "▁▂▃▄▅▆▇█", "7"], ["2", "▁" * 8, "5"]]
