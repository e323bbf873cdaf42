"""The progressive method from end to end: on a data set, in floats for comparison, or from a given float network."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from intnn.data.dataset import Dataset
from intnn.data.dependence import with_groups
from intnn.model.floats import FloatNetwork
from intnn.model.model import Model
from intnn.progress import Progress, no_progress
from intnn.schema import Schema
from intnn.train.checks import check_dataset, check_rows
from intnn.train.options import TrainingOptions
from intnn.train.progressive import conversion
from intnn.train.progressive.bits import choose_bits, has_room_for_12_bits, integer_fit, trial_fit
from intnn.train.progressive.blocks import TrainingData, prepare
from intnn.train.progressive.deploy import deploy
from intnn.train.progressive.design.choice import NetworkDesign, choose_design
from intnn.train.progressive.design.effort import DesignEffort
from intnn.train.progressive.design.transfer import as_student
from intnn.train.progressive.network import TrainableNetwork
from intnn.train.progressive.plan import TrainingPlan
from intnn.train.progressive.restarts import best_refined, best_restart
from intnn.train.progressive.run import TrainingRun
from intnn.train.progressive.tuning import choose_penalty, tune
from intnn.train.progressive.validation import ValidatedRun, cross_validate, fold_seeds
from intnn.train.threads import ThreadPool

_FLOAT_SHARE_OF_STEPS = 1 / 10  # Most of an integer network's steps go to the search for whole numbers.


class Converted(NamedTuple):
    model: Model
    fine_tuned: bool  # It learnt from the targets, and so may answer differently from the float network.


def fit(dataset: Dataset, options: TrainingOptions, progress: Progress = no_progress) -> Model:
    check_dataset(dataset)
    design = choose_design(dataset, options, progress)
    return fit_designed(dataset, design, replace(options, hidden=design.hidden), progress)


def fit_designed(dataset: Dataset, design: NetworkDesign, options: TrainingOptions, progress: Progress) -> Model:
    """A model with the design's recodings, and the shape and the weights that the options give."""

    def fit_recoded(recoded: Dataset) -> Model:
        if design.transfer:
            return _fit_student(recoded, design.transfer, options, progress)
        return _fit_shape(recoded, options, progress)

    return design.model_of(dataset, fit_recoded)


def _fit_student(dataset: Dataset, transfer: TrainingData, options: TrainingOptions, progress: Progress) -> Model:
    blank = TrainableNetwork.blank_for(dataset, options)
    effort = DesignEffort.of(dataset, options.effort)
    plan = effort.student_plan(blank.shape, len(dataset))
    with _runs([transfer], plan, options, progress, "Training") as [run]:
        run = as_student(run, blank.shape)
        [validated] = cross_validate([run], trial_fit(blank, options, transfer.classifies), fold_seeds(run))
        plan = effort.after_trial(run.plan, validated.error, transfer.noise, options.max_weight)
        network = _final_network(validated.with_plan(plan), choose_bits, blank, options)
    return deploy(network, transfer, dataset.schema, options.activations)


def _fit_shape(dataset: Dataset, options: TrainingOptions, progress: Progress) -> Model:
    versions, blank = prepare(dataset, options), TrainableNetwork.blank_for(dataset, options)
    plan = TrainingPlan.of(blank.shape, versions[0], options.effort)
    with _runs(versions, plan, options, progress, "Training") as runs:
        tuned = tune(runs, trial_fit(blank, options, versions[0].classifies), blank)
        tuned = tuned.with_plan(plan.for_final_runs(blank.shape, versions[0]))
        network = _final_network(tuned, choose_bits, blank, options)
    return deploy(network, tuned.run.data, dataset.schema, options.activations)


def fit_floats(dataset: Dataset, options: TrainingOptions, progress: Progress = no_progress) -> FloatNetwork:
    """A float network of the same shape, with its own hyperparameters, to compare the integer one with."""
    check_dataset(dataset)
    versions, blank = prepare(dataset, options), TrainableNetwork.blank_for(dataset, options)
    plan = TrainingPlan.of(blank.shape, versions[0], options.effort, _FLOAT_SHARE_OF_STEPS).without_refinement()
    task = "Fitting a float network" if options.hidden else "Fitting a linear model"

    def float_fit(run: TrainingRun, steps: int) -> TrainableNetwork:
        return run.fit_floats(blank, steps)

    with _runs(versions, plan, options, progress, task) as runs:
        run = tune(runs, float_fit, blank).final_run
        return conversion.to_float_network(best_restart(run, float_fit).network, run.data)


def convert(
    network: FloatNetwork,
    schema: Schema,
    rows: NDArray[np.float32],
    targets: NDArray[Any] | None,
    options: TrainingOptions,
    progress: Progress = no_progress,
) -> Converted:
    """An integer model of the network's shape that gives its answers, on and near the rows.

    With targets, as in a Dataset, it is fine-tuned on them instead where that validates better. They are ignored if
    they lack a class, because fine-tuning would forget that class.
    """
    teacher = conversion.deployable(network, schema)
    activations = [layer.activation for layer in teacher.layers]
    check_rows(rows, schema)
    if targets is not None and len(np.unique(targets)) < len(schema.labels):
        targets = None
    dataset = with_groups(Dataset(schema, rows, _predictions(teacher, schema, rows) if targets is None else targets))
    data = prepare(dataset, options, activations[-1])[0]
    start = conversion.to_trainable(teacher, data)
    plan, first_fit = TrainingPlan.of(start.shape, data, options.effort), integer_fit(start, options)
    with _runs([data], plan, options, progress, "Converting") as [run]:
        distilled = conversion.choose_learning_rate(run, first_fit, start)
        on_targets = None if targets is None else choose_penalty(run, first_fit)
        if on_targets and conversion.fine_tuning_wins(on_targets, distilled):
            result, fine_tuned = _final_network(on_targets, choose_bits, start, options), True
        else:
            result, fine_tuned = _final_network(distilled, conversion.choose_faithful_bits, start, options), False
    return Converted(deploy(result, data, schema, activations), fine_tuned)


def _predictions(network: FloatNetwork, schema: Schema, rows: NDArray[np.float32]) -> NDArray[Any]:
    outputs = network.outputs(rows)
    return outputs.argmax(axis=1) if schema.labels else outputs


@contextmanager
def _runs(
    versions: list[TrainingData], plan: TrainingPlan, options: TrainingOptions, progress: Progress, task: str
) -> Iterator[list[TrainingRun]]:
    """A run on all the rows of each version, and the threads that they share."""
    with ThreadPool(options.threads, progress, task, plan.steps) as threads:
        yield [
            TrainingRun(data, data.all_blocks, plan, threads, np.random.default_rng(options.seed)) for data in versions
        ]


def _final_network(
    tuned: ValidatedRun, bits_for: Callable[[ValidatedRun], int], start: TrainableNetwork, options: TrainingOptions
) -> TrainableNetwork:
    """Chooses the activation bits, if they are still open, and trains on all the rows."""
    is_open = options.activation_bits is None and tuned.folds and has_room_for_12_bits(start, options)
    return best_refined(tuned.final_run, integer_fit(start, options, bits_for(tuned) if is_open else 8))
