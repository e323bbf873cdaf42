"""A whole network as users hold it: they make, load or save one, and get its answers to readings."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from intnn.errors import InputError
from intnn.file_kinds import MODEL
from intnn.model import file, reference
from intnn.model.activations import Activation
from intnn.model.affine import AffineScaling
from intnn.model.arrays import Reals, numbers, rows_of
from intnn.model.compiled import CompiledModel
from intnn.model.decimal_steps import DecimalSteps
from intnn.model.given_weights import scale_layers
from intnn.model.graph import chain
from intnn.model.guard import NO_OUTPUT
from intnn.model.limits import MAX_FILE_BYTES
from intnn.model.proof import Range
from intnn.model.scaling import Codes
from intnn.model.structure import ModelStructure
from intnn.model.target_curve import expanded
from intnn.schema import Schema
from intnn.signal.given import samples_in


@dataclass(frozen=True, eq=False, repr=False)
class Model(ModelStructure):
    """An integer network that cannot overflow, and that answers on the PC exactly as its C does on a device."""

    @classmethod
    def from_weights(
        cls,
        weights: Sequence[ArrayLike],
        biases: Sequence[ArrayLike],
        activations: Sequence[Activation],
        *,
        sample: ArrayLike,
        activation_bits: int = 12,
    ) -> "Model":
        """A regression model with these whole-number weights, each (outputs, inputs), used exactly as given.

        Biases are in the same raw units. The rows of `sample` only set the scales: inputs and ReLU units saturate a
        little beyond what those rows reach.
        """
        scaling, layers, units, offsets = scale_layers(weights, biases, activations, sample, activation_bits)
        return cls(Schema.unnamed(len(scaling), len(units)), scaling, chain(layers), units, offsets)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Model":
        try:
            with Path(path).open("rb") as stream:
                return cls.from_json(stream.read(MAX_FILE_BYTES + 1))
        except OSError as error:
            raise InputError(f"cannot read the model {path}: {error.strerror}") from error
        except InputError as error:
            raise InputError(f"cannot use the model {path}: {error}") from error

    def save(self, path: str | os.PathLike[str]) -> None:
        MODEL.write(path, self.to_json())

    @classmethod
    def from_json(cls, text: str | bytes) -> "Model":
        return cls(**file.decode(text))

    def to_json(self) -> str:
        """The text of the model's file."""
        parts = file.ModelParts(
            schema=self.schema,
            scaling=self.scaling,
            nodes=self.nodes,
            units=self.units,
            offsets=self.offsets,
            training_table=self.training_table,
            front_end=self.front_end,
            guard=self.guard,
            target_curves=self.target_curves,
        )
        return file.encode(parts)

    def __repr__(self) -> str:
        return f"<Model {self}>"

    @cached_property
    def _plain_row(self) -> tuple[np.dtype[Any], tuple[int]] | None:
        """The type and shape of a row that needs no checks, since every value of an 8-bit type is a code."""
        codes = self.tensors[0]
        return (np.dtype(codes.dtype), (codes.size,)) if codes.item_bytes == 1 else None

    @cached_property
    def _compiled(self) -> CompiledModel:
        return CompiledModel(self.scaling, self.nodes)

    def rows_of(self, values: ArrayLike, what: str) -> NDArray[Any]:
        """One flat row of inputs, or many. They may also come in the shape of an imported network's input."""
        array, width, shape = numbers(values, what), self.shape[0], self.schema.input_shape
        if array.ndim in (1, 2) and array.shape[-1] == width:
            return array
        if not shape:
            return rows_of(array, width, what)
        if self.schema.rows_in(array.shape) is None:
            raise InputError(f"the model takes {what} of the shape {shape}, or rows of {width}; got {array.shape}")
        has_rows = array.size != width or array.ndim > len(shape)
        return array.reshape((-1, width) if has_rows else width)

    def as_readings(self, values: NDArray[Any]) -> NDArray[Any]:
        """If the network's file takes codes, an array of exactly their type holds codes. Any other holds readings."""
        if isinstance(self.scaling, AffineScaling) and self.takes_codes and values.dtype == self.scaling.dtype:
            return (values.astype(np.float32) - self.scaling.zero_point) * self.scaling.scale
        return values

    def quantize(self, rows: ArrayLike) -> Codes:
        """The input codes for one row of readings or many, in the exported input type."""
        return self._compiled.quantize(self.rows_of(rows, "readings"))

    def in_range(self, rows: ArrayLike) -> NDArray[np.bool_]:
        """False for a row with a reading that is NaN or outside its input's range, whose answer cannot be trusted."""
        return self.scaling.covers(self.rows_of(rows, "readings"))

    def infer(self, codes: ArrayLike) -> NDArray[Any]:
        """The raw outputs, flat, equal to the device's bit for bit."""
        # For one row of a tiny network, the checks below would take longer than the network.
        if isinstance(codes, np.ndarray) and (codes.dtype, codes.shape) == self._plain_row:
            return self._compiled.infer(codes)
        array = self.rows_of(codes, "codes")
        low, high = self.scaling.bottom, self.scaling.top
        if array.dtype.kind not in "iu" or (array.size and not low <= array.min() <= array.max() <= high):
            raise InputError(f"codes are integers from {low} to {high}; quantize() makes them from readings")
        return self._compiled.infer(array)

    def reference_outputs(self, codes: NDArray[Any]) -> NDArray[Any]:
        """What `infer` gives for rows of codes, but from each op's NumPy reference, which is slower."""
        shaped = codes.reshape(len(codes), *self.tensors[0].shape)
        outputs = reference.infer_in_parts(self.nodes, shaped, sum(self.shape))
        return outputs.reshape(len(codes), self.shape[-1]).astype(self.tensors[-1].dtype)

    def reference_raw_outputs(self, readings: NDArray[Any]) -> NDArray[Any]:
        """What the device's whole call makes of rows of readings, its guard included, by the NumPy reference."""
        outputs = self.reference_outputs(reference.quantize(self.scaling, readings))
        if guard := self.guard_model:
            outputs[guard.classes_of(guard.reference_raw_outputs(readings)) == 1] = NO_OUTPUT
        return outputs

    def classes_of(self, raw: NDArray[Any]) -> NDArray[np.intp]:
        """What NAME_class gives for raw outputs."""
        best = raw.argmax(axis=-1)
        return np.where(raw[..., 0] == NO_OUTPUT, self.shape[-1], best)[()] if self.guard else best

    def anomaly_scores(self, rows: ArrayLike) -> NDArray[np.int32]:
        """A detector's scores, or a guard's. Higher is stranger."""
        detector = self.guard_model or self
        if not detector.schema.anomalies:
            raise InputError("only an anomaly detector, or a classifier with a guard, has anomaly scores")
        return detector.infer(detector.quantize(rows))[..., 1]

    def is_unknown(self, rows: ArrayLike) -> NDArray[np.bool_]:
        """Whether a guard turns each row away."""
        if not self.guard_model:
            raise InputError("only a classifier that was trained with --unknown has a guard")
        return np.asarray(self.guard_model.classify(rows) == 1)

    def outputs(self, rows: ArrayLike) -> Reals:
        """Each class's logit, or each target in its own units. For an imported network, its dequantized output.

        For a row that a guard turns away, every logit is minus infinity.
        """
        values = self.values_of(self.infer(self.quantize(rows)))
        return np.where(self.is_unknown(rows)[..., None], -np.inf, values) if self.guard else values

    @cached_property
    def decimal_steps(self) -> DecimalSteps:
        return DecimalSteps.of(self.units, self.offsets, Range(*map(self.expanded, self.bounds[-1].outputs)))

    def expanded(self, raw: NDArray[Any]) -> NDArray[Any]:
        """What NAME_expanded gives for raw outputs. Only those of logarithmic targets change."""
        return expanded(raw, self.target_curves)

    def values_of(self, raw: NDArray[Any]) -> Reals:
        """What NAME_values gives for raw outputs."""
        return self.expanded(raw) * self.units + self.offsets

    def fixed_values_of(self, raw: NDArray[Any]) -> NDArray[np.int32]:
        """What NAME_fixed_values gives for raw outputs."""
        return self.decimal_steps.apply(self.expanded(raw))

    def predict_fixed(self, rows: ArrayLike) -> NDArray[np.int32]:
        """Each target times `decimal_steps.scale`, equal to NAME_predict_fixed bit for bit."""
        if self.schema.labels:
            raise InputError("only a regression model has values")
        return self.fixed_values_of(self.infer(self.quantize(rows)))

    def classify(self, rows: ArrayLike) -> NDArray[np.intp]:
        """Indexes into `answers`; the lowest wins a tie."""
        raw = self.infer(self.quantize(rows))
        return self.classes_of(np.where(self.is_unknown(rows)[..., None], NO_OUTPUT, raw) if self.guard else raw)

    def probabilities(self, rows: ArrayLike) -> Reals:
        """They are all 0 for a row that a guard turns away."""
        if self.schema.task != "classification":
            kind = "an anomaly detector" if self.schema.anomalies else "a regression model"
            raise InputError(f"{kind} has no class probabilities")
        if self.gives_probabilities:
            return self.outputs(rows)
        logits = self.outputs(rows).T.copy()  # NumPy is slow to reduce along a last axis of a few classes.
        logits -= np.maximum(logits.max(axis=0), np.finfo(np.float64).min)
        odds = np.exp(logits, out=logits)
        odds /= np.maximum(odds.sum(axis=0), 1)
        return odds.T.copy()

    def predict(self, rows: ArrayLike) -> NDArray[Any]:
        """A label or a value for each row; with several targets, a row of values."""
        if self.schema.labels:
            return np.asarray(self.answers, object if self.guard else None)[self.classify(rows)]
        values = self.outputs(rows)
        return values[..., 0] if self.shape[-1] == 1 else values

    def window_features(self, recording: Any) -> NDArray[np.int32]:
        """A row for each window of one recording, which is an array of (samples, channels) or a data frame."""
        if not self.front_end:
            raise InputError("only a model that was trained with a window takes recordings")
        return self.front_end.features(samples_in(recording, self.front_end.channel_names if self.schema.named else ()))

    def predict_recording(self, recording: Any) -> NDArray[Any]:
        """A label or a value for each window, as NAME_push gives them."""
        return self.predict(self.window_features(recording))
