/* Regions launched as portability libraries launch them. */
#include "harness.h"

template <typename Body> static void on_device(Body body)
{
#pragma omp target
    body();
}

static double lambda_by_value()
{
    double t = 0, *a = ramp(64), *b = ramp(64);
#pragma omp target data map(a[0 : 64], b[0 : 64])
    TIMED (t, 30000)
        on_device([a, b] { a[0] += b[1]; });
    require(a[0] == 30000, "sum");
    return t;
}

static double lambda_by_reference()
{
    double t = 0, a[64] = {0}, step = 2;
#pragma omp target data map(a, step)
    TIMED (t, 30000)
        on_device([&] { a[0] += step; });
    require(a[0] == 2 * 30000, "sum");
    return t;
}

BENCHMARK_MAIN(WORKLOAD(lambda_by_value), WORKLOAD(lambda_by_reference))
