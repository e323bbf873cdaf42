/* The APB UART of ARM's Cortex-M System Design Kit, on the MPS2 and MPS3 boards and in the built-in emulator. */
#include "platform.h"

#define DATA LINK_REGISTER(0x00)
#define STATE LINK_REGISTER(0x04)
#define CTRL LINK_REGISTER(0x08)
#define INTCLEAR LINK_REGISTER(0x0C)
#define BAUDDIV LINK_REGISTER(0x10)
#define STATE_TX_FULL (1u << 0)
#define STATE_RX_FULL (1u << 1)
#define CTRL_TX_ENABLE (1u << 0)
#define CTRL_RX_ENABLE (1u << 1)
#define CTRL_RX_INTERRUPT (1u << 3)
#define INTCLEAR_RX (1u << 1)

#define NVIC_REGISTER(first) REGISTER((first) + 4 * (BOARD_LINK_INTERRUPT / 32))
#define NVIC_ISER NVIC_REGISTER(0xE000E100)
#define NVIC_ICER NVIC_REGISTER(0xE000E180)
#define NVIC_ICPR NVIC_REGISTER(0xE000E280)
#define NVIC_BIT (1u << BOARD_LINK_INTERRUPT % 32)

void link_open(void)
{
    BAUDDIV = BOARD_LINK_CLOCK_HZ / BOARD_BAUD;
    CTRL = CTRL_TX_ENABLE | CTRL_RX_ENABLE | (BOARD_LINK_SLEEPS ? CTRL_RX_INTERRUPT : 0);
}

int link_read(void)
{
    if (!(STATE & STATE_RX_FULL)) {
        return NO_BYTE;
    }
    return (uint8_t)DATA;
}

bool link_write(uint8_t byte)
{
    if (STATE & STATE_TX_FULL) {
        return false;
    }
    DATA = byte;
    return true;
}

/* Polling would keep QEMU from delivering the next byte on a busy PC. The interrupt wakes the core, but is masked and
 * so never taken. It could not wake the handler of a fault, which therefore polls. */
void link_idle(void)
{
#if BOARD_LINK_SLEEPS
    uint32_t exception;

    __asm__("mrs %0, ipsr" : "=r"(exception));
    INTCLEAR = INTCLEAR_RX;
    NVIC_ICPR = NVIC_BIT;
    NVIC_ISER = NVIC_BIT;
    if (exception == 0 && !(STATE & STATE_RX_FULL)) {
        __asm__ volatile("wfi" ::: "memory");
    }
    NVIC_ICER = NVIC_BIT;
#endif
}
