/* What whole parallel regions, and chains of deferred ones, cost. */
#include "harness.h"

static double *resident(int n)
{
    double *a = ramp(n);
#pragma omp target enter data map(to : a[0 : n])
    return a;
}

static void require_raised(double *a, int n, double by)
{
#pragma omp target exit data map(from : a[0 : n])
    for (int i = 0; i < n; i++)
        require(a[i] == i + by, "element");
}

/* Defines a function that times a directive on a loop that adds 1 to each of n elements. */
#define RAISE_WITH(name, directive)                                   \
    static double name(int n, int repeats)                            \
    {                                                                 \
        double t = 0, *a = resident(n);                               \
        TIMED (t, repeats) {                                          \
            _Pragma(directive) for (int i = 0; i < n; i++) a[i] += 1; \
        }                                                             \
        require_raised(a, n, repeats);                                \
        return t;                                                     \
    }
RAISE_WITH(raise_all, "omp target teams distribute parallel for")
RAISE_WITH(raise_on_demand, "omp target teams distribute parallel for schedule(dynamic, 16)")
RAISE_WITH(raise_guided, "omp target teams distribute parallel for schedule(guided)")
RAISE_WITH(
    raise_as_on_gpu,
    "omp target teams distribute parallel for num_teams(264) thread_limit(256) num_threads(256)")
RAISE_WITH(raise_without_teams, "omp target parallel for")
RAISE_WITH(raise_by_teams_alone, "omp target teams distribute")

#define SIZED(name, raise, n, repeats)    \
    static double name(void)              \
    {                                     \
        return raise(scaled(n), repeats); \
    }
SIZED(short_loop, raise_all, 256, 20000)
SIZED(medium_loop, raise_all, 16384, 10000)
SIZED(long_loop, raise_all, 8 << 20, 20)
SIZED(dynamic_schedule, raise_on_demand, 4096, 3000)
SIZED(guided_schedule, raise_guided, 50000, 2000)
SIZED(gpu_clauses, raise_as_on_gpu, 50000, 2000)
SIZED(parallel_without_teams, raise_without_teams, 1000, 10000)
SIZED(teams_without_parallel, raise_by_teams_alone, 100000, 1000)

static double short_reduction(void)
{
    int n = scaled(256);
    double t = 0, *a = resident(n);
    TIMED (t, 20000) {
        double sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum)
        for (int i = 0; i < n; i++)
            sum += a[i];
        require(sum == n * (n - 1.0) / 2, "reduction");
    }
    return t;
}

static double rows_then_columns(void)
{
    int rows = scaled(16), n = 16 * rows;
    double t = 0, *a = resident(n);
    TIMED (t, 10000) {
#pragma omp target teams distribute
        for (int row = 0; row < rows; row++)
#pragma omp parallel for
            for (int i = 0; i < 16; i++)
                a[16 * row + i] += 1;
    }
    require_raised(a, n, 10000);
    return t;
}

/* libomp's workers are still spinning when each region starts. */
static double after_host_loops(int n, int repeats)
{
    double t = 0, *a = resident(n), *b = ramp(n);
    TIMED (t, repeats) {
#pragma omp parallel for
        for (int i = 0; i < n; i++)
            b[i] += 1;
#pragma omp target teams distribute parallel for
        for (int i = 0; i < n; i++)
            a[i] += 1;
    }
    require(b[1] == repeats + 1, "host loop");
    require_raised(a, n, repeats);
    return t;
}
SIZED(between_host_loops, after_host_loops, 256, 10000)
SIZED(between_long_host_loops, after_host_loops, 300000, 500)

static double in_every_thread(int n, int repeats)
{
    double t = 0;
    TIMED (t, 1) {
#pragma omp parallel
        raise_all(n, repeats);
    }
    return t / repeats;
}
SIZED(from_every_host_thread, in_every_thread, 256, 5000)
SIZED(long_from_every_thread, in_every_thread, 300000, 500)

