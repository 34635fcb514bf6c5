/* Flang outlines a loop's body and leaves the loop to the runtime. It always passes chunks of zero,
 * which leave the schedule open, so each team and thread gets one block of iterations. */
#include "common/calls.h"

#ifdef AS_BITCODE
#define LOOP_DRIVER ALWAYS_INLINE
#else
#define LOOP_DRIVER
#endif

void __kmpc_for_static_init_8(CALLER, int32_t schedule, int32_t *is_last, int64_t *lower,
                              int64_t *upper, int64_t *stride, int64_t increment, int64_t chunk);

void __kmpc_for_static_fini(CALLER);

struct bounds {
    int64_t lower;
    int64_t upper;
};

static inline struct bounds share_of(LOCATION, int32_t schedule, struct bounds loop)
{
    int32_t is_last;
    int64_t stride;
    if (loop.lower <= loop.upper)
        __kmpc_for_static_init_8(location, 0, schedule, &is_last, &loop.lower, &loop.upper, &stride,
                                 1, 1);
    return loop;
}

#define DEFINE_LOOPS(suffix, type)                                                                 \
    typedef void body##suffix(type iteration, void *captures);                                     \
    ALWAYS_INLINE static inline void run##suffix(LOCATION, body##suffix *body, void *captures,     \
                                                 type trips, bool by_team, bool by_thread)         \
    {                                                                                              \
        struct bounds own = {0, (int64_t)trips - 1};                                               \
        own = by_team ? share_of(location, SCHEDULE_DISTRIBUTE, own) : own;                        \
        own = by_thread ? share_of(location, SCHEDULE_FLANG_BLOCK, own) : own;                     \
        for (type i = (type)own.lower, end = (type)(own.upper + 1); i < end; i++)                  \
            body(i, captures);                                                                     \
        if (by_thread)                                                                             \
            __kmpc_for_static_fini(location, 0);                                                   \
    }                                                                                              \
    LOOP_DRIVER void __kmpc_distribute_for_static_loop##suffix(                                    \
        LOCATION, body##suffix *body, void *captures, type trips, UNUSED type threads,             \
        UNUSED type team_chunk, UNUSED type thread_chunk, UNUSED uint8_t once)                     \
    {                                                                                              \
        run##suffix(location, body, captures, trips, true, true);                                  \
    }                                                                                              \
    LOOP_DRIVER void __kmpc_distribute_static_loop##suffix(                                        \
        LOCATION, body##suffix *body, void *captures, type trips, UNUSED type team_chunk,          \
        UNUSED uint8_t once)                                                                       \
    {                                                                                              \
        run##suffix(location, body, captures, trips, true, false);                                 \
    }                                                                                              \
    LOOP_DRIVER void __kmpc_for_static_loop##suffix(LOCATION, body##suffix *body, void *captures,  \
                                                    type trips, UNUSED type threads,               \
                                                    UNUSED type thread_chunk, UNUSED uint8_t once) \
    {                                                                                              \
        run##suffix(location, body, captures, trips, false, true);                                 \
    }

DEFINE_LOOPS(_4, int32_t)
DEFINE_LOOPS(_4u, uint32_t)
DEFINE_LOOPS(_8, int64_t)
DEFINE_LOOPS(_8u, uint64_t)
