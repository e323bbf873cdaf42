"""What a compiled function takes and returns, from its object file's debugging information."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from elftools.common.exceptions import DWARFError, ELFError
from elftools.dwarf.enums import ENUM_DW_ATE
from elftools.elf.elffile import ELFFile

_ALIASES = ("DW_TAG_typedef", "DW_TAG_const_type", "DW_TAG_volatile_type", "DW_TAG_restrict_type")
_SCOPES = ("DW_TAG_namespace", "DW_TAG_class_type", "DW_TAG_structure_type")
_POINTERS = ("DW_TAG_pointer_type", "DW_TAG_reference_type")


class CType(NamedTuple):
    """Signed and unsigned are not told apart. A type that is no number, such as a structure or void, has no size."""

    is_pointer: bool = False  # The other fields are then those of what it points to.
    is_float: bool = False
    size: int | None = None


class Signature(NamedTuple):
    result: CType
    parameters: tuple[CType, ...]


def signature_of(symbol: str, path: Path) -> Signature | None:
    """It is None if the file does not say, as for a function in assembly or a compiler with another format."""
    with suppress(ELFError, DWARFError), path.open("rb") as stream:
        units = ELFFile(stream).get_dwarf_info().iter_CUs()
        for entry in (entry for unit in units for entry in _declarations(unit.get_top_DIE())):
            name = entry.attributes.get("DW_AT_linkage_name") or entry.attributes.get("DW_AT_name")
            if entry.tag == "DW_TAG_subprogram" and name and name.value == symbol.encode():
                parameters = tuple(_type_of(it) for it in entry.iter_children() if it.tag == "DW_TAG_formal_parameter")
                return Signature(_type_of(entry), parameters) if parameters else None
    return None


def _declarations(scope: Any) -> Iterator[Any]:
    """What lies inside functions is passed over, since that is most of a file and is slow to read."""
    for entry in scope.iter_children():
        yield from _declarations(entry) if entry.tag in _SCOPES else [entry]


def _type_of(entry: Any) -> CType:
    if "DW_AT_type" not in entry.attributes:
        return CType()
    target = entry.get_DIE_from_attribute("DW_AT_type")
    if target.tag in _ALIASES:
        return _type_of(target)
    if target.tag in _POINTERS:
        return _type_of(target)._replace(is_pointer=True)
    if target.tag not in ("DW_TAG_base_type", "DW_TAG_enumeration_type"):
        return CType()
    is_float = (
        target.tag == "DW_TAG_base_type" and target.attributes["DW_AT_encoding"].value == ENUM_DW_ATE["DW_ATE_float"]
    )
    return CType(is_float=is_float, size=target.attributes["DW_AT_byte_size"].value)
