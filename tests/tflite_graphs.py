"""Small int8 .tflite files that the tests build, and TFLite Micro as their judge.

    graph = Graph((1, 6, 7, 3), seed=1)
    out = graph.conv(graph.input, 8, size=(3, 3), activation="RELU")
    model = graph.model(out)      # or graph.file(out) for the bytes

`CASES` has a small random graph for every operator, and `random_network` mixes them.
"""

import math

import numpy as np
import pytest
import tflite

from intnn.importing.exact import exact_model
from intnn.importing.tflite_file import parse_tflite
from intnn.testing.tflite_writer import tflite_bytes

ACTIVATIONS = ("NONE", "RELU", "RELU6", "RELU_N1_TO_1")
_SPREAD = 60  # Codes lie about this far from their zero point, and scales are chosen to keep them so.


class Graph:
    """Each method adds an operator with random constants, and returns the index of its output."""

    def __init__(self, shape, seed=0, dtype="int8"):
        self.rng = np.random.default_rng(seed)
        self.tensors, self.operators = [], []
        self.input = self.tensor(shape, dtype=dtype, scale=() if dtype == "float32" else None)

    def choose(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def tensor(self, shape, scale=None, zero_point=None, dtype="int8", data=None, axis=0):
        scales = np.atleast_1d(self.rng.uniform(0.02, 0.1) if scale is None else scale).astype(np.float32)
        if zero_point is None:
            zero_point = self.choose(-128, *self.rng.integers(-40, 40, 2)) + (128 if dtype == "uint8" else 0)
        fields = {"shape": tuple(map(int, shape)), "dtype": dtype, "scales": scales, "data": data, "axis": axis}
        self.tensors.append(fields | {"zero_points": np.full(len(scales), zero_point, np.int64)})
        return len(self.tensors) - 1

    def shape(self, tensor):
        return self.tensors[tensor]["shape"]

    def scale(self, tensor):
        return float(self.tensors[tensor]["scales"][0])

    def like(self, tensor, shape):
        facts = self.tensors[tensor]
        return self.tensor(shape, facts["scales"], facts["zero_points"][:1].sum(), facts["dtype"])

    def integers(self, values):
        return self.tensor(np.shape(values), (), dtype="int32", data=np.array(values, np.int32))

    def constant(self, shape, like=None):
        tensor = self.tensor(shape) if like is None else self.like(like, shape)
        self.tensors[tensor]["data"] = self.rng.integers(-128, 128, shape).astype(np.int8)
        return tensor

    def operator(self, name, inputs, output, table=None, **options):
        self.operators.append((name, inputs, output, table, options))
        return output

    def _weighted(self, source, shape, axis, per_channel, bias):
        """The weights, the biases if any, and a scale for the output."""
        outputs, weights = shape[axis], self.rng.integers(-127, 128, shape).astype(np.int8)
        reach = 73 * math.sqrt(weights.size / outputs)
        scales = self.rng.uniform(0.5, 1.5, outputs if per_channel else 1) / reach
        constants = [self.tensor(shape, scales, 0, data=weights, axis=axis)]
        if bias:
            # Most of each bias cancels what the mean code adds, as training would have it, so few channels saturate.
            totals = np.moveaxis(weights, axis, 0).reshape(outputs, -1).sum(axis=1)
            mean = -self.tensors[source]["zero_points"][0] // 2
            biases = (self.rng.normal(0, reach * _SPREAD / 3, outputs) - mean * totals).astype(np.int32)
            constants.append(self.tensor((outputs,), scales * self.scale(source), 0, "int32", biases))
        return constants, self.scale(source) * self.rng.uniform(0.8, 1.6)

    def _slid(self, source, size, stride, dilation, padding):
        spans = (np.array(size) - 1) * dilation + 1 if padding == "VALID" else 1
        options = {"Padding": getattr(tflite.Padding, padding), "StrideH": stride[0], "StrideW": stride[1]}
        return (np.array(self.shape(source)[1:3]) - spans) // stride + 1, options

    def conv(self, source, outputs, size=(1, 1), stride=(1, 1), dilation=(1, 1), padding="SAME", activation="NONE",
             per_channel=True, bias=True, groups=1, depthwise=False):  # fmt: skip
        shape = (1, *size, outputs) if depthwise else (outputs, *size, self.shape(source)[3] // groups)
        constants, scale = self._weighted(source, shape, 3 if depthwise else 0, per_channel, bias)
        image, options = self._slid(source, size, stride, dilation, padding)
        options |= {"DilationHFactor": dilation[0], "DilationWFactor": dilation[1], **_fused(activation)}
        if depthwise:
            options["DepthMultiplier"] = outputs // self.shape(source)[3]
        name, table = ("DEPTHWISE_CONV_2D", "DepthwiseConv2DOptions") if depthwise else ("CONV_2D", "Conv2DOptions")
        return self.operator(name, [source, *constants], self.tensor((1, *image, outputs), scale), table, **options)

    def depthwise(self, source, multiplier=1, size=(3, 3), **options):
        return self.conv(source, multiplier * self.shape(source)[3], size, depthwise=True, **options)

    def transposed_conv(self, source, outputs, size, stride, padding, activation="NONE", per_channel=True, bias=True):
        _, *image, inputs = self.shape(source)
        (weights, *biases), scale = self._weighted(source, (outputs, *size, inputs), 0, per_channel, bias)
        overhang = np.maximum(np.subtract(size, stride), 0) * (padding == "VALID")
        shape = (1, *np.multiply(image, stride) + overhang, outputs)
        options = self._slid(source, size, stride, (1, 1), padding)[1] | _fused(activation)
        operands, output = [self.integers(shape), weights, source, *biases], self.tensor(shape, scale)
        return self.operator("TRANSPOSE_CONV", operands, output, "TransposeConvOptions", **options)

    def dense(self, source, outputs, activation="NONE", per_channel=False, bias=True, keep_axes=False):
        given = self.shape(source)
        inputs, shape = (given[-1], (*given[:-1], outputs)) if keep_axes else (math.prod(given), (1, outputs))
        constants, scale = self._weighted(source, (outputs, inputs), 0, per_channel, bias)
        options, operands = {"KeepNumDims": keep_axes, **_fused(activation)}, [source, *constants, -1][:3]
        return self.operator("FULLY_CONNECTED", operands, self.tensor(shape, scale), "FullyConnectedOptions", **options)

    def pool(self, source, kind="AVERAGE", size=(2, 2), stride=(2, 2), padding="VALID", activation="NONE"):
        image, options = self._slid(source, size, stride, (1, 1), padding)
        options |= {"FilterHeight": size[0], "FilterWidth": size[1], **_fused(activation)}
        output = self.like(source, (1, *image, self.shape(source)[3]))
        return self.operator(f"{kind}_POOL_2D", [source], output, "Pool2DOptions", **options)

    def binary(self, name, first, second, activation="NONE"):
        """`name` is ADD, SUB or MUL."""
        scales = self.scale(first), self.scale(second)
        scale = (math.prod(scales) * 2 * _SPREAD if name == "MUL" else sum(scales)) * self.rng.uniform(0.7, 1.4)
        output = self.tensor(np.broadcast_shapes(self.shape(first), self.shape(second)), scale)
        return self.operator(name, [first, second], output, f"{name.title()}Options", **_fused(activation))

    def mean(self, source, axes=(1, 2), keep_axes=False):
        shape = np.zeros(self.shape(source)).mean(axis=axes, keepdims=keep_axes).shape
        output = self.choose(
            self.like(source, shape), self.tensor(shape, self.scale(source) * self.rng.uniform(0.4, 1))
        )
        return self.operator("MEAN", [source, self.integers(axes)], output, "ReducerOptions", KeepDims=keep_axes)

    def maximum(self, source, axes=(1, 2), keep_axes=False):
        output = self.like(source, np.zeros(self.shape(source)).max(axis=axes, keepdims=keep_axes).shape)
        return self.operator("REDUCE_MAX", [source, self.integers(axes)], output, "ReducerOptions", KeepDims=keep_axes)

    def slice(self, source, begins, sizes):
        shape = np.where(np.less(sizes, 0), np.subtract(self.shape(source), begins), sizes)
        return self.operator("SLICE", [source, self.integers(begins), self.integers(sizes)], self.like(source, shape))

    def strided_slice(self, source, *index):
        """`index` is NumPy's, with a number or a slice for every axis."""
        parts = [part if isinstance(part, slice) else slice(part, part + 1) for part in index]
        limits = np.transpose([(part.start or 0, part.stop or 0, part.step or 1) for part in parts])
        flags = [(part.start is None, part.stop is None, part is not it) for part, it in zip(parts, index, strict=True)]
        masks = dict(zip(("BeginMask", "EndMask", "ShrinkAxisMask"), 2 ** np.arange(len(index)) @ flags, strict=True))
        inputs, output = (
            [source, *map(self.integers, limits)],
            self.like(source, np.zeros(self.shape(source))[index].shape),
        )
        return self.operator("STRIDED_SLICE", inputs, output, "StridedSliceOptions", **masks)

    def concatenate(self, parts, axis=-1):
        """Parts with another scale than the first are requantized, as a converter would."""
        first, *rest = parts
        parts = [first, *(self.operator("QUANTIZE", [part], self.like(first, self.shape(part))) for part in rest)]
        shape = np.concatenate([np.zeros(self.shape(part)) for part in parts], axis).shape
        return self.operator("CONCATENATION", parts, self.like(first, shape), "ConcatenationOptions", Axis=axis)

    def pad(self, source, margins, with_value=False):
        inputs = [source, self.integers(margins), *([self.constant((1,), source)] if with_value else [])]
        output = self.like(source, self.shape(source) + np.sum(margins, axis=1))
        return self.operator("PADV2" if with_value else "PAD", inputs, output)

    def transpose(self, source, order):
        output = self.like(source, np.take(self.shape(source), order))
        return self.operator("TRANSPOSE", [source, self.integers(order)], output)

    def resize(self, source, size, corners=False, centres=False):
        inputs, output = [source, self.integers(size)], self.like(source, (1, *size, self.shape(source)[3]))
        options = {"AlignCorners": corners, "HalfPixelCenters": centres}
        return self.operator("RESIZE_NEAREST_NEIGHBOR", inputs, output, "ResizeNearestNeighborOptions", **options)

    def reshape(self, source, shape):
        output = self.like(source, np.zeros(self.shape(source)).reshape(shape).shape)
        return self.operator("RESHAPE", [source, self.integers(shape)], output)

    def expand(self, source, axis):
        output = self.like(source, np.expand_dims(np.zeros(self.shape(source)), axis).shape)
        return self.operator("EXPAND_DIMS", [source, self.integers(axis)], output)

    def squeeze(self, source, axis):
        output = self.like(source, np.zeros(self.shape(source)).squeeze(axis).shape)
        return self.operator("SQUEEZE", [source], output, "SqueezeOptions", SqueezeDims=np.array([axis], np.int32))

    def softmax(self, source, beta=1.0, dtype="int8"):
        limits = np.iinfo(dtype)
        output = self.tensor(self.shape(source), 2.0**-limits.bits, limits.min, dtype)
        return self.operator("SOFTMAX", [source], output, "SoftmaxOptions", Beta=beta)

    def unary(self, name, source):
        """`name` is an activation, QUANTIZE or DEQUANTIZE."""
        shape = self.shape(source)
        if name == "LEAKY_RELU":
            return self.operator(name, [source], self.tensor(shape), "LeakyReluOptions", Alpha=self.rng.uniform(0, 0.5))
        fixed = {"LOGISTIC": (1 / 256, -128), "TANH": (1 / 128, 0), "DEQUANTIZE": ((), 0, "float32")}
        output = self.like(source, shape) if name == "RELU6" else self.tensor(shape, *fixed.get(name, ()))
        return self.operator(name, [source], output)

    def model(self, output, **options):
        return exact_model(parse_tflite(self.file(output)), **options)

    def file(self, *outputs):
        return tflite_bytes(self.tensors, self.operators, self.input, outputs)


def _fused(activation):
    return {"FusedActivationFunction": getattr(tflite.ActivationFunctionType, activation)}


def micro_outputs(content, inputs):
    """TFLite Micro's flat outputs for rows of inputs. The test is skipped on a platform that it has no wheel for."""
    interpreter = pytest.importorskip("tflite_micro").runtime.Interpreter.from_bytes(content, arena_size=2**21)
    outputs = []
    for row in inputs:
        interpreter.set_input(row.reshape(interpreter.get_input_details(0)["shape"]), 0)
        interpreter.invoke()
        outputs.append(interpreter.get_output(0).ravel())
    return np.array(outputs)


def some_codes(model, count=12, seed=0):
    """Rows of random codes, after one of the least code, one of the greatest, and one that mixes the two."""
    rng, low, high = np.random.default_rng(seed), model.scaling.bottom, model.scaling.top
    codes = rng.integers(low, high + 1, (max(count, 3), model.shape[0]))
    codes[0], codes[1], codes[2] = low, high, rng.choice([low, high], model.shape[0])
    return codes[-count:].astype(model.scaling.dtype)


# Each of these adds one operator with random options to an image of at least 5 by 5, and returns its output.


def _sliding(graph, dilates=True):
    pairs = {"size": graph.rng.integers(1, 4, 2), "stride": graph.rng.integers(1, 4, 2)}
    pairs |= {"dilation": graph.rng.integers(1, 3, 2)} if dilates else {}
    options = {"padding": graph.choose("SAME", "VALID"), "activation": graph.choose(*ACTIVATIONS)}
    return {key: tuple(pair.tolist()) for key, pair in pairs.items()} | options


def _weights(graph):
    return {"per_channel": graph.choose(True, True, False), "bias": graph.choose(True, True, False)}


def _grouped(graph, image):
    return graph.conv(graph.conv(image, 6), 6 * graph.choose(1, 2), groups=graph.choose(2, 3), **_sliding(graph))


def _dense(graph, image):
    options = {"activation": graph.choose(*ACTIVATIONS), "keep_axes": graph.choose(True, False), **_weights(graph)}
    return graph.dense(image, graph.choose(1, 9, 16), **options)


def _binary(name):
    def add(graph, image):
        channels = graph.shape(image)[3]
        other = graph.choose(
            lambda: graph.conv(image, channels),
            lambda: graph.conv(image, 1),
            lambda: graph.mean(image, keep_axes=True),
            lambda: graph.constant(graph.choose((), (channels,), graph.shape(image), (graph.shape(image)[1], 1, 1))),
            lambda: image,
        )()
        return graph.binary(name, *graph.choose((image, other), (other, image)), graph.choose(*ACTIVATIONS))

    return add


def _concatenation(graph, image):
    parts = [image, graph.unary("TANH", image), graph.constant(graph.shape(image))]
    return graph.concatenate(parts[: graph.choose(2, 3)], graph.choose(1, 2, 3, -1, 0))


def _conv1d(graph, image):
    """Keras wraps each 2D operator in reshapes."""
    series = graph.reshape(image, (1, -1, graph.shape(image)[3]))
    convolved = graph.conv(graph.expand(series, -3), 4, (1, 5), dilation=(1, graph.choose(1, 2)), activation="RELU")
    pooled = graph.pool(graph.expand(graph.squeeze(convolved, 1), 2), "MAX", (2, 1), (2, 1))
    return graph.mean(graph.squeeze(pooled, 2), (1,))


def _softmax(graph, image):
    logits = graph.choose(lambda: image, lambda: graph.dense(image, 7))()
    return graph.softmax(logits, graph.choose(1.0, 0.3, 9.0), graph.choose("int8", "int16"))


def _requantize(graph, image):
    dtype = graph.choose("int8", "uint8", "int16", "int32")
    return graph.operator("QUANTIZE", [image], graph.tensor(graph.shape(image), dtype=dtype))


def _strided_slice(graph, image):
    parts = np.s_[:, 1:, :-2, -3:99, ::2, 1:4:2, ::-1, 3:0:-2, -1, 2]
    return graph.strided_slice(
        image, np.s_[:], graph.choose(*parts), graph.choose(*parts), graph.choose(*np.s_[:, ::-2])
    )


CASES = {
    "convolution": lambda g, image: g.conv(image, g.choose(1, 3, 6, 8), **_sliding(g), **_weights(g)),
    "grouped": _grouped,
    "depthwise": lambda g, image: g.depthwise(image, g.choose(1, 1, 2, 3), **_sliding(g), **_weights(g)),
    "dense": _dense,
    "average pool": lambda g, image: g.pool(image, "AVERAGE", **_sliding(g, dilates=False)),
    "max pool": lambda g, image: g.pool(image, "MAX", **_sliding(g, dilates=False)),
    "mean": lambda g, image: g.mean(
        image, g.choose((1, 2), (2, 1), (1,), (-1,), (0, 2), (1, 3)), g.choose(False, True)
    ),
    **{name.lower(): _binary(name) for name in ("ADD", "SUB", "MUL")},
    "concatenation": _concatenation,
    "pad": lambda g, image: g.pad(image, [(0, 0), *g.rng.integers(0, 3, (3, 2))], g.choose(False, True)),
    "transpose": lambda g, image: g.transpose(image, g.rng.permutation(4)),
    "resize": lambda g, image: g.resize(image, g.rng.integers(1, 14, 2), g.choose(False, True)),
    "conv1d": _conv1d,
    "softmax": _softmax,
    "requantize": _requantize,
    **{
        name.lower(): lambda g, image, name=name: g.unary(name, image)
        for name in ("LOGISTIC", "TANH", "RELU", "RELU6", "LEAKY_RELU", "ELU", "HARD_SWISH")
    },
    "maximum": lambda g, image: g.maximum(image, g.choose((1, 2), (1,), (0, 2), (-1,), (3, 2)), g.choose(False, True)),
    "slice": lambda g, image: g.slice(
        image, (0, *g.rng.integers(0, 3, 2), 0), (1, g.choose(1, 3, -1), 2, g.choose(1, -1))
    ),
    "strided slice": _strided_slice,
}


def random_case(case, seed):
    """A graph for one of CASES, and its output."""
    graph = Graph((1, *np.random.default_rng(seed).integers((5, 5, 1), (10, 10, 6))), seed)
    return graph, CASES[case](graph, graph.input)


def every_case(seed):
    """One graph that applies every case to its input, and joins the results. It needs only one build."""
    graph, ends = Graph((1, 5, 6, 4), seed), []
    for case in CASES.values():
        before = len(graph.operators)
        end = case(graph, graph.input)
        if graph.tensors[end]["dtype"] == "int8":
            ends.append(graph.reshape(end, (1, -1)))
        else:
            del graph.operators[before:]
    return graph, graph.concatenate([graph.concatenate(ends[start::4]) for start in range(4)])  # TFLM joins up to 10.


def random_network(seed, shape=(1, 12, 10, 3), classes=5):
    """A classifier like those that users bring: a stem, separable and residual blocks, pooling and a softmax."""
    graph = Graph(shape, seed)
    image = graph.conv(graph.input, graph.choose(4, 8), (3, 3), graph.choose((1, 1), (2, 2)), activation="RELU")
    for _ in range(2):
        channels = graph.shape(image)[3]
        if graph.choose(True, False):
            image = graph.binary("ADD", image, graph.conv(image, channels, (3, 3)), "RELU")
        else:
            image = graph.depthwise(image, stride=graph.choose((1, 1), (2, 2)), activation="RELU6")
            image = graph.conv(image, graph.choose(6, 8, 16), activation="RELU")
    pooled = graph.pool(image, graph.choose("AVERAGE", "MAX"), padding="SAME")
    return graph, graph.softmax(graph.dense(pooled, classes))


def as_floats(graph, int8_weights=False):
    """Changes the graph into the float one that it stands for, or into a hybrid one."""
    weights = {inputs[1] for name, inputs, *_ in graph.operators if name.endswith(("CONV_2D", "FULLY_CONNECTED"))}
    for index, tensor in enumerate(graph.tensors):
        if len(tensor["scales"]) and not (int8_weights and index in weights):
            if tensor["data"] is not None:
                along = [-1 if axis == tensor["axis"] else 1 for axis in range(tensor["data"].ndim)]
                steps = tensor["data"] - tensor["zero_points"].reshape(along)
                tensor["data"] = np.array(steps * tensor["scales"].reshape(along), np.float32)
            tensor.update(dtype="float32", scales=())
    return graph
