/* How failures reach the user. Whoever first sees a failure records its cause with fail(); only the
 * ABI layer decides whether to print it, return it or end the program. */
#ifndef FERRY_SUPPORT_DIAGNOSTICS_H
#define FERRY_SUPPORT_DIAGNOSTICS_H

#include "support/basics.h"

/* Records the cause for the calling thread and returns `status`. Arguments may quote failure(). */
COLD PRINTF_LIKE(2) enum ferry_status fail(enum ferry_status status, const char *format, ...);
const char *failure(void);

#ifdef __clang_analyzer__ /* which otherwise supposes that fail() might answer FERRY_OK */
#define fail(status, ...) ((fail)(status, __VA_ARGS__), (enum ferry_status)(status))
#endif

COLD PRINTF_LIKE(1) void warn(const char *format, ...);

/* Prints the message and exits with status 1, as ending.h describes. For abi/. */
COLD PRINTF_LIKE(1) __attribute__((noreturn)) void die(const char *format, ...);

/* The one failure that any layer may end the program for. `cause` may be NULL. */
COLD __attribute__((noreturn)) void out_of_host_memory(const char *cause);

/* Passes on the result of an allocation of the core's own bookkeeping, or dies if it is NULL. */
static inline __attribute__((returns_nonnull)) void *or_die(void *allocation)
{
    if (unlikely(!allocation))
        out_of_host_memory(NULL);
    return allocation;
}

#endif
