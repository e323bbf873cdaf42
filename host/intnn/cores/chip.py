"""A chip at its full clock: its core, its memories, and how its flash is read. Each is a TOML file in chips/."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from intnn.cores.core import Core, find_core
from intnn.cores.flash_system import FlashCache, FlashSystem
from intnn.cores.timing import Timing
from intnn.errors import InputError


@dataclass(frozen=True)
class Chip:
    name: str
    description: str
    core: Core
    clock_hz: int
    flash_bytes: int  # The sizes are those of the largest common part.
    ram_bytes: int
    flash: FlashSystem
    sources: tuple[str, ...]
    uncertain: tuple[str, ...] = ()  # These are the facts that no source settled.
    multiplier_cycles: int = 1

    @property
    def timing(self) -> Timing:
        return Timing(self.core, self.flash.wait_states, self.multiplier_cycles, self.flash, pipeline_stalls=True)


def _read(file: Path) -> Chip:
    table: dict[str, Any] = tomllib.loads(file.read_text(encoding="utf-8"))
    flash: dict[str, Any] = table.pop("flash")
    flash |= {key: FlashCache(**flash[key]) for key in ("code_cache", "data_cache") if key in flash}
    notes: dict[str, Any] = {key: tuple(table.pop(key, ())) for key in ("sources", "uncertain")}
    return Chip(file.stem, core=find_core(table.pop("core")), flash=FlashSystem(**flash), **notes, **table)


CHIPS = {file.stem: _read(file) for file in sorted(Path(__file__).with_name("chips").glob("*.toml"))}


def find_chip(name: str) -> Chip:
    try:
        return CHIPS[name.lower()]
    except KeyError:
        raise InputError(f"there is no chip {name!r}; choose from {', '.join(CHIPS)}") from None
