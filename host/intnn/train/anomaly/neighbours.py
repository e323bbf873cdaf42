"""Choosing each input's neighbours: the few earlier inputs from which it is best predicted.

Predicting each input from all the earlier ones would be a full Gaussian. A few give most of that for far less work,
which is known as Vecchia's approximation.
"""

import numpy as np

from intnn.data.dataset import Indexes
from intnn.model.arrays import Reals


def best_neighbours(covariance: Reals, count: int) -> Indexes:
    """For each input, its own index and then its neighbours', the most useful first, by forward selection.

    The first inputs have too few before them, and repeat their own index.
    """
    own = np.arange(len(covariance))
    chosen, is_free = [own], np.tri(len(own), k=-1, dtype=bool)
    # Row i of each is for what input i's neighbours so far leave unexplained, of it and of every other input.
    covariances, variances = covariance.copy(), np.tile(covariance.diagonal(), (len(own), 1))
    explained: list[Reals] = []
    for _ in range(count):
        gains = np.divide(covariances**2, variances, out=np.full_like(variances, -1), where=is_free)
        best, has_any = gains.argmax(axis=1), is_free.any(axis=1)
        chosen.append(np.where(has_any, best, own))
        is_free[own, best] = False
        news = covariance[best] - sum(part * part[own, best, None] for part in explained)
        explained.append(part := news / np.sqrt(np.where(has_any, news[own, best], np.inf))[:, None])
        covariances -= part * part[own, own, None]
        variances -= part**2
    return np.column_stack(chosen)
