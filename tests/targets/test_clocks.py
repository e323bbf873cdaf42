"""Attached boards at their full clocks, on the virtual chips."""

import pytest

from intnn.errors import DeviceError
from intnn.image.board import find_board
from intnn.image.build import build_image
from intnn.targets.options import Options
from intnn.targets.start import restore, start
from intnn.testing.virtual.board import Desk, VirtualBoard
from tests.programs import SIGMOID, SMALL_PROGRAM, check_weigh, words
from tests.virtual_boards import own_board, used


def counts(board, virtual=None, **options):
    """The warm and the cold count of one vector, and the virtual chip's clock meanwhile."""
    with start(build_image(SMALL_PROGRAM, board), Options(timeout=0.3, **options), virtual and Desk(virtual)) as device:
        check_weigh(device, 1)
        warm, cold = (device.run(SIGMOID, words(0x3F00_0000), cold=cold).counts[0] for cold in (False, True))
        return warm, cold, virtual and virtual.chip.time.clock_hz


@pytest.mark.parametrize(
    ("name", "clock", "megahertz", "wait_states"),
    [
        ("nucleo-f401re", "full", 84, 2),
        ("nucleo-f411re", "full", 100, 3),
        ("nucleo-f429zi", "full", 180, 5),
        ("nucleo-f429zi", "reset", 16, 0),
        ("nrf52840-dk", "full", 64, 2),
        ("pico", "full", 125, 0),
        ("pico", "reset", 12, 0),
    ],
)
def test_a_board_runs_at_the_clock_that_it_reports(name, clock, megahertz, wait_states):
    board = find_board(name, clock)
    warm, cold, clock_hz = counts(board, VirtualBoard(name), leave=True)
    assert (clock_hz, board.clock_hz, board.wait_states) == (megahertz * 1e6, megahertz * 1e6, wait_states)
    assert (cold > warm) == board.runs_cold == (wait_states > 0)


@pytest.mark.parametrize(
    ("name", "left_out", "stuck"),
    [
        ("nucleo-f401re", "FLASH.ACR.LATENCY", "(sets|waits for) RCC.CFGR.SWS?1 to (be )?0x1"),  # by compiler
        ("nucleo-f401re", "RCC.CFGR.PPRE1", "sets RCC.CFGR.SW1 to 0x1"),
        ("nucleo-f411re", "RCC.APB1ENR.PWREN", "sets RCC.CFGR.SW1 to 0x1"),
        ("nucleo-f429zi", ("PWR.CR.OD", "PWR.CSR.OD"), "sets RCC.CFGR.SW1 to 0x1"),
        ("pico", "PLL_SYS.CS.LOCK", "sets CLOCKS.CLK_SYS_CTRL.SRC to 0x1"),
        ("pico", "PLL_SYS.FBDIV_INT", "waits for PLL_SYS.CS.LOCK to be 0x1"),
    ],
)
def test_a_chip_stops_at_a_clock_that_it_was_not_made_ready_for(name, left_out, stuck):
    board = find_board(name)
    steps = tuple(step for step in board.setup if not step.name.startswith(left_out))
    with pytest.raises(DeviceError, match=rf"Set-up step \d+, which {stuck}, never ended"):
        counts(board.model_copy(update={"setup": steps}), VirtualBoard(name), leave=True)


def test_a_pll_that_never_locks_is_named_and_the_flash_is_put_back():
    virtual, firmware = used("nucleo-f411re")
    virtual.chip.pll_locks = False
    with pytest.raises(DeviceError, match=r"waits for RCC\.CR\.PLLRDY .* --clock reset"):
        counts(find_board("nucleo-f411re"), virtual)
    assert virtual.chip.flash == firmware


def test_the_pico_runs_from_its_flash_and_gets_that_back():
    """Its flash starts unreadable, as after BOOTSEL, so a copy made without setting that up would be of zeros."""
    (virtual, firmware), board = used("pico"), find_board("pico", from_flash=True)
    warm, cold, clock_hz = counts(board, virtual)
    assert (clock_hz, board.wait_states, virtual.chip.flash == firmware) == (125e6, 49, True)
    assert (warm, cold) == pytest.approx(counts(find_board("rp2040"))[:2], rel=0.1)

    counts(board, virtual, leave=True)
    assert counts(board, virtual, flash=False)[0] == warm
    assert restore(find_board("pico"), usb=Desk(virtual)) > 0
    assert virtual.chip.flash == firmware


def test_a_file_that_states_its_clock_keeps_its_bases_pll_off(tmp_path):
    board = find_board(own_board(tmp_path, 'based_on = "nucleo-f411re"\nclock_hz = 48_000_000'))
    assert board.setup == find_board("nucleo-f411re", "reset").setup
    assert (board.link.clock_hz, board.wait_states) == (None, None)
