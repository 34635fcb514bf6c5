/* Diffusion on a torus that MPI ranks share by rows. Each rank keeps its rows on its device, and
 * only the two at its edges pass through the host.
 *
 *     ferry-cc -O2 -g halo.c $(pkg-config --cflags --libs mpi-c) -lm -o halo
 *     mpirun -n 2 ferry profile --waste ferry run --gpu-per-rank ./halo
 *     ferry profile --merge --html halo.html */
#include <math.h>
#include <mpi.h>
#include <omp.h>
#include <stdio.h>

/* Rows 0 and ROWS + 1 are copies of the neighbours' edges. */
enum { ROWS = 256, WIDTH = 512, CELLS = (ROWS + 2) * WIDTH, STEPS = 100 };
enum { ABOVE = 0, FIRST = WIDTH, LAST = ROWS * WIDTH, BELOW = (ROWS + 1) * WIDTH };
#define RATE 0.2

static void pass_row(const double *row, int to, double *halo, int from)
{
    MPI_Sendrecv(row, WIDTH, MPI_DOUBLE, to, 0, halo, WIDTH, MPI_DOUBLE, from, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
}

static void step(double *now, double *next, int up, int down)
{
#pragma omp target update from(now[FIRST : WIDTH])
#pragma omp target update from(now[LAST : WIDTH])
    pass_row(now + FIRST, up, now + BELOW, down);
    pass_row(now + LAST, down, now + ABOVE, up);
#pragma omp target update to(now[ABOVE : WIDTH])
#pragma omp target update to(now[BELOW : WIDTH])

#pragma omp target teams distribute parallel for
    for (int i = FIRST; i < BELOW; i++) {
        int row = i - i % WIDTH;
        double beside = now[row + (i + 1) % WIDTH] + now[row + (i - 1) % WIDTH];
        next[i] = now[i] + RATE * (beside + now[i - WIDTH] + now[i + WIDTH] - 4 * now[i]);
    }
}

/* A wave keeps its shape as it fades, so the result can be checked. */
static double wave(int i, int rank, int ranks, int steps)
{
    double across = 2 * acos(-1) / WIDTH;
    double down = 2 * acos(-1) / (ROWS * ranks);
    int y = rank * ROWS + i / WIDTH - 1;
    double fading = 1 + RATE * (2 * cos(across) + 2 * cos(down) - 4);
    return pow(fading, steps) * sin(across * (i % WIDTH) + down * y);
}

int main(int argc, char **argv)
{
    static double grid[CELLS], spare[CELLS];
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int up = (rank + ranks - 1) % ranks;
    int down = (rank + 1) % ranks;
    for (int i = FIRST; i < BELOW; i++)
        grid[i] = wave(i, rank, ranks, 0);

#pragma omp target data map(tofrom : grid) map(alloc : spare)
    for (int done = 0; done < STEPS; done += 2) {
        step(grid, spare, up, down);
        step(spare, grid, up, down);
    }

    int wrong = 0;
    for (int i = FIRST; i < BELOW; i++)
        wrong += !(fabs(grid[i] - wave(i, rank, ranks, STEPS)) < 1e-10);
    printf("rank %d of %d on device %d: %s\n", rank, ranks, omp_get_default_device(),
           wrong ? "WRONG" : "right");
    MPI_Finalize();
    return wrong != 0;
}
