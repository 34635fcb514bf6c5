/* The host's side of a console. One thread at a time may read it, while kernels run. */
#ifndef FERRY_DEVICERTL_AMDGPU_CONSOLE_READER_H
#define FERRY_DEVICERTL_AMDGPU_CONSOLE_READER_H

#include "services.h"

#include <stdbool.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Whether there is anything to drain. Any thread may ask at any time. */
static inline bool console_has_output(const struct console *console)
{
    return __atomic_load_n(&console->reserved, __ATOMIC_RELAXED) !=
               __atomic_load_n(&console->consumed, __ATOMIC_RELAXED) ||
           __atomic_load_n(&console->lost, __ATOMIC_RELAXED) !=
               __atomic_load_n(&console->lost_reported, __ATOMIC_RELAXED);
}

/* Prints the finished records to `out`, and says on `errors` if any were lost. */
void console_drain(struct console *console, FILE *out, FILE *errors);

/* After a trap, gives the reason that the kernel left, if it left one. */
bool console_describe_failure(const struct console *console, char *text, size_t size);

#ifdef __cplusplus
}
#endif
#endif
