"""Several files, or those in a folder, as one table."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from intnn.data import compressed, limits
from intnn.data.cells import Kind
from intnn.data.column import Column, Origin, Place
from intnn.data.table import Table, listing
from intnn.errors import InputError

# A folder also holds pictures, notes and the like, so only files with these endings are taken from it.
TABLE_SUFFIXES = frozenset(
    {"", ".csv", ".tsv", ".tab", ".txt", ".log", ".dat", ".data", ".cap", ".lvm", ".arff", ".json", ".jsonl", ".ndjson"}
    | {".xlsx", ".xls", ".ods", ".npy", ".npz"}
)
# Hidden files, Excel's lock files, and what archives and data sets keep beside their tables.
NOT_DATA = re.compile(r"(?i)\.|~\$|__MACOSX|readme|licen[cs]e")
_ADVICE = {"*.wav": "; its sounds need --window", "*.zip": "; unpack its .zip files"}


def files_in(path: Path, suffixes: frozenset[str]) -> list[Path]:
    """Returns the path itself or, for a folder, the tables anywhere below it, with take2 before take10."""
    if not path.is_dir():
        return [path]
    files = [
        file
        for file in path.rglob("*")
        if compressed.unpacked_name(file).suffix.lower() in suffixes
        and not any(map(NOT_DATA.match, file.relative_to(path).parts))
        and file.is_file()
    ]
    if not files:
        advice = "".join(text for pattern, text in _ADVICE.items() if any(path.rglob(pattern)))
        raise InputError(f"cannot read {path}: the folder holds no table, such as a .csv or .txt file{advice}")
    return sorted(files, key=lambda file: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(file)))


def join_tables(source: str, tables: Sequence[Table]) -> Table:
    """Puts the rows of the tables one after another. Columns are matched by name, or by position without a header."""
    first = next((table for table in tables if table.named), tables[0])
    lengths = [len(table) for table in tables]
    limits.check_shape(source, sum(lengths), len(first.columns))
    marks = frozenset[str]().union(*(table.origin.decimal_marks for table in tables))
    origin = Origin(
        source,
        np.concatenate([table.origin.lines for table in tables]),
        first.origin.unit,
        first.origin.missing,
        marks,
        tuple(table.origin.source for table in tables),
        np.repeat(np.arange(len(tables)), lengths),
    )
    columns: list[Column] = []
    for parts in zip(*(_columns_like(first, table) for table in tables), strict=True):
        # Where the files differ in their decimal marks, each one's numbers are read by its own.
        cells = [part.numbers if len(marks) > 1 and part.kind is Kind.NUMBER else part.cells for part in parts]
        name = first.columns[len(columns)].name
        columns.append(Column(name, np.concatenate(cells), origin, parts[0].categorical))
    left_out: defaultdict[str, list[Place]] = defaultdict(list)
    for table in tables:
        for reason, lines in table.left_out.items():
            left_out[reason] += [f"{table.origin.source}:{line}" for line in lines]
    form = f"{len(tables):,} files, {first.form}"
    return replace(first, origin=origin, columns=tuple(columns), form=form, left_out=dict(left_out))


def _columns_like(first: Table, table: Table) -> list[Column]:
    found = [table.find(column.name) for column in first.columns] if table.named else table.columns
    columns = [column for column in found if column]
    if not len(columns) == len(table.columns) == len(first.columns):
        theirs, ours = (listing([column.name for column in each.columns]) for each in (table, first))
        raise InputError(
            f"{table.origin.source} has the columns {theirs}, but {first.origin.source} has {ours}; "
            "files that are read together need the same columns"
        )
    return columns
