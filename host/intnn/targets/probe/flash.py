"""Reads and writes a chip's flash in whole sectors, with pyOCD's algorithm for that chip."""

import struct
from math import ceil
from typing import Any

from pyocd.core.session import Session

from intnn.errors import DeviceError, InputError

Sectors = dict[int, bytes]  # The contents of whole sectors, by their addresses.

_EXTERNAL_FLASH = "xip"  # This is pyOCD's name for the region.


def read_memory(session: Session, address: int, length: int) -> bytes:
    """It reads whole words, since pyOCD is several times slower to hand over bytes."""
    skipped = address % 4
    words = session.target.read_memory_block32(address - skipped, ceil((skipped + length) / 4))
    return struct.pack(f"<{len(words)}I", *words)[skipped : skipped + length]


def first_difference(session: Session, address: int, contents: bytes) -> int | None:
    actual = read_memory(session, address, len(contents))
    if actual == contents:
        return None
    return next(address + index for index, byte in enumerate(contents) if actual[index] != byte)


def holds(session: Session, address: int, contents: bytes) -> bool:
    make_readable(session, address)
    return first_difference(session, address, contents) is None


def make_readable(session: Session, address: int) -> None:
    """The RP2040's flash is a separate chip, and reads as nonsense until some code has set it up, as pyOCD's does."""
    region = session.target.memory_map.get_region_for_address(address)
    if region and region.name == _EXTERNAL_FLASH:
        session.target.reset_and_halt()  # The halted firmware may be inside a handler, or be using the flash.
        region.flash.init(region.flash.Operation.VERIFY)
        region.flash.cleanup()


def sector_at(session: Session, address: int) -> range:
    """The least flash around the address that can be rewritten alone. A few algorithms' pages span several sectors."""
    algorithm = _algorithm(session, address)
    size = max(algorithm.get_sector_info(address).size, algorithm.get_page_info(address).size)
    return range(address - address % size, address - address % size + size)


def read_sectors(session: Session, address: int, length: int) -> Sectors:
    """Every sector that these bytes touch."""
    sectors, end = {}, address + length
    while address < end:
        sector = sector_at(session, address)
        sectors[sector.start] = read_memory(session, sector.start, len(sector))
        address = sector.stop
    return sectors


def write_sector(session: Session, address: int, contents: bytes) -> None:
    """Erases the sector, and programs only the pages that are not blank.

    pyOCD's own loader programs blank pages too, after which flash with error correction refuses the firmware's own
    writes to them. Blank is whatever erasing leaves, since pyOCD says 0xFF even for chips that erase to zero.
    """
    algorithm = _algorithm(session, address)
    algorithm.init(algorithm.Operation.ERASE)
    for offset in range(0, len(contents), algorithm.get_sector_info(address).size):
        algorithm.erase_sector(address + offset)
    algorithm.uninit()
    blank = read_memory(session, address, len(contents))

    algorithm.init(algorithm.Operation.PROGRAM)
    page_size = algorithm.get_page_info(address).size
    for offset in range(0, len(contents), page_size):
        page = slice(offset, offset + page_size)
        if contents[page] != blank[page]:
            algorithm.program_page(address + offset, contents[page])
    algorithm.cleanup()
    # pyOCD reports success even on flash that ignores writes.
    if (wrong := first_difference(session, address, contents)) is not None:
        raise DeviceError(f"the flash did not take the image: it differs at {wrong:#010x}; is it write-protected?")


def _algorithm(session: Session, address: int) -> Any:
    region = session.target.memory_map.get_region_for_address(address)
    if not (region and region.is_flash and region.flash):
        raise InputError(f"pyOCD's {session.board.target_type} has no way to write flash at {address:#010x}")
    return region.flash
