"""One row of the benchmark, and the ways to run a command for it."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

Work = Callable[[], object]


class Case(NamedTuple):
    """Each `prepare` makes the inputs, which is not timed, and returns the work that is."""

    name: str
    input: str
    prepare: Callable[[], Work]
    peer: str = ""
    prepare_peer: Callable[[], Work] | None = None

    def holds(self, words: str) -> bool:
        return all(word in f"{self.name} {self.input}" for word in words.split())


def python(*words: str, **environment: str) -> None:
    line = [sys.executable, "-W", "ignore", *words]
    done = subprocess.run(line, env=os.environ | environment, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{' '.join(words)} failed:\n{done.stderr}")


def command(line: str) -> Work:
    return partial(python, "-m", "intnn", *line.split())


def cached(line: str) -> Work:
    """The command, once it has filled the build cache. A long one is timed only once, which would count the build."""
    command(line)()
    return command(line)


def uncached(line: str) -> Work:
    """The command with an empty build cache each time."""

    def run() -> None:
        with tempfile.TemporaryDirectory() as folder:
            python("-m", "intnn", *line.split(), INTNN_CACHE_DIR=folder)

    return run


def made_by(line: str, path: str) -> str:
    """Runs a command that saves a model, and returns that model's path."""
    command(f"{line} -o {path}")()
    return path


def peer_program(line: str) -> Work:
    """The first word names a function in peers.py, and the others are its arguments."""
    return partial(python, str(Path(__file__).with_name("peers.py")), *line.split())
