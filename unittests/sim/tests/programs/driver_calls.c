/* How many driver calls a warm region makes. The program's arguments are the limits. */
#include "ferry_sim.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { ELEMENTS = (1 << 20) / sizeof(double), WARM_UPS = 3, ROUNDS = 3 };

static double a[ELEMENTS], b[ELEMENTS], c[ELEMENTS];

static int empty(void)
{
#pragma omp target
    {
    }
    return 1;
}

static int scalar(void)
{
    int value = 1;
#pragma omp target map(tofrom : value)
    value++;
    return value == 2;
}

static int arrays(void)
{
    a[ELEMENTS - 1]++;
#pragma omp target teams distribute parallel for map(to : a, b) map(from : c)
    for (int i = 0; i < ELEMENTS; i++)
        c[i] = a[i] + b[i];
    return c[ELEMENTS - 1] == a[ELEMENTS - 1];
}

static int reduction(void)
{
    double sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum)
    for (int i = 0; i < 2000; i++)
        sum += i;
    return sum == 1999000;
}

static int is_within(const char *name, int (*region)(void), uint64_t limit)
{
    int right = 1;
    for (int i = 0; i < WARM_UPS; i++)
        right &= region();
    /* The least of a few rounds, because a wait that is slow to end also checks for faults. */
    uint64_t calls = UINT64_MAX, allocations = 0;
    for (int i = 0; i < ROUNDS; i++) {
        ferry_sim_reset_calls();
        right &= region();
        calls = ferry_sim_calls("*") < calls ? ferry_sim_calls("*") : calls;
        allocations += ferry_sim_calls("*[Aa]lloc*") + ferry_sim_calls("*[Cc]reate*") +
                       ferry_sim_calls("*Register") + ferry_sim_calls("*_lock");
    }
    fprintf(stderr, "%s: %" PRIu64 " calls (limit %" PRIu64 "), %" PRIu64 " allocations%s\n", name,
            calls, limit, allocations, right ? "" : ", wrong result");
    ferry_sim_print_calls();
    return right && calls > 0 && calls <= limit && allocations == 0;
}

int main(int argc, char **argv)
{
    if (argc != 5) {
        fprintf(stderr, "usage: %s EMPTY SCALAR ARRAYS REDUCTION\n", argv[0]);
        return 2;
    }
    return !(is_within("empty", empty, strtoull(argv[1], NULL, 10)) &
             is_within("scalar", scalar, strtoull(argv[2], NULL, 10)) &
             is_within("arrays", arrays, strtoull(argv[3], NULL, 10)) &
             is_within("reduction", reduction, strtoull(argv[4], NULL, 10)));
}
