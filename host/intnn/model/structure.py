"""What a model is made of: its parts, the checks on them, and the measures that follow from them."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from intnn.errors import InputError
from intnn.model import consistency
from intnn.model.affine import AffineScaling
from intnn.model.arrays import Reals, one_each
from intnn.model.description import describe
from intnn.model.graph import Node, ends_in_softmax, prove, tensors_of
from intnn.model.guard import Guard
from intnn.model.limits import check_op_count
from intnn.model.ops.cluster_distance import ClusterDistance
from intnn.model.ops.dense import Dense
from intnn.model.proof import Bounds
from intnn.model.scaling import InputScaling
from intnn.model.target_curve import TargetCurve
from intnn.model.tensor import Tensor
from intnn.schema import Label, Schema, TrainingRecord
from intnn.signal.front_end import FrontEnd


@dataclass(frozen=True, eq=False, repr=False)
class ModelStructure:
    """An integer network that cannot overflow. Output `raw` stands for `raw * unit + offset`: a logit, or a target."""

    schema: Schema
    scaling: InputScaling | AffineScaling  # An imported int8 network has the second kind.
    nodes: tuple[Node, ...]
    units: Reals
    offsets: Reals
    training_table: TrainingRecord | None = None
    front_end: FrontEnd | None = None  # If there is one, its features are the readings that the rest takes.
    guard: Guard | None = None
    target_curves: tuple[TargetCurve, ...] = ()  # These outputs are logarithms, which are expanded first.
    tensors: tuple[Tensor, ...] = field(init=False)  # These are the input codes, and then each node's output.
    bounds: tuple[Bounds, ...] = field(init=False)  # There is one for each node.

    def __post_init__(self) -> None:
        object.__setattr__(self, "schema", replace(self.schema, guarded=bool(self.guard)))
        check_op_count(len(self.nodes))
        *inner, last = tensors_of(self.nodes, self.scaling.tensor)
        if isinstance(self.scaling, InputScaling):
            last = replace(last, dtype="int32")  # The caller gets these even where an activation would fit in less.
        object.__setattr__(self, "tensors", (*inner, last))
        consistency.check_network(self)
        for name in ("units", "offsets"):
            values = one_each(getattr(self, name), self.shape[-1], f"output {name}").astype(np.float64)
            values.flags.writeable = False
            object.__setattr__(self, name, values)
        consistency.check_outputs(self)
        object.__setattr__(self, "bounds", prove(self.nodes, self.scaling.code_range))
        consistency.check_anomalies(self)

    @cached_property
    def guard_model(self) -> Self | None:
        """The guard as an anomaly detector of its own, which takes the same readings."""
        return type(self)(self.schema.for_anomalies(), *self.guard, np.ones(2), np.zeros(2)) if self.guard else None

    @property
    def answers(self) -> tuple[Label, ...]:
        """The labels, and after them `unknown` if there is a guard."""
        return self.schema.answers

    @property
    def threshold(self) -> int | None:
        """A score above this is an anomaly."""
        last = (self.guard or self).nodes[-1].op
        return last.threshold if isinstance(last, ClusterDistance) else None

    @cached_property
    def shape(self) -> tuple[int, ...]:
        """The number of inputs, and then the number of outputs of each node."""
        return tuple(tensor.size for tensor in self.tensors)

    @property
    def weight_count(self) -> int:
        return sum(node.op.weight_count for node in self.nodes)

    @property
    def multiply_adds(self) -> int:
        return sum(node.op.multiply_adds(output) for node, output in zip(self.nodes, self.tensors[1:], strict=True))

    @cached_property
    def output_quantization(self) -> tuple[float, int] | None:
        """For an imported int8 network: the scale and the zero point that all its raw outputs share."""
        if not isinstance(self.scaling, AffineScaling) or np.ptp(self.units) or np.ptp(self.offsets):
            return None
        zero_point = round(-self.offsets[0] / self.units[0], 0)
        return (float(self.units[0]), int(zero_point)) if -zero_point * self.units[0] == self.offsets[0] else None

    @property
    def takes_codes(self) -> bool:
        """Whether its file's own input was integers, so that firmware is taken to hand over codes and not readings."""
        return isinstance(self.scaling, AffineScaling) and not self.scaling.takes_floats

    @property
    def gives_probabilities(self) -> bool:
        """Whether the network ends in its own softmax, so that its outputs are probabilities and not logits."""
        return ends_in_softmax(self.nodes)

    @property
    def is_dense(self) -> bool:
        """Whether the network is a plain chain of dense layers."""
        return all(isinstance(node.op, Dense) for node in self.nodes)

    @property
    def layers(self) -> tuple[Dense, ...]:
        """The network as a chain of dense layers, for work that can take nothing else."""
        if not self.is_dense:
            raise InputError(f"this needs a network of dense layers alone, and the model is {self}")
        return tuple(node.op for node in self.nodes if isinstance(node.op, Dense))

    @property
    def activation_bits(self) -> int:
        return self.layers[0].bits

    @property
    def max_weight(self) -> int:
        return max(int(abs(layer.weights).max()) for layer in self.layers)

    def __str__(self) -> str:
        return describe(self)
