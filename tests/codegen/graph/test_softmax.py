"""The softmax kernels against the reference, which other tests hold against TFLite Micro."""

import numpy as np
import pytest

from intnn.codegen.assembly.function import join
from intnn.codegen.assembly.instruction_sets import new_fragment
from intnn.codegen.assembly.operands import Address
from intnn.codegen.graph.kernels.softmax import SoftmaxWriter
from intnn.cores.core import CORES
from intnn.cores.timing import Timing
from intnn.model.fixed_point import one_over_one_plus
from tests.codegen.forcing import as_c
from tests.codegen.graph.variants import check_variants, cost, last_layer, variants
from tests.codegen.running import check_calls
from tests.tflite_graphs import Graph


def softmax_layer(shape, beta=1.0, dtype="int8"):
    graph = Graph(shape, 0)
    return last_layer(graph.model(graph.softmax(graph.input, beta, dtype)))


@pytest.mark.parametrize(
    "core", ["cortex-m0", "cortex-m3", "cortex-m4", pytest.param("cortex-m55", marks=pytest.mark.qemu)]
)
def test_rows_of_any_length_and_steepness(core):
    layers = [
        softmax_layer((1, 1)),
        softmax_layer((1, 2), 0.05, "int16"),
        softmax_layer((1, 40, 3), 0.3, "int16"),
        softmax_layer((1, 30, 4), 9.0),
        softmax_layer((1, 20, 6), 0.1),
        softmax_layer((1, 5, 35), 0.001, "int16"),
        softmax_layer((1, 1100), 0.001),
    ]
    check_variants(core, [(layer, kernel) for layer in layers for kernel in variants(layer, core)], rows=20)


@pytest.mark.parametrize("core", ["cortex-m0", "cortex-m4"])
def test_every_bit_of_the_reciprocal(core):
    """A share shows only its top bits, and would hide nearly every error in the last ones."""
    code = new_fragment(Timing(CORES[core]), arguments=3)
    writer, total = SoftmaxWriter(code, softmax_layer((1, 2)).op, 2, written_out=False), code.registers.take()
    code.emit("ldr", total, Address("r0"))
    code.emit("str", writer.reciprocal(total), Address("r1"))
    fractions = np.r_[0:20, 2**31 - 20 : 2**31, np.random.default_rng(0).integers(0, 2**31, 1000)][:, None]
    call = "reciprocal", (fractions + 2**31).astype(np.uint32), one_over_one_plus(fractions).astype(np.int32)
    check_calls(core, {"reciprocal.c": as_c("reciprocal", join([code]))}, [call])


@pytest.mark.parametrize(
    ("core", "classes", "cycles"),
    [
        ("cortex-m0", 3, 352),
        ("cortex-m0", 10, 750),
        ("cortex-m3", 3, 183),
        ("cortex-m4", 3, 153),
        ("cortex-m4", 10, 342),
    ],
)
def test_cycles_for_one_row(core, classes, cycles):
    assert min(cost(kernel).cycles for kernel in variants(softmax_layer((1, classes)), core)) == cycles
