"""What the self-test of a model with a front end pushes, and what it must get."""

import numpy as np

from intnn.codegen.formats.random_numbers import INCREMENT, MULTIPLIER, step
from intnn.model.model import Model
from intnn.model.vectors import as_whole_numbers, spread
from intnn.signal.examples import made_up_recording
from intnn.signal.front_end import FrontEnd

_SAMPLES = 8  # A whole window would not fit in flash, so the self-test draws from this many samples.


def stream_vectors(model: Model, front_end: FrontEnd) -> dict[str, object]:
    """The second of two overlapping windows checks what they share."""
    recording = made_up_recording(front_end, 1)
    floats = np.resize(recording[spread(len(recording), _SAMPLES)], (_SAMPLES, recording.shape[1]))
    state, drawn = 0, []
    for _ in range(front_end.window + front_end.hop * front_end.overlaps):
        state = step(state)
        drawn.append(state * _SAMPLES >> 32)
    golden = {}
    for kind, samples in ("floats", floats), ("integers", as_whole_numbers(floats)):
        features = front_end.features(samples[drawn])[-1:]
        outputs = model.reference_raw_outputs(features)
        checksum = int((features[0] * np.arange(1, 2 * features.size, 2, dtype=np.int64)).sum() % 2**32)
        golden[kind] = {"samples": samples, "checksum": checksum, "outputs": outputs}
    generator = {"multiplier": MULTIPLIER, "increment": INCREMENT, "shift": 33 - _SAMPLES.bit_length()}
    return {"golden_stream": golden, "pushes": len(drawn), "generator": generator, "example_sample": floats[0]}
