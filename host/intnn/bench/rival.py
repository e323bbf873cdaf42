"""A function of the user's own to time beside a model, as `--against` names it. docs/comparing.md explains each key."""

import glob
import re
import shlex
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from intnn.codegen.options import Readings
from intnn.errors import InputError
from intnn.files import read_at_most
from intnn.image.foreign import SOURCE_SUFFIXES, ForeignCode

if TYPE_CHECKING:
    from pydantic_core import ErrorDetails

Gives = Literal["outputs", "class", "values"]

_FUNCTION = r"[A-Za-z_][A-Za-z0-9_]*(?:::[A-Za-z_][A-Za-z0-9_]*)*"
_MAX_FILE_BYTES = 2**20

_Function = Annotated[str, Field(pattern=f"^{_FUNCTION}$")]
_Paths = Annotated[list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]
_Flags = Annotated[list[str], BeforeValidator(lambda value: shlex.split(value) if isinstance(value, str) else value)]
_ANY_CASE = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)


class _RivalFile(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    function: _Function
    sources: Annotated[_Paths, Field(min_length=1)]
    name: Annotated[str, Field(pattern=r"^\P{Cc}{1,200}$")] | None = None  # It is printed, so it moves no cursor.
    setup: _Function | None = None
    include: _Paths = []
    flags: _Flags = []
    takes: Annotated[Literal["codes", "readings", "floats", "integers"], _ANY_CASE] = "codes"
    gives: Annotated[Gives, _ANY_CASE] = "outputs"
    labels: list[str] = []
    model: str | None = None


@dataclass(frozen=True)
class Rival:
    name: str
    code: ForeignCode
    function: str
    setup: str | None = None
    takes: Readings = "codes"
    gives: Gives = "outputs"
    labels: tuple[str, ...] = ()  # These are its classes in its own order, where that is not the model's.
    model: str | None = None  # Of several models, it runs only beside the one with this file name.

    @classmethod
    def load(cls, text: str) -> "Rival":
        """Takes FILE.c:FUNCTION or FILE.toml."""
        try:
            return cls._from_file(Path(text)) if text.lower().endswith(".toml") else cls._from_source(text)
        except InputError as error:
            raise InputError(f"cannot use --against {text}: {error}") from error

    @classmethod
    def _from_source(cls, text: str) -> "Rival":
        parts = re.fullmatch(f"(.+?):({_FUNCTION})", text, re.DOTALL)
        if not parts:
            raise InputError("write FILE.c:FUNCTION, or name a TOML file")
        source = _checked(Path(parts[1]).absolute())
        return cls(parts[2], ForeignCode(source.parent, (source,)), parts[2])

    @classmethod
    def _from_file(cls, path: Path) -> "Rival":
        try:
            file = _RivalFile.model_validate(tomllib.loads(read_at_most(path, _MAX_FILE_BYTES).decode("utf-8-sig")))
        except ValidationError as error:
            raise InputError("; ".join(map(_problem, error.errors()))) from None
        except (OSError, ValueError, RecursionError) as error:
            raise InputError(str(error)) from error
        if any("\0" in word for word in (*file.flags, *file.sources, *file.include)):
            raise InputError("a flag or a path holds a NUL character")
        folder = path.absolute().parent
        include = tuple(folder / name for name in file.include)
        for missing in (it for it in include if not it.is_dir()):
            raise InputError(f"there is no folder {missing}")
        sources = dict.fromkeys(source for pattern in file.sources for source in _matching(folder, pattern))
        code = ForeignCode(folder, tuple(sources), include, tuple(file.flags))
        takes = "floats" if file.takes == "readings" else file.takes
        name = file.name or file.function
        return cls(name, code, file.function, file.setup, takes, file.gives, tuple(file.labels), file.model)


def told_apart(rivals: Sequence[Rival]) -> tuple[Rival, ...]:
    """Rivals that share a name get their source's name as well, then its folder's, and at last a number."""
    names = [rival.name for rival in rivals]
    for depth in 1, 2:
        longer = [f"{'/'.join(it.code.sources[0].parts[-depth:])}:{it.name}" for it in rivals]
        names = [new if names.count(old) > 1 else old for old, new in zip(names, longer, strict=True)]
    return tuple(
        replace(rival, name=f"{name} ({names[: place + 1].count(name)})" if names.count(name) > 1 else name)
        for place, (rival, name) in enumerate(zip(rivals, names, strict=True))
    )


def _problem(error: "ErrorDetails") -> str:
    key = error["loc"][0]
    match error["type"]:
        case "extra_forbidden":
            return f"there is no key {key!r}. The keys are {', '.join(_RivalFile.model_fields)}"
        case "missing":
            return f"the key {key!r} is missing"
        case "string_pattern_mismatch":
            return f"{key}: {error['input']!r} is not {'a line of text' if key == 'name' else 'the name of a function'}"
    return f"{key}: {error['msg']}"


def _matching(folder: Path, pattern: str) -> list[Path]:
    """A file whose own name looks like a pattern is taken as it is."""
    found = [] if (folder / pattern).is_file() else sorted(glob.glob(pattern, root_dir=folder, recursive=True))  # noqa: PTH207 (it may be absolute)
    files = [folder / name for name in found if (folder / name).is_file()]
    return [_checked(path) for path in files or [folder / pattern]]


def _checked(source: Path) -> Path:
    if source.is_dir():
        raise InputError(f"{source} is a folder; name its files, or in a TOML file a pattern such as {source.name}/*.c")
    if not source.is_file():
        raise InputError(f"there is no file {source}")
    if source.suffix not in SOURCE_SUFFIXES:
        raise InputError(
            f"{source.name} is not a source or a library; its name must end in {' '.join(SOURCE_SUFFIXES)}"
        )
    return source
