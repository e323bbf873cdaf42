"""Float, hybrid and uint8 .tflite files, brought to int8. TFLite Micro runs the float originals."""

from pathlib import Path

import numpy as np
import pytest

import intnn
from intnn.errors import InputError
from intnn.importing.calibrated.balancing import balanced
from intnn.importing.calibrated.conversion import Original
from intnn.importing.calibrated.evaluation import evaluate
from intnn.importing.calibrated.folding import folded
from intnn.importing.calibrated.ranges import calibrate
from intnn.importing.calibrated.rounding import Covariance
from intnn.importing.tflite_file import parse_tflite
from tests.tflite_graphs import CASES, Graph, as_floats, micro_outputs, random_case, random_network, some_codes


def rows_for(graph, count=120):
    return np.random.default_rng(0).normal(0, 2, (count, np.prod(graph.shape(graph.input)))).astype(np.float32)


def convert(content, rows):
    original = Original(parse_tflite(content))
    return original.convert(original.outline(), rows)


def kinds(model):
    return [node.op.kind for node in model.nodes]


# These two hold a QUANTIZE, which has no float form.
@pytest.mark.parametrize("case", [case for case in CASES if case not in ("requantize", "concatenation")])
@pytest.mark.parametrize("seed", range(2))
def test_each_operator_is_evaluated_as_tflite_micro_does_and_survives_conversion(case, seed):
    graph, output = random_case(case, seed)
    content, rows = as_floats(graph).file(output), rows_for(graph)
    expected, read = micro_outputs(content, rows[:4]), parse_tflite(content)
    for form in read, balanced(folded(read), rows):
        np.testing.assert_allclose(evaluate(form, rows[:4]), expected, atol=1e-4 * abs(expected).max())
    assert convert(content, rows).movement.rms_error < 0.04 * abs(expected).max()


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("hybrid", [False, True])
def test_a_whole_network_keeps_its_answers(seed, hybrid):
    graph, output = random_network(seed)
    content, rows = as_floats(graph, int8_weights=hybrid).file(output), rows_for(graph, 200)
    conversion = convert(content, rows)
    expected = micro_outputs(as_floats(random_network(seed)[0]).file(output), rows[conversion.compared])
    errors = conversion.model.outputs(rows[conversion.compared]) - expected
    assert np.sqrt((errors**2).mean()) == pytest.approx(conversion.movement.rms_error, rel=0.01)
    assert conversion.movement.rms_error < 0.02
    assert (conversion.movement.rows, conversion.movement.calibration_rows) == (50, 150)


def test_the_compared_rows_play_no_part_in_calibration():
    graph, output = random_network(0)
    content, rows = as_floats(graph).file(output), rows_for(graph)
    first = convert(content, rows)
    rows[first.compared] *= 50
    second = convert(content, rows)
    assert second.model.to_json() == first.model.to_json()
    assert second.movement.rms_error > 3 * first.movement.rms_error


def test_a_uint8_file_keeps_its_codes_at_both_ends():
    graph = Graph((1, 6, 6, 3), 1)
    output = graph.conv(graph.conv(graph.input, 4, (3, 3), per_channel=False), 5, per_channel=False)
    signed = graph.model(output)
    for tensor in (it for it in graph.tensors if it["dtype"] == "int8"):
        data = None if tensor["data"] is None else (tensor["data"].astype(int) + 128).astype(np.uint8)
        tensor.update(dtype="uint8", zero_points=tensor["zero_points"] + 128, data=data)
    codes = some_codes(signed, 80)
    model = convert(graph.file(output), signed.as_readings(codes)).model
    assert model.takes_codes
    unsigned = model.infer(codes.astype(int) + 128)
    assert unsigned.dtype == np.uint8
    assert abs(unsigned.astype(int) - 128 - signed.infer(codes)).max() <= 1


def test_arithmetic_padding_and_transposes_fold_into_the_layers():
    graph = Graph((1, 6, 5, 3), 2)
    image = graph.conv(graph.pad(graph.input, [(0, 0), (1, 0), (2, 1), (0, 0)]), 4, (3, 3), padding="VALID")
    image = graph.binary("SUB", graph.constant((4,)), graph.binary("MUL", image, graph.constant((4,))))
    output = graph.dense(graph.transpose(graph.unary("RELU", image), (0, 3, 1, 2)), 6)
    conversion = convert(as_floats(graph).file(output), rows_for(graph))
    assert kinds(conversion.model) == ["convolution", "fully_connected"]
    assert conversion.movement.rms_error < 0.05 * conversion.movement.spread


