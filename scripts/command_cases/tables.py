"""Training on tables, converting float networks, and applying the models to rows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from skl2onnx import to_onnx
from sklearn.datasets import make_classification
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import intnn
from command_cases.case import Case, Work, command, made_by
from command_cases.examples import applying_cases, learning_case
from command_cases.peers import isolation_forest, mlp_classifier

_PEER_ROWS = 2_000  # A peer that is only applied, and not timed as it learns, is fitted on this many.
_COMMANDS_PEER = "pandas, scikit-learn"


@dataclass
class TableInputs:
    rows: int
    columns: int
    batch_rows: int  # The models' own methods are timed on this many.

    def __str__(self) -> str:
        return f"{self.rows:,} x {self.columns}"

    @cached_property
    def examples(self) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
        X, y = make_classification(self.rows, self.columns, n_informative=8, n_classes=3, random_state=0)
        return X.astype(np.float32), y

    @property
    def readings(self) -> NDArray[np.float32]:
        return self.examples[0]

    @cached_property
    def values(self) -> NDArray[np.float32]:
        return np.sin(self.readings[:, 0]) + self.readings[:, 1] * self.readings[:, 2] / 4

    @cached_property
    def batch(self) -> NDArray[np.float32]:
        return np.resize(self.readings, (self.batch_rows, self.columns))

    @cached_property
    def csv(self) -> str:
        path = f"table{self.rows}.csv"
        pd.DataFrame(self.readings).add_prefix("x").assign(y=self.examples[1]).to_csv(path, index=False)
        return path

    def _trained(self, name: str, options: str) -> str:
        """A network has the peer's shape, so that both do the same work on a row."""
        return made_by(f"train {self.csv} --effort quick --holdout 0 {options}", f"{name}{self.rows}.json")

    @cached_property
    def model_file(self) -> str:
        return self._trained("classifier", "--hidden 16")

    @cached_property
    def model(self) -> intnn.Model:
        return intnn.Model.load(self.model_file)

    @cached_property
    def guarded(self) -> intnn.Model:
        return intnn.Model.load(self._trained("guarded", "--hidden 16 --unknown"))

    @cached_property
    def regressor(self) -> intnn.Model:
        return intnn.IntegerRegressor(16, effort="quick").fit(self.readings, self.values).model_

    @cached_property
    def classifier(self) -> intnn.IntegerClassifier:
        return intnn.IntegerClassifier(16, effort="quick").fit(*self.examples)

    @cached_property
    def detector(self) -> intnn.IntegerOutlierDetector:
        return intnn.IntegerOutlierDetector().fit(self.readings[:_PEER_ROWS])

    @cached_property
    def peer(self) -> Any:
        return mlp_classifier().fit(*(part[:_PEER_ROWS] for part in self.examples))

    @cached_property
    def forest(self) -> Any:
        return isolation_forest().fit(self.readings[:_PEER_ROWS])

    @cached_property
    def peer_file(self) -> str:
        return joblib.dump(self.peer, f"table{self.rows}.joblib")[0]

    @cached_property
    def onnx_file(self) -> str:
        path = Path(f"table{self.rows}.onnx")
        path.write_bytes(to_onnx(self.peer, self.readings[:1]).SerializeToString())
        return path.name


def cases() -> Iterator[Case]:
    for table in TableInputs(600, 30, batch_rows=1), TableInputs(100_000, 20, batch_rows=1_000_000):
        yield from _commands(table)
        yield from _fits(table)
        yield from _methods(table)


def _commands(table: TableInputs) -> Iterator[Case]:
    yield learning_case(table, "train", "", _COMMANDS_PEER, "train")
    yield learning_case(table, "train --task anomaly", "--drop y", "pandas, IsolationForest", "train_detector")
    yield learning_case(table, "train --unknown", "", "pandas, MLP and IsolationForest", "train_guarded")
    yield learning_case(table, "search", "--max-cycles 1000", "pandas, GridSearchCV", "search")
    yield from applying_cases(table, _COMMANDS_PEER)
    converting = f"ONNX, {table}"
    yield Case("intnn import", converting, lambda: command(f"import {table.onnx_file} --data {table.csv} -o out.json"))
    yield Case("from_onnx", converting, lambda: partial(intnn.from_onnx, table.onnx_file, table.readings))
    yield Case("from_sklearn", str(table), lambda: partial(intnn.from_sklearn, table.peer, *table.examples))


def _fits(table: TableInputs) -> Iterator[Case]:
    def fitting(ours: Any, peer_name: str, theirs: Any, arguments: Callable[[], tuple[Any, ...]]) -> Case:
        name, shown = f"{type(ours).__name__}.fit", str(table)
        return Case(
            name, shown, lambda: partial(ours.fit, *arguments()), peer_name, lambda: partial(theirs.fit, *arguments())
        )

    mlp_regressor = make_pipeline(StandardScaler(), MLPRegressor(hidden_layer_sizes=16, random_state=0))
    yield fitting(intnn.IntegerClassifier(), "MLPClassifier", mlp_classifier(), lambda: table.examples)
    yield fitting(intnn.IntegerRegressor(), "MLPRegressor", mlp_regressor, lambda: (table.readings, table.values))
    yield fitting(intnn.IntegerOutlierDetector(), "IsolationForest", isolation_forest(), lambda: (table.readings,))


def _methods(table: TableInputs) -> Iterator[Case]:
    shown = f"{table.batch_rows:,} x {table.columns}"

    def on_batch(name: str, ours: Callable[[], Any], peer: str = "", theirs: Callable[[], Any] | None = None) -> Case:
        """`ours` and `theirs` return the methods to call."""

        def prepared(method: Callable[[], Any]) -> Work:
            return partial(method(), table.batch)

        return Case(name, shown, partial(prepared, ours), peer, theirs and partial(prepared, theirs))

    yield Case("Model.infer", shown, lambda: partial(table.model.infer, table.model.quantize(table.batch)))
    yield on_batch("Model.quantize", lambda: table.model.quantize, "StandardScaler", lambda: table.peer[0].transform)
    yield on_batch("Model.in_range", lambda: table.model.in_range)
    yield on_batch("Model.outputs", lambda: table.model.outputs)
    yield on_batch("Model.predict", lambda: table.model.predict, "MLPClassifier", lambda: table.peer[-1].predict)
    yield on_batch(
        "Model.probabilities", lambda: table.model.probabilities, "MLPClassifier", lambda: table.peer[-1].predict_proba
    )
    yield on_batch("Model.predict_fixed", lambda: table.regressor.predict_fixed)
    yield on_batch("Model.is_unknown", lambda: table.guarded.is_unknown)
    yield on_batch(
        "IntegerClassifier.predict", lambda: table.classifier.predict, "scaler and MLP", lambda: table.peer.predict
    )
    yield on_batch(
        "IntegerOutlierDetector.score_samples",
        lambda: table.detector.score_samples,
        "IsolationForest",
        lambda: table.forest.score_samples,
    )
