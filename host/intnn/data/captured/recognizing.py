"""Telling a log from an ordinary table."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import islice

from intnn.data.captured.fields import (
    NUMBER_MARK,
    WRAPPING,
    follows_as_unit,
    number_pattern,
    parse_fields,
    respelling_for,
)
from intnn.data.captured.prefixes import PREFIX
from intnn.data.captured.rows import NEARLY_ALL
from intnn.data.cells import Kind, is_unit, kind_of
from intnn.data.layout import HEAD_ROWS, TYPICAL_ROWS, is_comment
from intnn.data.text import Text

_OUTLINED_CHARACTERS, _OUTLINE_LENGTH = 400, 24  # The start of a long line tells enough.
_BRACKETS = re.compile(r"""[(\[{<][ ]*[-+.\d"'(\[][^)\]}> ,;]*+[ ,;][^)\]}>]*[)\]}>]|[\[<][^\]>]*[\]>][ ]*[-+.\w]""")
_TAG_AND_NUMBER = re.compile(r"[^\W\d][\w ./()\[\]]*:[ ]+[-+(\[]?\.?\d")
_STAMP_AND_NUMBER = re.compile(r"\d[\d:./TZmusAPM -]*(?:\s|:\s|>)\s*[-+]?[\d.]+")
_WORD_AND_NUMBER = re.compile(r"([A-Z]{3,} )-?[\d.]+,")
_KEYED_NUMBER = re.compile(r"(?<![\w:-])[^\W\d][\w.]*[)\]]?[ ]*[:=][ ]*[-+(\[]?\.?\d|\d[ ]*(?:[-=]>|:[ ])")


def typical_lines(text: Text) -> list[str]:
    """Returns some of the first lines, with the outline that holds the most numbers. Boot lines each have their own."""
    numbers = number_pattern(".")
    by_outline: defaultdict[str, list[str]] = defaultdict(list)
    for line in islice(text.lines(), HEAD_ROWS):
        if re.search(r"\d", line) and (PREFIX.match(line) or not is_comment([line])) and line.count('"') % 2 == 0:
            outline = re.sub(r"[\w\s]+", "", numbers.sub(NUMBER_MARK, line[:_OUTLINED_CHARACTERS]))
            by_outline[outline[:_OUTLINE_LENGTH].rstrip(";#!$*")].append(line.rstrip("\n"))
    commonest = max(by_outline, key=lambda key: len(by_outline[key]) * (1 + key.count(NUMBER_MARK)), default="")
    return by_outline[commonest][-TYPICAL_ROWS:]


def is_framed(lines: Sequence[str], separator: str) -> bool:
    """Tells whether most of these lines have brackets, a tag, a stamp or a terminator, as no ordinary table's do."""

    def opens_oddly(line: str) -> bool:
        first_cell = line.split(separator)[0].strip()
        has_stamp = _STAMP_AND_NUMBER.fullmatch(first_cell) and kind_of(first_cell) in (Kind.TEXT, Kind.QUANTITY)
        return bool(has_stamp or _BRACKETS.match(line.lstrip()) or _TAG_AND_NUMBER.match(line))

    def has_terminator(line: str) -> bool:
        return bool(WRAPPING.search(line)) and not (separator == ";" and line.count(";") > 1)

    return 2 * sum(map(opens_oddly, lines)) > len(lines) or sum(map(has_terminator, lines)) > NEARLY_ALL * len(lines)


def has_mixed_cells(lines: Sequence[str], separator: str) -> bool:
    """Tells whether most of these lines hold a number that splitting at the separator would not set free."""
    numbers = number_pattern(".")

    def is_mixed(cell: str) -> bool:
        if kind_of(cell) not in (Kind.TEXT, Kind.QUANTITY) or re.fullmatch(r"\D+ \d+|\([\d.]+\)", cell.strip()):
            return False
        fields, _ = parse_fields(numbers.sub(NUMBER_MARK, cell))
        values = [field for index, field in enumerate(fields) if not follows_as_unit(fields, index)]
        return len(values) > 1 and any(field.is_number for field in values)

    def holds_more(line: str) -> bool:
        has_units = separator == " " and sum(map(is_unit, line.split())) > 1
        has_keys = _KEYED_NUMBER.search(line) or respelling_for(line)
        # A cell that starts with a word is text, such as "load 2 hp", unless it is a prefix and the first reading.
        first, *rest = (cell.strip() for cell in line.split(separator))
        cells = [cell for cell in rest if not cell[:1].isalpha()]
        if not first[:1].isalpha() or first[-1].isdigit():
            cells.append(first)
        return bool(has_units or has_keys) or any(map(is_mixed, cells))

    tags = Counter(match[1] for line in lines if (match := _WORD_AND_NUMBER.match(line)))
    mixed = sum(holds_more(re.sub(r'"[^"]*"', "x", line)) for line in lines)
    return 2 * max(mixed, *tags.values(), 0) > len(lines)
