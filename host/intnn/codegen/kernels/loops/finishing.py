"""The loop that turns a layer's sums, which lie in the stack frame, into its codes."""

from collections.abc import Iterator, Sequence

import numpy as np

from intnn.codegen.assembly.constants import Constants
from intnn.codegen.assembly.fragment import Fragment
from intnn.codegen.assembly.memory import Array
from intnn.codegen.assembly.operands import Register
from intnn.codegen.assembly.registers import LOW, in_order
from intnn.codegen.kernels.epilogue import Sum, shared_words_held
from intnn.codegen.kernels.kernel import store_codes
from intnn.codegen.kernels.task import LayerTask
from intnn.model.arrays import Integers

_MOST_AT_ONCE = 4  # This many sums are in registers together.
_FEWEST_WITH_A_REST = 17
_WIDE_LAYER = 128  # From this many neurons on, a pass that is twice as long is worth its flash.


def finish_sums(code: Fragment, constants: Constants, task: LayerTask, sums: Array, unrolled: bool) -> None:
    per_pass = _per_pass(task.neurons) if unrolled else 1
    batches = per_pass if code.timing.core.few_registers else 1
    if unrolled and batches == 1 and task.neurons >= _WIDE_LAYER and task.neurons % (2 * per_pass) == 0:
        per_pass, batches = 2 * per_pass, 2
    source, target = sums.point_at(code), task.target.point_at(code)
    target.move_to(start := task.first_neuron * task.target.item_bytes)

    def loaded(neurons: Integers) -> Iterator[Sum]:
        for batch in np.array_split(neurons.T, min(batches, neurons.shape[1])):
            totals = in_order(code.registers.take(LOW) for _ in batch)
            code.load_words_and_advance(totals, source.register)
            for start in range(0, len(batch), 2):
                _add_starts(code, constants, totals[start : start + 2], task.folding.starts[batch[start : start + 2]])
            yield from map(Sum, totals, batch)

    looped, rest = np.split(np.arange(task.neurons), [task.neurons // per_pass * per_pass])
    with shared_words_held(code, task, spare=per_pass // batches + 1):
        with constants.loop(len(looped) // per_pass):
            store_codes(code, constants, task, loaded(looped.reshape(-1, per_pass)), target)
            target.move_to(start + per_pass * task.target.item_bytes)
        target.position = start + len(looped) * task.target.item_bytes
        if len(rest):
            store_codes(code, constants, task, loaded(rest[None]), target)
    code.registers.release(source.register, target.register)


def _per_pass(neurons: int) -> int:
    """A count that divides the layer needs no code for the rest, but a wide layer gains more from long passes."""
    dividing = max(count for count in range(1, _MOST_AT_ONCE + 1) if neurons % count == 0)
    return _MOST_AT_ONCE if dividing < _MOST_AT_ONCE - 1 and neurons >= _FEWEST_WITH_A_REST else dividing


def _add_starts(code: Fragment, constants: Constants, totals: Sequence[Register], starts: Integers) -> None:
    """The loads go together, so that they overlap."""
    addends = [code.registers.take(LOW) for _ in totals]
    for addend, values in zip(addends, starts, strict=True):
        constants.load(addend, values)
    for total, addend in zip(totals, addends, strict=True):
        code.add(total, addend)
    code.registers.release(*addends)
