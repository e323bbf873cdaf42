"""Fragments joined into a function that C can call, and that function as text."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from intnn.codegen.assembly.blocks import PADDING_BYTES, BasicBlock, cycles_without_waits, flash_of
from intnn.codegen.assembly.convention import surround
from intnn.codegen.assembly.cost import warm_cycles
from intnn.codegen.assembly.encoding import rounded_to_words
from intnn.codegen.assembly.fragment import Fragment, Shared
from intnn.codegen.assembly.gaps import saved_by_gaps
from intnn.codegen.assembly.layout import Placed, laid_out
from intnn.codegen.assembly.operands import Label
from intnn.codegen.assembly.pools import with_pools
from intnn.codegen.assembly.slowest_path import most_cycles
from intnn.cores.core import Core
from intnn.cores.timing import Timing
from intnn.model.arrays import Reals

RAM_SECTION = ".ramfunc"  # The start-up code must copy the sections whose names start so to RAM.
_END_PADDING_BYTES = 12  # The linker adds at most this much to align the function and its tables.
_WORDS_PER_LINE = 8


class DataTable(NamedTuple):
    data: bytes
    alignment: int = 4


@dataclass(frozen=True)
class Function:
    fragments: Sequence[Fragment]  # These include the entry and the exit.
    blocks: Sequence[BasicBlock]  # These are in the order that they have in memory.
    tables: Mapping[Label, DataTable]
    code_bytes: int
    flash: int
    stack: int
    without_fpu: "Function | None" = None  # A build that does not use the FPU gets this in its place.

    @property
    def ram(self) -> int:
        """Its stack, and its code if that runs from RAM."""
        return self.stack + (self.code_bytes if self.timing.code_in_ram else 0)

    @property
    def timing(self) -> Timing:
        return self.fragments[0].timing

    @property
    def core(self) -> Core:
        return self.timing.core

    @property
    def cached_bytes(self) -> int:
        """How much of it competes with other code for the cache."""
        in_flash = self.flash if self.timing.flash_system.shared_cache else self.code_bytes
        return in_flash - (self.ram - self.stack)

    @cached_property
    def cycles(self) -> int:
        """The expected cycles with warm caches, on the chip that it was written for."""
        return round(self.cycles_on(self.timing))

    @cached_property
    def worst_cycles(self) -> int:
        """The emulator never counts more, whatever the input and the state of the caches."""
        return self.worst_cycles_on(self.timing)

    def cycles_on(self, timing: Timing, other_bytes: int = 0) -> float:
        """The chip must have the same core. The rest of the call has `other_bytes` of code, which shares the cache."""
        return self._cycles_without_waits + float(self._waits(timing, other_bytes).sum())

    def fragment_cycles(self, timing: Timing, other_bytes: int = 0) -> Reals:
        """Each fragment's share of those, but for its jumps over literal pools."""
        return self._waits(timing, other_bytes) + [fragment.cycles_without_waits for fragment in self.fragments]

    def _waits(self, timing: Timing, other_bytes: int) -> Reals:
        cold, kept = np.transpose([fragment.replay.waits(timing) for fragment in self.fragments])
        if not any(spaced := [bool(fragment.data_gaps) for fragment in self.fragments]):
            return warm_cycles(cold, kept, self.flash + other_bytes, self.code_bytes + other_bytes, timing)
        # The rest of the call lies just before the code, and the fragments' data follow it.
        saved = saved_by_gaps(self.fragments, other_bytes + self.code_bytes, 0, timing)
        return np.subtract(cold, np.multiply(spaced, saved / sum(spaced)), dtype=np.float64)

    def worst_cycles_on(self, timing: Timing) -> int:
        most = most_cycles(self._placed, self.flash - self.code_bytes, timing)
        return max(most, self.without_fpu.worst_cycles_on(timing)) if self.without_fpu else most

    @cached_property
    def _placed(self) -> list[Placed]:
        return laid_out([block for part in self.fragments for block in part.blocks], self.core.instruction_set)

    @cached_property
    def _cycles_without_waits(self) -> float:
        return cycles_without_waits((item.block for item in self._placed), self.timing)

    def or_without_fpu(self, other: "Function") -> "Function":
        """The bounds then hold for both."""
        return replace(self, without_fpu=other, flash=max(self.flash, other.flash), stack=max(self.stack, other.stack))

    def definition(self, name: str) -> str:
        """The C that defines the function `name`, which C code may then declare and call.

        It is a statement at file scope, and not the body of a naked function, because compilers add instrumentation
        to those, and GCC 7 assumes that they change no registers.
        """
        start = "__asm__(\n"
        # Clang's link-time optimizer reads such assembly without the core's extensions.
        if self.core.helium:
            start += f"#ifdef __clang__\n{_quoted(f'.cpu {self.core.gcc.cpu}')}#endif\n"
        elif self.without_fpu:
            start += f"#ifdef __clang__\n{_quoted(f'.fpu {self.core.gcc.fpu}')}#endif\n"
        text = start + "".join(map(_quoted, self._lines(name))) + ");"
        if self.without_fpu:
            return f"#ifdef __ARM_FP\n{text}\n#else\n{self.without_fpu.definition(name)}\n#endif"
        return text

    def _lines(self, name: str) -> Iterator[str]:
        labels = [*(block.label for block in self.blocks if block.label), *self.tables]
        names = {label: f".L{name}.{number}" for number, label in enumerate(labels)}
        # The code and the tables have sections of their own, so that the linker can drop an unused function.
        code_section = f'.pushsection {RAM_SECTION if self.timing.code_in_ram else ".text"}.{name}, \\"ax\\", %progbits'
        yield from (code_section, ".syntax unified")
        yield from (".arm",) if self.core.instruction_set == "arm" else (".thumb", ".thumb_func")
        yield from (".balign 4", f".global {name}", f".type {name}, %function", f"{name}:")
        for block in self.blocks:
            if block.aligned:
                yield ".balign 4"
            if block.label:
                yield f"{names[block.label]}:"
            yield from (instruction.text(lambda it: it.symbol or names[it]) for instruction in block.instructions)
            if block.pool_follows:
                yield ".ltorg"
        yield from (f".size {name}, . - {name}", ".popsection")
        if self.tables:
            # Code and tables that share a cache cannot evict each other while they fit it, if they lie side by side.
            beside_the_code = self.timing.flash_system.shared_cache and not self.timing.code_in_ram
            yield code_section if beside_the_code else f'.pushsection .rodata.{name}, \\"a\\"'
            for label, table in self.tables.items():
                yield from (f".balign {table.alignment}", f"{names[label]}:", *_words(table.data))
            yield ".popsection"


