"""Reads board files, and lays each over its base, its chip and the variants that the user chose."""

import tomllib
from functools import cache
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import Any, Literal

from intnn.cores.chip import CHIPS, find_chip
from intnn.errors import InputError
from intnn.files import read_at_most

Clocking = Literal["full", "reset"]

_BUILT_IN = files("intnn") / "boards"
_MAX_FILE_BYTES = 1 << 18
_VARIANTS = ("from_flash", "full_clock", "reset_clock")  # Each holds keys that apply only when it is chosen.


@cache
def built_in_names() -> tuple[str, ...]:
    boards = (file.name.removesuffix(".toml") for file in _BUILT_IN.iterdir() if file.name.endswith(".toml"))
    return tuple(sorted([*CHIPS, *boards]))


@cache
def built_in_table(name: str) -> dict[str, Any]:
    """The table is shared, so never change it."""
    stem = name.lower().replace("+", "plus")
    family = stem.removeprefix("families/")
    if stem in CHIPS:
        return {"based_on": "families/emulator", "chip": stem, "description": CHIPS[stem].description}
    if stem in built_in_names():
        return read_table(_BUILT_IN / f"{stem}.toml")
    if family != stem and family.isalnum() and (file := _BUILT_IN / "families" / f"{family}.toml").is_file():
        return read_table(file)
    raise InputError(f"there is no built-in board {name!r}; choose from {', '.join(built_in_names())}")


def read_table(file: Traversable) -> dict[str, Any]:
    try:
        return tomllib.loads(read_at_most(file, _MAX_FILE_BYTES).decode("utf-8-sig"))
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file} is not a usable board file: {error}") from error


def resolved(table: dict[str, Any], clock: Clocking, from_flash: bool) -> dict[str, Any]:
    """The keys of the board that the table describes, with no `based_on` and no variants left."""
    base: dict[str, Any] = {}
    if "based_on" in table:
        # A file that states its clock sets that up itself, so its base must not start a PLL first.
        base = resolved(built_in_table(str(table["based_on"])), "reset" if "clock_hz" in table else clock, from_flash)
    if "probe" in base and table.get("clock_hz") not in (None, base.get("clock_hz")) and base.get("wait_states") == 0:
        del base["wait_states"]  # A real chip may well wait at another clock.
    keys = _with_chip(base, {key: value for key, value in table.items() if key not in ("based_on", *_VARIANTS)})
    for variant in (["from_flash"] if from_flash else []) + [f"{clock}_clock"]:
        if not isinstance(changes := table.get(variant, {}), dict):
            raise InputError(f"`{variant}` in a board file must be a table of keys")
        keys = _with_chip(keys, changes)
    return keys


def _with_chip(base: dict[str, Any], table: dict[str, Any]) -> dict[str, Any]:
    """The facts of the table's chip replace the base's, and the table's own keys replace those."""
    return _overlaid(_overlaid(base, _chip_keys(str(table["chip"]))) if "chip" in table else base, table)


def _chip_keys(name: str) -> dict[str, Any]:
    chip = find_chip(name)
    return {
        "core": chip.core.name,
        "clock_hz": chip.clock_hz,
        "wait_states": chip.flash.wait_states,
        "cache": chip.flash.describe_caches(),
        "multiplier_cycles": chip.multiplier_cycles,
        "pipeline_stalls": True,
        "flash": {"size": chip.flash_bytes},
        "ram": {"size": chip.ram_bytes},
    }


def _overlaid(base: dict[str, Any], table: dict[str, Any]) -> dict[str, Any]:
    """Tables are merged key by key, and the set-up steps run after the base's."""
    merged = dict(base)
    for key, value in table.items():
        if isinstance(value, dict) and isinstance(merged.get(key), dict):
            merged[key] = merged[key] | value
        elif key == "setup" and isinstance(value, list):
            merged[key] = merged.get(key, []) + value
        else:
            merged[key] = value
    return merged
