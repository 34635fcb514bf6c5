#include "support/host_copy.h"

#include "support/cores.h"
#include "support/pace.h"
#include "support/settings.h"
#include "support/workers.h"
#include <emmintrin.h>
#include <ferry/processor.h>
#include <stdatomic.h>
#include <string.h>

#define MAX_BRIEF_COPY_BYTES MIB

struct copy_job {
    struct ferry_job job;
    struct ferry_copy whole;
};

/* Stores that bypass the cache save reading the destination first, a third of the traffic. memcpy
 * would judge by the share, and by a cache size that counts every core's. */
static void stream(char *to, const char *from, size_t bytes)
{
    size_t done = align_up((uintptr_t)to, CACHE_LINE_BYTES) - (uintptr_t)to;
    memcpy(to, from, done);
    for (; done + CACHE_LINE_BYTES <= bytes; done += CACHE_LINE_BYTES)
#pragma GCC unroll 4
        for (size_t i = 0; i < CACHE_LINE_BYTES; i += sizeof(__m128i))
            _mm_stream_si128((__m128i *)(to + done + i),
                             _mm_loadu_si128((const __m128i_u *)(from + done + i)));
    _mm_sfence();
    memcpy(to + done, from + done, bytes - done);
}

/* memcpy hands all but short blocks to an instruction that some AMD processors run many times
 * slower when the destination lies just past the source within a page. Short blocks take another
 * path. */
static void copy_plainly(char *to, const char *from, size_t bytes)
{
    enum { PAGE_BYTES = 4096, SHORT_BLOCK_BYTES = 2048 };
    size_t distance = (uintptr_t)(to - from) % PAGE_BYTES;
    size_t step = distance > 0 && distance < CACHE_LINE_BYTES ? SHORT_BLOCK_BYTES : bytes;
    for (size_t done = 0; done < bytes; done += step)
        memcpy(to + done, from + done, MIN(step, bytes - done));
}

/* The shares are those that a parallel loop over the array gives the same threads, so each finds
 * its part in its own cache. */
static void copy_share(struct ferry_job *job, uint32_t member)
{
    const struct ferry_copy *whole = &((struct copy_job *)job)->whole;
    size_t share_bytes = whole->bytes / job->members & -CACHE_LINE_BYTES;
    size_t offset = member * share_bytes;
    size_t bytes = member + 1 == job->members ? whole->bytes - offset : share_bytes;
    if (whole->bytes >= settings.tuning.streaming_copy_bytes)
        stream((char *)whole->to + offset, (const char *)whole->from + offset, bytes);
    else
        copy_plainly((char *)whole->to + offset, (const char *)whole->from + offset, bytes);
}

/* Copies of about the same size share a pace. Its flag is set while one of them runs. */
static struct {
    _Alignas(CACHE_LINE_BYTES) atomic_flag is_taken;
    struct pace pace;
} paces[64];

static OUT_OF_LINE void copy_in_shares(struct ferry_copy whole)
{
    unsigned size_class = log2_floor(whole.bytes);
    uint32_t most = MIN(((size_t)1 << size_class) / settings.tuning.copy_thread_bytes,
                        settings.tuning.copy_threads);
    most = MAX(MIN(most, cores_count()), 1);
    struct copy_job copy = {{.run = copy_share, .members = most}, whole};
    if (atomic_flag_test_and_set_explicit(&paces[size_class].is_taken, memory_order_acquire)) {
        copy.job.members = whole.bytes > MAX_BRIEF_COPY_BYTES ? most : 1;
        workers_run(&copy.job);
        return;
    }
    struct pace *pace = &paces[size_class].pace;
    copy.job.members = pace_width(pace, most);
    copy.job.flags = whole.bytes <= MAX_BRIEF_COPY_BYTES ? FERRY_JOB_BRIEF : 0;
    uint64_t start = ferry_ticks();
    workers_run(&copy.job);
    pace_record(pace, most, ferry_ticks() - start);
    atomic_flag_clear_explicit(&paces[size_class].is_taken, memory_order_release);
}

void host_copy(void *to, const void *from, size_t bytes)
{
    if (unlikely(bytes >= 2 * settings.tuning.copy_thread_bytes))
        copy_in_shares((struct ferry_copy){to, from, bytes});
    else
        copy_plainly(to, from, bytes);
}
