"""What a bench found."""

from dataclasses import asdict, dataclass, fields
from operator import attrgetter
from typing import Any

from intnn.bench.calls import NAME
from intnn.bench.case import Cost
from intnn.codegen.options import Readings
from intnn.codegen.plan import Plan
from intnn.errors import CheckError, IntnnError
from intnn.model.scores import Scores

_MOST_CHECKS_OF_A_KIND = 32


@dataclass(frozen=True)
class StreamCost:
    """What pushing recordings through a model's front end takes."""

    recordings: int
    samples: int
    hop: int
    rate: float | None
    decision: Cost  # This is all the pushes of one hop, sample by sample,
    in_blocks: Cost  # and this is the same in blocks.
    push: Cost

    @property
    def per_sample(self) -> float | None:
        return self.decision.median and self.decision.median / self.hop

    @property
    def per_second(self) -> float | None:
        """The count for each second at the model's sample rate. In cycles, that is the least clock that keeps up."""
        return self.rate and self.per_sample and self.rate * self.per_sample

    @property
    def cpu_share(self) -> float | None:
        """The share of the processor's time that the stream takes at that rate, on a board that has a clock."""
        return self.rate and self.decision.microseconds and self.decision.microseconds / 1e6 * self.rate / self.hop

    def as_json(self) -> dict[str, Any]:
        return asdict(self) | {
            "per_sample": self.per_sample,
            "per_second": self.per_second,
            "slowest_push": self.push.max,
            "cpu_share": self.cpu_share,
        }


@dataclass(frozen=True)
class RivalResult:
    """The user's own function on a model's vectors. It has either a cost or an error."""

    name: str
    takes: Readings
    gives: str
    flags: tuple[str, ...]
    cost: Cost | None = None
    agreement: float | None = None  # On this share of the vectors, it gives the model's answer.
    identical: float | None = None  # On this share, its raw outputs are the model's, bit for bit.
    scores: Scores | None = None
    error: str | None = None
    notes: tuple[str, ...] = ()

    def as_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            **(asdict(self.cost) if self.cost else dict.fromkeys(field.name for field in fields(Cost))),
            **{name: getattr(self, name) for name in ("agreement", "identical", "takes", "gives", "error")},
            "flags": list(self.flags),
            "scores": self.scores and self.scores.as_json(),
            "notes": list(self.notes),
        }


@dataclass(frozen=True)
class RunOrigin:
    """When a run was made, and of what, so that a saved one can be traced."""

    date: str
    intnn_version: str
    model_digest: str  # This is the SHA-256 of the model's file, as this version would save it.
    image_digest: str
    compiler_flags: tuple[str, ...]
    probe: str | None

    def as_json(self) -> dict[str, Any]:
        return asdict(self) | {"compiler_flags": list(self.compiler_flags)}


@dataclass(frozen=True)
class Run:
    """One model's results on one board."""

    board: str
    core: str
    compiler: str
    counter: str | None
    clock_hz: int | None
    wait_states: int | None
    cache: str | None
    readings: Readings
    data_digest: str | None  # This identifies the rows of the user's data that were sent, if any were.
    mismatches: int  # On this many vectors, a result of the integer code differs from the reference.
    float_mismatches: int  # On this many vectors, the twin is outside its tolerance.
    integer: Cost  # This is NAME_infer alone.
    from_floats: Cost | None  # For an imported network, only the call that `readings` names is measured.
    from_integers: Cost | None
    twin: Cost | None
    scores: Scores | None
    plan: Plan
    cycle_bound: int  # By the generator's count, no readings make the whole call take longer.
    notes: tuple[str, ...]
    stream: StreamCost | None = None  # With a front end, the calls from readings are all the pushes of one hop.
    model: str = NAME
    origin: RunOrigin | None = None
    rivals: tuple[RivalResult, ...] = ()
    board_flash: int | None = None  # These are the board's sizes in bytes, unless it stands for no real chip.
    board_ram: int | None = None

    @property
    def call(self) -> Cost:
        """The cost of the whole call, from the readings to the answer. Budgets and gates are about this one."""
        return self.cost_from(self.readings) or self.integer

    @property
    def vectors_checked(self) -> int:
        """A stream's every window is checked, even where only the held-out ones are scored."""
        return max(self.integer.vectors, self.stream.decision.vectors if self.stream else 0)

    def cost_from(self, readings: Readings) -> Cost | None:
        return {"floats": self.from_floats, "integers": self.from_integers, "codes": self.integer}[readings]

    @property
    def slowest_path(self) -> int | None:
        """Kernels skip zeros, so vectors may miss the slowest path. The generator bounds it in modelled cycles."""
        if self.call.max is None or not self.counter == self.plan.counter == "modelled cycles":
            return self.call.max
        return max(self.call.max, self.cycle_bound)

    @property
    def ratio(self) -> float | None:
        """The twin's time over the integer network's."""
        if self.twin and self.twin.median and self.integer.median:
            return self.twin.median / self.integer.median
        return None

    def as_json(self) -> dict[str, Any]:
        facts = ("board", "core", "compiler", "counter", "clock_hz", "wait_states", "cache", "readings", "data_digest")
        return {
            "model": self.model,
            **{name: getattr(self, name) for name in facts},
            **(self.origin.as_json() if self.origin else {}),
            "vectors": self.integer.vectors,
            "mismatches": self.mismatches,
            "float_mismatches": self.float_mismatches,
            "ratio": self.ratio,
            "integer": asdict(self.integer),
            "float": self.twin and asdict(self.twin),
            "from_floats": self.from_floats and asdict(self.from_floats),
            "from_integers": self.from_integers and asdict(self.from_integers),
            **({"stream": self.stream.as_json()} if self.stream else {}),
            "scores": self.scores and self.scores.as_json(),
            "rivals": [rival.as_json() for rival in self.rivals],
            "notes": list(self.notes),
        }


