/* Measures what `ferry profile` costs; no test runs it. Compare `./overhead`, `ferry profile
 * ./overhead` and `ferry profile --waste ./overhead`. The best of many short batches is little
 * affected by other load on the machine. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BATCHES = 1000, BATCH_REGIONS = 1000, WORDS = 128, SLICES = 256, SLICE_BYTES = 2 << 20 };

static double small[WORDS];
/* Taken in turn, so that none is still in a cache. */
static char slices[SLICES][SLICE_BYTES];
static int turn;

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

static void read_slice(void)
{
    if (memchr(slices[++turn % SLICES], 0, SLICE_BYTES))
        abort();
}

static void upload_slice(void)
{
    turn++;
#pragma omp target update to(slices[turn % SLICES])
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
    memset(slices, 1, sizeof slices);
    measure("memchr over 2 MiB", read_slice, BATCHES, 1);
#pragma omp target data map(alloc : slices)
    measure("upload of 2 MiB", upload_slice, BATCHES, 1);
    return 0;
}
