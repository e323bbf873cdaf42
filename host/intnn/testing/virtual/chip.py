"""What the virtual chips share: a core, flash that only erasing sets to ones, RAM, and a bus of registers."""

import ctypes
from abc import ABC, abstractmethod
from collections import defaultdict
from dataclasses import dataclass, field
from math import inf
from typing import ClassVar

import unicorn

from intnn.cores.chip import CHIPS
from intnn.cores.flash_system import FlashSystem
from intnn.targets.cpu import Cpu
from intnn.testing.virtual.core import CoreDesign, VirtualCore
from intnn.testing.virtual.line import Line, UartSetting
from intnn.testing.virtual.timebase import Timebase

RAM = 0x2000_0000
_SYSTEM = 0xE000_0000
_BUSES = {0x4000_0000: 0x2000_0000, _SYSTEM: 0x10_0000}
_POLLS_WHEN_STUCK = 100


@dataclass(frozen=True)
class Design:
    """A chip and how its board wires it. These facts repeat the board files on purpose, so that they can check them."""

    target: str  # This is pyOCD's name for the chip.
    chip: str  # This is intnn's name for it, which gives the flash's rows and caches.
    core: CoreDesign
    clock_hz: int  # It leaves reset with this clock.
    flash_size: int
    ram_size: int
    transmit_pin: int  # Pins are numbered across ports, with 32 to a port on an nRF and 16 on an STM32.
    receive_pin: int
    identity: dict[int, int] = field(default_factory=dict)  # These registers tell one kind of chip from another.
    has_control_port: bool = False  # The nRF52 has a second access port, which works while the first is locked.


