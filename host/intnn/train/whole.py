"""All that `intnn train` does with the examples, whatever the task."""

from collections.abc import Callable
from dataclasses import replace

from intnn.errors import InputError
from intnn.model.model import Model
from intnn.progress import Progress, no_progress
from intnn.train.anomaly.detector import fit_guard
from intnn.train.anomaly.training import assess_guarded, train_detector
from intnn.train.assessment import Assessment, assess
from intnn.train.examples import SplitTable
from intnn.train.fit import fit
from intnn.train.options import TrainingOptions
from intnn.train.preparing import Examples, prepared


def train(
    examples: Examples, options: TrainingOptions, save: Callable[[Model], None], progress: Progress = no_progress
) -> tuple[Model, SplitTable, Assessment]:
    """The model is saved before its baselines are trained, so that interrupting those loses nothing."""
    task = examples.summary["task"] if isinstance(examples, SplitTable) else examples.windows.schema.task
    if options.unknown and task != "classification":
        raise InputError(f"--unknown guards a classifier, and this task is {task}; see --task")
    if task == "anomaly":
        model, table, assessment = train_detector(examples, options, progress)
        save(model)
        return model, table, assessment
    table, options = prepared(examples, options, progress)
    model = table.recorded_in(fit(table.to_fit, options, progress))
    if not options.unknown:
        save(model)
        return model, table, assess(model, table, options, progress)
    guard, calibration = fit_guard(table.training, options, model.front_end, progress)
    save(guarded := replace(model, guard=guard))
    unguarded = assess(model, table, options, progress)
    return guarded, table, assess_guarded(guarded, table, unguarded, calibration)
