"""Integer fits, and the width of their activations: 8 bits, which are faster, or 12, which are finer."""

from intnn.train.options import TrainingOptions
from intnn.train.progressive.grid import level_limit
from intnn.train.progressive.network import TrainableNetwork
from intnn.train.progressive.validation import Fit, ValidatedRun, measurably_less, standard_error

_WORTH_12_BITS = 0.02  # They must remove this share of the squared error.


def integer_fit(start: TrainableNetwork, options: TrainingOptions, default_bits: int = 8) -> Fit:
    bits = options.activation_bits or default_bits
    return lambda run, steps: run.fit_integers(start, bits, options.max_weight, steps)


def trial_fit(start: TrainableNetwork, options: TrainingOptions, classifies: bool) -> Fit:
    """For before the bits are chosen. A regression on coarse codes would hide what fine ones could gain."""
    return integer_fit(start, options, 12 if has_room_for_12_bits(start, options) and not classifies else 8)


def has_room_for_12_bits(network: TrainableNetwork, options: TrainingOptions) -> bool:
    return level_limit(network.shape, 12) >= options.max_weight


def choose_bits(validated: ValidatedRun) -> int:
    """8 activation bits, which are faster, unless the folds' own networks do better with 12.

    Both widths are tried on the same networks, so chance plays little part, and even a small gain in values is real.
    """
    fine, coarse = (validated.errors_with_bits(bits).reported for bits in (12, 8))
    if validated.run.data.classifies:
        return 12 if measurably_less(fine, coarse, are_error_rates=True) else 8
    gains = coarse - fine
    return 12 if gains.mean() > max(_WORTH_12_BITS * coarse.mean(), standard_error(gains)) else 8
