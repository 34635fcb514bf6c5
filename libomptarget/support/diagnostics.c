#include "support/diagnostics.h"

#include "support/ending.h"
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MESSAGE_BYTES = 2048 };

static pthread_key_t latest_failure;

/* Before any other constructor here, which might fail. */
__attribute__((constructor(101))) static void create_key(void)
{
    if (pthread_key_create(&latest_failure, free) != 0)
        out_of_host_memory("the process has no thread-specific keys left");
}

enum ferry_status(fail)(enum ferry_status status, const char *format, ...)
{
    char message[MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    char *kept = pthread_getspecific(latest_failure);
    if (!kept) {
        kept = malloc(MESSAGE_BYTES);
        pthread_setspecific(latest_failure, kept);
    }
    if (kept)
        memcpy(kept, message, strlen(message) + 1);
    return status;
}

const char *failure(void)
{
    const char *kept = pthread_getspecific(latest_failure);
    return kept ? kept : "the host is out of memory";
}

/* One write, so that messages from threads and MPI ranks do not interleave. It bypasses the stream,
 * which another thread may hold. */
static void print(const char *severity, const char *format, va_list arguments)
{
    char message[2 * MESSAGE_BYTES];
    vsnprintf(message, sizeof message, format, arguments);
    dprintf(STDERR_FILENO, "ferry: %s: %s\n", severity, message);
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
    if (ending_begin()) {
        va_list arguments;
        va_start(arguments, format);
        print("error", format, arguments);
        va_end(arguments);
    }
    ending_continue();
}

void out_of_host_memory(const char *cause)
{
    die("the host is out of memory%s%s", cause ? ": " : "", cause ? cause : "");
}
