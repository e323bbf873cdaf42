"""The checks that a run must pass. Right outputs are always one of them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from intnn.bench.baseline import Baseline
from intnn.bench.calls import CALL_NAMES, WHOLE_CALL
from intnn.bench.results import Run, Verdict
from intnn.data.cells import fold
from intnn.data.dataset import Dataset
from intnn.errors import InputError
from intnn.model.scores import ClassScores, ValueScores

EVERY_CLASS = ""


@dataclass(frozen=True)
class Gates:
    """Shares run from 0 to 1. Counts, flash and RAM are the whole call's, and a count is its slowest vector's."""

    min_accuracy: float | None = None
    min_balanced_accuracy: float | None = None
    min_recall: Mapping[str, float] = field(default_factory=dict)  # A key is a label or EVERY_CLASS.
    max_rmse: float | None = None
    max_mae: float | None = None
    max_cycles: int | None = None
    max_instructions: int | None = None
    max_flash: int | None = None
    max_ram: int | None = None
    baseline: Baseline | None = None
    max_error: float | None = None  # This is for the worst row.

    @property
    def on_classes(self) -> bool:
        return self.min_accuracy is not None or self.min_balanced_accuracy is not None or bool(self.min_recall)

    @property
    def on_values(self) -> bool:
        return any(limit is not None for limit in (self.max_rmse, self.max_mae, self.max_error))

    @property
    def on_scores(self) -> bool:
        return self.on_classes or self.on_values

    def check_applicable(self, labelled: Dataset | None) -> None:
        """A gate that cannot be judged is refused, never passed."""
        if labelled is None:
            if self.on_scores:
                raise InputError("a gate on accuracy, recall or error needs --data with the target column")
            return
        on_counts = self.max_cycles is not None or self.max_instructions is not None
        if labelled.skipped and (self.on_scores or on_counts or self.baseline):
            raise InputError(
                f"{labelled.skipped:,} of the data's rows had to be skipped, and a gate cannot vouch for rows that "
                "were not run; mend or remove them"
            )
        labels = labelled.schema.labels
        if self.on_values if labels else self.on_classes:
            wanted = "accuracy or recall" if labels else "RMSE, MAE or the worst error"
            article = "an" if labelled.schema.anomalies else "a"
            raise InputError(f"this is {article} {labelled.schema.task} model; gate it on {wanted}")
        if self.min_recall:
            present = {fold(str(labels[index])) for index in set(labelled.targets.tolist())}
            for name in self.min_recall:
                for label in labels if name == EVERY_CLASS else [name]:
                    if fold(str(label)) not in present:
                        raise InputError(f"no row of the data has the class {label!r}, so its recall cannot be gated")

    def judge(self, run: Run, slowest_path: bool = False) -> list[Verdict]:
        """With `slowest_path`, a count is the slowest that any input could give, where that is known."""
        vectors = run.vectors_checked
        verdicts = [Verdict(run.board, "outputs", not run.mismatches, f"{run.mismatches} of {vectors} vectors differ")]
        if run.twin:
            detail = f"{run.float_mismatches} of {run.twin.vectors} vectors are outside the tolerance"
            verdicts.append(Verdict(run.board, "float twin", not run.float_mismatches, detail))
        for check, value, least in self._floors(run):
            if least is not None:
                verdicts.append(Verdict(run.board, check, value >= least, f"{value:.2%}; at least {least:.2%} wanted"))
        for check, found, most, scope in self._ceilings(run, run.slowest_path if slowest_path else run.call.max):
            if most is not None:
                if found is None:
                    raise InputError(f"it gives no figure for {check} to gate; it counts {run.counter or 'nothing'}")
                detail = f"{found:,.7g}{scope}; at most {most:,.7g} wanted"
                verdicts.append(Verdict(run.board, check, found <= most, detail))
        return verdicts + (self.baseline.compare(run) if self.baseline else [])

    def _floors(self, run: Run) -> Iterator[tuple[str, float, float | None]]:
        if isinstance(run.scores, ClassScores):
            yield "accuracy", run.scores.accuracy, self.min_accuracy
            yield "balanced accuracy", run.scores.balanced_accuracy, self.min_balanced_accuracy
            floors = {fold(name): share for name, share in self.min_recall.items()}
            for label, recall in run.scores.recalls.items():
                yield f"recall of {label}", recall, floors.get(fold(str(label)), floors.get(EVERY_CLASS))

    def _ceilings(self, run: Run, count: int | None) -> Iterator[tuple[str, float | None, float | None, str]]:
        """Yields each check's name, its figure, its limit, and words for what the figure covers."""
        if isinstance(run.scores, ValueScores):
            for target, figures in run.scores.by_target.items():
                yield f"RMSE of {target}", figures["rmse"], self.max_rmse, ""
                yield f"MAE of {target}", figures["mae"], self.max_mae, ""
                yield f"worst error of {target}", figures["max_error"], self.max_error, ""
        counter = run.counter or ""
        if self.max_cycles is not None and counter == "instructions":
            raise InputError("it counts instructions, not cycles; gate it with --max-instructions")
        scope = f" ({CALL_NAMES[WHOLE_CALL[run.readings]]})"
        yield "cycles", count if counter.endswith("cycles") else None, self.max_cycles, scope
        yield "instructions", count if counter == "instructions" else None, self.max_instructions, scope
        yield "flash bytes", run.call.flash, self.max_flash, scope
        yield "RAM bytes", run.call.ram, self.max_ram, scope
