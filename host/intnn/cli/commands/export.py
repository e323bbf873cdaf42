from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from intnn.cli import options as shared
from intnn.cli.console import say


def command(
    model_file: shared.ModelFile,
    folder: Annotated[Path, Option("--output", "-o", metavar="DIR", help="The folder to write to.")],
    name: Annotated[str, Option(help="Of the files, and the prefix of every symbol.")] = "model",
    board: shared.PlannedBoard = None,
    core: shared.Core = None,
    optimize: shared.Optimize = "speed",
    layout: Annotated[Literal["c", "arduino", "cmake", "zephyr"], Option("--format")] = "c",
    readings: shared.ModelReadings = None,
    max_flash: shared.MaxFlash = None,
    max_ram: shared.MaxRam = None,
    code_in: shared.CodeIn = None,
    wait_states: shared.WaitStates = None,
    multiply_cycles: shared.MultiplyCycles = None,
    float_twin: Annotated[bool, Option("--float-twin", help="Also write the same function in float32.")] = False,
) -> None:
    """Write a model as C."""
    from intnn import Model
    from intnn.cli.planning import fixed_point_warnings, summary, with_processor
    from intnn.codegen.formats.ownership import write_export
    from intnn.codegen.formats.package import package
    from intnn.codegen.generate import generate
    from intnn.codegen.options import CodeOptions, readings_for

    model = Model.load(model_file)
    readings = readings_for(model, readings)
    options = CodeOptions(name, optimize=optimize, max_flash=max_flash, readings=readings, max_ram=max_ram)
    options = with_processor(options, board, core, wait_states, multiply_cycles, code_in)
    code = generate(model, options)
    say(*write_export(folder, name, package(model, code, name, layout, float_twin)))
    say(*summary(code, options), *fixed_point_warnings(model, name))
