"""A pyOCD probe whose wire ends in a virtual chip's debug port and access ports."""

import struct
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import unicorn
from pyocd.board.board_ids import BoardInfo
from pyocd.core.exceptions import ProbeDisconnected, TransferFaultError
from pyocd.probe.debug_probe import DebugProbe

from intnn.targets.probe.usb import VIRTUAL_PRODUCT
from intnn.testing.virtual.chip import VirtualChip
from intnn.testing.virtual.core import ROM_TABLE
from intnn.testing.virtual.nrf import Nrf

T = TypeVar("T")

_DPIDR, _CTRL_STAT, _POWER_REQUESTS = 0x0, 0x4, 0x5000_0000
_CSW, _TAR, _DRW, _BASE, _IDR = 0x00, 0x04, 0x0C, 0xF8, 0xFC
_CSW_SIZE, _CSW_INCREMENT, _CSW_DEVICE_ENABLED = 0x7, 0x10, 0x40
_CONTROL_AP, _CONTROL_AP_ID = 1 << 24, 0x0288_0000
_ERASEALL, _APPROTECTSTATUS = _CONTROL_AP + 0x04, _CONTROL_AP + 0x0C
_SECONDS_PER_READ = 0.002  # The chip runs on during each round trip over USB.


class VirtualProbe(DebugProbe):  # type: ignore[misc]  # pyOCD is untyped
    vendor_name = "intnn"
    product_name = VIRTUAL_PRODUCT
    supported_wire_protocols = (DebugProbe.Protocol.DEFAULT, DebugProbe.Protocol.SWD)
    wire_protocol = DebugProbe.Protocol.SWD
    capabilities = frozenset(
        DebugProbe.Capability[name] for name in ("SWJ_SEQUENCE", "SWD_SEQUENCE", "MANAGED_AP_SELECTION")
    )
    # pyOCD declares these as properties; each instance has its own.
    unique_id = ""
    is_open = False
    associated_board_info: BoardInfo | None = None

    def __init__(self, chip: VirtualChip, unique_id: str, board_info: BoardInfo | None) -> None:
        super().__init__()
        self.unique_id, self.associated_board_info = unique_id, board_info
        self.plugged_in = True
        self._holds_reset = False
        self._chip = chip
        self._wrap = chip.design.core.address_wrap
        self._power = self._csw = self._address = 0

    def open(self) -> None:
        self.is_open = True

    def close(self) -> None:
        self.is_open = False

    def _on_the_wire_only(self, *arguments: object) -> None:
        self._check_cable()

    connect = disconnect = set_clock = swj_sequence = flush = _on_the_wire_only

    def assert_reset(self, asserted: bool) -> None:
        self._check_cable()
        if self._holds_reset and not asserted:
            self._chip.reset()
        self._holds_reset = asserted

    def is_reset_asserted(self) -> bool:
        return self._holds_reset

    def swd_sequence(self, sequences: object) -> tuple[int, list[bytes]]:
        return 0, []

    def read_dp(self, addr: int, now: bool = True) -> Any:
        self._check_cable()
        return _result({_DPIDR: 0x2BA0_1477, _CTRL_STAT: self._power | self._power << 1}.get(addr, 0), now)

    def write_dp(self, addr: int, data: int) -> None:
        self._check_cable()
        if addr == _CTRL_STAT:
            self._power = data & _POWER_REQUESTS

    def read_ap(self, addr: int, now: bool = True) -> Any:
        return _result(self.read_ap_multiple(addr)[0], now)

    def read_ap_multiple(self, addr: int, count: int = 1, now: bool = True) -> Any:
        self._check_cable()
        if not self._holds_reset:
            self._chip.run(_SECONDS_PER_READ)
        if addr != _DRW:
            return _result([self._port_register(addr)] * count, now)
        if not self._is_run_of_words(count, self._chip.readable_flash, self._chip.ram_addresses):
            return _result([self._transfer(None) for _ in range(count)], now)
        contents = self._chip.cpu.engine.mem_read(self._address, 4 * count)
        self._advance(len(contents))
        return _result(list(struct.unpack(f"<{count}I", contents)), now)

    def write_ap(self, addr: int, data: int) -> None:
        self._check_cable()
        if addr == _CSW:
            self._csw = data
        elif addr == _TAR:
            self._address = data
        elif addr == _DRW:
            self._transfer(data)
        elif addr == _ERASEALL and data and isinstance(self._chip, Nrf):
            self._chip.erase_all()

    def write_ap_multiple(self, addr: int, values: Sequence[int]) -> None:
        self._check_cable()
        if addr == _DRW and self._is_run_of_words(len(values), self._chip.ram_addresses):
            self._chip.cpu.engine.mem_write(self._address, struct.pack(f"<{len(values)}I", *values))
            self._advance(4 * len(values))
            return
        for value in values:
            self.write_ap(addr, value)

    def _port_register(self, address: int) -> int:
        is_open = not self._chip.locked
        registers = {
            _CSW: self._csw & ~_CSW_DEVICE_ENABLED | (_CSW_DEVICE_ENABLED if is_open else 0),
            _TAR: self._address,
            _BASE: ROM_TABLE | 3,
            _IDR: self._chip.design.core.access_port_id,
            _CONTROL_AP + _IDR: _CONTROL_AP_ID if self._chip.design.has_control_port else 0,
            _APPROTECTSTATUS: int(is_open),
        }
        return registers.get(address, 0)

    @property
    def _is_shut_out(self) -> bool:
        return self._chip.locked or (self._chip.asleep and not self._holds_reset)

    def _is_run_of_words(self, count: int, *memories: range) -> bool:
        """Whether these transfers can be made as one, which is far quicker when a whole flash is saved or loaded."""
        address, length = self._address, 4 * count
        steps_by_words = self._csw & _CSW_INCREMENT and 1 << (self._csw & _CSW_SIZE) == 4 and address % 4 == 0
        if not steps_by_words or address % self._wrap + length > self._wrap or self._is_shut_out:
            return False
        return any(address in memory and address + length - 1 in memory for memory in memories)

    def _advance(self, length: int) -> None:
        """The address wraps within its block, as on a real access port."""
        self._address += (self._address + length) % self._wrap - self._address % self._wrap

    def _transfer(self, data: int | None) -> int:
        """One access through the data register, in which each byte keeps the lane of its address."""
        address, size = self._address, 1 << (self._csw & _CSW_SIZE)
        lane = 8 * (address & 3)
        if self._csw & _CSW_INCREMENT:
            self._advance(size)
        if self._is_shut_out:
            raise TransferFaultError(fault_address=address)
        try:
            if data is None:
                return self._chip.read(address, size) << lane
            self._chip.write(address, size, data >> lane & (1 << 8 * size) - 1)
        except unicorn.UcError as error:
            raise TransferFaultError(fault_address=address) from error
        return 0

    def _check_cable(self) -> None:
        if not self.plugged_in:
            raise ProbeDisconnected("the probe is gone")


def _result(value: T, now: bool) -> T | Callable[[], T]:
    """pyOCD may ask for a value now, or for a function that gives it later."""
    return value if now else lambda: value
