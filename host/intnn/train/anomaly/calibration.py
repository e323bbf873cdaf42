"""The threshold that gives a share of false alarms, from the scores of unseen normal rows."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from intnn.model.arrays import Reals
from intnn.model.ops.cluster_distance import ClusterDistance

_DEVIATIONS_OF_19_IN_20 = 1.645


@dataclass(frozen=True)
class AlarmCalibration:
    """How a threshold was set."""

    threshold: int
    false_alarms: float  # This is the share that was asked for.
    rows: int
    alarms: int  # This many of those rows lie above the threshold.
    within_states: bool = False  # If set, they were scored by detectors that had seen other parts of their groups.

    @property
    def rows_needed(self) -> int:
        return math.ceil(round(1 / self.false_alarms, 6)) - 1

    @property
    def likely_most(self) -> float:
        """A share of false alarms that 19 in 20 thresholds set on so many rows stay under.

        The share above the kth highest score is nearly a gamma variable, whose cube root is nearly normal.
        """
        rank = self.alarms + 1
        root = 1 - 1 / (9 * rank) + _DEVIATIONS_OF_19_IN_20 / (3 * math.sqrt(rank))
        return min(rank * root**3 / (self.rows + 1), 1)

    @property
    def warnings(self) -> Iterator[str]:
        asked = f"{100 * self.false_alarms:g}% of false alarms"
        if self.within_states:
            yield (
                "some file or stretch of time is unlike all the others, so each is taken as a state of its own; "
                "the threshold does not allow for how a state varies from run to run, unless you record it again"
            )
        if self.rows < self.rows_needed:
            yield (
                f"{self.rows:,} rows are too few to set a threshold for {asked}, which takes {self.rows_needed:,}; "
                f"expect about {1 / (self.rows + 1):.1%}, and by chance up to {self.likely_most:.1%}"
            )
        if self.alarms > self.false_alarms * (self.rows + 1):
            yield (
                f"{self.alarms:,} of the {self.rows:,} rows have a reading far from all the others, and so are "
                f"anomalies at any threshold; that is more than {asked}; see --missing"
            )

    def as_json(self) -> dict[str, Any]:
        return {"threshold": self.threshold, "false_alarms": self.false_alarms, "rows": self.rows}


def calibrate(scores: Reals, false_alarms: float) -> AlarmCalibration:
    """A new row is as likely to fall in any gap between n sorted scores, so k / (n + 1) lie above the kth highest."""
    rank = math.ceil(round((1 - false_alarms) * (len(scores) + 1), 6))
    in_range = np.sort(scores[np.isfinite(scores)])[:rank]
    threshold = int(np.clip(np.ceil(in_range.max(initial=0)), 0, ClusterDistance.ceiling - 1))
    return AlarmCalibration(threshold, false_alarms, len(scores), int((scores > threshold).sum()))
