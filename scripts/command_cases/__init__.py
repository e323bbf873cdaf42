"""The cases of benchmark_commands.py. An input is made in the current folder when a case first asks for it."""

import sys
from collections.abc import Iterator
from pathlib import Path

from command_cases.case import Case


def all_cases() -> Iterator[Case]:
    sys.path.append(str(Path(__file__).parents[2]))  # Networks and recordings come from the tests' builders.
    from command_cases import graphs, networks, recordings, tables, tools

    for module in tools, tables, networks, graphs, recordings:
        yield from module.cases()
