/* The main loop. The next request arrives while a reply leaves, and nothing is expected while a job runs, so the line
 * stays full with no interrupt or DMA to disturb a count. */
#include "platform.h"
#include "requests.h"

static uint8_t incoming[sizeof(struct request) + BOARD_PIECE_BYTES + FRAME_CRC_BYTES] __attribute__((aligned(4)));
static uint8_t outgoing[FRAME_BYTES(sizeof(struct reply) + BOARD_PIECE_BYTES)];

void runtime_serve(void)
{
    size_t request_bytes = 0; /* The first reply answers no request, and tells a waiting host to ask again. */

    for (;;) {
        struct frame_writer writer = frame_begin(outgoing);
        request_answer((const struct request *)incoming, request_bytes, &writer);
        size_t reply_bytes = frame_end(&writer), sent = 0;
        struct frame_reader reader = frame_await(incoming, sizeof incoming);

        while (sent < reply_bytes || !reader.complete) {
            int byte = reader.complete ? NO_BYTE : link_read();
            if (byte != NO_BYTE) {
                frame_collect(&reader, (uint8_t)byte);
            } else if (sent == reply_bytes) {
                link_idle();
            }
            if (sent < reply_bytes && link_write(outgoing[sent])) {
                sent++;
            }
        }
        request_bytes = frame_message_bytes(&reader);
    }
}
