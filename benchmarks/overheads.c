/* What an offloaded program pays the runtime for its commonest operations. */
#include "harness.h"
#include <pthread.h>

static double launch_empty(void)
{
    double t = 0;
    TIMED (t, 50000) {
#pragma omp target
        {
        }
    }
    return t;
}

static double launch_scalar(void)
{
    double t = 0;
    int x = 0;
    TIMED (t, 50000) {
#pragma omp target map(tofrom : x)
        x++;
    }
    require(x == 50000, "counter");
    return t;
}

static double launch_resident(void)
{
    double t = 0, *a = ramp(64), *b = ramp(64), *c = ramp(64), *d = ramp(64), *e = ramp(64),
           *f = ramp(64), *g = ramp(64), *h = ramp(64);
#pragma omp target data map(a[0 : 64]) \
    map(to : b[0 : 64], c[0 : 64], d[0 : 64], e[0 : 64], f[0 : 64], g[0 : 64], h[0 : 64])
    TIMED (t, 50000) {
#pragma omp target map(a[0 : 64], b[0 : 64], c[0 : 64], d[0 : 64])
        a[0] += b[1] + c[1] + d[1] + e[1] + f[1] + g[1] + h[1];
    }
    require(a[0] == 7 * 50000, "sum");
    return t;
}

static double launch_firstprivate(void)
{
    double t = 0, u[16] = {1}, v[24] = {2}, *sum = ramp(1);
#pragma omp target data map(sum[0 : 1])
    TIMED (t, 50000) {
#pragma omp target firstprivate(u, v)
        sum[0] += u[0] + v[0];
    }
    require(sum[0] == 3 * 50000, "sum");
    return t;
}

static double launch_nowait(void)
{
    double t = 0, *x = ramp(1);
#pragma omp target data map(x[0 : 1])
    TIMED (t, 20) {
        for (int i = 0; i < 500; i++) {
#pragma omp target nowait depend(inout : x[0])
            x[0]++;
        }
#pragma omp taskwait
    }
    require(x[0] == 20 * 500, "counter");
    return t / 500;
}

static void *launch_resident_thread(void *unused)
{
    launch_resident();
    return unused;
}

static double launch_two_threads(void)
{
    double t = 0;
    TIMED (t, 1) {
        pthread_t other;
        pthread_create(&other, NULL, launch_resident_thread, NULL);
        launch_resident();
        pthread_join(other, NULL);
    }
    return t / 100000;
}

static double map_arrays(int n, int repeats)
{
    double t = 0, *a = ramp(n), *b = ramp(n), *c = ramp(n);
    TIMED (t, repeats) {
#pragma omp target map(to : a[0 : n], b[0 : n]) map(c[0 : n])
        c[n - 1] += a[1] + b[1];
    }
    require(c[n - 1] == n - 1 + 2.0 * repeats && c[n - 2] == n - 2, "array");
    return t;
}
static double map_1kb(void)
{
    return map_arrays(scaled(128), 30000);
}
static double map_256kb(void)
{
    return map_arrays(scaled(32 << 10), 1000);
}
static double map_64mb(void)
{
    return map_arrays(scaled(8 << 20), 5);
}

static double **enter_rows(int n)
{
    double **rows = make_rows(n, 1);
    for (int i = 0; i < n; i++) {
#pragma omp target enter data map(to : rows[i][0 : 8])
    }
    return rows;
}

static double table_churn(void)
{
    int n = scaled(100000);
    double t = 0, **rows = enter_rows(n);
    TIMED (t, 2) {
        for (int i = 0; i < n; i++) {
            double *row = rows[i];
#pragma omp target exit data map(from : row[0 : 8])
        }
        require(!omp_target_is_present(rows[0], omp_get_default_device()), "exit");
        for (int i = 0; i < n; i++) {
            double *row = rows[i];
#pragma omp target enter data map(to : row[0 : 8])
        }
    }
    require(rows[n - 1][7] == 7, "row");
    return t / n;
}

static double table_lookup(void)
{
    int n = scaled(100000), found = 0, device = omp_get_default_device();
    double t = 0, **rows = enter_rows(n);
    TIMED (t, 300000)
        found += omp_target_is_present(rows[repeat % n] + 3, device) != 0;
    require(found == 300000, "presence");
    return t;
}

