"""Graphs of the kinds that PyTorch's and Keras's exporters write, against ONNX's own evaluator."""

import pickle

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator

import intnn
from intnn.errors import InputError
from intnn.importing.onnx_file import read_onnx

RNG = np.random.default_rng(0)
ROWS = RNG.normal(size=(200, 4)).astype(np.float32)
SHAPES = {
    "w": (4, 4),
    "v": (3, 4),
    "b": (4,),
    "c": (3,),
    "m": (1, 4),
    "column": (4, 1),
    "kernel": (3, 1, 1, 4),
    "last": (2, 3, 1, 1),
}
CONSTANTS = {name: RNG.normal(size=shape) for name, shape in SHAPES.items()} | {
    "s": RNG.uniform(0.5, 2, 4),
    "p": np.array([0.5, 1, 2]),
}


def graph(path, body, ends="(float[N, 4] x) => (float y)", opset=17):
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": {opset}]> g {ends} {{ {body} }}')
    tensors = (onnx.numpy_helper.from_array(value.astype(np.float32), name) for name, value in CONSTANTS.items())
    model.graph.initializer.extend(tensors)
    onnx.save(model, path)
    return model


@pytest.mark.parametrize(
    "body",
    [
        "h = Gemm<transB=1>(x, w, b) n = BatchNormalization(h, b, b, b, s) r = Relu(n) y = Gemm<transB=1>(r, v, c)",
        "d = Sub(x, m) q = Sqrt(s) z = Div(d, q) h = MatMul(z, w) a = Add(b, h) t = Tanh(a) y = Mul(t, s)",
        "f = Flatten(x) h = Gemm<alpha=2.0, beta=0.5>(f, w, b) d = Dropout(h) y = Sigmoid(d)",
        "h = MatMul(x, w) r = Relu(h) n = BatchNormalization(r, s, b, b, s) t = Transpose(v) y = MatMul(n, t)",
        "k = Constant<value = int64[2] {-1, 4}>() r = Reshape(x, k) h = MatMul(r, w) g = Sub(b, h) y = MatMul(g, w)",
    ],
)
def test_folding_keeps_the_function(tmp_path, body):
    (expected,) = ReferenceEvaluator(graph(tmp_path / "m.onnx", body)).run(None, {"x": ROWS})
    imported = read_onnx(tmp_path / "m.onnx")
    imported.verify(ROWS)
    assert imported.network.outputs(ROWS) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("ends", "opset", "body", "shape"),
    [
        (
            "(float[1, 1, 1, 4] x) => (float y)",
            9,
            "h = Conv(x, kernel, c) n = BatchNormalization(h, c, c, c, p) r = Relu(n) z = Conv(r, last) y = Softmax(z)",
            (4, 3, 2),
        ),
        ("(float[N, 1, 4] x) => (float y)", 11, "h = MatMul(x, w) y = Softmax<axis=1>(h)", (4, 4)),
        ("(float[7, 4] x) => (float h, float y)", 17, "h = MatMul(x, w) y = LogSoftmax(h)", (4, 4)),
        ("(float[N, 4] x) => (float y)", 9, "u = Unsqueeze<axes=[0]>(b) h = Add(x, u) y = Softmax(h)", (4, 4)),
        ("(float[4] x) => (int64 y)", 17, "h = MatMul(x, w) y = ArgMax(h)", (4, 4)),
        ("(float[N, 4] x) => (float y)", 17, "h = MatMul(x, w) t = Tanh(h) y = Softmax(t)", (4, 4, 4)),
    ],
)
def test_other_shapes_and_older_operator_sets_pass_the_evaluator(tmp_path, ends, opset, body, shape):
    graph(tmp_path / "m.onnx", body, ends, opset)
    imported = read_onnx(tmp_path / "m.onnx")
    imported.verify(ROWS)
    assert (imported.network.shape, imported.classifies) == (shape, True)


