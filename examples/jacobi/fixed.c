/* naive.c after the advice of `ferry profile --waste`: the arrays stay on the device. */
#include "problem.h"

static void solve(int n, double *u, double *next, const double *source)
{
#pragma omp target data map(tofrom : u[0 : n]) map(to : source[0 : n]) map(alloc : next[0 : n])
    for (int step = 0; step < STEPS; step++) {
#pragma omp target teams loop
        for (int i = 0; i < n; i++)
            next[i] = relaxed(u, source, i);

#pragma omp target teams loop
        for (int i = 0; i < n; i++)
            u[i] = next[i];
    }
}
