/* A program with 10,000 kernels and globals, which also opens many libraries. The copies of the
 * library are $BENCHMARK_LIBRARY.0, .1 and so on. */
#ifdef LIBRARY

int calls = 0;
#pragma omp declare target(calls)

int library_entry(void)
{
    int count = 0;
#pragma omp target map(from : count)
    count = ++calls;
    return count;
}

#else

#include "harness.h"
#include <dlfcn.h>

// clang-format off
#define TEN(X, p) X(p##0) X(p##1) X(p##2) X(p##3) X(p##4) X(p##5) X(p##6) X(p##7) X(p##8) X(p##9)
#define HUNDRED(X, p) TEN(X, p##0) TEN(X, p##1) TEN(X, p##2) TEN(X, p##3) TEN(X, p##4) \
                      TEN(X, p##5) TEN(X, p##6) TEN(X, p##7) TEN(X, p##8) TEN(X, p##9)
#define THOUSAND(X, p) \
    HUNDRED(X, p##0) HUNDRED(X, p##1) HUNDRED(X, p##2) HUNDRED(X, p##3) HUNDRED(X, p##4) \
    HUNDRED(X, p##5) HUNDRED(X, p##6) HUNDRED(X, p##7) HUNDRED(X, p##8) HUNDRED(X, p##9)
#ifdef __clang_analyzer__
#define EACH(X) TEN(X, 1) /* the rest are the same, and take minutes to check */
#else
#define EACH(X) THOUSAND(X, 0) THOUSAND(X, 1) THOUSAND(X, 2) THOUSAND(X, 3) THOUSAND(X, 4) \
                THOUSAND(X, 5) THOUSAND(X, 6) THOUSAND(X, 7) THOUSAND(X, 8) THOUSAND(X, 9)
#endif
// clang-format on

#define DEFINE_GLOBAL(id) int global_##id;
#pragma omp declare target
EACH(DEFINE_GLOBAL)
#pragma omp end declare target

#define DEFINE_KERNEL(id)                                  \
    static void kernel_##id(int *calls)                    \
    {                                                      \
        _Pragma("omp target") *calls += ++global_##id > 0; \
    }
EACH(DEFINE_KERNEL)

#define NAME_KERNEL(id) kernel_##id,
static void (*const kernels[])(int *) = {EACH(NAME_KERNEL)};
enum { KERNELS = sizeof kernels / sizeof *kernels };

static double launch_each(int rounds_before, int rounds)
{
    int calls = 0;
    double t = 0;
#pragma omp target data map(calls)
    {
        for (int i = 0; i < rounds_before * KERNELS; i++)
            kernels[i % KERNELS](&calls);
        TIMED (t, rounds * KERNELS)
            kernels[repeat % KERNELS](&calls);
    }
    require(calls == (rounds_before + rounds) * KERNELS, "calls");
    return t;
}

static double many_kernels_first(void)
{
    return launch_each(0, 1);
}

static double many_kernels_warm(void)
{
    return launch_each(1, 5);
}

/* Timed from outside, as a whole process. */
static double startup_many_globals(void)
{
    return 0;
}

static double many_libraries(void)
{
    double t = 0;
    TIMED (t, 100) {
        char path[4096];
        snprintf(path, sizeof path, "%s.%d", getenv("BENCHMARK_LIBRARY"), repeat);
        void *library = dlopen(path, RTLD_NOW);
        require(library && ((int (*)(void))dlsym(library, "library_entry"))() == 1, "library");
    }
    return t;
}

BENCHMARK_MAIN(WORKLOAD(many_kernels_first), WORKLOAD(many_kernels_warm),
               WORKLOAD(startup_many_globals), WORKLOAD(many_libraries))

#endif
