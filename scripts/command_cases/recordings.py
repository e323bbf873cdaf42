"""A sensor's recordings: taking them, training on them, and the code for a stream."""

import socket
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property, partial
from threading import Thread
from typing import Any

import intnn
from command_cases.case import Case, Work, command, made_by, peer_program
from command_cases.examples import applying_cases, learning_case
from command_cases.peers import WINDOW, window_features
from tests.recordings import HERTZ, long_table, movement, take

_WINDOWS = f"--window {WINDOW}"
_PEER = "pandas, NumPy, scikit-learn"


@dataclass
class RecordingInputs:
    """Each person makes each movement once, on three channels."""

    people: int
    samples_in_a_take: int

    @property
    def samples(self) -> int:
        return self.people * len(HERTZ) * self.samples_in_a_take

    def __str__(self) -> str:
        return f"{self.samples:,} samples"

    @cached_property
    def csv(self) -> str:
        path = f"recordings{self.samples}.csv"
        long_table(self.people, self.samples_in_a_take).to_csv(path, index=False)
        return path

    @cached_property
    def model_file(self) -> str:
        return made_by(f"train {self.csv} {_WINDOWS} --effort quick --holdout 0", f"stream{self.samples}.json")

    @cached_property
    def peer_file(self) -> str:
        peer_program(f"train {self.csv} stream{self.samples}.joblib")()
        return f"stream{self.samples}.joblib"

    @cached_property
    def stream(self) -> Any:
        return movement("wave", self.samples)


def cases() -> Iterator[Case]:
    small = RecordingInputs(4, 400)
    for recordings in small, RecordingInputs(20, 10_000):
        yield from _cases_of(recordings)
    yield Case("intnn export", "a front end", lambda: command(f"export {small.model_file} --core cortex-m4 -o stream"))
    yield Case("intnn bench", str(small), lambda: command(f"bench {small.model_file} --data {small.csv}"))
    yield from map(_record_case, (500, 20_000))


def _cases_of(recordings: RecordingInputs) -> Iterator[Case]:
    def features() -> Work:
        front_end = intnn.Model.load(recordings.model_file).front_end
        assert front_end
        return partial(front_end.features, recordings.stream)

    yield learning_case(recordings, f"train {_WINDOWS}", "", _PEER, "train")
    yield learning_case(recordings, f"search {_WINDOWS}", "--max-cycles 20000", _PEER, "search")
    yield from applying_cases(recordings, _PEER)
    yield Case(
        "FrontEnd.features", str(recordings), features, "NumPy", lambda: partial(window_features, recordings.stream)
    )


def _record_case(samples: int) -> Case:
    return Case(
        "intnn record",
        f"{samples:,} samples",
        lambda: command(f"record --port {_printing_board()} --label wave --samples {samples} -o takes"),
        "pyserial's readline",
        lambda: peer_program(f"record {_printing_board()} {samples}"),
    )


@cache
def _printing_board() -> str:
    """The URL of a loopback port that prints samples as fast as they are read."""
    listener, lines = socket.create_server(("127.0.0.1", 0)), take("wave").to_csv(header=False, index=False).encode()

    def serve() -> None:
        while True:
            with listener.accept()[0] as connection, suppress(OSError):
                while True:
                    connection.sendall(lines)

    Thread(target=serve, daemon=True).start()
    return f"socket://127.0.0.1:{listener.getsockname()[1]}"
