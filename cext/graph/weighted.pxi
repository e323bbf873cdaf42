# The steps that multiply codes by weights.

cimport cython
from libc.stdint cimport int16_t
from libc.string cimport memset

cdef enum:
    LANES = 16  # A convolution works on this many output channels at once,
    PIXELS = 4  # for this many pixels. With more, their sums would not stay in the registers of AVX2.
    MOST_EXACT_TERMS = 512  # A float holds any sum of this many products of a code and a weight exactly.
    VALUES_IN_A_STRIP = 512  # About this many sums are rescaled together, since a pixel's are too few to fill vectors.
    BLOCK = 4  # In a fully connected layer, this many outputs share each load of an input.


cdef struct Terms:
    const float* image
    const Py_ssize_t* origins
    const Py_ssize_t* offsets
    const float* weights
    Py_ssize_t count


@cython.final
cdef class ConvolutionStep(GraphStep):
    """It widens the image to floats, less its zero point and with its padding, so that a tap is only an offset.

    A band is up to LANES output channels of one group. In a depthwise convolution, each reads the input channel of
    its own number, so a band runs across groups.
    """

    cdef const float[:, :, ::1] weights  # The axes are the band, the term of the sum, and the lane.
    cdef const Py_ssize_t[:, ::1] bands  # Each has its first output channel, its width and its first input channel.
    cdef const Py_ssize_t[::1] offsets  # Each term lies this far into a window.
    cdef const Py_ssize_t[::1] origins  # Each output pixel's window starts here. Copies of the last fill a block.
    cdef const int32_t[::1] biases  # These, and the rescaling's tables, are repeated for all the pixels of a strip.
    cdef PackedQ31 rescale
    cdef Py_ssize_t rows, row_values, padded_row_values, first_value, padded_values, pixels, outputs, strip_pixels
    cdef int32_t zero_point
    cdef void (*sum_terms)(Terms, float*) noexcept nogil  # Inlined, its sums would not stay in registers.

    def __init__(self, op, source_shape, target_shape):
        window, (self.rows, columns, channels) = op.window, source_shape
        self.row_values = columns * channels
        self.padded_row_values = (window.before[1] + columns + window.after[1]) * channels
        self.first_value = window.before[0] * self.padded_row_values + window.before[1] * channels
        # The last band of a depthwise convolution reads a little past the image.
        self.padded_values = (window.before[0] + self.rows + window.after[0]) * self.padded_row_values + LANES
        self.pixels, self.outputs = target_shape[0] * target_shape[1], op.outputs
        self.zero_point, depthwise = op.input_zero_point, op.depthwise and op.outputs == op.inputs
        self.sum_terms = sum_depthwise_terms if depthwise else sum_plain_terms

        depth, pitches = op.weights.shape[3], np.array([self.padded_row_values, channels])
        self.offsets = _grid_offsets((*window.size, depth), (*(pitches * window.dilation), 1))
        self.origins = np.pad(_grid_offsets(target_shape[:2], pitches * window.stride), (0, PIXELS), "edge")
        size = op.outputs if depthwise else op.outputs // op.groups
        bands = np.array([
            (group * size + first, min(LANES, size - first), first if depthwise else group * depth)
            for group in range(op.outputs // size)
            for first in range(0, size, LANES)
        ], np.intp)
        lanes = np.minimum(bands[:, :1] + np.arange(LANES), op.outputs - 1)
        self.bands, self.weights = bands, op.matrix.astype(np.float32)[lanes].swapaxes(1, 2).copy()

        self.strip_pixels = PIXELS * (1 + VALUES_IN_A_STRIP // (PIXELS * op.outputs))
        self.biases = np.tile(op.biases.astype(np.int32), self.strip_pixels)
        self.rescale = PackedQ31(op.rescale, self.strip_pixels)
        self.scratch_words = len(self.biases) + self.padded_values

    cdef void run(self, int8_t* memory, int32_t* sums) noexcept nogil:
        cdef float* image = <float*> (sums + self.biases.shape[0])
        cdef Py_ssize_t first = 0, count, band, pixel
        self.widen(memory + self.source, image)
        while first < self.pixels:
            count = min(self.strip_pixels, self.pixels - first)
            memcpy(sums, &self.biases[0], 4 * self.biases.shape[0])
            for band in range(self.bands.shape[0]):
                pixel = 0
                while pixel < count:
                    self.add_block(image, band, &self.origins[first + pixel], sums + pixel * self.outputs)
                    pixel += PIXELS
            self.rescale.apply(sums, memory + self.target + first * self.outputs, count * self.outputs)
            first += count

    cdef void widen(self, const int8_t* codes, float* image) noexcept nogil:
        cdef Py_ssize_t row, index, row_values = self.row_values
        cdef int32_t zero_point = self.zero_point
        cdef float* line = image + self.first_value
        memset(image, 0, 4 * self.padded_values)
        for row in range(self.rows):
            for index in range(row_values):
                line[index] = codes[row * row_values + index] - zero_point
            line += self.padded_row_values

    cdef void add_block(
        self, const float* image, Py_ssize_t band, const Py_ssize_t* origins, int32_t* sums
    ) noexcept nogil:
        cdef Py_ssize_t terms = self.offsets.shape[0], width = self.bands[band, 1], outputs = self.outputs
        cdef Py_ssize_t first = 0, count, pixel, lane
        cdef float totals[PIXELS * LANES]
        image += self.bands[band, 2]
        sums += self.bands[band, 0]
        while first < terms:
            count = min(terms - first, <Py_ssize_t> MOST_EXACT_TERMS)
            self.sum_terms(Terms(image, origins, &self.offsets[first], &self.weights[band, first, 0], count), totals)
            for pixel in range(PIXELS):
                for lane in range(width):
                    sums[pixel * outputs + lane] += <int32_t> totals[pixel * LANES + lane]
            first += count


cdef void sum_plain_terms(Terms terms, float* results) noexcept nogil:
    sum_lanes(terms, 0, results)


cdef void sum_depthwise_terms(Terms terms, float* results) noexcept nogil:
    sum_lanes(terms, 1, results)


cdef inline void sum_lanes(Terms terms, Py_ssize_t lane_step, float* results) noexcept nogil:
    """`lane_step` is 0 if all the lanes read one input. It must be a constant, for the loops to be vectorised."""
    cdef float totals[PIXELS * LANES]
    cdef const float* read
    cdef const float* weights = terms.weights
    cdef Py_ssize_t term, pixel, lane
    for lane in range(PIXELS * LANES):
        totals[lane] = 0
    for term in range(terms.count):
        read = terms.image + terms.offsets[term]
        for lane in range(LANES):  # Compilers would unroll this loop, and not vectorise it, if it were the innermost.
            for pixel in range(PIXELS):
                totals[pixel * LANES + lane] += read[terms.origins[pixel] + lane * lane_step] * weights[lane]
        weights += LANES
    for lane in range(PIXELS * LANES):
        results[lane] = totals[lane]


def _grid_offsets(shape, pitches):
    """How far each point of a grid lies from its first, in row-major order."""
    return np.dot(pitches, np.indices(shape).reshape(len(shape), -1)).astype(np.intp)


cdef class FullyConnectedStep(GraphStep):
    cdef const int16_t[:, ::1] weights
    cdef const int32_t[::1] biases
    cdef PackedQ31 rescale
    cdef Py_ssize_t rows

    def __init__(self, op, rows):
        # A block may run past the last output. Its extra sums are never read.
        self.weights = np.pad(op.matrix.astype(np.int16), ((0, BLOCK), (0, 0)))
        self.biases, self.rescale, self.rows = op.folded_biases.astype(np.int32), PackedQ31(op.rescale), rows
        self.scratch_words = op.outputs + BLOCK + op.inputs

    cdef void run(self, int8_t* memory, int32_t* sums) noexcept nogil:
        cdef Py_ssize_t inputs = self.weights.shape[1], outputs = self.biases.shape[0], row, index
        cdef int16_t* widened = <int16_t*> (sums + outputs + BLOCK)
        cdef const int8_t* codes = memory + self.source
        cdef const int32_t* biases = &self.biases[0]
        for row in range(self.rows):
            for index in range(inputs):
                widened[index] = codes[row * inputs + index]
            for index in range((outputs + BLOCK - 1) // BLOCK):
                dot_block(widened, &self.weights[BLOCK * index, 0], inputs, sums + BLOCK * index)
            for index in range(outputs):
                sums[index] += biases[index]
            self.rescale.apply(sums, memory + self.target + row * outputs, outputs)


cdef inline void dot_block(
    const int16_t* codes, const int16_t* weights, Py_ssize_t length, int32_t* sums
) noexcept nogil:
    cdef int32_t first = 0, second = 0, third = 0, fourth = 0
    cdef Py_ssize_t index
    for index in range(length):
        first += codes[index] * weights[index]
        second += codes[index] * weights[length + index]
        third += codes[index] * weights[2 * length + index]
        fourth += codes[index] * weights[3 * length + index]
    sums[0], sums[1], sums[2], sums[3] = first, second, third, fourth
