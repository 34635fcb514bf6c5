/* Copies and fills of boxes of rows. */
#ifndef SIM_COPY_H
#define SIM_COPY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct sim_copy_end {
    uintptr_t address;
    size_t pitch[2]; /* of rows and planes */
    bool pageable;   /* in no region */
};

struct sim_copy {
    struct sim_copy_end to;
    struct sim_copy_end from; /* unused by a fill */
    size_t row_bytes;
    size_t count[2];
};

struct sim_copy sim_copy_linear(uintptr_t to, uintptr_t from, size_t bytes);
bool sim_copy_is_empty(const struct sim_copy *copy);
size_t sim_copy_extent(const struct sim_copy *copy, const struct sim_copy_end *end);
/* Sets end->pageable. Returns NULL if the end is all memory, and otherwise what is wrong. */
const char *sim_copy_end_problem(const struct sim_copy *copy, struct sim_copy_end *end);
/* Overlapping ends are a violation. */
void sim_copy_check_overlap(const char *function, const struct sim_copy *copy);

/* Memory that has gone away since the checks is a violation. */
void sim_copy_run(const struct sim_copy *copy);
void sim_fill_run(const struct sim_copy *fill, uint32_t pattern, size_t pattern_bytes);

#endif
