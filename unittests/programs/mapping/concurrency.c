/* Host threads and deferred tasks that map and launch at the same time. */
// flags: -fopenmp-version=51
#include "check.h"

static void threads_share_one_counter(void)
{
    long hits = 0;
#pragma omp parallel for num_threads(4)
    for (int i = 0; i < 2000; i++) {
#pragma omp target map(tofrom : hits)
#pragma omp atomic
        hits++;
    }
    CHECK(hits == 2000 && !is_present(&hits));
}

/* The data comes and goes under regions that are joining it without the lock. */
static void data_leaves_while_regions_use_it(void)
{
    long hits = 0;
#pragma omp parallel for num_threads(3)
    for (int i = 0; i < 600; i++) {
#pragma omp target data map(tofrom : hits) if (i % 2)
        for (int k = 0; k < 3; k++) {
#pragma omp target map(tofrom : hits)
#pragma omp atomic
            hits++;
        }
    }
    CHECK(hits == 1800 && !is_present(&hits));
}

static void fill(int *values, int count)
{
#pragma omp for nowait
    for (int i = 0; i < count; i++)
        values[i] = 1 + omp_get_level() + omp_get_thread_num();
}
#pragma omp declare target(fill)

static void regions_start_outside_the_host_team(void)
{
#pragma omp parallel num_threads(3)
    {
        int values[64] = {0};
        long sum = 0;
#pragma omp target map(tofrom : values)
        fill(values, 64);
#pragma omp target teams distribute parallel for num_teams(2) reduction(+ : sum)
        for (int i = 0; i < 64; i++)
            sum += values[i];
        CHECK_EQUAL(sum, 64);
    }
}

static void regions_keep_their_controls_to_themselves(void)
{
    int before = omp_get_max_threads();
#pragma omp target
    omp_set_num_threads(before + 3);
    CHECK_EQUAL(omp_get_max_threads(), before);
}

static void deferred_regions_follow_their_dependences(void)
{
    enum { LANES = 8, STEPS = 1000 };
    unsigned lanes[LANES], wanted[LANES];
    int devices = omp_get_num_devices();
    for (int i = 0; i < LANES; i++)
        lanes[i] = wanted[i] = i + 1;
    for (int step = 0; step < STEPS; step++) {
        unsigned *to = &lanes[step % LANES], *from = &lanes[(step + 3) % LANES];
#pragma omp target nowait device(step % devices) map(tofrom : to[0 : 1]) map(to : from[0 : 1]) \
    depend(inout : to[0]) depend(in : from[0])
        *to = *to * 31 + *from + step;
        wanted[step % LANES] = wanted[step % LANES] * 31 + wanted[(step + 3) % LANES] + step;
    }
#pragma omp taskwait
    for (int i = 0; i < LANES; i++)
        CHECK_EQUAL(lanes[i], wanted[i]);
}

static void data_constructs_can_be_deferred(void)
{
    int a[100] = {1};
#pragma omp target enter data map(to : a) nowait depend(out : a)
#pragma omp target nowait depend(inout : a)
    a[1] = a[0] + 1;
#pragma omp target update from(a[1]) nowait depend(inout : a)
#pragma omp task depend(inout : a) shared(a)
    a[2] = a[1] + 1;
#pragma omp target update to(a[2]) nowait depend(inout : a)
#pragma omp target nowait depend(inout : a)
    a[3] = a[2] + 1;
#pragma omp target exit data map(from : a) nowait depend(inout : a)
#pragma omp taskwait
    CHECK(a[3] == 4 && !is_present(a));
}

static void routines_can_be_deferred(void)
{
    unsigned char in[64] = {0}, out[64] = {0}, *block = omp_target_alloc(64, 0);
    const size_t volume[] = {8, 1}, shape[] = {8, 8}, origin[] = {0, 0};
    int host = omp_get_initial_device();
    omp_depend_t order;
#pragma omp depobj(order) depend(inout : in)
#pragma omp task depend(out : in) shared(in)
    in[8] = 5;
    CHECK(omp_target_memset_async(block, 9, 64, 0, 1, &order) == block);
    CHECK(!omp_target_memcpy_rect_async(block, in, 1, 2, volume, origin, origin, shape, shape, 0,
                                        host, 1, &order));
    CHECK(!omp_target_memcpy_async(out, block, 64, 0, 0, host, 0, 1, &order));
#pragma omp taskwait
#pragma omp depobj(order) destroy
    CHECK(out[0] == 0 && out[1] == 9 && out[8] == 5 && out[63] == 9);
    omp_target_free(block, 0);
}

int main(void)
{
    CHECK_DEVICE_HAS_OWN_MEMORY();
    deferred_regions_follow_their_dependences();
    data_constructs_can_be_deferred();
    routines_can_be_deferred();
    regions_keep_their_controls_to_themselves();
    regions_start_outside_the_host_team();
    threads_share_one_counter();
    data_leaves_while_regions_use_it();
}
