/* The rest of what programs ask of the runtime. */
#include "harness.h"
#include <pthread.h>

struct state {
    double step;
    char unused[4000];
    double *field;
    double total;
};

static double struct_members(void)
{
    struct state s = {.step = 2, .field = ramp(scaled(16))};
    int n = scaled(16);
    double t = 0;
    TIMED (t, 30000) {
#pragma omp target map(to : s.step, s.field[0 : n]) map(tofrom : s.total)
        s.total += s.step * s.field[1];
    }
    require(s.total == 2 * 30000, "total");
    return t;
}

static double resident_struct(void)
{
    struct state whole = {.step = 2, .field = ramp(64)}, *s = &whole;
    double t = 0;
#pragma omp target data map(s[0 : 1], s->field[0 : 64])
    TIMED (t, 50000) {
#pragma omp target map(s->field[0 : 64], s->step)
        s->field[0] += s->step;
    }
    require(s->field[0] == 2 * 50000, "sum");
    return t;
}

static double interior_pointers(void)
{
    int n = scaled(50000);
    double t = 0, *a = ramp(n);
#pragma omp target data map(a[0 : n])
    TIMED (t, n) {
        double *here = a + repeat, *mirror = a + n - 1 - repeat;
#pragma omp target
        *here += mirror != NULL;
    }
    require(a[0] == 1 && a[n - 1] == n, "elements");
    return t;
}

static double use_device_pointer(void)
{
    double t = 0, *a = ramp(64), *host = a;
    int translated = 0;
#pragma omp target data map(to : a[0 : 64])
    TIMED (t, 100000) {
#pragma omp target data use_device_ptr(a)
        translated += a != host;
    }
    require(translated == 100000, "translation");
    return t;
}

static double insert_rows(int shuffled)
{
    int n = scaled(200000);
    double t = 0, **rows = make_rows(n, shuffled);
    TIMED (t, n) {
        double *row = rows[repeat];
#pragma omp target enter data map(to : row[0 : 8])
    }
    require(omp_target_is_present(rows[n / 2], omp_get_default_device()), "presence");
    return t;
}

static double insert_ordered(void)
{
    return insert_rows(0);
}

static double insert_random(void)
{
    return insert_rows(1);
}

/* Nothing large is copied, so the time is the allocator's and the first touch's. */
static double unique_sizes(void)
{
    int most = scaled(1 << 20), done = 0;
    double t = 0, *a = ramp(most);
    TIMED (t, 20000) {
        int n = 1 + (random_below(most) >> random_below(16));
#pragma omp target map(alloc : a[0 : n]) map(tofrom : done)
        done += (int)(a[n - 1] = a[0] = 1);
    }
    require(done == 20000, "count");
    return t;
}

static double copy_between_devices(size_t bytes, int repeats)
{
    int host = omp_get_initial_device();
    double t = 0, *a = ramp(bytes / 8), last = 0;
    void *first = omp_target_alloc(bytes, 0), *second = omp_target_alloc(bytes, 1);
    omp_target_memcpy(first, a, bytes, 0, 0, 0, host);
    TIMED (t, repeats)
        omp_target_memcpy(second, first, bytes, 0, 0, 1, 0);
    omp_target_memcpy(&last, second, 8, 0, bytes - 8, host, 1);
    require(last == a[bytes / 8 - 1], "copy");
    return t;
}

static double peer_copy_256b(void)
{
    return copy_between_devices((size_t)scaled(32) * 8, 100000);
}

static double peer_copy_32mb(void)
{
    return copy_between_devices((size_t)scaled(4 << 20) * 8, 8);
}

static double memcpy_small(void)
{
    int host = omp_get_initial_device();
    double t = 0, *a = ramp(8), *block = omp_target_alloc(64, 0);
    TIMED (t, 100000) {
        omp_target_memcpy(block, a, 64, 0, 0, 0, host);
        a[7] = -1;
        omp_target_memcpy(a, block, 64, 0, 0, host, 0);
    }
    require(a[7] == 7, "copy");
    return t / 2;
}

static double memset_small(void)
{
    unsigned char last = 0, *block = omp_target_alloc(scaled(256), 0);
    double t = 0;
    TIMED (t, 100000)
        omp_target_memset(block, 7, scaled(256), 0);
    omp_target_memcpy(&last, block, 1, 0, scaled(256) - 1, omp_get_initial_device(), 0);
    require(last == 7, "fill");
    return t;
}

