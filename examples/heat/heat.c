/* Heat spreading through a square plate whose edges are held at zero.
 *
 *     ferry-cc -O2 heat.c -lm -o heat && ./heat [POINTS_PER_SIDE [STEPS]]
 *
 * The plate starts as a sine hill, which keeps its shape as it cools, so the result can be checked
 * against the exact solution. Both grids stay on the device for the whole run. */
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

/* Time step over squared spacing. The explicit scheme is stable up to 1/4. */
#define RATE 0.2

static void step(int n, const double *now, double *next)
{
#pragma omp target teams distribute parallel for collapse(2)
    for (int y = 1; y < n - 1; y++)
        for (int x = 1; x < n - 1; x++) {
            int i = y * n + x;
            double neighbours = now[i - 1] + now[i + 1] + now[i - n] + now[i + n];
            next[i] = now[i] + RATE * (neighbours - 4 * now[i]);
        }
}

static double hottest(int n, const double *plate)
{
    double peak = 0;
#pragma omp target teams distribute parallel for reduction(max : peak)
    for (int i = 0; i < n * n; i++)
        peak = plate[i] > peak ? plate[i] : peak;
    return peak;
}

/* Leaves the result in `plate`. */
static void solve(int n, int steps, double *plate, double *spare)
{
#pragma omp target data map(tofrom : plate[0 : n * n]) map(to : spare[0 : n * n])
    {
        double *grid[2] = {plate, spare};
        int report_every = (steps + 4) / 5;
        for (int done = 1; done <= steps; done++) {
            step(n, grid[(done - 1) % 2], grid[done % 2]);
            if (done % report_every == 0)
                printf("step %6d: hottest point %.6f\n", done, hottest(n, grid[done % 2]));
        }
        if (steps % 2) {
#pragma omp target teams distribute parallel for
            for (int i = 0; i < n * n; i++)
                plate[i] = spare[i];
        }
    }
}

static double exact(int n, int i, int steps)
{
    double angle = acos(-1) / (n - 1);
    int x = i % n;
    int y = i / n;
    return exp(-2 * angle * angle * RATE * steps) * sin(angle * x) * sin(angle * y);
}

static int argument(int argc, char **argv, int index, int fallback, int fewest, int most)
{
    if (index >= argc)
        return fallback;
    char *end;
    long value = strtol(argv[index], &end, 10);
    if (*end || value < fewest || value > most) {
        fprintf(stderr, "heat: '%s' is not a number from %d to %d\n", argv[index], fewest, most);
        exit(2);
    }
    return (int)value;
}

static void say_where_regions_run(void)
{
    int on_host = 1;
#pragma omp target map(from : on_host)
    on_host = omp_is_initial_device();
    if (on_host)
        puts("Running on the host: no device can run this program.");
    else
        printf("Running on device %d of %d.\n", omp_get_default_device(), omp_get_num_devices());
}

int main(int argc, char **argv)
{
    int n = argument(argc, argv, 1, 257, 5, 40000);
    int steps = argument(argc, argv, 2, 2000, 1, 1000000000);
    double *plate = calloc((size_t)n * n * 2, sizeof *plate);
    if (!plate) {
        perror("heat");
        return 1;
    }
    for (int i = 0; i < n * n; i++)
        plate[i] = exact(n, i, 0);

    say_where_regions_run();
    double started = omp_get_wtime();
    solve(n, steps, plate, plate + n * n);
    double seconds = omp_get_wtime() - started;

    double error = 0;
    for (int i = 0; i < n * n; i++) {
        double off = fabs(plate[i] - exact(n, i, steps));
        error = off <= error ? error : off;
    }
    free(plate);

    /* The scheme is accurate to second order in the spacing. */
    int right = error < 1 / ((double)(n - 1) * (n - 1));
    printf("%d x %d points, %d steps in %.3f s; largest error %.1e: %s\n", n, n, steps, seconds,
           error, right ? "right" : "WRONG");
    return !right;
}
