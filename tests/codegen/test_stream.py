"""The generated front end against its definition."""

import numpy as np
import pytest

from intnn.codegen.generate import generate
from intnn.codegen.options import CodeOptions
from intnn.image.board import find_board
from intnn.image.build import build_image
from intnn.image.program import Job, Program
from intnn.model.vectors import as_whole_numbers
from intnn.signal.examples import made_up_recording
from intnn.targets.start import start
from tests.streams import front_end_of, model_behind, random_front_end

# Each function takes a whole recording, and gives a row for each window: where it ended, whether it was in range, its
# features and its outputs. The stream starts out full of rubbish, and blocks come in changing sizes.
CALLERS = """
#include "model.h"
static model_stream_t stream;
static void restart(void)
{
    for (size_t i = 0; i < sizeof stream; i++) ((volatile uint8_t *)&stream)[i] = (uint8_t)(0xA5 + i);
    model_reset(&stream);
}
static int32_t *note(int32_t *row, size_t end, const int32_t *output)
{
    *row++ = (int32_t)end;
    *row++ = model_window_in_range(&stream);
    for (int i = 0; i < model_INPUTS; i++) *row++ = model_features(&stream)[i];
    for (int i = 0; i < model_OUTPUTS; i++) *row++ = output[i];
    return row;
}
#define SINGLY(name, push, type) void name(const type *readings, int32_t *row) { \\
    int32_t output[model_OUTPUTS]; \\
    restart(); \\
    for (size_t i = 0; i < SAMPLES; i++) \\
        if (push(&stream, readings + i * model_CHANNELS, output)) row = note(row, i + 1, output); }
#define IN_BLOCKS(name, push, type) void name(const type *readings, int32_t *row) { \\
    int32_t output[model_OUTPUTS]; \\
    restart(); \\
    for (size_t given = 0, size = 0; given < SAMPLES; size = (size * 5 + 3) % 151) { \\
        size_t count = size < SAMPLES - given ? size : SAMPLES - given; \\
        given += count; \\
        while (push(&stream, &readings, &count, output)) row = note(row, given - count, output); } }
SINGLY(integers, model_push, int32_t)
SINGLY(floats, model_push_floats, float)
IN_BLOCKS(integer_blocks, model_push_block, int32_t)
IN_BLOCKS(short_blocks, model_push_block_int16, int16_t)
IN_BLOCKS(float_blocks, model_push_block_floats, float)
"""


def expected_rows(model, readings):
    front_end = model.front_end
    features = front_end.features(readings)
    in_range = front_end.covers(readings) & model.in_range(features)
    ends = front_end.starts(len(readings)) + front_end.window
    return np.column_stack([ends, in_range, features, model.infer(model.quantize(features))]).astype(np.int32)


def check_stream(front_end, board_name, windows=5, optimize="speed"):
    gentle, harsh = (made_up_recording(front_end, windows, harsh) for harsh in (False, True))
    once_clipped = gentle.copy()
    once_clipped[front_end.window + front_end.hop - 1, -1] = -np.inf
    floats = np.stack([gentle, harsh, once_clipped])
    integers = as_whole_numbers(floats)
    shorts = integers.clip(-32768, 32767).astype(np.int16)
    inputs = {"integers": integers, "floats": floats, "integer_blocks": integers, "short_blocks": shorts}
    inputs["float_blocks"] = floats
    model, board = model_behind(front_end, gentle), find_board(board_name)
    code = generate(model, CodeOptions(core=board.core, optimize=optimize, readings="integers"))
    expected = {name: np.stack([expected_rows(model, it) for it in given]) for name, given in inputs.items()}
    jobs = tuple(Job(name, given[0].nbytes, expected[name][0].nbytes) for name, given in inputs.items())
    sources = code.files | {"callers.c": f"#define SAMPLES {len(gentle)}{CALLERS}"}
    with start(build_image(Program(sources, jobs), board)) as device:
        for index, (name, given) in enumerate(inputs.items()):
            outputs = device.run(index, given.reshape(len(given), -1).view(np.uint8)).outputs
            got = outputs.view(np.int32).reshape(expected[name].shape)
            np.testing.assert_array_equal(got, expected[name], f"{name} of {front_end}")


@pytest.mark.parametrize("seed", range(6))
def test_random_menus_windows_and_hops_match_the_definition(seed):
    front_end = random_front_end(np.random.default_rng(seed))
    check_stream(front_end, ("cortex-m0", "cortex-m4", "host")[seed % 3], windows=40 if front_end.hop < 6 else 5)


@pytest.mark.parametrize("board", ["cortex-m0", "cortex-m4"])
def test_every_block_matches_the_definition(board):
    blocks = "mean peaks octaves shape together turn bands4 bands8 bands16 centred_slices"
    check_stream(front_end_of(blocks, 3, 512, 256), board, windows=3)


def test_gcc_12_keeps_the_call_that_only_copies_the_peaks_within_the_stream():
    check_stream(front_end_of("peaks", 6, 64, 32), "cortex-m4")


@pytest.mark.parametrize("board", ["cortex-m0", "cortex-m4"])
def test_a_long_window_with_a_large_stack_frame(board):
    check_stream(front_end_of("peaks octaves", 1, 8192, 601), board, windows=2)
