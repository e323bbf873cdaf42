/* Frames on the byte stream: a message and its CRC-32, COBS-encoded between zero bytes. See docs/protocol.md. */
#ifndef FRAME_H
#define FRAME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define FRAME_CRC_BYTES 4
/* COBS adds a byte, and one more for each 254; there is one zero before a frame and two after it. */
#define FRAME_BYTES(message_bytes) ((message_bytes) + FRAME_CRC_BYTES + ((message_bytes) + FRAME_CRC_BYTES) / 254 + 4)

#define CRC_START 0xFFFFFFFFu
#define CRC_RESIDUE 0xDEBB20E3u /* A message followed by its own CRC always leaves this. */
#define FULL_BLOCK 0xFF         /* This COBS code stands for 254 bytes that no zero follows. */

struct frame_reader {
    uint8_t *bytes;
    size_t capacity;
    size_t length;
    uint32_t crc;
    uint8_t code; /* This began the COBS block being read, and is 0 before the first. */
    uint8_t left_in_block;
    bool complete;
};

struct frame_writer {
    uint8_t *start;
    uint8_t *code; /* The length of the open COBS block goes here. */
    uint8_t *next;
    uint32_t crc;
};

struct frame_writer frame_begin(uint8_t *buffer);
void frame_append(struct frame_writer *writer, const void *bytes, size_t length);
/* Returns how many bytes of the buffer are to be sent. */
size_t frame_end(struct frame_writer *writer);

/* The reader is inline so that it can stay in registers: stores are what an emulator is slowest at. */

/* This is zlib's CRC-32, taken half a byte at a time to keep the table small. */
static inline uint32_t crc_add(uint32_t crc, uint8_t byte)
{
    static const uint32_t table[16] = {
        0x00000000, 0x1DB71064, 0x3B6E20C8, 0x26D930AC, 0x76DC4190, 0x6B6B51F4, 0x4DB26158, 0x5005713C,
        0xEDB88320, 0xF00F9344, 0xD6D6A3E8, 0xCB61B38C, 0x9B64C2B0, 0x86D3D2D4, 0xA00AE278, 0xBDBDF21C,
    };
    crc ^= byte;
    crc = (crc >> 4) ^ table[crc & 15];
    return (crc >> 4) ^ table[crc & 15];
}

/* The buffer takes the message and its CRC. */
static inline struct frame_reader frame_await(uint8_t *buffer, size_t capacity)
{
    return (struct frame_reader){.bytes = buffer, .capacity = capacity, .crc = CRC_START};
}

static inline void frame_keep(struct frame_reader *reader, uint8_t byte)
{
    if (reader->length < reader->capacity) {
        reader->bytes[reader->length] = byte;
        reader->crc = crc_add(reader->crc, byte);
    }
    reader->length += reader->length <= reader->capacity; /* One past the capacity marks an overlong frame. */
}

/* Decodes each byte as it comes, which is when there is time to spare. Not to be called once the frame is complete. */
static inline void frame_collect(struct frame_reader *reader, uint8_t byte)
{
    if (byte == 0) {
        reader->complete = reader->code != 0;
    } else if (reader->left_in_block > 0) {
        reader->left_in_block--;
        frame_keep(reader, byte);
    } else {
        if (reader->code != 0 && reader->code != FULL_BLOCK) {
            frame_keep(reader, 0);
        }
        reader->code = byte;
        reader->left_in_block = byte - 1;
    }
}

/* Returns the length of a complete frame's message, or 0 if it is damaged. */
static inline size_t frame_message_bytes(const struct frame_reader *reader)
{
    bool whole = reader->left_in_block == 0 && reader->length > FRAME_CRC_BYTES && reader->length <= reader->capacity;

    return whole && reader->crc == CRC_RESIDUE ? reader->length - FRAME_CRC_BYTES : 0;
}

#endif
