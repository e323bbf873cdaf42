# Curves on the inputs, and learning them together with a float network. See intnn.train.progressive.trainable_curves.

cdef enum:
    MOST_KNOTS = 64


cdef class CurveReader:
    """Turns positions into heights. Piece k is crossed as the position goes from k to k + 1."""

    cdef float[:, ::1] rises
    cdef const float[:, ::1] mean_crossings
    cdef float[:, ::1] heights  # Each input has one for each knot, and a spare that its last position reads.
    cdef Py_ssize_t inputs, pieces

    def __init__(self, curves):
        self.rises, self.mean_crossings = curves.rises, curves.mean_crossings
        self.inputs, self.pieces = curves.rises.shape
        assert self.pieces < MOST_KNOTS
        self.heights = np.zeros((self.inputs, self.pieces + 2), np.float32)
        self.add_up_rises()

    def read_all(self, const float[:, :, ::1] positioned, float[:, :, ::1] curved):
        cdef Py_ssize_t block
        with nogil:
            for block in range(positioned.shape[0]):
                self.read(&positioned[block, 0, 0], &curved[block, 0, 0], positioned.shape[1])

    cdef void add_up_rises(self) noexcept nogil:
        cdef float height
        cdef Py_ssize_t index, piece
        for index in range(self.inputs):
            height = 0
            for piece in range(self.pieces):
                height -= self.rises[index, piece] * self.mean_crossings[index, piece]
            self.heights[index, 0] = height
            for piece in range(self.pieces):
                height += self.rises[index, piece]
                self.heights[index, piece + 1] = height

    cdef void read(self, const float* positioned, float* curved, Py_ssize_t columns) noexcept nogil:
        """The columns that follow the inputs are only copied."""
        cdef float[LANES] found
        cdef const float* heights
        cdef float position
        cdef int32_t knot
        cdef Py_ssize_t index, lane, inputs_end = self.inputs * LANES
        for index in range(self.inputs):
            heights = &self.heights[index, 0]
            for lane in range(LANES):
                position = positioned[index * LANES + lane]
                knot = <int32_t>position
                found[lane] = heights[knot] + (heights[knot + 1] - heights[knot]) * (position - <float>knot)
            memcpy(curved + index * LANES, found, sizeof(found))
        memcpy(curved + inputs_end, positioned + inputs_end, (columns * LANES - inputs_end) * sizeof(float))


cdef class CurveAdam(Adam):
    """Adam on rows of positions. It also changes the curves' rises in place, at `rate_share` of the learning rate."""

    cdef CurveReader curves
    cdef Moments rise_moments
    cdef float rate_share
    cdef const float[:, :, ::1] positioned
    cdef float[:, :, ::1] curved  # The batch's heights are put here, and the passes read them as their blocks.
    cdef const int32_t[::1] in_order
    cdef readonly float[:, ::1] rise_gradient

    def __init__(self, curves, float rate_share, network, data, *arguments):
        super().__init__(network, data, *arguments)
        self.curves, self.rate_share, self.rise_moments = CurveReader(curves), rate_share, Moments(curves.rises.size)
        curved = aligned_zeros(self.batch * data.blocks[0].size).reshape(self.batch, -1, LANES)
        self.positioned, self.blocks, self.curved = data.blocks, curved, curved
        self.in_order, self.rise_gradient = np.arange(self.batch, dtype=np.int32), np.zeros_like(curves.rises)

    cdef void differentiate(self, const int32_t* chosen, Py_ssize_t count) noexcept nogil:
        cdef Layer* first = &self.layers[0]
        cdef float* errors
        cdef Py_ssize_t block, index
        for block in range(count):
            self.curves.read(&self.positioned[chosen[block], 0, 0], &self.curved[block, 0, 0], self.curved.shape[1])
        Passes.differentiate(self, &self.in_order[0], count)
        for block in range(count):
            errors = &self.errors[block * self.nodes * LANES]
            combine(
                errors, self.inputs, errors + first.node * LANES, first.outputs, &self.parameters[0], 1, self.inputs,
                &self.zeros[0],
            )
        for index in range(self.inputs):
            self.differentiate_rises(chosen, count, index)

    cdef void differentiate_rises(self, const int32_t* chosen, Py_ssize_t count, Py_ssize_t index) noexcept nogil:
        """A rise lifts the rows beyond its piece in full, and those inside it by as much as they have crossed."""
        cdef float[MOST_KNOTS][2] inside  # The sum of the errors in a piece, and that of each times its crossing.
        cdef const float* positions
        cdef const float* errors
        cdef float beyond, total = 0
        cdef int32_t knot
        cdef Py_ssize_t piece, block, lane, pieces = self.curves.pieces
        memset(inside, 0, sizeof(inside))
        for block in range(count):
            positions = &self.positioned[chosen[block], index, 0]
            errors = &self.errors[(block * self.nodes + index) * LANES]
            for lane in range(LANES):
                knot = <int32_t>positions[lane]
                inside[knot][0] += errors[lane]
                inside[knot][1] += errors[lane] * (positions[lane] - <float>knot)
        for piece in range(pieces + 1):
            total += inside[piece][0]
        beyond = total
        for piece in range(pieces):
            beyond -= inside[piece][0]
            self.rise_gradient[index, piece] = (
                beyond + inside[piece][1] - total * self.curves.mean_crossings[index, piece]
            )

    cdef void move(self, float rate) noexcept nogil:
        cdef const float* moves = self.rise_moments.moves_for(&self.rise_gradient[0, 0], rate * self.rate_share)
        cdef float* rises = &self.curves.rises[0, 0]
        cdef Py_ssize_t i
        Adam.move(self, rate)
        for i in range(self.curves.inputs * self.curves.pieces):
            rises[i] -= moves[i]
        self.curves.add_up_rises()
