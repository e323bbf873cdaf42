"""The anomaly score: how far a row lies from its cluster of normal rows. See docs/anomalies.md."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import with_config

from intnn import native
from intnn.errors import InputError
from intnn.model.arrays import INT32_MAX, INT32_MIN, Integers, one_each, whole_numbers
from intnn.model.ops.op import Op
from intnn.model.proof import Bounds, Range
from intnn.model.records import RECORD, StoredIntegers
from intnn.model.tensor import Tensor

_TERMS_AT_ONCE = 2**16  # This many stay in the cache.


@with_config(RECORD)
@dataclass(frozen=True, eq=False)
class ClusterDistance(Op):
    """Reads the input codes, and gives the threshold and the score, so that the greater is the verdict.

    A tree of cuts leads the row to one cluster. Each of that cluster's residuals is bias + (weights . codes >> shift),
    and the score is the cluster's offset plus their squares. It is at most the ceiling, which is also the score of any
    row with a code at either end of its range.
    """

    kind: ClassVar[str] = "cluster_distance"
    bits: ClassVar[int] = 12
    top: ClassVar[int] = 2**bits - 1
    shift: ClassVar[int] = 12
    max_weight: ClassVar[int] = 2**15 - 1  # A residual is no larger either, so its square is below the ceiling.
    max_terms: ClassVar[int] = 16  # This many products of a weight and a code cannot overflow.
    max_inputs: ClassVar[int] = 2**15  # A code's distance in bytes from the first then fits a halfword.
    ceiling: ClassVar[int] = 2**30

    # The cuts are numbered from 0, and the clusters after them. A row starts at number 0. A cut takes the second of its
    # two branches if weights . codes is above its limit.
    cut_inputs: StoredIntegers  # (cuts, terms)
    cut_weights: StoredIntegers
    limits: StoredIntegers
    branches: StoredIntegers
    # There is a residual for each of the last inputs. It reads that input first, and then others.
    residual_inputs: StoredIntegers  # (residuals, terms)
    weights: StoredIntegers  # (clusters, residuals, terms)
    biases: StoredIntegers
    offsets: StoredIntegers
    threshold: int

    def __post_init__(self) -> None:
        weights = whole_numbers(self.weights, -self.max_weight, self.max_weight, "weights")
        if weights.ndim != 3 or not weights.size:
            raise InputError("its weights have the shape (clusters, residuals, terms)")
        object.__setattr__(self, "weights", weights)
        cut_terms = np.size(self.cut_inputs) // max(self.cuts, 1)
        if max(cut_terms, weights.shape[2]) > self.max_terms or (self.cuts and not cut_terms):
            raise InputError(f"a cut or a residual reads 1 to {self.max_terms} inputs")
        for name, shape, low, high in (
            ("cut_inputs", (self.cuts, cut_terms), 0, self.max_inputs - 1),
            ("cut_weights", (self.cuts, cut_terms), -self.max_weight, self.max_weight),
            ("limits", (self.cuts,), INT32_MIN, INT32_MAX),
            ("branches", (self.cuts, 2), 1, 2 * self.cuts),
            ("residual_inputs", weights.shape[1:], 0, self.max_inputs - 1),
            ("biases", weights.shape[:2], -self.max_weight, self.max_weight),
            ("offsets", weights.shape[:1], 0, self.ceiling - 1),
        ):
            values = one_each(np.ravel(getattr(self, name)), int(np.prod(shape)), name).reshape(shape)
            object.__setattr__(self, name, whole_numbers(values, low, high, name))
        if (self.branches <= np.arange(self.cuts)[:, None]).any():
            raise InputError("a branch leads to a later cut or to a cluster")
        if not 0 <= self.threshold < self.ceiling:
            raise InputError(f"a threshold is from 0 to {self.ceiling - 1}, not {self.threshold}")

    @property
    def clusters(self) -> int:
        return len(self.weights)

    @property
    def cuts(self) -> int:
        return self.clusters - 1

    @cached_property
    def depths(self) -> Integers:
        """For each cluster, the most cuts that a row passes on its way there."""
        depths = np.zeros(self.cuts + self.clusters, np.int64)
        for cut, ends in enumerate(self.branches):
            depths[ends] = np.maximum(depths[ends], depths[cut] + 1)
        return depths[self.cuts :]

    @property
    def weight_count(self) -> int:
        return self.weights.size + self.cut_weights.size

    def multiply_adds(self, output: Tensor) -> int:
        return int(self.depths.max() * self.cut_inputs.shape[1]) + self.residual_inputs.size + len(self.residual_inputs)

    @property
    def constant_bytes(self) -> int:
        halfwords = self.weight_count + self.cut_inputs.size + self.residual_inputs.size + self.biases.size
        return 2 * halfwords + 4 * (self.limits.size + self.branches.size + self.offsets.size)

    def output(self, *inputs: Tensor) -> Tensor:
        if len(inputs) != 1 or len(inputs[0].shape) != 1 or inputs[0].dtype != "uint16":
            raise InputError(f"it takes one row of {self.bits}-bit codes")
        width, own = inputs[0].size, self.residual_inputs[:, 0]
        if max(self.residual_inputs.max(), self.cut_inputs.max(initial=0)) >= width:
            raise InputError(f"it reads past the {width} inputs that come to it")
        if not np.array_equal(own, np.arange(width - len(own), width)):
            raise InputError("its residuals start with each of the last inputs in turn")
        return Tensor((2,), "int32")

    def run(self, *codes: NDArray[Any]) -> Integers:
        (rows,) = codes
        parts = np.array_split(rows, 1 + len(rows) * self.residual_inputs.size // _TERMS_AT_ONCE)
        scores = np.minimum(np.concatenate([self._distances(part) for part in parts]), self.ceiling)
        scores[((rows == 0) | (rows == self.top)).any(axis=1)] = self.ceiling
        return np.column_stack([np.full(len(scores), self.threshold), scores])

    @classmethod
    def native(cls, ops: Sequence[Self]) -> Callable[..., NDArray[Any]]:
        (op,), module = ops, native.load("inference")
        cuts = op.cut_inputs, op.cut_weights, op.limits, op.branches
        tables = [table.astype(np.int32) for table in (*cuts, op.residual_inputs, op.weights, op.biases, op.offsets)]

        def run(codes: NDArray[np.uint16]) -> NDArray[np.int32]:
            outputs = np.full((len(codes), 2), op.threshold, np.int32)
            module.cluster_scores(codes, *tables, cls.shift, cls.top, cls.ceiling, outputs[:, 1])
            return outputs

        return run

    def _clusters_of(self, rows: NDArray[Any]) -> Integers:
        places = np.zeros(len(rows), np.int64)
        while len(moving := np.flatnonzero(places < self.cuts)):
            cuts = places[moving]
            sums = np.einsum("rt,rt->r", rows[moving[:, None], self.cut_inputs[cuts]], self.cut_weights[cuts])
            places[moving] = self.branches[cuts, (sums > self.limits[cuts]).astype(np.intp)]
        return places - self.cuts

    def _distances(self, rows: NDArray[Any]) -> Integers:
        clusters = self._clusters_of(rows)
        sums = np.einsum("rit,rit->ri", rows[:, self.residual_inputs], self.weights[clusters])
        residuals = self.biases[clusters] + (sums >> self.shift)
        return np.asarray(self.offsets[clusters] + np.einsum("ri,ri->r", residuals, residuals))

    def bounds(self, *inputs: Range) -> Bounds:
        (codes,) = inputs
        if codes.low.min() < 0 or codes.high.max() > self.top:
            raise InputError(f"it takes codes of at most {self.bits} bits")
        for extreme in np.minimum, np.maximum:
            sums = extreme(self.weights, 0).sum(axis=2) * self.top
            if abs(self.biases + (sums >> self.shift)).max() > self.max_weight:
                raise InputError(f"a residual could pass {self.max_weight}, and its square could then overflow")
        return Bounds(Range(np.array([self.threshold, 0]), np.array([self.threshold, self.ceiling])))
