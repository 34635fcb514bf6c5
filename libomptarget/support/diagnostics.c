#include "support/diagnostics.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { MESSAGE_BYTES = 2048 };

static _Thread_local char latest_failure[MESSAGE_BYTES];

enum ferry_status fail(enum ferry_status status, const char *format, ...)
{
    char message[MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    memcpy(latest_failure, message, strlen(message) + 1);
    return status;
}

const char *failure(void)
{
    return latest_failure;
}

/* One write, so that messages from threads and MPI ranks do not interleave. */
static void print(const char *severity, const char *format, va_list arguments)
{
    char message[2 * MESSAGE_BYTES];
    vsnprintf(message, sizeof message, format, arguments);
    fprintf(stderr, "ferry: %s: %s\n", severity, message);
}

void warn(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print("warning", format, arguments);
    va_end(arguments);
}

void die(const char *format, ...)
{
    /* Threads often fail together, and one message is enough. */
    static atomic_flag dying = ATOMIC_FLAG_INIT;
    if (atomic_flag_test_and_set(&dying)) {
        sleep(2);
        _exit(1);
    }
    fflush(stdout);
    va_list arguments;
    va_start(arguments, format);
    print("error", format, arguments);
    va_end(arguments);
    fflush(NULL);
    _exit(1);
}

void *or_die(void *allocation)
{
    if (unlikely(!allocation))
        die("the host is out of memory");
    return allocation;
}
