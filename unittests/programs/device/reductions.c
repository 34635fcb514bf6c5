/* Reductions over any number of threads and teams, of values of several shapes. */
#include "device.h"

#include <limits.h>

/* Shuffled in more than one piece. */
struct span {
    long least;
    int most;
    short count;
    char any;
};

#pragma omp begin declare target
static struct span span_join(struct span a, struct span b)
{
    return (struct span){a.least < b.least ? a.least : b.least, a.most > b.most ? a.most : b.most,
                         (short)(a.count + b.count), (char)(a.any | b.any)};
}
#pragma omp end declare target

#pragma omp declare reduction(join : struct span : omp_out = span_join(omp_out, omp_in)) \
    initializer(omp_priv = {LONG_MAX, INT_MIN, 0, 0})

static long triangle(long count)
{
    return count * (count + 1) / 2;
}

static void check_in_team(int threads)
{
    long sum = 5;
    int members = 0;
#pragma omp target parallel num_threads(threads) reduction(+ : sum) map(members)
    {
        sum += omp_get_thread_num() + 1;
#pragma omp master
        members = omp_get_num_threads();
    }
    EXPECT_ON_HOST(sum == 5 + triangle(members));

#pragma omp target
    {
        stay_generic();
        struct span span = {3, 3, 0, 0};
        double product = 1;
#pragma omp parallel for num_threads(threads) reduction(join : span) reduction(* : product)
        for (int i = 0; i < 300; i++) {
            span = span_join(span, (struct span){-i, i, 1, (char)(i == 299)});
            product *= i % 30 ? 1 : 2;
        }
        EXPECT(span.least == -299 && span.most == 299 && span.count == 300 && span.any);
        EXPECT(product == 1024);
    }

    /* The optimiser makes this one SPMD, with idle threads beside the region's. */
#pragma omp target teams distribute num_teams(2)
    for (int row = 0; row < 3; row++) {
        int row_sum = row;
#pragma omp parallel for num_threads(threads) reduction(+ : row_sum)
        for (int i = 1; i <= 100; i++)
            row_sum += i;
        EXPECT(row_sum == row + 5050);
    }
}

static void check_across_teams(int teams, int threads, int count)
{
    long sum = 1;
#pragma omp target teams distribute parallel for num_teams(teams) thread_limit(threads) \
    reduction(+ : sum)
    for (int i = 1; i <= count; i++)
        sum += i;
    EXPECT_ON_HOST(sum == 1 + triangle(count));

    double total = 0;
    int most = -1;
    unsigned char all = 1;
#pragma omp target teams distribute parallel for num_teams(teams) thread_limit(threads) \
    reduction(+ : total) reduction(max : most) reduction(&& : all)
    for (int i = 1; i <= count; i++) {
        total += i;
        most = i > most ? i : most;
        all = all && i > 0;
    }
    EXPECT_ON_HOST(total == (double)triangle(count) && most == (count ? count : -1) && all);

    sum = 0;
#pragma omp target teams distribute num_teams(teams) thread_limit(threads) reduction(+ : sum)
    for (int i = 1; i <= count; i++)
        sum += i;
    EXPECT_ON_HOST(sum == triangle(count));
}

static void check_generic_teams(int teams)
{
    int histogram[5] = {0};
    int league = 0;
#pragma omp target teams num_teams(teams) reduction(+ : histogram) map(league)
    {
        stay_generic();
#pragma omp parallel for num_threads(3) reduction(+ : histogram)
        for (int i = 0; i < 15; i++)
            histogram[i % 5] += i;
        if (omp_get_team_num() == 0)
            league = omp_get_num_teams();
    }
    for (int i = 0; i < 5; i++)
        EXPECT_ON_HOST(histogram[i] == league * (3 * i + 15));
}

/* The inner reduction need not have the teams' variables, or their operator. */
static void check_inner_list_differs(void)
{
    long sum = 0;
    long extra = 0;
#pragma omp target teams num_teams(1) reduction(+ : sum) map(extra)
#pragma omp distribute parallel for reduction(+ : sum, extra)
    for (int i = 1; i <= 1000; i++) {
        sum += i;
        extra += 2 * i;
    }
    EXPECT_ON_HOST(sum == triangle(1000) && extra == 2 * sum);

    int most = 0;
#pragma omp target teams num_teams(1) reduction(+ : most)
#pragma omp distribute parallel for reduction(max : most)
    for (int i = 1; i <= 300; i++)
        most = i > most ? i : most;
    EXPECT_ON_HOST(most == 300);

    sum = 0;
#pragma omp target teams reduction(+ : sum)
#pragma omp distribute parallel for
    for (int i = 1; i <= 300; i++) {
#pragma omp atomic
        sum += i;
    }
    EXPECT_ON_HOST(sum == triangle(300));
}

static int runs_on_gpu(void)
{
    int is_gpu;
#pragma omp target map(from : is_gpu)
    is_gpu = ON_GPU;
    return is_gpu;
}

int main(void)
{
    static const int sizes[] = {1, 2, 3, 31, 32, 33, 64, 65, 96, 127, 200};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
        check_in_team(sizes[i]);
    check_across_teams(1, 1, 10);
    check_across_teams(2, 64, 0);
    check_across_teams(3, 37, 1000);
    check_across_teams(7, 1024, 20000);
    check_generic_teams(4);
    check_inner_list_differs();
    /* More teams than a block has threads, and than the compiler has records. */
    if (runs_on_gpu()) {
        check_across_teams(150, 100, 9000);
        check_across_teams(2100, 5, 30000);
    }
    return device_verdict();
}
