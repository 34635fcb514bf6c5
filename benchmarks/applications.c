/* Three small whole applications. Each runs naively, mapping its arrays at every region, and well,
 * with the same regions inside one data environment. The time is that of the whole solve. */
#include "harness.h"
#include <math.h>

/* Diffusion on a periodic strip. The host passes the halo rows, as it would to MPI. */
static double stencil(int resident)
{
    int n = scaled(160), cells = (n + 2) * n;
    double t = 0, *now = ramp(cells), *next = ramp(cells), before = 0, after = 0;
    for (int i = n; i < cells - n; i++)
        before += now[i];
    TIMED (t, 1) {
#pragma omp target enter data map(to : now[0 : cells], next[0 : cells]) if (resident)
        for (int step = 0; step < 1000; step++) {
#pragma omp target update from(now[n : n])
#pragma omp target update from(now[n * n : n])
            memcpy(now, now + n * n, n * sizeof *now);
            memcpy(now + cells - n, now + n, n * sizeof *now);
#pragma omp target update to(now[0 : n])
#pragma omp target update to(now[cells - n : n])
#pragma omp target teams distribute parallel for map(to : now[0 : cells]) map(next[0 : cells])
            for (int i = n; i < cells - n; i++)
                next[i] = 0.5 * now[i] + 0.25 * (now[i - n] + now[i + n]);
            double *swap = now;
            now = next;
            next = swap;
        }
#pragma omp target exit data map(from : now[0 : cells]) map(release : next[0 : cells])
    }
    for (int i = n; i < cells - n; i++)
        after += now[i];
    require(fabs(after - before) < 1e-9 * before && now[n] > n, "conservation");
    return t;
}

static double dot(const double *a, const double *b, int n)
{
    double sum = 0;
#pragma omp target teams distribute parallel for map(to : a[0 : n], b[0 : n]) reduction(+ : sum)
    for (int i = 0; i < n; i++)
        sum += a[i] * b[i];
    return sum;
}

/* y = keep * y + weight * x */
static void combine(double *y, double keep, double weight, const double *x, int n)
{
#pragma omp target teams distribute parallel for map(y[0 : n]) map(to : x[0 : n])
    for (int i = 0; i < n; i++)
        y[i] = keep * y[i] + weight * x[i];
}

#pragma omp declare target
static double row_times(const double *x, int i, int n)
{
    return 2.001 * x[i] - (i > 0 ? x[i - 1] : 0) - (i + 1 < n ? x[i + 1] : 0);
}
#pragma omp end declare target

static double conjugate_gradients(int resident)
{
    int n = scaled(8000);
    double t = 0, *x = ramp(n), *r = ramp(n), *p = ramp(n), *q = ramp(n);
    memset(x, 0, n * sizeof *x);
    TIMED (t, 1) {
#pragma omp target data map(x[0 : n]) map(to : r[0 : n], p[0 : n], q[0 : n]) if (resident)
        for (double residual = dot(r, r, n), previous; residual > 1e-10;) {
#pragma omp target teams distribute parallel for map(to : p[0 : n]) map(from : q[0 : n])
            for (int i = 0; i < n; i++)
                q[i] = row_times(p, i, n);
            double alpha = residual / dot(p, q, n);
            combine(x, 1, alpha, p, n);
            combine(r, 1, -alpha, q, n);
            previous = residual;
            residual = dot(r, r, n);
            combine(p, residual / previous, 1, r, n);
        }
    }
    for (int i = 0; i < n; i++)
        require(fabs(row_times(x, i, n) - i) < 1e-3, "solution");
    return t;
}

struct bin {
    int count;
    double *position;
    double *velocity;
};
#pragma omp declare mapper(struct bin b) map(b, b.position[0 : b.count], b.velocity[0 : b.count])

/* Oscillators in bins of uneven size. */
static double particles(int resident)
{
    enum { STEPS = 100 };
    int n = scaled(500);
    double t = 0;
    struct bin *bins = allocate(n, sizeof *bins);
    for (int i = 0; i < n; i++) {
        int count = 2 + random_below(60);
        bins[i] = (struct bin){count, ramp(count), ramp(count)};
    }
    TIMED (t, 1) {
#pragma omp target data map(bins[0 : n]) if (resident)
        for (int step = 0; step < STEPS; step++) {
            /* With a length of 0 this only translates the pointer. */
#pragma omp target teams distribute parallel for map(bins[0 : resident ? 0 : n])
            for (int i = 0; i < n; i++)
                for (int k = 0; k < bins[i].count; k++) {
                    bins[i].velocity[k] -= 0.01 * bins[i].position[k];
                    bins[i].position[k] += 0.01 * bins[i].velocity[k];
                }
        }
    }
    for (int i = 0; i < n; i++)
        require(fabs(bins[i].position[1] - cos(1) - sin(1)) < 0.02, "trajectory");
    return t;
}

#define BOTH_WAYS(application)              \
    static double application##_naive(void) \
    {                                       \
        return application(0);              \
    }                                       \
    static double application##_well(void)  \
    {                                       \
        return application(1);              \
    }
BOTH_WAYS(stencil)
BOTH_WAYS(conjugate_gradients)
BOTH_WAYS(particles)

BENCHMARK_MAIN(WORKLOAD(stencil_naive), WORKLOAD(stencil_well), WORKLOAD(conjugate_gradients_naive),
               WORKLOAD(conjugate_gradients_well), WORKLOAD(particles_naive),
               WORKLOAD(particles_well))
