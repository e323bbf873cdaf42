"""A take's file. It is a log of every line while the take lasts, so that a crash loses nothing, and then a table."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import BinaryIO, Self

from intnn.data.captured.columns import names_in
from intnn.data.cells import text_of
from intnn.data.delimited import read_delimited
from intnn.data.file_labels import SAVED_TAKE
from intnn.data.joining import NOT_DATA
from intnn.data.layout import Hints
from intnn.data.recordings.dividing import ARRIVAL_COLUMN
from intnn.data.table import Table
from intnn.data.text import Text
from intnn.data.writing import csv_cell
from intnn.errors import InputError
from intnn.files import remove_if_empty, write_atomically
from intnn.recorder.lines import LineTally, ReceivedLine

_FOLDER_NAME = re.compile(r'(?! )[^\0-\x1f<>:"/\\|?*]{1,100}(?<![. ])')  # Windows allows the least.
_LOGGED_LINE = re.compile(rb"\[([\d.]+) s\] (.*)\n")
_FEWEST_SAMPLES = 2


def check_label(label: str) -> None:
    if not _FOLDER_NAME.fullmatch(label) or NOT_DATA.match(label):
        raise InputError(f"a label names a folder of data, so {label!r} will not do; use a word such as wave")


@dataclass(frozen=True)
class TakeFile:
    path: Path
    _log: BinaryIO

    @classmethod
    def next_in(cls, folder: Path) -> Self:
        """Claims a number after those of all the takes there, even while another recording does the same."""
        folder.mkdir(parents=True, exist_ok=True)
        numbers = [int(match[1]) for file in folder.iterdir() if (match := SAVED_TAKE.fullmatch(file.stem))]
        for number in count(max(numbers, default=0) + 1):
            path = folder / f"take-{number:03}.log"
            try:
                log = path.open("xb")
            except FileExistsError:
                continue
            if list(folder.glob(f"{path.stem}.*")) == [path]:
                return cls(path, log)
            log.close()
            path.unlink()
        raise AssertionError

    def add(self, lines: Sequence[ReceivedLine]) -> None:
        self._log.writelines(b"[%.4f s] %b\n" % (line.seconds, line.content) for line in lines)
        self._log.flush()

    def finish(self, tally: LineTally, unended: bytes) -> Path:
        """Returns the table's path. Without samples it is an error, and what did come is kept out of training's way."""
        self._log.close()
        lines = [ReceivedLine(float(seconds), line) for seconds, line in _LOGGED_LINE.findall(self.path.read_bytes())]
        if not lines and not unended:
            self.path.unlink()
            remove_if_empty(self.path.parent)
            raise InputError("nothing came from the port; check that the board prints a line for each sample")
        try:
            if tally.samples < max(_FEWEST_SAMPLES, sum(line.is_garbled for line in lines)):
                raise InputError("no lines of numbers came from the port; check --baud, and what the board prints")
            table = "".join(_table_lines(lines, tally.shape, unended))
        except InputError as error:
            with self.path.open("ab") as log:
                log.write(unended)
            raise InputError(f"{error}. What came is in {self.path.rename(self.path.with_suffix('.raw'))}") from error
        write_atomically(self.path, table)  # Content tells a file's format, so the take is whole under either name.
        return self.path.rename(self.path.with_suffix(".csv"))


def _table_lines(lines: Sequence[ReceivedLine], shape: str | None, unended: bytes) -> Iterator[str]:
    """A row for each sample. Every other line stays in its place as a comment, so that a reset can still be seen."""
    content = "".join(f"{line.text}\n" for line in lines if line.shape == shape)
    table = read_delimited("the capture", Text(content.encode(), "UTF-8"), Hints())
    places = [index for index, line in enumerate(lines) if line.shape == shape]
    cells = zip(*(column.cells.tolist() for column in table.columns), strict=True)
    rows = {places[number - 1]: row for number, row in zip(table.origin.lines, cells, strict=True)}
    first = min(rows)
    for index, line in enumerate(lines):
        if index == first:
            yield ",".join(map(csv_cell, [ARRIVAL_COLUMN, *_names(table, lines, line)])) + "\n"
        if index in rows:
            yield ",".join([f"{line.seconds:.4f}", *(csv_cell(text_of(cell)) for cell in rows[index])]) + "\n"
        else:
            yield _comment(line.content) if line.text else "\n"
    if unended.strip():
        yield _comment(unended)


def _names(table: Table, lines: Sequence[ReceivedLine], sample: ReceivedLine) -> list[str]:
    """The keys in the samples, or else those in a header, which a board prints whenever it starts."""
    separators = set(",;|\t") & set(sample.text)
    headers = (line.text for line in lines if line.shape != sample.shape and not line.is_garbled)
    found = (names_in(text, len(table.columns)) for text in headers if separators == set(",;|\t") & set(text))
    own = [column.name for column in table.columns]
    return own if table.named or len(own) == 1 else next(filter(None, found), own)


def _comment(content: bytes) -> str:
    return csv_cell(f"# {content.decode('latin-1').encode('unicode_escape').decode()}") + "\n"
