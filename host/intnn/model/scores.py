"""How well outputs match a data set's targets."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from intnn.model.arrays import Reals
from intnn.schema import ANOMALY, NORMAL, UNKNOWN, Label, Schema


class KnownAnswers(Protocol):
    """What scoring needs of a data set."""

    @property
    def schema(self) -> Schema: ...

    @property
    def targets(self) -> NDArray[Any]: ...


@dataclass(frozen=True, eq=False)
class ClassScores:
    labels: tuple[Label, ...]
    confusion: NDArray[np.intp]  # a row per true class, a column per predicted one
    unknown: NDArray[np.intp] | None = None  # This counts the rows of each class that a guard turned away, if any.
    anomalies: bool = False  # If set, the classes are normal and anomaly.
    auc: float | None = None  # This is the ROC AUC of an anomaly score, on rows of both kinds.

    @property
    def class_rows(self) -> NDArray[np.intp]:
        return np.asarray(self.confusion.sum(axis=1) + (0 if self.unknown is None else self.unknown))

    @property
    def anomaly_figures(self) -> dict[str, float | None]:
        recalls = self.recalls
        false_alarms = 1 - recalls[NORMAL] if NORMAL in recalls else None
        return {"false_alarms": false_alarms, "detections": recalls.get(ANOMALY), "auc": self.auc}

    @property
    def rows(self) -> int:
        return int(self.class_rows.sum())

    @property
    def accuracy(self) -> float:
        return float(self.confusion.trace() / self.rows)

    @property
    def recalls(self) -> dict[Label, float]:
        """Of the classes that these rows hold."""
        counts = zip(self.labels, self.confusion.diagonal(), self.class_rows, strict=True)
        return {label: float(right / present) for label, right, present in counts if present}

    @property
    def balanced_accuracy(self) -> float:
        return float(np.mean(list(self.recalls.values())))

    def as_json(self) -> dict[str, Any]:
        return {
            "rows": self.rows,
            "accuracy": self.accuracy,
            "balanced_accuracy": self.balanced_accuracy,
            "recall": {str(label): recall for label, recall in self.recalls.items()},
            "labels": list(self.labels),
            "confusion": self.confusion.tolist(),
            **({} if self.unknown is None else {"unknown": self.unknown.tolist()}),
            **(self.anomaly_figures if self.anomalies else {}),
        }


@dataclass(frozen=True, eq=False)
class ValueScores:
    targets: tuple[str, ...]
    wanted: Reals  # (rows, targets)
    residuals: Reals  # predicted less wanted

    @property
    def rows(self) -> int:
        return len(self.wanted)

    @property
    def rmse(self) -> float:
        return float(np.sqrt(np.mean(self.residuals**2)))

    @property
    def max_error(self) -> float:
        return float(abs(self.residuals).max())

    @property
    def by_target(self) -> dict[str, dict[str, float | None]]:
        """R² is None for a target that does not vary in these rows."""
        return {
            target: {
                "rmse": float(np.sqrt(np.mean(residuals**2))),
                "mae": float(abs(residuals).mean()),
                "max_error": float(abs(residuals).max()),
                "r2": float(1 - np.mean(residuals**2) / wanted.var()) if np.ptp(wanted) else None,
            }
            for target, wanted, residuals in zip(self.targets, self.wanted.T, self.residuals.T, strict=True)
        }

    def as_json(self) -> dict[str, Any]:
        errors = {"mae": float(abs(self.residuals).mean()), "max_error": self.max_error}
        return {"rows": self.rows, "rmse": self.rmse, **errors, "targets": self.by_target}


Scores = ClassScores | ValueScores


def score(dataset: KnownAnswers, outputs: Reals) -> Scores:
    """`outputs` holds each row's logits, or its predicted values."""
    labels = dataset.schema.labels
    if not labels:
        return ValueScores(dataset.schema.targets, dataset.targets, outputs - dataset.targets)
    count, anomalies = len(labels), dataset.schema.anomalies
    turned_away = labels.index(UNKNOWN) if UNKNOWN in labels else count  # As a class, it can be the right answer.
    answers = np.where(np.isneginf(outputs).all(axis=1), turned_away, outputs.argmax(axis=1))
    cells = np.bincount(dataset.targets.astype(np.intp) * (count + 1) + answers, minlength=count * (count + 1))
    confusion, unknown = np.hsplit(cells.reshape(count, -1), [count])
    auc = roc_auc(outputs[:, 1], dataset.targets == 1) if anomalies else None
    return ClassScores(labels, confusion, unknown[:, 0] if unknown.any() else None, anomalies, auc)


def roc_auc(scores: NDArray[Any], is_anomaly: NDArray[np.bool_]) -> float | None:
    """The chance that an anomaly scores above a normal row, with a tie as half."""
    normal, anomalies = np.sort(scores[~is_anomaly]), scores[is_anomaly]
    if not (len(normal) and len(anomalies)):
        return None
    ranks = np.searchsorted(normal, anomalies, "left") + np.searchsorted(normal, anomalies, "right")
    return float(ranks.mean() / 2 / len(normal))
