/* What the functions that an image imports say about its kernels. */
#include "kernel.h"

#include <string.h>

unsigned cpu_habits_of_import(const char *name)
{
    static const struct {
        const char *prefix;
        enum kernel_habit habit;
    } signs[] = {
        {"omp_get_thread_", HABIT_COUNTS_THREADS},
        {"omp_get_num_t", HABIT_COUNTS_THREADS},
        {"omp_get_team_", HABIT_COUNTS_THREADS},
        {"omp_get_max_threads", HABIT_COUNTS_THREADS},
        {"omp_set_num_threads", HABIT_COUNTS_THREADS},
        {"__kmpc_push_num_threads", HABIT_COUNTS_THREADS},
        {"__kmpc_dispatch_init", HABIT_BALANCES_LOAD},
        {"__kmpc_omp_task_alloc", HABIT_MAKES_TASKS},
        {"__kmpc_ordered", HABIT_ORDERS},
        {"__kmpc_fork_call", HABIT_FORKS},
    };
    for (size_t i = 0; i < sizeof signs / sizeof *signs; i++)
        if (strncmp(name, signs[i].prefix, strlen(signs[i].prefix)) == 0)
            return signs[i].habit;
    return 0;
}
