"""What a model's parts must have in common. A model checks this when it is made, and so when it is loaded."""

from typing import TYPE_CHECKING

import numpy as np

from intnn.errors import InputError
from intnn.model.guard import NO_OUTPUT
from intnn.model.limits import check_depth, check_size, check_weights, check_work
from intnn.model.ops.cluster_distance import ClusterDistance
from intnn.model.ops.dense import Dense
from intnn.model.scaling import InputScaling
from intnn.schema import VERDICTS

if TYPE_CHECKING:
    from intnn.model.structure import ModelStructure


def check_network(model: "ModelStructure") -> None:
    if model.is_dense:
        check_depth(len(model.nodes))
        check_size(model.shape, model.weight_count)
    check_weights(model.weight_count)
    check_work(sum(model.shape), model.multiply_adds)
    if model.schema.input_count != model.shape[0]:
        raise InputError(f"{model.schema.input_count} inputs are named, but {model.shape[0]} are scaled")
    if model.front_end and (features := len(model.front_end.feature_names)) != model.shape[0]:
        raise InputError(f"the front end gives {features} features, but the network takes {model.shape[0]}")
    if len({node.op.bits for node in model.nodes if isinstance(node.op, Dense)}) > 1:
        raise InputError("all of a model's dense layers have the same activation bits")


def check_outputs(model: "ModelStructure") -> None:
    if model.schema.output_count != model.shape[-1]:
        raise InputError(f"{model.schema.output_count} outputs are named, but the last layer has {model.shape[-1]}")
    if (model.units <= 0).any():
        raise InputError("output units must be above 0")
    labels = model.schema.labels
    if labels and (np.ptp(model.units) or np.ptp(model.offsets)):
        raise InputError("classes share one output unit and one offset")
    if labels and (len(set(labels)) < len(labels) or len(model.schema.targets) != 1):
        raise InputError("a classifier has one target column, and no label twice")
    curved, has_targets = [curve.output for curve in model.target_curves], model.is_dense and not labels
    if curved != sorted(set(curved).intersection(range(model.shape[-1] if has_targets else 0))):
        raise InputError("target curves belong to a dense regression's outputs in order, with at most one to each")


def check_anomalies(model: "ModelStructure") -> None:
    detects = [type(node.op) for node in model.nodes] == [ClusterDistance] and model.schema.labels == VERDICTS
    if model.schema.anomalies and not (detects and isinstance(model.scaling, InputScaling)):
        raise InputError("an anomaly detector is one cluster_distance op, and its labels are normal and anomaly")
    can_be_guarded = model.schema.task == "classification" and model.is_dense
    if model.guard_model and not (can_be_guarded and model.bounds[-1].outputs.low.min() > NO_OUTPUT):
        raise InputError("only a classifier of dense layers can have a guard")
