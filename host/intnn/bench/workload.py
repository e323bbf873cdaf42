"""A model's cases: what is sent to a device, and what must come back. The NumPy reference works them out."""

import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from intnn.bench.calls import CALL_NAMES, Call, ModelInterface, calls_to_bench
from intnn.bench.case import Case, as_bytes
from intnn.codegen.options import Readings, readings_for
from intnn.data.dataset import Dataset
from intnn.errors import InputError
from intnn.model import reference
from intnn.model.model import Model
from intnn.model.twin import FloatTwin
from intnn.model.vectors import as_whole_numbers, default_readings, spread

MAX_VECTORS = 10_000_000
# Large networks get fewer vectors by default, so that a bench stays within seconds on an emulator.
_DEFAULT_VECTORS, _FEWEST_VECTORS, _MULTIPLIES = 256, 16, 10_000_000
_FEWEST_GRAPH_VECTORS = 4  # One vector runs a convolution's code at every pixel, so a few test it well.
_TWIN_VECTORS, _FEWEST_TWIN_VECTORS, _TWIN_MULTIPLIES = 32, 3, 400_000
_INTEGER_VECTORS = 64  # Integer readings get this many, unless they are what the firmware hands over.
_VALUE_TOLERANCE = 4 * np.finfo(np.float32).eps  # A value takes a few float32 roundings to work out from an output.


@dataclass(frozen=True, eq=False)
class Workload:
    cases: dict[Call, Case]
    rows: dict[Call, NDArray[np.intp]]  # These say which row of readings each of a case's vectors came from.
    readings: Readings
    labelled: Dataset | None
    data_digest: str | None  # It is None for rows that were made from the model's ranges.
    notes: tuple[str, ...]
    floats: NDArray[np.float32]  # These are the rows of readings that the cases were made from.


def workload_for(
    model: Model, data: Dataset | ArrayLike | None = None, vectors: int | None = None, readings: Readings | None = None
) -> Workload:
    """Takes a labelled data set, bare rows of readings, or else the model's own ranges. `vectors` thins given rows."""
    readings = readings_for(model, readings)
    floats, labelled = _rows_to_send(model, data, vectors)
    integers = as_whole_numbers(floats)
    every = np.arange(len(floats))
    integer_rows = every if readings == "integers" else spread(len(floats), _INTEGER_VECTORS)
    twin_vectors = int(np.clip(_TWIN_MULTIPLIES // model.multiply_adds, _FEWEST_TWIN_VECTORS, _TWIN_VECTORS))
    rows = {
        Call.INFER: every,
        Call.FROM_FLOATS: every,
        Call.FROM_INTEGERS: integer_rows,
        Call.TWIN: spread(len(floats), twin_vectors),
    }
    cases = {
        call: _case(model, call, (integers if call == Call.FROM_INTEGERS else floats)[chosen])
        for call, chosen in rows.items()
        if call in calls_to_bench(model, readings)
    }
    notes: tuple[str, ...] = ()
    if readings == "integers" and data is not None and (integers != floats).any():
        notes = (
            "the data's readings are not all whole numbers, so they were rounded for the gated call and the scores",
        )
    if model.schema.input_shape and data is not None and (outside := int((~model.in_range(floats)).sum())):
        notes += (f"{outside:,} of the {len(floats):,} rows have readings outside the model's range",)
    digest = None if data is None else _digest(model, floats, labelled)
    return Workload(cases, rows, readings, labelled, digest, notes, floats)


def _rows_to_send(
    model: Model, data: Dataset | ArrayLike | None, vectors: int | None
) -> tuple[NDArray[np.float32], Dataset | None]:
    if vectors is not None and not 1 <= vectors <= MAX_VECTORS:
        raise InputError(f"a bench takes 1 to {MAX_VECTORS:,} vectors, not {vectors:,}")
    if data is None:
        count = vectors or _default_count(model)
        return default_readings(model, count), None
    given = (
        data.inputs if isinstance(data, Dataset) else np.atleast_2d(model.as_readings(model.rows_of(data, "readings")))
    )
    if not len(given):
        raise InputError("a bench needs at least one row")
    chosen = spread(len(given), vectors or len(given))
    return given[chosen].astype(np.float32), data.take(chosen) if isinstance(data, Dataset) else None


def _default_count(model: Model) -> int:
    fewest = _FEWEST_VECTORS if model.is_dense else _FEWEST_GRAPH_VECTORS
    return int(np.clip(_MULTIPLIES // model.multiply_adds, fewest, _DEFAULT_VECTORS))


def _case(model: Model, call: Call, readings: NDArray[Any]) -> Case:
    name, job = CALL_NAMES[call], ModelInterface.of(model).job(call)
    codes = reference.quantize(model.scaling, readings)
    if call == Call.TWIN:
        twin, shares = FloatTwin.of(model), (codes / model.scaling.top).astype(np.float32)
        return Case(name, job, shares, twin.infer(shares).astype(np.float32), twin.tolerance(shares))
    outputs = model.reference_outputs(codes)
    if call == Call.INFER:
        return Case(name, job, codes, outputs)
    if model.schema.labels:
        classes = model.classes_of(model.reference_raw_outputs(readings) if model.guard else outputs)
        return Case(name, job, readings, classes.astype(np.int32), companion_expected=codes)
    if call == Call.FROM_INTEGERS:
        return Case(name, job, readings, model.fixed_values_of(outputs), companion_expected=codes)
    products = model.expanded(outputs) * model.units
    tolerance = _VALUE_TOLERANCE * (abs(products) + abs(model.offsets))
    return Case(name, job, readings, (products + model.offsets).astype(np.float32), tolerance, codes)


def _digest(model: Model, readings: NDArray[np.float32], labelled: Dataset | None) -> str:
    """The order of the rows, the columns and the classes is left out, since it may change when a model is retrained."""
    parts = [as_bytes(readings[:, _by_name(model.schema.input_names)])]
    if labelled is not None and model.schema.labels:
        parts.append(as_bytes(np.array([str(label) for label in labelled.schema.labels])[labelled.targets]))
    elif labelled is not None:
        parts.append(as_bytes(labelled.targets[:, _by_name(model.schema.targets)]))
    return hashlib.sha256(b"".join(sorted(row.tobytes() for row in np.hstack(parts)))).hexdigest()


def _by_name(names: tuple[str, ...]) -> NDArray[np.intp] | slice:
    """Columns that have no names keep their order."""
    return np.argsort(names, kind="stable") if names else slice(None)
