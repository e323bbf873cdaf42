/* All that the runtime asks of a board. board.h, which the host generates from the board's file, has its facts. */
#ifndef PLATFORM_H
#define PLATFORM_H

#include <stdbool.h>
#include <stdint.h>

#include "board.h"
#include "program.h"

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define LINK_REGISTER(offset) REGISTER(BOARD_LINK_ADDRESS + (offset))
#define NO_BYTE (-1)

/* These are in one file of links/. Reading and writing never wait. */
void link_open(void);
int link_read(void); /* It gives a byte, or NO_BYTE. */
bool link_write(uint8_t byte);
/* This is called when there is nothing to send and nothing to read. It may wait for a byte. */
void link_idle(void);

/* These are in one file of counters/. Opening returns false if the chip has nothing to count with. */
bool counter_open(void);
void counter_start(void);
uint32_t counter_stop(void);

struct timed_call {
    uint32_t ticks;
    uint32_t returned;
};

/* These are in start/bare_metal.c or start/host.c. The PC times a short call by repeating it, if it may. */
struct timed_call time_call(const void *input, void *output, job_function *function, bool may_repeat);
job_function empty_job;
void flush_caches(void);
void job_stack_paint(void);
uint32_t job_stack_used(void); /* It counts any heap too. */
bool job_stack_overflowed(void);

/* The start-up code ends in this function of main.c, and so does a fault. */
__attribute__((noreturn)) void runtime_serve(void);

#endif
