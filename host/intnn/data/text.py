"""A text file's bytes become clean lines, without a terminal's colours or a serial line's stray bytes."""

import io
import re
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
from charset_normalizer import from_bytes

from intnn.errors import InputError

GARBLED = "stray bytes"
_BLOCK_BYTES = 2**18  # A block of this size stays in the processor's cache between two passes.
ESCAPE_SEQUENCE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\a\n]*\a|[78c])|[\a\x0c\x11\x13\x1a]")
# Control codes, and what terminals show for a byte that is no character. The Arduino IDE shows a reversed "?".
_NEVER_TEXT = "\x01-\x08\x0e-\x1f\x7f-\x9f\N{REPLACEMENT CHARACTER}\N{REVERSED QUESTION MARK}"
_FRAMING_ERRORS = "\xff\xfe\xf8\xf0\N{EURO SIGN}"  # A glitch on an idle line gives these bytes of Windows-1252.
_COMMON_ACCENTS = "äöüßáéíóúèêñçå"
_CELL = re.compile(r"[^\s,;|]+")
_ALWAYS_FEW, _SHARE_THAT_IS_FEW = 5, 0.1
_MOST_SUSPECT_WORDS = 100  # A file with more accented words than these is in a language that has them.


@dataclass(frozen=True)
class Text:
    content: bytes  # in UTF-8, with LF line ends; a line that is left out stays as an empty one
    encoding: str  # the file's own
    left_out: Mapping[int, str] = field(default_factory=dict)  # the reason, by line number

    def lines(self) -> Iterator[str]:
        return io.TextIOWrapper(io.BytesIO(self.content), "utf-8")

    def with_plain_spaces(self) -> str:
        """A log that was pasted through a web page or a mail has no-break spaces."""
        return self.content.decode().replace("\N{NO-BREAK SPACE}", " ")


def decode(source: str, content: bytes) -> Text:
    is_ascii = content.isascii()
    encoding, content = ("utf_8", content) if is_ascii else _as_utf8(content)
    content = content.replace(b"\0", b"")  # Fixed-width exports pad with NUL.
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    name = encoding.upper().replace("_", "-")
    if is_ascii and not _has_control_codes(content):
        return Text(content, name)
    text = ESCAPE_SEQUENCE.sub("", content.decode(errors="replace"))
    text, garbled = _without_noise(source, text, every_byte_decodes=encoding == "cp1252")
    return Text(text.encode(), name, dict.fromkeys(garbled, GARBLED))


def _as_utf8(content: bytes) -> tuple[str, bytes]:
    """Returns the encoding's name too. Text that fits no encoding is taken for UTF-8 with stray bytes."""
    # A sample of one character turns off the guess by language, which garbles tables: the first that decodes wins.
    encodings = ["utf_8", "utf_16", "cp1252"]
    match = from_bytes(
        content, steps=1, chunk_size=1, threshold=100, cp_isolation=encodings, preemptive_behaviour=False
    ).best()
    if match is None or match.encoding == "utf_8":
        return "utf_8", content.removeprefix(BOM_UTF8)
    return match.encoding, str(match).encode()


def _has_control_codes(content: bytes) -> bool:
    codes = np.frombuffer(content, np.uint8)
    blocks = (codes[start : start + _BLOCK_BYTES] for start in range(0, len(codes), _BLOCK_BYTES))
    # The subtraction wraps round, so it finds the codes from 14 to 31.
    return any(block.min() < ord("\t") or (block - np.uint8(14)).min() < ord(" ") - 14 for block in blocks)


def _without_noise(source: str, text: str, *, every_byte_decodes: bool) -> tuple[str, list[int]]:
    """Empties each line that has stray bytes, and returns those lines' numbers too."""
    words = _garbled_words(text) if every_byte_decodes else []
    noise = re.compile("|".join([f"[{_NEVER_TEXT}]", *map(re.escape, words)]))
    if not noise.search(text):
        return text, []
    lines, garbled = text.split("\n"), []
    leading_noise = re.compile(rf".*(?:[{_NEVER_TEXT}]|[^\0-\x7f]{{2}})|[{_FRAMING_ERRORS}]")
    for index, line in enumerate(lines):
        if not noise.search(line):
            continue
        # A board's first words often follow the noise of its reset. A header survives that, but a number may not.
        rest = line[match.end() :] if (match := leading_noise.match(line)) else ""
        if len(_CELL.findall(rest)) > 1 and not re.search(r"\b\d", rest) and not noise.search(rest):
            lines[index] = rest
        else:
            lines[index] = ""
            garbled.append(index + 1)
    bursts = len(set(garbled) - {line + 1 for line in garbled})
    if bursts > max(_ALWAYS_FEW, _SHARE_THAT_IS_FEW * len(lines)) or not any(lines):
        raise InputError(
            f"{source} has stray bytes in {len(garbled):,} of its lines, from line {garbled[0]}; "
            "if it was captured, check the baud rate, and otherwise save it as UTF-8"
        )
    return "\n".join(lines), garbled


def _garbled_words(text: str) -> list[str]:
    """Tells stray bytes from accents in Windows-1252, where nearly every byte is a letter.

    A word that occurs once is garbled if it is a number or another word of the file but for its accented letters.
    """
    counts = Counter(word for line in text.split("\n") if not line.isascii() for word in _CELL.findall(line))
    suspects = [word for word, count in counts.items() if count == 1 and not word.isascii()]
    if len(suspects) > _MOST_SUSPECT_WORDS:
        return []

    def is_garbled(word: str) -> bool:
        plain = re.sub(r"[^\0-\x7f]", "", word)
        if re.search(r"[^\0-\x7f]{3}", word) or word[0] in _FRAMING_ERRORS.removesuffix("\N{EURO SIGN}"):
            return True
        if re.fullmatch(r"[-+]?[\d.]+", plain):
            return not re.search("[°µ€£¥²³\N{EN DASH}]", word)
        if not re.search(f"[^\0-\x7f{_COMMON_ACCENTS}]", word.lower()):
            return False
        pattern = "[a-z]?".join(map(re.escape, re.split(r"[^\0-\x7f]+", word)))
        return len(plain) > 2 and bool(re.search(rf"(?i)(?<![^\s,;|]){pattern}(?![^\s,;|])", text[:_BLOCK_BYTES]))

    return list(filter(is_garbled, suspects))
