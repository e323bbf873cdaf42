"""Opening a user's file, whatever its name says, as the kind of table that it is."""

import io
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from intnn.data import limits
from intnn.data.arff import is_arff, read_arff
from intnn.data.arrays import read_arrays
from intnn.data.captured.prefixes import stamps_of
from intnn.data.cells import fold, spellings_of
from intnn.data.compressed import unpacked
from intnn.data.delimited import read_delimited
from intnn.data.joining import TABLE_SUFFIXES, files_in, join_tables
from intnn.data.json_tables import is_json_lines, opens_as_json, read_json, read_json_lines
from intnn.data.layout import Hints
from intnn.data.table import Table, listing
from intnn.data.text import decode
from intnn.data.workbook import read_workbook
from intnn.errors import InputError

FilePath = str | os.PathLike[str]
Paths = FilePath | Sequence[FilePath]  # Several files or folders are read as one table.
MAGIC_BYTES = 12
_JSON_OPENING_BYTES = 1024
_NPY, _ZIP, _XLS = b"\x93NUM", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def read_table(paths: Paths, *, missing: Iterable[str] = (), names: Iterable[str] = ()) -> Table:
    """Reads files or folders. `names` are columns that the header is expected to hold, which settles where it is."""
    source, files = list_files(paths)
    tables = read_files(source, files, missing=missing, names=names)
    return tables[0] if len(tables) == 1 else join_tables(source, tables)


def list_files(paths: Paths, suffixes: frozenset[str] = TABLE_SUFFIXES) -> tuple[str, list[Path]]:
    """Returns what messages call these paths, and their files. From a folder it takes those with these endings."""
    given = [paths] if isinstance(paths, str | os.PathLike) else paths
    files = [file for path in given for file in files_in(Path(path), suffixes)]
    source = str(files[0]) if len(files) == 1 else listing(given, 3)
    if not files or len({file.resolve() for file in files}) < len(files):
        raise InputError(f"give each file once, not {source or 'none'}")
    return source, files


def read_files(
    source: str, files: Sequence[Path], *, missing: Iterable[str] = (), names: Iterable[str] = (), stamped: bool = False
) -> list[Table]:
    hints = Hints(spellings_of(missing), frozenset(map(fold, names)), stamped)
    limits.check_size(source, sum(file.stat().st_size for file in files if file.is_file()), limits.FILE_BYTES)
    return [_read_file(file, hints) for file in files]


def is_sound(start: bytes) -> bool:
    """Tells a WAV file by its first bytes."""
    return start[:4] in (b"RIFF", b"RIFX", b"RF64") and start[8:MAGIC_BYTES] == b"WAVE"


def _read_file(path: Path, hints: Hints) -> Table:
    try:
        with path.open("rb") as file:
            return _read(str(path), file if file.seekable() else io.BytesIO(file.read(limits.FILE_BYTES + 1)), hints)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from error
    except MemoryError:
        raise InputError(f"{path} does not fit in memory") from None


def _read(source: str, stream: BinaryIO, hints: Hints) -> Table:
    limits.check_size(source, stream.seek(0, os.SEEK_END), limits.FILE_BYTES)
    stream.seek(0)
    stream = unpacked(source, stream)
    start = stream.read(MAGIC_BYTES)
    if is_sound(start):
        raise InputError(f"{source} is a sound, and no table; only a model that is trained with --window reads it")
    if holds_arrays(source, stream):
        return read_arrays(source, stream, hints.missing)
    if start[:4] in (_ZIP, _XLS):
        return read_workbook(source, stream, hints)
    return _read_text(source, stream, hints)


def holds_arrays(source: str, stream: BinaryIO) -> bool:
    """Whether it is an .npy or .npz file. The stream is left at its start."""
    stream.seek(0)
    magic = stream.read(4)
    found = magic == _NPY or (magic == _ZIP and limits.check_archive(source, stream))
    stream.seek(0)
    return found


def _read_text(source: str, stream: BinaryIO, hints: Hints) -> Table:
    is_json = opens_as_json(stream.read(_JSON_OPENING_BYTES))
    stream.seek(0)
    if is_json:  # JSON is often one long line, so only its size is limited.
        limits.check_size(source, stream.seek(0, os.SEEK_END), limits.JSON_BYTES)
    else:
        limits.check_text(source, stream)
    stream.seek(0)
    text = decode(source, stream.read())
    if is_arff(text):
        return read_arff(source, text, hints.missing)
    if is_json and (table := read_json(source, text, hints.missing)):
        return table
    table = read_json_lines(source, text, hints.missing) if is_json_lines(text) else read_delimited(source, text, hints)
    return replace(table, stamps=stamps_of(text, table.origin.lines)) if hints.stamped else table
