/* A libFuzzer target that stands in for the board around the real main loop, frame parser and request handler. */
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#include "frame.h"
#include "platform.h"

#define MAX_INPUT 4096

static const uint8_t *unread, *end;
static jmp_buf drained;
static uint8_t reply_bytes[2 * BOARD_PIECE_BYTES];
static struct frame_reader reply;

int link_read(void)
{
    if (unread == end) {
        return NO_BYTE;
    }
    return *unread++;
}

/* Whatever came in, what goes out must be whole frames. */
bool link_write(uint8_t byte)
{
    frame_collect(&reply, byte);
    if (reply.complete) {
        if (frame_message_bytes(&reply) == 0) {
            abort();
        }
        reply = frame_await(reply_bytes, sizeof reply_bytes);
    }
    return true;
}

void link_idle(void) { longjmp(drained, 1); }
bool counter_open(void) { return true; }
uint32_t empty_job(const void *input, void *output) { return (void)input, (void)output, 0; }
void flush_caches(void) {}
void job_stack_paint(void) {}
uint32_t job_stack_used(void) { return 0; }
bool job_stack_overflowed(void) { return false; }

struct timed_call time_call(const void *input, void *output, job_function *function, bool may_repeat)
{
    (void)may_repeat;
    return (struct timed_call){1, function(input, output)};
}

/* These touch every byte that scripts/fuzz_frames.py says they may. */
uint32_t small_job(const void *input, void *output) { return memcpy(output, input, 1), 0; }
uint32_t large_job(const void *input, void *output) { return memset(output, ((const uint8_t *)input)[1499], 3000), 0; }

/* No fuzzer guesses a CRC, so an odd first byte makes the rest into messages, each behind its length, to be framed. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static uint8_t framed[8 * MAX_INPUT];

    reply = frame_await(reply_bytes, sizeof reply_bytes);
    unread = data;
    end = data + size;
    if (size > 0 && size <= MAX_INPUT && data[0] & 1) {
        size_t written = 0;
        for (size_t at = 1; at + 2 <= size;) {
            size_t wanted = (data[at] | data[at + 1] << 8) % (BOARD_PIECE_BYTES + 100), left = size - at - 2;
            struct frame_writer writer = frame_begin(framed + written);
            frame_append(&writer, data + at + 2, wanted < left ? wanted : left);
            written += frame_end(&writer);
            at += 2 + wanted;
        }
        unread = framed;
        end = framed + written;
    }
    if (!setjmp(drained)) {
        runtime_serve();
    }
    return 0;
}
