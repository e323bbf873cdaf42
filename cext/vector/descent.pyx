"""The progressive trainer's step. intnn.train.progressive.network explains the arrays that it works on."""

from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memset

import numpy as np

include "progressive/products.pxi"
include "progressive/neurons.pxi"
include "progressive/passes.pxi"
include "progressive/moments.pxi"

cdef extern from "<math.h>" nogil:
    float copysignf(float, float)


cdef class Adam(Passes):
    """Adam, on shuffled batches of the chosen blocks. It changes the network's parameters in place."""

    cdef int32_t[::1] order
    cdef Py_ssize_t position, weight_count, scales
    cdef uint64_t random
    cdef float l2, l1, max_level
    cdef const float[::1] levels, least, most
    cdef float[::1] spacings, log_gradients
    cdef Moments moments

    def __init__(self, network, data, chosen, Py_ssize_t batch, float l2, float l1, uint64_t seed):
        super().__init__(network, data, min(batch, len(chosen)))
        self.order, self.position, self.random = np.array(chosen, np.int32), len(chosen), seed
        self.l2, self.l1, self.max_level = l2, l1, network.max_level
        self.levels, self.least, self.most = network.levels, network.least, network.most
        self.weight_count, self.scales = len(network.levels), self.layers[0].scales
        self.spacings, self.log_gradients = [aligned_zeros(len(network.parameters)) for _ in range(2)]

    def reset(self):
        self.moments = Moments(self.parameters.shape[0])

    def run(self, const float[::1] rates, const float[::1] pulls):
        """One step for each learning rate, with that much pull on the free weights towards the grid."""
        cdef Py_ssize_t step
        with nogil:
            self.place_weights()
            for step in range(rates.shape[0]):
                self.differentiate(self.next_batch(), self.batch)
                self.add_penalties(pulls[step])
                self.move(rates[step])
                self.place_weights()

    cdef const int32_t* next_batch(self) noexcept nogil:
        cdef Py_ssize_t count = self.order.shape[0], i, other
        if self.position + self.batch > count:
            self.position = 0
        for i in range(self.position, self.position + self.batch):
            # This is Knuth's MMIX generator.
            self.random = self.random * 6364136223846793005ULL + 1442695040888963407ULL
            other = i + ((self.random >> 32) * (count - i) >> 32)
            self.order[i], self.order[other] = self.order[other], self.order[i]
        self.position += self.batch
        return &self.order[self.position - self.batch]

    cdef void place_weights(self) noexcept nogil:
        """Works out each weight's grid spacing, and puts the fixed weights on their levels."""
        cdef float* parameters = &self.parameters[0]
        cdef float* spacings = &self.spacings[0]
        cdef const float* levels = &self.levels[0]
        cdef const float* gains
        cdef float scale, weight
        cdef Layer layer
        cdef Py_ssize_t number, i, j
        if not self.top:
            return
        for number in range(self.depth):
            layer = self.layers[number]
            gains = parameters + self.gains + layer.source
            for j in range(layer.outputs):
                scale = parameters[layer.scales + j]
                for i in range(layer.inputs):
                    spacings[layer.weights + j * layer.inputs + i] = scale * gains[i]
        for i in range(self.weight_count):
            weight = parameters[i]
            parameters[i] = levels[i] * spacings[i] if levels[i] == levels[i] else weight

    cdef void add_penalties(self, float pull) noexcept nogil:
        """Adds the penalties and the pull to the gradient, and extends it to the logarithms of scales and gains."""
        cdef const float* weights = &self.parameters[0]
        cdef const float* levels = &self.levels[0]
        cdef const float* spacings = &self.spacings[0]
        cdef float* gradient = &self.gradient[0]
        cdef float* log_gradients = &self.log_gradients[0]
        cdef float l2 = self.l2, l1 = self.l1, limit = self.max_level, goal
        cdef Py_ssize_t i
        if self.top:
            self.differentiate_ceilings()
        for i in range(self.weight_count):
            gradient[i] += l2 * weights[i] + copysignf(l1, weights[i])
        if not self.top:
            return
        for i in range(self.weight_count):
            goal = spacings[i] * nearest(clamp(weights[i] / spacings[i], -limit, limit))
            # A free weight's level is NaN, and so is not equal to itself.
            log_gradients[i] = gradient[i] * goal if levels[i] == levels[i] else pull * (goal - weights[i]) * goal
            gradient[i] += pull * (weights[i] - goal)
        self.add_up(log_gradients, gradient + self.scales, gradient + self.gains)

    cdef void differentiate_ceilings(self) noexcept nogil:
        """A ReLU's gain also sets its ceiling and its rounding step.

        Raising the gain is like raising the unit's own weights and bias and lowering those that read it, so its
        gradient follows from theirs.
        """
        cdef const float* parameters = &self.parameters[0]
        cdef float* gradient = &self.gradient[0]
        cdef float* log_gradients = &self.log_gradients[0]
        cdef float* by_gain = gradient + self.gains
        cdef Py_ssize_t i, neurons = self.nodes - self.inputs
        for i in range(self.weight_count + neurons):
            log_gradients[i] = parameters[i] * gradient[i]
        memset(gradient + self.scales, 0, (neurons + self.nodes) * sizeof(float))
        self.add_up(log_gradients, gradient + self.scales, by_gain)
        for i in range(neurons):
            by_gain[self.inputs + i] = (
                gradient[self.scales + i] + log_gradients[self.weight_count + i] - by_gain[self.inputs + i]
            )
        memset(gradient + self.scales, 0, (neurons + self.inputs) * sizeof(float))

    cdef void add_up(self, const float* terms, float* by_neuron, float* by_source) noexcept nogil:
        """Adds each weight's term to the total of its neuron, and to that of the node that it reads."""
        cdef Layer layer
        cdef const float* row
        cdef float row_total
        cdef Py_ssize_t number, i, j
        for number in range(self.depth):
            layer = self.layers[number]
            for j in range(layer.outputs):
                row = terms + layer.weights + j * layer.inputs
                row_total = 0
                for i in range(layer.inputs):
                    row_total += row[i]
                    by_source[layer.source + i] += row[i]
                by_neuron[layer.node - self.inputs + j] += row_total

    cdef void move(self, float rate) noexcept nogil:
        """One Adam update. Scales and gains move by factors, since their gradients are of their logarithms."""
        cdef float* parameters = &self.parameters[0]
        cdef const float* moves = self.moments.moves_for(&self.gradient[0], rate)
        cdef float one = 1
        cdef Py_ssize_t i, count = self.parameters.shape[0]
        for i in range(self.scales):
            parameters[i] -= moves[i]
        for i in range(self.scales, count if self.top else 0):
            parameters[i] = clamp(
                parameters[i] * (one - moves[i] + <float>0.5 * moves[i] * moves[i]),
                self.least[i - self.scales], self.most[i - self.scales],
            )


include "progressive/curves.pxi"
