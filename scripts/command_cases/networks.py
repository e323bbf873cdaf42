"""Dense networks with random weights: their files, their code, and benching them."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property, partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from sklearn.neural_network import MLPRegressor

import intnn
from command_cases.case import Case, Work, cached, command, uncached
from intnn.bench.firmware import FirmwareOptions, build_firmware
from intnn.targets.options import Options
from intnn.targets.start import identify, restore, start
from intnn.testing.virtual.board import Desk, VirtualBoard

_ATTACHED = "nrf52840-dk"
_BOARDS = ("cortex-m0", "cortex-m4", "stm32f103", "rp2040")


@dataclass
class DenseInputs:
    shape: tuple[int, ...]
    seed: int = 0

    def __str__(self) -> str:
        return "-".join(map(str, self.shape))

    @cached_property
    def sample(self) -> Any:
        return np.random.default_rng(self.seed).random((200, self.shape[0]))

    @cached_property
    def build(self) -> "partial[intnn.Model]":
        rng = np.random.default_rng(self.seed)
        weights = [rng.integers(-7, 8, (outputs, inputs)) for inputs, outputs in pairwise(self.shape)]
        biases = [rng.integers(-7, 8, outputs) for outputs in self.shape[1:]]
        activations: Any = ["relu", "linear"]
        return partial(intnn.Model.from_weights, weights, biases, activations, sample=self.sample, activation_bits=8)

    @cached_property
    def file(self) -> str:
        self.build().save(path := f"{self}-{self.seed}.json")
        return path

    @cached_property
    def peer(self) -> Any:
        _, hidden, outputs = self.shape
        return MLPRegressor(hidden_layer_sizes=hidden, max_iter=1).fit(self.sample, self.sample[:, :outputs])

    @cached_property
    def rival(self) -> str:
        """The same network in portable C stands for a user's own."""
        command(f"export {self.file} --name mine -o mine-{self}")()
        return f"mine-{self}/mine.c:mine_infer"


def cases() -> Iterator[Case]:
    small = DenseInputs((30, 10, 2))
    for network in small, DenseInputs((784, 64, 10)):
        yield from _functions(network)
        yield from _commands(network)
    for count in (2, 4):
        yield Case("intnn bench", f"{count} models on {count} boards", partial(_bench_grid, small.shape, count))
    yield Case("intnn bench", "4 models on 4 boards, not cached", partial(_bench_grid, small.shape, 4, cached=False))
    yield Case("intnn restore", "a blank chip", lambda: command(f"restore --board virtual:{_ATTACHED}"))
    for count in (2, 365):
        yield Case("intnn compare", f"{count} results", partial(_compare, small, count, ""))
        yield Case("intnn compare --report", f"{count} results", partial(_compare, small, count, "--report page.html"))


def _functions(network: DenseInputs) -> Iterator[Case]:
    shown = str(network)
    yield Case("Model.from_weights", shown, lambda: network.build)
    yield Case(
        "Model.save",
        shown,
        lambda: partial(network.build().save, "out.json"),
        "joblib",
        lambda: partial(joblib.dump, network.peer, "out.joblib"),
    )
    yield Case(
        "Model.load",
        shown,
        lambda: partial(intnn.Model.load, network.file),
        "joblib",
        lambda: partial(joblib.load, *joblib.dump(network.peer, "out.joblib")),
    )
    yield Case("start, restore", shown, partial(_flash_and_restore, network))


def _commands(network: DenseInputs) -> Iterator[Case]:
    shown, benching = str(network), "--board cortex-m4 --vectors 1000"
    yield Case("intnn inspect", shown, lambda: command(f"inspect {network.file} --core cortex-m4"))
    yield Case("intnn export", shown, lambda: command(f"export {network.file} --core cortex-m4 -o exported"))
    yield Case("intnn flash", shown, lambda: command(f"flash {network.file} --board virtual:{_ATTACHED}"))
    yield Case("intnn bench", shown, lambda: cached(f"bench {network.file} {benching}"))
    yield Case(
        "intnn bench --against", shown, lambda: cached(f"bench {network.file} {benching} --against {network.rival}")
    )


def _flash_and_restore(network: DenseInputs) -> Work:
    """The command gets a new virtual chip each time, so only Python can have something to put back."""
    desk, image = (
        Desk(VirtualBoard(_ATTACHED)),
        build_firmware(network.build(), identify(_ATTACHED), FirmwareOptions()).image,
    )

    def run() -> None:
        with start(image, Options(leave=True), usb=desk):
            pass
        restore(image.board, usb=desk)

    return run


def _bench_grid(shape: tuple[int, ...], count: int, cached: bool = True) -> Work:
    files = " ".join(DenseInputs(shape, seed).file for seed in range(count))
    line = f"bench {files} {' '.join(f'--board {board}' for board in _BOARDS[:count])}"
    if not cached:
        return uncached(line)
    command(line)()
    return command(line)


def _compare(network: DenseInputs, count: int, options: str) -> Work:
    """One result on two boards, as if it had been saved again each day."""
    cached(f"bench {network.file} --save result.json")()
    result, paths = json.loads(Path("result.json").read_text()), [Path(f"day{day}.json") for day in range(count)]
    for day, path in enumerate(paths):
        for run in result["runs"]:
            run["date"] = (datetime.now(UTC) - timedelta(day)).isoformat()
        path.write_text(json.dumps(result))
    return command(f"compare {' '.join(map(str, paths))} {options}")
