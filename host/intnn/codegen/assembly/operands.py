"""What an instruction may name. A register is its name, such as "r0" or "q4", and an immediate is an int."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

Register = str
ShiftKind = Literal["lsl", "lsr", "asr", "ror"]


@dataclass(eq=False, slots=True)
class Label:
    """A place in the code or the data. It gets a name only when its function is printed."""

    near: bool = False  # Every branch to it is known to be in reach of the 16-bit encoding.
    symbol: str | None = None  # With this name, it is a function outside the one that is being written.


class Shift(NamedTuple):
    kind: ShiftKind
    bits: int


class Shifted(NamedTuple):
    register: Register
    shift: Shift


class Address(NamedTuple):
    base: Register
    offset: int | Register | Shifted = 0


class PostIndexed(NamedTuple):
    """The address in `base`, which then moves on by `step` bytes."""

    base: Register
    step: int


class WrittenBack(NamedTuple):
    """The base of a load or store of several registers, which then moves past them."""

    base: Register


class Condition(NamedTuple):
    """What IT tests, such as "ge"."""

    name: str


class RegisterList(tuple[Register, ...]):
    __slots__ = ()


class Pooled(NamedTuple):
    """A word in a literal pool near the code: `value`, plus the address of `label` if there is one."""

    value: int
    label: Label | None = None


Operand = Register | int | Label | Shifted | Address | PostIndexed | WrittenBack | RegisterList | Pooled | Condition


def shifted(register: Register, kind: ShiftKind, bits: int) -> Register | Shifted:
    """A shift by nothing is left out, since LSR #0 and ASR #0 have no encoding."""
    return Shifted(register, Shift(kind, bits)) if bits else register
