"""A rival as a program for a board: compiled, checked against the way that it will be called, and linked."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from intnn.bench.rival import Rival
from intnn.bench.rival_signature import check_signature
from intnn.errors import InputError, ToolError
from intnn.image.board import Board
from intnn.image.build import build_image
from intnn.image.cache import fingerprint
from intnn.image.elf import linkage
from intnn.image.foreign import symbols_of
from intnn.image.program import Job, Program
from intnn.image.runtime import firmware_text
from intnn.image.toolchain import find_toolchain

_STACK_AND_HEAP_BYTES = 2**20  # Code with a heap gets this much, as far as the RAM allows.
# The linker names each library by a very long path, and each object by its digest.
_LINKER_PATHS = re.compile(r"(?<!\S)/\S*/(?:[0-9a-f]{32}\.o: ?)?")
_NO_CPP_HEADER = re.compile(r"error: \w+: No such file")  # Only the headers of C++'s library have no suffix.


def rival_program(rival: Rival, board: Board, vector: NDArray[Any], answer: NDArray[Any], most_cycles: int) -> Program:
    """`vector` and `answer` show the size and type of what it takes and gives.

    It is linked alone first, so that nothing else in an image can stand in for something that it lacks.
    """
    toolchain, code = find_toolchain(board.core), rival.code
    if not board.core:  # On the PC the firmware has a main function, and so may the user's file.
        code = replace(code, flags=("-Dmain=unused_main", *code.flags))
    try:
        objects = code.objects(toolchain)
    except ToolError as error:
        if code.has_cpp and _NO_CPP_HEADER.search(str(error)) and not toolchain.has_library("stdc++"):
            hint = "This compiler has no C++ library. On Debian and Ubuntu, that is libstdc++-arm-none-eabi-newlib."
            raise ToolError(f"{error}\n{hint}") from error
        raise
    symbol = _symbol(rival.function, objects)
    if signature := code.signature(symbol, objects, toolchain):
        check_signature(rival, signature, vector.dtype, answer.dtype)

    setup = _symbol(rival.setup, objects) if rival.setup else "empty_job"
    reset = f"runtime_set_up_{fingerprint(rival.setup, [path.name for path in objects])}"
    caller = f"void runtime_construct(void), {setup}(void);\nvoid {reset}(void) {{ runtime_construct(); {setup}(); }}\n"
    returns = rival.gives == "class"
    program = Program(
        {},
        (Job(symbol, vector.nbytes, answer.nbytes, reset, returns, most_cycles=most_cycles, runs_once=True),),
        objects=objects,
        libraries=("-lstdc++",) if code.has_cpp and (not board.core or toolchain.has_library("stdc++")) else (),
        support=({"foreign.c": firmware_text("foreign.c")}, {"set-up.c": caller}),
        also_sized=(setup,) if rival.setup else (),
    )
    try:
        image = build_image(program, board)
    except ToolError as error:
        raise ToolError(_LINKER_PATHS.sub("", str(error))) from error
    if board.core and "_sbrk" in linkage(image.path).defined:
        return replace(program, has_heap=True, stack_bytes=_STACK_AND_HEAP_BYTES)
    return program


def _symbol(function: str, objects: tuple[Path, ...]) -> str:
    """The names in a library, or in an object that was compiled with -flto, are left for the linker to find."""
    symbols = symbols_of(function, objects)
    if len(symbols) > 1:
        raise InputError(f"{function} is overloaded; give the one to time a name of its own")
    if not symbols and all(linkage(path).complete for path in objects):
        raise InputError(f"its sources define no function {function}, or it is static or inline")
    return symbols[0] if symbols else function
