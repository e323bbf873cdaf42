/* Two rings in RAM, which the host reads and writes through the debug probe. No UART is needed. Each side writes only
 * its own counts, which run freely, so a ring is never ambiguous between full and empty. */
#include "platform.h"

#define RING_BYTES BOARD_PIECE_BYTES /* This is a power of two. */

volatile struct {
    uint32_t host_wrote, host_read, board_wrote, board_read;
    uint8_t to_board[RING_BYTES], to_host[RING_BYTES];
} runtime_rings;

static inline void complete_accesses(void)
{
    __asm__ volatile("dmb" ::: "memory");
}

void link_open(void) {}

int link_read(void)
{
    uint32_t read = runtime_rings.board_read;

    if (read == runtime_rings.host_wrote) {
        return NO_BYTE;
    }
    complete_accesses();
    uint8_t byte = runtime_rings.to_board[read % RING_BYTES];
    runtime_rings.board_read = read + 1;
    return byte;
}

bool link_write(uint8_t byte)
{
    uint32_t wrote = runtime_rings.board_wrote;

    if (wrote - runtime_rings.host_read >= RING_BYTES) {
        return false;
    }
    runtime_rings.to_host[wrote % RING_BYTES] = byte;
    complete_accesses();
    runtime_rings.board_wrote = wrote + 1;
    return true;
}

void link_idle(void) {}
