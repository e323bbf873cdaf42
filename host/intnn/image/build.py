"""Compiles and links programs for a board."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

from intnn.errors import InputError
from intnn.image.board import Board
from intnn.image.cache import cached, fingerprint
from intnn.image.elf import Elf, linkage
from intnn.image.program import MAX_JOBS, Program
from intnn.image.runtime import firmware_text, job_table, linker_script, runtime_sources
from intnn.image.second_stage import with_checksum
from intnn.image.toolchain import Toolchain, find_toolchain

_SECTIONS = {".text", ".job_stack", ".data", ".bss", ".runtime_stack"}  # firmware/image.ld places only these.


class NameClashError(InputError):
    """Two programs cannot share an image, since one would get the other's function or variable."""


class DoesNotFit(InputError):  # noqa: N818 (it reads as a sentence where it is caught)
    """The program needs more flash or RAM than the board has."""


@dataclass(frozen=True)
class Image:
    path: Path
    digest: str  # It covers all that went into the image, and the firmware repeats it in the handshake.
    compiler: str
    board: Board
    program: Program  # This is the one that a job's index refers to.
    programs: tuple[Program, ...]  # These are all that the image holds.
    flags: tuple[str, ...]

    @property
    def first_job(self) -> int:
        """Where the jobs of `program` begin, among all the image's."""
        place = next(place for place, program in enumerate(self.programs) if program is self.program)
        return sum(len(program.jobs) for program in self.programs[:place])


@dataclass(frozen=True)
class Footprint:
    flash: int
    ram: int  # This is static data alone, since only a run can measure the stack.


def build_image(program: Program, board: Board) -> Image:
    return build_shared_image([program], board)


def build_shared_image(programs: Sequence[Program], board: Board) -> Image:
    if sum(len(program.jobs) for program in programs) > MAX_JOBS:
        raise DoesNotFit(f"the image would have more than {MAX_JOBS} functions to run")
    toolchain = find_toolchain(board.core)
    runtime = runtime_sources(board) | _second_stage(toolchain, board)
    script = linker_script(board, max(program.stack_bytes for program in programs)) if board.core else None
    # The compiler's path is left out, so that firmware flashed from one computer is recognised from another.
    recipe = toolchain.name, toolchain.command[1:], toolchain.compile_flags, toolchain.link_flags
    contents = [
        (sorted(it.sources.items()), it.jobs, it.renaming, it.support, [path.name for path in it.objects])
        for it in programs
    ]
    digest = fingerprint(recipe, runtime, script, contents)
    own = [_objects(toolchain, program) for program in programs]
    if any(program.objects for program in programs):
        _check_names(own)
    # Every static object in an image is constructed at once, and all that they allocate would count as one job's RAM.
    if any(it.has_heap for it in programs) and len({it.objects for it in programs if it.objects}) > 1:
        raise NameClashError("the heap would be shared with other code")
    objects = [*_compile(toolchain, runtime), *_compile(toolchain, job_table(programs, board, digest))]
    objects += [path for program in programs for path in _support(toolchain, program)]
    objects += [path for paths in own for path in paths]
    libraries = [flag for program in programs for flag in program.libraries]
    path = _link(toolchain, objects, script, "runtime_reset", libraries)
    if board.core:
        _check_fit(Elf.read(path), board)
    return Image(path, digest, toolchain.name, board, programs[0], tuple(programs), toolchain.flags)


def footprint(program: Program, function: str, board: Board) -> Footprint | None:
    """Sizes the function with all that it pulls in, library routines too. The PC shares those, so it gets None."""
    if board.core is None:
        return None
    toolchain, kept = find_toolchain(board.core), [f"-Wl,-u,{name}" for name in program.also_sized]
    objects = [*_support(toolchain, program), *_objects(toolchain, program)]
    elf = Elf.read(
        _link(toolchain, objects, linker_script(board), program.renamed(function), [*kept, *program.libraries])
    )
    if not elf.size(".text", ".data"):
        raise InputError(f"the program has no function {function}")
    return Footprint(flash=elf.size(".text", ".data"), ram=elf.size(".data", ".bss"))


def _second_stage(toolchain: Toolchain, board: Board) -> dict[str, str]:
    """Its checksum is of machine code, so it is linked by itself and then given to the image as bytes."""
    if not board.second_stage:
        return {}
    source = {"boot.S": firmware_text(f"start/{board.second_stage}_boot.S")}
    code = Elf.read(
        _link(toolchain, _compile(toolchain, source), linker_script(board), "second_stage")
    ).flash_contents()
    return {"second_stage.S": f'.section .second_stage, "a"\n.byte {", ".join(map(str, with_checksum(code)))}\n'}


def _objects(toolchain: Toolchain, program: Program) -> list[Path]:
    sources = {program.renamed(name): program.renamed(text) for name, text in program.sources.items()}
    return [*_compile(toolchain, sources), *program.objects]


def _support(toolchain: Toolchain, program: Program) -> list[Path]:
    return [path for sources in program.support for path in _compile(toolchain, sources)]


def _check_names(objects_by_program: Sequence[Sequence[Path]]) -> None:
    """The linker would say nothing of a weak name, such as a C++ template's, or of one that replaces a library's."""
    for first, second in combinations(map(set, objects_by_program), 2):
        for ours, theirs in (first, second), (second, first):
            defined = {name for path in ours - theirs for name in linkage(path).defined}
            if shared := defined.intersection(name for path in theirs for name in linkage(path).used):
                raise NameClashError(f"the name {min(shared)} would clash with other code")


def _compile(toolchain: Toolchain, sources: Mapping[str, str]) -> list[Path]:
    """A file is compiled again only if it or a header has changed."""
    units = sorted(name for name in sources if name.endswith((".c", ".S")))
    headers = {name: text for name, text in sources.items() if name not in units}
    return [_compile_one(toolchain, unit, headers | {unit: sources[unit]}) for unit in units]


def _compile_one(toolchain: Toolchain, unit: str, files: dict[str, str]) -> Path:
    def make(output: Path) -> None:
        for name, text in files.items():
            output.with_name(name).write_text(text, encoding="utf-8")
        toolchain.run([*toolchain.compile_flags, "-c", unit, "-o", output.name], output.parent)

    return cached(f"{fingerprint(toolchain, unit, sorted(files.items()))}.o", make)


def _link(
    toolchain: Toolchain, objects: Sequence[Path], script: str | None, entry: str, flags: Sequence[str] = ()
) -> Path:
    objects = list(dict.fromkeys(objects))

    def make(output: Path) -> None:
        placement = []
        if script:
            output.with_name("image.ld").write_text(script, encoding="utf-8")
            placement = ["-T", "image.ld", f"-Wl,-e,{entry}"]
        toolchain.run([*objects, *placement, *flags, *toolchain.link_flags, "-o", output.name], output.parent)

    return cached(fingerprint(toolchain, objects, script, entry, flags) + (".elf" if script else ".exe"), make)


def _check_fit(elf: Elf, board: Board) -> None:
    if strays := elf.sections_in_memory() - _SECTIONS:
        raise InputError(f"the image has no place for the section {min(strays)}; use the usual ones, or .ramfunc")
    flash, ram = board.memories
    needs = (
        ("flash", elf.size(".text", ".data"), flash.available),
        ("RAM", elf.end(".runtime_stack") - ram.start, ram.available),
    )
    for memory, needed, available in needs:
        if needed > available:
            raise DoesNotFit(f"the image needs {needed:,} bytes of {memory}, and {board.name} has {available:,}")
