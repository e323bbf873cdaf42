"""The C compilers, and the flags that each one needs for a core."""

import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from itertools import dropwhile
from pathlib import Path

from intnn.cores.core import Core
from intnn.errors import InputError, ToolError

GCC = "arm-none-eabi-gcc"

# Fused multiply-adds round differently, and only some cores have them.
_COMPILE = ("-std=gnu11", "-O2", "-Wall", "-Wextra", "-Werror", "-ffp-contract=off")
_FOREIGN = ("-O2", "-DNDEBUG", "-w")  # A user's code is built as for a release, and its warnings are its own affair.
_SECTIONS = ("-ffunction-sections", "-fdata-sections")
_ERROR_LINES = 12
_CAUSE = re.compile(r"(?:[Ee]rror: |(?=undefined reference|multiple definition))(.+)")


@dataclass(frozen=True)
class Toolchain:
    name: str  # It includes the version.
    command: tuple[str, ...]  # It includes the flags that choose the core.
    compile_flags: tuple[str, ...]
    link_flags: tuple[str, ...]

    @property
    def flags(self) -> tuple[str, ...]:
        """All that intnn's own code is compiled with."""
        return *dropwhile(lambda word: not word.startswith("-"), self.command), *self.compile_flags

    @property
    def foreign_flags(self) -> tuple[str, ...]:
        return *_FOREIGN, *(flag for flag in self.compile_flags if flag not in _COMPILE)

    def run(self, arguments: Sequence[str | Path], folder: Path, working_folder: Path | None = None) -> None:
        """The compiler may leave files in `folder`. It runs there too, unless it is given another."""
        # zig would otherwise keep a copy of every object for ever.
        environment = os.environ | {"ZIG_LOCAL_CACHE_DIR": str(folder / "zig")}
        command, cwd = [*self.command, *arguments], working_folder or folder
        result = subprocess.run(command, cwd=cwd, env=environment, input="", capture_output=True, errors="replace")
        if result.returncode:
            raise ToolError(self._failure(result.stderr.splitlines()))

    def has_library(self, name: str) -> bool:
        return Path(tool_output(*self.command, f"-print-file-name=lib{name}.a")).is_absolute()

    def _failure(self, lines: list[str]) -> str:
        """A summary shows only the first line, so that has the first error."""
        cause = next((found[1] for line in lines if (found := _CAUSE.search(line))), "")
        return "\n".join([f"{self.name} failed: {cause}".rstrip(), *lines[:_ERROR_LINES]])


def find_toolchain(core: Core | None) -> Toolchain:
    """No core means the PC. For ARM, GCC is preferred, since zig's floating-point routines are slower."""
    if core is None:
        return _host()
    choice = os.environ.get("INTNN_TOOLCHAIN") or ("gcc" if find_gcc() else "zig")
    if choice not in ("gcc", "zig"):
        raise InputError(f"INTNN_TOOLCHAIN is {choice!r}; choose gcc or zig")
    return _gcc(core) if choice == "gcc" else _zig(core)


def find_gcc() -> str | None:
    """Debian packages the compiler apart from its C library, and it is of no use here without it."""
    path = shutil.which(GCC)
    return path if path and Path(tool_output(path, "-print-file-name=nano.specs")).is_absolute() else None


def find_zig() -> str | None:
    package = find_spec("ziglang")
    return shutil.which("zig", path=Path(package.origin).parent) if package and package.origin else None


@cache
def tool_output(*command: str) -> str:
    return subprocess.run(command, capture_output=True, text=True, errors="replace").stdout.strip()


def _gcc(core: Core) -> Toolchain:
    path = find_gcc()
    if not path:
        raise ToolError(f"{GCC} and its newlib are not on the PATH; `intnn doctor` says how to get them")
    cpu = core.gcc.cpu
    if not core.helium:
        cpu += core.gcc.without_helium
    if not core.simd:
        cpu += core.gcc.without_simd
    floats = ("-mfloat-abi=hard", f"-mfpu={core.gcc.fpu}") if core.fpu else ("-mfloat-abi=soft",)
    return Toolchain(
        f"gcc {tool_output(path, '-dumpversion')}",
        (path, f"-mcpu={cpu}", "-marm" if core.instruction_set == "arm" else "-mthumb", *floats),
        (*_COMPILE, *_SECTIONS),
        ("-nostartfiles", "--specs=nano.specs", "-Wl,--gc-sections", "-lm"),
    )


def _zig(core: Core) -> Toolchain:
    path = find_zig()
    if not path:
        raise ToolError(f"there is no ARM compiler: install {GCC}, or run `pip install ziglang`")
    cpu = core.zig.cpu
    if core.simd:
        cpu += "+dsp"
    if core.helium:
        cpu += "+mve_fp+fp_armv8d16"
    elif core.fpu:
        cpu += f"+{core.zig.fpu}"
    target = f"{'arm' if core.instruction_set == 'arm' else 'thumb'}-freestanding-{'eabihf' if core.fpu else 'eabi'}"
    return Toolchain(
        f"zig {tool_output(path, 'version')}",
        (path, "cc", "-target", target, f"-mcpu={cpu}"),
        (*_COMPILE, *_SECTIONS, "-fomit-frame-pointer", "-fbuiltin", "-g0"),
        # With larger pages, lld loads the ELF header too, below the image and over any bootloader.
        ("-O2", "-Wl,--gc-sections", "-Wl,-z,max-page-size=4"),
    )


def _host() -> Toolchain:
    path = next(filter(None, map(shutil.which, ("cc", "gcc", "clang"))), None)
    if not path:
        raise ToolError("the host board needs a C compiler on the PATH: cc, gcc or clang")
    family = "clang" if "clang" in tool_output(path, "--version") else "gcc"
    return Toolchain(f"{family} {tool_output(path, '-dumpfullversion', '-dumpversion')}", (path,), _COMPILE, ("-lm",))