/* Later iterations take longer. */
static double uneven_rows(void)
{
    int n = scaled(600);
    double t = 0, *a = resident(n);
    TIMED (t, 200) {
#pragma omp target teams distribute parallel for schedule(dynamic)
        for (int i = 0; i < n; i++) {
            double steps = 0;
            for (int k = 0; k <= i; k++)
                steps += 1;
            a[i] += steps - i;
        }
    }
    require_raised(a, n, 200);
    return t;
}

static double phases_with_barriers(void)
{
    int n = scaled(2000);
    double t = 0, *a = resident(n);
    TIMED (t, 200) {
#pragma omp target parallel
        for (int phase = 0; phase < 50; phase++) {
#pragma omp for
            for (int i = 0; i < n; i++)
                a[i] += 1;
        }
    }
    require_raised(a, n, 200 * 50);
    return t;
}

#pragma omp begin declare target
static void raise_by_halves(double *a, int n)
{
    if (n <= 64) {
        for (int i = 0; i < n; i++)
            a[i] += 1;
        return;
    }
#pragma omp task
    raise_by_halves(a, n / 2);
#pragma omp task
    raise_by_halves(a + n / 2, n - n / 2);
#pragma omp taskwait
}
#pragma omp end declare target

static double recursive_tasks(void)
{
    int n = scaled(100000);
    double t = 0, *a = resident(n);
    TIMED (t, 100) {
#pragma omp target parallel
#pragma omp single
        raise_by_halves(a, n);
    }
    require_raised(a, n, 100);
    return t;
}

static double nowait_chain(void)
{
    int n = scaled(256);
    double t = 0, *a = resident(n);
    TIMED (t, 1) {
        for (int step = 0; step < 2000; step++) {
#pragma omp target teams distribute parallel for nowait depend(inout : a[0])
            for (int i = 0; i < n; i++)
                a[i] += 1;
        }
#pragma omp taskwait
    }
    require_raised(a, n, 2000);
    return t / 2000;
}

static double nowait_pipeline(void)
{
    enum { TILES = 16, ROUNDS = 40 };
    int tile = scaled(512), n = TILES * tile;
    double t = 0, *a = resident(n);
    TIMED (t, ROUNDS) {
        for (double *p = a; p < a + n; p += tile) {
#pragma omp target update to(p[0 : tile]) nowait depend(inout : p[0])
#pragma omp target nowait depend(inout : p[0])
            for (int i = 0; i < tile; i++)
                p[i] += 1;
#pragma omp target update from(p[0 : tile]) nowait depend(inout : p[0])
        }
#pragma omp taskwait
    }
    require_raised(a, n, ROUNDS);
    return t / TILES;
}

/* The slowest of all the places in a page at which the host's array may start. */
static double worst_page_offset(void)
{
    int bytes = scaled(256 << 10);
    char *pages = memset(allocate(bytes + 4096, 1), 0, bytes + 4096);
    double worst = 0;
    for (char *p = pages; p < pages + 4096; p += 16) {
        double least = 1, t = 0;
        for (int round = 0; round < 4; round++) {
            TIMED (t, 20) {
#pragma omp target map(p[0 : bytes])
                p[0]++;
            }
            least = t < least ? t : least;
        }
        require(p[0] == 80, "element");
        worst = least > worst ? least : worst;
    }
    return worst;
}

BENCHMARK_MAIN(WORKLOAD(short_loop), WORKLOAD(medium_loop), WORKLOAD(long_loop),
               WORKLOAD(short_reduction), WORKLOAD(rows_then_columns), WORKLOAD(dynamic_schedule),
               WORKLOAD(between_host_loops), WORKLOAD(from_every_host_thread),
               WORKLOAD(nowait_chain), WORKLOAD(nowait_pipeline), WORKLOAD(guided_schedule),
               WORKLOAD(gpu_clauses), WORKLOAD(parallel_without_teams),
               WORKLOAD(teams_without_parallel), WORKLOAD(between_long_host_loops),
               WORKLOAD(long_from_every_thread), WORKLOAD(uneven_rows),
               WORKLOAD(phases_with_barriers), WORKLOAD(recursive_tasks),
               WORKLOAD(worst_page_offset))
