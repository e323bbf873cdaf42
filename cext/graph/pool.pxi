# The greatest or the mean code under a window. Padding takes no part in either.

cimport cython


cdef struct WindowAxis:
    Py_ssize_t inputs, outputs, size, stride, dilation, before


@cython.final
cdef class PoolStep(GraphStep):
    cdef WindowAxis down, along
    cdef Py_ssize_t channels
    cdef bint averages
    cdef int32_t low, high

    def __init__(self, op, averages, source_shape, target_shape):
        window = op.window
        self.down, self.along = [
            {
                "inputs": source_shape[axis],
                "outputs": target_shape[axis],
                "size": window.size[axis],
                "stride": window.stride[axis],
                "dilation": window.dilation[axis],
                "before": window.before[axis],
            }
            for axis in (0, 1)
        ]
        self.averages, self.low, self.high = averages, op.low, op.high
        self.channels = self.scratch_words = source_shape[2]

    cdef void run(self, int8_t* memory, int32_t* scratch) noexcept nogil:
        cdef Py_ssize_t y, x
        cdef int8_t* codes = memory + self.target
        for y in range(self.down.outputs):
            for x in range(self.along.outputs):
                self.pixel(memory + self.source, y, x, scratch, codes)
                codes += self.channels

    cdef void pixel(self, const int8_t* image, Py_ssize_t y, Py_ssize_t x, int32_t* sums, int8_t* codes) noexcept nogil:
        cdef Py_ssize_t row, column, channel, channels = self.channels
        cdef bint averages = self.averages
        cdef int32_t count = 0, result
        cdef const int8_t* read
        for channel in range(channels):
            sums[channel] = 0 if averages else -128
        for row in range(self.down.size):
            for column in range(self.along.size):
                read = tap(self, image, y, x, row, column)
                if read != NULL:
                    count += 1
                    for channel in range(channels):
                        result = read[channel]
                        sums[channel] = sums[channel] + result if averages else max(sums[channel], result)
        for channel in range(channels):
            result = sums[channel]
            if averages:
                result = (result + (-count if result < 0 else count) // 2) // count  # C's division truncates.
            codes[channel] = <int8_t> min(max(result, self.low), self.high)


cdef inline const int8_t* tap(
    PoolStep step, const int8_t* image, Py_ssize_t y, Py_ssize_t x, Py_ssize_t row, Py_ssize_t column
) noexcept nogil:
    """The pixel that this tap reads for the output at (y, x), or NULL if it lies in the padding."""
    y = y * step.down.stride + row * step.down.dilation - step.down.before
    x = x * step.along.stride + column * step.along.dilation - step.along.before
    if 0 <= y < step.down.inputs and 0 <= x < step.along.inputs:
        return image + (y * step.along.inputs + x) * step.channels
    return NULL
