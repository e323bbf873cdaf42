"""Counts the code of int8 .tflite models beside CMSIS-NN's recorded figures, and beside published silicon records.

    python scripts/benchmark_graphs.py MODELS GRAPHS.csv [--model NAME]... [--board NAME]... [--way WAY]...

GRAPHS.csv has a row for each model and board, with `cmsis_cycles`, `cmsis_flash` and, where they are known, `cmsis_ram`
and `silicon_record_cycles`. MODELS holds each model as NAME.tflite. Every count is modelled, by the built-in emulator,
from cold caches, on one input of seeded noise, and every output is checked. It needs arm-none-eabi-gcc.
"""

import argparse
import csv
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from tabulate import tabulate

from intnn import from_tflite
from intnn.bench.firmware import for_board
from intnn.codegen.generate import generate
from intnn.codegen.options import CodeOptions
from intnn.codegen.plan import OverBudgetError
from intnn.image.board import find_board
from intnn.image.build import DoesNotFit, build_image, footprint
from intnn.image.program import Job, Program
from intnn.targets.options import Options
from intnn.targets.start import start

WAYS = ("default", "near", "chip")  # The budgets: none, a little over CMSIS-NN's sizes, and most of the chip's memory.
NEAR_FLASH, NEAR_RAM = 1.3, 1.1
FIRMWARE_BYTES = 8192  # The test firmware needs this much of each memory, besides the input and the output.

load_model = cache(from_tflite)


@dataclass(frozen=True)
class GraphRow:
    path: Path
    board: str
    cmsis_cycles: int
    cmsis_flash: int
    cmsis_ram: int | None
    record: int | None

    def options(self, way: str) -> CodeOptions:
        board, tensors = find_board(self.board), load_model(self.path).tensors
        flash, ram = (memory.available - FIRMWARE_BYTES for memory in board.memories)
        near_ram = self.cmsis_ram and int(NEAR_RAM * self.cmsis_ram)
        budgets = {
            "default": CodeOptions(),
            "near": CodeOptions(max_flash=int(NEAR_FLASH * self.cmsis_flash), max_ram=near_ram),
            "chip": CodeOptions(max_flash=flash, max_ram=ram - 2 * (tensors[0].nbytes + tensors[-1].nbytes)),
        }
        return for_board(budgets[way], board)


@dataclass(frozen=True)
class GraphCount:
    cycles: int
    flash: int
    ram: int
    seconds: float  # This is the CPU time to generate the code.


def read_rows(models: Path, baseline: Path) -> Iterator[GraphRow]:
    with baseline.open(encoding="utf-8", newline="") as stream:
        for line in csv.DictReader(stream):
            cycles, flash = int(line["cmsis_cycles"]), int(line["cmsis_flash"])
            ram, record = (int(line.get(key) or 0) or None for key in ("cmsis_ram", "silicon_record_cycles"))
            yield GraphRow(models / f"{line['model']}.tflite", line["board"], cycles, flash, ram, record)


def measure(row: GraphRow, way: str) -> GraphCount:
    """The pipeline stalls of the M3 and M4 are counted, though CMSIS-NN's figures have none."""
    model, board, began = load_model(row.path), find_board(row.board), time.process_time()
    files = generate(model, row.options(way)).files
    seconds, limits = time.process_time() - began, np.iinfo(model.tensors[0].dtype)
    codes = np.random.default_rng(0).integers(limits.min, limits.max, (1, model.shape[0]), limits.dtype, endpoint=True)
    expected = model.infer(codes)
    program = Program(files, (Job("model_infer", codes.nbytes, expected.nbytes),))
    with start(build_image(program, board), Options(timeout=120)) as device:
        results = device.run(0, codes.view(np.uint8), cold=True)
    if results.outputs.tobytes() != expected.tobytes():
        raise SystemExit(f"{row.path.stem} gave wrong outputs on {row.board}")
    size = footprint(program, "model_infer", board)
    if results.counts is None or results.stack_bytes is None or size is None:
        raise SystemExit(f"{row.board} cannot count cycles and memory")
    return GraphCount(int(results.counts[0]), size.flash, size.ram + results.stack_bytes, seconds)


def report(rows: list[GraphRow], way: str) -> None:
    lines: list[list[object]] = []
    speed_ups, shares = [], []
    for row in rows:
        try:
            count = measure(row, way)
        except (OverBudgetError, DoesNotFit):
            lines.append([row.path.stem, row.board])
            continue
        speed_ups.append(row.cmsis_cycles / count.cycles)
        shares += [count.cycles / row.record] if row.record else []
        ram_ratio = row.cmsis_ram and count.ram / row.cmsis_ram
        ratios = (speed_ups[-1], count.flash / row.cmsis_flash, ram_ratio, row.record and shares[-1])
        lines.append([row.path.stem, row.board, count.cycles, count.flash, count.ram, *ratios, count.seconds])
    means = [geometric_mean(ratios) if ratios else None for ratios in (speed_ups, shares)]
    lines.append(["geometric mean", *[None] * 4, means[0], None, None, means[1]])
    header = [way, "board", "cycles", "flash", "RAM", "speed-up", "flash ratio", "RAM ratio", "of record", "seconds"]
    padded = [line + [None] * (len(header) - len(line)) for line in lines]
    print(tabulate(padded, header, tablefmt="github", floatfmt=".2f", intfmt=","), end="\n\n", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", type=Path)
    parser.add_argument("baseline", type=Path)
    parser.add_argument("--model", action="append")
    parser.add_argument("--board", action="append")
    parser.add_argument("--way", action="append", choices=WAYS)
    given = parser.parse_args()
    rows = [
        row
        for row in read_rows(given.models, given.baseline)
        if row.path.stem in (given.model or [row.path.stem]) and row.board in (given.board or [row.board])
    ]
    for way in given.way or WAYS:
        report(rows, way)
    print("A row with no figures does not fit.")


if __name__ == "__main__":
    main()
