/* Each function is one way to waste time, or to seem to. The argument chooses it. A comment that
 * begins "finds" lists what `ferry profile --waste` must say about the next line. */
#include <omp.h>
#include <stdio.h>
#include <string.h>

enum { N = 1000, STEPS = 10 };
static double a[N], b[N];

static void resent(void)
{
#pragma omp target data map(tofrom : a) map(alloc : b)
    for (int step = 0; step < STEPS; step++) {
        /* finds b: sent again unchanged, 9; target update to(b) if(changed) */
#pragma omp target update to(b)
#pragma omp target
        a[0] += b[1];
    }
}

static void fetched_again(void)
{
#pragma omp target data map(to : a)
    {
#pragma omp target
        a[0]++;
        for (int step = 0; step < STEPS; step++) {
            /* finds a: sent again unchanged, 9; target update from(a) if(changed) */
#pragma omp target update from(a)
        }
    }
}

static void bounced(void)
{
#pragma omp target data map(to : a)
    for (int step = 0; step < STEPS; step++) {
        /* finds a: round trip, 9; target update to(a) if(changed)
         * finds a: sent again unchanged, 1; target update to(a) if(changed) */
#pragma omp target map(always, to : a)
        a[0]++;
#pragma omp target update from(a)
    }
}

static void only_read(void)
{
    /* finds b: round trip, 1; map(to: b) */
#pragma omp target map(tofrom : a, b)
    a[0] += b[1];
}

static void scratch(void)
{
#pragma omp target data map(tofrom : a)
    for (int step = 0; step < STEPS; step++) {
        /* finds b: allocated again, 9; target data map(alloc: b) */
#pragma omp target map(alloc : b)
        a[0] += b[0] = 1;
    }
}

static void changed_on_host(void)
{
    for (int step = 0; step < STEPS; step++) {
        b[0] = step;
        /* finds b: allocated again, 9; target data map(to: b) */
#pragma omp target map(to : b)
        b[1] = b[0];
    }
}

static void copied_on_host(void)
{
    for (int step = 0; step < STEPS; step++) {
        /* finds a: round trip, 9; target data map(to: a)
         * finds a: allocated again, 9; target data map(to: a)
         * finds b: allocated again, 9; target data map(from: b) */
#pragma omp target map(to : a) map(from : b)
        for (int i = 0; i < N; i++)
            b[i] = a[i] + 1;
        memcpy(a, b, sizeof a);
    }
}

static void overwritten(void)
{
    /* finds b: sent but never used, 1; map(alloc: b) */
#pragma omp target data map(to : b)
    {
        b[0] = 7;
#pragma omp target update to(b)
#pragma omp target map(tofrom : a)
        a[0] = b[0];
        b[0] = 8;
        /* finds b[0:100]: sent but never used, 1; target update to(b[0:100]) */
#pragma omp target update to(b[0 : 100])
    }
}

static void left(void)
{
    /* finds a[0:500]: left at exit, 1; target exit data map(delete: a[0:500]) */
#pragma omp target enter data map(alloc : a[0 : 500])
}

static void private_array(void)
{
    for (int step = 0; step < STEPS; step++) {
        /* finds b: sent again unchanged, 9; target data map(to: b) */
#pragma omp target firstprivate(b)
        b[0]++;
    }
}

static void routines(void)
{
    for (int step = 0; step < STEPS; step++)
        /* finds 8000: allocated again, 9; omp_target_alloc once */
        omp_target_free(omp_target_alloc(sizeof a, 0), 0);
    /* finds 4000: left at exit, 1; omp_target_free */
    void *kept = omp_target_alloc(sizeof a / 2, 0);
    for (int step = 0; step < STEPS; step++)
        /* finds 4000: sent again unchanged, 9; only when the data has changed */
        omp_target_memcpy(kept, a, sizeof a / 2, 0, 0, 0, omp_get_initial_device());
}

/* The rest must have no findings. */

static void reductions_and_a_quiet_halo(void)
{
#pragma omp target data map(to : a)
    for (int step = 0; step < STEPS; step++) {
        double sum = 0;
#pragma omp target teams loop reduction(+ : sum)
        for (int i = 0; i < N; i++)
            sum += a[i];
        a[0] = step < 3 ? 0 : sum;
#pragma omp target update to(a[0 : 100])
    }
}

static void chunks_and_two_devices(void)
{
    for (int first = 0; first < N; first += 100)
        for (int device = 0; device < 2; device++) {
#pragma omp target device(device) map(to : b[first : 100]) map(tofrom : a[first : 100])
            a[first] += b[first];
        }
}

/* On the CPU device, memcpy can stand in for a library such as cuBLAS. */
static void library(void)
{
#pragma omp target data map(to : a)
    {
        double *lent = a;
#pragma omp target data use_device_ptr(lent)
        memcpy(b, lent, sizeof b);
    }
}

static void copy_between_devices(void)
{
#pragma omp target data map(to : a)
    {
        void *there = omp_target_alloc(sizeof a, 1);
        omp_target_memcpy(there, omp_get_mapped_ptr(a, 0), sizeof a, 0, 0, 1, 0);
        omp_target_memset(there, 0, sizeof a, 1);
        omp_target_free(there, 1);
    }
}

static void tasks(void)
{
    static double parts[8][N];
    for (int part = 0; part < 8; part++) {
#pragma omp target enter data map(to : parts[part]) nowait depend(out : parts[part])
        for (int step = 0; step < STEPS; step++) {
#pragma omp target map(parts[part]) nowait depend(inout : parts[part])
            parts[part][0]++;
        }
#pragma omp target exit data map(from : parts[part]) nowait depend(in : parts[part])
    }
#pragma omp taskwait
}

int main(int argc, char **argv)
{
#define CASE(name)  \
    {               \
        #name, name \
    }
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {CASE(resent),
                 CASE(fetched_again),
                 CASE(bounced),
                 CASE(only_read),
                 CASE(scratch),
                 CASE(changed_on_host),
                 CASE(copied_on_host),
                 CASE(overwritten),
                 CASE(left),
                 CASE(private_array),
                 CASE(routines),
                 CASE(reductions_and_a_quiet_halo),
                 CASE(chunks_and_two_devices),
                 CASE(library),
                 CASE(copy_between_devices),
                 CASE(tasks)};
    for (int i = 0; i < N; i++) {
        a[i] = i;
        b[i] = -i - 1;
    }
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        if (argc == 2 && strcmp(argv[1], cases[i].name) == 0) {
            cases[i].run();
            return 0;
        }
    fputs("no such case\n", stderr);
    return 2;
}
