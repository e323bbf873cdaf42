"""What the tests of the readers of recordings share."""

import numpy as np

from intnn.data.recordings.reading import read_recordings
from intnn.data.recordings.roles import ColumnChoices
from tests.recordings import take


def read(paths="t.csv", **choices):
    return read_recordings(paths, ColumnChoices(**choices))


def read_frame(frame, **choices):
    frame.to_csv("t.csv", index=False)
    return read(**choices)


def labels_of(recordings):
    return [recordings.schema.labels[index] for index in recordings.targets[recordings.bounds[:-1]]]


def timed(times, name="millis"):
    return take("wave", len(times)).assign(label=np.arange(len(times)) // 50 % 2, **{name: times})
