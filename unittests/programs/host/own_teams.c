/* The CPU device runs its own teams, whatever the host's threads are doing. */
// flags: -D_GNU_SOURCE
// run:
// run: OMP_NUM_THREADS=20
// run: OMP_NUM_THREADS=1
// run: OMP_PROC_BIND=spread OMP_PLACES=threads FERRY_TUNING=spin_us=0
#include "check.h"
#include <dirent.h>
#include <fenv.h>
#include <limits.h>
#include <sys/wait.h>
#include <unistd.h>

static void starts_as_a_new_initial_thread(void)
{
    int surroundings = -1, limited = 0;
#pragma omp target map(from : surroundings)
    surroundings =
        omp_get_level() + omp_get_team_num() + omp_get_thread_num() + omp_get_num_teams();
#pragma omp target thread_limit(1) map(limited)
#pragma omp parallel reduction(+ : limited)
    limited++;
    CHECK(surroundings == 1 && limited == 1);
}

static void an_outer_region_does_not_limit_inner_ones(void)
{
    int threads = 0, after_serial = 0;
#pragma omp target parallel num_threads(2) map(threads)
    {
        omp_set_max_active_levels(2);
#pragma omp parallel num_threads(3)
#pragma omp atomic
        threads++;
    }
#pragma omp target parallel if (parallel : 0) map(after_serial)
#pragma omp parallel num_threads(4) reduction(+ : after_serial)
    after_serial++;
    CHECK(threads == 6 && after_serial == 4);
}

/* Some of the iterations waited for lie outside the loops. */
static void a_wavefront_looks_past_the_edge(void)
{
    enum { SIDE = 12 };
    int depth[SIDE][SIDE + 1] = {0};
#pragma omp target parallel for ordered(2) num_threads(3) schedule(static, 1) map(depth)
    for (int i = 1; i < SIDE; i++)
        for (int j = 0; j < SIDE; j++) {
#pragma omp ordered depend(sink : i - 1, j + 1)
            depth[i][j] = depth[i - 1][j + 1] + 1;
#pragma omp ordered depend(source)
        }
    CHECK(depth[SIDE - 1][0] == SIDE - 1 && depth[SIDE - 1][SIDE - 1] == 1);
}

static void teams_are_exact(void)
{
    static int visits[1000];
    for (int count = 1; count <= 1000; count *= 10) {
#pragma omp target teams num_teams(count) thread_limit(1024) map(from : visits[0 : count])
        visits[omp_get_team_num()] = omp_get_num_teams();
        for (int team = 0; team < count; team++)
            CHECK_EQUAL(visits[team], count);
    }
}

/* A program may size an array by what one region saw, and index it in another. */
static void a_kernel_that_counts_always_sees_the_same(void)
{
    int first = 0;
    for (int launch = 0; launch < 100; launch++) {
        int seen = 0;
#pragma omp target teams distribute parallel for reduction(max : seen)
        for (int i = 0; i < 64; i++)
            seen = omp_get_num_teams() * 1000 + omp_get_num_threads();
        first = launch ? first : seen;
        CHECK_EQUAL(seen, first);
    }
}

/* Enough launches that each is tried at several widths. */
static void loops_are_right_at_every_width(void)
{
    static long a[3000];
#pragma omp target data map(a)
    for (int launch = 0; launch < 300; launch++) {
        long sum = 0, n = launch % 3 ? 3000 : 7, last = -1;
#pragma omp target teams distribute parallel for reduction(+ : sum) lastprivate(last) map(last)
        for (int i = 0; i < n; i++)
            sum += a[i] = last = i;
        CHECK(sum == n * (n - 1) / 2 && last == n - 1);
#pragma omp target teams distribute parallel for schedule(dynamic) lastprivate(last) map(last)
        for (int i = 0; i < n; i++)
            last = 2 * a[i];
        CHECK_EQUAL(last, 2 * (n - 1));
    }
}

static void a_huge_chunk_does_not_overflow(int chunk)
{
    int count = 0;
#pragma omp target parallel for num_threads(5) schedule(static, chunk) reduction(+ : count)
    for (int i = 0; i < 100; i++)
        count++;
    CHECK_EQUAL(count, 100);
}

static void workers_round_as_the_launcher_does(void)
{
    static const int modes[] = {FE_UPWARD, FE_TONEAREST};
    for (int i = 0; i < 2; i++) {
        int wrong = 0, mode = modes[i];
        fesetround(mode);
#pragma omp target parallel num_threads(3) reduction(+ : wrong)
        {
#pragma omp barrier
            wrong += fegetround() != mode;
        }
        CHECK_EQUAL(wrong, 0);
    }
}

static void regions_nest_and_have_large_stacks(void)
{
    int members = 0;
#pragma omp target map(members)
    {
        omp_set_max_active_levels(2);
#pragma omp parallel num_threads(2)
#pragma omp parallel num_threads(3)
        {
            volatile char large[2 << 20];
            large[0] = (char)(omp_get_active_level() == 2 && omp_get_team_size(1) == 2);
#pragma omp barrier
#pragma omp atomic
            members += large[0];
        }
    }
    CHECK_EQUAL(members, 6);
}

static int thread_count(void)
{
    int count = -2;
    DIR *folder = opendir("/proc/self/task");
    CHECK(folder);
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

static int sum_below(int n)
{
    int sum = 0;
#pragma omp target parallel for reduction(+ : sum)
    for (int i = 0; i < n; i++)
        sum += i;
    return sum;
}

static void host_threads_share_the_workers(void)
{
#pragma omp parallel
    CHECK_EQUAL(sum_below(100), 4950);
    CHECK(thread_count() <= 2 * omp_get_max_threads() + 1); /* one may be a sanitizer's */
}

static void a_child_gets_workers_of_its_own(void)
{
#if !__has_feature(thread_sanitizer) /* which does not let a child start threads */
    pid_t child = fork();
    if (child == 0) {
        alarm(20);
        regions_nest_and_have_large_stacks();
        _exit(0);
    }
    int status = -1;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
#endif
}

int main(void)
{
    host_threads_share_the_workers();
    starts_as_a_new_initial_thread();
#pragma omp parallel num_threads(2)
    starts_as_a_new_initial_thread();
#pragma omp teams num_teams(2)
    starts_as_a_new_initial_thread();
    an_outer_region_does_not_limit_inner_ones();
    a_wavefront_looks_past_the_edge();
    teams_are_exact();
    a_kernel_that_counts_always_sees_the_same();
    loops_are_right_at_every_width();
    a_huge_chunk_does_not_overflow(INT_MAX / 2);
    workers_round_as_the_launcher_does();
    regions_nest_and_have_large_stacks();
    a_child_gets_workers_of_its_own();
}