@dataclass(frozen=True)
class Failure:
    """A board that gave no result, or one that the gates cannot judge."""

    board: str
    error: IntnnError
    model: str | None = None

    def __str__(self) -> str:
        return str(self.error) if str(self.error).startswith(self.board) else f"{self.board}: {self.error}"


@dataclass(frozen=True)
class Verdict:
    board: str
    check: str
    passed: bool
    detail: str
    model: str | None = None

    @property
    def is_gate(self) -> bool:
        """Whether the user asked for this check. The others are always made."""
        return self.check not in ("outputs", "float twin")


@dataclass(frozen=True)
class Outcome:
    runs: tuple[Run, ...]
    failures: tuple[Failure, ...]
    verdicts: tuple[Verdict, ...]

    @property
    def model_names(self) -> list[str]:
        named = [run.model for run in self.runs] + [failure.model for failure in self.failures]
        return list(dict.fromkeys(filter(None, named)))

    def of_model(self, name: str) -> "Outcome":
        return Outcome(
            tuple(run for run in self.runs if run.model == name),
            tuple(failure for failure in self.failures if failure.model in (name, None)),
            tuple(verdict for verdict in self.verdicts if verdict.model == name),
        )

    def prefix_for(self, model: str | None) -> str:
        """A message names its model only if there are several."""
        return f"{model} on " if model and len(self.model_names) > 1 else ""

    def as_json(self) -> dict[str, Any]:
        return {
            "runs": [run.as_json() for run in self.runs],
            "failures": [{"board": it.board, "model": it.model, "error": str(it.error)} for it in self.failures],
            "checks": [asdict(verdict) for verdict in self.verdicts],
            "passed": not self.failures and all(verdict.passed for verdict in self.verdicts),
        }

    @property
    def brief_verdicts(self) -> list[Verdict]:
        """For people to read. A gate on each of very many targets or classes becomes one verdict."""
        kinds: dict[tuple[str | None, str, str], list[Verdict]] = {}
        for verdict in self.verdicts:
            kinds.setdefault((verdict.model, verdict.board, verdict.check.partition(" of ")[0]), []).append(verdict)
        brief = []
        for (model, board, kind), alike in kinds.items():
            if len(alike) <= _MOST_CHECKS_OF_A_KIND:
                brief += alike
                continue
            failed = [verdict for verdict in alike if not verdict.passed]
            example = (failed or alike)[0]
            detail = f"{len(failed):,} of {len(alike):,} fail; {example.check} is {example.detail}"
            brief.append(Verdict(board, kind, not failed, detail, model))
        return brief

    @property
    def problems(self) -> list[str]:
        """A check that fails in the same way on several boards, as a compile error does, is one problem."""
        boards: dict[tuple[str, str], list[str]] = {}
        for it in self.brief_verdicts:
            if not it.passed:
                boards.setdefault((self.prefix_for(it.model), f"{it.check} failed: {it.detail}"), []).append(it.board)
        problems = [f"{self.prefix_for(failure.model)}{failure}" for failure in self.failures]
        return problems + [f"{prefix}{', '.join(names)}: {what}" for (prefix, what), names in boards.items()]

    def raise_if_failed(self) -> None:
        if problems := self.problems:
            gravest = max(
                (type(failure.error) for failure in self.failures), key=attrgetter("exit_status"), default=CheckError
            )
            raise gravest("\n".join(problems))
