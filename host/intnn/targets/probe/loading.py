"""Puts an image into a chip, starts it, and afterwards puts back what the flash held."""

import struct
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from pyocd.core.session import Session

from intnn.errors import DeviceError, InputError, IntnnError
from intnn.image.board import Board
from intnn.signals import exit_on_termination, uninterrupted
from intnn.targets.probe import flash
from intnn.targets.probe.backup import Backup, backup_path
from intnn.targets.probe.chip import end_of_memory
from intnn.targets.probe.failures import PYOCD_ERRORS, explained
from intnn.targets.probe.families import CheckedFamily, checked_family
from intnn.targets.probe.flash import Sectors

_THUMB_STATE = 1 << 24
_NO_BOOTLOADER = 0xFFFF_FFFF


@contextmanager
def loaded(
    session: Session, board: Board, contents: bytes, leave: bool, reconnect: Callable[[], Session]
) -> Iterator[None]:
    """The image is in the chip while the block runs. With `leave` it stays there, provided that it went in whole."""
    address = board.memories[0].start
    with explained("reading the flash"):
        check_place(session, board, len(contents))
        # No interrupt or DMA of the old firmware may disturb the loading, and that firmware must not change its flash.
        session.target.reset_and_halt()
    if not lies_in_flash(session, board):
        yield from _in_ram(session, address, contents, leave)
        return

    with explained("reading the flash"):
        flash.make_readable(session, address)
        backup = Backup(backup_path(session))
        backup.forget(backup.foreign_sectors(session))
        found = flash.read_sectors(session, address, len(contents))
    stays, failure = False, None
    with exit_on_termination():
        try:
            with uninterrupted(), explained("flashing"):
                backup.write(session, _overlaid(found, address, contents))
            stays = leave
            yield
        except BaseException as error:
            failure = error
            raise
        finally:
            if not stays:
                with uninterrupted():
                    _put_back(session, backup, found, reconnect, failure)


def restore(session: Session, force: bool) -> int:
    """Puts back all that intnn has overwritten on this board, and returns the number of bytes."""
    with explained("reading the flash"):
        backup = Backup(backup_path(session))
        if not backup.original:
            return 0
        session.target.reset_and_halt()
        flash.make_readable(session, min(backup.original))
        foreign = backup.foreign_sectors(session)
    if foreign and not force:
        raise InputError(
            f"the flash at {min(foreign):#010x} holds firmware that intnn did not write, so it was left as it is; "
            f"--force replaces it with the older copy in {backup.path}"
        )
    original = dict(backup.original)
    with uninterrupted(), explained("restoring the flash"):
        backup.write(session, original)
        session.target.reset_and_halt()  # The firmware starts afresh when the session ends.
    return sum(map(len, original.values()))


def boot(session: Session, board: Board, contents: bytes) -> None:
    """Starts the image at its own entry, since a reset alone may lead to a bootloader in flash or in ROM."""
    session.target.reset_and_halt()
    if not board.second_stage:  # Otherwise the ROM must run, to start the second stage.
        stack, entry = struct.unpack_from("<II", contents)
        session.target.write_core_registers_raw(["sp", "pc", "xpsr"], [stack, entry & ~1, _THUMB_STATE])
    session.target.resume()


def lies_in_flash(session: Session, board: Board) -> bool:
    """A board's `flash` may be a part of the chip's RAM."""
    region = session.target.memory_map.get_region_for_address(board.memories[0].start)
    return bool(region and region.is_flash)


def check_place(session: Session, board: Board, length: int) -> None:
    """Refuses an image that would lie outside the chip's memory, or on flash that is not known to be safe."""
    assert board.probe
    address, target = board.memories[0].start, board.probe.target
    span = f"the image at {address:#010x}-{address + length:#010x}"
    if address + length > end_of_memory(session.target, address):
        raise InputError(f"{span} does not lie inside the chip's memory, as pyOCD's {target} has it")
    if not lies_in_flash(session, board):
        return

    family = checked_family(target)
    in_main_flash = family and family.origin <= address < end_of_memory(session.target, family.origin)
    if not (in_main_flash or board.probe.reserved_words_checked):
        raise InputError(
            f"{span} would lie in flash that intnn has not checked for words that lock a {target} or stop it booting; "
            "put `flash` in the chip's RAM, or check its manual and set `probe.reserved_words_checked = true`"
        )
    if family:
        _check_bootloader(session, family, range(address, address + length))
    if (sector := flash.sector_at(session, address)).start != address:
        raise InputError(
            f"the image starts at {address:#010x}, inside the sector at {sector.start:#010x}; erasing that would "
            f"put what lies before it at risk, so add {sector.stop - address:#x} to `flash.offset`"
        )


def _check_bootloader(session: Session, family: CheckedFamily, image: range) -> None:
    if not family.bootloader or (bootloader := session.target.read32(family.bootloader.named_at)) == _NO_BOOTLOADER:
        return
    least_offset = family.bootloader.started_by_bytes
    if image.start < family.origin + least_offset:
        raise InputError(
            f"this {family.name} has a bootloader at {bootloader:#010x}, and the image would replace the boot record "
            f"that starts it; use a board file with `flash.offset = {least_offset:#x}`, or more to keep a SoftDevice"
        )
    if image.stop > bootloader:
        raise InputError(
            f"the image would reach {image.stop:#010x}, into the bootloader at {bootloader:#010x}; "
            f"lower `flash.offset`, or set `flash.size = {bootloader - family.origin:#x}` to get a smaller one"
        )


def _in_ram(session: Session, address: int, contents: bytes, leave: bool) -> Iterator[None]:
    with explained("loading the RAM"):
        session.target.write_memory_block8(address, contents)
        if (wrong := flash.first_difference(session, address, contents)) is not None:
            raise DeviceError(f"the RAM did not take the image: it differs at {wrong:#010x}; check `flash`")
    try:
        yield
    finally:
        if not leave:
            with suppress(*PYOCD_ERRORS):  # Nothing is lost if the probe is gone.
                session.target.reset_and_halt()  # The board's own firmware starts when the session ends.


def _overlaid(sectors: Sectors, address: int, contents: bytes) -> Sectors:
    """These sectors with the image in them, which starts with the first. The rest of the last keeps what it held."""
    overlaid = {}
    for start, old in sectors.items():
        new = contents[start - address :][: len(old)]
        overlaid[start] = new + old[len(new) :]
    return overlaid


def _put_back(
    session: Session, backup: Backup, found: Sectors, reconnect: Callable[[], Session], failure: BaseException | None
) -> None:
    """`failure` is what ended the run early, if anything did."""

    def attempt(session: Session) -> None:
        with explained("flashing"):
            session.target.reset_and_halt()
            if backup_path(session) != backup.path:
                raise DeviceError("the probe is now on another chip")
            flash.make_readable(session, min(found))
            if any(flash.first_difference(session, *sector) is not None for sector in found.items()):
                backup.write(session, found)
            session.target.reset_and_halt()  # The board's own firmware starts when the session ends.

    try:
        try:
            attempt(session)
        except DeviceError:  # A loss of power, or Ctrl-C in the middle of a transfer, leaves the session unusable.
            attempt(reconnect())
    except IntnnError as error:
        problem = f"the board's flash could not be put back: {error}. `intnn restore` does it from {backup.path}"
        if failure is None:
            raise DeviceError(problem) from error
        if isinstance(failure, IntnnError):
            raise DeviceError(f"{failure}. Then {problem}") from error
        # Ctrl-C, or the caller's own exception, must go on its way, and after Ctrl-C nobody reads a thread's result.
        warnings.warn(problem, RuntimeWarning, stacklevel=1)
