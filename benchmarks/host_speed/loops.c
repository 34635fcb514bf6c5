/* Prints the best time of a loop on the CPU device, and of the same loop as a host parallel for. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    long n = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    double *a = calloc(2 * n + 1, sizeof *a), *b = a + n, best[2] = {1e9, 1e9};
    if (!a)
        return 1;
    for (long i = 0; i < n; i++)
        b[i] = 2;
#pragma omp target enter data map(to : a[0 : 2 * n])
    for (int round = 0; round < 200; round++) {
        int on_host = round / 20 % 2;
        double start = omp_get_wtime();
        if (on_host) {
#pragma omp parallel for
            for (long i = 0; i < n; i++)
                a[i] += 3 * b[i];
        } else {
#pragma omp target teams distribute parallel for
            for (long i = 0; i < n; i++)
                a[i] += 3 * b[i];
        }
        double seconds = omp_get_wtime() - start;
        best[on_host] = seconds < best[on_host] ? seconds : best[on_host];
    }
    int is_right = a[0] == 600;
#pragma omp target exit data map(from : a[0 : 2 * n])
    is_right &= a[0] == 600;
    printf("%.1f %.1f\n", best[0] * 1e6, best[1] * 1e6);
    free(a);
    return !is_right;
}
