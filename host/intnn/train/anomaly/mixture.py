"""Normal rows as a Gaussian for each cluster, in the integers that the device works with."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from intnn.data.dataset import Indexes
from intnn.model.arrays import Integers, Reals
from intnn.model.ops.cluster_distance import ClusterDistance
from intnn.train.anomaly.neighbours import best_neighbours
from intnn.train.anomaly.tree import ClusterTree

_STEPS_PER_DEVIATION = 8
POINTS_PER_VARIANCE = _STEPS_PER_DEVIATION**2  # A residual of one deviation adds this much to the score.
_UNIT = 1 << ClusterDistance.shift
# A cluster's own covariances are blended with those of all clusters, as if by this many more rows.
_PRIOR_ROWS, _PRIOR_ROWS_PER_NEIGHBOUR = 2, 0.5
# Past this many rows for each term that blend fades fast, since even a trace of it would hide a tight correlation.
_AMPLE_ROWS_PER_TERM, _FADING_POWER = 16, 3
_REACH = 0.99 * ClusterDistance.max_weight  # This leaves room for rounding.


@dataclass(frozen=True, eq=False)
class Mixture:
    op: ClusterDistance
    # A score plus this is POINTS_PER_VARIANCE times minus twice the log of the codes' density, but for a constant.
    # So the scores of two mixtures can be compared.
    base: float


@dataclass(frozen=True, eq=False)
class MixtureInputs:
    """What is known of the inputs that are compared, which are the last ones. Both arrays are in codes."""

    spreads: Reals
    least_deviations: Reals

    def tree(self, codes: Integers, clusters: int) -> ClusterTree:
        return ClusterTree.grown(codes[:, -len(self.spreads) :], self.spreads, clusters)

    def fit(self, codes: Integers, tree: ClusterTree, neighbour_counts: Sequence[int]) -> Iterator[Mixture]:
        """A mixture for each count, on the rows that the tree was grown on."""
        first, labels, floors = codes.shape[1] - len(self.spreads), tree.labels, self.least_deviations**2
        sizes = np.bincount(labels)
        members = [codes[labels == cluster, first:] for cluster in range(len(sizes))]
        centres = np.array([rows.mean(axis=0) for rows in members])
        deviations, freedom = codes[:, first:] - centres[labels], max(len(codes) - len(sizes), 1)
        inputs = np.arange(len(floors))[:, None]
        if most := max(neighbour_counts):
            inputs = best_neighbours(deviations.T @ deviations / freedom + np.diag(floors), most)
        scatters = np.array([_scatters(rows - centre, inputs) for rows, centre in zip(members, centres, strict=True)])
        pooled, rows_each = scatters.sum(axis=0) / freedom, sizes[:, None, None, None]
        for count in neighbour_counts:
            terms, fading = slice(count + 1), np.minimum(_AMPLE_ROWS_PER_TERM * (count + 1) / rows_each, 1)
            priors = (_PRIOR_ROWS + _PRIOR_ROWS_PER_NEIGHBOUR * count) * fading**_FADING_POWER
            blended = (scatters + priors * pooled)[..., terms, terms] / (rows_each + priors - 1)
            weights = _residual_weights(blended, inputs[:, terms], floors)
            yield _in_integers(tree, inputs[:, terms] + first, weights, centres[:, inputs[:, terms]], sizes)


def _scatters(deviations: Reals, inputs: Indexes) -> Reals:
    """For each residual, the sums of products of its inputs."""
    gathered = np.ascontiguousarray(deviations.T)[inputs]
    return np.asarray(gathered @ gathered.swapaxes(1, 2))


def _residual_weights(covariances: Reals, inputs: Indexes, floors: Reals) -> Reals:
    """They take from an input what its neighbours predict, and give the rest a deviation of 1."""
    identity = np.eye(inputs.shape[1])
    is_used = (inputs < inputs[:, :1]) | (identity[0] > 0)
    kept = covariances * (is_used[:, :, None] & is_used[:, None, :]) + floors[inputs, None] * identity
    precisions = np.linalg.solve(kept, identity[:, :1])[..., 0]
    return np.asarray(precisions / np.sqrt(precisions[..., :1]))


def _in_integers(tree: ClusterTree, inputs: Indexes, weights: Reals, centres: Reals, sizes: Integers) -> Mixture:
    """A residual that could overflow is made less sensitive, as if its cluster were wider."""
    steps = _STEPS_PER_DEVIATION * weights
    furthest = (abs(steps) * np.maximum(centres, ClusterDistance.top - centres)).sum(axis=2)
    excess = np.maximum(furthest, _UNIT * abs(steps).max(axis=2)) / _REACH
    whole = np.rint(_UNIT * steps / np.maximum(excess, 1)[..., None])
    biases = np.rint(0.5 - (whole * centres).sum(axis=2) / _UNIT)  # The half makes the shift round to the nearest.
    offsets = -2 * POINTS_PER_VARIANCE * (np.log(whole[..., 0]).sum(axis=1) + np.log(sizes / sizes.sum()))
    op = ClusterDistance(
        cut_inputs=np.array([cut.inputs for cut in tree.cuts]) + inputs[0, 0],
        cut_weights=np.array([cut.weights for cut in tree.cuts]),
        limits=np.array([cut.limit for cut in tree.cuts]),
        branches=tree.branches,
        residual_inputs=inputs,
        weights=whole,
        biases=biases,
        offsets=np.rint(offsets - offsets.min()),
        threshold=0,
    )
    return Mixture(op, float(offsets.min()))
