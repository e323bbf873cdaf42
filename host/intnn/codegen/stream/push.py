"""NAME_push and NAME_push_floats in assembly, since at high rates most of a decision's cycles go to calling them.

They store a sample that is in range, and hand everything else on to C with their arguments as they came.
"""

from dataclasses import replace

from intnn.codegen.assembly.function import Function, join
from intnn.codegen.assembly.instruction_sets import new_fragment
from intnn.codegen.assembly.memory import Cursor
from intnn.codegen.assembly.operands import Address, Label, Operand, Pooled, Register, RegisterList, shifted
from intnn.codegen.stream.levels import FLOAT_TOP, LevelFormula
from intnn.cores.timing import Timing
from intnn.signal.schedule import Schedule

_STREAM, _READINGS, _OUTPUT = "r0", "r1", "r2"
_FILLED, _DUE, BUFFER_OFFSET = 0, 4, 24  # These are offsets in NAME_stream_t, which the generated C checks.
_MANTISSA_BITS = 23
_CHANNELS_PER_STRETCH = 4  # Thumb-1's conditional branches reach the way out that follows this many channels.
_FURTHEST_STRETCH = 128 - 4 * _CHANNELS_PER_STRETCH  # Thumb-1's loads reach 128 bytes past their pointer.


def push_function(schedule: Schedule, timing: Timing, name: str, floats: bool) -> Function:
    pusher = _Pusher(schedule, timing, floats)
    pusher.write(Label(symbol=f"{name}_push_slowly{'_floats' * floats}"), Label(symbol=f"{name}_work"))
    return replace(join([pusher.code]), stack=4 * len(pusher.saved))


