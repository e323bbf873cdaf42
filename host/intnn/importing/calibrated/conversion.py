"""The whole conversion of a graph to int8, and how far it moved the answers."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from intnn.data.dataset import Dataset
from intnn.errors import InputError
from intnn.importing.calibrated.balancing import balanced
from intnn.importing.calibrated.evaluation import Values, evaluate
from intnn.importing.calibrated.folding import folded
from intnn.importing.calibrated.grid import Grid, real_values
from intnn.importing.calibrated.int8_graph import int8_graph
from intnn.importing.calibrated.ranges import Calibration, calibrate
from intnn.importing.calibrated.targets import StandardTargets
from intnn.importing.chain import Imported
from intnn.importing.dense_graph import dense_network
from intnn.importing.exact import exact_model
from intnn.importing.file_graph import WEIGHTED, FileGraph, FileTensor, naming
from intnn.model.model import Model
from intnn.model.scores import Scores, score
from intnn.schema import Label, Task

LEAST_ROWS = 8
MOST_ROWS = 2000  # More than this, for calibration or for the comparison, would take longer and tell no more.
_MOST_VALUES = 2**28  # A large network is run on fewer rows, so that their tensors hold at most this in all.
_HELD_OUT_SHARE = 0.25
_FEW_ROWS = 50
_POOR_AGREEMENT, _LARGE_ERROR = 0.95, 0.1
# Rounding the inputs to their one scale may move the answers by these shares of their spread. Past the first, a dense
# network gets a scale for each input instead, and past the second any other is refused.
_NOTABLE_INPUT_ERROR, _RUINOUS_INPUT_ERROR = 0.05, 0.3
_ROWS_TO_JUDGE_INPUTS = 64
_LEAST_SPREAD = 0.02  # This is a share of the outputs' range. Answers that hardly vary would magnify any error.

AS_DENSE = (
    "The inputs are of very different sizes, so one int8 scale would lose the small ones. The file is imported as a "
    "dense network instead, in which each input has a scale of its own."
)


@dataclass(frozen=True)
class Movement:
    """How the int8 model's outputs differ from the original's, on rows that calibration did not see."""

    calibration_rows: int
    rows: int
    same_class: float | None  # This is a share of the rows, and is None for a regression.
    rms_error: float
    largest_error: float
    spread: float  # This is the RMS distance of the original's outputs from their means, to judge the errors by.
    warnings: tuple[str, ...]

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True)
class Int8Conversion:
    model: Model
    movement: Movement
    compared: Values  # These index the rows that were compared, among the test rows if there were any.
    outputs: Values
    original_outputs: Values

    def scores(self, targets: Values) -> dict[str, Scores]:
        """Both networks on the rows that were compared. `targets` is for all the rows that those were drawn from."""
        known = Dataset(
            self.model.schema.with_names(), np.empty((len(self.compared), 0), np.float32), targets[self.compared]
        )
        return {"int8 network": score(known, self.outputs), "original": score(known, self.original_outputs)}


@dataclass(frozen=True)
class Original:
    """A network that is not int8. `verify` refuses it if its own library answers some rows otherwise than intnn."""

    graph: FileGraph
    verify: Callable[[Values], None] = lambda rows: None

    @staticmethod
    def check_options(weights: int | str = "int8", activation_bits: int | None = None) -> None:
        if weights != "int8" or activation_bits not in (None, 8):
            raise InputError("it becomes an int8 graph; other weights and activation bits are for dense ONNX networks")

    def outline(self, labels: Sequence[Label] = (), task: Task | None = None) -> Model:
        """A model with the final one's ops and ends, but useless scales. It says what data to read, before any is."""
        _check(self.graph)
        return exact_model(int8_graph(folded(self.graph), Calibration.provisional()), labels, task)

    def needs_data(self, outline: Model, argument: str) -> InputError:
        shape = ", ".join(map(str, ("N", *outline.schema.input_shape)))
        return InputError(
            f"it is not an int8 network, so it needs {argument}: a few hundred typical inputs, scaled as in training, "
            f"as an array of the shape ({shape}) or a table of {outline.schema.input_count:,} columns"
        )

    def as_dense(self, rows: Values) -> Imported | None:
        """The network as dense layers, if it is no more than those and one scale would not do for these inputs."""
        network = dense_network(self.graph)
        return network if network and self._input_error(rows) > _NOTABLE_INPUT_ERROR else None

    def _input_error(self, rows: Values) -> float:
        """How far the answers move for the rounding of the inputs alone. A file that has scales keeps its own."""
        if any(tensor.data is None and tensor.dtype != "float32" for tensor in self.graph.tensors):
            return 0
        some = rows[:: 1 + len(rows) // _ROWS_TO_JUDGE_INPUTS]
        grid = Grid.spanning(float(rows.min()), float(rows.max()))
        exact, rounded = evaluate(self.graph, some), evaluate(self.graph, grid.rounded(some))
        size = max(_spread_of(exact), _LEAST_SPREAD * float(np.ptp(exact)))
        return float(np.sqrt(((rounded - exact) ** 2).mean())) / size if size else 0

    def convert(self, outline: Model, rows: Values, test: Values | None = None, seed: int = 0) -> Int8Conversion:
        """Without test rows, a quarter of the rows are kept from calibration, to compare the answers on."""
        if len(rows) < LEAST_ROWS:
            raise InputError(
                f"calibration needs at least {LEAST_ROWS} rows, and has {len(rows)}; a few hundred is best"
            )
        if not np.ptp(rows, axis=0).any():
            raise InputError("every row of the data is the same, so it cannot show the range of the network's values")
        rng, most = np.random.default_rng(seed), min(max(_MOST_VALUES // sum(outline.shape), _FEW_ROWS), MOST_ROWS)
        order = rng.permutation(len(rows))
        held_out = 0 if test is not None else min(round(_HELD_OUT_SHARE * len(rows)), most)
        seen = rows[order[held_out:][:most]]
        compared = np.sort(order[:held_out] if test is None else rng.permutation(len(test))[:most])
        self.verify(seen)
        if (error := self._input_error(seen)) > _RUINOUS_INPUT_ERROR:
            raise InputError(
                f"its inputs share one 8-bit scale, and rounding them to it moves the answers by {error:.0%} of their "
                "spread. Check the data for wild values. If the inputs are in very different units, take their "
                "normalisation out of the network, and do it in the data and in your firmware"
            )
        graph, schema = folded(self.graph), outline.schema
        targets = StandardTargets(graph) if schema.labels else StandardTargets.of(graph, seen)
        graph = balanced(targets.graph, seen)
        calibration = calibrate(graph, seen, classifies=bool(schema.labels))
        model = targets.restored_in(exact_model(int8_graph(graph, calibration), schema.labels, schema.task))
        unseen = (rows if test is None else test)[compared]
        original = evaluate(self.graph, unseen).astype(np.float64)
        outputs = model.outputs(unseen)
        return Int8Conversion(model, _movement(model, outputs, original, len(seen)), compared, outputs, original)


def _spread_of(outputs: Values) -> float:
    return float(np.sqrt(outputs.var(axis=0).mean()))


def _movement(model: Model, outputs: Values, original: Values, calibration_rows: int) -> Movement:
    rows, warnings, same_class = len(outputs), [], None
    errors, spread = abs(outputs - original), _spread_of(original)
    rms_error = float(np.sqrt((errors**2).mean()))
    if model.schema.labels:
        same_class = float((outputs.argmax(axis=1) == original.argmax(axis=1)).mean())
    if calibration_rows < _FEW_ROWS:
        warnings.append(f"{calibration_rows} rows may not show the range of the network's values; give a few hundred")
    if rows >= LEAST_ROWS and not (np.ptp(original.argmax(axis=1)) if model.schema.labels else spread):
        warnings.append(
            "the original gives one answer for every row that was compared, so the model may be poor on others. Check "
            "that the data is scaled as it was in training, and that it covers every kind of input"
        )
    if rms_error > _LARGE_ERROR * spread if same_class is None else same_class < _POOR_AGREEMENT:
        warnings.append(
            "the answers moved far. All inputs share one 8-bit scale, so bring any in very different units to like "
            "sizes before the network; otherwise it may need quantization-aware training"
        )
    return Movement(calibration_rows, rows, same_class, rms_error, float(errors.max()), spread, tuple(warnings))


def _check(graph: FileGraph) -> None:
    """Refuses what the later steps could not take."""
    for operator in graph.operators:
        inputs, output = graph.inputs_of(operator), graph.tensors[operator.output]
        with naming(operator, output):
            for tensor in (*inputs, output):
                _check_tensor(tensor)
            if operator.name in WEIGHTED:
                channels = inputs[1].constant.shape[operator.channel_axis]
                if len(inputs) > 2 and inputs[2].constant.size != channels:
                    raise InputError(f"it has {inputs[2].size:,} biases for {channels:,} channels")


def _check_tensor(tensor: FileTensor) -> None:
    if tensor.data is None:
        if tensor.dtype not in ("float32", "int8", "uint8"):
            raise InputError(f"it works on {tensor.dtype}, and intnn converts float32, int8 and uint8")
        return
    try:
        with np.errstate(all="ignore"):
            sound = bool(np.isfinite(real_values(tensor)).all() and (tensor.scales >= 0).all())
    except ValueError:  # Its scales do not fit its shape.
        sound = False
    if not sound:
        raise InputError(f"its constant {tensor.name!r:.80} is damaged, or holds an infinite value or NaN")
