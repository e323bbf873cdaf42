/* ARM's PrimeCell UART, on the Versatile board and in the RP2040. Names are those of the RP2040's SVD file. */
#include "platform.h"

#define UARTDR LINK_REGISTER(0x00)
#define UARTFR LINK_REGISTER(0x18)
#define UARTIBRD LINK_REGISTER(0x24)
#define UARTFBRD LINK_REGISTER(0x28)
#define UARTLCR_H LINK_REGISTER(0x2C)
#define UARTCR LINK_REGISTER(0x30)
#define UARTFR_RXFE (1u << 4)
#define UARTFR_TXFF (1u << 5)
#define UARTLCR_H_FEN (1u << 4)
#define UARTLCR_H_WLEN (3u << 5)
#define UARTCR_UARTEN (1u << 0)
#define UARTCR_TXE (1u << 8)
#define UARTCR_RXE (1u << 9)

void link_open(void)
{
    /* The divisor is clock / (16 * baud), in 64ths. Writing UARTLCR_H latches it. */
    uint32_t divisor = (uint32_t)((4ull * BOARD_LINK_CLOCK_HZ + BOARD_BAUD / 2) / BOARD_BAUD);

    UARTCR = 0;
    UARTIBRD = divisor / 64;
    UARTFBRD = divisor % 64;
    UARTLCR_H = UARTLCR_H_WLEN | UARTLCR_H_FEN;
    UARTCR = UARTCR_UARTEN | UARTCR_TXE | UARTCR_RXE;
}

int link_read(void)
{
    if (UARTFR & UARTFR_RXFE) {
        return NO_BYTE;
    }
    return (uint8_t)UARTDR;
}

bool link_write(uint8_t byte)
{
    if (UARTFR & UARTFR_TXFF) {
        return false;
    }
    UARTDR = byte;
    return true;
}

void link_idle(void) {}
