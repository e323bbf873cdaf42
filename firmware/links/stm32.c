/* The USART of the STM32F1, F2 and F4. Names are those of ST's SVD files. */
#include "platform.h"

#define SR LINK_REGISTER(0x00)
#define DR LINK_REGISTER(0x04)
#define BRR LINK_REGISTER(0x08)
#define CR1 LINK_REGISTER(0x0C)
#define SR_ORE (1u << 3)
#define SR_RXNE (1u << 5)
#define SR_TXE (1u << 7)
#define CR1_RE (1u << 2)
#define CR1_TE (1u << 3)
#define CR1_UE (1u << 13)

void link_open(void)
{
    /* The divisor is clock / (16 * baud), in sixteenths: RM0090 revision 11, page 972. */
    BRR = (BOARD_LINK_CLOCK_HZ + BOARD_BAUD / 2) / BOARD_BAUD;
    CR1 = CR1_UE | CR1_TE | CR1_RE;
}

int link_read(void)
{
    if (!(SR & (SR_RXNE | SR_ORE))) { /* Reading SR and then DR also clears an overrun. */
        return NO_BYTE;
    }
    return (uint8_t)DR;
}

bool link_write(uint8_t byte)
{
    if (!(SR & SR_TXE)) {
        return false;
    }
    DR = byte;
    return true;
}

void link_idle(void) {}
