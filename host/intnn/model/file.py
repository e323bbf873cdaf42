"""The model file: versioned JSON, described in docs/model-format.md."""

import json
import zlib
from collections.abc import Iterator
from dataclasses import asdict
from functools import cache
from typing import Annotated, Any, TypedDict, TypeVar

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, PositiveInt, TypeAdapter, ValidationError
from pydantic_core import to_json

from intnn.errors import InputError
from intnn.model.affine import AffineScaling
from intnn.model.arrays import Reals, numbers
from intnn.model.foreign import describe_foreign
from intnn.model.graph import Node
from intnn.model.guard import Guard
from intnn.model.limits import MAX_FILE_BYTES, MAX_RANK, check_op_count
from intnn.model.ops import OPS
from intnn.model.records import RECORD
from intnn.model.scaling import InputScaling
from intnn.model.target_curve import TargetCurve
from intnn.model.upgrade import from_version_1
from intnn.schema import Feature, Schema, TrainingRecord
from intnn.signal.front_end import FrontEnd

FORMAT, VERSION = "intnn-model", 2
_ERRORS_SHOWN = 5
_OPTIONAL_KEYS = ("input_shape", "output_shape", "dividers", "clock", "anomalies")  # These are left out while empty.

_T = TypeVar("_T")
_List = Annotated[list[_T], Field(fail_fast=True)]  # Otherwise a million wrong items would make a million errors.


class ModelParts(TypedDict):
    """What a file holds, by the names of Model's fields."""

    schema: Schema
    scaling: InputScaling | AffineScaling
    nodes: tuple[Node, ...]
    units: Reals
    offsets: Reals
    training_table: TrainingRecord | None
    front_end: FrontEnd | None
    guard: Guard | None
    target_curves: tuple[TargetCurve, ...]


class _Record(BaseModel):
    model_config = RECORD | ConfigDict(strict=True)


class _FeatureRecord(_Record):
    name: str
    categories: _List[str]


class _TableRecord(_Record):
    features: _List[Annotated[str | _FeatureRecord, Field(union_mode="left_to_right")]]  # A number needs only its name.
    targets: _List[str]
    labels: _List[int] | _List[str]
    columns: _List[str]
    named: bool
    input_shape: Annotated[list[PositiveInt], Field(max_length=MAX_RANK)] = []
    output_shape: Annotated[list[PositiveInt], Field(max_length=MAX_RANK)] = []
    dividers: _List[str] = []
    clock: str = ""
    anomalies: bool = False


class _NodeRecord(_Record):
    model_config = ConfigDict(extra="allow")  # The other keys are the op's own fields.

    op: str
    inputs: _List[int]


class _GuardRecord(_Record):
    scaling: dict[str, Any]
    ops: _List[_NodeRecord]


class _NetworkRecord(_Record):
    front_end: dict[str, Any] | None = None
    scaling: dict[str, Any]
    ops: _List[_NodeRecord]
    units: _List[float] | float  # One number stands for all the outputs of an imported network.
    offsets: _List[float] | float
    guard: _GuardRecord | None = None
    target_curves: _List[dict[str, Any]] = []


class _TrainingTableRecord(_Record):
    digest: str
    held_out: str


class _FileRecord(_Record):
    format: str
    version: int
    table: _TableRecord
    network: _NetworkRecord
    training_table: _TrainingTableRecord | None = None
    checksum: int


def encode(parts: ModelParts) -> str:
    network = {
        **_scaling_and_ops(parts["scaling"], parts["nodes"]),
        "units": _listed(parts["units"], parts["schema"]),
        "offsets": _listed(parts["offsets"], parts["schema"]),
    }
    if parts["target_curves"]:
        network["target_curves"] = list(map(_record_of, parts["target_curves"]))
    if parts["guard"]:
        network["guard"] = _scaling_and_ops(*parts["guard"])
    if parts["front_end"]:
        network = {"front_end": _record_of(parts["front_end"]), **network}
    table = {key: value for key, value in vars(parts["schema"]).items() if value or key not in _OPTIONAL_KEYS}
    del table["guarded"]
    table["features"] = [asdict(feature) if feature.categories else feature.name for feature in table["features"]]
    document = {"format": FORMAT, "version": VERSION, "table": table, "network": network}
    if parts["training_table"]:
        document["training_table"] = asdict(parts["training_table"])
    text = _indented(document | {"checksum": _checksum(network)}) + b"\n"
    _check_size(text)
    return text.decode()


def decode(text: str | bytes) -> ModelParts:
    document, checksum = _current_document(text)
    record = _from_record(_FileRecord, document)
    if checksum != record.checksum:
        raise InputError("it is damaged or was edited: its numbers do not match its checksum")
    table, network = record.table, record.network
    features = tuple(
        Feature(it) if isinstance(it, str) else Feature(it.name, tuple(it.categories)) for it in table.features
    )
    extras = tuple(table.input_shape), tuple(table.output_shape), tuple(table.dividers), table.clock, table.anomalies
    scaling_type: Any = AffineScaling if "kind" in network.scaling else InputScaling
    return ModelParts(
        schema=Schema(features, tuple(table.targets), tuple(table.labels), tuple(table.columns), table.named, *extras),
        scaling=_from_record(scaling_type, network.scaling, "network.scaling"),
        nodes=_nodes(network.ops, "network"),
        units=numbers(network.units, "units"),
        offsets=numbers(network.offsets, "offsets"),
        training_table=TrainingRecord(**dict(record.training_table)) if record.training_table else None,
        front_end=_from_record(FrontEnd, network.front_end, "network.front_end") if network.front_end else None,
        guard=_guard(network.guard) if network.guard else None,
        target_curves=tuple(_from_record(TargetCurve, it, "network.target_curves") for it in network.target_curves),
    )