def test_the_rounding_of_large_readings_is_no_misreading(tmp_path):
    offsets = ", ".join(map(str, -1e5 * CONSTANTS["w"].sum(axis=0)))
    graph(tmp_path / "m.onnx", f"k = Constant<value = float[4] {{{offsets}}}>() y = Gemm(x, w, k)")
    read_onnx(tmp_path / "m.onnx").verify(ROWS + 1e5)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("h = Celu(x) y = Selu(h)", "it uses Celu, Selu"),
        ("h = MatMul(x, w) y = Div(h, x)", "at Div: it joins two branches"),
        ("y = Sqrt(x)", "at Sqrt: it can only be applied to constants"),
        ("p = Softmax(x) y = MatMul(p, w)", "before any softmax"),
        ("y = Softmax<axis=0>(x)", "along a row"),
        ("y = MatMul(x, v)", "cannot take 4 values"),
        ("y = Cast<to=6>(x)", "rounds"),
        ("y = Relu(nothing)", "at Relu"),
        ("k = Constant<value = int64[3] {0, 2, -1}>() r = Reshape(x, k) y = Softmax(r)", "do not add up to 1"),
        ("k = Constant<value = int64[3] {0, 1, 4}>() r = Reshape(x, k) y = Softmax<axis=1>(r)", "do not add up to 1"),
        ("h = MatMul(x, column) y = Softmax(h)", "among one value"),
        ("a = ArgMax<axis=1, select_last_index=1>(x) y = Cast<to=1>(a)", "tie to the last class"),
        ("a = ArgMax(x) y = Cast<to=1>(a)", "gives 4 value"),
        ("r = Constant<value = float {0.5}>() t = Constant<value = bool {1}>() y = Dropout(x, r, t)", "training mode"),
        ("y = Add(x, column)", "at Add, by ONNX's own evaluator on these rows, it gives 16 value"),
        ("k = Constant<value = int64[3] {0, 2, 2}>() r = Reshape(x, k) y = Transpose<perm=[0, 2, 1]>(r)", "at Transp"),
        ("k = Constant<value = double[1] {2}>() y = Mul(x, k)", "not valid ONNX"),
        ("y = Relu<alpha=0.1>(x)", "not valid ONNX"),
        ("h = MatMul(x, w) r = Relu(h) y = Softmax(r)", "every class the score 0"),
    ],
)
def test_anything_else_is_refused_by_name(tmp_path, body, message):
    graph(tmp_path / "m.onnx", body)
    with pytest.raises(InputError, match=message):
        intnn.from_onnx(tmp_path / "m.onnx", ROWS)


@pytest.mark.parametrize(
    ("ends", "body", "message"),
    [
        ("(float[N, 4] x) => (float y, float z)", "y = Softmax(x) z = MatMul(x, w)", "one output"),
        ("(int32[N, 4] x) => (int32 y)", "k = Constant<value = int32 {3}>() y = Div(x, k)", "divides whole numbers"),
        ("(int32[N, 4] x) => (float y)", "y = Cast<to=1>(x)", "at Cast, by ONNX's own evaluator"),
        (
            "(float[N, 2, 2] x) => (float y)",
            "n = Shape<start=1, end=2>(x) f = Cast<to=1>(n) y = Div(x, f)",
            "at Div, by ONNX's own evaluator",
        ),
    ],
)
def test_other_inputs_and_outputs_that_would_be_misread_are_refused(tmp_path, ends, body, message):
    graph(tmp_path / "m.onnx", body, ends)
    with pytest.raises(InputError, match=message):
        intnn.from_onnx(tmp_path / "m.onnx", ROWS)


def test_numbered_classes_take_the_sorted_labels_unless_they_are_given(tmp_path):
    model = graph(tmp_path / "m.onnx", "h = MatMul(x, w) r = Relu(h) y = Gemm<transB=1>(r, v, c)")
    indexes = ReferenceEvaluator(model).run(None, {"x": ROWS})[0].argmax(axis=1)
    for labels, options in ((["Z", "a", "b"], {}), (["c", "a", "b"], {"labels": ["c", "a", "b"]})):
        wanted = np.array(labels)[indexes]
        imported = intnn.from_onnx(tmp_path / "m.onnx", ROWS, wanted, effort="quick", **options)
        assert imported.schema.labels == tuple(labels)
        assert (imported.predict(ROWS) == wanted).mean() > 0.97


def test_rows_far_too_large_are_refused_even_if_they_get_two_answers(tmp_path):
    graph(tmp_path / "m.onnx", "y = Softmax(x)")
    with pytest.raises(InputError, match="probably not scaled"):
        intnn.from_onnx(tmp_path / "m.onnx", ROWS * 1000 + [9000, 9000, 0, 0])


def test_a_pickle_is_never_run(tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    (tmp_path / "m.pkl").write_bytes(pickle.dumps(Trap()))
    with pytest.raises(InputError, match="ONNX"):
        read_onnx(tmp_path / "m.pkl")
    assert not (tmp_path / "ran").exists()
