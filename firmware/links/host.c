/* Standard input and output. The program ends when the host closes its input. */
#include <stdio.h>
#include <stdlib.h>
#ifdef _WIN32
#include <fcntl.h>
#include <io.h>
#endif

#include "platform.h"

static int waiting = EOF;

void link_open(void)
{
#ifdef _WIN32
    _setmode(_fileno(stdin), _O_BINARY);
    _setmode(_fileno(stdout), _O_BINARY);
#endif
}

int link_read(void)
{
    if (waiting == EOF) {
        return NO_BYTE;
    }
    uint8_t byte = (uint8_t)waiting;
    waiting = EOF;
    return byte;
}

bool link_write(uint8_t byte)
{
    putchar(byte);
    return true;
}

void link_idle(void)
{
    fflush(stdout);
    waiting = getchar();
    if (waiting == EOF) {
        exit(EXIT_SUCCESS);
    }
}
