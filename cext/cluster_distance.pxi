# An anomaly score. model/ops/cluster_distance.py defines the arithmetic, and proves that no sum or square overflows.

from libc.stdint cimport int32_t, int64_t, uint16_t


def cluster_scores(
    const uint16_t[:, ::1] codes, const int32_t[:, ::1] cut_inputs, const int32_t[:, ::1] cut_weights,
    const int32_t[::1] limits, const int32_t[:, ::1] branches, const int32_t[:, ::1] residual_inputs,
    const int32_t[:, :, ::1] weights, const int32_t[:, ::1] biases, const int32_t[::1] offsets, int shift, int top,
    int ceiling, int32_t[:] scores
):
    cdef Py_ssize_t row, index, place, cluster, cuts = limits.shape[0], terms = weights.shape[2]
    cdef const uint16_t* own
    cdef int32_t total, residual
    cdef int64_t score
    cdef bint at_an_end
    with nogil:
        for row in range(codes.shape[0]):
            own, place, at_an_end = &codes[row, 0], 0, False
            for index in range(codes.shape[1]):
                at_an_end |= (own[index] == 0) | (own[index] == top)
            while place < cuts:
                total = _gathered_sum(own, &cut_inputs[place, 0], &cut_weights[place, 0], cut_inputs.shape[1])
                place = branches[place, <Py_ssize_t> (total > limits[place])]
            cluster = place - cuts
            score = offsets[cluster]
            for index in range(weights.shape[1]):
                total = _gathered_sum(own, &residual_inputs[index, 0], &weights[cluster, index, 0], terms)
                residual = biases[cluster, index] + (total >> shift)
                score += residual * residual
            scores[row] = ceiling if at_an_end or score > ceiling else <int32_t> score


cdef inline int32_t _gathered_sum(
    const uint16_t* codes, const int32_t* inputs, const int32_t* weights, Py_ssize_t terms
) noexcept nogil:
    cdef int32_t total = 0
    cdef Py_ssize_t term
    for term in range(terms):
        total += codes[inputs[term]] * weights[term]
    return total
