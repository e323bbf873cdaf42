import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from intnn import IntegerClassifier, IntegerOutlierDetector, IntegerRegressor
from intnn.errors import InputError
from tests.recordings import HERTZ, movement, take
from tests.tables import machines

TABLE = machines()
INPUTS = TABLE[["load", "airflow"]]


@pytest.mark.filterwarnings("ignore:.*too few to set a threshold")
@parametrize_with_checks(
    [IntegerClassifier(effort="quick"), IntegerRegressor(effort="quick"), IntegerOutlierDetector()]
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_a_grid_search_over_a_pipeline():
    pipeline = make_pipeline(StandardScaler(), IntegerClassifier(effort="quick"))
    search = GridSearchCV(pipeline, {"integerclassifier__hidden": [(), 8]}, cv=2).fit(INPUTS, TABLE.state)
    assert search.best_params_ == {"integerclassifier__hidden": 8}
    assert search.best_score_ > 0.9


def test_a_frames_names_reach_the_command_line(cli):
    classifier = IntegerClassifier(effort="quick").fit(INPUTS, TABLE.state)
    classifier.model_.save("m.json")
    TABLE.to_csv("t.csv", index=False)
    lines = cli("predict m.json t.csv").out.split()
    assert [line.partition(",")[0] for line in lines] == ["state", *classifier.predict(INPUTS)]


def test_text_columns_are_one_hot():
    frame, wanted = TABLE[["airflow", "state"]], TABLE.airflow + 5 * (TABLE.state == "hot")
    regressor = IntegerRegressor(effort="quick").fit(frame, wanted)
    assert regressor.model_.schema.input_names == ("airflow", "state=cool", "state=hot")
    assert regressor.score(frame, wanted) > 0.99
    with pytest.raises(InputError, match="never saw 'warm'"):
        regressor.predict(frame.assign(state="warm"))


def test_classes_keep_their_type(tmp_path):
    classifier = IntegerClassifier(effort="quick").fit(INPUTS, TABLE.state == "hot")
    classifier.model_.save(tmp_path / "m.json")
    assert classifier.predict(INPUTS).dtype == np.bool_


@pytest.mark.parametrize(
    ("targets", "label", "answer"),
    [(TABLE.state, None, "unknown"), (TABLE.state, "?", "?"), (TABLE.state == "hot", None, -1)],
)
def test_input_unlike_the_training_is_unknown(targets, label, answer):
    classifier = IntegerClassifier(4, effort="quick", unknown=True, unknown_label=label).fit(INPUTS, targets)
    strange = INPUTS[:2].assign(load=1e6)
    assert classifier.predict(strange).tolist() == [answer] * 2
    assert classifier.predict_proba(strange).tolist() == [[0, 0]] * 2
    assert classifier.model_.predict(strange).tolist() == ["unknown"] * 2
    assert len(classifier.classes_) == 2
    assert classifier.score(INPUTS, targets) > 0.85


@pytest.mark.parametrize(
    ("targets", "label", "message"),
    [(np.where(TABLE.state == "hot", 1, -1), None, "-1 is one of the classes"), (TABLE.state, 0, "must be text")],
)
def test_a_label_for_unknown_that_would_mislead_is_refused(targets, label, message):
    with pytest.raises(InputError, match=message):
        IntegerClassifier(unknown=True, unknown_label=label).fit(INPUTS, targets)


PEOPLE, MOVES = np.repeat(range(6), 3), list(HERTZ) * 6
TAKES = [take(move, 260 + person, person) for person, move in zip(PEOPLE, MOVES, strict=True)]


def test_recordings_give_a_model_that_the_command_line_agrees_with(cli):
    classifier = IntegerClassifier(8, window=64, effort="quick", unknown=True).fit(TAKES, MOVES, groups=PEOPLE)
    new = take("wave", 200, 9)
    assert classifier.predict([new[["az", "ax", "ay"]], new.to_numpy(), new * 0]).tolist() == [
        "wave",
        "wave",
        "unknown",
    ]
    assert classifier.predict_proba([new, new * 0]).sum(axis=1) == pytest.approx([1, 0])
    classifier.model_.save("m.json")
    new.to_csv("new.csv", index=False)
    windows = [line.partition(",")[0] for line in cli("predict m.json new.csv").out.splitlines()[1:]]
    assert classifier.model_.predict_recording(new.assign(note="x")).tolist() == windows == ["wave"] * 5


def test_recordings_of_one_channel_are_cross_validated_by_person():
    sounds = np.array([movement(move, 128, person)[:, 0] for person, move in zip(PEOPLE, MOVES, strict=True)])
    regressor, hertz = IntegerRegressor(8, window=64, hop=16, effort="quick"), [HERTZ[move] for move in MOVES]
    assert cross_val_score(regressor, sounds, hertz, groups=PEOPLE, cv=GroupKFold(2)).min() > 0.7


def test_a_detector_of_recordings():
    detector = IntegerOutlierDetector(0.05, window=64).fit([take("wave", 400, seed) for seed in range(12)])
    assert detector.predict([take("wave", 300, 3), take("shake", 300)]).tolist() == [1, -1]


@pytest.mark.parametrize(
    ("recordings", "message"),
    [
        (TAKES[0], "looks like one"),
        (TAKES[:3], "it has 2 and X has 3"),
        ([TAKES[0], TAKES[1].drop(columns="ay")], "no column 'ay'"),
        ([np.ones((99, 3)), np.ones((99, 2))], "recording 1 has 2 channels"),
        ([TAKES[0].assign(label="wave")] * 2, "only its channels"),
        ([TAKES[0], TAKES[1].assign(ax=np.nan)], "NaN"),
        ([TAKES[0], TAKES[1][:0]], "has the shape"),
    ],
)
def test_what_is_wrong_with_recordings_is_said(recordings, message):
    with pytest.raises(InputError, match=message):
        IntegerClassifier(window=64).fit(recordings, ["a", "b"])


@pytest.mark.parametrize(("scale", "message"), [(1e40, "too much for float32"), (1e-36, "too little for float32")])
def test_targets_that_the_c_could_not_give_are_refused(scale, message):
    with pytest.raises(ValueError, match=message):
        IntegerRegressor().fit(np.eye(9), scale * np.arange(9))
