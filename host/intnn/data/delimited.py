"""Text tables: CSV, TSV and space-separated."""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import compress, islice
from operator import itemgetter

import numpy as np

from intnn.data.arrays import cells_of
from intnn.data.captured.prefixes import has_prefixes, without_prefixes
from intnn.data.captured.reading import read_log
from intnn.data.captured.recognizing import has_mixed_cells, is_framed, typical_lines
from intnn.data.cells import GAP_MARKS, NUMBER_GAP_MARKS
from intnn.data.column import Origin
from intnn.data.layout import HEAD_ROWS, Hints, Layout, find_layout, layout_of
from intnn.data.limits import count_line_ends
from intnn.data.rows import Body, LineFacts, body_of, build_table
from intnn.data.table import Table
from intnn.data.text import Text
from intnn.errors import InputError

BULK_BYTES = 2**21  # From this size, pandas saves more time than importing it takes.
_SEPARATORS = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "bar", " ": "space"}  # The likeliest is first.
_QUOTED_OR_PROSE = re.compile(r'"[^"]*"|[a-z][,;] (?=[a-z])')


def read_delimited(source: str, text: Text, hints: Hints) -> Table:
    if prefixed := has_prefixes(text):
        text = without_prefixes(text)
    sample = typical_lines(text)
    head = list(islice(text.lines(), HEAD_ROWS))
    separator = _separator(head)
    is_log = (
        is_framed(sample, separator)
        or (prefixed and separator in " \t")  # Its header may name the stamp as if that were a column.
        or (has_mixed_cells(sample, separator) and not _has_header(source, head, sample[-1], separator, hints))
    )
    if is_log:
        log, form = read_log(source, text, sample), f"a captured log in {text.encoding}"
        return _parse(source, log.text, "\t", hints, log.header, form, is_capture=True)
    form = f"{_SEPARATORS[separator]}-separated {text.encoding}{' after a prefix' if prefixed else ''}"
    if separator == " ":
        text = replace(text, content=text.content.replace(b"\t", b" "))
    return _parse(source, text, separator, hints, None, form, is_capture=prefixed or bool(text.left_out))


def _has_header(source: str, head: Sequence[str], typical_line: str, separator: str, hints: Hints) -> bool:
    """A header above columns of numbers shows that the separator is right, whatever the other cells hold."""
    try:
        *rows, typical = [row for _, row in _records(source, [*head, typical_line], separator)]
        layout = find_layout(source, rows, hints)
    except InputError:
        return False
    fits = layout.header_row is not None and len(layout.header) <= layout.block.width and all(layout.header[1:])
    return fits and layout.block.is_data(typical)


def _parse(
    source: str, text: Text, separator: str, hints: Hints, names: Sequence[str] | None, form: str, *, is_capture: bool
) -> Table:
    """`names` is None unless the text was made from a log, whose header is already known to be these or nothing."""
    records = _records(source, text.lines(), separator)
    head = list(islice(records, HEAD_ROWS))
    if names is not None:
        head = [record for record in head if record[1]] or list(islice(filter(itemgetter(1), records), 1))
    head_rows = [row for _, row in head]
    layout = find_layout(source, head_rows, hints) if names is None else layout_of(head_rows, names, hints)

    first_line = head[layout.first_row][0]
    lines = [line for line, _ in head[: layout.first_row]]
    content = text.content
    if len(content) >= BULK_BYTES and (body := _bulk_body(content, separator, layout, first_line, hints.missing)):
        all_lines = np.r_[lines, np.arange(len(body.cells[0])) + first_line]
    else:
        rest = [record for record in _records(source, text.lines(), separator) if record[0] >= first_line]
        body = body_of(source, [row for _, row in rest], layout)
        all_lines = np.array(lines + [line for line, _ in rest])
    unended = content[content.rfind(b"\n") + 1 :].decode()
    facts = LineFacts(
        text.left_out, is_capture, next(csv.reader([unended.strip()], delimiter=separator, skipinitialspace=True), [])
    )
    origin = Origin(source, all_lines.astype(np.int64), "line", hints.missing)
    return build_table(origin, form, head_rows, layout, body, facts)


def _separator(head: Iterable[str]) -> str:
    """Sniffs the separator in a line of the kind that holds most of the digits, since titles would mislead."""
    weights: Counter[str] = Counter()
    samples = {}
    for line in _QUOTED_OR_PROSE.sub("x", "".join(head)).split("\n"):
        if line.strip() and not line.startswith("#"):
            punctuation = re.sub(r"[^\t;,|]+", "", line)
            weights[punctuation] += 1 + len(re.findall(r"\d+", line[:200]))
            samples[punctuation] = re.sub("['\"]", "", line)
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_SEPARATORS)
    try:
        return sniffer.sniff(samples[weights.most_common(1)[0][0]] if samples else "", "".join(_SEPARATORS)).delimiter
    except csv.Error:  # The table has a single column.
        return ","


def _records(source: str, lines: Iterable[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    """Yields each row after its first line's number. It is strict, since a stray quote would swallow later rows."""
    trimmed = (line.strip(" \n") + "\n" for line in lines)
    reader = csv.reader(trimmed, delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for row in reader:
            yield line, [" ".join(row[:2]), *row[2:]] if separator == " " and row[:1] == ["#"] else row
            line = reader.line_num + 1
    except csv.Error:
        raise InputError(f"{source}, line {line}: a quotation mark is not closed at the end of its value") from None


def _bulk_body(text: bytes, separator: str, layout: Layout, first_line: int, missing: frozenset[str]) -> Body | None:
    """Does what `body_of` does, but quickly. It returns None if a row is far too long or spans several lines."""
    import pandas as pd

    width = len(layout.header)
    text_columns = set(range(width)) - set(layout.number_columns)
    # Text keeps its gaps as they are spelled, which is quicker, except in the column that shows a short row.
    gap_marks = {layout.last_needed: GAP_MARKS} | dict.fromkeys(
        (*layout.number_columns, width), NUMBER_GAP_MARKS | missing
    )
    stream = io.BytesIO(text)
    for _ in range(first_line - 1):
        stream.readline()
    start = stream.tell()
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            frame = pd.read_csv(
                stream,
                sep=r"\s+" if separator == " " else separator,
                skipinitialspace=True,
                header=None,
                names=range(width + 1),  # The spare column shows a row that is too long.
                dtype=dict.fromkeys(text_columns, object),
                decimal="," if layout.decimal_marks == {","} and separator != "," else ".",
                keep_default_na=False,
                na_values=gap_marks,
                skip_blank_lines=False,
            )
    except ValueError:
        return None
    if len(frame) != count_line_ends(text) + (not text.endswith(b"\n")) - first_line + 1:
        return None
    doubtful = np.asarray(frame[layout.last_needed].isna() | frame[width].notna())
    stream.seek(start)
    lines = (line.decode().strip(" \n") for line in compress(stream, doubtful.tolist()))
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    cells = [cells_of(frame[column]) for column in range(width)]
    return Body(cells, list(zip(np.flatnonzero(doubtful).tolist(), rows, strict=False)))
