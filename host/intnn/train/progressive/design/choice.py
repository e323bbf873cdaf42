"""What is chosen before the network is trained: how the table is recoded, the shape, and the rows to learn from."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np

from intnn.data.dataset import Dataset, Indexes
from intnn.model.model import Model
from intnn.progress import Progress
from intnn.train.options import TrainingOptions
from intnn.train.progressive.blocks import TrainingData, prepare
from intnn.train.progressive.design.differences import Differences
from intnn.train.progressive.design.effort import DesignEffort, sample_of
from intnn.train.progressive.design.ensemble import choose_ensemble
from intnn.train.progressive.design.learners import JUDGING_SHAPE, CurvedRows
from intnn.train.progressive.design.logarithms import Logarithms
from intnn.train.progressive.design.students import StudentTrials
from intnn.train.progressive.design.targets import choose_logarithms
from intnn.train.progressive.design.teacher import Teacher
from intnn.train.progressive.design.transfer import TransferSet
from intnn.train.progressive.network import TrainableNetwork
from intnn.train.progressive.plan import TrainingPlan
from intnn.train.progressive.run import TrainingRun
from intnn.train.progressive.tuning import choose_clipping, penalised
from intnn.train.progressive.validation import ValidatedRun, cross_validate, fold_seeds
from intnn.train.threads import ThreadPool

Hidden = tuple[int, ...]

SHAPES: tuple[Hidden, ...] = ((), (8,), (16,), (32,), (32, 16), (64, 32))  # They are in order of cost.
_MOST_ROWS, _SAMPLE_ROWS = 15_000, 10_000  # The design of a larger table is chosen on a sample.
_LEAST_COPIES = 4  # If the transfer set has fewer rows for each real one, the network learns more from the real ones.
_MOST_INPUTS_TO_RECODE = 200  # So many are seldom a table of sensors, and curves and trees would take too long.
_MOST_WEIGHTS_TRIED = 60_000  # Judging a larger shape would take longer than training it.
_EXPECTED_RUNS = 60  # This only serves the progress bar.
_WEAK_L2_POWERS = (-3.5, -1.5)  # A small difference needs large weights, which a strong penalty would forbid.
_ERROR_WITH_DIFFERENCES = 0.75  # They cost a layer, so they may leave at most this share of the error, in every fold.
_NEGLIGIBLE_ERROR = 1e-6  # As a share of the targets' variance, this is about what 12-bit codes lose anyway.


class Recoding(Protocol):
    """A change to the table that the network is trained on, such as Logarithms, Differences or Curves."""

    def apply(self, dataset: Dataset) -> Dataset: ...

    def fold_into(self, model: Model, dataset: Dataset) -> Model:
        """From a model of the changed table, the same model of `dataset`, which so takes the user's own readings."""


class NetworkDesign(NamedTuple):
    hidden: Hidden
    recodings: tuple[Recoding, ...] = ()  # They are applied in this order.
    transfer: TrainingData | None = None  # If there is one, the network learns from it. It is recoded already.
    plain_transfer: TrainingData | None = None  # This is the same set on the readings as they are.

    @property
    def recodes_inputs(self) -> bool:
        return not all(isinstance(recoding, Logarithms) for recoding in self.recodings)

    def on_plain(self, inputs: Indexes) -> "NetworkDesign":
        """For a cheaper network, which reads only these inputs, with no curves or differences."""
        of_targets = tuple(recoding for recoding in self.recodings if isinstance(recoding, Logarithms))
        return NetworkDesign(self.hidden, of_targets, self.plain_transfer and self.plain_transfer.with_only(inputs))

    def after(self, recoding: Recoding) -> "NetworkDesign":
        """The design for the table as it was before this recoding."""
        return self._replace(recodings=(recoding, *self.recodings))

    def model_of(self, dataset: Dataset, fit: Callable[[Dataset], Model]) -> Model:
        """`fit` trains on the recoded table."""
        if not self.recodings:
            return fit(dataset)
        first, inner = self.recodings[0], self._replace(recodings=self.recodings[1:])
        return first.fold_into(inner.model_of(first.apply(dataset), fit), dataset)


def choose_design(dataset: Dataset, options: TrainingOptions, progress: Progress) -> NetworkDesign:
    logarithms = choose_logarithms(dataset, options, progress)
    design = _design_for_inputs(logarithms.apply(dataset), options, progress)
    return design.after(logarithms) if logarithms.knees else design


def design_sample(dataset: Dataset, seed: int) -> Dataset:
    """The rows that the design is chosen on."""
    return sample_of(dataset, _SAMPLE_ROWS, seed) if len(dataset) > _MOST_ROWS else dataset


