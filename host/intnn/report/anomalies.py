"""What is particular to an anomaly detector, and to a classifier's guard."""

from intnn.model.model import Model
from intnn.report.blocks import TextBlock
from intnn.train.assessment import Assessment


def threshold_block(model: Model, assessment: Assessment) -> TextBlock:
    calibration, rows = assessment.calibration, "windows" if model.front_end else "rows"
    assert calibration
    answer = "unknown" if model.guard else "an anomaly"
    likely_most = float(f"{100 * calibration.likely_most:.2g}")  # The format alone would show 100 as 1e+02.
    return TextBlock(
        [
            f"A score above {calibration.threshold:,} is {answer}. That is set for "
            f"{100 * calibration.false_alarms:g}% of false alarms, on {calibration.rows:,} {rows} that were each "
            f"scored unseen. Chance alone may make it {likely_most:g}%, and drift more.",
            "A threshold holds only in the conditions that set it. Another load, machine or mounting can make most "
            "normal input an alarm.",
        ]
    )
