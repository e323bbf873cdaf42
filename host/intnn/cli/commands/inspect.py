from collections.abc import Iterator
from typing import Any

from intnn.cli import options as shared
from intnn.cli.console import JsonFlag, print_json
from intnn.cli.outputs import print_blocks
from intnn.report.blocks import Block, TableBlock, TextBlock


def command(
    model_file: shared.ModelFile,
    board: shared.PlannedBoard = None,
    core: shared.Core = None,
    optimize: shared.Optimize = "speed",
    readings: shared.ModelReadings = None,
    max_flash: shared.MaxFlash = None,
    max_ram: shared.MaxRam = None,
    code_in: shared.CodeIn = None,
    wait_states: shared.WaitStates = None,
    multiply_cycles: shared.MultiplyCycles = None,
    as_json: JsonFlag = False,
) -> None:
    """Show what the whole call costs, and each layer's kernel and proved bounds."""
    from intnn import Model
    from intnn.cli.planning import with_processor
    from intnn.codegen.inspection import inspect
    from intnn.codegen.options import CodeOptions, readings_for

    model = Model.load(model_file)
    readings = readings_for(model, readings)
    options = CodeOptions("model", optimize=optimize, max_flash=max_flash, readings=readings, max_ram=max_ram)
    options = with_processor(options, board, core, wait_states, multiply_cycles, code_in)
    report = inspect(model, options)
    if as_json:
        print_json(report)
    else:
        print_blocks(_blocks(report))


def _blocks(report: dict[str, Any]) -> list[Block]:
    is_graph = report["layers"][-1]["op"] != "dense"
    header = ["part", "kernel", report["counter"], "flash bytes", "live RAM bytes" if is_graph else "stack bytes"]
    title = f"Code for {report['board'] or report['core']}, for {report['optimize']}"
    blocks: list[Block] = [
        TextBlock([report["model"]]),
        TableBlock(title, header, list(_cost_rows(report)), text_columns=2),
    ]
    if len(report["chips"]) > 1:
        on_each = ", ".join(f"{cycles:,} on {chip}" for chip, cycles in report["chips"].items())
        blocks.append(TextBlock([f"Those are means over chips. The network alone takes {on_each}."]))
    if report["code_in_ram"]:
        blocks.append(TextBlock([f"The total includes {report['code_in_ram']:,} bytes of RAM for code."]))
    if push := report.get("slowest_push"):
        hop = f"That is for each decision, with the front end {report['front_end']}; its RAM includes the stream."
        slowest = f"The slowest push takes about {push['cycles']:,} {report['counter']}."
        blocks.append(TextBlock([hop, slowest]))
    if names := report.get("logarithmic_targets"):
        blocks.append(TextBlock([f"The network gives the logarithm of {', '.join(names)}, which the answer undoes."]))
    if "threshold" in report:
        blocks.append(TextBlock([f"The threshold is a score of {report['threshold']:,}."]))
    elif report["counter"] != "estimated cycles":  # Nothing bounds the cycles of portable C, as in a guard.
        when = ", on the slowest of them with empty caches" if len(report["chips"]) > 1 else ""
        blocks.append(
            TextBlock([f"The slowest path takes at most {report['worst_cycles']:,} {report['counter']}{when}."])
        )
    if is_graph:
        header = ["layer", "op", "reads", "output", "multiply-adds", "sums", "outputs"]
        rows = [[str(number), *_op_facts(layer)] for number, layer in enumerate(report["layers"], 1)]
        return [*blocks, TableBlock("Ops, and bounds proved for any input", header, rows, text_columns=4)]
    header = ["layer", "activation", "inputs", "unused", "units", "dead", "zero weights", "sums", "outputs"]
    rows = [
        [str(number), *_dense_facts(layer)]
        for number, layer in enumerate(report["layers"], 1)
        if layer["op"] == "dense"
    ]
    return [*blocks, TableBlock("Weights, and bounds proved for any input", header, rows, text_columns=2)]


def _cost_rows(report: dict[str, Any]) -> Iterator[list[str]]:
    def costs(item: dict[str, Any]) -> list[str]:
        return [f"{item[key]:,}" for key in ("cycles", "flash", "ram")]

    for part in report["parts"]:
        if part["name"] == "network":
            for number, layer in enumerate(report["layers"], 1):
                yield [f"layer {number}", layer["kernel"], *costs(layer)]
        else:
            yield [part["name"], "", *costs(part)]
    yield ["all", report["call"], *costs(report)]


def _bounds(layer: dict[str, Any]) -> list[str]:
    return ["{:,} to {:,}".format(*layer[key]) if key in layer else "" for key in ("sum_bounds", "output_bounds")]


def _op_facts(layer: dict[str, Any]) -> list[str]:
    reads, shape = " ".join(map(str, layer["reads"])), "x".join(map(str, layer["shape"]))
    return [layer["op"].replace("_", " "), reads, shape, f"{layer['multiply_adds']:,}", *_bounds(layer)]


def _dense_facts(layer: dict[str, Any]) -> list[str]:
    counts = [f"{layer[key]:,}" for key in ("inputs", "unused_inputs", "outputs", "dead_units")]
    return [layer["activation"], *counts, f"{layer['zero_share']:.0%}", *_bounds(layer)]
