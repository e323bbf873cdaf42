"""The trainer's own cross-validation keeps the rows of a group together."""

from dataclasses import replace

import numpy as np
import pytest

from intnn.train.options import TrainingOptions
from intnn.train.progressive.blocks import prepare
from intnn.train.progressive.trainer import fit
from intnn.train.threads import ThreadPool
from tests.train.progressive.problems import accuracy, classes, readings, values


def repeated_coin_tosses(count=100, copies=5):
    random = np.random.default_rng(0)
    groups = random.permutation(np.repeat(np.arange(count), copies))
    return replace(classes(readings(count, 8)[groups], random.integers(2, size=count)[groups]), groups=groups)


@pytest.mark.parametrize("sizes", [[5] * 60, [200, 90, 41, 33, 7, 1], [40, 50]], ids=["copies", "uneven", "two"])
def test_every_row_is_in_one_block_and_no_group_is_on_both_sides_of_a_fold(sizes):
    groups = np.repeat(np.arange(len(sizes)), sizes)
    dataset = replace(values(groups[:, None], readings(len(groups), 1)), groups=groups)
    data = prepare(dataset, TrainingOptions())[0]

    def groups_in(blocks):
        real = data.blocks[blocks, -1] > 0
        return np.rint(data.inputs.restore(data.blocks[blocks, 0][real])).tolist()

    assert sorted(groups_in(data.all_blocks)) == groups.tolist()
    assert data.fold_count == min(len(sizes), 5)
    for number in range(data.fold_count):
        training, validation = map(groups_in, data.fold(number))
        assert validation
        assert not set(training) & set(validation)


def test_copies_of_rows_do_not_make_the_model_sure_of_coin_tosses():
    dataset, options = repeated_coin_tosses(), TrainingOptions()
    grouped, leaking = (
        fit(rows, options).probabilities(readings(500, 8, seed=1)).max(axis=1).mean()
        for rows in (dataset, replace(dataset, groups=None))
    )
    assert grouped < 0.7 < 0.85 < leaking


@pytest.mark.parametrize("groups", [np.zeros(150, np.intp), np.arange(150) // 50], ids=["one", "one for each class"])
def test_groups_that_leave_nothing_to_validate_on_still_give_a_good_model(groups):
    labels = np.arange(150) // 50
    dataset = replace(classes(readings(150) + 2 * np.eye(3)[labels], labels), groups=groups)
    assert not prepare(dataset, TrainingOptions())[0].fold_count
    assert accuracy(fit(dataset, TrainingOptions()), dataset) > 0.95


def test_a_problem_that_validation_solves_gets_no_search(monkeypatch):
    steps = []
    monkeypatch.setattr(ThreadPool, "report_steps", lambda _, count: steps.append(count))

    def steps_for(gap):
        labels = np.arange(600) % 2
        dataset = classes(readings(600) + gap * labels[:, None], labels)
        steps.clear()
        return accuracy(fit(dataset, TrainingOptions((4,))), dataset), sum(steps)

    (right, when_apart), (_, when_mixed) = steps_for(20), steps_for(0.5)
    assert right == 1
    assert when_apart < when_mixed / 3
