"""The RP2040's core 0: crystal, PLL, clocks, resets, pins, UART0 and the flash's cache."""

from functools import cached_property
from math import inf
from typing import ClassVar

from intnn.testing.virtual.chip import Design, VirtualChip
from intnn.testing.virtual.line import UartSetting
from intnn.testing.virtual.rp2040_flash import SSI, Rp2040Flash

_REF_CTRL, _REF_SELECTED, _SYS_CTRL, _SYS_SELECTED = 0x4000_8030, 0x4000_8038, 0x4000_803C, 0x4000_8044
_PERI_CTRL, _PERI_FROM_CORE_CLOCK, _REF_FROM_CRYSTAL = 0x4000_8048, 1 << 11, 2
_RESET, _RESET_DONE, _ALL_BLOCKS = 0x4000_C000, 0x4000_C008, 0x1FF_FFFF
_IO_BANK0, _UART0 = 0x4001_4000, 0x4003_4000
_PLL_CS, _PLL_PWR, _PLL_FBDIV, _PLL_PRIM = range(0x4002_8000, 0x4002_8010, 4)
_PLL_AT_RESET = {_PLL_CS: 1, _PLL_PWR: 0x2D, _PLL_FBDIV: 0, _PLL_PRIM: 0x7_7000}
_PLL_LOCK, _VCO_OFF, _DIVIDERS_OFF, _LOCK_SECONDS = 1 << 31, 0x21, 0x08, 100e-6
_SYS_FROM_PLL, _MOST_CLOCK_HZ = 1, 133e6
_CACHE, _CACHE_FLUSH = 0x1400_0000, 0x1400_0004
_RESET_BITS = {_IO_BANK0: 1 << 5, _PLL_CS: 1 << 12, _UART0: 1 << 22}
_PADS_RESET, _UART_FUNCTION = 1 << 8, 2
_XOSC_CTRL, _XOSC_STATUS, _XOSC_ON, _XOSC_STABLE = 0x4002_4000, 0x4002_4004, 0xFAB_AA0, 1 << 31
_DR, _FR, _IBRD, _FBRD, _LCR_H, _CR = (_UART0 + offset for offset in (0x00, 0x18, 0x24, 0x28, 0x2C, 0x30))
_RXFE, _TXFF, _EIGHT_BITS_WITH_FIFO, _UARTEN, _TXE, _RXE = 1 << 4, 1 << 5, 0x70, 1, 1 << 8, 1 << 9


class Rp2040(VirtualChip):
    flash_origin = 0x1000_0000
    uart_fifos = 32, 32
    more_buses: ClassVar = {_CACHE: 0x1000, SSI: 0x1000}

    def __init__(self, design: Design) -> None:
        self._pll_locks_at = inf
        super().__init__(design)

    @cached_property
    def _flash_path(self) -> Rp2040Flash:
        return Rp2040Flash(self)

    def reset(self) -> None:
        """Resets only the core, as a debugger does on the real chip."""
        self.registers.setdefault(_RESET, _ALL_BLOCKS)
        self.core.reset(self._flash_path.rom_vectors)

    def clock_hz(self) -> float:
        if self.registers[_SYS_CTRL] != _SYS_FROM_PLL:
            return self.design.clock_hz
        dividers = self.registers[_PLL_PRIM]
        return self._vco_hz / max((dividers >> 16 & 7) * (dividers >> 12 & 7), 1) or self.design.clock_hz

    @property
    def readable_flash(self) -> range:
        return self.flash_addresses if self._flash_path.readable else range(0)

    def read(self, address: int, size: int) -> int:
        hidden = address in self.flash_addresses and address not in self.readable_flash
        return 0 if hidden else super().read(address, size)

    def may_program(self) -> bool:
        return False

    def read_register(self, address: int) -> int:
        if address == _FR:
            readable, writable = self.line.poll()
            return (0 if readable else _RXFE) | (0 if writable else _TXFF)
        if address == _DR:
            return self.line.chip_read()
        if address & ~0xFFF == SSI:
            return self._flash_path.read(address)
        derived = {
            _PLL_CS: self.registers[_PLL_CS] & ~_PLL_LOCK | (_PLL_LOCK if self._pll_locked else 0),
            _RESET_DONE: ~self.registers[_RESET] & _ALL_BLOCKS,
            _XOSC_STATUS: _XOSC_STABLE if self.registers[_XOSC_CTRL] == _XOSC_ON else 0,
            _REF_SELECTED: 1 << (self.registers[_REF_CTRL] & 3),
            _SYS_SELECTED: 1 << (self.registers[_SYS_CTRL] & 1),
        }
        return derived.get(address, self.registers[address])

    def write_register(self, address: int, value: int) -> None:
        if address == _DR:
            self.line.chip_write(value)
        elif address & ~0xFFF == SSI:
            self._flash_path.write(address, value)
        elif address == _CACHE_FLUSH:
            self.cpu.change_flash(self.full_speed_flash)
        elif not self.registers[_RESET] & _RESET_BITS.get(address & ~0x3FFF, 0):
            self.store(address, value)
            self._follow_pll()

    def _follow_pll(self) -> None:
        if self.registers[_RESET] & _RESET_BITS[_PLL_CS]:
            self.registers.update(_PLL_AT_RESET)
        runs = self.pll_locks and self._vco_hz
        self._pll_locks_at = min(self._pll_locks_at, self.seconds + _LOCK_SECONDS) if runs else inf
        sound = self._pll_locked and not self.registers[_PLL_PWR] & _DIVIDERS_OFF and self.clock_hz() <= _MOST_CLOCK_HZ
        if self.registers[_SYS_CTRL] == _SYS_FROM_PLL and not sound:
            self.core.lock_up()

    @property
    def _pll_locked(self) -> bool:
        return self.seconds >= self._pll_locks_at

    @property
    def _vco_hz(self) -> float:
        """It is 0 unless the PLL is on, and set within its range."""
        registers = self.registers
        hertz = self.design.clock_hz / max(registers[_PLL_CS] & 63, 1) * registers[_PLL_FBDIV]
        runs = registers[_XOSC_CTRL] == _XOSC_ON and not registers[_PLL_PWR] & _VCO_OFF
        return hertz if runs and 750e6 <= hertz <= 1600e6 else 0

    def uart_setting(self) -> UartSetting:
        registers = self.registers
        clocks = registers[_XOSC_CTRL], registers[_REF_CTRL] & 3, registers[_PERI_CTRL]
        on_crystal = clocks == (_XOSC_ON, _REF_FROM_CRYSTAL, _PERI_FROM_CORE_CLOCK)
        enabled = registers[_CR] & _UARTEN and registers[_LCR_H] == _EIGHT_BITS_WITH_FIFO and registers[_IBRD]
        if not (on_crystal and enabled) or registers[_RESET] & _PADS_RESET:
            return UartSetting()
        transmits = bool(registers[_CR] & _TXE) and self._is_uart_pin(self.design.transmit_pin)
        receives = bool(registers[_CR] & _RXE) and self._is_uart_pin(self.design.receive_pin)
        return UartSetting(transmits, receives, self.clock_hz() / 16 / (registers[_IBRD] + registers[_FBRD] / 64))

    def _is_uart_pin(self, pin: int) -> bool:
        return self.registers[_IO_BANK0 + 8 * pin + 4] == _UART_FUNCTION
