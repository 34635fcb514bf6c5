/* Deferred regions really overlap: each spins until all have started, which would deadlock if any
 * had to wait for another. There are more of them than libomp has helper threads. */
#include <omp.h>
#include <stdio.h>

enum { REGIONS = 24 };

int main(void)
{
    int started = 0, seen[REGIONS] = {0};
#pragma omp target data map(tofrom : started)
    {
        for (int i = 0; i < REGIONS; i++) {
#pragma omp target nowait map(alloc : started) map(from : seen[i : 1]) thread_limit(1)
            {
                int count;
#pragma omp atomic capture
                count = ++started;
                while (count < REGIONS) {
#pragma omp atomic read
                    count = started;
                }
                seen[i] = omp_is_initial_device() ? -1 : count;
            }
        }
#pragma omp taskwait
    }
    int failures = started != REGIONS;
    for (int i = 0; i < REGIONS; i++)
        failures += seen[i] != REGIONS;
    if (failures)
        fprintf(stderr, "%d of %d regions started; %d checks failed\n", started, REGIONS, failures);
    return failures != 0;
}
