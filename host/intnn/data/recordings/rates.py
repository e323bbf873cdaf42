"""Whether sample rates agree, since one model takes one rate."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from intnn.errors import InputError

RATE_TOLERANCE = 1.2  # Rates that differ by more than this factor make one movement look like another.
SOUND_RATE_TOLERANCE = 1.01  # Pitch tells sounds apart, and 48 kHz is a semitone and a half from 44.1 kHz.


def hertz(rate: float) -> str:
    return f"{rate:.5g} Hz"


def agree(rates: NDArray[np.float64] | float, other: float, tolerance: float = RATE_TOLERANCE) -> NDArray[np.bool_]:
    return np.asarray(abs(np.log(rates / other)) <= np.log(tolerance))


def different_rates(first: tuple[str, str], second: tuple[str, str], how: str, advice: str = "") -> InputError:
    return InputError(
        f"recording {first[0]} is sampled at {first[1]} {how}, but {second[0]} at {second[1]}; "
        f"one model takes one rate, so record or resample them alike{advice}"
    )


def check_stated_rates(rates: Sequence[tuple[str, float]], tolerance: float = RATE_TOLERANCE) -> None:
    for name, rate in rates:
        first_name, first_rate = rates[0]
        if not agree(rate, first_rate, tolerance):
            raise different_rates((first_name, hertz(first_rate)), (name, hertz(rate)), "by its header")
