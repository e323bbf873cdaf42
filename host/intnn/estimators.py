"""The trainers as scikit-learn estimators."""

import warnings
from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass, replace
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, OutlierMixin, RegressorMixin
from sklearn.utils import check_array, check_consistent_length, check_random_state, check_scalar, column_or_1d
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from intnn.data.applying import encode
from intnn.data.dataset import Dataset
from intnn.data.dependence import with_groups
from intnn.data.recordings.arrays import GROUP, listed, recordings_from
from intnn.errors import InputError
from intnn.model.model import Model
from intnn.schema import UNKNOWN, VERDICTS, Label, labels_of, schema_for
from intnn.signal.given import samples_in
from intnn.train.anomaly.detector import fit_detector, fit_guard
from intnn.train.anomaly.training import train_detector
from intnn.train.fit import fit
from intnn.train.options import ClassWeight, Effort, HiddenActivation, TrainingOptions, parse_weight_range
from intnn.train.preparing import prepared
from intnn.train.source import Source
from intnn.train.windows.split import CutRecordings, cut_recordings

_UNKNOWN_NUMBER = -1  # This is what scikit-learn gives noise and outliers.


class _IntegerEstimator(BaseEstimator):
    """With a `window`, each item of X is a recording, and has one target and one answer."""

    model_: Model
    window: int | None
    hop: int | None
    random_state: Any

    def _examples(
        self, X: Any, y: Any, targets: NDArray[Any], groups: Any, labels: tuple[Label, ...] = ()
    ) -> Dataset | CutRecordings:
        """There is no `y` for an anomaly detector."""
        if groups is not None:
            groups = column_or_1d(groups)
            check_consistent_length(groups, targets)
        if self.window is None:
            if self.hop is not None:
                raise InputError("hop is for recordings, so it needs a window")
            dataset = self._dataset(X, y, targets, labels)
            if y is None:
                dataset = replace(dataset, schema=dataset.schema.for_anomalies())
            if groups is None:
                return with_groups(dataset)
            return replace(dataset, groups=pd.factorize(groups, use_na_sentinel=False)[0])
        for name, length in ("window", self.window), ("hop", 1 if self.hop is None else self.hop):
            check_scalar(length, name, Integral, min_val=1)
        arrays = listed(X, self.window)
        if len(arrays) != len(targets):
            raise InputError(f"y has a target for each recording, but it has {len(targets)} and X has {len(arrays)}")
        schema = schema_for(arrays[0], y, samples_in(arrays[0]).shape[1], 1 if labels else targets.shape[1], labels)
        recordings = recordings_from(arrays, schema.for_anomalies() if y is None else schema, targets, groups)
        group = None if groups is None else GROUP
        source = Source((), holdout=0, group=group, window=int(self.window), hop=self.hop and int(self.hop))
        return cut_recordings(recordings, source, _seed(self.random_state))

    def _dataset(self, X: Any, y: Any, targets: NDArray[Any], labels: tuple[Label, ...]) -> Dataset:
        has_text = _has_text(X)
        rows = validate_data(self, X, dtype=np.float32, order="C", skip_check_array=has_text)
        check_consistent_length(rows, targets)
        schema = schema_for(X, y, rows.shape[1], 1 if labels else targets.shape[1], labels)
        if has_text:
            features = [
                replace(feature, categories=_categories(X.iloc[:, index]))
                for index, feature in enumerate(schema.features)
            ]
            schema = replace(schema, features=tuple(features))
            rows = encode(X, schema)
        return Dataset(schema, rows, targets)

    def _answers(
        self, X: Any, answer: Callable[[Model, NDArray[Any]], NDArray[Any]], summary: Callable[..., Any]
    ) -> NDArray[Any]:
        """For each row or, by the summary of its windows' answers along axis 0, for each recording."""
        check_is_fitted(self)
        model = self.model_
        if not model.front_end:
            return answer(model, self._rows(X))
        recordings = listed(X, model.front_end.window)
        return np.array([summary(answer(model, model.window_features(each)), axis=0) for each in recordings])

    def _rows(self, X: Any) -> NDArray[np.float32]:
        if any(feature.categories for feature in self.model_.schema.features):
            validate_data(self, X, reset=False, skip_check_array=True)
            return encode(X, self.model_.schema)
        return validate_data(self, X, reset=False, dtype=np.float32)


@dataclass(repr=False, eq=False)
class _IntegerNetwork(_IntegerEstimator):
    """scikit-learn reads an estimator's parameters from its `__init__`, which the dataclass writes."""

    hidden: int | tuple[int, ...] | str = "auto"
    _: KW_ONLY
    curves: bool | None = None
    weights: int | str = 7
    activation: HiddenActivation = "relu"
    activation_bits: int | None = None
    method: str = "progressive"
    effort: Effort = "normal"
    window: int | None = None
    hop: int | None = None
    random_state: Any = 0
    n_jobs: int | None = None

    def _options(self) -> TrainingOptions:
        return TrainingOptions(
            max_weight=parse_weight_range(self.weights),
            activation=self.activation,
            activation_bits=self.activation_bits,
            method=self.method,
            effort=self.effort,
            seed=_seed(self.random_state),
            threads=None if self.n_jobs == -1 else self.n_jobs,
        ).with_design(",".join(map(str, np.atleast_1d(self.hidden))) or "none", self.curves)

    def _fit(self, examples: Dataset | CutRecordings, options: TrainingOptions) -> Model:
        if isinstance(examples, Dataset):
            rows, model = examples, fit(examples, options)
        else:
            table, options = prepared(examples, options)
            rows, model = table.training, table.completed(fit(table.to_fit, options))
            _warn(table.warnings)
        if not options.unknown:
            return model
        guard, calibration = fit_guard(rows, options, model.front_end)
        _warn(calibration.warnings)
        return replace(model, guard=guard)

    def _checked_targets(self, y: Any, dtype: type | None) -> NDArray[Any]:
        if y is None:
            raise InputError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        return check_array(y, dtype=dtype, ensure_2d=False, input_name="y")


