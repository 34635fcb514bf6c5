/* Tasks as the compiler lays them out, and how a taskloop is cut into them. */
#ifndef FERRY_DEVICERTL_COMMON_TASK_LAYOUT_H
#define FERRY_DEVICERTL_COMMON_TASK_LAYOUT_H

#include "common/calls.h"
#include "common/split.h"

enum task_flag { TASK_FINAL = 1 << 1, TASK_HAS_DESTRUCTORS = 1 << 3 };
enum taskloop_clause { TASKLOOP_ANY, TASKLOOP_GRAINSIZE, TASKLOOP_NUM_TASKS };

/* The compiler's layout. Private variables follow it. */
struct task {
    void *shared_variables;
    int32_t (*run)(int32_t thread, struct task *);
    int32_t part;
    int32_t (*destroy)(int32_t thread, struct task *);
};

typedef void task_copier(struct task *to, const struct task *from, int32_t is_last);

/* `field` is part of `pattern`, and the result is the same part of its copy. */
static inline void *field_of_copy(struct task *copy, const struct task *pattern, const void *field)
{
    return (char *)copy + ((const char *)field - (const char *)pattern);
}

static inline struct share taskloop_share(uint64_t count, int32_t clause, uint64_t value,
                                          bool strict, uint64_t index)
{
    if (clause == TASKLOOP_GRAINSIZE && strict)
        return split_chunk(count, value, index);
    uint64_t tasks = clause == TASKLOOP_GRAINSIZE ? count / value : value;
    if (clause == TASKLOOP_ANY || tasks == 0)
        tasks = 1;
    return split_evenly(count, (uint32_t)split_min(tasks, INT32_MAX), (uint32_t)index);
}

/* Clang normalises the loop, but flang passes its own bounds and step. */
static inline uint64_t taskloop_count(const uint64_t *lower, const uint64_t *upper, int64_t step)
{
    uint64_t low = step > 0 ? *lower : *upper, high = step > 0 ? *upper : *lower;
    if ((int64_t)high < (int64_t)low)
        return 0;
    return (high - low) / (step > 0 ? (uint64_t)step : -(uint64_t)step) + 1;
}

/* `lower` and `upper` are the pattern's bounds. Its shared variables are within its `bytes`. */
static inline void taskloop_copy(struct task *task, const struct task *pattern, size_t bytes,
                                 const uint64_t *lower, const uint64_t *upper, int64_t step,
                                 struct share share)
{
    __builtin_memcpy(task, pattern, bytes);
    task->shared_variables = field_of_copy(task, pattern, pattern->shared_variables);
    *(uint64_t *)field_of_copy(task, pattern, lower) = *lower + share.first * (uint64_t)step;
    *(uint64_t *)field_of_copy(task, pattern, upper) = *lower + (share.end - 1) * (uint64_t)step;
}

#endif
