"""The short programs that a user would write in place of intnn's commands: python peers.py FUNCTION ARGUMENT...

Each imports only what it needs, since starting is a part of its time.
"""

import sys
from typing import Any

WINDOW, HOP = 64, 32  # Half a window is also the hop that intnn takes by default.
PEER_FILE = "peer.joblib"


def mlp_classifier() -> Any:
    from sklearn.neural_network import MLPClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    return make_pipeline(StandardScaler(), MLPClassifier(16, random_state=0))


def isolation_forest() -> Any:
    from sklearn.ensemble import IsolationForest

    return IsolationForest(contamination=0.01, random_state=0)


def window_features(samples: Any) -> Any:
    """The mean and the spread of each channel in each window, and its energy in five octaves."""
    import numpy as np

    windows = np.lib.stride_tricks.sliding_window_view(samples, WINDOW, axis=0)[::HOP]
    octaves = np.add.reduceat(abs(np.fft.rfft(windows)) ** 2, [1, 2, 4, 8, 16], axis=2)
    return np.hstack([windows.mean(axis=2), windows.std(axis=2), np.log1p(octaves).reshape(len(windows), -1)])


def examples(path: str) -> tuple[Any, Any]:
    """The rows and the classes of a table. In a table of recordings, each window gives a row."""
    import numpy as np
    import pandas as pd

    table = pd.read_csv(path)
    if "run" not in table:
        return table.drop(columns="y").to_numpy(), table["y"].to_numpy()
    takes = table.groupby(["run", "label"])[["ax", "ay", "az"]]
    labelled = [(label, window_features(take.to_numpy())) for (_, label), take in takes]
    return np.vstack([rows for _, rows in labelled]), np.hstack([[label] * len(rows) for label, rows in labelled])


def train(path: str, saved: str = PEER_FILE) -> None:
    import joblib

    joblib.dump(mlp_classifier().fit(*examples(path)), saved)


def train_detector(path: str) -> None:
    import joblib

    joblib.dump(isolation_forest().fit(examples(path)[0]), PEER_FILE)


def train_guarded(path: str) -> None:
    import joblib

    rows, classes = examples(path)
    joblib.dump((mlp_classifier().fit(rows, classes), isolation_forest().fit(rows)), PEER_FILE)


def search(path: str) -> None:
    from sklearn.model_selection import GridSearchCV

    widths = {"mlpclassifier__hidden_layer_sizes": [2, 4, 8, 16, 32]}
    GridSearchCV(mlp_classifier(), widths, cv=2, n_jobs=-1).fit(*examples(path))


def predict(saved: str, path: str) -> None:
    import joblib

    print(*joblib.load(saved).predict(examples(path)[0]), sep="\n")


def evaluate(saved: str, path: str) -> None:
    import joblib

    print(joblib.load(saved).score(*examples(path)))


def interpreter_of(path: str) -> Any:
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(path)
    interpreter.allocate_tensors()
    return interpreter


def invoke(interpreter: Any, images: Any) -> list[Any]:
    given, taken = interpreter.get_input_details()[0]["index"], interpreter.get_output_details()[0]["index"]
    outputs = []
    for image in images:
        interpreter.set_tensor(given, image[None])
        interpreter.invoke()
        outputs.append(interpreter.get_tensor(taken))
    return outputs


def predict_graph(network: str, path: str) -> None:
    import numpy as np

    print(*map(np.argmax, invoke(interpreter_of(network), np.load(path)["X"])), sep="\n")


def record(url: str, samples: str) -> None:
    from pathlib import Path

    import serial

    with serial.serial_for_url(url) as port, Path("peer.csv").open("wb") as file:
        file.writelines(port.readline() for _ in range(int(samples)))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
