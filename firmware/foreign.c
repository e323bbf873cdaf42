/* What a user's own code needs of the start-up code. On the PC, the system sees to all this. */
#include <stdbool.h>

#if __STDC_HOSTED__ && (defined(__unix__) || defined(__APPLE__) || defined(_WIN32))
void runtime_construct(void) {}
#else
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

/* These are operator delete, with and without a size. A virtual destructor names one even if nothing is on a heap. */
__attribute__((weak)) void _ZdlPv(void *object)
{
    (void)object;
}

__attribute__((weak)) void _ZdlPvj(void *object, unsigned size)
{
    (void)object;
    (void)size;
}

__attribute__((weak)) void __cxa_pure_virtual(void)
{
    __builtin_trap();
}
#endif
