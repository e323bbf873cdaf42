"""How far past the calibration rows a tensor's values may go on new rows. The fewer the rows, the further that is."""

import math
from dataclasses import dataclass

import numpy as np

from intnn.importing.calibrated.evaluation import Values

_ROOMS = np.arange(1, 25) / 2  # A range may pass the rows' extreme by these multiples of the tail's length.


@dataclass(frozen=True)
class Tail:
    """The values past the greatest that was seen, whose number is taken to fall off exponentially."""

    start: float = 0
    length: float = 0  # This is their mean distance from the start.
    count: float = 0  # As many new rows as there were calibration rows would hold about this many of them.

    @classmethod
    def of(cls, peaks: Values, values: Values, counts: Values, limit: float) -> "Tail":
        """`peaks` has each row's greatest value, and `counts` says how often all the rows hold each of `values`.

        Rows that stop at one bound, as pixels do at 255, show a tail of no length. Nothing past `limit` matters.
        """
        *highest, threshold = np.sort(peaks)[::-1][: 1 + 2 * math.isqrt(len(peaks))].tolist()
        if not highest or highest[0] >= limit:
            return cls()
        # One new row in as many as these passes all of them, and a loud row does so with many values at once.
        per_row = max(float(counts[values > threshold].sum()) / len(highest), 1)
        return cls(highest[0], float(np.mean(highest)) - threshold, per_row)

    def ends(self, limit: float) -> list[float]:
        """The ends of ranges that leave it some room."""
        return np.minimum(self.start + self.length * _ROOMS, limit).tolist() if self.length else []

    def clipping_error(self, end: float) -> float:
        """The sum of the squared errors that a range with this end would give its values."""
        if not self.length:
            return 0
        short = max(self.start - end, 0)
        beyond = self.count * math.exp(min(self.start - end, 0) / self.length)
        return beyond * ((short + self.length) ** 2 + self.length**2)
