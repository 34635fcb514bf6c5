/* Maps half of an array and writes all of it. The guard plugin stops it at the first bad write. */
#include <stdio.h>

int main(void)
{
    static double values[2048];
    double *p = values;
#pragma omp target map(from : p[0 : 1024])
    for (int i = 0; i < 2048; i++)
        p[i] = i;
    puts("The overrun went unnoticed.");
    return 0;
}
