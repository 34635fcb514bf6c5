/* Small helpers that every part of the core uses. */
#ifndef FERRY_SUPPORT_BASICS_H
#define FERRY_SUPPORT_BASICS_H

#include <ferry/plugin.h>
#include <sys/param.h>
#include <time.h>

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define COLD __attribute__((cold, noinline))
/* For a function that is warm, but too large or too often called to copy into a FLATTEN one. */
#define OUT_OF_LINE __attribute__((noinline))
/* Lets the compiler see a warm path as one function, but for those two kinds. */
#define FLATTEN __attribute__((flatten))
#define MUST_CHECK __attribute__((warn_unused_result))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define COUNT_OF(array) (sizeof(array) / sizeof(*(array)))

enum { CACHE_LINE_BYTES = 64 };
#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)

/* Returns from the enclosing function if `call` fails. For callers with nothing to undo. */
#define TRY(call)                         \
    do {                                  \
        enum ferry_status tried = (call); \
        if (unlikely(tried != FERRY_OK))  \
            return tried;                 \
    } while (0)

/* `alignment` is a power of two. */
static inline uintptr_t align_up(uintptr_t value, uintptr_t alignment)
{
    return (value + alignment - 1) & ~(alignment - 1);
}

/* The largest power of two that divides `value`, but no more than `most`, also a power of two. */
static inline uintptr_t alignment_of(uintptr_t value, uintptr_t most)
{
    value |= most;
    return value & -value;
}

/* `value` is not zero. */
static inline unsigned log2_floor(uint64_t value)
{
    return 63 - (unsigned)__builtin_clzll(value);
}

static inline uint64_t divide_up(uint64_t value, uint64_t divisor)
{
    return value / divisor + (value % divisor != 0);
}

static inline uint64_t monotonic_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

#endif
