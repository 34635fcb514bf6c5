/* Every schedule gives out each iteration once, to the right thread and in the right order. */
#include "device.h"

#include <stdint.h>

enum { MOST = 700 };

#define PRAGMA(...) _Pragma(#__VA_ARGS__)

#pragma omp begin declare target
static int visits[MOST];
static int last_value;
static int next_in_order;

static void visit(uint64_t i)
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

#define SHARE_LOOP(type, ...)                                    \
    PRAGMA(omp for lastprivate(last_value) __VA_ARGS__)          \
    for (type i = 0; i < (type)count; i++) {                     \
        visit(i);                                                \
        last_value = (int)i;                                     \
    }                                                            \
    EXPECT(last_value == count - 1);                             \
    PRAGMA(omp barrier)

enum { LOOPS_SHARED = 10 };

static void share_with_each_schedule(int count)
{
    SHARE_LOOP(int32_t, schedule(static))
    SHARE_LOOP(uint32_t, schedule(static, 3))
    SHARE_LOOP(int64_t, schedule(simd : static, 5))
    SHARE_LOOP(int32_t, schedule(static, 1 << 30))
    SHARE_LOOP(uint64_t, schedule(dynamic))
    SHARE_LOOP(int32_t, schedule(guided, 2))
    SHARE_LOOP(uint32_t, schedule(auto))
    SHARE_LOOP(int64_t, schedule(runtime))
    for (int chunk = 1; chunk <= 4; chunk += 3) {
#pragma omp for schedule(monotonic : dynamic, chunk) nowait
        for (int i = count - 1; i >= 0; i--)
            visit(i);
    }
}

#define ORDERED_LOOP(check, ...)                                 \
    PRAGMA(omp single)                                           \
    next_in_order = 0;                                           \
    PRAGMA(omp for ordered __VA_ARGS__)                          \
    for (int i = 0; i < count; i++) {                            \
        EXPECT(check);                                           \
        PRAGMA(omp ordered)                                      \
        EXPECT(next_in_order++ == i);                            \
    }                                                            \
    EXPECT(next_in_order == count);                              \
    PRAGMA(omp barrier)

static void keep_order(int count)
{
    int threads = omp_get_num_threads();
    ORDERED_LOOP(omp_get_thread_num() == i / 2 % threads, schedule(static, 2))
    ORDERED_LOOP(omp_get_thread_num() <= i, schedule(static))
    ORDERED_LOOP(1, schedule(dynamic, 3))

#pragma omp for ordered(1)
    for (int i = 0; i < count; i++) {
#pragma omp ordered doacross(sink : i - 1)
        EXPECT(next_in_order++ == count + i);
#pragma omp ordered doacross(source :)
    }
#pragma omp for schedule(static, 4)
    for (int i = 0; i < count; i++)
        EXPECT(omp_get_thread_num() == i / 4 % threads);
}
#pragma omp end declare target

static void check_worksharing(int threads, int count, omp_sched_t runtime_kind, int runtime_chunk)
{
#pragma omp target
    {
        omp_set_schedule(runtime_kind, runtime_chunk);
#pragma omp parallel num_threads(threads)
        {
            share_with_each_schedule(count);
            keep_order(count < 50 ? count : 50);
        }
        share_with_each_schedule(count);
        expect_visits_and_reset(count, 2 * LOOPS_SHARED);
    }
}

#define DISTRIBUTE_LOOP(type, check, ...)                                                    \
    last = -1;                                                                               \
    PRAGMA(omp target teams distribute __VA_ARGS__ num_teams(teams) lastprivate(last))       \
    for (type i = 0; i < (type)count; i++) {                                                 \
        EXPECT(check);                                                                       \
        visit(i);                                                                            \
        last = (int)i;                                                                       \
    }                                                                                        \
    EXPECT_ON_HOST(last == count - 1);

static void check_distribute(int teams, int count)
{
    int last;
#pragma omp target data map(alloc : count)
    {
        DISTRIBUTE_LOOP(int32_t, omp_get_level() == 0, map(last))
        DISTRIBUTE_LOOP(uint64_t, omp_get_team_num() == (int)i / 5 % omp_get_num_teams(),
                        dist_schedule(static, 5) map(last))
        DISTRIBUTE_LOOP(int32_t, omp_get_level() == 1, parallel for map(last))
        DISTRIBUTE_LOOP(uint32_t, omp_get_team_num() == (int)i / 100 % omp_get_num_teams(),
                        parallel for dist_schedule(static, 100) thread_limit(37) map(last))
        DISTRIBUTE_LOOP(int64_t, 1, parallel for dist_schedule(static) schedule(dynamic, 3) map(last))
    }
#pragma omp target
    expect_visits_and_reset(count, 5);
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
