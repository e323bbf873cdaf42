"""What a candidate costs on the board, and whether that is inside the budget."""

from contextlib import suppress
from dataclasses import dataclass, replace
from math import inf

from intnn.bench.firmware import FirmwareOptions, for_board
from intnn.bench.gates import Gates
from intnn.bench.results import Run
from intnn.bench.run import BenchOptions, bench_board
from intnn.codegen.budget import select
from intnn.codegen.call import CallCost
from intnn.codegen.lowering import lower
from intnn.codegen.options import CodeOptions, Readings, readings_for
from intnn.codegen.plan import OverBudgetError
from intnn.codegen.selection import Selection
from intnn.errors import CheckError, InputError
from intnn.image.board import Board, find_board
from intnn.image.build import DoesNotFit
from intnn.model.model import Model
from intnn.targets.device import counter_of
from intnn.targets.start import identify

_TIMING_KEYS = ("clock_hz", "wait_states", "multiplier_cycles", "pipeline_stalls")


@dataclass(frozen=True)
class Price:
    """These are for the whole call. The flash and the RAM are the upper bounds by which `export` judges a model."""

    count: int  # This is for the slowest path.
    counter: str
    flash: int
    ram: int
    fits: bool


@dataclass(frozen=True)
class BoardBudget:
    board: Board
    gates: Gates
    readings: Readings | None  # None leaves it to each model, as `bench` does.

    @classmethod
    def on(cls, name: str, gates: Gates, readings: Readings | None) -> "BoardBudget":
        """An attached board is never flashed: its chip or core is emulated, with its timing and its flash size."""
        board = identify(name)
        if board.core is None:
            raise InputError("a search needs an ARM board, whose counts repeat exactly; the PC's timings do not")
        if board.runner in ("probe", "virtual"):
            emulated = find_board((board.chip or board.core).name)
            flash = emulated.memories[0].model_copy(update={"size": board.memories[0].available})
            timing = {key: getattr(board, key) for key in _TIMING_KEYS}
            board = emulated.model_copy(update={"name": f"{name}, emulated", "flash": flash, **timing})
        return cls(board, gates, readings)

    def price(self, model: Model) -> Price | None:
        """It is None if the board cannot hold the model. The code is built and run only if its plan has no count."""
        if not (planned := self._planned(model)):
            return None
        call, counter, fits = planned.call, planned.plan.counter, self._within_memory(planned.call)
        if counter == counter_of(self.board) == "modelled cycles" and self.gates.max_instructions is None:
            in_time = call.worst_cycles <= (self.gates.max_cycles or inf)
            return Price(call.worst_cycles, counter, call.flash, call.ram, fits and in_time)
        if not (run := self._run(model)):
            return None
        return Price(run.slowest_path or 0, run.counter or "", call.flash, call.ram, self._passes(run) and fits)

    def confirmed(self, model: Model) -> Run | None:
        """The model's run, if `export` takes it under these limits, and `bench` then finds it inside them."""
        price = self.price(model)
        run = self._run(model) if price and price.fits else None
        return run if run and self._passes(run) else None

    @property
    def _firmware(self) -> FirmwareOptions:
        limits = self.gates
        return FirmwareOptions(
            max_flash=limits.max_flash, max_ram=limits.max_ram, float_twin=False, readings=self.readings
        )

    def _planned(self, model: Model) -> Selection | None:
        """What `export` would write with these limits or, if it would refuse, the smallest code."""
        plain, lowered = for_board(CodeOptions(readings=readings_for(model, self.readings)), self.board), lower(model)
        limited = replace(plain, max_flash=self.gates.max_flash, max_ram=self.gates.max_ram)
        for options in limited, replace(plain, optimize="size"):
            with suppress(OverBudgetError):
                return select(model, lowered, options)
        return None

    def _within_memory(self, call: CallCost) -> bool:
        return call.flash <= (self.gates.max_flash or inf) and call.ram <= (self.gates.max_ram or inf)

    def _run(self, model: Model) -> Run | None:
        try:
            run = bench_board(model, self.board, BenchOptions(firmware=self._firmware))
        except DoesNotFit:
            return None
        if run.mismatches:
            raise CheckError(f"{model} gave wrong outputs on {run.board}: {run.notes[0]}")
        return run

    def _passes(self, run: Run) -> bool:
        try:
            return all(verdict.passed for verdict in self.gates.judge(run, slowest_path=True))
        except InputError as error:
            raise InputError(f"{run.board}: {error}") from error
