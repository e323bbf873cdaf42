"""The self-test's vectors for an imported network, which it draws for itself since they are too large to store."""

from functools import reduce
from itertools import accumulate

import numpy as np

from intnn.codegen.formats.random_numbers import INCREMENT, MULTIPLIER, step
from intnn.model.model import Model

_PALETTE_BITS = 5
_FEWEST_VECTORS, _MOST_VECTORS, _MULTIPLY_ADDS = 2, 12, 2_000_000  # A board may run the self-test at each start.


def drawn_vectors(model: Model) -> dict[str, object]:
    """The values for formats/selftest_tensors.c.j2, which does the same sums in C."""
    count = int(np.clip(_MULTIPLY_ADDS // model.multiply_adds, _FEWEST_VECTORS, _MOST_VECTORS))
    palette = np.linspace(model.scaling.minimums[0], model.scaling.maximums[0], 2**_PALETTE_BITS, dtype=np.float32)
    codes = model.quantize(np.repeat(palette[:, None], model.shape[0], axis=1))[:, 0]
    states = np.fromiter(accumulate([INCREMENT] * (count * model.shape[0]), step), np.int64)
    outputs = model.reference_outputs(codes[states >> (32 - _PALETTE_BITS)].reshape(count, -1))
    return {
        "palette": codes.astype(np.int64) if model.takes_codes else palette,
        "hashes": [reduce(step, row, 0) for row in outputs.tolist()],
        "classes": outputs.argmax(axis=1),
        "multiplier": MULTIPLIER,
        "increment": INCREMENT,
        "dropped_bits": 32 - _PALETTE_BITS,
    }