class _Pusher:
    """It saves its own registers, because it must put them back before it branches to C."""

    def __init__(self, schedule: Schedule, timing: Timing, floats: bool) -> None:
        self.schedule, self.floats, self.code = schedule, floats, new_fragment(timing)
        self.formulas = [LevelFormula(channel) for channel in schedule.front_end.channels]
        self.narrow = timing.core.few_registers
        # Thumb-1 cannot compute in r12, so the output's address waits there and frees its own register.
        self.unused = ["r3", _OUTPUT if self.narrow else "r12", "r4", "r5", "r6", "r7"]
        self.value = self.unused.pop(0)
        self.row = self.unused.pop(0) if len(self.formulas) > 1 else None
        plain = not (floats or self.narrow) and all(it.plain and self.code.fits(it.bias) for it in self.formulas)
        self.spare = self.row if plain and self.row else self.unused.pop(0)
        self.shift, self.leading_one = (self.unused.pop(0), self.unused.pop(0)) if floats else ("", "")
        self.saved = RegisterList(sorted({"r4", "r5", "r6", "r7"}.difference(self.unused)))
        self.in_spare: int | None = None

    def write(self, slowly: Label, work: Label) -> None:
        code, row_bytes = self.code, 2 * self.schedule.stride
        if self.narrow:
            code.emit("mov", "r12", _OUTPUT)
        if self.saved:
            code.emit("push", self.saved)
        if self.floats:
            code.constant(self.leading_one, 1 << _MANTISSA_BITS)
        if self.row:
            code.emit("ldr", self.value, Address(_STREAM, _FILLED))
            self._point_at_row(self.row, self.value)
        readings, levels = Cursor(code, _READINGS), Cursor(code, self.row or self.spare, -BUFFER_OFFSET - row_bytes)
        way_out = Label()
        for index, formula in enumerate(self.formulas):
            if self.narrow and index and index % _CHANNELS_PER_STRETCH == 0:
                code.emit("b", onwards := Label())
                self._hand_over(way_out, slowly, readings)
                code.mark(onwards)
                way_out = Label()
            if index % _CHANNELS_PER_STRETCH == 0 and self.narrow and 4 * index - readings.position > _FURTHEST_STRETCH:
                readings.move_to(4 * index)
            readings.load(self.value, 4 * index, 4)
            (self._float_level if self.floats else self._integer_level)(formula, way_out)
            if self.row:
                levels.store(self.value, 2 * index, 2)
                code.emit("lsrs", self.value, self.value, 16)
            else:
                code.emit("lsrs", self.spare, self.value, 16)
            code.emit("bne", way_out)
        self._count_sample(levels)
        code.emit("bhs", due := Label())
        self._restore()
        code.emit("movs", "r0", 0)
        code.emit("bx", "lr")
        self._hand_over(way_out, slowly, readings)
        code.mark(due)
        self._restore()
        code.emit("mov", "r1", "r12" if self.narrow else _OUTPUT)
        self._jump(work)

    def _point_at_row(self, row: Register, filled: Register) -> None:
        code, row_bytes = self.code, 2 * self.schedule.stride
        if row_bytes.bit_count() == 1 and not self.narrow:
            code.emit("add", row, _STREAM, shifted(filled, "lsl", row_bytes.bit_length() - 1))
            return
        if row_bytes.bit_count() == 1:
            code.emit("lsls", row, filled, row_bytes.bit_length() - 1)
        else:
            code.constant(row, row_bytes)
            code.multiply(row, filled)
        code.add(row, _STREAM)

    def _count_sample(self, levels: Cursor) -> None:
        """Leaves the flags of comparing the new count with the one at which work is due."""
        code, filled = self.code, _READINGS
        code.emit("ldr", filled, Address(_STREAM, _FILLED))
        if not self.row:
            self._point_at_row(self.spare, filled)
            levels.store(self.value, 0, 2)
        code.emit("ldr", self.value, Address(_STREAM, _DUE))
        code.emit("adds", filled, 1)
        code.emit("str", filled, Address(_STREAM, _FILLED))
        code.emit("cmp", filled, self.value)

    def _operand(self, word: int) -> Operand:
        if not self.narrow and self.code.fits(word):
            return word
        if self.in_spare != word:
            self.code.emit("ldr", self.spare, Pooled(word))  # Unlike other ways to make it, this keeps the carry.
            self.in_spare = word
        return self.spare

    def _integer_level(self, formula: LevelFormula, way_out: Label) -> None:
        code, value, bits = self.code, self.value, abs(formula.exponent)
        if not formula.quick_for_integers:
            code.emit("b", way_out)
            return
        if formula.exponent > 0:
            code.emit("subs", value, value, self._operand(formula.least_integer % 2**32))
            code.emit("lsrs", self.spare, value, 16)
            code.emit("bne", way_out)
            code.emit("lsls", value, value, bits)
        elif formula.exponent < 0:  # A negative reading first gets what makes the shift round towards zero.
            code.emit("asrs", self.spare, value, 31)
            code.emit("lsrs", self.spare, self.spare, 32 - bits)
            code.add(value, self.spare)
            code.emit("asrs", value, value, bits)
        if formula.exponent:
            self.in_spare = None
        if addend := formula.rest if formula.exponent > 0 else formula.bias:
            code.emit("adds", value, value, self._operand(addend))

    def _float_level(self, formula: LevelFormula, way_out: Label) -> None:
        code, bits, shift, level = self.code, self.value, self.shift, self.spare
        if code.instruction_set == "thumb2":
            code.emit("ubfx", shift, bits, _MANTISSA_BITS, 8)
            code.emit("ubfx", level, bits, 0, _MANTISSA_BITS)
            code.emit("rsbs", shift, shift, FLOAT_TOP - formula.exponent)
        else:
            code.emit("lsls", shift, bits, 1)
            code.emit("lsrs", shift, shift, _MANTISSA_BITS + 1)
            code.emit("movs", level, FLOAT_TOP - formula.exponent)
            code.emit("subs", shift, level, shift)
        code.emit("bmi", way_out)
        if code.instruction_set != "thumb2":
            code.emit("lsls", level, bits, 32 - _MANTISSA_BITS)
            code.emit("lsrs", level, level, 32 - _MANTISSA_BITS)
        code.add(level, self.leading_one)
        code.emit("lsrs", level, shift)
        # A negative level is inverted, and the carry that its sign leaves completes the negation.
        if self.narrow:
            code.emit("asrs", bits, bits, 32)
            code.emit("eors", bits, level)
        else:
            code.emit("eors", bits, level, shifted(bits, "asr", 32))
        self.in_spare = None
        code.emit("adcs", bits, self._operand(formula.bias))

    def _hand_over(self, way_out: Label, slowly: Label, readings: Cursor) -> None:
        self.code.mark(way_out)
        self.code.add_constant(_READINGS, -readings.position)
        self._restore()
        if self.narrow:
            self.code.emit("mov", _OUTPUT, "r12")
        self._jump(slowly)

    def _restore(self) -> None:
        if self.saved:
            self.code.emit("pop", self.saved)

    def _jump(self, function: Label) -> None:
        self.code.emit("ldr", "r3", Pooled(0, function))
        self.code.emit("bx", "r3")
