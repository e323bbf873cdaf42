"""Finding the block of numbers, and its header, among a file's first rows."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import mode

from intnn.data.cells import Cell, Kind, fold, is_unit, kind_of, number_in, proven_decimal_marks, text_of
from intnn.errors import InputError

Row = Sequence[Cell]

TYPICAL_ROWS = 30
HEAD_ROWS = 500  # The header must lie within so many rows.
_ENOUGH_ROWS = 4
_LABEL_NAMES = frozenset({"label", "class", "target", "category", "type", "y", "id", "name", "sample", "time"})
_NUMERIC = frozenset({Kind.NUMBER, Kind.QUANTITY})
_SPARE_NAMES = 2  # Instruments end a header with names such as Comment, and leave those cells out of the rows.
# Firmware greets its user in these words. A column may be named by one, so a line needs a second sign to be a greeting.
_GREETING = re.compile(
    r"(?i:\b(?:ready|start(?:ed|ing)|boot(?:ed|ing)|init|initiali[sz]\w+|calibrating|waiting|built|compiled|welcome"
    r"|hello|copyright|firmware|logger|demo|sampling at)\b)|(?<= )v(?=\d)|\b[vV](?=\d+\.\d)|!$|\.\.\.$"
)
_PROSE = re.compile(
    r"(?i)\b(?:ok|done|found|complete|connected|version|rev|world)\b| (?:in|at|by|on|to|is|the) |, \d+ \w"
)


@dataclass(frozen=True)
class Hints:
    missing: frozenset[str] = frozenset()  # the user's marks for a missing value
    names: frozenset[str] = frozenset()  # folded names that the header should hold
    stamped: bool = False  # whether a monitor's time stamps are wanted, which take time to read


class Block:
    """What a file's rows of data look like. The last of the given rows decide, being furthest from any titles."""

    def __init__(self, rows: Sequence[Row], missing: frozenset[str]) -> None:
        self._rows, self._missing = rows, missing
        last = ([row for row in rows if not is_comment(row)] or rows)[-TYPICAL_ROWS:]
        numeric = [row for row in last if not _NUMERIC.isdisjoint(map(self._kind, row))] or last
        numeric = numeric[(len(numeric) + 1) // 3 :]
        self.width = mode(sorted(map(len, numeric), reverse=True))
        self.typical = [row for row in numeric if len(row) == self.width]
        self._filled = mode(map(_count_filled, self.typical))
        self._numeric_kinds: dict[int, frozenset[Kind]] = {}
        for column, cells in enumerate(zip(*self.typical, strict=True)):
            votes = Counter(map(self._kind, cells))
            if votes[Kind.NUMBER] + votes[Kind.QUANTITY] >= max(1, votes[Kind.TEXT] + votes[Kind.DATE]):
                # In a column of plain numbers, a cell such as 400nm is its name rather than a value.
                plain = votes[Kind.NUMBER] >= votes[Kind.QUANTITY]
                self._numeric_kinds[column] = frozenset({Kind.NUMBER}) if plain else _NUMERIC
        self.number_columns = tuple(self._numeric_kinds)

    def tally(self, row: Row) -> tuple[int, int]:
        """Counts the numbers and the different words that the row has where the data has numbers."""
        kinds = {column: self._kind(row[column]) for column in self.number_columns if column < len(row)}
        numbers = {column for column, kind in kinds.items() if kind in self._numeric_kinds[column]}
        words = {row[column] for column, kind in kinds.items() if column not in numbers and kind is not Kind.GAP}
        return len(numbers), len(words)

    def spans(self, row: Row) -> bool:
        """Tells whether the row fills most of the columns, which a title does not."""
        return 2 * _count_filled(row) > self._filled

    def is_data(self, row: Row) -> bool:
        numbers, words = self.tally(row)
        return numbers > words and self.spans(row) and not (is_comment(row) and len(row) != self.width)

    def shares_text(self, row: Row) -> bool:
        """Tells whether the row has a date, or a label or category that another row has too."""
        others = [other for other in self._rows if len(other) == self.width and other is not row]
        return any(
            kind is Kind.DATE or (kind is Kind.TEXT and any(other[column] == row[column] for other in others))
            for column, kind in enumerate(map(self._kind, row[: self.width]))
            if column not in self._numeric_kinds
        )

    def is_message(self, row: Row) -> bool:
        """Tells whether a row among the data is words, such as a boot line, rather than data with a fault."""
        kinds = [self._kind(cell) for cell in row]
        expected = [kind for column, kind in enumerate(kinds) if column in self.number_columns or column >= self.width]
        numbers, words = sum(kind in _NUMERIC for kind in expected), expected.count(Kind.TEXT)
        if not self.number_columns or words < numbers or (numbers and self.shares_text(row)):
            return False
        if len(row) != self.width:
            is_prose = kinds[0] is Kind.TEXT and not numbers and not self.shares_text(row)
            return words > numbers or words > 1 or is_prose
        has_several_words = self.tally(row)[1] > 1 and not self.shares_text(row)
        return has_several_words or (words > 0 and reads_as_message(row, self.width))

    def _kind(self, cell: Cell) -> Kind:
        return Kind.GAP if self._missing and fold(cell) in self._missing else kind_of(cell)


def used_width(row: Row) -> int:
    return next((width for width in range(len(row), 0, -1) if text_of(row[width - 1])), 0)


def is_comment(row: Row) -> bool:
    return bool(row) and str(row[0]).startswith(("#", "%", "//")) and kind_of(row[0]) is not Kind.GAP


def _count_filled(row: Row) -> int:
    return sum(map(bool, map(text_of, row)))


@dataclass(frozen=True)
class Layout:
    header: tuple[str, ...]  # a name for each column, or blanks
    header_row: int | None
    first_row: int  # where the data starts
    block: Block
    decimal_marks: frozenset[str]

    @property
    def number_columns(self) -> tuple[int, ...]:
        return self.block.number_columns

    @property
    def last_needed(self) -> int:
        """A row that ends before this column has lost a value, and its others may have shifted."""
        return max(self.number_columns, default=0)


def find_layout(source: str, head: Sequence[Row], hints: Hints) -> Layout:
    filled = [index for index, row in enumerate(head) if used_width(row)]
    if not filled:
        raise InputError(f"{source} is empty")
    named = _find_known_header(head, filled, hints.names)
    candidates = [head[index] for index in filled if named is None or index > named]
    block = Block(candidates or [head[filled[-1]]], hints.missing)
    header = _find_header(head, filled, block) if named is None else named
    below = [index for index in filled if header is None or index > header]
    starts = (index for index in below if _could_start(head[index], block, headed=header is not None))
    first = next(starts, below[0] if below else len(head))
    rows = [row for row in head[first:] if used_width(row)]
    if not rows:
        raise InputError(f"{source} has a header but no rows")
    width = max(1, *(used_width(row[: block.width]) for row in rows))
    names = [""] * width if header is None else _fit_header(source, _names(head[header]), rows, width)
    spelled = (row[column] for row in rows[:TYPICAL_ROWS] for column in block.number_columns if column < len(row))
    return Layout(tuple(names), header, first, block, frozenset(proven_decimal_marks(spelled)))


def layout_of(rows: Sequence[Row], names: Sequence[str], hints: Hints) -> Layout:
    """Describes rows that are all known to be data, and whose names, if any, came from elsewhere."""
    block = Block(rows, hints.missing)
    marks = proven_decimal_marks(row[column] for row in rows[:TYPICAL_ROWS] for column in block.number_columns)
    return Layout(tuple(names) or ("",) * block.width, None, 0, block, frozenset(marks))


def _find_known_header(head: Sequence[Row], filled: Sequence[int], names: frozenset[str]) -> int | None:
    if not names:
        return None
    # Names such as 0 and 1 could be values in any later row.
    candidates = filled[:1] if all(kind_of(name) is Kind.NUMBER for name in names) else filled[:TYPICAL_ROWS]
    return next((index for index in candidates if names <= set(map(fold, _names(head[index])))), None)


def _find_header(head: Sequence[Row], filled: Sequence[int], block: Block) -> int | None:
    """Finds the row above the data that has the most names. Rows of units or of group names have fewer."""
    if not block.number_columns:
        first = next((index for index in filled if block.spans(head[index])), filled[0])
        return None if block.shares_text(head[first]) else first
    first = next((index for index in filled if block.is_data(head[index])), filled[-1])
    below = [head[index] for index in filled if index > first]
    if _is_numbered_header(head[first], block) or _numbers_its_channels(head[first], below, block):
        return first
    # An instrument's settings, such as "Samples 1 1 1", look like data with one fault. A header may follow them.
    faultless = (index for index in filled if block.is_data(head[index]) and not block.tally(head[index])[1])
    first = next(faultless, first)
    if _numbers_its_channels(head[above := max(first - 2, 0)], head[above + 1 :], block):
        return above

    def is_header(row: Row) -> bool:
        numbers, words = block.tally(row)
        fits = len(_names(row)) == block.width if is_comment(row) else block.spans(row) or not text_of(row[0])
        is_wordy = words > numbers and (words > 1 or not block.shares_text(row))
        is_end_of_a_row = len(row) < block.width and any(row[-1] == other[-1] for other in block.typical)
        return fits and is_wordy and not is_end_of_a_row and not reads_as_message(row, block.width)

    def merit(index: int) -> tuple[bool, bool, int, int]:
        """The first of equal rows wins, since a unit that we do not know lies below its name."""
        names = _names(head[index])
        fits = block.width - 1 <= used_width(names) <= block.width + _SPARE_NAMES and len(head[first]) == block.width
        adjoins = all(used_width(row) for row in head[index:first])
        distinct = set(names) - {""}
        # A unit that is spelled out, such as "volts", is as likely to be a column's name.
        words = sum(not is_unit(name) or (name.isalpha() and len(name) > 3) for name in distinct)
        return not is_comment(head[index]), adjoins and fits, words, len(distinct)

    header = max((index for index in filled if index < first and is_header(head[index])), key=merit, default=None)
    is_title = header is not None and not used_width(head[header + 1]) and len(head[header]) < block.width
    return None if is_title else header


def _is_numbered_header(row: Row, block: Block) -> bool:
    """Finds a header such as pandas' 0,1,2 or a spectrum's 400,410,420,label."""
    numbers = [number for cell in row if kind_of(cell) is Kind.NUMBER and (number := number_in(cell)) is not None]
    if len(numbers) < 2 or len(block.typical) < _ENOUGH_ROWS or block.shares_text(row):
        return False
    if any(fold(cell) in _LABEL_NAMES for cell in row):
        return numbers in (sorted(numbers), sorted(numbers, reverse=True))
    has_fractions = any(re.search(r"[.,]\d*[1-9]", text_of(cell)) for cell in block.typical[-1])
    return numbers == list(range(len(numbers))) and len(numbers) >= (3 if has_fractions else 5)


def _numbers_its_channels(row: Row, below: Sequence[Row], block: Block) -> bool:
    """Finds an oscilloscope's header, such as `x-axis,1,2`, which units follow or which is unlike the readings."""
    channels = [text_of(cell) for cell in row[1 : used_width(row)]]
    if (
        not below
        or len(channels) + 1 != len(block.number_columns)
        or not all(re.fullmatch(r"\d", channel) for channel in channels)
    ):
        return False
    if (
        not channels
        or kind_of(row[0]) is not Kind.TEXT
        or 0 not in block.number_columns
        or channels != sorted(set(channels))
    ):
        return False
    has_fractions = all("." in text_of(cell) for cell in block.typical[-1][1 : len(channels) + 1])
    return (bool(used_width(below[0])) and not block.tally(below[0])[0]) or (has_fractions and len(channels) > 1)


def _could_start(row: Row, block: Block, *, headed: bool) -> bool:
    """A doubtful row is taken for data, where its fault gets a message, rather than skipped."""
    numbers, words = block.tally(row)
    if is_comment(row) and (words or len(row) != block.width):
        return False
    if words > numbers and reads_as_message(row, block.width):
        return False
    if not headed:
        return block.spans(row) or (not words and (numbers > 0 or kind_of(row[0]) is Kind.GAP))
    names = {column: name for column, name in enumerate(_names(row)) if kind_of(name) is not Kind.GAP}
    has_unit = any(is_unit(name) for column, name in names.items() if column in block.number_columns)
    has_unit |= set(_names(row)) <= {"-", ""}  # A dash stands for no unit.
    is_subheading = has_unit or words > 1 or (words == 1 and names.keys() <= set(block.number_columns))
    return numbers > 0 or block.shares_text(row) or not is_subheading


def _names(row: Row) -> list[str]:
    names = [text_of(cell) for cell in row]
    if names[0].startswith("# "):  # numpy.savetxt writes its header as a comment.
        names[0] = names[0][2:]
    return names


def reads_as_message(row: Row, width: int) -> bool:
    """Tells a banner or a boot line from a header, in a table that is `width` columns wide."""
    cells = [text for text in map(text_of, row) if text]
    line = ", ".join(cells)
    keys = {re.split("[:=]", cell)[0] for cell in cells if re.search(r"\w[:=] ?-?\w", cell)}
    greetings = len({word.lower() for word in _GREETING.findall(line)})
    signs = greetings + bool(_PROSE.search(line)) + (len(cells) < width)
    return len(keys) == len(cells) > 1 or ":0x" in line or (greetings > 0 and signs > 1)


def _fit_header(source: str, names: list[str], rows: Sequence[Row], width: int) -> list[str]:
    if len(names) > width:  # Where spaces separate the values, they also part `A_X [mg]` from its unit.
        joined = re.sub(r"\t(?=[(\[][^\t]*[)\]](?:\t|$))", " ", "\t".join(names)).split("\t")
        names = joined if len(joined) == width else names
    if len(names) == width - 1:  # R leaves its column of row names out of the header.
        row_names = [text_of(row[0]) for row in rows]
        if len(set(row_names)) == len(rows) and not proven_decimal_marks(row_names):
            return ["", *names]
    if len(names) < width:
        raise InputError(f"{source} has {len(names)} names in its header but {width} values in its rows")
    return names[: max(width, used_width(names))]
