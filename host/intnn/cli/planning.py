"""The processor that `export` and `inspect` plan for, and what the user is told of the plan."""

from collections.abc import Iterator
from dataclasses import replace

from intnn.codegen.assembly.function import RAM_SECTION
from intnn.codegen.generate import Code
from intnn.codegen.options import CodeOptions, CodePlace
from intnn.cores.core import core_or_generic
from intnn.errors import InputError
from intnn.model.model import Model

_NOTABLE_SHARE = 0.1
_FEWEST_FIXED_STEPS = 1_000  # over the whole range of a target


def with_processor(
    options: CodeOptions,
    board: str | None,
    core: str | None,
    wait_states: int | None,
    multiply_cycles: int | None,
    code_in: CodePlace | None,
) -> CodeOptions:
    options = replace(options, code_in=code_in or "flash")
    if board is None:
        multiply_cycles = 1 if multiply_cycles is None else multiply_cycles
        options = replace(
            options, core=core_or_generic(core or "generic"), wait_states=wait_states, multiply_cycles=multiply_cycles
        )
    elif (core, wait_states, multiply_cycles) != (None, None, None):
        raise InputError("--board already says the core, its wait states and its multiplier, so leave those out")
    else:
        from intnn.bench.firmware import for_board
        from intnn.targets.options import Options
        from intnn.targets.start import identify

        options = for_board(options, identify(board, Options(from_flash=code_in == "flash")))
    if code_in == "ram" and options.core is None:
        raise InputError("--code-in ram places tuned code, so it needs an ARM --board or --core")
    return options


def fixed_point_warnings(model: Model, name: str) -> Iterator[str]:
    """All targets share one scale, so a very large one can leave a very small one with hardly a step."""
    if model.schema.labels or len(model.schema.targets) < 2:
        return
    step, raw = 1 / model.decimal_steps.scale, model.bounds[-1].outputs
    for target, unit, span in zip(model.schema.targets, model.units, raw.high - raw.low, strict=True):
        if step > unit * max(span / _FEWEST_FIXED_STEPS, 1):
            yield (
                f"warning: {name}_predict_fixed counts in steps of {step:g}, which is too coarse for {target}; "
                "train on targets in units of like size"
            )


def summary(code: Code, options: CodeOptions) -> Iterator[str]:
    """What `export` says of the code that it wrote."""
    call, plan, board = code.call, code.plan, options.board
    where = f" on {board.board_name}" if board else ""
    if len(plan.on_chips) > 1:
        where = f" (the mean on {', '.join(plan.on_chips)})"
    memory = f"{call.flash:,} bytes of flash and {call.ram:,} bytes of RAM"
    yield f"{call.name}: about {call.cycles:,} {plan.counter}{where}, {memory}"
    if code.slowest_push:
        slowest = f"{code.slowest_push.cycles:,}"
        yield f"That is for each decision, and includes the stream. The slowest push takes about {slowest}."
    if options.core and options.optimize == "speed" and options.max_flash is None:
        share = call.flash / board.flash_bytes if board and board.flash_bytes else 0
        lead = f"That is {share:.0%} of the flash. " if share >= _NOTABLE_SHARE else ""
        yield f"{lead}--max-flash or --optimize size trades speed for less flash."
    if options.code_in == "ram":
        yield (
            f"The network's code is in sections named {RAM_SECTION}.{options.name}_*. Add `*({RAM_SECTION} "
            f"{RAM_SECTION}.*)` inside the .data section of your linker script, after its start symbol, so that the "
            "start-up code copies it to RAM. Without that line it stays in flash, and is slower."
        )
