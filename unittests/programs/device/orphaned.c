/* One function with a region, a worksharing loop and an escaping local, called from every context.
 * It is compiled once, so only the runtime can tell where it is. */
#include "device.h"

enum { LENGTH = 150, TEAMS = 2 };

#pragma omp begin declare target
/* Returns how many threads its region had. */
OUT_OF_LINE static int sum_in_parallel(int scale, int level)
{
    int terms[LENGTH];
    int sum = 0;
    int threads = 0;
#pragma omp parallel
    {
        EXPECT(omp_get_level() == level + 1);
#pragma omp for
        for (int i = 0; i < LENGTH; i++)
            terms[i] = i * scale;
#pragma omp for reduction(+ : sum) schedule(dynamic, 7)
        for (int i = 0; i < LENGTH; i++)
            sum += terms[LENGTH - 1 - i];
#pragma omp master
        threads = omp_get_num_threads();
    }
    EXPECT(sum == scale * LENGTH * (LENGTH - 1) / 2);
    EXPECT(omp_get_level() == level);
    return threads;
}

OUT_OF_LINE static void share_loop(int *counts)
{
#pragma omp for
    for (int i = 0; i < LENGTH; i++) {
#pragma omp atomic
        counts[i]++;
    }
}
#pragma omp end declare target

static void call_from_each_context(void)
{
#pragma omp target teams num_teams(TEAMS)
    {
        stay_generic();
        int threads = sum_in_parallel(1 + omp_get_team_num(), 0);
        EXPECT_ON_GPU(threads == omp_get_thread_limit() && threads > 1);
#pragma omp parallel num_threads(5)
        {
            int nested_threads = sum_in_parallel(omp_get_thread_num(), 1);
            EXPECT_ON_GPU(nested_threads == 1);
#pragma omp parallel num_threads(1)
            sum_in_parallel(3, 2);
        }
        sum_in_parallel(7, 0);
    }

#pragma omp target teams distribute parallel for num_teams(TEAMS) thread_limit(8)
    for (int i = 0; i < 50; i++) {
        EXPECT_ON_GPU(IS_SPMD_KERNEL());
        int threads = sum_in_parallel(i, 1);
        EXPECT_ON_GPU(threads == 1);
    }
}

static void share_loop_in_each_context(void)
{
    int counts[LENGTH] = {0};
#pragma omp target map(counts)
    {
        share_loop(counts);
#pragma omp parallel num_threads(37)
        share_loop(counts);
    }
#pragma omp target parallel map(counts) num_threads(6)
    {
        share_loop(counts);
        if (omp_get_thread_num() == omp_get_num_threads() - 1) {
#pragma omp parallel num_threads(1)
            share_loop(counts);
        }
    }
    for (int i = 0; i < LENGTH; i++)
        EXPECT_ON_HOST(counts[i] == 4);
}

int main(void)
{
    call_from_each_context();
    share_loop_in_each_context();
    return device_verdict();
}