def _design_for_inputs(dataset: Dataset, options: TrainingOptions, progress: Progress) -> NetworkDesign:
    rows, dataset = len(dataset), design_sample(dataset, options.seed)
    if not _can_recode(dataset, options):
        options = replace(options, curves=False, differences=False)
    differences = Differences.found_in(dataset, options.max_weight) if options.differences else Differences({})
    distils = options.auto_shape or options.curves
    versions = prepare(dataset, options) if distils or differences.pairs else []
    if not (versions and versions[0].fold_count):
        return NetworkDesign(options.hidden)
    plan = DesignEffort.of(dataset, options.effort).trials_plan(versions[0])
    steps = _EXPECTED_RUNS * plan.validation_steps
    # scikit-learn's trees change the process's warning filters, and on several threads fail to put them back.
    with warnings.catch_warnings(), ThreadPool(options.threads, progress, "Choosing the network", steps) as threads:
        trials = _DesignTrials(options, plan, threads)
        run = trials.run_on(versions)
        if differences.pairs:
            on_differences = trials.run_on(prepare(differenced := differences.apply(dataset), options))
            if trials.is_far_better(on_differences, run):
                dataset, run = differenced, on_differences
            else:
                differences = Differences({})
        design = trials.distil(dataset, run, differences.touched) if distils else NetworkDesign(options.hidden)
    # A teacher that saw only a sample would hide the other rows from its student.
    if design.transfer and (len(dataset) < rows or design.transfer.rows < _LEAST_COPIES * rows):
        design = design._replace(transfer=None, plain_transfer=None)
    # A transfer set that was made of differences holds no plain readings.
    return design.after(differences)._replace(plain_transfer=None) if differences.pairs else design


def _can_recode(dataset: Dataset, options: TrainingOptions) -> bool:
    return options.effort != "quick" and dataset.inputs.shape[1] <= _MOST_INPUTS_TO_RECODE


@dataclass(frozen=True, eq=False)
class _DesignTrials:
    options: TrainingOptions
    plan: TrainingPlan
    threads: ThreadPool

    def run_on(self, versions: list[TrainingData]) -> TrainingRun:
        """A run on the version of the rows, with or without their outliers, that validates best."""
        random = np.random.default_rng(self.options.seed)
        runs = [TrainingRun(data, data.all_blocks, self.plan, self.threads, random) for data in versions]
        return choose_clipping(runs, self._fit_floats)

    def is_far_better(self, run: TrainingRun, other: TrainingRun) -> bool:
        seeds = fold_seeds(other)

        def best_penalised(plain: TrainingRun) -> ValidatedRun:
            runs = [penalised(plain, "l2", power) for power in _WEAK_L2_POWERS]
            return min(cross_validate(runs, self._fit_floats, seeds), key=lambda validated: validated.error)

        errors, others = best_penalised(run).fold_errors, best_penalised(other).fold_errors
        negligible = 1 / run.data.rows if run.data.classifies else _NEGLIGIBLE_ERROR
        return bool((errors < _ERROR_WITH_DIFFERENCES * others).all() and (others - errors).mean() > negligible)

    def distil(self, dataset: Dataset, run: TrainingRun, straight: list[int]) -> NetworkDesign:
        """Fits a teacher, and chooses the student that is to learn from it. The `straight` inputs get no curves."""
        options, table = self.options, CurvedRows.of(dataset, run.data, straight)
        first_curves = table.first_curves if _can_recode(dataset, options) else None
        ensemble = choose_ensemble(dataset, table.forms, first_curves, run, options)
        if options.auto_shape and not ensemble.beats_linear:
            return NetworkDesign(())
        teacher = Teacher.fit(ensemble, table.forms, run)
        transfer = TransferSet.of(teacher, table, run, DesignEffort.of(dataset, options.effort).transfer_rows(run.data))
        student = StudentTrials(transfer, run, options).choose(self._candidates(run))
        recodings = (student.curves,) if student.curves.lines else ()
        return NetworkDesign(student.blank.shape[1:-1], recodings, student.rows, transfer.forms.straight)

    def _candidates(self, run: TrainingRun) -> list[TrainableNetwork]:
        if not self.options.auto_shape:
            return [self._blank(run, self.options.hidden)]
        linear, *networks = (self._blank(run, hidden) for hidden in SHAPES)
        return [linear, *(blank for blank in networks if blank.weights.size <= _MOST_WEIGHTS_TRIED)]

    def _fit_floats(self, run: TrainingRun, steps: int) -> TrainableNetwork:
        blank = self._blank(run, JUDGING_SHAPE if self.options.auto_shape else self.options.hidden)
        return replace(run, plan=self.plan.for_shape(blank.shape)).fit_floats(blank, steps)

    def _blank(self, run: TrainingRun, hidden: Hidden) -> TrainableNetwork:
        shape = (len(run.data.inputs.lows), *hidden, len(run.data.targets.lows))
        return TrainableNetwork.blank(shape, replace(self.options, hidden=hidden).activations)
