/* What Ferry needs of the host's processor that C does not offer. */
#ifndef FERRY_PROCESSOR_H
#define FERRY_PROCESSOR_H

#include <stdint.h>

/* For each round of a loop that spins. */
static inline void ferry_relax(void)
{
    __builtin_ia32_pause();
}

/* A clock that is cheap to read, and runs at two to four ticks a nanosecond. */
static inline uint64_t ferry_ticks(void)
{
    return __builtin_ia32_rdtsc();
}

enum { FERRY_TICKS_PER_US = 3000 };

/* Rounding, flushing to zero and trapping, without the flags of exceptions that have occurred. */
struct ferry_float_modes {
    uint32_t vector;
    uint16_t x87;
};

static inline struct ferry_float_modes ferry_get_float_modes(void)
{
    enum { EXCEPTION_FLAGS = 0x3f };
    struct ferry_float_modes modes = {__builtin_ia32_stmxcsr() & ~EXCEPTION_FLAGS, 0};
    __asm__ volatile("fnstcw %0" : "=m"(modes.x87));
    return modes;
}

static inline void ferry_set_float_modes(struct ferry_float_modes modes)
{
    struct ferry_float_modes current = ferry_get_float_modes();
    if (current.vector != modes.vector)
        __builtin_ia32_ldmxcsr(modes.vector);
    if (current.x87 != modes.x87)
        __asm__ volatile("fldcw %0" : : "m"(modes.x87));
}

#endif
