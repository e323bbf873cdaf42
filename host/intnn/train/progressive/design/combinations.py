"""Finding the sums of inputs, with small whole weights, in which what the inputs have in common cancels.

It reads only the inputs' correlations, so it cannot learn the targets of rows that are later validated on. Inputs are
standardised here. Each has a worth, which a weight of 1 stands for, and which its scaling will give it. Worths are real
numbers, so a sum over inputs that no other sum has tied together is exact with weights of 1 and -1.
"""

from typing import NamedTuple

import numpy as np

from intnn.model.arrays import Integers, Reals

# What is left of an input, once others are taken from it, has between these shares of its variance. Above, training
# finds it unaided. Below, it is finer than the codes, or is only the rounding of a column that repeats others.
_MOST_VARIANCE_LEFT, _LEAST_VARIANCE_LEFT = 0.02, 1e-8
_MOST_TERMS = 16  # An input is fitted by at most this many others.
_ROWS_PER_TERM = 8  # With fewer rows, chance alone would make inputs cancel.
_SPARE_VARIANCE = 4  # Terms are left out while what remains is within this factor of the least. Training does the rest.
_MOST_WORTH_RATIO = 128  # An input with less of the codes than one in this many would be too coarse by itself.
_MOST_WEIGHT = 15  # Greater weights would add more of the codes' rounding than they cancel.
_MOST_TIED_SUMS = 16  # With more sums that cannot be exact, the inputs are taken for the channels of a spectrum.
_MOST_COMPONENTS = 16  # Each costs a neuron that reads every channel.
_ABOVE_THE_NOISE = 3  # A component counts if it has this many times the variance of the median one.
_TRIMMING_WORTHS = (1, 1, 1 / 4, 1, 1, 1 / 16)  # Some channels of a spectrum are worth less, to trim the sums finely.
_DAMPING = 0.01  # This keeps the weights that make up for a rounding from growing far past the limit.
_SCALES_TRIED = 10  # A search for whole weights starts from this many roundings.
_STANDARD_ERRORS = 4  # A factor this close to a power of ten is taken to be that,
_MOST_ERROR_TO_ROUND = 0.01  # if it is known to this share of itself.


class Combinations(NamedTuple):
    sums: dict[int, Integers]  # Each of these inputs gives way to the sum of all inputs with these weights.
    worths: Reals
    groups: Integers  # Only the ratios of the worths within a group matter.


class InputMoments(NamedTuple):
    correlations: Reals
    deviations: Reals  # These are in the inputs' own units.
    rows: int


def find_combinations(moments: InputMoments, max_weight: int) -> Combinations:
    correlations, count, limit = moments.correlations, len(moments.deviations), min(max_weight, _MOST_WEIGHT)
    fits = {index: fit for index in range(1, count) if (fit := _sparse_fit(correlations, index, moments.rows)).any()}
    found, tied = Combinations({}, np.ones(count), np.arange(count)), 0
    for index, fit in fits.items():
        tied += len(set(found.groups[fit != 0])) < int(np.count_nonzero(fit))
        if tied > _MOST_TIED_SUMS:
            return _faint_components(correlations, fits, limit)
        found = _with_sum(found, moments, index, fit, limit)
    return found


