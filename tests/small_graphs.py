"""Small classifiers with the awkward shapes that sensors give, and random weights.

`python -m tests.small_graphs FOLDER` writes them as .tflite files, for scripts/benchmark_graphs.py.
"""

import sys
from pathlib import Path

from tests.tflite_graphs import Graph

RELU = {"activation": "RELU"}


def _classified(graph, features, classes, hidden=None):
    flat = graph.reshape(features, (1, -1))
    return graph, graph.softmax(graph.dense(graph.dense(flat, hidden, **RELU) if hidden else flat, classes))


def three_axes():
    graph = Graph((1, 1, 128, 3), 1)
    series = graph.pool(graph.conv(graph.input, 8, (1, 5), padding="VALID", **RELU), "MAX", (1, 2), (1, 2))
    series = graph.pool(graph.conv(series, 16, (1, 3), padding="VALID", **RELU), "MAX", (1, 2), (1, 2))
    return _classified(graph, series, 4, hidden=16)


def six_axes_first():
    graph = Graph((1, 6, 100), 2)
    series = graph.conv(graph.expand(graph.transpose(graph.input, (0, 2, 1)), 1), 10, (1, 7), (1, 2), **RELU)
    series = graph.pool(graph.conv(series, 15, (1, 5), **RELU), "AVERAGE", (1, 2), (1, 2))
    return _classified(graph, graph.mean(graph.squeeze(graph.conv(series, 21, (1, 3), **RELU), 1), (1,)), 6)


def axes_as_image():
    graph = Graph((1, 128, 3, 1), 3)
    image = graph.pool(graph.conv(graph.input, 8, (4, 3), **RELU), "MAX", (3, 3), (3, 3))
    image = graph.pool(graph.conv(image, 16, (4, 1), **RELU), "MAX", (3, 1), (3, 1), padding="SAME")
    return _classified(graph, image, 4, hidden=16)


def separable_series():
    graph = Graph((1, 1, 96, 6), 4)
    series = graph.pool(graph.conv(graph.depthwise(graph.input, 2, (1, 9)), 14, **RELU), "MAX", (1, 3), (1, 3))
    series = graph.conv(graph.depthwise(series, 1, (1, 5), **RELU), 22, **RELU)
    return _classified(graph, graph.mean(series), 5)


def odd_channels():
    graph = Graph((1, 20, 20, 1), 5)
    image = graph.pool(graph.conv(graph.input, 5, (3, 3), padding="VALID", **RELU), "MAX")
    image = graph.pool(graph.conv(image, 11, (3, 3), padding="VALID", **RELU), "AVERAGE", padding="SAME")
    return _classified(graph, graph.transpose(image, (0, 3, 1, 2)), 10)


def separable_image():
    graph = Graph((1, 24, 24, 3), 6)
    image = graph.conv(graph.input, 6, (3, 3), (2, 2), **RELU)
    for stride, channels in ((1, 12), (2, 18), (1, 18)):
        image = graph.conv(graph.depthwise(image, stride=(stride, stride), **RELU), channels, **RELU)
    return _classified(graph, graph.pool(image, "AVERAGE", (6, 6), (6, 6)), 3)


def strided_series():
    graph = Graph((1, 1, 200, 1), 7)
    series = graph.input
    for channels, taps, stride in ((7, 11, 4), (13, 5, 2), (19, 3, 2)):
        series = graph.conv(series, channels, (1, taps), (1, stride), **RELU)
    return _classified(graph, series, 3)


def wide_series():
    graph = Graph((1, 1, 50, 6), 8)
    series = graph.conv(graph.conv(graph.input, 24, (1, 3), **RELU), 24, (1, 3), **RELU)
    return _classified(graph, graph.pool(series, "MAX", (1, 4), (1, 4)), 7, hidden=20)


def mostly_dense():
    graph = Graph((1, 8, 8, 1), 9)
    image = graph.pool(graph.conv(graph.input, 6, (3, 3), **RELU), "AVERAGE")
    return _classified(graph, image, 10, hidden=50)


SMALL_GRAPHS = (
    three_axes,
    six_axes_first,
    axes_as_image,
    separable_series,
    odd_channels,
    separable_image,
    strided_series,
    wide_series,
    mostly_dense,
)

if __name__ == "__main__":
    Path(sys.argv[1]).mkdir(parents=True, exist_ok=True)
    for make in SMALL_GRAPHS:
        graph, output = make()
        Path(sys.argv[1], f"{make.__name__}.tflite").write_bytes(graph.file(output))
