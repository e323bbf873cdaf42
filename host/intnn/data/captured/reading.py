"""Rewrites a log as a table, with a line for each of its lines so that messages can cite them."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from intnn.data.captured.columns import choose_columns, names_from_keys, names_in
from intnn.data.captured.fields import NUMBER_MARK, WRAPPING, number_pattern, parse_fields, respelling_for
from intnn.data.captured.rows import choose_rows, is_damaged_row, with_tags_as_fields
from intnn.data.cells import is_unit
from intnn.data.rows import DAMAGED, MESSAGE
from intnn.data.text import Text

_SAMPLE_ROWS = 200


@dataclass(frozen=True)
class Log:
    text: Text  # with tabs between its cells
    header: tuple[str, ...]  # empty if nothing names the columns


def read_log(source: str, text: Text, sample: Sequence[str]) -> Log:
    """Takes a text whose prefixes are already removed, and some of its typical lines."""
    content = text.with_plain_spaces()
    if any(map(WRAPPING.search, sample)):
        content = WRAPPING.sub("", content)
    if respelling := respelling_for(sample[-1] if sample else ""):
        pattern_to_replace, replacement = respelling
        content = pattern_to_replace.sub(replacement, content)
    numbers = number_pattern("," if _has_decimal_commas(sample) else ".")
    lines, patterns = content.split("\n"), numbers.sub(NUMBER_MARK, content).split("\n")
    counts = Counter(patterns)
    parsed = {pattern: parse_fields(pattern) for pattern in counts if not pattern.lstrip().startswith(("# ", "//"))}
    parsed = with_tags_as_fields(parsed, patterns)
    rows = choose_rows(source, parsed, counts, patterns, lines)
    pairs = zip(patterns, lines, strict=True)
    filled = ((rows[pattern], numbers.findall(line)) for pattern, line in pairs if pattern in rows)
    values = [[field.template.format(*found) for field in fields] for fields, found in islice(filled, _SAMPLE_ROWS)]
    typical = rows[max(rows, key=counts.__getitem__)]
    kept = choose_columns(source, typical, list(rows.values()), values)

    first = next(index for index, pattern in enumerate(patterns) if pattern in rows)
    header = names_from_keys(source, typical, kept, values)
    header_index = None
    for index in range(first):
        names = names_in(lines[index], len(kept))
        if names and (header_index is None or not all(map(is_unit, names))):
            header, header_index = names, index
    templates = {
        pattern: "\t".join('"' + fields[column].template.replace('"', '""') + '"' for column in kept)
        for pattern, fields in rows.items()
    }
    left_out = dict(text.left_out)
    for index, pattern in enumerate(patterns):
        is_unended = index == len(patterns) - 1
        if pattern in templates and not (is_unended and len(parsed[pattern][0]) < len(typical)):
            lines[index] = templates[pattern].format(*numbers.findall(lines[index]))
            continue
        if pattern.strip() and index != header_index:
            left_out[index + 1] = DAMAGED if is_damaged_row(parsed.get(pattern, ([], ""))[0], typical) else MESSAGE
        lines[index] = ""
    return Log(Text("\n".join(lines).encode(), text.encoding, left_out), tuple(header))


def _has_decimal_commas(sample: Sequence[str]) -> bool:
    """They do if something else separates the values, and no comma could be anything but a decimal mark."""
    text = WRAPPING.sub("", "\n".join(sample))
    proves_points = re.search(r"\d\.(?!\d{3}\b)|\b0\.|,\d+[.,]|\D,|,\D", text)
    return "," in text and bool(re.search(r"\S[;|\t] *\S", text)) and not proves_points
