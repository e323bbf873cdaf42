"""What the user's whole call costs: scaling the readings, running the network, and making the answer.

Assembly knows its own costs. The rest is compiled C, whose sizes and slowest paths are given here as upper bounds for
GCC and Clang at -O2 and -Os on every supported core. tests/codegen/test_call.py holds them against linked images.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from statistics import fmean

from intnn.codegen.assembly.function import Function
from intnn.codegen.options import CodeOptions
from intnn.codegen.text import integer_bytes
from intnn.cores.flash_system import FlashSystem
from intnn.model.affine import AffineScaling
from intnn.model.arrays import Integers
from intnn.model.model import Model
from intnn.model.scaling import InputScaling
from intnn.model.target_curve import OCTAVE_KNOTS, curve_tables

_MOST_CLASSES_UNROLLED = 16
_SMALLEST_USEFUL_CACHE = 1024  # This holds any of the loops of compiled C.
_MOST_FLASH_READS_PER_ITEM = 8


@dataclass(frozen=True)
class CallCost:
    """The cost of the call, or of one part of it."""

    name: str
    cycles: int
    worst_cycles: int
    flash: int
    ram: int  # All of it is on the stack, but for code that runs from RAM.


@dataclass(frozen=True)
class _Loop:
    """A piece of compiled C that does the same for each of several items. The cycles are without wait states."""

    code_bytes: int  # This is in Thumb code.
    stack_bytes: int
    cycles_per_item: int
    worst_cycles_per_item: int
    multiplies_per_item: int = 0

    def cost(self, name: str, items: int, other_bytes: int, options: CodeOptions) -> CallCost:
        slow_multiplies = self.multiplies_per_item * (options.multiply_cycles - 1)
        cycles = items * self.cycles_per_item + _CYCLES_PER_CALL
        worst = items * self.worst_cycles_per_item + _WORST_CYCLES_PER_CALL
        in_thumb = options.core and options.core.instruction_set != "arm"
        code_bytes = self.code_bytes if in_thumb else round(self.code_bytes * _ARM_BYTES_PER_THUMB_BYTE)
        flashes = [timing.flash_system for timing in options.target.timings.values()] if options.target else []
        waits = [self._waits(flash, items, cycles, worst, code_bytes + other_bytes) for flash in flashes] or [(0, 0)]
        cycles += round(fmean(usual for usual, _ in waits)) + items * slow_multiplies
        worst += max(most for _, most in waits) + items * slow_multiplies
        return CallCost(name, cycles, worst, code_bytes + other_bytes, self.stack_bytes)

    @staticmethod
    def _waits(flash: FlashSystem, items: int, cycles: int, worst: int, size: int) -> tuple[int, int]:
        """The usual waits and the most. With no cache, about one word is read in two cycles, and at worst in each."""
        if flash.code_cache is None or flash.code_cache.size < _SMALLEST_USEFUL_CACHE:
            usual = cycles * flash.wait_states // (2 if flash.hides_nothing else flash.width)
            return usual, worst * flash.wait_states
        rows = size // flash.width + 1
        most_rows = 2 * (rows + items * _MOST_FLASH_READS_PER_ITEM)
        return rows * flash.wait_states * (not flash.shared_cache), most_rows * (flash.wait_states + 1)


_ARM_BYTES_PER_THUMB_BYTE = 1.35
_CYCLES_PER_CALL, _WORST_CYCLES_PER_CALL = 24, 80
_FRAME_BYTES = 40  # The outermost function saves registers and aligns its arrays.

_SCALING = {
    "floats": _Loop(264, 64, cycles_per_item=64, worst_cycles_per_item=140, multiplies_per_item=1),
    "integers": _Loop(240, 64, cycles_per_item=48, worst_cycles_per_item=120, multiplies_per_item=1),
}
# A reading usually climbs half of its curve's pieces.
_PIECES = _Loop(128, 16, cycles_per_item=16, worst_cycles_per_item=56, multiplies_per_item=1)
_AFFINE_SCALING = _Loop(200, 48, cycles_per_item=32, worst_cycles_per_item=80, multiplies_per_item=1)
_BEST_CLASS = _Loop(48, 24, cycles_per_item=7, worst_cycles_per_item=18)
_BYTES_PER_UNROLLED_CLASS, _BYTES_PER_CLASS_LOOP = 12, 64

# A regression converts, multiplies and adds floats. Without an FPU that links the compiler's routines. Code for any
# core may be built with -mfloat-abi=soft, so the flash and the stack always allow for those.
_SOFT_FLOAT_BYTES = {"thumb1": 1700, "thumb2": 980, "arm": 1100}
_VALUES = _Loop(120, 64, cycles_per_item=14, worst_cycles_per_item=40)
_VALUES_WITHOUT_FPU = replace(_VALUES, cycles_per_item=140, worst_cycles_per_item=340, multiplies_per_item=2)
_VALUES_IN_THUMB1 = replace(_VALUES, cycles_per_item=340, worst_cycles_per_item=700, multiplies_per_item=6)
_TARGET_CURVES = _Loop(208, 32, cycles_per_item=40, worst_cycles_per_item=120, multiplies_per_item=2)
_FIXED_VALUES = _Loop(184, 64, cycles_per_item=30, worst_cycles_per_item=90, multiplies_per_item=5)


def call_name(model: Model, options: CodeOptions) -> str:
    if options.readings == "codes":
        return f"{options.name}_infer"
    if model.schema.labels:
        return f"{options.name}_classify_{options.readings}"
    return f"{options.name}_predict_{'fixed' if options.readings == 'integers' else 'floats'}"


def scaling_cost(
    scaling: InputScaling | AffineScaling, options: CodeOptions, assembly: Function | None, other_bytes: int = 0
) -> CallCost:
    """The rest of the call has `other_bytes` of code, which shares the cache."""
    if assembly and options.target:
        target = options.target.with_code_in_ram(False)
        cycles, worst_cycles = target.cycles(assembly, other_bytes), target.worst_cycles(assembly)
        return CallCost("scaling", cycles, worst_cycles, assembly.flash, assembly.stack)
    if isinstance(scaling, AffineScaling):
        return _AFFINE_SCALING.cost("scaling", len(scaling), 4 * len(scaling.float_thresholds), options)
    cost = _SCALING[options.readings].cost("scaling", len(scaling), _table_bytes(scaling.tables.values()), options)
    if not scaling.curves:
        return cost
    pieces = _PIECES.cost("pieces", sum(map(len, scaling.curves)), 0, options)
    return in_sequence("scaling", [cost, pieces], held_bytes=0, inlined=True)


def _table_bytes(tables: Iterable[Integers]) -> int:
    """A table whose items are all the same is written as a plain number."""
    return sum(integer_bytes(table) * len(table) for table in tables if table.min() != table.max())


def answer_cost(model: Model, options: CodeOptions) -> CallCost:
    """From the raw outputs to a class or to values, with the function that makes the three calls."""
    outputs = model.shape[-1]
    if model.schema.labels:
        search_bytes = _BYTES_PER_UNROLLED_CLASS * outputs if unrolls_classes(model, options) else _BYTES_PER_CLASS_LOOP
        return replace(_BEST_CLASS, code_bytes=_BEST_CLASS.code_bytes + search_bytes).cost(
            "answer", outputs, 0, options
        )
    values = _values_cost(model, options)
    if not model.target_curves:
        return values
    tables = [OCTAVE_KNOTS, *curve_tables(model.target_curves, outputs).values()]
    expansion = _TARGET_CURVES.cost("target curves", outputs, _table_bytes(tables), options)
    return in_sequence("answer", [expansion, values], held_bytes=0, inlined=True)


def _values_cost(model: Model, options: CodeOptions) -> CallCost:
    outputs, core = model.shape[-1], options.core
    if options.readings == "integers":
        return _FIXED_VALUES.cost("answer", outputs, _table_bytes(model.decimal_steps.tables.values()), options)
    instruction_set = core.instruction_set if core else "thumb1"  # This has the largest routines.
    values = _VALUES
    if core and not core.fpu:
        values = _VALUES_IN_THUMB1 if instruction_set == "thumb1" else _VALUES_WITHOUT_FPU
    units_and_offsets = 2 * 4 * (1 if model.output_quantization else outputs)
    return values.cost("answer", outputs, units_and_offsets + _SOFT_FLOAT_BYTES[instruction_set], options)


def unrolls_classes(model: Model, options: CodeOptions) -> bool:
    """Whether the search for the best class is written out with no loop."""
    return model.shape[-1] <= (_MOST_CLASSES_UNROLLED if options.optimize == "speed" else 2)


def argument_bytes(model: Model) -> int:
    """The stack that the outermost function holds while it calls the others: the codes and the raw outputs."""
    return model.tensors[0].nbytes + model.tensors[-1].nbytes + _FRAME_BYTES


def in_sequence(name: str, parts: list[CallCost], held_bytes: int, inlined: bool) -> CallCost:
    """The parts run in turn, so they share the stack, unless the compiler may have inlined them into one frame."""
    stacks = [part.ram for part in parts]
    return CallCost(
        name,
        cycles=sum(part.cycles for part in parts),
        worst_cycles=sum(part.worst_cycles for part in parts),
        flash=sum(part.flash for part in parts),
        ram=held_bytes + (sum(stacks) if inlined else max(stacks)),
    )
