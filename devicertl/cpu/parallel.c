/* Parallel regions and worksharing loops, in the form that flang emits for devices. */
#include "../split.h"
#include "runtime.h"

#include <assert.h>
#include <omp.h>
#include <stdbool.h>
#include <stddef.h>

struct region {
    const struct ident *where;
    void (*body)(int32_t *thread, int32_t *bound, void *captures);
    void *captures;
    const struct team *team;
};

static void run_region(int32_t *thread, int32_t *bound, const struct region *region)
{
    const struct team *outer = cpu_current_team;
    cpu_current_team = region->team;
    region->body(thread, bound, region->captures);
    /* Tasks left for libomp's closing barrier would no longer know their team. */
    __kmpc_cancel_barrier(region->where, *thread);
    cpu_current_team = outer;
}

/* Flang packs all that a region captures into one argument. */
void __kmpc_parallel_60(const struct ident *where, int32_t thread, int32_t condition,
                        int32_t threads, int32_t binding, void *body, void *wrapper,
                        void **arguments, int64_t argument_count, int32_t strict)
{
    (void)binding, (void)wrapper, (void)strict;
    assert(argument_count <= 1);
    struct region region = {where, body, argument_count ? arguments[0] : NULL, cpu_current_team};

    int32_t limit = omp_get_thread_limit();
    if (threads <= 0)
        threads = omp_get_max_threads();
    if (!condition)
        threads = 1;
    __kmpc_push_num_threads(where, thread, threads < limit ? threads : limit);
    __kmpc_fork_call(where, 1, run_region, &region);
}

struct split {
    uint32_t member;
    uint32_t members;
    uint64_t chunk; /* 0 gives each member one block, which suits caches */
};

/* A member's part of `whole` in one round of dealing out chunks. False once none is left. */
static bool take_share(struct share whole, struct split split, uint64_t round, struct share *part)
{
    uint64_t count = whole.end - whole.first;
    if (split.chunk)
        *part = split_chunk(count, split.chunk, round * split.members + split.member);
    else
        *part = round ? (struct share){0} : split_evenly(count, split.members, split.member);
    part->first += whole.first;
    part->end += whole.first;
    return part->first < part->end;
}

static const struct split undivided = {.members = 1};

static struct split over_teams(uint64_t chunk)
{
    return (struct split){omp_get_team_num(), omp_get_num_teams(), chunk};
}

static struct split over_threads(uint64_t chunk)
{
    return (struct split){omp_get_thread_num(), omp_get_num_threads(), chunk};
}

/* `once` promises a thread for every iteration. No CPU keeps that promise, so it is ignored. */
#define DEFINE_LOOPS(suffix, type)                                                               \
    typedef void body##suffix(type iteration, void *captures);                                   \
                                                                                                 \
    static void run##suffix(body##suffix *body, void *captures, type trips, struct split teams,  \
                            struct split threads)                                                \
    {                                                                                            \
        struct share team, own;                                                                  \
        for (uint64_t t = 0; take_share((struct share){0, trips}, teams, t, &team); t++)         \
            for (uint64_t r = 0; take_share(team, threads, r, &own); r++)                        \
                for (uint64_t i = own.first; i < own.end; i++)                                   \
                    body((type)i, captures);                                                     \
    }                                                                                            \
                                                                                                 \
    void __kmpc_distribute_for_static_loop##suffix(                                              \
        const struct ident *where, body##suffix *body, void *captures, type trips, type threads, \
        type team_chunk, type thread_chunk, uint8_t once)                                        \
    {                                                                                            \
        (void)where, (void)threads, (void)once;                                                  \
        run##suffix(body, captures, trips, over_teams(team_chunk), over_threads(thread_chunk));  \
    }                                                                                            \
                                                                                                 \
    void __kmpc_distribute_static_loop##suffix(const struct ident *where, body##suffix *body,    \
                                               void *captures, type trips, type team_chunk,      \
                                               uint8_t once)                                     \
    {                                                                                            \
        (void)where, (void)once;                                                                 \
        run##suffix(body, captures, trips, over_teams(team_chunk), undivided);                   \
    }                                                                                            \
                                                                                                 \
    void __kmpc_for_static_loop##suffix(const struct ident *where, body##suffix *body,           \
                                        void *captures, type trips, type threads,                \
                                        type thread_chunk, uint8_t once)                         \
    {                                                                                            \
        (void)where, (void)threads, (void)once;                                                  \
        run##suffix(body, captures, trips, undivided, over_threads(thread_chunk));               \
    }

DEFINE_LOOPS(_4, int32_t)
DEFINE_LOOPS(_4u, uint32_t)
DEFINE_LOOPS(_8, int64_t)
DEFINE_LOOPS(_8u, uint64_t)