class VirtualChip(ABC):
    flash_origin: ClassVar[int]
    uart_fifos: ClassVar[tuple[int, int]]  # The UART can queue this many bytes on the way in, and on the way out.
    more_buses: ClassVar[dict[int, int]] = {}
    serial_number_address: ClassVar[int | None] = None

    def __init__(self, design: Design) -> None:
        self.design = design
        self.flash = bytearray(b"\xff" * design.flash_size)
        self.option_bytes: dict[int, int] = {}  # It holds, by address, those that differ from the factory's.
        self.drops_writes = False
        self.locked = False
        self.sleeps = False  # The firmware in its flash turns the debug port's bus off as soon as it runs.
        self.serial_number = 0x1234_5678
        self.registers: defaultdict[int, int] = defaultdict(int)
        self.pll_locks = True
        self.full_speed_flash = self._flash_system = CHIPS[design.chip].flash
        self.cpu = Cpu(CHIPS[design.chip].timing)
        self.cpu.attach_flash(self.flash_origin, self.flash_origin + design.flash_size)
        self.time = Timebase(self.cpu.meter, design.clock_hz)
        self.core = VirtualCore(self.cpu, design.core, self.reset)
        self.line = Line(self.time, *self.uart_fifos)
        self._programmed: dict[int, int] = {}
        self._polled_address, self._polls = 0, 0
        self._buses = _BUSES | self.more_buses
        self._map()
        self.reset()

    @abstractmethod
    def read_register(self, address: int) -> int: ...

    @abstractmethod
    def write_register(self, address: int, value: int) -> None:
        """Calls `store` for any register that has a bearing on the clock, the flash or the UART."""

    @abstractmethod
    def uart_setting(self) -> UartSetting: ...

    @abstractmethod
    def may_program(self) -> bool: ...

    def clock_hz(self) -> float:
        """The core's clock, as the registers now set it."""
        return self.design.clock_hz

    def flash_system(self) -> FlashSystem:
        """How the flash is read, as the registers now set it."""
        return self.full_speed_flash

    def reset(self) -> None:
        self.registers.clear()
        self.follow_registers()
        self.core.reset(self.flash_origin)

    def run(self, seconds: float) -> None:
        self._polls = 0
        self.core.run(round(seconds * self.time.clock_hz))
        self._settle_flash()

    @property
    def asleep(self) -> bool:
        return self.sleeps and self.core.runs_from_reset

    @property
    def seconds(self) -> float:
        return self.time.seconds

    @property
    def flash_addresses(self) -> range:
        return range(self.flash_origin, self.flash_origin + len(self.flash))

    @property
    def readable_flash(self) -> range:
        return self.flash_addresses

    @property
    def ram_addresses(self) -> range:
        return range(RAM, RAM + self.design.ram_size)

    def store(self, address: int, value: int) -> None:
        self.registers[address] = value
        self.follow_registers()

    def follow_registers(self) -> None:
        self.time.set_clock(self.clock_hz())
        if (flash := self.flash_system()) != self._flash_system:
            self._flash_system = flash
            self.cpu.change_flash(flash)
        self.line.configure(self.uart_setting())

    def erase(self, offset: int, length: int) -> None:
        self._settle_flash()
        if offset + length <= len(self.flash):
            self.flash[offset : offset + length] = b"\xff" * length

    def read(self, address: int, size: int) -> int:
        """Serves the core and the debugger alike. Raises unicorn.UcError where there is no memory."""
        if not self._on_bus(address):
            return int.from_bytes(self.cpu.engine.mem_read(address, size), "little")
        return self._read_bus(address & ~3) >> 8 * (address & 3) & (1 << 8 * size) - 1

    def write(self, address: int, size: int, value: int) -> None:
        if self._on_bus(address):
            self._write_bus(address, value)
        elif address in self.flash_addresses:
            self._program(address, size, value)
            self._settle_flash()
        else:
            self.cpu.engine.mem_write(address, value.to_bytes(size, "little"))

    def _on_bus(self, address: int) -> bool:
        return any(0 <= address - start < length for start, length in self._buses.items())

    def _read_bus(self, address: int) -> int:
        if address == self.serial_number_address:
            return self.serial_number
        if address in self.design.identity:
            return self.design.identity[address]
        if address >= _SYSTEM:
            return self.core.read(address)
        self._polled_address, self._polls = address, self._polls + 1 if address == self._polled_address else 0
        if self._polls > _POLLS_WHEN_STUCK:
            self.time.skip_to(inf)
        return self.read_register(address)

    def _write_bus(self, address: int, value: int) -> None:
        self._polls = 0
        (self.core.write if address >= _SYSTEM else self.write_register)(address, value)

    def _program(self, address: int, size: int, value: int) -> bool:
        """Unicorn stores the value as if to RAM once this allows it, so what the cells really take is kept aside."""
        if not self.may_program():
            return False
        for index in range(size):
            offset, byte = address - self.flash_origin + index, 0xFF if self.drops_writes else value >> 8 * index & 0xFF
            self._programmed[offset] = self._programmed.get(offset, self.flash[offset]) & byte
        return True

    def _settle_flash(self) -> None:
        while self._programmed:
            offset, byte = self._programmed.popitem()
            self.flash[offset] = byte

    def _map(self) -> None:
        engine = self.cpu.engine
        flash = ctypes.addressof(ctypes.c_char.from_buffer(self.flash))
        engine.mem_map_ptr(self.flash_origin, len(self.flash), unicorn.UC_PROT_READ | unicorn.UC_PROT_EXEC, flash)
        engine.hook_add(unicorn.UC_HOOK_MEM_WRITE_PROT, lambda _, __, *access: self._program(*access[:3]))
        engine.mem_map(RAM, self.design.ram_size)
        engine.mem_write(RAM, b"\xa7" * self.design.ram_size)  # Real RAM does not wake up as zeros.
        for start, length in self._buses.items():
            engine.mmio_map(
                start,
                length,
                lambda _, offset, size, base: self._read_bus(base + offset & ~3) >> 8 * (offset & 3),
                start,
                lambda _, offset, size, value, base: self._write_bus(base + offset, value),
                start,
            )
