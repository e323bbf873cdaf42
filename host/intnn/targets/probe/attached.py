"""An attached board, from finding its probe to a byte stream."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import partial

from pyocd.core.session import Session
from pyocd.probe.debug_probe import DebugProbe

from intnn.errors import DeviceError
from intnn.image.board import Board, BoardName
from intnn.image.build import Image
from intnn.image.elf import Elf
from intnn.link.pipe import Pipe
from intnn.targets.device import Connection
from intnn.targets.options import Options
from intnn.targets.probe import chip, flash, loading
from intnn.targets.probe.failures import PYOCD_ERRORS, explained
from intnn.targets.probe.rings import RingPipe
from intnn.targets.probe.session import close_session, open_session
from intnn.targets.probe.usb import VIRTUAL_PRODUCT, Usb


def identify(name: str, target: str, options: Options, usb: Usb) -> Board:
    """Makes the board for pyocd:TARGET by asking the chip."""
    probe = usb.choose_probe(BoardName.parse(name).probe_id)
    with usb.claim(probe), explained("reading the chip"):
        chip.check_probe(probe, target)
        with open_session(probe, target, options.unlock) as session:
            return chip.describe(session, name, target)


@contextmanager
def connect(image: Image, options: Options, usb: Usb) -> Iterator[Connection]:
    board = image.board
    assert board.probe
    target, has_uart = board.probe.target, board.link.driver != "probe"
    if has_uart and options.port and not options.flash:  # The firmware is there already, so no probe is needed.
        with usb.open_port(options.port, board.link.baud) as uart:
            yield Connection(uart)
        return

    probe = usb.choose_probe(board.probe_id)
    elf = Elf.read(image.path)
    contents = elf.flash_contents()
    with ExitStack() as held:
        held.enter_context(usb.claim(probe))
        if has_uart:  # The port comes first, so that a board that cannot be talked to is never flashed.
            pipe = held.enter_context(_open_uart(board, options, usb, probe))
        if options.unlock:  # A locked chip hides its id until it has been erased.
            with explained("reading the probe"):
                chip.check_probe(probe, target)
        sessions = held.enter_context(ExitStack())
        session = sessions.enter_context(open_session(probe, target, options.unlock))

        def reconnect() -> Session:
            close_session(session)
            return sessions.enter_context(open_session(probe, target, unlock=False))

        with explained("reading the chip"):
            chip.check_identity(session, board)
            chip.check_ram(session, elf.end(".runtime_stack"))
            if not options.flash and not flash.holds(session, board.memories[0].start, contents):
                raise DeviceError(
                    "the board holds other firmware; `intnn flash` puts this image there, or leave out --no-flash"
                )
        if options.flash:
            held.enter_context(loading.loaded(session, board, contents, options.leave, reconnect))

        def boot() -> None:
            with explained("starting the firmware"):
                loading.boot(session, board, contents)

        boot()
        with explained("reading the probe"):
            description, virtual = f"{probe.description} {probe.unique_id}", probe.product_name == VIRTUAL_PRODUCT
        if not has_uart:
            pipe = RingPipe(session.target, elf)
        yield Connection(
            pipe,
            program_counter=partial(_program_counter, session),
            read_word=partial(_read_word, session),
            clock=usb.clock_of(probe),
            probe=description,
            virtual=virtual,
            reboot=boot if loading.lies_in_flash(session, board) else None,
        )


def restore(board: Board, force: bool, usb: Usb) -> int:
    assert board.probe
    probe = usb.choose_probe(board.probe_id)
    with usb.claim(probe), open_session(probe, board.probe.target, unlock=False) as session:
        with explained("reading the chip"):
            chip.check_identity(session, board)
        return loading.restore(session, force)


def _open_uart(board: Board, options: Options, usb: Usb, probe: DebugProbe) -> AbstractContextManager[Pipe]:
    assert board.probe
    port = options.port or usb.port_of(probe)
    if not port:
        raise DeviceError(
            f"the probe {probe.unique_id} has no serial port; name one with --port, "
            f"or use --board pyocd:{board.probe.target}, which needs none"
        )
    return usb.open_port(port, board.link.baud)


def _program_counter(session: Session) -> int | None:
    with suppress(*PYOCD_ERRORS):
        session.target.halt()
        return int(session.target.read_core_register("pc"))
    return None


def _read_word(session: Session, address: int) -> int | None:
    with suppress(*PYOCD_ERRORS):
        return int(session.target.read32(address))
    return None
