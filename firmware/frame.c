#include "frame.h"

struct frame_writer frame_begin(uint8_t *buffer)
{
    buffer[0] = 0;
    return (struct frame_writer){.start = buffer, .code = buffer + 1, .next = buffer + 2, .crc = CRC_START};
}

void frame_append(struct frame_writer *writer, const void *bytes, size_t length)
{
    uint8_t *code = writer->code, *next = writer->next;
    uint32_t crc = writer->crc;

    for (const uint8_t *byte = bytes; length > 0; byte++, length--) {
        uint8_t value = *byte;
        crc = crc_add(crc, value);
        if (value != 0) {
            *next++ = value;
        }
        if (value == 0 || next - code == FULL_BLOCK) {
            *code = (uint8_t)(next - code);
            code = next++;
        }
    }
    writer->code = code;
    writer->next = next;
    writer->crc = crc;
}

size_t frame_end(struct frame_writer *writer)
{
    uint32_t crc = ~writer->crc;

    frame_append(writer, &crc, sizeof crc);
    *writer->code = (uint8_t)(writer->next - writer->code);
    *writer->next++ = 0;
    *writer->next++ = 0;
    return (size_t)(writer->next - writer->start);
}
