/* Threads are started for each copy: a share is long enough to hide that, and nothing is left
 * running between copies or lost across fork. */
#include "support/host_copy.h"

#include "support/settings.h"
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Threads that are runnable on the machine right now, the caller included. */
static long runnable_threads(void)
{
    char text[128] = "";
    int file = open("/proc/loadavg", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return 1;
    ssize_t length = read(file, text, sizeof text - 1);
    close(file);
    /* "0.10 0.20 0.30 RUNNABLE/ALL PID" */
    const char *slash = length > 0 ? strchr(text, '/') : NULL;
    const char *space = slash ? memrchr(text, ' ', (size_t)(slash - text)) : NULL;
    return space ? strtol(space, NULL, 10) : 1;
}

/* How many cores the caller may use and nothing else is using, its own included. */
static size_t usable_cores(void)
{
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0 || CPU_COUNT(&allowed) == 1)
        return 1;
    long idle = sysconf(_SC_NPROCESSORS_ONLN) - runnable_threads();
    return (size_t)MIN(CPU_COUNT(&allowed), MAX(idle, 0) + 1);
}

static void *copy_share(void *argument)
{
    const struct ferry_copy *share = argument;
    memcpy(share->to, share->from, share->bytes);
    return NULL;
}

static COLD void copy_in_shares(char *to, const char *from, size_t bytes)
{
    size_t threads = MIN(bytes / settings.tuning.copy_thread_bytes, settings.tuning.copy_threads);
    size_t cores = usable_cores();
    threads = MIN(threads, cores);
    size_t share_bytes = bytes / threads & ~(4 * KIB - 1);

    /* The program's signals must not be delivered to these threads. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t helpers[MAX_COPY_THREADS];
    struct ferry_copy shares[MAX_COPY_THREADS];
    size_t started = 0;
    for (; started + 1 < threads; started++, bytes -= share_bytes) {
        size_t offset = bytes - share_bytes;
        shares[started] = (struct ferry_copy){to + offset, from + offset, share_bytes};
        if (pthread_create(&helpers[started], NULL, copy_share, &shares[started]) != 0)
            break;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);

    memcpy(to, from, bytes);
    while (started > 0)
        pthread_join(helpers[--started], NULL);
}

void host_copy(void *to, const void *from, size_t bytes)
{
    if (unlikely(bytes >= 2 * settings.tuning.copy_thread_bytes))
        copy_in_shares(to, from, bytes);
    else
        memcpy(to, from, bytes);
}
