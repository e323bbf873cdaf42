"""Generated code, kept beside the builds: planning a large network takes longer than benching it."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter

from intnn.codegen.generate import Code, generate
from intnn.codegen.options import CodeOptions
from intnn.codegen.twin import generate_twin
from intnn.image.cache import cached, fingerprint
from intnn.model.model import Model

Given = TypeVar("Given")
Made = TypeVar("Made")

_CODE_AS_JSON, _SOURCES_AS_JSON = TypeAdapter(Code), TypeAdapter(dict[str, str])


def generate_once(model: Model, options: CodeOptions) -> Code:
    return _once(_CODE_AS_JSON, generate, model, options)


def generate_twin_once(model: Model, name: str) -> dict[str, str]:
    return _once(_SOURCES_AS_JSON, generate_twin, model, name)


def _once(as_json: TypeAdapter[Made], make: Callable[[Model, Given], Made], model: Model, given: Given) -> Made:
    def write(path: Path) -> None:
        path.write_bytes(as_json.dump_json(make(model, given)))

    path = cached(f"{fingerprint(_generator_digest(), model.to_json(), given)}.json", write)
    return as_json.validate_json(path.read_bytes())


@cache
def _generator_digest() -> str:
    """The digest is of the generator's sources, since an edited checkout keeps its version number."""
    folders = (Path(__file__).parent.with_name(name) for name in ("codegen", "cores", "model", "signal"))
    sources = sorted(path for folder in folders for path in folder.rglob("*") if path.suffix in (".py", ".j2", ".toml"))
    return fingerprint([path.read_bytes() for path in sources])
