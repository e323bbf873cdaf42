/* From reset to the main loop, the jobs' own stack, and faults: what every ARM core shares. */
#include "platform.h"
#include "requests.h"

#define PAINT 0xC5A3E1B7u
#define GUARD_WORDS 16
#define STACKED_PC 6 /* This word of a Cortex-M's exception frame holds the program counter. */

/* image.ld defines these. */
extern uint32_t runtime_data_load[], runtime_data_start[], runtime_data_end[], runtime_bss_start[], runtime_bss_end[];
extern uint32_t job_stack_bottom[], job_stack_top[], runtime_stack_top[];

uint32_t call_on_stack(const void *input, void *output, job_function *function, uint32_t *stack_top);

/* One of the `setup` or `cache_flush` steps of the board's file. A list of them ends with an empty mask. */
struct setup_step {
    uint32_t address, mask, value;
    bool waits;
};

static const struct setup_step setup_steps[] = {BOARD_SETUP_STEPS{.mask = 0}};
static const struct setup_step flush_steps[] = {BOARD_FLUSH_STEPS{.mask = 0}};

/* This counts from 1 while steps are taken, and is otherwise 0. The host reads it to name a step that never ends. */
volatile uint32_t runtime_step;

/* A user's own code may have a heap, which foreign.c takes from the bottom of the jobs' stack. */
uint32_t runtime_heap_words;

static void take_steps(const struct setup_step *steps)
{
    for (const struct setup_step *step = steps; step->mask != 0; step++) {
        runtime_step = (uint32_t)(step - steps) + 1;
        if (step->waits) {
            while ((REGISTER(step->address) & step->mask) != step->value) {
            }
        } else if (step->mask == UINT32_MAX) {
            REGISTER(step->address) = step->value; /* It is not read, since it may be write-only. */
        } else {
            REGISTER(step->address) = (REGISTER(step->address) & ~step->mask) | step->value;
            (void)REGISTER(step->address); /* The read lets a clock gate open before the next step relies on it. */
        }
    }
    runtime_step = 0;
}

void flush_caches(void)
{
    take_steps(flush_steps);
}

void runtime_start(void)
{
    const uint32_t *initial = runtime_data_load;

    take_steps(setup_steps); /* These come first: they may stop a watchdog, or a core or DMA that writes to the RAM. */
    for (volatile uint32_t *word = runtime_data_start; word < runtime_data_end; word++) {
        *word = *initial++;
    }
    for (volatile uint32_t *word = runtime_bss_start; word < runtime_bss_end; word++) {
        *word = 0;
    }
    job_stack_paint();
    link_open();
    runtime_serve();
}

void runtime_fault_at(uint32_t address)
{
    request_fail_all(job_stack_overflowed() ? STACK_OVERFLOW : FAULT, address);
    runtime_serve();
}

void runtime_fault_with_frame(const uint32_t *frame)
{
    if (frame < job_stack_bottom) {
        request_fail_all(STACK_OVERFLOW, 0);
        runtime_serve();
    }
    runtime_fault_at(frame + STACKED_PC < runtime_stack_top ? frame[STACKED_PC] : 0);
}

struct timed_call time_call(const void *input, void *output, job_function *function, bool may_repeat)
{
    (void)may_repeat;
    counter_start();
    uint32_t returned = call_on_stack(input, output, function, job_stack_top);
    return (struct timed_call){counter_stop(), returned};
}

void job_stack_paint(void)
{
    for (uint32_t *word = job_stack_bottom + runtime_heap_words; word < job_stack_top; word++) {
        *word = PAINT;
    }
}

static uint32_t unused_words(uint32_t most)
{
    const uint32_t *above_heap = job_stack_bottom + runtime_heap_words;
    uint32_t words = 0;

    while (words < most && above_heap[words] == PAINT) {
        words++;
    }
    return words;
}

uint32_t job_stack_used(void)
{
    uint32_t words = (uint32_t)((uintptr_t)job_stack_top - (uintptr_t)job_stack_bottom) / 4;

    return 4 * (words - unused_words(words - runtime_heap_words));
}

bool job_stack_overflowed(void)
{
    return unused_words(GUARD_WORDS) < GUARD_WORDS;
}
