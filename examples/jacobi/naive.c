/* Maps its arrays on every step. docs/profiling-walkthrough.md turns it into fixed.c.
 *
 *     ferry-cc -O2 -g naive.c -lm -o naive && ferry profile --waste ./naive */
#include "problem.h"

static void solve(int n, double *u, double *next, const double *source)
{
    for (int step = 0; step < STEPS; step++) {
#pragma omp target teams loop map(to : u[0 : n], source[0 : n]) map(from : next[0 : n])
        for (int i = 0; i < n; i++)
            next[i] = relaxed(u, source, i);

#pragma omp target teams loop map(to : next[0 : n]) map(from : u[0 : n])
        for (int i = 0; i < n; i++)
            u[i] = next[i];
    }
}
