/* A region that only has a pointer into a mapping, or to its end, neither keeps the mapping present
 * nor loses the memory under it. */
#include "check.h"
#include <unistd.h>

enum { N = 1000 };
static int a[N];

/* Says that it has started, and waits to be told to go on. */
static int work(int *p, int n, int *other, int started, int resumed)
{
    int seen = 0;
#pragma omp target map(tofrom : p[0 : n]) map(from : seen)
    {
        char token = 0;
        for (int i = 0; i < n; i++)
            p[i]++;
        seen =
            write(started, &token, 1) == 1 && read(resumed, &token, 1) == 1 && other ? *other : 0;
    }
    return seen;
}

static void overlap(int offset, int round)
{
    int first[2], second[2], ended[2];
    CHECK(!pipe(first) && !pipe(second) && !pipe(ended));
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 0) {
        work(a, N, NULL, first[1], second[0]);
        CHECK(a[0] == round && a[N - 1] == round && !is_present(a));
        static int next[N]; /* would get the same block, were that free */
#pragma omp target map(next)
        next[0] = -1;
        CHECK_EQUAL(write(ended[1], "", 1), 1);
    } else {
        char token;
        CHECK_EQUAL(read(first[0], &token, 1), 1);
        CHECK_EQUAL(work(a + offset, 0, a, second[1], ended[0]), round);
    }
}

/* The kernel reads host memory that is not mapped, through what is also an end pointer. */
static void a_pointer_after_a_result_reaches_both_sides(void)
{
    int cells[2] = {20, 22};
    int *between = &cells[1];
#pragma omp target map(tofrom : cells[0 : 1])
    between[-1] += between[0];
    CHECK(cells[0] == 42 && cells[1] == 22);
}

int main(void)
{
    a_pointer_after_a_result_reaches_both_sides();
    overlap(0, 1);
    overlap(N / 2, 2);
    overlap(N, 3);
}
