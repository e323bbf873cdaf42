"""What goes into an image: C sources, and the functions in them that the host may run."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from math import ceil
from pathlib import Path

from intnn.errors import InputError

MAX_JOBS = 256


@dataclass(frozen=True)
class Job:
    """A function `void f(const T *input, U *output)` with external linkage. Its buffers are word-aligned.

    With `returns_output` it is `int f(const T *input)` instead, and its output is the four bytes that it returns.

    A function that keeps state names a `void reset(void)`. That is called, untimed, before the first vector of each
    run, and the function then sees every vector exactly once and in order.

    A companion is a second function that runs, untimed, on each vector. It lets a step inside the first be checked
    without sending the vectors twice, which on a serial line is most of a run's time.
    """

    function: str
    input_bytes: int
    output_bytes: int
    reset: str | None = None
    returns_output: bool = False
    companion: str | None = None
    companion_output_bytes: int = 0
    most_cycles: int = 0  # A function that may run much longer than its size suggests says so, lest it seem to hang.
    runs_once: bool = False  # If its reset may not undo all its state, not even the first vector is run to warm up.

    def __post_init__(self) -> None:
        for name in self.symbols:
            if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
                raise InputError(f"{name!r} is not the name of a C function")
        if min(self.input_bytes, self.output_bytes) < 1:
            raise InputError(f"{self.function} needs at least one byte of input and one of output")
        if (self.companion is None) != (self.companion_output_bytes < 1):
            raise InputError(f"a companion of {self.function} needs both a name and the size of its output")
        if self.returns_output and self.output_bytes != 4:
            raise InputError(f"{self.function} returns an int, so its output has 4 bytes, not {self.output_bytes}")

    @property
    def symbols(self) -> tuple[str, ...]:
        return tuple(name for name in (self.function, self.reset, self.companion) if name is not None)

    @property
    def own_output_words(self) -> int:
        return ceil(self.output_bytes / 4)

    @property
    def output_words(self) -> int:
        """The companion's output follows the function's, and each is padded to whole words."""
        return self.own_output_words + ceil(self.companion_output_bytes / 4)


@dataclass(frozen=True)
class Program:
    sources: Mapping[str, str]  # The keys are file names. Those that end in .c or .S are compiled.
    jobs: tuple[Job, ...]
    stack_bytes: int = 0  # The jobs get 128 KiB of stack, or this much if it is more, as far as the RAM allows.
    # Names that start with the first get the second in its place, so that like programs can share an image.
    renaming: tuple[str, str] | None = None
    objects: tuple[Path, ...] = ()  # These hold foreign code, and each is named after its contents.
    libraries: tuple[str, ...] = ()  # These are flags for the linker.
    support: tuple[Mapping[str, str], ...] = ()  # These sources are linked once, however many programs bring them.
    also_sized: tuple[str, ...] = ()  # These functions count towards the flash and RAM of each job.
    has_heap: bool = False  # The heap shares the jobs' stack.

    def __post_init__(self) -> None:
        for name in self.sources:
            if not re.fullmatch(r"\w[\w.-]*", name):
                raise InputError(f"{name!r} is not a plain file name")
        if not 1 <= len(self.jobs) <= MAX_JOBS:
            raise InputError(f"a program has 1 to {MAX_JOBS} jobs, not {len(self.jobs)}")

    def renamed(self, text: str) -> str:
        """A name, or a whole source, as the compiler sees it."""
        return re.sub(rf"\b{self.renaming[0]}", self.renaming[1], text) if self.renaming else text