static double memcpy_async(void)
{
    enum { BATCH = 200 };
    int host = omp_get_initial_device();
    double t = 0, last = 0, *a = ramp(8), *block = omp_target_alloc(BATCH * 64, 0);
    TIMED (t, 50) {
        for (size_t i = 0; i < BATCH; i++)
            omp_target_memcpy_async(block, a, 64, i * 64, 0, 0, host, 0, NULL);
#pragma omp taskwait
    }
    omp_target_memcpy(&last, block, 8, 0, BATCH * 64 - 8, host, 0);
    require(last == 7, "copy");
    return t / BATCH;
}

static double update_3d_face(void)
{
    static double cube[60][60][60];
    double t = 0;
#pragma omp target data map(cube)
    TIMED (t, 200) {
        cube[57][57][1] = repeat;
#pragma omp target update to(cube[0 : 58][0 : 58][0 : 2])
    }
    require(cube[57][57][1] == 199, "face");
    return t;
}

struct leaf {
    int count;
    double *values;
};
#pragma omp declare mapper(struct leaf l) map(l, l.values[0 : l.count])

struct branch {
    int count;
    struct leaf *leaves;
};
#pragma omp declare mapper(struct branch b) map(b, b.leaves[0 : b.count])

static double nested_mappers(void)
{
    int n = scaled(40);
    double t = 0;
    struct branch *tree = allocate(n, sizeof *tree);
    for (int i = 0; i < n; i++) {
        tree[i] = (struct branch){5, allocate(5, sizeof(struct leaf))};
        for (int k = 0; k < 5; k++)
            tree[i].leaves[k] = (struct leaf){6, ramp(6)};
    }
    TIMED (t, 100) {
#pragma omp target map(tree[0 : n])
        tree[n - 1].leaves[4].values[0]++;
    }
    require(tree[n - 1].leaves[4].values[0] == 100, "leaf");
    return t / (n * 5);
}

static void *map_own_scalar(void *unused)
{
    int x = 0;
    for (int i = 0; i < 10000; i++) {
#pragma omp target map(tofrom : x)
        x++;
    }
    require(x == 10000, "counter");
    return unused;
}

static double more_threads_than_cores(void)
{
    enum { MOST = 1024 };
    pthread_t threads[MOST];
    int count = omp_get_num_procs() * 4 < MOST ? omp_get_num_procs() * 4 : MOST;
    double t = 0;
    TIMED (t, 1) {
        for (int i = 0; i < count; i++)
            pthread_create(&threads[i], NULL, map_own_scalar, NULL);
        for (int i = 0; i < count; i++)
            pthread_join(threads[i], NULL);
    }
    return t / count / 10000;
}

static double launch_in_host_team(void)
{
    double t = 0;
    TIMED (t, 1) {
#pragma omp parallel num_threads(2)
        map_own_scalar(NULL);
    }
    return t / 2 / 10000;
}

/* Such a region needs a new initial thread, which LLVM does not give it. */
static double parallel_in_host_team(void)
{
    double t = 0;
    TIMED (t, 1) {
#pragma omp parallel num_threads(2)
        {
            int x[4] = {0};
            for (int k = 0; k < 5000; k++) {
#pragma omp target parallel for map(x) num_threads(1)
                for (int i = 0; i < 4; i++)
                    x[i]++;
            }
            require(x[3] == 5000, "counter");
        }
    }
    return t / 2 / 5000;
}

BENCHMARK_MAIN(WORKLOAD(struct_members), WORKLOAD(resident_struct), WORKLOAD(interior_pointers),
               WORKLOAD(use_device_pointer), WORKLOAD(insert_ordered), WORKLOAD(insert_random),
               WORKLOAD(unique_sizes), WORKLOAD(peer_copy_256b), WORKLOAD(peer_copy_32mb),
               WORKLOAD(memcpy_small), WORKLOAD(memset_small), WORKLOAD(memcpy_async),
               WORKLOAD(update_3d_face), WORKLOAD(nested_mappers),
               WORKLOAD(more_threads_than_cores), WORKLOAD(launch_in_host_team),
               WORKLOAD(parallel_in_host_team))
