"""Networks with convolutions, from .tflite files with random weights."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from tflite_micro import runtime

import intnn
from command_cases.case import Case, Work, cached, command, made_by, peer_program
from command_cases.peers import interpreter_of, invoke
from tests.tflite_graphs import Graph, as_floats, some_codes

_IMAGES, _CLASSES, _ARENA_BYTES = 200, 10, 2**21
_BOARD = "--board stm32l4r5"


@dataclass
class GraphInputs:
    """A MobileNet: one convolution, separable blocks that each have a stride and a width, and a dense layer."""

    shape: tuple[int, int, int]
    blocks: tuple[tuple[int, int], ...]

    def __str__(self) -> str:
        return f"{'x'.join(map(str, self.shape))}, {2 * len(self.blocks) + 2} layers"

    def _write(self, kind: str) -> str:
        graph = Graph((1, *self.shape))
        image = graph.conv(graph.input, 8, (3, 3), (2, 2), activation="RELU")
        for stride, width in self.blocks:
            image = graph.depthwise(image, stride=(stride, stride), activation="RELU")
            image = graph.conv(image, width, activation="RELU")
        output = graph.softmax(graph.dense(graph.pool(image, size=graph.shape(image)[1:3]), _CLASSES))
        path = Path(f"{kind}{self.shape[0]}.tflite")
        path.write_bytes((as_floats(graph) if kind == "float" else graph).file(output))
        return path.name

    @cached_property
    def int8_file(self) -> str:
        return self._write("int8")

    @cached_property
    def float_file(self) -> str:
        return self._write("float")

    @cached_property
    def model_file(self) -> str:
        return made_by(f"import {self.int8_file}", f"graph{self.shape[0]}.json")

    @cached_property
    def model(self) -> intnn.Model:
        return intnn.Model.load(self.model_file)

    @cached_property
    def codes(self) -> Any:
        return some_codes(self.model, _IMAGES).reshape(_IMAGES, *self.shape)

    @cached_property
    def readings(self) -> Any:
        return self.model.as_readings(self.codes)

    def saved(self, images: Any) -> str:
        np.savez(path := f"{images.dtype}-{self.shape[0]}.npz", X=images, y=np.arange(_IMAGES) % _CLASSES)
        return path

    def in_tflite_micro(self) -> Any:
        return runtime.Interpreter.from_file(self.int8_file, arena_size=_ARENA_BYTES)


def cases() -> Iterator[Case]:
    # The larger has the shape of MLPerf Tiny's network for visual wake words.
    wake_words = (1, 16), (2, 32), (1, 32), (2, 64), (1, 64), (2, 128), *[(1, 128)] * 5, (2, 256), (1, 256)
    for graph in GraphInputs((16, 16, 1), ((2, 16),)), GraphInputs((96, 96, 3), wake_words):
        yield from _functions(graph)
        yield from _commands(graph)


def _functions(graph: GraphInputs) -> Iterator[Case]:
    def one_inference() -> Work:
        return partial(graph.model.infer, graph.codes[-1].ravel())

    def by_tflite_micro() -> Work:
        interpreter, image = graph.in_tflite_micro(), graph.codes[-1:]
        return lambda: (interpreter.set_input(image, 0), interpreter.invoke(), interpreter.get_output(0))

    def by_litert() -> Work:
        return partial(invoke, interpreter_of(graph.int8_file), graph.codes)

    shown, int8 = str(graph), f"int8 {graph}"
    yield Case(
        "from_tflite",
        int8,
        lambda: partial(intnn.from_tflite, graph.int8_file),
        "LiteRT",
        lambda: partial(interpreter_of, graph.int8_file),
    )
    yield Case("from_tflite", f"float {graph}", lambda: partial(intnn.from_tflite, graph.float_file, graph.readings))
    yield Case("Model.infer", shown, one_inference, "TFLite Micro", by_tflite_micro)
    yield Case(
        "Model.infer", f"{_IMAGES} of {graph}", lambda: partial(graph.model.infer, graph.codes), "LiteRT", by_litert
    )
    yield Case("Model.save", shown, lambda: partial(graph.model.save, "out.json"))
    yield Case(
        "Model.load",
        shown,
        lambda: partial(intnn.Model.load, graph.model_file),
        "LiteRT",
        lambda: partial(interpreter_of, graph.int8_file),
    )


def _commands(graph: GraphInputs) -> Iterator[Case]:
    shown, images = str(graph), f"{_IMAGES} of {graph}"
    yield Case("intnn import", f"int8 {graph}", lambda: command(f"import {graph.int8_file} -o out.json"))
    yield Case(
        "intnn import",
        f"float {graph}",
        lambda: command(f"import {graph.float_file} --data {graph.saved(graph.readings)} -o out.json"),
    )
    yield Case(
        "intnn predict",
        images,
        lambda: command(f"predict {graph.model_file} {graph.saved(graph.codes)}"),
        "NumPy, LiteRT",
        lambda: peer_program(f"predict_graph {graph.int8_file} {graph.saved(graph.codes)}"),
    )
    yield Case("intnn evaluate", images, lambda: command(f"evaluate {graph.model_file} {graph.saved(graph.codes)}"))
    yield Case("intnn inspect", shown, lambda: command(f"inspect {graph.model_file} {_BOARD}"))
    yield Case("intnn export", shown, lambda: command(f"export {graph.model_file} {_BOARD} -o exported-graph"))
    yield Case("intnn bench", shown, lambda: cached(f"bench {graph.model_file} {_BOARD}"))
