/* The frame of a benchmark program, which runs one workload at a time:
 *
 *   PROGRAM               lists the workloads
 *   PROGRAM NAME [SCALE]  prints nanoseconds per operation, and the peak memory in KiB
 *
 * Every workload checks its result and exits with 1 if it is wrong. SCALE multiplies the size of
 * the data, not the number of repeats. */
#ifndef FERRY_BENCHMARKS_HARNESS_H
#define FERRY_BENCHMARKS_HARNESS_H

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static double scale = 1;

static inline int scaled(int count)
{
    return count * scale < 2 ? 2 : (int)(count * scale);
}

static inline void require(int holds, const char *what)
{
    if (!holds) {
        fprintf(stderr, "wrong result: %s\n", what);
        exit(1);
    }
}

/* Memory for the life of the process, which is one workload. */
static inline void *allocate(size_t count, size_t bytes)
{
    static void *volatile latest;
    latest = malloc(count * bytes);
    require(latest != NULL, "host memory");
    return latest;
}

static inline double *ramp(size_t count)
{
    double *values = (double *)allocate(count, sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = (double)i;
    return values;
}

/* The same sequence in every run. */
static inline int random_below(int limit)
{
    static unsigned long long state = 1;
    state = state * 6364136223846793005ULL + 1442695040888963407ULL;
    return (int)((state >> 33) % (unsigned)limit);
}

static inline double **make_rows(int count, int shuffled)
{
    double **rows = (double **)allocate(count, sizeof *rows);
    for (int i = 0; i < count; i++) {
        int place = shuffled ? random_below(i + 1) : i;
        if (place < i)
            rows[i] = rows[place];
        rows[place] = ramp(8);
    }
    return rows;
}

/* Runs the next statement `repeats` times, and stores the seconds per run. */
#define TIMED(seconds, repeats)                                              \
    for (int pending = ((seconds) = omp_get_wtime(), 1); pending;            \
         pending = 0, (seconds) = (omp_get_wtime() - (seconds)) / (repeats)) \
        for (int repeat = 0; repeat < (repeats); repeat++)

struct workload {
    const char *name;
    double (*run)(void); /* gives seconds per operation */
};

#define WORKLOAD(function) {#function, function}

static inline long peak_memory_kib(void)
{
    char line[256];
    long peak = 0;
    FILE *status = fopen("/proc/self/status", "r");
    require(status != NULL, "/proc");
    while (!peak && fgets(line, sizeof line, status))
        if (strncmp(line, "VmHWM:", 6) == 0)
            peak = strtol(line + 6, NULL, 10);
    fclose(status);
    return peak;
}

static inline void require_device_with_own_memory(void)
{
    int on_host = 1, shared = 0;
#pragma omp target map(from : on_host) map(to : shared)
    on_host = omp_is_initial_device(), shared = 1;
    require(!on_host && !shared, "not on a device with its own memory");
}

static inline int run_workload(int argc, char **argv, const struct workload *workloads,
                               size_t count)
{
    if (argc > 2)
        scale = strtod(argv[2], NULL);
    for (size_t i = 0; i < count; i++) {
        if (argc < 2) {
            puts(workloads[i].name);
        } else if (strcmp(argv[1], workloads[i].name) == 0) {
            require_device_with_own_memory();
            double seconds = workloads[i].run();
            printf("%.1f %ld\n", seconds * 1e9, peak_memory_kib());
            return 0;
        }
    }
    if (argc > 1)
        fprintf(stderr, "no workload named %s\n", argv[1]);
    return argc > 1;
}

#define BENCHMARK_MAIN(...)                                                               \
    int main(int argc, char **argv)                                                       \
    {                                                                                     \
        static const struct workload workloads[] = {__VA_ARGS__};                         \
        return run_workload(argc, argv, workloads, sizeof workloads / sizeof *workloads); \
    }

#endif
