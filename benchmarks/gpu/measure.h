/* The harness of the OpenMP workloads and of their hand-written floors. */
#ifndef FERRY_BENCHMARKS_GPU_MEASURE_H
#define FERRY_BENCHMARKS_GPU_MEASURE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

/* What a workload and its floor must agree on. */
struct sizes {
    size_t stream_elements; /* of each array in triad and dot */
    size_t transfer_bytes;
    size_t records; /* in a deep copy, and rows in a strided one */
};

struct workload {
    const char *name;
    void (*run)(const struct sizes *sizes); /* calls `measure` once, then checks its results */
};

/* Repeats `step` and keeps the median time of one. Returns how often it ran. */
long measure(void (*step)(void *context), void *context);

/* Ends the program with a failure unless `right`. */
static inline void require(bool right, const char *what)
{
    if (right)
        return;
    fprintf(stderr, "wrong: %s\n", what);
    exit(1);
}

/* `count` doubles of this value, in ordinary pageable memory. */
double *doubles_of(size_t count, double value);
bool all_equal(const double *values, size_t count, double expected);

/* Runs `PROGRAM [--small] NAME...`, printing each name and its nanoseconds. With --small the sizes
 * suit a simulator. */
int workloads_main(int argc, char **argv, const struct workload *workloads, size_t count);

#endif
