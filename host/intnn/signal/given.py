"""One recording as a Python caller gives it: an array or a data frame."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from intnn.errors import InputError


def samples_in(recording: Any, names: Sequence[str] = ()) -> NDArray[Any]:
    """As (samples, channels). If there are `names`, they pick a frame's columns. A flat array is one channel."""
    if names and hasattr(recording, "columns"):
        if absent := [name for name in names if name not in recording.columns]:
            raise InputError(f"the recording has no column {absent[0]!r}; the channels are {', '.join(names)}")
        recording = recording[list(names)]
    try:
        samples = np.asarray(recording, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"a recording holds only its channels, which are numbers: {error}") from error
    if samples.ndim not in (1, 2) or not samples.size:
        raise InputError(f"a recording has the shape (samples, channels), not {samples.shape}")
    if not np.isfinite(samples).all():
        raise InputError("a recording holds NaN or infinity; fill that gap, or part the recording there")
    return samples.reshape(len(samples), -1)
