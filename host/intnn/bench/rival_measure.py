"""A rival on a model's own vectors: its cost, and how far its answers agree with the model's."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from intnn.bench.calls import Call
from intnn.bench.case import Case, measure_case
from intnn.bench.results import RivalResult
from intnn.bench.rival import Rival
from intnn.bench.rival_program import rival_program
from intnn.bench.stream_workload import StreamWorkload
from intnn.bench.workload import Workload
from intnn.data.cells import fold
from intnn.errors import InputError
from intnn.image.board import Board
from intnn.image.program import Program
from intnn.image.toolchain import find_toolchain
from intnn.model.model import Model
from intnn.model.scores import score
from intnn.model.vectors import as_whole_numbers
from intnn.progress import Progress
from intnn.targets.device import Device

# A value agrees if it is within this share of the span of the model's own values for that target.
_AGREEING_SHARE = 0.01
# A rival may be slow, as a float network is on a core with no FPU, and must not be taken to hang for that.
_MOST_CYCLES_PER_MULTIPLY_ADD = 400


@dataclass(frozen=True, eq=False)
class RivalBench:
    """One rival beside one model."""

    rival: Rival
    model: Model
    workload: Workload
    streams: StreamWorkload | None = None  # With a front end, a rival's readings are the samples of a whole window.

    def __post_init__(self) -> None:
        rival, labels = self.rival, self.model.schema.labels
        if not labels and (rival.gives == "class" or rival.labels):
            raise InputError(f"{rival.name} gives a class, but the model predicts values")
        if rival.labels and sorted(map(fold, rival.labels)) != sorted(fold(str(label)) for label in labels):
            raise InputError(f"the labels of {rival.name} must be the model's: {', '.join(map(str, labels))}")
        if self.model.front_end and rival.takes != "codes" and not self.streams:
            raise InputError(f"{rival.name} takes windows of samples, so the data must be recordings and not features")

    def program(self, board: Board) -> Program:
        inputs, answers = self._inputs(), self._empty_answers()
        most_cycles = (self.model.multiply_adds + inputs[0].size) * _MOST_CYCLES_PER_MULTIPLY_ADD
        return rival_program(self.rival, board, inputs[0], answers[0], most_cycles)

    def measure(self, device: Device, progress: Progress) -> RivalResult:
        rival, model, labelled = self.rival, self.model, self.workload.labelled
        case = Case(rival.name, device.image.program.jobs[0], self._inputs(), self._empty_answers())
        measurement = measure_case(device, case, progress)
        answers, outputs = measurement.outputs, self.workload.cases[Call.INFER].expected
        ours, theirs = model.values_of(outputs), self._values(answers)
        unknown = self._is_unknown(answers)
        usable = np.isfinite(theirs).all(axis=1) | unknown
        theirs[unknown] = -np.inf  # This is how a score knows such an answer.
        if model.schema.labels:
            classes = np.where(unknown, len(model.schema.labels), theirs.argmax(axis=1))
            agrees = usable & (classes == self._own_classes(outputs))
        else:
            agrees = (abs(theirs - ours) <= np.maximum(_AGREEING_SHARE * np.ptp(ours, axis=0), model.units)).all(axis=1)
        notes = []
        if not usable.all():
            what = "no class of the model's" if rival.gives == "class" else "a value that is not a finite number"
            notes.append(f"it gives {what} for {int((~usable).sum()):,} vectors, so it has no score")
        return replace(
            self.unmeasured(device.image.board),
            cost=measurement.cost(),
            agreement=float(agrees.mean()),
            identical=float((answers == outputs).all(axis=1).mean()) if rival.gives == "outputs" else None,
            scores=score(labelled, theirs) if labelled is not None and usable.all() else None,
            notes=tuple(notes),
        )

    def unmeasured(self, board: Board) -> RivalResult:
        rival = self.rival
        return RivalResult(rival.name, rival.takes, rival.gives, rival.code.flags_for(find_toolchain(board.core)))

    def _own_classes(self, outputs: NDArray[Any]) -> NDArray[np.intp]:
        """A guard needs the readings, so a rival that takes codes is held to the network alone."""
        if self.model.guard and self.rival.takes != "codes":
            outputs = self.model.reference_raw_outputs(self.workload.floats if self.streams else self._readings())
        return self.model.classes_of(outputs)

    def _is_unknown(self, answers: NDArray[Any]) -> NDArray[np.bool_]:
        """Beside a model with a guard, a rival may answer as that does: NAME_UNKNOWN, or its mark in the outputs."""
        if not self.model.guard or self.rival.gives == "values":
            return np.zeros(len(answers), bool)
        classes = answers if self.rival.gives == "class" else self.model.classes_of(answers)
        return np.asarray(classes == len(self.model.schema.labels))

    def _inputs(self) -> NDArray[Any]:
        if self.rival.takes == "codes":
            return self.workload.cases[Call.INFER].inputs
        floats = self.streams.windows if self.streams else self._readings()
        return floats if self.rival.takes == "floats" else as_whole_numbers(floats)

    def _readings(self) -> NDArray[np.float32]:
        """Made-up rows hold NaN and wild values to test the model's clamping. A rival gets them already clamped."""
        floats, scaling = self.workload.floats, self.model.scaling
        if self.workload.data_digest:
            return floats
        return np.fmin(np.fmax(floats, scaling.minimums), scaling.maximums).astype(np.float32)

    def _empty_answers(self) -> NDArray[Any]:
        outputs = self.workload.cases[Call.INFER].expected
        if self.rival.gives == "class":
            return np.zeros(len(outputs), np.int32)
        return np.zeros(outputs.shape, np.float32 if self.rival.gives == "values" else outputs.dtype)

    def _values(self, answers: NDArray[Any]) -> NDArray[np.float64]:
        """Each target's value, or a score for each of the model's classes. Any other class is a row of NaN."""
        model, own_order = self.model, [fold(label) for label in self.rival.labels]
        if self.rival.gives == "class":
            chosen = answers[:, None] == np.arange(len(model.schema.labels))
            values = np.where(chosen.any(axis=1, keepdims=True), chosen, np.nan)
        elif self.rival.gives == "outputs":
            values = model.values_of(answers)
        else:
            with np.errstate(invalid="ignore"):  # A signalling NaN would otherwise print a warning.
                values = answers.astype(np.float64)
        return values[:, [own_order.index(fold(str(label))) for label in model.schema.labels]] if own_order else values
