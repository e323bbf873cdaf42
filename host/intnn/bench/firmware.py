"""A model as firmware for a board: the fastest code that fits, with the float twin if there is room."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from intnn.bench.calls import NAME, Call, ModelInterface, calls_to_bench
from intnn.bench.code_cache import generate_once, generate_twin_once
from intnn.bench.stream_calls import with_stream_jobs
from intnn.codegen.generate import Code
from intnn.codegen.options import CodeOptions, CodePlace, Goal, Readings, readings_for
from intnn.codegen.plan import OverBudgetError
from intnn.codegen.target import Target
from intnn.image.board import Board
from intnn.image.build import DoesNotFit, Image, build_image
from intnn.model.model import Model

_SHRINK = 0.85  # Each time that the image is too big, the code gets this share of the flash that it last took.


@dataclass(frozen=True)
class FirmwareOptions:
    """The budgets are for the whole call from `readings` to the answer. If none meets them, the smallest is built."""

    optimize: Goal = "speed"
    max_flash: int | None = None
    float_twin: bool = True
    portable: bool = False  # This puts the plain C loop in place of the tuned kernels.
    readings: Readings | None = None  # With None, they are floats, or codes if an imported file takes those.
    max_ram: int | None = None
    code_in: CodePlace | None = None  # With None, the code lies wherever the board puts its image.


@dataclass(frozen=True)
class Firmware:
    code: Code
    image: Image
    notes: tuple[str, ...] = ()


def build_firmware(
    model: Model, board: Board, options: FirmwareOptions, renaming: tuple[str, str] | None = None
) -> Firmware:
    """Only the linker knows whether an image fits the board, so this tries smaller and smaller code until one does."""
    failure, calls = None, calls_to_bench(model, readings_for(model, options.readings))
    for code in _fastest_first(model, board, options):
        notes = board.notes
        if failure:
            notes += (f"the code is smaller than what `export` writes: with that, {failure}",)
        try:
            if options.float_twin and Call.TWIN in calls:
                try:
                    return Firmware(code, _build_with_twin(model, code, board, renaming), notes)
                except DoesNotFit as error:
                    notes += (f"the float twin is left out: with it, {error}",)
            program = with_stream_jobs(ModelInterface.of(model).program(code.files, calls=calls), model)
            return Firmware(code, build_image(replace(program, renaming=renaming), board), notes)
        except DoesNotFit as error:
            failure = error
    raise DoesNotFit("; ".join([f"the network is too big: even with its smallest code, {failure}", *board.notes]))


def for_board(options: CodeOptions, board: Board) -> CodeOptions:
    """`export`, `inspect` and `bench` all come this way, so that they have the very same code."""
    if board.core is None or board.timing is None:
        return replace(options, core=None)
    target = Target({board.name: board.timing})
    if board.wait_states is None:
        target = Target.of_chips_like(board.core, board.multiplier_cycles)
    flash, ram = board.memories
    target = replace(target, flash_bytes=flash.available, ram_bytes=ram.available, board_name=board.name)
    return replace(options, core=board.core, multiply_cycles=board.multiplier_cycles, board=target)


def _build_with_twin(model: Model, code: Code, board: Board, renaming: tuple[str, str] | None) -> Image:
    weight_bytes = 4 * sum(layer.weights.size for layer in model.layers)
    if board.flash and code.plan.flash + weight_bytes > board.flash.available:  # This saves a hopeless compilation.
        raise DoesNotFit(f"{weight_bytes:,} bytes of float weights overfill the flash of {board.name}")
    sources = code.files | generate_twin_once(model, NAME)
    program = with_stream_jobs(ModelInterface.of(model).program(sources, float_twin=True), model)
    return build_image(replace(program, renaming=renaming), board)


def _fastest_first(model: Model, board: Board, options: FirmwareOptions) -> Iterator[Code]:
    """The first is the code that `export --board` writes with the same options."""
    readings = readings_for(model, options.readings)
    plain = CodeOptions(NAME, optimize=options.optimize, readings=readings, code_in=options.code_in or "flash")
    if not options.portable:
        plain = for_board(plain, board)
    limit = options.max_flash
    max_ram = None if options.max_ram is None else max(options.max_ram, 1)  # A gate may ask for none at all.
    with suppress(OverBudgetError):
        while True:
            yield (code := generate_once(model, replace(plain, max_flash=limit, max_ram=max_ram)))
            limit = int(code.call.flash * _SHRINK)
    try:
        yield generate_once(model, replace(plain, optimize="size"))
    except OverBudgetError as error:
        raise DoesNotFit(f"the network is too big for {board.name}: {error}") from None
