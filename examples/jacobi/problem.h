/* Poisson's equation on a square, for naive.c and fixed.c to solve by Jacobi's method. */
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

#ifndef SIDE
#define SIDE 1024
#endif
#ifndef STEPS
#define STEPS 200
#endif
#define CELLS (SIDE * SIDE)

/* Leaves the result in `u`. */
static void solve(int n, double *u, double *next, const double *source);

#pragma omp begin declare target
static double relaxed(const double *u, const double *source, int i)
{
    int x = i % SIDE;
    int y = i / SIDE;
    if (x == 0 || y == 0 || x == SIDE - 1 || y == SIDE - 1)
        return 0;
    return (u[i - 1] + u[i + 1] + u[i - SIDE] + u[i + SIDE] + source[i]) / 4;
}
#pragma omp end declare target

int main(void)
{
    static double u[CELLS], next[CELLS], source[CELLS];
    double angle = acos(-1) / (SIDE - 1);
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++)
            source[y * SIDE + x] = sin(angle * x) * sin(angle * y);

    double started = omp_get_wtime();
    solve(CELLS, u, next, source);
    double seconds = omp_get_wtime() - started;

    /* A sine hill keeps its shape under the iteration, so each step's result is known. */
    double height = (1 - pow(cos(angle), STEPS)) / (4 * (1 - cos(angle)));
    int wrong = 0;
    for (int i = 0; i < CELLS; i++)
        wrong += !(fabs(u[i] - height * source[i]) < 1e-8 * height);
    printf("%d steps in %.3f s: %s\n", STEPS, seconds, wrong ? "WRONG" : "right");
    return wrong != 0;
}