def test_a_quiet_channel_is_not_lost_beside_a_loud_one():
    graph = Graph((1, 4, 4, 2), 0)
    output = graph.conv(graph.conv(graph.input, 2, bias=False), 2, bias=False)
    as_floats(graph).tensors[1]["data"] = np.float32([[1, 0], [0, 0.1]]).reshape(2, 1, 1, 2)
    graph.tensors[3]["data"] = np.float32([[1, 0], [0, 10]]).reshape(2, 1, 1, 2)
    movement = convert(graph.file(output), rows_for(graph)).movement
    assert movement.rms_error < 0.04 * movement.spread


def behind_a_normalization(shape, layers):
    """Writes a float network that takes a pressure, an acceleration and a strain as they are, and returns such rows."""
    graph, means, sizes = Graph(shape, 3), np.float32([101_300, 9.8, 0]), np.float32([900, 2, 0.001])
    mean, gain = graph.constant((3,)), graph.constant((3,))
    output = layers(graph, graph.binary("MUL", graph.binary("SUB", graph.input, mean), gain))
    as_floats(graph).tensors[mean]["data"], graph.tensors[gain]["data"] = means, 3 / sizes
    Path("net.tflite").write_bytes(graph.file(output))
    return (means + sizes * np.random.default_rng(0).normal(size=(300, *shape[1:]))).astype(np.float32)


def test_a_dense_network_gets_a_scale_for_each_input_where_one_would_not_do(cli):
    rows = behind_a_normalization((1, 3), lambda graph, x: graph.softmax(graph.dense(graph.dense(x, 8, "RELU"), 3)))
    expected = micro_outputs(Path("net.tflite").read_bytes(), rows[200:])
    np.save("x.npy", rows[:200])
    assert "as a dense network" in cli("import net.tflite --data x.npy --effort quick -o m.json").err
    with pytest.warns(UserWarning, match="as a dense network"):
        from_python = intnn.from_tflite("net.tflite", rows[:200])
    for model in intnn.Model.load("m.json"), from_python:
        assert abs(model.probabilities(rows[200:]) - expected).mean() < 0.05 * expected.std(axis=0).mean()


@pytest.mark.parametrize("convolves", [False, True])
def test_more_inputs_than_a_dense_network_may_have_are_converted_as_a_graph(convolves):
    graph = Graph((1, 130, 130, 1))
    output = graph.dense(graph.conv(graph.input, 1) if convolves else graph.input, 2)
    assert Original(parse_tflite(as_floats(graph).file(output))).as_dense(rows_for(graph, 8)) is None


def test_any_other_is_refused_if_one_scale_would_lose_its_small_inputs(cli):
    np.save("x.npy", behind_a_normalization((1, 1, 8, 3), lambda graph, x: graph.dense(graph.conv(x, 4, (1, 3)), 2)))
    result = cli("import net.tflite --data x.npy -o m.json")
    assert (result.status, Path("m.json").exists()) == (2, False)
    assert "very different units" in result.err


def test_a_long_tail_is_clipped_but_an_answer_is_not():
    graph = Graph((1, 2000), 0)
    output = graph.unary("RELU", graph.input)
    read = parse_tflite(as_floats(graph).file(output))
    rows = np.random.default_rng(0).exponential(size=(500, 2000))
    grids = calibrate(read, rows).grids
    assert grids[read.input].scale < 0.95 * grids[read.output].scale
    assert grids[read.output].scale == pytest.approx(rows.max() / 255)


def errors_on_new_rows(model, content, graph):
    """Each target's RMS error, as a share of its deviation."""
    rows = np.random.default_rng(1).normal(0, 2, (3000, np.prod(graph.shape(graph.input))))
    expected = evaluate(parse_tflite(content), rows)
    return np.sqrt(((model.outputs(rows) - expected) ** 2).mean(axis=0)) / expected.std(axis=0)


def small_regression(seed, activation="NONE"):
    graph = Graph((1, 1, 6, 2), seed)
    output = graph.dense(graph.conv(graph.input, 4, (1, 3), activation="RELU"), 2, activation)
    return as_floats(graph), output


@pytest.mark.parametrize("seed", range(4))
def test_a_regression_has_room_for_rows_beyond_the_few_that_calibrated_it(seed):
    graph, output = small_regression(seed)
    content = graph.file(output)
    assert errors_on_new_rows(convert(content, rows_for(graph, 40)).model, content, graph).max() < 0.05


