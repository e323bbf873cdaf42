"""One instruction, as a value that knows its size and what the timing rules need to cost it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

from intnn.codegen.assembly.encoding import LITERAL_BYTES, encoded_size
from intnn.codegen.assembly.operands import (
    Address,
    Condition,
    Label,
    Operand,
    Pooled,
    PostIndexed,
    Register,
    RegisterList,
    Shifted,
    WrittenBack,
)
from intnn.codegen.assembly.registers import FLOAT_STATUS, FLOAT_WORDS, INTEGER
from intnn.cores.core import InstructionSet
from intnn.cores.usage import Usage

# With two operands, these read their first one too: `add r0, r1` means `add r0, r0, r1`.
_READS_ITS_RESULT = ("add", "adc", "sub", "sbc", "and", "orr", "eor", "bic", "lsl", "lsr", "asr", "ror", "mul")

_ADDRESSES = (Address, PostIndexed)
_ONE_WORD = {"ldmia": "ldr", "stmia": "str"}

_usage = lru_cache(maxsize=1 << 16)(Usage)


@dataclass(eq=False, slots=True)
class Instruction:
    """Equal instructions are usually one shared object, so never change one."""

    mnemonic: str
    operands: tuple[Operand, ...]
    size: int  # In Thumb-2 this is an upper bound, since the assembler may find a 16-bit form where we count 32.
    flash: int  # This is the size, and any word that the instruction adds to a literal pool.
    usage: Usage

    def text(self, name_of: Callable[[Label], str]) -> str:
        """In the unified syntax of GNU as and Clang."""
        mnemonic, operands = self.mnemonic, self.operands
        match operands:
            case [result, _] if self.size == 4 and mnemonic.startswith(("adc", "sbc")):
                operands = (result, *operands)  # Clang 14 knows these wide forms only with all three operands.
            case [WrittenBack(base), RegisterList([register])] if self.size == 4 and mnemonic in _ONE_WORD:
                # A wide LDM or STM of one register is unpredictable. GNU as makes this change, and Clang does not.
                mnemonic, operands = _ONE_WORD[mnemonic], (register, PostIndexed(base, 4))
        return f"{mnemonic} {', '.join([_text(operand, name_of) for operand in operands])}".rstrip()


@cache
def instruction_maker(instruction_set: InstructionSet) -> Callable[..., Instruction]:
    """Returns `make(mnemonic, *operands)`, which remembers its results, since kernels repeat themselves so much."""

    @lru_cache(maxsize=1 << 16, typed=True)
    def make(mnemonic: str, *operands: Operand) -> Instruction:
        usage = _usage_of(mnemonic, operands)
        size = encoded_size(mnemonic, operands, instruction_set)
        pools = bool(operands) and isinstance(operands[-1], Pooled)
        return Instruction(mnemonic, operands, size, size + LITERAL_BYTES if pools else size, usage)

    return make


def _usage_of(mnemonic: str, operands: Sequence[Operand]) -> Usage:
    named: list[Register] = []
    address: tuple[Register, ...] = ()
    words = 0
    for operand in operands:
        if isinstance(operand, str):
            named.append(operand)
        elif isinstance(operand, RegisterList):
            named += operand
            words = sum(FLOAT_WORDS.get(register, 1) for register in operand)
        elif isinstance(operand, _ADDRESSES):
            named += (address := _registers_in(operand))
        else:
            named += _registers_in(operand)
    if len(operands) == 2 and mnemonic.startswith(_READS_ITS_RESULT):
        named.insert(0, named[0])
    if not INTEGER.issuperset(named):
        if unknown := set(named).difference(INTEGER, FLOAT_WORDS, [FLOAT_STATUS]):
            raise ValueError(f"{mnemonic}: {unknown.pop()!r} is not a register that generated code may use")
        named = [register for register in named if register in INTEGER]
    return _usage(mnemonic.partition(".")[0], tuple(named), address, words)


def _registers_in(operand: Operand) -> tuple[Register, ...]:
    match operand:
        case str():
            return (operand,)
        case int() | Pooled() | Label() | Condition():
            return ()
        case Address(base, offset):
            return (base, *_registers_in(offset))
        case Shifted(register) | PostIndexed(register) | WrittenBack(register):
            return (register,)
    raise TypeError(f"{operand!r} is not an operand")


def _text(operand: Operand, name_of: Callable[[Label], str]) -> str:
    match operand:
        case str():
            return operand
        case int():
            return f"#{operand}"
        case Shifted(register, shift):
            return f"{register}, {shift.kind} #{shift.bits}"
        case Address(base, offset):
            return f"[{base}, {_text(offset, name_of)}]"
        case PostIndexed(base, step):
            return f"[{base}], #{step}"
        case WrittenBack(base):
            return f"{base}!"
        case Pooled():
            return _pooled_text(operand, name_of)
        case Label():
            return name_of(operand)
        case Condition(name):
            return name
    return "{" + ", ".join(operand) + "}"


def _pooled_text(word: Pooled, name_of: Callable[[Label], str]) -> str:
    return f"={name_of(word.label)}{word.value:+}" if word.label else f"={word.value:#x}"
