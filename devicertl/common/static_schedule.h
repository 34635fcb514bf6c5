/* Which iterations a team or thread gets under a static schedule. */
#ifndef FERRY_DEVICERTL_COMMON_STATIC_SCHEDULE_H
#define FERRY_DEVICERTL_COMMON_STATIC_SCHEDULE_H

#include "common/calls.h"
#include "common/split.h"

/* The compiler's own code clips a chunk to the loop's end. Only a longer one is clipped here too,
 * lest its end overflow. */
enum { LONGEST_UNCLIPPED_CHUNK = 1024 };

struct loop_size {
    uint64_t end;
    uint64_t count;
    uint64_t chunk;
    uint64_t mask; /* the bits of the loop's counter, so that narrow loops get narrow arithmetic */
};

/* The caller's first iterations, and the step from each of its chunks to the next. */
struct assignment {
    uint64_t first;
    uint64_t length;
    uint64_t stride;
    bool has_last;
};

/* A chunk of zero asks for one share each. No stride goes further than just past the loop's end,
 * so that a large chunk cannot overflow the compiler's counter. */
static inline struct assignment assign(struct loop_size loop, uint32_t members, uint32_t member)
{
    uint64_t last = (loop.count - 1) & loop.mask;
    if (loop.chunk == 1)
        return (struct assignment){member, 1, members, last % members == member};
    if (loop.chunk == 0) {
        struct share share = split_evenly(loop.count, members, member);
        return (struct assignment){share.first, share.end - share.first, loop.count - share.first,
                                   share.first <= last && share.end > last};
    }
    uint64_t first = split_min(member * loop.chunk, loop.count) & loop.mask;
    uint64_t left = (loop.count - first) & loop.mask;
    uint64_t length =
        loop.chunk <= LONGEST_UNCLIPPED_CHUNK ? loop.chunk : split_min(loop.chunk, left);
    return (struct assignment){first, length, split_min(members * loop.chunk, left),
                               last / loop.chunk % members == member};
}

static inline uint64_t chunk_for(int32_t schedule, int64_t chunk, uint64_t count)
{
    if (schedule == SCHEDULE_STATIC || schedule == SCHEDULE_DISTRIBUTE ||
        schedule == SCHEDULE_FLANG_BLOCK)
        return 0;
    if (chunk <= 1)
        return 1;
    return chunk <= INT32_MAX ? (uint64_t)chunk : split_min((uint64_t)chunk, count);
}

/* The compiler has normalised the loop, so the increment is 1 and the range is not empty. */
#define STATIC_INIT(name, assigner, type, signed_type, unsigned_type)                        \
    void name(CALLER, int32_t schedule, int32_t *is_last, type lower[1], type upper[1],      \
              signed_type stride[1], UNUSED signed_type increment, signed_type chunk)        \
    {                                                                                        \
        unsigned_type base = (unsigned_type)lower[0];                                        \
        unsigned_type count = (unsigned_type)upper[0] - base + 1;                            \
        schedule &= SCHEDULE_KIND_MASK;                                                      \
        struct loop_size loop = {base + count, count, chunk_for(schedule, chunk, count),     \
                                 (unsigned_type) - 1};                                       \
        struct assignment assignment = assigner(schedule, loop);                             \
        lower[0] = (type)(base + (unsigned_type)assignment.first);                           \
        upper[0] = (type)(base + (unsigned_type)(assignment.first + assignment.length) - 1); \
        stride[0] = (signed_type)assignment.stride;                                          \
        *is_last = assignment.has_last;                                                      \
    }

#endif
