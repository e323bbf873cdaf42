"""Whether a new run is worse than a saved one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath

from pydantic import ValidationError

from intnn.bench.calls import CALL_NAMES, WHOLE_CALL, Call
from intnn.bench.results import Run, Verdict
from intnn.bench.saved import SavedResult, SavedRun, SavedScores
from intnn.errors import InputError

_HIGHER_IS_BETTER = ("accuracy", "balanced accuracy")
_SAVE_AGAIN = "so they cannot be compared; save a new baseline with --save"


@dataclass(frozen=True)
class Baseline:
    runs: Sequence[SavedRun]
    tolerance: float  # Each figure may be worse by this share of the saved one.
    by_name: bool = False  # Otherwise a baseline of one model holds for a model of any name.

    @classmethod
    def load(cls, path: Path, tolerance: float) -> "Baseline":
        return cls(SavedResult.load(path, "baseline").runs, tolerance)

    def compare(self, run: Run) -> list[Verdict]:
        """Holds the whole call, the network alone and the scores to the baseline."""
        saved = {it.board: it for it in self._of_model(run.model)}
        if run.board not in saved:
            raise InputError(f"the baseline has no run on it, only on {', '.join(saved) or 'nothing'}")
        try:
            before, now = saved[run.board], SavedRun.model_validate(run.as_json())
        except ValidationError as error:
            raise InputError("its scores are not finite numbers, so they cannot be compared with a baseline") from error
        _check_comparable(before, now)
        calls = list(dict.fromkeys([WHOLE_CALL[before.readings or "codes"], Call.INFER]))
        verdicts = []
        for (name, old), (_, new) in zip(_figures(before, calls), _figures(now, calls), strict=True):
            if old is not None and new is not None:
                worse_by = old - new if name in _HIGHER_IS_BETTER else new - old
                passed = worse_by <= self.tolerance * old
                detail = f"{new:,.7g}, against {old:,.7g} in the baseline, with {self.tolerance:.1%} allowed"
                verdicts.append(Verdict(run.board, f"{name} against the baseline", passed, detail))
        return verdicts

    def _of_model(self, name: str) -> Sequence[SavedRun]:
        """A model is known by its path as it was typed, or else by its file's name, if only one has that."""
        names = list(dict.fromkeys(run.model for run in self.runs))
        if len(names) <= 1 and not self.by_name:
            return self.runs
        matches = [name] if name in names else [it for it in names if it and PurePath(it).name == PurePath(name).name]
        if len(matches) != 1:
            held = ", ".join(filter(None, names)) or "a model with no name"
            raise InputError(f"the baseline has no run of {name}, only of {held}, {_SAVE_AGAIN}")
        return [run for run in self.runs if run.model == matches[0]]


def _figures(run: SavedRun, calls: list[Call]) -> Iterator[tuple[str, float | None]]:
    for call in calls:
        cost = run.cost_of(call)
        yield f"median {run.counter} ({CALL_NAMES[call]})", cost.median if cost else None
        yield f"flash ({CALL_NAMES[call]})", cost.flash if cost else None
        yield f"RAM ({CALL_NAMES[call]})", cost.ram if cost else None
    scores = run.scores or SavedScores()
    yield "accuracy", scores.accuracy
    yield "balanced accuracy", scores.balanced_accuracy
    yield "RMSE", scores.rmse
    yield "worst error", scores.max_error


def _check_comparable(before: SavedRun, now: SavedRun) -> None:
    for fact in ("counter", "compiler"):
        if (old := getattr(before, fact)) != (new := getattr(now, fact)):
            raise InputError(f"the baseline's {fact} is {old} and this run's is {new}, {_SAVE_AGAIN}")
    if None not in (before.wait_states, now.wait_states) and before.wait_states != now.wait_states:
        waits = f"the baseline has {before.wait_states} wait states and this run {now.wait_states}"
        raise InputError(f"{waits}, {_SAVE_AGAIN}, or use the baseline's --clock and --code-in")
    if before.readings is None and now.readings == "integers":
        raise InputError(f"the baseline is from a version that had no --readings integers, {_SAVE_AGAIN}")
    if before.readings not in (None, now.readings):
        raise InputError(
            f"the baseline's readings are {before.readings} and this run's are {now.readings}, {_SAVE_AGAIN}"
        )
    if before.scores and not now.scores:
        raise InputError("the baseline has scores to compare; pass --data with the target column")
    if not before.has_data_of(now):
        rows = f"{before.vectors:,} rows then, {now.vectors:,} now"
        raise InputError(f"the baseline was saved on other data ({rows}), {_SAVE_AGAIN}")
