"""Turns sums into codes and stores them, with each channel's constants waiting in the stack frame."""

from intnn.codegen.assembly.fragment import Fragment
from intnn.codegen.assembly.memory import Cursor
from intnn.codegen.assembly.operands import Address, Register
from intnn.codegen.requantization.form import Requantizer


class Storer:
    def __init__(
        self, code: Fragment, output: Cursor, form: Requantizer | None, frame_offset: int, kept_spare: int = 0
    ) -> None:
        """With no form, the sums are stored as words. The constants leave at least `kept_spare` registers free."""
        self._code, self._output, self._form, self._frame_offset = code, output, form, frame_offset
        self._kept_spare = kept_spare
        self.size = 1 if form else 4
        self._channel: int | None = None
        self._words: list[Register | Address] = []

    def store(self, total: Register, channel: int, offset: int) -> None:
        if self._form:
            if channel != self._channel:
                self.load_constants(channel)
            self._form.emit(self._code, total, self._words)
        self._output.store(total, offset, self.size)

    def close(self) -> None:
        self._code.registers.release(*(word for word in self._words if isinstance(word, str)))
        self._channel, self._words = None, []

    def load_constants(self, channel: int) -> None:
        """Those for which there is no register are loaded at each use, which takes one."""
        self.close()
        self._channel = channel
        if not self._form:
            return
        code, count = self._code, self._form.words.shape[1]
        held = self._form.words_to_hold(code, self._kept_spare)
        for index in range(count):
            slot = code.slot(self._frame_offset + 4 * (channel * count + index))
            if index < held:
                code.emit("ldr", register := code.registers.take(), slot)
            self._words.append(register if index < held else slot)