typedef struct {
    int n;
    double *v;
} cell;
#pragma omp declare mapper(cell c) map(c, c.v[0 : c.n])

static double deep_copy_mapper(void)
{
    int n = scaled(5000);
    double t = 0;
    cell *cells = allocate(n, sizeof *cells);
    for (int i = 0; i < n; i++)
        cells[i] = (cell){8, ramp(8)};
    TIMED (t, 3) {
#pragma omp target map(cells[0 : n])
        for (int i = 0; i < n; i++)
            cells[i].v[0] += cells[i].v[1];
    }
    require(cells[0].v[0] == 3 && cells[n - 1].v[0] == 3, "cell");
    return t / n;
}

static double deep_copy_rows(void)
{
    int n = scaled(20000);
    double t = 0, **rows = make_rows(n, 0);
    TIMED (t, 3) {
#pragma omp target enter data map(to : rows[0 : n])
        for (int i = 0; i < n; i++) {
#pragma omp target enter data map(to : rows[i][0 : 8])
        }
#pragma omp target
        for (int i = 0; i < n; i++)
            rows[i][0]++;
        for (int i = 0; i < n; i++) {
#pragma omp target exit data map(from : rows[i][0 : 8])
        }
#pragma omp target exit data map(delete : rows[0 : n])
    }
    require(rows[0][0] == 3 && rows[n - 1][0] == 3, "row");
    return t / n;
}

static double update_small(void)
{
    double t = 0, *a = ramp(64);
#pragma omp target data map(a[0 : 64])
    TIMED (t, 100000) {
        a[8] = repeat;
#pragma omp target update to(a[8 : 8])
    }
    require(a[8] == 99999, "element");
    return t;
}

static double update_strided(void)
{
    static double grid[512][512];
    double t = 0;
#pragma omp target data map(grid)
    TIMED (t, 500) {
        grid[511][7] = repeat;
#pragma omp target update to(grid[0 : 512][7 : 1])
    }
    require(grid[511][7] == 499, "column");
    return t;
}

static double memcpy_rect(void)
{
    size_t n = scaled(96), dims[] = {n, n, n}, face[] = {n, n, 2}, zero[3] = {0};
    int device = omp_get_default_device(), host = omp_get_initial_device();
    double t = 0, *a = ramp(n * n * n), *d = omp_target_alloc(n * n * n * 8, device);
    TIMED (t, 50) {
        omp_target_memcpy_rect(d, a, 8, 3, face, zero, zero, dims, dims, device, host);
        a[n + 1] = -1;
        omp_target_memcpy_rect(a, d, 8, 3, face, zero, zero, dims, dims, host, device);
    }
    require(a[n + 1] == (double)(n + 1), "face");
    return t;
}

static double alloc_free(void)
{
    int device = omp_get_default_device();
    double t = 0;
    TIMED (t, 100000) {
        void *p = omp_target_alloc((size_t)scaled(64) << repeat % 12, device);
        require(p != NULL, "allocation");
        omp_target_free(p, device);
    }
    return t;
}

static double teams_reduction(void)
{
    int n = scaled(4096);
    double t = 0, *a = ramp(n);
#pragma omp target data map(to : a[0 : n])
    TIMED (t, 3000) {
        double sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum)
        for (int i = 0; i < n; i++)
            sum += a[i];
        require(sum == n * (n - 1.0) / 2, "reduction");
    }
    return t;
}

/* Timed from outside, as a whole process. */
static double startup(void)
{
    return 0;
}

BENCHMARK_MAIN(WORKLOAD(startup), WORKLOAD(launch_empty), WORKLOAD(launch_scalar),
               WORKLOAD(launch_resident), WORKLOAD(launch_firstprivate), WORKLOAD(launch_nowait),
               WORKLOAD(launch_two_threads), WORKLOAD(map_1kb), WORKLOAD(map_256kb),
               WORKLOAD(map_64mb), WORKLOAD(table_churn), WORKLOAD(table_lookup),
               WORKLOAD(deep_copy_mapper), WORKLOAD(deep_copy_rows), WORKLOAD(update_small),
               WORKLOAD(update_strided), WORKLOAD(memcpy_rect), WORKLOAD(alloc_free),
               WORKLOAD(teams_reduction))