def _scaling_and_ops(scaling: InputScaling | AffineScaling, nodes: tuple[Node, ...]) -> dict[str, Any]:
    ops = [{"op": node.op.kind, "inputs": node.inputs, **_record_of(node.op)} for node in nodes]
    return {"scaling": _record_of(scaling), "ops": ops}


def _guard(record: _GuardRecord) -> Guard:
    scaling = _from_record(InputScaling, record.scaling, "network.guard.scaling")
    return Guard(scaling, _nodes(record.ops, "network.guard"))


def _nodes(records: list[_NodeRecord], where: str) -> tuple[Node, ...]:
    check_op_count(len(records))
    return tuple(_node(record, f"{where}.ops.{index}") for index, record in enumerate(records))


def _listed(values: Reals, schema: Schema) -> list[float] | float:
    return float(values[0]) if schema.output_shape and values.min() == values.max() else values.tolist()


def _current_document(text: str | bytes) -> tuple[dict[str, Any], int]:
    """The file's JSON in the current layout, and the checksum of its numbers as they were read."""
    if isinstance(text, bytes) and (description := describe_foreign(text)):
        raise InputError(description)
    _check_size(text)
    try:
        document = json.loads(text)
    except UnicodeDecodeError as error:
        raise InputError("it is damaged, or not JSON: it holds bytes that are not text") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"it is damaged, or not JSON: {error}") from error
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError("it is not an intnn model file")
    version = document.get("version")
    if version == 1:
        return from_version_1(document)
    if version != VERSION:
        raise InputError(f"its format version is {version!r:.20}, and this intnn reads up to {VERSION}; upgrade intnn")
    return document, _checksum(document.get("network"))


def _node(record: _NodeRecord, where: str) -> Node:
    for op_type in OPS:
        if op_type.kind == record.op:
            return Node(_from_record(op_type, record.model_extra, where), tuple(record.inputs))
    raise InputError(f"it has the op {record.op!r:.40}, which this intnn does not know; upgrade intnn")


@cache
def _adapter(part_type: type) -> TypeAdapter[Any]:
    return TypeAdapter(part_type)


def _record_of(part: object) -> dict[str, Any]:
    part_type: type = type(part)
    return _adapter(part_type).dump_python(part)


def _from_record(part_type: type[_T], record: object, *where: str) -> _T:
    try:
        return _adapter(part_type).validate_python(record)  # type: ignore[arg-type]
    except ValidationError as error:
        faults = [
            f"{'.'.join(map(str, (*where, *fault['loc']))):.80}: {fault['msg'].removeprefix('Value error, ')}"
            for fault in error.errors()[:_ERRORS_SHOWN]
        ]
        raise InputError(f"it is damaged: {'; '.join(faults)}") from error


def _checksum(network: object) -> int:
    """It covers the network's values alone, so that users may reformat the file, and rename its columns and labels."""
    try:
        return zlib.crc32(b"".join(_as_bytes(network)))
    except (TypeError, ValueError, OverflowError, RecursionError) as error:
        raise InputError(f"it is damaged: its network is not laid out as a model's is ({error!s:.80})") from error


def _as_bytes(value: Any) -> Iterator[bytes]:
    """Every number is taken as a float, and -0 as 0, since other JSON tools write 0.0 and -0.0 as 0."""
    if isinstance(value, str):
        yield value.encode()
    elif isinstance(value, dict):
        for key in sorted(value):
            yield key.encode()
            yield from _as_bytes(value[key])
    elif isinstance(value, list | tuple) and value and isinstance(value[0], dict | str):
        for item in value:
            yield from _as_bytes(item)
    elif value is not None:
        yield (np.array(value, np.float64) + 0).astype("<f8").tobytes()


def _check_size(text: str | bytes) -> None:
    if len(text) > MAX_FILE_BYTES:
        raise InputError(f"a model file holds at most {MAX_FILE_BYTES >> 20} MiB")


def _indented(value: Any, margin: bytes = b"\n") -> bytes:
    """JSON with each plain list on one line, so that a neuron is a line and two versions of a file compare well."""
    inner = margin + b"  "
    if isinstance(value, dict):
        lines = [b"%b%b: %b" % (inner, to_json(key), _indented(item, inner)) for key, item in value.items()]
        return b"{%b%b}" % (b",".join(lines), margin)
    if isinstance(value, list | tuple) and value and isinstance(value[0], dict | list):
        return b"[%b%b]" % (b",".join(inner + _indented(item, inner) for item in value), margin)
    return to_json(value)
