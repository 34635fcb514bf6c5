/* Loops whose iterations each team and thread can work out for itself. */
#include "split.h"
#include "team.h"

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
    uint64_t length = loop.chunk <= GPU_MAX_THREADS ? loop.chunk : split_min(loop.chunk, left);
    return (struct assignment){first, length, split_min(members * loop.chunk, left),
                               last / loop.chunk % members == member};
}

static inline uint64_t chunk_for(int32_t schedule, int64_t chunk, uint64_t count)
{
    if (schedule == SCHEDULE_STATIC || schedule == SCHEDULE_DISTRIBUTE)
        return 0;
    if (chunk <= 1)
        return 1;
    return chunk <= INT32_MAX ? (uint64_t)chunk : split_min((uint64_t)chunk, count);
}

ALWAYS_INLINE static struct assignment assign_to_thread(int32_t schedule, struct loop_size loop)
{
    uint32_t threads = team_size();
    if (schedule == SCHEDULE_DISTRIBUTE_AND_FOR)
        return assign(loop, gpu_block_count(0) * threads,
                      gpu_block_id(0) * threads + thread_number());
    if (team_loop_is_serial)
        loop.chunk = loop.count;
    if (loop.chunk == 1)
        return assign(loop, threads, thread_number());
    uint64_t last = (loop.count - 1) & loop.mask;
    uint64_t owner = loop.chunk ? last / loop.chunk % threads : split_min(last, threads - 1);
    uint32_t rotation = loop_rotation(loop.end, last, (uint32_t)owner);
    return assign(loop, threads, (thread_number() + rotation) % threads);
}

ALWAYS_INLINE static struct assignment assign_to_team(UNUSED int32_t schedule,
                                                      struct loop_size loop)
{
    struct assignment assignment = assign(loop, gpu_block_count(0), gpu_block_id(0));
    if (team_is_born_spmd()) {
        team_in_chunk_loop = true;
        team_loop_end = loop.end;
        /* See loop_rotation. */
        uint64_t last =
            loop.chunk ? ((loop.count - 1) & loop.mask) % loop.chunk : assignment.length - 1;
        assignment.has_last &= (last & loop.mask) % gpu_block_size(0) == hardware_thread();
    }
    return assignment;
}

/* The compiler has normalised the loop, so the increment is 1 and the range is not empty. */
#define STATIC_INIT(name, assigner, type, signed_type, unsigned_type)                           \
    ALWAYS_INLINE void name(CALLER, int32_t schedule, int32_t *is_last, type lower[1],          \
                            type upper[1], signed_type stride[1], UNUSED signed_type increment, \
                            signed_type chunk)                                                  \
    {                                                                                           \
        unsigned_type base = (unsigned_type)lower[0];                                           \
        unsigned_type count = (unsigned_type)upper[0] - base + 1;                               \
        schedule &= SCHEDULE_KIND_MASK;                                                         \
        struct loop_size loop = {base + count, count, chunk_for(schedule, chunk, count),        \
                                 (unsigned_type) - 1};                                          \
        struct assignment assignment = assigner(schedule, loop);                                \
        lower[0] = (type)(base + (unsigned_type)assignment.first);                              \
        upper[0] = (type)(base + (unsigned_type)(assignment.first + assignment.length) - 1);    \
        stride[0] = (signed_type)assignment.stride;                                             \
        *is_last = assignment.has_last;                                                         \
    }

void __kmpc_for_static_fini(CALLER) {}

ALWAYS_INLINE void __kmpc_distribute_static_fini(CALLER)
{
    if (team_is_born_spmd())
        spmd_region_end();
}

/* Flang outlines a loop's body and leaves the loop to us. It always passes chunks of zero, which
 * leave the schedule open. With `once`, the grid covers the loop. */
#define BODY_LOOPS(suffix, type, unsigned_type)                                                  \
    INLINES_CALLBACKS static void run_body_##suffix(void (*body)(type, void *), void *context,   \
                                                    type trips, unsigned_type members,           \
                                                    unsigned_type member, bool once)             \
    {                                                                                            \
        for (unsigned_type i = member; i < (unsigned_type)trips; i += members) {                 \
            body((type)i, context);                                                              \
            if (once || (unsigned_type)trips - i <= members)                                     \
                break;                                                                           \
        }                                                                                        \
    }                                                                                            \
    INLINES_CALLBACKS void __kmpc_for_static_loop_##suffix(                                      \
        LOCATION, void (*body)(type, void *), void *context, type trips, UNUSED type threads,    \
        UNUSED type thread_chunk, bool once)                                                     \
    {                                                                                            \
        run_body_##suffix(body, context, trips, team_size(), thread_number(), once);             \
    }                                                                                            \
    INLINES_CALLBACKS void __kmpc_distribute_static_loop_##suffix(                               \
        LOCATION, void (*body)(type, void *), void *context, type trips, UNUSED type team_chunk, \
        bool once)                                                                               \
    {                                                                                            \
        run_body_##suffix(body, context, trips, gpu_block_count(0), gpu_block_id(0), once);      \
    }                                                                                            \
    INLINES_CALLBACKS void __kmpc_distribute_for_static_loop_##suffix(                           \
        LOCATION, void (*body)(type, void *), void *context, type trips, UNUSED type threads,    \
        UNUSED type team_chunk, UNUSED type thread_chunk, bool once)                             \
    {                                                                                            \
        unsigned_type size = team_size();                                                        \
        run_body_##suffix(body, context, trips, size * gpu_block_count(0),                       \
                          size * gpu_block_id(0) + thread_number(), once);                       \
    }

#define STATIC_LOOPS(suffix, type, signed_type, unsigned_type)                             \
    STATIC_INIT(__kmpc_for_static_init_##suffix, assign_to_thread, type, signed_type,      \
                unsigned_type)                                                             \
    STATIC_INIT(__kmpc_distribute_static_init_##suffix, assign_to_team, type, signed_type, \
                unsigned_type)                                                             \
    BODY_LOOPS(suffix, type, unsigned_type)

STATIC_LOOPS(4, int32_t, int32_t, uint32_t)
STATIC_LOOPS(4u, uint32_t, int32_t, uint32_t)
STATIC_LOOPS(8, int64_t, int64_t, uint64_t)
STATIC_LOOPS(8u, uint64_t, int64_t, uint64_t)

/* Lanes that run in lockstep cannot wait for each other's iterations, so the first thread runs all
 * of a doacross loop. In that order every dependence is met. */
static void loop_set_serial(bool is_serial)
{
    if (!thread_is_alone()) {
        __kmpc_barrier(NULL, 0);
        team_loop_is_serial = is_serial;
    }
}

void __kmpc_doacross_init(CALLER, UNUSED int32_t dimension_count, UNUSED const void *dimensions)
{
    loop_set_serial(true);
}

void __kmpc_doacross_fini(CALLER)
{
    loop_set_serial(false);
}

void __kmpc_doacross_wait(CALLER, UNUSED const int64_t *iteration) {}
void __kmpc_doacross_post(CALLER, UNUSED const int64_t *iteration) {}
