/* Threads are started for each copy: a share is long enough to hide that, and nothing is left
 * running between copies or lost across fork. */
#include "support/host_copy.h"

#include "support/settings.h"
#include <emmintrin.h>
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

/* How many idle cores the caller may use besides its own. `others` gets all that it may use. */
static size_t spare_cores(cpu_set_t *others)
{
    int own = sched_getcpu();
    if (own < 0 || sched_getaffinity(0, sizeof *others, others) != 0)
        return 0;
    CPU_CLR(own, others);
    long idle = CPU_COUNT(others) > 0 ? sysconf(_SC_NPROCESSORS_ONLN) - runnable_threads() : 0;
    return (size_t)MIN(CPU_COUNT(others), MAX(idle, 0));
}

static void *copy_share(void *argument)
{
    const struct ferry_copy *share = argument;
    memcpy(share->to, share->from, share->bytes);
    return NULL;
}

/* Stores that bypass the cache save reading the destination first, a third of the traffic. memcpy
 * would judge by the share, and by a cache size that counts every core's. */
static void *stream_share(void *argument)
{
    const struct ferry_copy *share = argument;
    char *to = share->to;
    const char *from = share->from;
    size_t done = align_up((uintptr_t)to, CACHE_LINE_BYTES) - (uintptr_t)to;
    memcpy(to, from, done);
    for (; done + CACHE_LINE_BYTES <= share->bytes; done += CACHE_LINE_BYTES)
#pragma GCC unroll 4
        for (size_t i = 0; i < CACHE_LINE_BYTES; i += sizeof(__m128i))
            _mm_stream_si128((__m128i *)(to + done + i),
                             _mm_loadu_si128((const __m128i_u *)(from + done + i)));
    _mm_sfence();
    memcpy(to + done, from + done, share->bytes - done);
    return NULL;
}

static __attribute__((noinline)) void copy_in_shares(char *to, const char *from, size_t bytes)
{
    void *(*copy)(void *) =
        bytes >= settings.tuning.streaming_copy_bytes ? stream_share : copy_share;
    cpu_set_t others;
    size_t cores = 1 + spare_cores(&others);
    size_t threads = MIN(bytes / settings.tuning.copy_thread_bytes, settings.tuning.copy_threads);
    threads = MIN(threads, cores);
    size_t share_bytes = bytes / threads & ~(4 * KIB - 1);

    /* A new thread often starts on its creator's core. Nor may it take the program's signals. */
    pthread_attr_t attributes;
    sigset_t all;
    sigfillset(&all);
    pthread_attr_init(&attributes);
    if (threads > 1 && (pthread_attr_setsigmask_np(&attributes, &all) != 0 ||
                        pthread_attr_setaffinity_np(&attributes, sizeof others, &others) != 0))
        threads = 1;
    pthread_t helpers[MAX_COPY_THREADS];
    struct ferry_copy shares[MAX_COPY_THREADS];
    size_t started = 0;
    for (; started + 1 < threads; started++, bytes -= share_bytes) {
        size_t offset = bytes - share_bytes;
        shares[started] = (struct ferry_copy){to + offset, from + offset, share_bytes};
        if (pthread_create(&helpers[started], &attributes, copy, &shares[started]) != 0)
            break;
    }
    pthread_attr_destroy(&attributes);

    copy(&(struct ferry_copy){to, from, bytes});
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
