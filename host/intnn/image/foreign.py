"""Compiles code that intnn did not write: in the user's own folders, with the user's flags, and without warnings."""

import hashlib
import re
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from os import cpu_count
from pathlib import Path

from intnn.image.cache import cached, fingerprint
from intnn.image.elf import linkage
from intnn.image.signature import Signature, signature_of
from intnn.image.toolchain import Toolchain

_CPP_SUFFIXES = (".cpp", ".cc", ".cxx", ".c++", ".C", ".hpp")
_LANGUAGES = {".c": "c", ".h": "c", ".S": "assembler-with-cpp", ".s": "assembler-with-cpp"}
_LANGUAGES |= dict.fromkeys(_CPP_SUFFIXES, "c++")
_BUILT_SUFFIXES = (".o", ".a")
SOURCE_SUFFIXES = (*_LANGUAGES, *_BUILT_SUFFIXES)

# Firmware has no run-time support for these.
_CPP_FLAGS = ("-fno-exceptions", "-fno-rtti", "-fno-threadsafe-statics")


@dataclass(frozen=True)
class ForeignCode:
    """The paths are absolute. The compiler runs in `folder`, so a path inside a flag starts from there."""

    folder: Path
    sources: tuple[Path, ...]
    include: tuple[Path, ...] = ()
    flags: tuple[str, ...] = ()

    @property
    def has_cpp(self) -> bool:
        return any(source.suffix in _CPP_SUFFIXES for source in self.sources)

    def flags_for(self, toolchain: Toolchain) -> tuple[str, ...]:
        """The user's come last, and so have the last word."""
        return *toolchain.foreign_flags, *self.flags

    def objects(self, toolchain: Toolchain) -> tuple[Path, ...]:
        """Each is named after its contents."""
        with ThreadPoolExecutor(cpu_count()) as pool:
            return tuple(pool.map(partial(self._object, toolchain), self._in_link_order))

    def signature(self, symbol: str, objects: tuple[Path, ...], toolchain: Toolchain) -> Signature | None:
        """The source that defines it is compiled once more, so that what is timed has only the user's own flags."""
        kept = tuple(flag for flag in toolchain.compile_flags if flag != "-g0")  # zig lets no later flag undo it.
        described, toolchain = replace(self, flags=(*self.flags, "-g")), replace(toolchain, compile_flags=kept)
        for source, built in zip(self._in_link_order, objects, strict=True):
            if symbol in linkage(built).defined:
                return signature_of(symbol, described._object(toolchain, source))
        return None

    @property
    def _in_link_order(self) -> list[Path]:
        """Libraries come last, where the linker knows what is wanted of them."""
        return sorted(self.sources, key=lambda source: source.suffix == ".a")

    def _object(self, toolchain: Toolchain, source: Path) -> Path:
        if source.suffix in _BUILT_SUFFIXES:
            return _kept(source.read_bytes(), source.suffix)
        language = _LANGUAGES[source.suffix]
        flags = [*(_CPP_FLAGS if language == "c++" else ()), *self.flags_for(toolchain)]
        flags += [*(f"-I{folder}" for folder in self.include), "-x", language]

        def run(stage: str, output: Path) -> None:
            toolchain.run([*flags, stage, source, "-o", output], output.parent, self.folder)

        # Only the preprocessor knows which headers a file reads today, so its output is what the cache goes by.
        with tempfile.TemporaryDirectory() as scratch:
            run("-E", output := Path(scratch, "output"))
            text = output.read_bytes()
            # The assembler reads files of its own, and so does the compiler for a flag that starts with @.
            if re.search(rb"\.(incbin|include)\b", text) or any(flag.startswith("@") for flag in self.flags):
                run("-c", output := Path(scratch, "output.o"))
                return _kept(output.read_bytes(), ".o")
        name = fingerprint(toolchain, flags, hashlib.sha256(text).digest())
        return _kept(cached(f"{name}.o", partial(run, "-c")).read_bytes(), ".o")


def _kept(contents: bytes, suffix: str) -> Path:
    def make(path: Path) -> None:
        path.write_bytes(contents)

    return cached(hashlib.sha256(contents).hexdigest()[:32] + suffix, make)


def symbols_of(function: str, objects: tuple[Path, ...]) -> list[str]:
    """The linker's names for a function. C++ spells it with its namespaces and arguments, so there may be several."""
    defined = {name for path in objects for name in linkage(path).defined}
    words = function.split("::")
    spelled = "".join(f"{len(word)}{word}" for word in words)
    mangled = f"_ZN{spelled}E" if len(words) > 1 else f"_Z{spelled}"
    return [function] if function in defined else sorted(name for name in defined if name.startswith(mangled))
