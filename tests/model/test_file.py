import gzip
import io
import json
import pickle
import struct
import zlib
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from intnn import Model
from intnn.errors import InputError
from intnn.model.limits import MAX_FILE_BYTES
from intnn.schema import TrainingRecord
from tests.networks import corner_readings, models, random_model

TEXT = random_model([3, 2, 2], classes=True).to_json()
VERSION_1 = Path(__file__).with_name("version_1.json").read_text(encoding="utf-8")
ANY_JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text(max_size=3)
    | st.sampled_from([2**63, -(10**400)]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner, max_size=2),
    max_leaves=4,
)


def flattened(value):
    if isinstance(value, dict):
        return flattened(sorted(value.items()))
    if isinstance(value, list | tuple):
        return b"".join(map(flattened, value))
    return value.encode() if isinstance(value, str) else struct.pack("<d", value)


def resealed(text):
    """With the checksum that docs/model-format.md describes, as another program would write it."""
    document = json.loads(text)
    return json.dumps(document | {"checksum": zlib.crc32(flattened(document["network"]))}).encode()


@given(models())
def test_a_model_comes_back_whole(model):
    loaded, rows = Model.from_json(model.to_json()), corner_readings(model)
    assert (loaded.to_json(), loaded.schema) == (model.to_json(), model.schema)
    assert np.array_equal(loaded.predict(rows), model.predict(rows))


def test_large_arrays_are_packed_and_come_back_whole():
    model = random_model((5000, 30, 2), 127)
    loaded, rows = Model.from_json(model.to_json()), corner_readings(model)
    assert len(json.dumps(json.loads(model.to_json())["network"]["ops"])) < 1.4 * model.weight_count
    assert np.array_equal(loaded.layers[0].weights, model.layers[0].weights)
    assert np.array_equal(loaded.outputs(rows), model.outputs(rows))


def test_the_record_of_the_training_table_comes_back():
    record = TrainingRecord("ab12", "AAE=")
    assert Model.from_json(replace(Model.from_json(TEXT), training_table=record).to_json()).training_table == record


def test_a_version_1_file_still_opens_and_answers_as_it_did():
    model = Model.load(Path(__file__).with_name("version_1.json"))
    assert model.schema.input_names == ("température", "site=north", "site=south")
    assert model.infer(model.quantize([[21.5, 1, 0], [-3, 0, 1]])).tolist() == [[-7168, 15912], [5547, -3778]]
    assert model.predict([[21.5, 1, 0], [-3, 0, 1]]).tolist() == ["running", "idle"]


def test_reformatting_and_renaming_are_allowed():
    edited = json.dumps(json.loads(TEXT.replace("class 0", "idle")), indent=7, sort_keys=True)
    assert Model.from_json(edited.encode("utf-16")).schema.labels == ("idle", "class 1")


@pytest.mark.parametrize("text", [TEXT, VERSION_1], ids=["current", "version 1"])
def test_a_tool_that_drops_the_point_from_whole_floats_does_no_damage(text):
    assert "[0.0,0.0]" in text
    assert Model.from_json(text.replace("[0.0,0.0]", "[0,0]")).to_json() == Model.from_json(text).to_json()


def test_a_changed_weight_in_a_version_1_file_is_caught():
    with pytest.raises(InputError, match="checksum"):
        Model.from_json(VERSION_1.replace("[5,-1,2]", "[5,-1,3]"))


def test_a_changed_weight_is_caught():
    document = json.loads(TEXT)
    document["network"]["ops"][0]["weights"][0][0] += 1
    with pytest.raises(InputError, match="checksum"):
        Model.from_json(json.dumps(document))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (TEXT[:300].encode(), "damaged, or not JSON"),
        (b'{"caf\xe9": 1}', "damaged, or not JSON: it holds bytes that are not text"),
        (b"[" * 100_000, "damaged, or not JSON"),
        (b'{"layers": []}', "not an intnn model"),
        (TEXT.replace('"version": 2', '"version": 3').encode(), "version is 3.*upgrade"),
        (resealed(TEXT.replace('"relu"', '"gelu"')), r"network\.ops\.0\.activation"),
        (resealed(TEXT.replace('"dense"', '"attention"')), "'attention'.*upgrade"),
        (resealed(TEXT.replace('"inputs": [1]', '"inputs": [2]')), "layer 1: no later layer reads"),
        (None, "at most 24 MiB"),
    ],
    ids=["cut", "not text", "nested", "other", "newer", "field", "op", "graph", "huge"],
)
def test_an_unusable_file_is_named_with_its_fault(tmp_path, content, message):
    (tmp_path / "m.json").write_bytes(content or b" " * (MAX_FILE_BYTES + 1))
    with pytest.raises(InputError, match=rf"m\.json: .*{message}"):
        Model.load(tmp_path / "m.json")


def zipped(*names):
    with ZipFile(stream := io.BytesIO(), "w") as archive:
        for name in names:
            archive.writestr(name, "{}")
    return stream.getvalue()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"\x1c\0\0\0TFL3\x14\0 \0", "a TensorFlow Lite model.*intnn import"),
        (b"\0\0\0\0TFL3" + bytes(MAX_FILE_BYTES), "a TensorFlow Lite model"),
        (b"\x08\x08\x12\x07pytorch", "an ONNX model.*intnn import"),
        (pickle.dumps({"weights": [1]}), "a Python pickle.*from_sklearn"),
        (b"\x89HDF\r\n\x1a\n\0", "Keras.*intnn import"),
        (zipped("metadata.json", "config.json"), "a Keras model.*intnn import"),
        (zipped("archive/data.pkl"), "a PyTorch file"),
        (zipped("[Content_Types].xml"), "a workbook.*intnn train"),
        (gzip.compress(TEXT.encode()), "a compressed file"),
        (b"x,y,label\n1,2,a\n", "a table.*intnn train"),
        (bytes(range(1, 256)), "a binary file"),
    ],
    ids=lambda value: value[:16] if isinstance(value, str) else "",
)
def test_a_file_of_another_kind_is_named_for_what_it_is(tmp_path, content, message):
    (tmp_path / "m").write_bytes(content)
    with pytest.raises(InputError, match=message):
        Model.load(tmp_path / "m")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16-le", "utf-16-be", "utf-32", "utf-32-be"])
def test_a_model_in_any_encoding_of_json_opens(encoding):
    assert Model.from_json(TEXT.encode(encoding)).to_json() == TEXT


@settings(max_examples=400)
@given(st.data())
def test_any_damage_gives_a_clear_error_or_the_same_network(data):
    parent, key = {"root": json.loads(TEXT)}, "root"
    holder = parent
    for _ in range(data.draw(st.integers(1, 6))):
        if isinstance(child := parent[key], dict | list) and child:
            parent, key = (
                child,
                data.draw(st.sampled_from(list(child if isinstance(child, dict) else range(len(child))))),
            )
    parent[key] = data.draw(ANY_JSON)
    with suppress(InputError):
        assert (
            json.loads(Model.from_json(json.dumps(holder["root"])).to_json())["network"] == json.loads(TEXT)["network"]
        )


def test_a_failed_save_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def disk_full(_):
        raise OSError(28, "No space left on device")

    (tmp_path / "m.json").write_text(VERSION_1, encoding="utf-8")
    monkeypatch.setattr("os.fsync", disk_full)
    with pytest.raises(InputError, match="No space left"):
        Model.from_json(TEXT).save(tmp_path / "m.json")
    assert [path.read_text(encoding="utf-8") for path in tmp_path.iterdir()] == [VERSION_1]
