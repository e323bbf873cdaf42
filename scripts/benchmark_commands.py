"""Times every command and public function, on a small and a large input, beside what users would run instead.

    python scripts/benchmark_commands.py                         every row
    python scripts/benchmark_commands.py Model.load "search 600"  the rows that hold all the words of either argument

Prints a Markdown table. Short cases are the best of several runs, so firmware is cached unless a row says otherwise.
The cases, and the inputs that they make, are in command_cases/.
"""

import argparse
import contextlib
import os
import sys
import tempfile
import time
import timeit
import warnings
from collections.abc import Callable

from command_cases import all_cases
from command_cases.case import Case, Work
from tabulate import tabulate

_SECONDS_OF_REPEATS, _MOST_REPEATS = 0.5, 10_000
_LONG_SECONDS = 3  # A case that takes longer is run only once.
_HEADER = ["What", "Input", "intnn", "Peer", "Peer's time", "Peer / intnn"]

Timer = Callable[[], float]


def cpu_seconds() -> float:
    """Of this process and of all that it has waited for."""
    used = os.times()
    return time.process_time() + used.children_user + used.children_system


def best_seconds(work: Work, timer: Timer) -> float:
    first = timeit.timeit(work, timer=timer, number=1)
    if first > _LONG_SECONDS:
        return first
    second = timeit.timeit(work, timer=timer, number=1)
    repeats = min(int(_SECONDS_OF_REPEATS / second), _MOST_REPEATS)
    return min(first, second, *timeit.repeat(work, timer=timer, number=1, repeat=repeats))


def duration(seconds: float) -> str:
    unit, scale = ("s", 1) if seconds >= 0.1 else ("ms", 1e3) if seconds >= 1e-4 else ("µs", 1e6)
    return f"{seconds * scale:.3g} {unit}"


def row_of(case: Case, timer: Timer) -> list[str]:
    ours = best_seconds(case.prepare(), timer)
    row = [f"`{case.name}`", case.input, duration(ours), case.peer]
    if case.prepare_peer:
        theirs = best_seconds(case.prepare_peer(), timer)
        row += [duration(theirs), f"{float(f'{theirs / ours:.2g}'):,g}"]
    print(*row, sep=" | ", file=sys.stderr)
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("wanted", nargs="*", default=[""], metavar="WORDS")
    parser.add_argument("--cpu", action="store_true", help="count CPU time, which serves on a busy computer")
    arguments = parser.parse_args()
    if not (cases := [case for case in all_cases() if any(map(case.holds, arguments.wanted))]):
        parser.error("no row holds those words")
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        rows = [row_of(case, cpu_seconds if arguments.cpu else time.perf_counter) for case in cases]
    print(tabulate(sorted(rows, key=lambda row: row[0].strip("`")), _HEADER, "github", disable_numparse=True))


if __name__ == "__main__":
    main()
