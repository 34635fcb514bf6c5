/* Every schedule gives out each iteration once, to the right thread and in the right order. */
#include "device.h"

#include <stdint.h>

enum { MOST = 700 };

#define PRAGMA(...) _Pragma(#__VA_ARGS__)

#pragma omp begin declare target
static int visits[MOST];
static int next_in_order;

OUT_OF_LINE static void visit(uint64_t i)
{
    EXPECT(i < MOST);
#pragma omp atomic
    visits[i]++;
}

static void expect_visits_and_reset(int count, int times)
{
    for (int i = 0; i < MOST; i++) {
        EXPECT(visits[i] == (i < count ? times : 0));
        visits[i] = 0;
    }
}

#define SHARED_LOOP(name, type, ...)                                                \
    OUT_OF_LINE static void name(int threads, int count)                            \
    {                                                                               \
        int last = -1;                                                              \
        PRAGMA(omp parallel for num_threads(threads) lastprivate(last) __VA_ARGS__) \
        for (type i = 0; i < (type)count; i++) {                                    \
            visit(i);                                                               \
            last = (int)i;                                                          \
        }                                                                           \
        EXPECT(last == count - 1);                                                  \
    }
SHARED_LOOP(share_evenly, int32_t, schedule(static))
SHARED_LOOP(share_in_chunks, uint32_t, schedule(static, 3))
/* Times the number of threads, this overflows. */
SHARED_LOOP(share_in_huge_chunks, int32_t, schedule(static, 1 << 30))
SHARED_LOOP(share_on_demand, uint64_t, schedule(dynamic))
SHARED_LOOP(share_as_set, int64_t, schedule(runtime))

enum { LOOPS_SHARED = 5 };

OUT_OF_LINE static void share_with_each_schedule(int threads, int count)
{
    share_evenly(threads, count);
    share_in_chunks(threads, count);
    share_in_huge_chunks(threads, count);
    share_on_demand(threads, count);
    share_as_set(threads, count);
}

/* Threads start the second loop while others are still in the first. */
OUT_OF_LINE static void share_without_waiting(int count)
{
    for (int chunk = 1; chunk <= 4; chunk += 3) {
#pragma omp for schedule(guided, chunk) nowait
        for (int i = count - 1; i >= 0; i--)
            visit(i);
    }
}

OUT_OF_LINE static void keep_order(int count)
{
    omp_sched_t kind;
    int chunk;
    omp_get_schedule(&kind, &chunk);
    int threads = omp_get_num_threads();
#pragma omp for ordered schedule(runtime)
    for (int i = 0; i < count; i++) {
        EXPECT(kind != omp_sched_static || !chunk || omp_get_thread_num() == i / chunk % threads);
#pragma omp ordered
        EXPECT(next_in_order++ == i);
    }
}

OUT_OF_LINE static void follow_dependences(int count)
{
#pragma omp for ordered(1)
    for (int i = 0; i < count; i++) {
#pragma omp ordered doacross(sink : i - 1)
        EXPECT(next_in_order++ == count + i);
#pragma omp ordered doacross(source:)
    }
#pragma omp for schedule(static, 4)
    for (int i = 0; i < count; i++)
        EXPECT(omp_get_thread_num() == i / 4 % omp_get_num_threads());
}
#pragma omp end declare target

static void check_worksharing(int threads, int count, omp_sched_t runtime_kind, int runtime_chunk)
{
#pragma omp target
    {
        omp_set_schedule(runtime_kind, runtime_chunk);
        int ordered_count = count < 50 ? count : 50;
        next_in_order = 0;
#pragma omp parallel num_threads(threads)
        {
            share_without_waiting(count);
            keep_order(ordered_count);
            follow_dependences(ordered_count);
        }
        EXPECT(next_in_order == 2 * ordered_count);
        share_with_each_schedule(threads, count);
#pragma omp parallel num_threads(2)
#pragma omp master
        share_with_each_schedule(threads, count);
        expect_visits_and_reset(count, 2 + 2 * LOOPS_SHARED);
    }
}

#define DISTRIBUTE_LOOP(type, check, ...)                                              \
    last = -1;                                                                         \
    PRAGMA(omp target teams distribute __VA_ARGS__ num_teams(teams) lastprivate(last)) \
    for (type i = 0; i < (type)count; i++) {                                           \
        EXPECT(check);                                                                 \
        visit(i);                                                                      \
        last = (int)i;                                                                 \
    }                                                                                  \
    EXPECT_ON_HOST(last == count - 1)

static void check_distribute(int teams, int count)
{
    int last;
    DISTRIBUTE_LOOP(int32_t, omp_get_level() == 0, map(last));
    DISTRIBUTE_LOOP(uint64_t, omp_get_team_num() == (int)i / 5 % omp_get_num_teams(),
                    dist_schedule(static, 5) map(last));
    DISTRIBUTE_LOOP(int32_t, omp_get_level() == 1, parallel for map(last));
    DISTRIBUTE_LOOP(uint32_t, omp_get_team_num() == (int)i / 100 % omp_get_num_teams(),
                        parallel for dist_schedule(static, 100) thread_limit(37) map(last));
    DISTRIBUTE_LOOP(int64_t, 1, parallel for dist_schedule(static) schedule(dynamic, 3) map(last));
    DISTRIBUTE_LOOP(int32_t, 1, parallel for dist_schedule(static) schedule(static) map(last));
    DISTRIBUTE_LOOP(int32_t, 1, parallel for schedule(static, 4) map(last));
    DISTRIBUTE_LOOP(int32_t, 1, parallel for dist_schedule(static) schedule(runtime) map(last));
#pragma omp target
    expect_visits_and_reset(count, 8);
}

static void check_sections_and_collapse(void)
{
#pragma omp target parallel num_threads(2)
    {
#pragma omp sections nowait
        {
            visit(0);
#pragma omp section
            visit(1);
#pragma omp section
            visit(2);
        }
#pragma omp for collapse(2) schedule(dynamic, 2)
        for (int row = 0; row < 5; row++)
            for (int column = 0; column < 7; column++)
                visit(3 + row * 7 + column);
#pragma omp single
        expect_visits_and_reset(38, 1);
    }
}

int main(void)
{
    check_worksharing(1, 9, omp_sched_guided, 0);
    check_worksharing(37, 1, omp_sched_dynamic, 2);
    check_worksharing(37, 300, omp_sched_static, 0);
    check_worksharing(64, 20, omp_sched_static, 3);
    check_worksharing(70, 211, omp_sched_guided, 4);
    check_distribute(1, MOST);
    check_distribute(3, 451);
    check_distribute(9, 4);
    check_sections_and_collapse();
    return device_verdict();
}
