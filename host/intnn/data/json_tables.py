"""Tables in JSON and JSON Lines."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from intnn.data import limits
from intnn.data.arrays import table_from_columns
from intnn.data.captured.prefixes import PREFIX
from intnn.data.captured.recognizing import typical_lines
from intnn.data.cells import as_cell, text_of
from intnn.data.column import Origin
from intnn.data.rows import DAMAGED, MESSAGE, lines_by_reason
from intnn.data.table import Table
from intnn.data.text import Text
from intnn.errors import InputError

_JSON_OPENING = re.compile(rb'(?:\xef\xbb\xbf)?\s*(?:\{\s*"|\[\s*(?:\[|\{\s*"))')


def opens_as_json(start: bytes) -> bool:
    return bool(_JSON_OPENING.match(start))


def is_json_lines(text: Text) -> bool:
    sample = typical_lines(text)
    return 2 * sum(_object_in(line) is not None for line in sample) > len(sample)


def read_json(source: str, text: Text, missing: frozenset[str]) -> Table | None:
    """Reads a file that is one JSON value. It returns None if the file has a value on each line instead."""
    try:
        document = json.loads(text.content, parse_int=float)
    except json.JSONDecodeError as error:
        if error.msg == "Extra data" or (error.lineno <= 2 and text.content.startswith(b"{") and is_json_lines(text)):
            return None
        raise InputError(f"{source}, line {error.lineno}: this is not valid JSON ({error.msg})") from None
    except RecursionError:
        raise InputError(f"{source} is nested too deeply to be a table") from None
    names, rows = _rows_in(source, document)
    table = _table_of_rows(Origin(source, np.arange(1, len(rows) + 1), missing=missing), names, rows, "JSON")
    return replace(table, rate=_rate_in(document))


def _rate_in(document: Any) -> float | None:
    """Edge Impulse's format states the time between its rows."""
    match document:
        case {"payload": {"interval_ms": float(interval)}} if 0 < interval < np.inf:
            return 1000 / interval
    return None


def read_json_lines(source: str, text: Text, missing: frozenset[str]) -> Table:
    limits.check_size(source, len(text.content), limits.JSON_BYTES)
    reasons, records = dict(text.left_out), {}
    for number, line in enumerate(text.lines(), 1):
        if (record := _object_in(line)) is not None:
            records[number] = record
        elif line.strip():
            reasons[number] = DAMAGED if '":' in line else MESSAGE
    origin = Origin(source, np.array(list(records), np.int64), "line", missing)
    return replace(_table_of_rows(origin, [], list(records.values()), "JSON Lines"), left_out=lines_by_reason(reasons))


def _object_in(line: str) -> dict[str, Any] | None:
    """Returns the JSON object that a line holds, perhaps after a serial monitor's prefix and a tag."""
    before, brace, rest = line.partition("{")
    if not brace or (before and not re.fullmatch(r"\s*(?:\[?[\d.: ]+\]?|[\w/]+:?)?\s*", PREFIX.sub("", before))):
        return None
    try:
        return json.loads(brace + rest.rstrip(" ,;\n"), parse_int=float)
    except (ValueError, RecursionError):
        return None


def _rows_in(source: str, document: Any) -> tuple[list[str], list[Any]]:
    """Returns the columns' names, if the document gives them apart from its rows, and the rows."""
    if isinstance(document, list):
        has_header = isinstance(document[0], list) and all(isinstance(cell, str) for cell in document[0])
        return (document[0], document[1:]) if has_header else ([], document)
    if isinstance(payload := document.get("payload"), dict) and isinstance(payload.get("values"), list):
        sensors = payload.get("sensors")  # This is Edge Impulse's data acquisition format.
        sensors = sensors if isinstance(sensors, list) else []
        return [str(each.get("name", "")) for each in sensors if isinstance(each, dict)], payload["values"]
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        return [text_of(as_cell(name)) for name in document["columns"]], document["data"]
    if all(isinstance(column, dict) for column in document.values()):  # pandas keys each column by the rows' numbers.
        if all(key.isdecimal() for key in document):
            return [], list(document.values())
        row_keys = {tuple(column) for column in document.values()}
        if len(row_keys) == 1 and all(map(str.isdecimal, row_keys.pop())):
            document = {name: list(column.values()) for name, column in document.items()}
    lists = {name: value for name, value in document.items() if isinstance(value, list) and value}
    nested = [value for value in lists.values() if isinstance(value[0], list | dict)]
    if len(lists) > 1 and len(set(map(len, lists.values()))) == 1:
        return [], [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]
    if len(nested) == 1:
        return _rows_in(source, nested[0])
    if lists:
        raise InputError(f"{source} is JSON but not a table; give a list of rows, or one list for each column")
    return [], [document]


def _table_of_rows(origin: Origin, names: Sequence[str], rows: Sequence[Any], form: str) -> Table:
    if not rows:
        raise InputError(f"{origin.source} is empty")
    if all(isinstance(row, dict) for row in rows):
        records = [dict(_flatten(row)) for row in rows]
        names = list(dict.fromkeys(name for record in records for name in record))
        limits.check_shape(origin.source, len(rows), len(names))
        columns = [[record.get(name) for record in records] for name in names]
    else:
        rows = [[cell for _, cell in _flatten(row)] if isinstance(row, list) else [row] for row in rows]
        names = names or [""] * len(rows[0])
        if odd := [number for number, row in enumerate(rows, 1) if len(row) != len(names)]:
            raise InputError(f"{origin.source}, row {odd[0]} does not have {len(names)} values, as the table does")
        columns = [list(column) for column in zip(*rows, strict=True)]
    table = table_from_columns(origin.source, names, [np.array(column, object) for column in columns], origin.missing)
    return replace(table, origin=origin, columns=tuple(replace(c, origin=origin) for c in table.columns), form=form)


def _flatten(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """Gives each value inside nested objects and lists a name, such as `gyro.x` or `taps 2`."""
    if isinstance(value, Mapping):
        for key, inner in value.items():
            yield from _flatten(inner, f"{name}.{key}" if name else key)
    elif isinstance(value, list):
        for number, inner in enumerate(value, 1):
            yield from _flatten(inner, f"{name} {number}")
    else:
        yield name, value
