"""From a user's files to what the trainer is given, whether they hold a table or recordings."""

from dataclasses import replace

from intnn.progress import Progress, no_progress
from intnn.signal.blocks import BLOCKS
from intnn.train.examples import SplitTable, load
from intnn.train.options import TrainingOptions
from intnn.train.source import Source
from intnn.train.windows.design import choose_design, columns_of, menus_by_cost
from intnn.train.windows.split import CutRecordings, load_recordings

Examples = SplitTable | CutRecordings  # Both have `notes`, which say what was read and how it was cut.


def load_examples(source: Source, seed: int) -> Examples:
    return load_recordings(source, seed) if source.window else load(source, seed)


def prepared(
    examples: Examples, options: TrainingOptions, progress: Progress = no_progress
) -> tuple[SplitTable, TrainingOptions]:
    """A table is ready as it is. Recordings need their features chosen, and with them perhaps the network's width."""
    if isinstance(examples, SplitTable):
        return examples, options
    designs = choose_design(examples.training, options, options.auto_shape, progress)
    chosen = designs[0].design
    # The features are already logarithms and differences, so they need no recoding.
    settled = replace(options, hidden=chosen.hidden, auto_shape=False, curves=False, differences=False)
    # Only the octaves, being logarithms, tell a dead sensor from a quiet one.
    blocks = chosen.blocks | {BLOCKS["octaves"]} if options.unknown else chosen.blocks
    return examples.designed(designs, blocks, options.seed), settled


def with_menus(
    recordings: CutRecordings, options: TrainingOptions, progress: Progress = no_progress
) -> tuple[SplitTable, tuple[int, ...], list[list[int]]]:
    """A table with the features of several menus of blocks, the chosen hidden layers, and each menu's columns.

    The menus run from the best to the cheapest.
    """
    designs = choose_design(recordings.training, options, True, progress)
    menus = menus_by_cost(designs)
    table = recordings.designed(designs, frozenset().union(*menus), options.seed)
    return table, designs[0].design.hidden, [columns_of(table.front_end, menu).tolist() for menu in menus]
