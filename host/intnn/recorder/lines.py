"""A serial port's bytes become lines, of which those in the commonest shape are samples."""

import re
from collections import Counter, deque
from dataclasses import dataclass
from functools import cached_property

from intnn.data.captured.fields import NUMBER_MARK, number_pattern
from intnn.data.captured.prefixes import PREFIX
from intnn.data.cells import number_in
from intnn.data.text import ESCAPE_SEQUENCE

_NUMBER = number_pattern(".")
_LONGEST_LINE = 2**16  # Bytes that run on for longer have no line ends, as at a wrong baud rate.
_RECENT_SAMPLES = 512


@dataclass(frozen=True)
class ReceivedLine:
    seconds: float  # since the port was opened
    content: bytes

    @cached_property
    def text(self) -> str:
        """Without colours, and without the prefix of a logging library."""
        return PREFIX.sub("", ESCAPE_SEQUENCE.sub("", self.content.decode(errors="replace"))).strip()

    @cached_property
    def is_garbled(self) -> bool:
        return "\N{REPLACEMENT CHARACTER}" in self.text or not self.text.replace("\t", " ").isprintable()

    @cached_property
    def shape(self) -> str:
        """What the lines of one print statement have in common."""
        return "" if self.is_garbled else re.sub(r"\s", "", _NUMBER.sub(NUMBER_MARK, self.text))

    @property
    def values(self) -> list[float]:
        return [number_in(text) or 0 for text in _NUMBER.findall(self.text)]


class LineSplitter:
    def __init__(self) -> None:
        self.unended = b""
        self._end = b"\n"

    def split(self, data: bytes) -> list[bytes]:
        """Returns the lines that these bytes complete."""
        self.unended += data
        if b"\n" in self.unended:
            self._end = b"\n"
        elif len([part for part in self.unended.split(b"\r") if part]) > 2:  # This board ends its lines with CR alone.
            self._end = b"\r"
        *lines, self.unended = self.unended.split(self._end)
        if len(self.unended) > _LONGEST_LINE:
            lines, self.unended = [*lines, self.unended], b""
        return [line.strip(b"\r") for line in lines]


class LineTally:
    """Tells samples from messages and noise as they come, by which shape has brought the most numbers so far."""

    def __init__(self) -> None:
        self.shape: str | None = None
        self.lines = 0
        self.recent: deque[ReceivedLine] = deque(maxlen=_RECENT_SAMPLES)
        self._counts: Counter[str] = Counter()

    @property
    def samples(self) -> int:
        return 0 if self.shape is None else self._counts[self.shape]

    @property
    def rate(self) -> float | None:
        """Of the latest samples, in Hz."""
        span = self.recent[-1].seconds - self.recent[0].seconds if self.recent else 0
        return (len(self.recent) - 1) / span if span else None

    def add(self, line: ReceivedLine) -> None:
        self.lines += bool(line.text)
        if NUMBER_MARK not in line.shape:
            return
        self._counts[line.shape] += 1
        if self.shape is None or self._numbers(line.shape) > self._numbers(self.shape):
            self.shape = line.shape
            self.recent.clear()
        if line.shape == self.shape:
            self.recent.append(line)

    def _numbers(self, shape: str) -> int:
        return self._counts[shape] * shape.count(NUMBER_MARK)
