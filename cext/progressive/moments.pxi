# Adam's running averages, which turn a gradient into moves.

cdef extern from "<math.h>" nogil:
    float sqrtf(float)


cdef class Moments:
    cdef float[::1] means, squares, moves
    cdef float mean_bias, square_bias

    def __init__(self, Py_ssize_t count):
        self.means, self.squares, self.moves = [aligned_zeros(count) for _ in range(3)]
        self.mean_bias = self.square_bias = 1

    cdef const float* moves_for(self, const float* gradient, float rate) noexcept nogil:
        """How far each parameter is to fall in this step."""
        cdef float* means = &self.means[0]
        cdef float* squares = &self.squares[0]
        cdef float* moves = &self.moves[0]
        cdef float mean_rate = 0.1, square_rate = 0.01, floor = 1e-8, one = 1, slope
        cdef float tiny = 1e-15  # This keeps the averages from fading into subnormals, which are slow.
        cdef Py_ssize_t i, count = self.moves.shape[0]
        self.mean_bias = self.mean_bias * (one - mean_rate) + tiny
        self.square_bias = self.square_bias * (one - square_rate) + tiny
        rate *= sqrtf(one - self.square_bias) / (one - self.mean_bias)
        for i in range(count):
            slope = gradient[i] + tiny
            means[i] += mean_rate * (slope - means[i])
            squares[i] += square_rate * (slope * slope - squares[i])
            moves[i] = rate * means[i] / (sqrtf(squares[i]) + floor)
        return moves
