/* Measures what `ferry profile` costs; no test runs it. Compare `./overhead`, `ferry profile
 * ./overhead` and `ferry profile --waste ./overhead`. The best of many short batches is little
 * affected by other load on the machine. */
#include <omp.h>
#include <stdio.h>

enum { BATCHES = 1000, BATCH_REGIONS = 1000, WORDS = 128, LARGE_WORDS = 32 << 20 };

static double small[WORDS];
static double large[LARGE_WORDS];

static void empty_region(void)
{
#pragma omp target
    {
    }
}

static void mapping_region(void)
{
#pragma omp target map(tofrom : small)
    small[0]++;
}

static void large_upload(void)
{
#pragma omp target update to(large)
}

static void measure(const char *name, void (*construct)(void), int batches, int repeats)
{
    double best = 1e9;
    for (int batch = 0; batch < batches; batch++) {
        double started = omp_get_wtime();
        for (int i = 0; i < repeats; i++)
            construct();
        double seconds = omp_get_wtime() - started;
        best = seconds < best ? seconds : best;
    }
    printf("%-28s %10.3f us\n", name, best / repeats * 1e6);
}

int main(void)
{
    measure("empty region", empty_region, BATCHES, BATCH_REGIONS);
    measure("region, 1 KiB both ways", mapping_region, BATCHES, BATCH_REGIONS);
    for (int i = 0; i < LARGE_WORDS; i++)
        large[i] = i;
#pragma omp target data map(alloc : large)
    measure("upload of 256 MiB", large_upload, 10, 1);
    return 0;
}
