#include "requests.h"

#include "platform.h"

#define UNWRITTEN 0x5A5A5A5Au /* Outputs start as this, so a job that skips one cannot pass with an earlier one. */

struct answer {
    enum status status;
    const void *body;
    size_t length;
};

static uint32_t warm_up_ticks; /* A vector that is quicker than this runs twice. */
static const struct job *job; /* There is none after the board restarts, which is how the host learns of that. */
static bool job_started;
static bool runs_cold; /* The caches are emptied before each timed call. */
static uint16_t latest_step; /* This sequence number tells a repeated STEP, whose input must not be fed twice. */
static uint32_t timer_cost;
static enum status failure;
static uint32_t failure_address;

void request_fail_all(enum status status, uint32_t address)
{
    failure = status;
    failure_address = address;
}

static struct answer hello(const struct request *request)
{
    static struct identity identity;

    for (size_t i = 0; i < sizeof identity.digest; i++) {
        identity.digest[i] = runtime_program.digest[i];
    }
    identity.piece_bytes = BOARD_PIECE_BYTES;
    identity.clock_hz = BOARD_CLOCK_HZ;
    identity.has_counter = counter_open();
    /* HELLO is answered even for a job that is not here, so that the host can tell that this is another image. */
    job = request->job < runtime_program.job_count ? &runtime_program.jobs[request->job] : NULL;
    job_started = false;
    warm_up_ticks = BOARD_FIRST_WARM_UP_TICKS;
    runs_cold = request->input_offset == HELLO_COLD;
    latest_step = 0;
    job_stack_paint();
    return (struct answer){OK, &identity, sizeof identity};
}

static struct timed_call time_job(const void *input, void *output, job_function *function, bool may_repeat)
{
    if (runs_cold) {
        flush_caches();
    } else if (warm_up_ticks != 0) {
        time_call(NULL, NULL, empty_job, false); /* The timer's own code is then as warm as when its cost was taken. */
    }
    return time_call(input, output, function, may_repeat);
}

static void run_job(uint32_t *result)
{
    for (uint32_t word = 1; word <= job->output_words; word++) {
        result[word] = UNWRITTEN;
    }
    if (!job_started && job->reset != NULL) {
        time_call(NULL, NULL, job->reset, false); /* It runs on the job's stack, and its count is dropped. */
        if (job->runs_once && !job_stack_overflowed()) {
            job_stack_paint(); /* A user's set-up call is no part of the function whose stack is measured. */
        }
    }
    struct timed_call call = time_job(runtime_program.input, result + 1, job->function, job->reset == NULL);
    result[0] = call.ticks > timer_cost ? call.ticks - timer_cost : 0;
    if (job->returns_output) {
        result[1] = call.returned;
    }
}

/* A run so short that cold caches would show in it only warms them up, and the next one counts. A job with state can
 * be warmed up only on its very first vector, where a reset undoes the extra run. */
static void run_vector(uint32_t *result)
{
    run_job(result);
    if (!runs_cold && !job->runs_once && (job->reset == NULL || !job_started) && result[0] < warm_up_ticks) {
        run_job(result);
    }
    job_started = true;
    warm_up_ticks = BOARD_LATER_WARM_UP_TICKS;
    if (job->companion != NULL) {
        time_call(runtime_program.input, result + 1 + job->companion_offset, job->companion, false);
    }
}

static void run_first_of_batch(uint32_t *result)
{
    time_call(NULL, NULL, empty_job, true);
    timer_cost = time_job(NULL, NULL, empty_job, true).ticks;
    run_vector(result);
}

/* The small C library's memcpy moves single bytes, and a vector may have thousands. */
static void copy(uint8_t *to, const uint8_t *from, size_t length)
{
    typedef uint32_t __attribute__((may_alias)) word;
    size_t whole_words = ((uintptr_t)to | (uintptr_t)from) % sizeof(word) == 0 ? length / sizeof(word) : 0;

    for (size_t i = 0; i < whole_words; i++) {
        ((volatile word *)to)[i] = ((const word *)from)[i];
    }
    for (size_t i = whole_words * sizeof(word); i < length; i++) {
        to[i] = from[i];
    }
}

/* Adds bytes to the input, and runs the job each time that it is whole. It fails if the results do not fit. */
static bool feed(const uint8_t *bytes, size_t length, size_t filled)
{
    uint8_t *input = (uint8_t *)runtime_program.input;
    uint32_t words = 0;

    while (length > 0) {
        size_t part = job->input_bytes - filled < length ? job->input_bytes - filled : length;
        copy(input + filled, bytes, part);
        if (filled + part < job->input_bytes) {
            break;
        }
        if (words + 1 + job->output_words > runtime_program.result_words) {
            return false;
        }
        (words == 0 ? run_first_of_batch : run_vector)(runtime_program.results + words);
        words += 1 + job->output_words;
        bytes += part;
        length -= part;
        filled = 0;
    }
    return true;
}

static struct answer step(const struct request *request, size_t input_length)
{
    uint32_t capacity = runtime_program.result_words * 4;

    if (request->input_offset >= job->input_bytes || request->result_bytes > BOARD_PIECE_BYTES ||
        request->result_offset > capacity - request->result_bytes) {
        return (struct answer){.status = REFUSED};
    }
    if (request->sequence != latest_step && !feed(request->input, input_length, request->input_offset)) {
        return (struct answer){.status = REFUSED};
    }
    latest_step = request->sequence;
    if (job_stack_overflowed()) {
        return (struct answer){.status = STACK_OVERFLOW};
    }
    return (struct answer){OK, (uint8_t *)runtime_program.results + request->result_offset, request->result_bytes};
}

static struct answer carry_out(const struct request *request, size_t input_length)
{
    static uint32_t stack_bytes;

    if (failure != OK) {
        return (struct answer){failure, &failure_address, sizeof failure_address};
    }
    if (request->kind == HELLO) {
        return hello(request);
    }
    if (job == NULL) {
        return (struct answer){.status = RESTARTED};
    }
    if (request->kind == STEP) {
        return step(request, input_length);
    }
    if (request->kind == STACK) {
        stack_bytes = job_stack_used();
        return (struct answer){OK, &stack_bytes, sizeof stack_bytes};
    }
    return (struct answer){.status = REFUSED};
}

void request_answer(const struct request *request, size_t length, struct frame_writer *reply)
{
    bool whole = length >= sizeof *request;
    struct answer answer = whole ? carry_out(request, length - sizeof *request) : (struct answer){.status = GARBLED};
    struct reply header = {whole ? request->sequence : 0, (uint8_t)answer.status, PROTOCOL_VERSION};

    frame_append(reply, &header, sizeof header);
    frame_append(reply, answer.body, answer.length);
}
