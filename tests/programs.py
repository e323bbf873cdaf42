"""Small C programs for the tests of images, links and targets."""

import numpy as np

from intnn.image.board import find_board
from intnn.image.build import build_image
from intnn.image.program import Job, Program

SOURCE = """
#include <stdint.h>
float expf(float);

int32_t first_weight = 3;

void weigh(const uint8_t *in, int32_t *out)
{
    int32_t sum = 0, large = 0;
#pragma GCC unroll 1 /* Clang would make straight code, whose time depends on what shares its cache lines. */
    for (int i = 0; i < 30; i++) {
        sum += in[i] * (i + first_weight);
        if (in[i] > 100) large ^= in[i];
    }
    out[0] = sum;
    out[1] = large;
}

void sigmoid(const float *in, float *out) { *out = 1 / (1 + expf(-*in)); }

void widen(const uint8_t *in, int32_t *out)
{
    for (int i = 0; i < 640; i++) out[i] = in[i] - in[1499 - i];
}

void misbehave(const uint32_t *in, uint32_t *out)
{
    if (in[0] == 1) for (;;) *(volatile uint32_t *)out = 1;
    if (in[0] == 2) __builtin_trap();
    *out = in[0];
}

__attribute__((noinline)) static uint32_t descend(uint32_t depth)
{
    volatile uint32_t frame[8] = {depth};
    return (depth ? descend(depth - 1) : 0) + frame[0];
}

void recurse(const uint32_t *in, uint32_t *out) { *out = descend(*in); }

static uint32_t total = 1000;

void forget(void) { total = 0; }

void accumulate(const uint32_t *in, uint32_t *out) { *out = total += *in; }

int negate(const int *in) { return -*in; }

void spin(const uint32_t *in, uint32_t *out)
{
    uint32_t left = *in;
#ifdef __arm__
    __asm__ volatile(".syntax unified; .balign 8; 1: subs %0, #1; bne 1b" : "+l"(left) : : "cc");
#endif
    *out = left;
}
"""
JOBS = (
    Job("weigh", 30, 8),
    Job("sigmoid", 4, 4),
    Job("widen", 1500, 2560),
    Job("misbehave", 4, 4),
    Job("recurse", 4, 4),
    Job("spin", 4, 4),
    Job("accumulate", 4, 4, reset="forget"),
    Job("negate", 4, 4, returns_output=True),
)
WEIGH, SIGMOID, WIDEN, MISBEHAVE, RECURSE, SPIN, ACCUMULATE, NEGATE = range(len(JOBS))
HANG, TRAP = 1, 2
PROGRAM = Program({"program.c": SOURCE}, JOBS)
SMALL_PROGRAM = Program(PROGRAM.sources, JOBS[: SIGMOID + 1])


def image_for(board, program=PROGRAM):
    return build_image(program, find_board(board))


def words(*values):
    return np.array(values, "<u4").reshape(-1, 1).view(np.uint8)


def random_bytes(vectors, width):
    return np.random.default_rng(vectors).integers(0, 256, (vectors, width), dtype=np.uint8)


def check_weigh(device, vectors=50, **options):
    inputs = random_bytes(vectors, 30)
    results = device.run(WEIGH, inputs, **options)
    expected = np.stack([inputs @ np.arange(3, 33), np.bitwise_xor.reduce(inputs * (inputs > 100), axis=1)], axis=1)
    np.testing.assert_array_equal(results.outputs.view("<i4"), expected)
    return results


def check_running_sum(device, vectors=700):
    steps = np.arange(1, vectors + 1)
    results = device.run(ACCUMULATE, words(*steps))
    np.testing.assert_array_equal(results.outputs.view("<u4").ravel(), steps.cumsum())
    return results


def check_widen(device, vectors=3):
    inputs = random_bytes(vectors, 1500)
    expected = inputs[:, :640].astype(int) - inputs[:, ::-1][:, :640]
    np.testing.assert_array_equal(device.run(WIDEN, inputs).outputs.view("<i4"), expected)
