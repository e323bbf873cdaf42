/* The UART of the nRF51 and nRF52, without EasyDMA. Names are those of Nordic's SVD files. The board's file picks
 * the pins, which has to be done before the UART is enabled. */
#include "platform.h"

#define TASKS_STARTRX LINK_REGISTER(0x000)
#define TASKS_STARTTX LINK_REGISTER(0x008)
#define EVENTS_RXDRDY LINK_REGISTER(0x108)
#define EVENTS_TXDRDY LINK_REGISTER(0x11C)
#define ENABLE LINK_REGISTER(0x500)
#define RXD LINK_REGISTER(0x518)
#define TXD LINK_REGISTER(0x51C)
#define BAUDRATE LINK_REGISTER(0x524)
#define ENABLED 4u

static bool sending;

void link_open(void)
{
    ENABLE = ENABLED;
    /* The rate as a 20-bit fraction of 16 MHz: 115,200 baud is 0x01D7E000. */
    BAUDRATE = (uint32_t)((((uint64_t)BOARD_BAUD << 20) + 8000000) / 16000000) << 12;
    TASKS_STARTRX = 1;
    TASKS_STARTTX = 1;
}

int link_read(void)
{
    if (!EVENTS_RXDRDY) {
        return NO_BYTE;
    }
    EVENTS_RXDRDY = 0; /* This comes first, since reading RXD raises the event again for the FIFO's next byte. */
    return (uint8_t)RXD;
}

bool link_write(uint8_t byte)
{
    if (sending && !EVENTS_TXDRDY) {
        return false;
    }
    EVENTS_TXDRDY = 0;
    TXD = byte;
    sending = true;
    return true;
}

void link_idle(void) {}
