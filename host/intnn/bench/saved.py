"""A bench's result as read back from its JSON, by this version or an earlier one."""

import json
from math import isclose
from pathlib import Path
from typing import Annotated

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, ValidationError

from intnn.bench.calls import Call
from intnn.codegen.options import Readings
from intnn.errors import InputError
from intnn.files import read_at_most

_MAX_FILE_BYTES = 64 * 2**20
_POSSIBLE = Field(ge=0, lt=2**63)  # A damaged figure beyond this would overflow a float, or a chart's axis.
_Count = Annotated[int, _POSSIBLE]


class _SavedPart(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, protected_namespaces=())


class SavedCost(_SavedPart):
    median: Annotated[float, _POSSIBLE] | None
    flash: _Count | None
    ram: _Count | None


class _SavedTarget(_SavedPart):
    rmse: float
    r2: float | None

    @property
    def variance(self) -> float | None:
        """The variance of the target's true values, which depends on the rows and not on the model."""
        return self.rmse**2 / (1 - self.r2) if self.r2 is not None and self.r2 < 1 else None


class SavedScores(_SavedPart):
    accuracy: float | None = None
    balanced_accuracy: float | None = None
    labels: list[str | int | float] = []
    confusion: list[list[int]] = []
    rmse: float | None = None
    max_error: float | None = None
    targets: dict[str, _SavedTarget] = {}

    def could_share_rows_with(self, other: "SavedScores") -> bool:
        if self._class_counts() != other._class_counts() or self.targets.keys() != other.targets.keys():
            return False
        pairs = ((target.variance, other.targets[name].variance) for name, target in self.targets.items())
        # Taking R² from 1 loses digits where the fit is very good.
        return all(isclose(ours, theirs, rel_tol=1e-4) for ours, theirs in pairs if ours and theirs)

    def _class_counts(self) -> dict[str, int]:
        return {str(label): sum(row) for label, row in zip(self.labels, self.confusion, strict=False) if sum(row)}


class SavedRival(SavedCost):
    name: str
    agreement: float | None = None
    scores: SavedScores | None = None


class SavedRun(_SavedPart):
    """Version 0.1.0 saved none of the keys from `readings` on, and its whole calls were not the user's own."""

    board: str
    compiler: str
    counter: str | None
    clock_hz: _Count | None = None
    wait_states: int | None = None
    vectors: int
    mismatches: int = 0
    integer: SavedCost
    from_floats: SavedCost | None
    from_integers: SavedCost | None
    scores: SavedScores | None = None
    readings: Readings | None = None
    data_digest: str | None = None
    model: str | None = None
    model_digest: str | None = None
    date: AwareDatetime | None = None
    intnn_version: str = "0.1.0"
    compiler_flags: list[str] | None = None
    probe: str | None = None
    rivals: list[SavedRival] = []

    def cost_of(self, call: Call) -> SavedCost | None:
        costs = {Call.INFER: self.integer, Call.FROM_FLOATS: self.from_floats, Call.FROM_INTEGERS: self.from_integers}
        return costs[call]

    def has_data_of(self, other: "SavedRun") -> bool:
        if self.readings and other.readings:
            return self.data_digest == other.data_digest
        # With no digest, all that a result tells of its rows is their number, and what the scores show of the targets.
        if self.scores and other.scores:
            return self.vectors == other.vectors and self.scores.could_share_rows_with(other.scores)
        return self.vectors == other.vectors and not (self.scores or other.scores)


class SavedResult(_SavedPart):
    runs: list[SavedRun]
    passed: bool | None = None

    @classmethod
    def load(cls, path: Path, role: str = "result") -> "SavedResult":
        try:
            return cls.model_validate(json.loads(read_at_most(path, _MAX_FILE_BYTES)))
        except (OSError, ValueError, RecursionError) as error:
            raise InputError(f"cannot use the {role} {path}: {_reason(error)}") from error


def _reason(error: Exception) -> str:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        if len(first["loc"]) < 2:
            return "it is not the JSON of a bench"
        return f"it is not the JSON of a bench, or is damaged at {'.'.join(map(str, first['loc']))}: {first['msg']}"
    if isinstance(error, json.JSONDecodeError | UnicodeError):
        return f"it is not JSON, or is cut short ({error})"
    return (isinstance(error, OSError) and error.strerror) or str(error)
