"""Input scaling and inference on the PC. model/compiled.py is its Python face."""

from libc.math cimport ldexp
from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t

include "cluster_distance.pxi"
include "network.pxi"

ctypedef fused Reading:
    float
    double

ctypedef fused Code:
    uint8_t
    uint16_t


def quantize(
    const Reading[::1] readings, const double[::1] powers, const int32_t[:, ::1] ranges, int shift, Code[::1] codes
):
    """`powers` is 2**exponent, and the rows of `ranges` are the lows, the highs and the multipliers. They repeat."""
    cdef Py_ssize_t start = 0, index, count
    cdef const Reading* source
    cdef Code* destination
    cdef double level, low, high
    with nogil:
        while start < readings.shape[0]:
            source, destination = &readings[start], &codes[start]
            count = min(readings.shape[0] - start, powers.shape[0])
            for index in range(count):
                level, low, high = source[index] * powers[index], ranges[0, index], ranges[1, index]
                level = level if level > low else low  # NaN goes to the low end
                level = level if level < high else high
                destination[index] = <Code> (
                    ((<int32_t> level - ranges[0, index]) * ranges[2, index] + (1 << (shift - 1))) >> shift
                )
            start += count


def follow_curve(
    const Reading[:, ::1] readings, Py_ssize_t column, int exponent, const int32_t[:, ::1] table, int shift,
    Code[:, ::1] codes
):
    """Sets the codes of one input that has a curve. The rows of `table` are its SearchTable."""
    cdef Py_ssize_t row, piece, count
    cdef int32_t level, steps
    cdef double exact, power = ldexp(1, exponent), low = table[0, 0], high = table[0, table.shape[1] - 1]
    with nogil:
        for row in range(readings.shape[0]):
            exact = readings[row, column] * power
            exact = exact if exact > low else low  # NaN goes to the low end.
            level, piece, count = <int32_t> (exact if exact < high else high), 0, table.shape[1]
            while count > 1:
                piece += (count >> 1) * (level >= table[0, piece + (count >> 1)])
                count -= count >> 1
            steps = <uint32_t> (level - table[0, piece]) << table[2, piece] >> 16
            codes[row, column] = <Code> ((table[1, piece] + (steps * table[3, piece] >> 9)) >> shift)


def infer(Network network, const Code[:, ::1] codes, int32_t[:, ::1] outputs):
    cdef int32_t[::1] scratch = np.zeros((network.inputs + 2 * network.widest) * WIDE, np.int32)
    cdef Py_ssize_t row = 0, rows
    with nogil:
        while row < codes.shape[0]:
            rows = min(codes.shape[0] - row, WIDE)
            if rows > NARROW:
                _infer_block(network, &codes[row, 0], rows, <Wide*> &scratch[0], &outputs[row, 0])
            else:
                _infer_block(network, &codes[row, 0], rows, <Narrow*> &scratch[0], &outputs[row, 0])
            row += rows


cdef void _infer_block(
    Network network, const Code* codes, Py_ssize_t rows, Block* scratch, int32_t* outputs
) noexcept nogil:
    cdef Py_ssize_t row, column
    for column in range(network.inputs):
        for row in range(rows):
            scratch[column].rows[row] = codes[row * network.inputs + column]
    cdef const Block* results = forward(network, 0, scratch, rows, scratch + network.inputs)
    for column in range(network.outputs):
        for row in range(rows):
            outputs[row * network.outputs + column] = results[column].rows[row]
