/* Running a job's function, and what the construct in it can ask of the job. */
#ifndef FERRY_TASKS_RUN_H
#define FERRY_TASKS_RUN_H

#include "tasks/state.h"

/* A flag of Ferry's own, for a task whose function is Ferry's and calls nothing of libomp's. */
enum { TASK_IS_ROUTINE = 1 << 30 };

/* A job while its function runs. */
struct run {
    struct job *job;
    struct run *outer;
    const void *context; /* stands for the task of libomp's that it runs in */
    struct predecessors predecessors;
    struct lane *lane;
    bool went_to_gpu;
    bool is_on_device;
};

/* Runs ready jobs until there are none, or until `goes_on` says no. False if there was none. */
bool run_ready_jobs(struct scope *scope, bool (*goes_on)(const struct scope *scope));

/* Calls a job's function and destructors, in a task that libomp has started for it. */
void run_function(struct job *job, int32_t thread);

bool run_is_in_progress(void);

/* The run whose own construct or routine is calling, or NULL. */
struct run *run_current(void);

/* For work that will not be queued behind the predecessors. */
void run_await_predecessors(struct run *run);

/* lane_acquire for a job. The lane's construct has `predecessors` if they are still in flight. */
MUST_CHECK enum ferry_status run_acquire_lane(struct run *run, struct device *device,
                                              struct lane **lane);

/* Whether the work just submitted to that lane may stay in flight when the function returns. If so,
 * it must be added to the backlog. Otherwise it and its predecessors must be waited for. The lane
 * is released for the caller either way. */
bool run_leave_in_flight(struct run *run, bool is_kernel);

#endif