def _quoted(line: str) -> str:
    return f'    "{line}\\n"\n'


def _words(data: bytes) -> Iterator[str]:
    words = np.frombuffer(data.ljust(rounded_to_words(len(data)), b"\0"), "<u4").tolist()
    for start in range(0, len(words), _WORDS_PER_LINE):
        yield ".word " + ", ".join(map(hex, words[start : start + _WORDS_PER_LINE]))


def join(fragments: Sequence[Fragment]) -> Function:
    """The fragments run one after another."""
    for fragment in fragments:
        fragment.check_complete()
    entry, leave, stack = surround(fragments)
    parts, shared, instruction_set = (entry, *fragments, leave), _shared_by(fragments), entry.instruction_set
    blocks = with_pools((block for part in parts for block in part.blocks), instruction_set)
    blocks += [block for item in shared if item.blocks for block in with_pools(item.blocks, instruction_set)]
    tables = {part.data_label: DataTable(bytes(part.data), part.data_alignment) for part in fragments if part.data}
    tables |= {item.label: DataTable(item.data) for item in shared if item.data}
    code_bytes = flash_of(blocks) + PADDING_BYTES * sum(block.pool_follows for block in blocks)
    data_bytes = sum(rounded_to_words(len(table.data)) + table.alignment - 4 for table in tables.values())
    return Function(parts, blocks, tables, code_bytes, code_bytes + data_bytes + _END_PADDING_BYTES, stack)


def _shared_by(fragments: Sequence[Fragment]) -> list[Shared]:
    found: dict[str, Shared] = {}
    for item in (item for fragment in fragments for item in fragment.shared):
        if not found.setdefault(item.name, item).matches(item):
            raise ValueError(f"two different subroutines or tables are both called {item.name!r}")
    return [found[name] for name in sorted(found)]
