# The steps that follow tables, which the NumPy reference of each op has filled in.

from libc.stdint cimport INT32_MAX, uint8_t


cdef class MoveStep(GraphStep):
    cdef const int32_t[::1] sources

    def __init__(self, sources):
        self.sources = sources

    cdef void run(self, int8_t* memory, int32_t* scratch) noexcept nogil:
        cdef const int32_t* sources = &self.sources[0]
        cdef int8_t* codes = memory + self.target
        cdef Py_ssize_t index
        for index in range(self.sources.shape[0]):
            codes[index] = fetch(memory, sources[index])


cdef class CopyStep(GraphStep):
    cdef Py_ssize_t size

    def __init__(self, size):
        self.size = size

    cdef void run(self, int8_t* memory, int32_t* scratch) noexcept nogil:
        memcpy(memory + self.target, memory + self.source, self.size)


cdef class PairsStep(GraphStep):
    """The table holds the result for every pair of codes, each counted from the least."""

    cdef const int32_t[::1] firsts, seconds
    cdef const int8_t[:, ::1] table

    def __init__(self, table, firsts, seconds):
        self.table, self.firsts, self.seconds = table, firsts, seconds

    cdef void run(self, int8_t* memory, int32_t* scratch) noexcept nogil:
        cdef const int32_t* firsts = &self.firsts[0]
        cdef const int32_t* seconds = &self.seconds[0]
        cdef const int8_t* centre = &self.table[128, 128]
        cdef int8_t* codes = memory + self.target
        cdef Py_ssize_t index
        for index in range(self.firsts.shape[0]):
            codes[index] = centre[256 * fetch(memory, firsts[index]) + fetch(memory, seconds[index])]


cdef class LookupStep(GraphStep):
    """The table has a row of bytes for each value of the input's byte."""

    cdef const uint8_t[:, ::1] table
    cdef Py_ssize_t size

    def __init__(self, table, size):
        self.table, self.size = table, size

    cdef void run(self, int8_t* memory, int32_t* scratch) noexcept nogil:
        cdef Py_ssize_t index, part, width = self.table.shape[1]
        cdef const uint8_t* table = &self.table[0, 0]
        cdef const uint8_t* read = <uint8_t*> memory + self.source
        cdef uint8_t* written = <uint8_t*> memory + self.target
        for part in range(width):
            for index in range(self.size):
                written[index * width + part] = table[read[index] * width + part]


cdef class MeanStep(GraphStep):
    """Each row of the sources holds the places that one output is the mean of."""

    cdef const int32_t[:, ::1] sources
    cdef int32_t start
    cdef PackedQ31 rescale

    def __init__(self, op, sources):
        self.sources, self.start = sources, -op.count * op.input_zero_point
        self.rescale, self.scratch_words = PackedQ31(op.rescale.for_channels(len(sources))), len(sources)

    cdef void run(self, int8_t* memory, int32_t* scratch) noexcept nogil:
        cdef Py_ssize_t output, index
        cdef int32_t total
        for output in range(self.sources.shape[0]):
            total = self.start
            for index in range(self.sources.shape[1]):
                total += memory[self.sources[output, index]]
            scratch[output] = total
        self.rescale.apply(scratch, memory + self.target, self.sources.shape[0])


cdef class SoftmaxStep(GraphStep):
    cdef const int64_t[::1] exponentials
    cdef Py_ssize_t rows, classes
    cdef int64_t bits, sum_bits, start, slope, one, steps

    def __init__(self, op, tensor):
        self.exponentials, self.bits, self.sum_bits = op.exponentials, op.bits, op.sum_bits
        self.start, self.slope, self.one, self.steps = op.newton
        self.classes = tensor.shape[len(tensor.shape) - 1]
        self.rows = tensor.size // self.classes

    cdef void run(self, int8_t* memory, int32_t* scratch) noexcept nogil:
        cdef Py_ssize_t row, index, place
        cdef int64_t best, total, shift, estimate, share, _
        cdef const int8_t* logits
        for row in range(self.rows):
            logits, best, total = memory + self.source + row * self.classes, -128, 0
            for index in range(self.classes):
                best = max(best, logits[index])
            for index in range(self.classes):
                total += rounding_shift(self.exponentials[best - logits[index]], self.sum_bits)
            shift = self.sum_bits + 31 - self.bits
            while not total >> 31:
                total, shift = total << 1, shift - 1
            estimate = self.start + times(total >> 1, self.slope)
            for _ in range(self.steps):
                estimate += 4 * times(estimate, self.one - times(total >> 1, estimate))
            estimate = min(2 * estimate, <int64_t> INT32_MAX)
            for index in range(self.classes):
                share = rounding_shift(times(self.exponentials[best - logits[index]], estimate), shift)
                share, place = min(share, (1 << self.bits) - 1) - (1 << (self.bits - 1)), row * self.classes + index
                if self.bits == 8:
                    memory[self.target + place] = <int8_t> share
                else:
                    (<int16_t*> (memory + self.target))[place] = <int16_t> share