def test_values_that_stop_at_a_bound_get_no_room():
    graph = Graph((1, 50), 0)
    output = graph.unary("RELU6", graph.input)
    read = parse_tflite(as_floats(graph).file(output))
    grids = calibrate(read, np.random.default_rng(0).normal(4, 3, (30, 50)).clip(-2, 8)).grids
    assert (grids[read.input].scale, grids[read.output].scale) == pytest.approx((10 / 255, 6 / 255), rel=0.01)


@pytest.mark.parametrize("activation", ["NONE", "RELU"])
def test_targets_of_unlike_sizes_each_get_their_own_scale(cli, activation):
    graph, output = small_regression(0, activation)
    weights, biases = (graph.tensors[index] for index in graph.operators[-1][1][1:])
    weights["data"] = abs(weights["data"]) * np.float32([[100], [0.01]])
    biases["data"] = np.float32([100_000 * (activation == "NONE"), 0])
    content = graph.file(output)
    convert(content, rows_for(graph)).model.save("m.json")
    assert errors_on_new_rows(intnn.Model.load("m.json"), content, graph).max() < 0.06
    for readings in "floats", "integers":
        assert cli(f"bench m.json --board cortex-m4 --readings {readings}").status == 0
    cli("export m.json --name m -o out")
    header = Path("out/m.h").read_text()
    assert "m_INPUT_SCALE" in header
    assert "m_OUTPUT_SCALE" not in header


def test_weights_on_like_inputs_are_rounded_so_that_their_errors_cancel():
    graph, rng = Graph((1, 40)), np.random.default_rng(0)
    output = graph.dense(graph.input, 8)
    read = parse_tflite(as_floats(graph).file(output))
    series, steps = rng.normal(size=(2000, 40)).cumsum(axis=1), rng.uniform(-100, 100, (8, 40))
    covariance = Covariance(read.operators[0], read.inputs_of(read.operators[0]), 1000)
    covariance.add(series[:1000])
    ours, nearest = ((series[1000:] @ (codes - steps).T).std() for codes in (covariance.rounded(steps), steps.round()))
    assert ours < nearest / 2


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (None, r"needs X: .* the shape \(N, 12, 10, 3\)"),
        (np.ones((3, 360)), "at least 8 rows"),
        (np.ones((30, 360)), "every row of the data is the same"),
        (np.full((30, 360), np.nan), "missing or infinite"),
        (np.ones((30, 3, 12, 10)), r"takes readings of the shape \(12, 10, 3\)"),
    ],
)
def test_rows_that_cannot_calibrate_are_refused(tmp_path, rows, message):
    graph, output = random_network(0)
    (tmp_path / "m.tflite").write_bytes(as_floats(graph).file(output))
    with pytest.raises(InputError, match=message):
        intnn.from_tflite(tmp_path / "m.tflite", rows)


def test_the_command_takes_arrays_and_tables(cli):
    graph, output = random_network(1, classes=3)
    Path("net.tflite").write_bytes(as_floats(graph).file(output))
    rows, classes = rows_for(graph), np.arange(120) % 3
    assert "needs --data: a few hundred typical inputs" in cli("import net.tflite -o m.json").err
    np.save("x.npy", rows.reshape(-1, 12, 10, 3))
    assert "on 30 rows that calibration did not see" in cli("import net.tflite --data x.npy -o m.json").out
    from_array = intnn.Model.load("m.json").outputs(rows)
    assert cli("bench m.json --board cortex-m4 --data x.npy --json").json["runs"][0]["mismatches"] == 0

    lines = [",".join([*map(str, row), "cab"[index]]) for row, index in zip(rows, classes, strict=True)]
    Path("x.csv").write_text("\n".join([",".join([*(f"p{n}" for n in range(360)), "kind"]), *lines]))
    assert cli("import net.tflite --data x.csv -o m.json --json").json["scores"]["original"]["labels"] == list("abc")
    np.testing.assert_array_equal(intnn.Model.load("m.json").outputs(rows), from_array)

    np.savez("test.npz", X=rows[:40], y=classes[:40])
    report = cli("import net.tflite --data x.npy --test test.npz -o m.json --json").json
    assert (report["moved"]["calibration_rows"], report["scores"]["int8 network"]["rows"]) == (120, 40)
    assert "are for dense ONNX networks" in cli("import net.tflite --data x.npy --weights 7 -o m.json").err
