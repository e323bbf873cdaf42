"""ONNX files with convolutions, against ONNX's own evaluator."""

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator

import intnn
from intnn.errors import InputError
from intnn.importing import onnx_graph_operators

RNG = np.random.default_rng(0)
IMAGE, SERIES = (3, 6, 5), (3, 10)
FLOATS = {"k": (4, 3, 3, 3), "grouped": (6, 2, 2, 2), "line": (4, 3, 3), "b": (4,), "gain": (4, 1, 1), "v": (4, 3)}
CONSTANTS = {name: RNG.normal(0, 0.3, shape).astype(np.float32) for name, shape in (FLOATS | {"w": (5, 48)}).items()}
CONSTANTS |= {"variance": np.float32([1, 2, 0.5, 3]), "double": np.float32([1, 1, 2, 1.5])}
CONSTANTS |= {"low": np.float32(-0.5), "high": np.float32(2), "step": np.float32(0.04)}
CONSTANTS |= {"margins": np.array([0, 0, 1, 0, 0, 1, 0, 2]), "rows": np.array([0, 4, -1]), "middle": np.uint8(120)}
CONSTANTS |= {"starts": np.array([1, -1]), "ends": np.array([2**63 - 1, -(2**63)]), "strides": np.array([2, -1])}
CONSTANTS |= {"axes": np.array([1, -1]), "time": np.array([2]), "first": np.array([0]), "last": np.array(-1)}
CONSTANTS |= {"chomp": np.array([-2])}
CONSTANTS |= {"codes": RNG.integers(-90, 90, (4, 3, 3, 3)).astype(np.int8), "steps": np.float32([2, 3, 4, 5]) / 1000}


def save(path, shape, body, opset=19, batch="N"):
    ends = f"(float[{batch}, {', '.join(map(str, shape))}] x) => (float y)"
    model = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": {opset}]> g {ends} {{ {body} }}')
    model.graph.initializer.extend(onnx.numpy_helper.from_array(np.array(it), name) for name, it in CONSTANTS.items())
    onnx.save(model, path)
    return model, np.random.default_rng(1).uniform(-2, 2, (100, *shape)).astype(np.float32)


def converted(path, shape, body):
    """The model, once it has been held against the evaluator on rows that it was not given."""
    proto, rows = save(path, shape, body)
    model, evaluator = intnn.from_onnx(path, rows[:90]), ReferenceEvaluator(proto)
    expected = np.array([evaluator.run(None, {"x": row[None]})[0].ravel() for row in rows[90:]])
    assert np.sqrt(((model.outputs(rows[90:]) - expected) ** 2).mean()) < 0.06 * expected.std()
    assert model.schema.input_shape == shape
    return model


@pytest.mark.parametrize(
    "body",
    [
        "y = Conv<group=2, pads=[1, 0, 0, 1], strides=[2, 1], dilations=[1, 2]>(h, grouped)",
        'y = Conv<group=2, auto_pad="SAME_LOWER">(h, grouped)',
        'y = Conv<group=2, auto_pad="SAME_UPPER">(h, grouped)',
        "y = MaxPool<kernel_shape=[3, 2], strides=[2, 2], ceil_mode=1>(h)",
        "y = AveragePool<kernel_shape=[3, 3], pads=[1, 1, 1, 1]>(h)",
        "y = AveragePool<kernel_shape=[2, 3], pads=[1, 1, 0, 1], count_include_pad=1>(h)",
        "g = GlobalAveragePool(h) s = Sigmoid(g) y = Mul(h, s)",
        "t = Tanh(h) m = Mul(gain, t) s = Sub(m, h) y = Concat<axis=1>(s, t, h)",
        "r = Relu(h) y = BatchNormalization(r, b, b, b, variance)",
        "c = Clip(h, low, high) y = Pad(c, margins, high)",
        "c = Clip(h, , high) y = HardSwish(c)",
        "e = Elu<alpha=0.4>(h) y = HardSigmoid(e)",
        'y = Resize<coordinate_transformation_mode="asymmetric", nearest_mode="floor">(h, , double)',
        "y = Resize(h, , double)",
        "r = Reshape(h, rows) t = Transpose<perm=[0, 2, 1]>(r) y = MatMul(t, v)",
        "y = Softmax<axis=1>(h)",
        "y = ReduceMax(h, time)",
        "y = Slice(h, starts, ends, axes, strides)",
        "y = Gather<axis=2>(h, last)",
    ],
)
def test_each_operator_keeps_the_answers_and_the_layout(tmp_path, body):
    converted(tmp_path / "m.onnx", IMAGE, f"h = Conv(x, k, b) {body}")


