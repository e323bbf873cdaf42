"""Dividing normal rows into clusters by a tree of cuts, so that the device finds a row's cluster in a few steps."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from intnn.data.dataset import Indexes
from intnn.model.arrays import Integers, Reals
from intnn.model.ops.cluster_distance import ClusterDistance

MOST_INPUTS_OF_A_CUT = ClusterDistance.max_terms  # Cuts that read every input make hardly better clusters.
_FEWEST_ROWS_CUT = 4
_POWER_STEPS, _MOST_MOVES = 6, 8
_RIDGE = 1e-3  # This share of the inputs' mean variance keeps a cut's weights small where its inputs are alike.


class _TreeCut(NamedTuple):
    inputs: Indexes
    weights: Integers
    limit: int
    kept: Indexes
    moved: Indexes  # These rows are above the limit, and form a new cluster.
    gain: float  # The rows' sum of squared distances from their centres falls by this much.


@dataclass(frozen=True, eq=False)
class ClusterTree:
    """Cut n takes cluster n + 1 out of an earlier one. The best cuts come first, so the first few make a good tree."""

    cuts: list[_TreeCut]
    parents: list[int]  # Each cut divides this cluster.
    rows: int

    @classmethod
    def grown(cls, codes: Integers, spreads: Reals, clusters: int) -> Self:
        """Bisecting k-means, in which each input counts in its spreads. It stops early if nothing is left to divide."""
        offers = [_best_cut(codes, spreads, np.arange(len(codes))) if clusters > 1 else None]
        cuts, parents = [], []
        while len(offers) < clusters:
            parent = int(np.argmax([offer.gain if offer else -1 for offer in offers]))
            if not (cut := offers[parent]):
                break
            cuts.append(cut)
            parents.append(parent)
            offers[parent] = _best_cut(codes, spreads, cut.kept)
            offers.append(_best_cut(codes, spreads, cut.moved))
        return cls(cuts, parents, len(codes))

    def pruned(self, clusters: int) -> "ClusterTree":
        return ClusterTree(self.cuts[: clusters - 1], self.parents[: clusters - 1], self.rows)

    @property
    def labels(self) -> Indexes:
        """The cluster of each row that it was grown on."""
        labels = np.zeros(self.rows, np.intp)
        for cluster, cut in enumerate(self.cuts, 1):
            labels[cut.moved] = cluster
        return labels

    @property
    def branches(self) -> Integers:
        """As ClusterDistance numbers them. Each side of a cut leads to the next cut that divides it, if any does."""
        count = len(self.cuts)
        branches, ahead = np.zeros((count, 2), np.int64), count + np.arange(count + 1)
        for cut, parent in reversed(list(enumerate(self.parents))):
            branches[cut] = ahead[[parent, cut + 1]]
            ahead[parent] = cut
        return branches


def _best_cut(codes: Integers, spreads: Reals, rows: Indexes) -> _TreeCut | None:
    """Two-means from the rows' principal axis, with a boundary that reads only the inputs that differ most."""
    if len(rows) < _FEWEST_ROWS_CUT:
        return None
    own = codes[rows]
    centre = own.mean(axis=0)
    points = (own - centre) / spreads
    above, cut = _along_principal_axis(points) > 0, None
    for _ in range(_MOST_MOVES):
        if not 0 < (share := np.count_nonzero(above) / len(rows)) < 1:
            break
        gap = above @ points / (len(rows) * share * (1 - share))  # This leads from one side's mean to the other's.
        inputs, direction = _with_few_inputs(points, gap)
        in_codes = direction / spreads[inputs]
        weights = np.rint(ClusterDistance.max_weight * in_codes / abs(in_codes).max()).astype(np.int64)
        midway = centre + (0.5 - share) * gap * spreads
        limit = int(weights @ midway[inputs])
        before, above = above, own[:, inputs] @ weights > limit
        if 0 < np.count_nonzero(above) < len(rows):
            gain = float(len(rows) * share * (1 - share) * gap @ gap)
            cut = _TreeCut(inputs, weights, limit, rows[~above], rows[above], gain)
        if not np.count_nonzero(before != above):
            break
    return cut


def _along_principal_axis(points: Reals) -> Reals:
    """By power iteration, which stays quick however many inputs there are."""
    positions = points @ points[np.einsum("ri,ri->r", points, points).argmax()]
    for _ in range(_POWER_STEPS):
        positions = points @ (positions @ points) / (math.sqrt(positions @ positions) or 1)
    return positions


def _with_few_inputs(points: Reals, direction: Reals) -> tuple[Indexes, Reals]:
    """Some inputs, and the weights with which they come nearest to `points @ direction`."""
    if len(direction) <= MOST_INPUTS_OF_A_CUT:
        return np.arange(len(direction)), direction
    inputs = np.sort(np.argsort(-abs(direction), kind="stable")[:MOST_INPUTS_OF_A_CUT])
    few = points[:, inputs]
    products = few.T @ few
    products.flat[:: len(inputs) + 1] += _RIDGE * products.trace() / len(inputs)
    return inputs, np.asarray(np.linalg.solve(products, few.T @ (points @ direction)))