@dataclass(repr=False, eq=False, kw_only=True)
class IntegerClassifier(ClassifierMixin, _IntegerNetwork):
    """A classifier with whole-number weights. Parameters are those of `intnn train`; the result is `model_`.

    With `unknown`, input unlike the training's gets `unknown_label`, and a probability of 0 for every class. That
    label is by default "unknown" among classes of text, and -1 among numbers.
    """

    class_weight: ClassWeight | dict[Any, float] | None = None
    unknown: bool = False
    unknown_label: Any = None
    false_alarms: float = 0.01

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        wanted = column_or_1d(self._checked_targets(y, None), warn=True)
        check_classification_targets(wanted)
        classes, indexes = np.unique(wanted, return_inverse=True)
        examples = self._examples(X, y, indexes.astype(np.int32), groups, labels_of(classes))
        if len(classes) < 2:
            raise InputError(f"a classifier needs two classes or more, and y has one class, {classes[0]}")
        weights: Any = self.class_weight or "none"
        if isinstance(weights, dict):
            weights = tuple(compute_class_weight(weights, classes=classes, y=wanted).tolist())
        check_scalar(self.unknown, "unknown", (bool, np.bool_))
        answers = np.append(classes, self._label_beside(classes)) if self.unknown else classes
        options = replace(self._options(), class_weight=weights, unknown=self.unknown, false_alarms=self.false_alarms)
        self.model_ = self._fit(examples, options)
        self.classes_, self._labels = classes, answers
        return self

    def _label_beside(self, classes: NDArray[Any]) -> Any:
        """scikit-learn's scores take labels that are all text or all numbers."""
        are_text, label = isinstance(classes[0], str), self.unknown_label
        if label is None and not are_text and _UNKNOWN_NUMBER in classes:
            raise InputError(f"{_UNKNOWN_NUMBER} is one of the classes, so give another number as unknown_label")
        if label is None:
            return UNKNOWN if are_text else _UNKNOWN_NUMBER
        if isinstance(label, str) != are_text:
            raise InputError(f"unknown_label must be {'text' if are_text else 'a number'}, as the classes are")
        return label

    def predict(self, X: Any) -> NDArray[Any]:
        check_is_fitted(self)
        if not self.model_.front_end:
            return self._labels[self.model_.classify(self._rows(X))]
        odds = self.predict_proba(X)
        return self._labels[np.where(odds.any(axis=1), odds.argmax(axis=1), len(self.classes_))]

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        return self._answers(X, Model.probabilities, _mean_if_mostly_known)


class IntegerRegressor(RegressorMixin, _IntegerNetwork):
    """A regressor with whole-number weights. Parameters are those of `intnn train`; the result is `model_`."""

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        wanted = self._checked_targets(y, np.float64)
        self.model_ = self._fit(self._examples(X, y, wanted.reshape(len(wanted), -1), groups), self._options())
        self._target_shape = wanted.shape[1:]
        return self

    def predict(self, X: Any) -> NDArray[np.float64]:
        return self._answers(X, Model.outputs, np.mean).reshape(-1, *self._target_shape)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


@dataclass(repr=False, eq=False)
class IntegerOutlierDetector(OutlierMixin, _IntegerEstimator):
    """What `intnn train --task anomaly` makes of normal rows; the result is `model_`.

    As in all of scikit-learn, a lower score is stranger, and an outlier is -1.
    """

    false_alarms: float = 0.01
    _: KW_ONLY
    window: int | None = None
    hop: int | None = None
    random_state: Any = 0

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        count = len(X) if self.window or _has_text(X) else len(check_array(X))
        normal = self._examples(X, None, np.zeros(count, np.int32), groups, VERDICTS)
        options = TrainingOptions(false_alarms=self.false_alarms, seed=_seed(self.random_state))
        if isinstance(normal, Dataset):
            self.model_, calibration = fit_detector(normal, options, for_new_groups=groups is not None)
            _warn(calibration.warnings)
        else:
            self.model_, _, assessment = train_detector(normal, options)
            _warn(assessment.warnings)
        self.offset_ = -float(self.model_.threshold or 0)
        return self

    def score_samples(self, X: Any) -> NDArray[np.float64]:
        return -self._answers(X, Model.anomaly_scores, np.median).astype(np.float64)

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        return self.score_samples(X) - self.offset_

    def predict(self, X: Any) -> NDArray[np.intp]:
        return np.where(self.decision_function(X) < 0, -1, 1)


def _mean_if_mostly_known(probabilities: NDArray[np.float64], axis: int) -> NDArray[np.float64]:
    """A guard leaves a window no probabilities, and a recording has none if most of its windows have none."""
    known = probabilities[probabilities.any(axis=1)]
    return np.asarray(known.mean(axis) if 2 * len(known) >= len(probabilities) else np.zeros(probabilities.shape[1]))


def _warn(messages: Iterable[str]) -> None:
    for message in messages:
        warnings.warn(message, stacklevel=3)


def _seed(state: Any) -> int:
    return int(state if isinstance(state, Integral) else check_random_state(state).randint(2**31 - 1))


def _has_text(X: Any) -> bool:
    return isinstance(X, pd.DataFrame) and not all(map(pd.api.types.is_numeric_dtype, X.infer_objects().dtypes))


def _categories(column: pd.Series) -> tuple[str, ...]:
    numeric = pd.api.types.is_numeric_dtype(column.infer_objects())
    return () if numeric else tuple(sorted(set(map(str, column.dropna().unique()))))