def _sparse_fit(correlations: Reals, index: int, rows: int) -> Reals:
    """The few earlier inputs that nearly make up this one, by forward selection, as coefficients. All 0 if none do."""
    known, fit = correlations[: index + 1, : index + 1], np.zeros(len(correlations))
    variances, shared, directions = known.diagonal().copy(), known[index].copy(), np.zeros((0, index + 1))
    chosen, left = [], []
    for terms in range(1, min(index, _MOST_TERMS, rows // _ROWS_PER_TERM) + 1):
        usable = variances[:index] > _LEAST_VARIANCE_LEFT
        if not usable.any() or variances[index] < _LEAST_VARIANCE_LEFT:
            break
        best = int(np.where(usable, shared[:index] ** 2 / np.where(usable, variances[:index], 1), -1).argmax())
        direction = (known[best] - directions[:, best] @ directions) / np.sqrt(variances[best])
        directions = np.vstack([directions, direction])
        variances, shared = variances - direction**2, shared - direction * direction[index]
        chosen.append(best)
        left.append(variances[index] * rows / (rows - 2 * terms))
    if left and _LEAST_VARIANCE_LEFT < min(left) < _MOST_VARIANCE_LEFT:
        enough = np.array(left) < min(_SPARE_VARIANCE * min(left), _MOST_VARIANCE_LEFT)
        chosen = chosen[: enough.argmax() + 1]
        fit[chosen] = np.linalg.solve(known[np.ix_(chosen, chosen)], known[chosen, index])
    return fit


def _with_sum(found: Combinations, moments: InputMoments, index: int, fit: Reals, limit: int) -> Combinations:
    """Takes a whole sum from each group that the fit reads, and joins the groups at the scales that cancel best."""
    correlations, groups = moments.correlations, np.unique(found.groups[fit != 0])
    members = found.groups == groups[:, None]
    parts = np.array([_whole_weights(correlations, fit * inside, found.worths * inside, limit) for inside in members])
    factors = _factors(moments, parts * found.worths, index)
    joined, worths = members.any(axis=0), found.worths.copy()
    worths[joined] *= (abs(factors) @ members)[joined]
    weights = -np.sign(factors).astype(np.int64) @ parts
    # Its own weight makes its worth like the others', so that none of them has to give up many codes.
    weights[index] = round(1 / max(np.median(worths[joined]), 1 / limit)) or 1
    worths[index], joined[index] = 1 / weights[index], True
    is_fine = worths[joined].max() <= _MOST_WORTH_RATIO * worths[joined].min()
    if not is_fine or (weights * worths) @ correlations @ (weights * worths) > _MOST_VARIANCE_LEFT:
        return found
    return Combinations(found.sums | {index: weights}, worths, np.where(joined, index, found.groups))


def _factors(moments: InputMoments, terms: Reals, index: int) -> Reals:
    """The least-squares fit of an input by these sums, but with the round factors that the rows cannot rule out.

    Inputs that cancel mostly share a unit. A fitted factor would then leave a trace of what they have in common.
    """
    covariances, shared = terms @ moments.correlations @ terms.T, terms @ moments.correlations[index]
    inverse = np.linalg.pinv(covariances)
    factors = inverse @ shared
    errors = np.sqrt(inverse.diagonal() * max(1 - factors @ shared, 0) / moments.rows)
    firsts = (terms != 0).argmax(axis=1)
    in_units = factors * terms[np.arange(len(terms)), firsts] * moments.deviations[index] / moments.deviations[firsts]
    rounded = factors * 10 ** np.rint(np.log10(abs(in_units))) / abs(in_units)
    is_round = (abs(rounded - factors) < _STANDARD_ERRORS * errors) & (errors < _MOST_ERROR_TO_ROUND * abs(factors))
    factors, free = np.where(is_round, rounded, 0), ~is_round
    factors[free] = np.linalg.pinv(covariances[np.ix_(free, free)]) @ (shared - covariances @ factors)[free]
    return factors


def _faint_components(correlations: Reals, fits: dict[int, Reals], limit: int) -> Combinations:
    """The principal components that are faint beside the first but stand out of the noise, each in place of an input.

    So many inputs have whole weights enough to come close to any component, and there are others left to show the rest.
    """
    count, inside = len(correlations), np.any(list(fits.values()), axis=0)
    inside[list(fits)] = True
    variances, components = np.linalg.eigh(correlations * np.outer(inside, inside))
    least = max(_ABOVE_THE_NOISE * np.median(variances[-inside.sum() :]), _LEAST_VARIANCE_LEFT)
    faint = components.T[(variances > least) & (variances < _MOST_VARIANCE_LEFT * variances[-1])][-_MOST_COMPONENTS:]
    places = np.array(list(fits))[np.linspace(0, len(fits) - 1, len(faint)).astype(int)]
    worths = np.resize(_TRIMMING_WORTHS, count)
    sums = [_whole_weights(correlations, component * inside, inside * worths, limit) for component in faint]
    groups = np.where(inside, inside.argmax(), np.arange(count))
    return Combinations(dict(zip(places.tolist(), sums, strict=True)), worths, groups)


def _whole_weights(correlations: Reals, wanted: Reals, worths: Reals, limit: int) -> Integers:
    """Weights for the inputs that have worths, whose sum is most correlated with that of the wanted coefficients."""
    if np.count_nonzero(wanted) == 1:
        return np.sign(wanted).astype(np.int64)
    used, weights = np.flatnonzero(worths), np.zeros(len(wanted), np.int64)
    covariances = correlations[np.ix_(used, used)] * np.outer(worths[used], worths[used])
    exact = wanted[used] / worths[used]
    # This also fixes the sign, which an eigenvector leaves open.
    exact *= worths[used].max() / wanted[abs(wanted).argmax()]
    starts = _rounded(covariances, np.geomspace(0.75, 3 * limit, _SCALES_TRIED)[:, None] * exact, limit)
    climbed = [_climb(covariances, exact, start, limit) for start in np.unique(starts, axis=0) if start.any()]
    weights[used] = min(climbed, key=lambda result: result[0])[1]
    return weights


def _rounded(covariances: Reals, exact: Reals, limit: int) -> Reals:
    """Rounds each row's weights from the coarsest to the finest, while the later ones make up for the earlier."""
    order = np.argsort(-covariances.diagonal(), kind="stable")
    damped = covariances[np.ix_(order, order)] + _DAMPING * covariances.diagonal().min() * np.eye(len(order))
    feedback, weights = np.linalg.cholesky(np.linalg.inv(damped)).T, exact[:, order]
    for place, row in enumerate(feedback):
        errors = np.rint(weights[:, place]).clip(-limit, limit) - weights[:, place]
        weights += np.outer(errors, row / row[place])
    return np.rint(weights[:, np.argsort(order)])


def _climb(covariances: Reals, exact: Reals, weights: Reals, limit: int) -> tuple[float, Reals]:
    """Moves one or two weights by 1 at a time, for as long as that cuts the unexplained share by a hundredth."""
    # A variance of minus infinity rules a pair of moves out.
    moves = np.vstack([np.zeros(len(weights)), np.eye(len(weights)), -np.eye(len(weights))])
    between, shared = moves @ covariances @ moves.T, covariances @ exact / np.sqrt(exact @ covariances @ exact)
    np.fill_diagonal(between[1:, 1:], -np.inf)  # No move is made twice.
    own = np.r_[0, np.tile(covariances.diagonal(), 2)]
    while True:
        pull = covariances @ weights
        left = float(1 - (weights @ shared) ** 2 / (weights @ pull))
        allowed = abs(weights + moves).max(axis=1) <= limit
        growth = np.where(allowed, own + 2 * moves @ pull + weights @ pull / 2, -np.inf)
        along = moves @ shared + weights @ shared / 2
        variances = growth[:, None] + growth + 2 * between
        explained = (along[:, None] + along) ** 2 / np.where(variances > _LEAST_VARIANCE_LEFT, variances, np.inf)
        if 1 - explained.max() >= 0.99 * left - _LEAST_VARIANCE_LEFT:
            return left, weights
        weights = weights + moves[list(np.unravel_index(explained.argmax(), explained.shape))].sum(axis=0)