@pytest.mark.parametrize(
    ("end", "op"), [("p = ReduceMax<keepdims=0>(s, time)", "max_pool"), ("p = Gather<axis=2>(s, last)", "slice")]
)
def test_a_causal_convolution_is_cut_to_length_and_summed_up_over_time(tmp_path, end, op):
    body = f"h = Conv<pads=[2, 2]>(x, line, b) s = Slice(h, first, chomp, time) {end} y = MatMul(p, v)"
    kinds = [node.op.kind for node in converted(tmp_path / "m.onnx", SERIES, body).nodes]
    assert kinds == ["transpose", "convolution", "slice", op, "fully_connected"]


def test_a_classifier_folds_into_few_ops(tmp_path):
    body = """h = Conv(x, k) n = BatchNormalization(h, variance, b, b, variance) r = Relu(n) f = Flatten(r)
              z = Gemm<transB=1, alpha=0.5>(f, w) y = Softmax(z)"""
    model = converted(tmp_path / "m.onnx", IMAGE, body)
    assert [node.op.kind for node in model.nodes] == ["transpose", "convolution", "fully_connected", "softmax"]
    assert model.schema.labels == (0, 1, 2, 3, 4)


def test_a_series_with_its_channels_last_needs_no_transpose(tmp_path):
    body = """t = Transpose<perm=[0, 2, 1]>(x) h = Conv<dilations=[2], pads=[4, 0]>(t, line, b)
              p = MaxPool<kernel_shape=[2], strides=[2]>(h) y = Transpose<perm=[0, 2, 1]>(p)"""
    model = converted(tmp_path / "m.onnx", SERIES[::-1], body)
    assert [node.op.kind for node in model.nodes] == ["convolution", "max_pool"]


def test_a_qdq_file_keeps_its_scales_and_weights(tmp_path):
    body = """q = QuantizeLinear(x, step, middle) d = DequantizeLinear(q, step, middle)
              weights = DequantizeLinear<axis=0>(codes, steps) h = Conv(d, weights, b) r = Relu(h)
              p = QuantizeLinear(r, step, middle) y = DequantizeLinear(p, step, middle)"""
    model = converted(tmp_path / "m.onnx", IMAGE, body)
    assert (model.scaling.scale, model.scaling.zero_point) == model.output_quantization == (CONSTANTS["step"], -8)
    np.testing.assert_array_equal(model.nodes[1].op.weights, CONSTANTS["codes"].transpose(0, 2, 3, 1))


def test_an_older_operator_set_is_read_by_its_own_rules(tmp_path):
    _, rows = save(tmp_path / "m.onnx", IMAGE, "h = Conv(x, k) c = Clip<min=0.0, max=6.0>(h) y = Softmax(c)", opset=9)
    assert intnn.from_onnx(tmp_path / "m.onnx", rows).outputs(rows).sum(axis=1).mean() == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize(
    ("body", "batch", "message"),
    [
        ("y = Erf(h)", "N", "it uses Erf"),
        ('y = Resize<mode="linear">(h, , double)', "N", "at Resize: intnn resizes only to the nearest"),
        ('y = Pad<mode="edge">(h, margins)', "N", "pads only with a constant"),
        ("y = Gather<axis=1>(h, axes)", "N", "must pick only one place"),
        ("y = Div(h, h)", "N", "divides by the network's values"),
        ("l = LogSoftmax(h) y = Relu(l)", "N", "LogSoftmax must end the network"),
        ("y = Relu(h)", 8, "a batch of 1 or an open one"),
        ("y = Add(h, b)", "N", "not valid ONNX"),
    ],
)
def test_the_cause_of_a_refusal_is_named(tmp_path, body, batch, message):
    _, rows = save(tmp_path / "m.onnx", IMAGE, f"h = Conv(x, k, b) {body}", batch=batch)
    with pytest.raises(InputError, match=message):
        intnn.from_onnx(tmp_path / "m.onnx", rows)


def test_a_misreading_is_caught_by_the_evaluator(tmp_path, monkeypatch):
    monkeypatch.setitem(onnx_graph_operators.GRAPH_RULES, "Tanh", onnx_graph_operators.GRAPH_RULES["Sigmoid"])
    _, rows = save(tmp_path / "m.onnx", IMAGE, "h = Conv(x, k) y = Tanh(h)")
    with pytest.raises(InputError, match="at Tanh, ONNX's own evaluator differs"):
        intnn.from_onnx(tmp_path / "m.onnx", rows)


@pytest.mark.parametrize("step", ["r = LeakyRelu(h)", "s = Sigmoid(h) r = Mul(h, s)", "t = Relu(h) r = Add(t, h)"])
def test_a_dense_network_with_a_branch_or_another_activation_is_read_as_a_graph(tmp_path, step):
    assert not converted(tmp_path / "m.onnx", (3,), f"h = Gemm<transB=1>(x, v, b) {step} y = MatMul(r, v)").is_dense
