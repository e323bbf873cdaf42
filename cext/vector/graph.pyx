"""An imported int8 network on the PC, one row at a time. model/native_graph.py is its Python face.

Every tensor has a place of its own in one block of memory. A step that moves codes about has a table of sources, in
which a number below FIRST_PLACE is itself a code, and any other is the place of one.
"""

import numpy as np

from cpython.buffer cimport PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int8_t, int32_t, int64_t, uint32_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy

cpdef enum:
    FIRST_PLACE = 128
    TINY_BYTES = 512  # Letting other threads run would take longer than a network that needs less memory.


cdef inline int8_t fetch(const int8_t* memory, int32_t source) noexcept nogil:
    return <int8_t> source if source < FIRST_PLACE else memory[source]


cdef inline int64_t times(int64_t left, int64_t right) noexcept nogil:
    return (left * right + (1 << 30)) >> 31


cdef inline int64_t rounding_shift(int64_t value, int64_t bits) noexcept nogil:
    cdef int64_t half = (<int64_t> 1 << bits) >> 1
    return (value + half - ((value < 0) & (half > 0))) >> bits


cdef class PackedQ31:
    cdef const int32_t[::1] multipliers, lefts, rights
    cdef int32_t zero_point, low, high

    def __init__(self, rescale, pixels=1):
        """The tables are repeated for that many pixels."""
        tables = rescale.multipliers, np.maximum(rescale.shifts, 0), np.maximum(-rescale.shifts, 0)
        self.multipliers, self.lefts, self.rights = np.tile(np.array(tables, np.int32), pixels)
        self.zero_point, self.low, self.high = rescale.zero_point, rescale.low, rescale.high

    cdef void apply(self, const int32_t* sums, int8_t* codes, Py_ssize_t count) noexcept nogil:
        cdef const int32_t* multipliers = &self.multipliers[0]
        cdef const int32_t* lefts = &self.lefts[0]
        cdef const int32_t* rights = &self.rights[0]
        cdef int32_t zero_point = self.zero_point, low = self.low, high = self.high, product, mask, code
        cdef Py_ssize_t channel
        for channel in range(count):
            # This is rounding_shift in 32 bits, which fills twice the lanes.
            product = <int32_t> times(<int32_t> (<uint32_t> sums[channel] << lefts[channel]), multipliers[channel])
            mask = <int32_t> ((<uint32_t> 1 << rights[channel]) - 1)
            code = (product >> rights[channel]) + ((product & mask) > (mask >> 1) + (product < 0)) + zero_point
            codes[channel] = <int8_t> min(max(code, low), high)


cdef class GraphStep:
    """The caller sets the places of its first input and of its output. The scratch holds `scratch_words` int32."""

    cdef public Py_ssize_t source, target
    cdef readonly Py_ssize_t scratch_words

    cdef void run(self, int8_t* memory, int32_t* scratch) noexcept nogil:
        pass


include "graph/pool.pxi"
include "graph/weighted.pxi"
include "graph/tables.pxi"


cdef class PackedGraph:
    cdef list steps
    cdef object output_type, blank_row
    cdef Py_ssize_t inputs, outputs, output_bytes, memory_bytes, scratch_bytes

    def __init__(self, steps, first, last, memory_bytes):
        """The input lies at FIRST_PLACE, and the output at the last step's target."""
        self.steps, self.memory_bytes = list(steps), memory_bytes
        self.inputs, self.outputs, self.output_bytes = first.size, last.size, last.nbytes
        self.output_type = np.dtype(last.dtype)
        self.blank_row = np.zeros(self.outputs, self.output_type)  # Copying this is quicker than making an array.
        self.scratch_bytes = 4 * max([step.scratch_words for step in steps])

    def infer(self, codes):
        """Takes one row of codes, or many, as integers of any type."""
        cdef bytes given = (codes if codes.itemsize == 1 else codes.astype(np.uint8)).tobytes()
        cdef Py_ssize_t row, rows = len(given) // self.inputs
        outputs = np.empty((rows, self.outputs), self.output_type) if codes.ndim == 2 else self.blank_row.copy()
        cdef Py_buffer results
        PyObject_GetBuffer(outputs, &results, PyBUF_WRITABLE)
        cdef char* block = <char*> malloc(self.scratch_bytes + self.memory_bytes)
        cdef int8_t* memory = <int8_t*> block + self.scratch_bytes
        cdef GraphStep step
        try:
            if block == NULL:
                raise MemoryError
            for row in range(rows):
                memcpy(memory + FIRST_PLACE, <const char*> given + row * self.inputs, self.inputs)
                for step in self.steps:
                    if self.memory_bytes < TINY_BYTES:
                        step.run(memory, <int32_t*> block)
                    else:
                        with nogil:
                            step.run(memory, <int32_t*> block)
                memcpy(<char*> results.buf + row * self.output_bytes, memory + step.target, self.output_bytes)
                PyErr_CheckSignals()
        finally:
            free(block)
            PyBuffer_Release(&results)
        return outputs
