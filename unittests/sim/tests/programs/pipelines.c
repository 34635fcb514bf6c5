/* How often the host waits for `nowait` constructs, and what must go on working while they are
 * queued. With an argument, a driver call fails in the middle of a chain. */
#include "../../../programs/check.h"
#include "ferry_sim.h"

#include <unistd.h>

enum { LENGTH = 64, CHAIN = 1000, ROUNDS = 8 };

static int a[LENGTH], b[LENGTH], c[LENGTH];

static void chain(void)
{
    for (int i = 0; i < CHAIN; i++) {
#pragma omp target nowait depend(inout : a)
        a[0]++;
    }
}

static void updates_round_a_region(void)
{
#pragma omp target update to(a) nowait depend(inout : a)
#pragma omp target nowait depend(inout : a)
    a[1]++;
#pragma omp target update from(a) nowait depend(inout : a)
}

static void data_constructs_round_a_region(void)
{
#pragma omp target enter data map(to : b) nowait depend(inout : b)
#pragma omp target nowait depend(inout : b)
    b[1]++;
#pragma omp target exit data map(from : b) nowait depend(inout : b)
}

static void region_with_maps(void)
{
#pragma omp target nowait map(to : b) map(from : c)
    for (int i = 0; i < LENGTH; i++)
        c[i] = b[i] + 1;
}

static void routines_round_a_region(void)
{
    int *block = omp_get_mapped_ptr(a, 0), host = omp_get_initial_device();
    omp_depend_t order;
#pragma omp depobj(order) depend(inout : a)
    omp_target_memcpy_async(block, a, sizeof a, 0, 0, 0, host, 1, &order);
#pragma omp target nowait depend(inout : a)
    a[2]++;
    omp_target_memcpy_async(a, block, sizeof a, 0, 0, host, 0, 1, &order);
#pragma omp depobj(order) destroy
}

/* Two chains part after each step and meet again, so each waits for the other's queue. */
static void diamonds(void)
{
    for (int i = 0; i < 25; i++) {
#pragma omp target nowait depend(in : a[3]) depend(out : a[4])
        a[4] = a[3] + 1;
#pragma omp target nowait depend(in : a[3]) depend(out : a[5])
        a[5] = a[3] + 2;
#pragma omp target nowait depend(in : a[4], a[5]) depend(out : a[3])
        a[3] = (a[4] + a[5]) / 2;
    }
}

/* The least of some rounds. The first also loads kernels, and a thread may be held up in any. */
static uint64_t count_waits(const char *name, void (*submit)(void))
{
    uint64_t least = UINT64_MAX;
    for (int round = 0; round < ROUNDS; round++) {
        ferry_sim_reset_calls();
        submit();
#pragma omp taskwait
        least = ferry_sim_waits() < least ? ferry_sim_waits() : least;
    }
    printf("%s: %d waits\n", name, (int)least);
    return least;
}

#define WAITS(submit) count_waits(#submit, submit)

/* The exit is submitted behind the region, but must not take the flag away from the host. */
static void the_host_reaches_a_running_region(int value)
{
    int flags[LENGTH] = {0};
#pragma omp target enter data map(to : flags) nowait depend(out : b)
#pragma omp target nowait depend(in : b) depend(out : c)
    for (int seen = 0; !seen; flags[1] = seen) {
#pragma omp atomic read
        seen = flags[0];
    }
#pragma omp target exit data map(from : flags) nowait depend(in : c)
#pragma omp taskwait depend(in : b)
    usleep(20000);
    flags[0] = value;
#pragma omp target update to(flags[0])
#pragma omp taskwait
    CHECK(flags[1] == value && !is_present(flags));
}

/* The region has submitted its download, which is then not due. */
static void data_that_another_keeps_stays_on_the_device(int length)
{
    int data[LENGTH] = {0};
#pragma omp target nowait map(data[0 : length])
    for (int seen = 0; !seen; data[1] = 7) {
#pragma omp atomic read
        seen = data[0];
    }
    while (!is_present(data))
        usleep(100);
#pragma omp target enter data map(alloc : data[0 : length])
    data[0] = 1;
#pragma omp target update to(data[0])
#pragma omp taskwait
    CHECK_EQUAL(data[1], 0);
#pragma omp target exit data map(from : data[0 : length])
    CHECK_EQUAL(data[1], 7);
}

static void spin_behind(const int *flag, const int *order)
{
#pragma omp target nowait depend(inout : order[0])
    for (int seen = 0; !seen;) {
#pragma omp atomic read
        seen = *flag;
    }
}

static void raise_flag(int *flag)
{
    usleep(30000);
    *flag = 1;
#pragma omp target update to(flag[0])
}

/* The exit can end only after an update in another chain, which nothing waits for by name. */
static void an_exit_waits_for_another_chain(void)
{
    int flags[2] = {0}, data[LENGTH] = {0};
#pragma omp target enter data map(to : flags, data)
    spin_behind(&flags[0], b);
#pragma omp target exit data map(release : data) nowait depend(inout : b[0])
    usleep(30000);
    spin_behind(&flags[1], c);
#pragma omp target update from(data) nowait depend(inout : c[0])
    raise_flag(&flags[0]);
    raise_flag(&flags[1]);
    for (int tries = 0; is_present(data) && tries < 5000; tries++)
        usleep(1000);
    CHECK(!is_present(data));
#pragma omp taskwait
#pragma omp target exit data map(release : flags)
}

/* Every thread of several teams adds to a scalar that travels with the kernel. */
static void scalars_need_no_copies(void)
{
    int count = 5;
    double sum = 0.5;
    for (int round = 0; round < 3; round++) {
        ferry_sim_reset_calls();
#pragma omp target teams distribute parallel for num_teams(5) map(count) reduction(+ : sum)
        for (int i = 0; i < 1000; i++) {
#pragma omp atomic
            count++;
            sum += i;
        }
    }
    CHECK(count == 3005 && sum == 3 * 499500 + 0.5);
    CHECK_EQUAL(ferry_sim_calls("*[Cc]op*y*") + ferry_sim_calls("cuMemcpy*"), 0);
}

int main(int argc, char **argv)
{
    (void)argv;
#pragma omp target enter data map(to : a)
    if (argc > 1) {
        ferry_sim_fail("cuLaunchKernel", 719, CHAIN / 2, 1);
        ferry_sim_fail("hsa_amd_memory_async_copy", -1, 1, 1);
        chain();
        updates_round_a_region();
#pragma omp taskwait
        return 0;
    }
    CHECK(WAITS(chain) < 20);
#pragma omp target update from(a)
    CHECK_EQUAL(WAITS(updates_round_a_region), 1);
    CHECK_EQUAL(WAITS(data_constructs_round_a_region), 1);
    CHECK_EQUAL(WAITS(region_with_maps), 1);
    CHECK_EQUAL(WAITS(routines_round_a_region), 1);
    WAITS(diamonds);
    CHECK(ferry_sim_calls("cuLaunchKernel") == 0 || ferry_sim_calls("cuStreamWaitEvent") > 0);
#pragma omp target exit data map(from : a)
    CHECK(a[0] == ROUNDS * CHAIN && a[1] == ROUNDS && a[2] == ROUNDS && a[3] == 25 * ROUNDS);
    CHECK(b[1] == ROUNDS && c[1] == ROUNDS + 1 && !is_present(b));

    for (int round = 1; round <= 3; round++) {
        the_host_reaches_a_running_region(round);
        an_exit_waits_for_another_chain();
        data_that_another_keeps_stays_on_the_device(round % 2 ? LENGTH : 2);
    }
    scalars_need_no_copies();
}
