"""The files of each export format."""

from collections.abc import Iterator
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from intnn.codegen.formats.drawn_vectors import drawn_vectors
from intnn.codegen.formats.stream_vectors import stream_vectors
from intnn.codegen.generate import Code
from intnn.codegen.text import render
from intnn.codegen.twin import generate_twin
from intnn.model import reference
from intnn.model.model import Model
from intnn.model.vectors import as_whole_numbers, default_readings
from intnn.signal.cost import cost

Format = Literal["c", "arduino", "cmake", "zephyr"]

_GOLDEN_BYTES = 2048  # of flash for the self-test's vectors, if two of them fit in that
_MOST_GOLDEN_VECTORS = 12
_FLOAT_ERROR = 2.0**-20  # of a value's terms. It covers the six float32 roundings from an output to a golden value.


def package(model: Model, code: Code, name: str, layout: Format, float_twin: bool = False) -> dict[str, str]:
    """Text by relative path. A format is a folder of templates, with NAME in its paths standing for the name."""
    sources = code.files | (generate_twin(model, name) if float_twin else {})
    if layout == "c":
        return sources
    values = {"name": name, "model": model, "float_twin": float_twin}
    values["fixed"] = code.readings == "integers" and not model.schema.labels  # No floating point may then be linked.
    drawn = bool(model.schema.input_shape)
    values |= drawn_vectors(model) if drawn else _golden_vectors(model)
    values |= stream_vectors(model, model.front_end) if model.front_end else {}
    sources[f"{name}_selftest.h"] = render("formats/selftest.h", **values)
    sources[f"{name}_selftest.c"] = render("formats/selftest_tensors.c" if drawn else "formats/selftest.c", **values)
    values["c_files"] = [file for file in sources if file.endswith(".c")]
    # The self-test's own arrays, the network, and printf.
    bytes_per_input, networks = ((1 if model.takes_codes else 5), 1) if drawn else (12, 2)
    own_bytes = bytes_per_input * model.shape[0] + 12 * model.shape[-1] + networks * code.plan.ram
    own_bytes += 2 * code.call.ram if model.guard else 0
    stream_bytes = cost(model.front_end, "portable").ram if model.front_end else 0
    values["stack_bytes"] = own_bytes + stream_bytes + 2048
    headers = "src" if layout == "arduino" else "include"
    packaged = {f"{headers if file.endswith('.h') else 'src'}/{file}": text for file, text in sources.items()}
    for path in _templates_of(layout):
        packaged[path.replace("NAME", name)] = render(f"formats/{layout}/{path}", **values)
    return packaged


def project_files(name: str) -> list[str]:
    """The relative paths that any format may write beside its sources and headers."""
    layouts = [layout for layout in get_args(Format) if layout != "c"]
    return [path.replace("NAME", name) for layout in layouts for path in _templates_of(layout)]


def _golden_vectors(model: Model) -> dict[str, object]:
    inputs, *_, outputs = model.shape
    answers = 1 if model.schema.labels else outputs
    count = int(np.clip(_GOLDEN_BYTES // (8 * (inputs + outputs + answers)), 2, _MOST_GOLDEN_VECTORS))
    floats = default_readings(model, count)
    whole = as_whole_numbers(floats)
    golden = {"floats": _expected(model, floats), "integers": _expected(model, whole)}
    return {"golden": golden, "golden_count": count, "example": floats[0], "whole_example": whole[0]}


def _expected(model: Model, rows: NDArray[Any]) -> dict[str, NDArray[Any]]:
    outputs = model.reference_outputs(reference.quantize(model.scaling, rows))
    if model.schema.labels:
        return {"readings": rows, "outputs": outputs, "answers": model.classes_of(model.reference_raw_outputs(rows))}
    terms = model.expanded(outputs) * model.units
    tolerances = _FLOAT_ERROR * (abs(terms).max(axis=0) + abs(model.offsets))
    values = {"answers": terms + model.offsets, "tolerances": tolerances, "steps": model.fixed_values_of(outputs)}
    return {"readings": rows, "outputs": outputs, **values}


def _templates_of(layout: str) -> Iterator[str]:
    return _templates_in(files("intnn.codegen") / "templates" / "formats" / layout)


def _templates_in(folder: Traversable) -> Iterator[str]:
    for entry in sorted(folder.iterdir(), key=lambda entry: entry.name):
        if entry.is_dir():
            yield from (f"{entry.name}/{path}" for path in _templates_in(entry))
        else:
            yield entry.name.removesuffix(".j2")
