"""The commands that read a file of examples, whether that holds a table or recordings."""

from collections.abc import Iterator
from typing import Protocol

from command_cases.case import Case, command, peer_program


class ExampleFiles(Protocol):
    """The examples, and the models that intnn and its peer have made of them."""

    @property
    def csv(self) -> str: ...
    @property
    def model_file(self) -> str: ...
    @property
    def peer_file(self) -> str: ...


def learning_case(files: ExampleFiles, words: str, options: str, peer: str, peer_function: str) -> Case:
    """The row is named by the `words` of the command, and not by its further `options`."""
    return Case(
        f"intnn {words}",
        str(files),
        lambda: command(f"{words} {options} {files.csv} -o out.json"),
        peer,
        lambda: peer_program(f"{peer_function} {files.csv}"),
    )


def applying_cases(files: ExampleFiles, peer: str) -> Iterator[Case]:
    def case(name: str) -> Case:
        return Case(
            f"intnn {name}",
            str(files),
            lambda: command(f"{name} {files.model_file} {files.csv}"),
            peer,
            lambda: peer_program(f"{name} {files.peer_file} {files.csv}"),
        )

    return map(case, ("predict", "evaluate"))
