/* What a user's own code needs of the start-up code and of a system. On the PC, the system sees to all this. */
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#if __STDC_HOSTED__ && (defined(__unix__) || defined(__APPLE__) || defined(_WIN32))
void runtime_construct(void) {}
#else
#define STACK_KEPT_BYTES 128 /* The heap leaves this much below the stack pointer, for the guard against overflow. */

/* image.ld defines these. */
extern void (*const runtime_constructors[])(void), (*const runtime_constructors_end[])(void);

/* Static objects are constructed by a job's set-up, and not at reset, so that a fault in one harms no earlier job. */
void runtime_construct(void)
{
    static bool done;

    for (void (*const *constructor)(void) = runtime_constructors; !done && constructor < runtime_constructors_end;) {
        (*constructor++)();
    }
    done = true;
}

/* Firmware never exits, so static objects are never destroyed. */
__attribute__((weak)) void *__dso_handle;

__attribute__((weak)) int __cxa_atexit(void (*destructor)(void *), void *object, void *library)
{
    (void)destructor;
    (void)object;
    (void)library;
    return 0;
}

__attribute__((weak)) int __aeabi_atexit(void *object, void (*destructor)(void *), void *library)
{
    return __cxa_atexit(destructor, object, library);
}

__attribute__((weak)) void __cxa_pure_virtual(void)
{
    __builtin_trap();
}

/* These are operator new and operator delete, for an object and for an array. A virtual destructor names operator
 * delete even if nothing is on a heap, and it must link with a compiler that has no C library. */
void *malloc(size_t bytes);
__attribute__((weak)) void free(void *object);

__attribute__((weak)) void *_Znwj(size_t bytes)
{
    return malloc(bytes);
}

__attribute__((weak)) void _ZdlPv(void *object)
{
    if (free != NULL) {
        free(object);
    }
}

__attribute__((weak)) void _ZdlPvj(void *object, size_t bytes)
{
    (void)bytes;
    _ZdlPv(object);
}

__attribute__((weak, alias("_Znwj"))) void *_Znaj(size_t bytes);
__attribute__((weak, alias("_ZdlPv"))) void _ZdaPv(void *array);
__attribute__((weak, alias("_ZdlPvj"))) void _ZdaPvj(void *array, size_t bytes);

/* The rest is what newlib asks of a system. Where it traps, the host reports a fault with that function's name. */
extern uint32_t job_stack_bottom[];
__attribute__((weak)) uint32_t runtime_heap_words; /* start/bare_metal.c has the real one; this is linked for sizing. */

/* A null pointer from malloc could pass unnoticed, and the figures would then be those of a function that gave up. */
__attribute__((noinline)) static void out_of_heap(void)
{
    __builtin_trap();
}

/* The heap grows towards the stack, and never shrinks. */
__attribute__((weak)) void *_sbrk(ptrdiff_t bytes)
{
    uint32_t *end = job_stack_bottom + runtime_heap_words;
    ptrdiff_t room = (char *)__builtin_frame_address(0) - (char *)end - STACK_KEPT_BYTES;

    if (bytes < 0) {
        return (void *)-1;
    }
    if (bytes > room) {
        out_of_heap();
    }
    runtime_heap_words += ((uint32_t)bytes + 3) / 4;
    return end;
}

/* What is printed is dropped. */
__attribute__((weak)) int _write(int file, const void *text, int bytes)
{
    (void)file;
    (void)text;
    return bytes;
}

__attribute__((weak)) void abort(void)
{
    __builtin_trap();
}

__attribute__((weak)) void _exit(int status)
{
    (void)status;
    __builtin_trap();
}

/* There are no files, so each of these calls fails, whatever its arguments. */
__attribute__((weak)) int _close(void)
{
    return -1;
}

__attribute__((weak, alias("_close"))) int _fstat(void), _isatty(void), _lseek(void), _read(void);
#endif
