"""One line that firmware printed, such as `I (90) imu: ax=0.1 g, ay=-0.3 g`, becomes fields.

Lines are parsed as patterns, in which a marker stands for each number. A log of a million lines has only a few
patterns, so each is parsed once.
"""

import re
from dataclasses import dataclass, replace

from intnn.data.cells import Kind, is_unit, kind_of

NUMBER_MARK = "\0"  # No text holds this character once it is decoded.

# Python prints bytes as b'...\r\n'. Firmware ends a line with a mark, or with an NMEA checksum.
WRAPPING = re.compile(r"^b'|(?:\\r)?\\n'$|\*[0-9A-F]{2}$|(?<=[\w)\]])[ ]?[;#!$*&~][ ]*$", re.MULTILINE)

# These ways to print a line are respelled before it is parsed. Each is a pattern and its replacement.
_NUMBERED_KEYS = re.compile(r"\b([^\W\d]+)[ \[](\d+)\]?(?=[ ]*[:=])"), r"\1_\2"  # Sensor 1: 20, Sensor 2: 31
_NUMBERS_AS_KEYS = re.compile(r"(?<=[ ])(\d+):(?=-?[\d.]+(?!\S))"), r"x\1:"  # 1:0.5 2:0.7
_LETTERS_AS_KEYS = re.compile(r"(?<![^\s,;])([A-Za-z]{1,3})(?=-?\d[\d.]*(?![^\s,;]))"), r"\1:"  # X120 Y-45
_ODD_SEPARATORS = re.compile(r"(?<=\d)[:/](?=[-\w])"), ","  # 0.5:0.7:idle

_KEY = r"[^\W\d][\w./#-]*(?:\[\0\])?(?:[ ]?[(\[][^()\[\]\0,]*[)\]])?"
_TOKEN = re.compile(
    rf"""(?P<key>{_KEY}|"[^"]*"|'[^']*')[ ]*(?::|=(?!>))
      | (?P<quoted>"[^"]*"|'[^']*')
      | (?P<mark>[-=]+>|[,;|\t()\[\]{{}}<>=→]|&(?=\w+=)|:(?![^\s(\[])|[-/](?=[ ]))
      | (?P<word>(?:[^\s,;|()\[\]{{}}<>=:→&-]|&(?!\w+=)|-(?!>)|:(?=[^\s(\[]))+)""",
    re.VERBOSE,
)
_NUMBER_WITH_UNIT = re.compile(r"\0[^\0:]*")


@dataclass(frozen=True)
class Field:
    pattern: str  # its text, with a marker for each number
    first_number: int  # how many numbers come before it in the line
    key: str = ""  # the name printed before it
    before: str = ""  # the punctuation between it and the field before

    @property
    def is_number(self) -> bool:
        return bool(_NUMBER_WITH_UNIT.fullmatch(self.pattern))

    @property
    def is_word(self) -> bool:
        return bool(self.pattern) and NUMBER_MARK not in self.pattern

    @property
    def template(self) -> str:
        """The field for `str.format`, which is given all of the line's numbers."""
        first, *rest = self.pattern.replace("{", "{{").replace("}", "}}").split(NUMBER_MARK)
        return first + "".join(f"{{{number}}}{text}" for number, text in enumerate(rest, self.first_number))


def number_pattern(decimal_mark: str) -> re.Pattern[str]:
    """Matches the numbers in a line, but not the digits in a name such as `ch1`."""
    digits = r"\d+(?:\.\d*)?|\.\d+" if decimal_mark == "." else r"\d+(?:[. ]\d{3}\b)*(?:,\d+)?"
    return re.compile(rf"(?<![\w.^])[-+]?(?:0[xX][0-9a-fA-F]+|(?:{digits})(?:[eE][-+]?\d+)?)")


def respelling_for(line: str) -> tuple[re.Pattern[str], str] | None:
    """Returns the pattern and the replacement that give lines like this one the usual keys and separators."""
    has_bare_number = re.search(r"(?<![^\s,;])-?\d", line)
    letters = _LETTERS_AS_KEYS[0].findall(line)
    if len(set(letters)) == len(letters) > 1 and not has_bare_number:
        return _LETTERS_AS_KEYS
    if (
        len(_ODD_SEPARATORS[0].findall(line)) > 1
        and not re.search(r"[\s,;|=]", line)
        and kind_of(line) is not Kind.DATE
    ):
        return _ODD_SEPARATORS
    return next((each for each in (_NUMBERED_KEYS, _NUMBERS_AS_KEYS) if len(each[0].findall(line)) > 1), None)


def parse_fields(pattern: str) -> tuple[list[Field], str]:
    """Returns a line's fields, and what follows the last of them."""
    fields: list[Field] = []
    key = marks = ""
    only_spaces_separate = not re.search("[,;|\t:=]", pattern)
    for token in _TOKEN.finditer(pattern):
        kind = str(token.lastgroup)
        text, numbers_before = token[kind].strip("\"'"), pattern.count(NUMBER_MARK, 0, token.start())
        if kind == "key":
            if key and pattern[: token.start()].rstrip().endswith("="):  # The earlier key's value is missing.
                fields.append(Field("", numbers_before, key, marks))
                marks = ""
            elif key:  # The earlier key is a tag for what follows.
                fields.append(Field(key, numbers_before - key.count(NUMBER_MARK), before=marks))
                marks = ":"
            key = text
        elif kind == "mark":
            if text in ",;" and (key or marks.endswith(text) or not (fields or marks)):  # This value is missing.
                fields.append(Field("", numbers_before, key, marks))
                key = marks = ""
            marks += text
        else:
            field = Field(text, numbers_before, key, marks)
            if field.is_word and not (key or marks or only_spaces_separate) and _ends_in_a_word(fields):
                field = replace(fields[-1], pattern=f"{fields.pop().pattern} {text}")
            fields.append(field)
            key = marks = ""
    return fields, f"{marks}{key}:" if key else marks


def follows_as_unit(fields: list[Field], index: int) -> bool:
    """Tells whether a field is a unit such as `m/s`, with no separator between it and a number."""
    field = fields[index]
    attached = index > 0 and fields[index - 1].is_number and not field.key and field.before in ("", "(", "[")
    return attached and is_unit(field.pattern)


def _ends_in_a_word(fields: list[Field]) -> bool:
    return bool(fields) and fields[-1].is_word and not follows_as_unit(fields, len(fields) - 1)
