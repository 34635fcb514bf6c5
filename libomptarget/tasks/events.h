/* What the scheduler tells a tool that watches tasks. See support/observers.h. */
#ifndef FERRY_TASKS_EVENTS_H
#define FERRY_TASKS_EVENTS_H

#include "support/observers.h"
#include "tasks/places.h"

enum task_watch {
    TASKS_UNWATCHED,
    TASKS_WATCHED,         /* through Ferry, so the events below are wanted */
    TASKS_WATCHED_DIRECTLY /* by a tool that only libomp can tell of tasks */
};

enum task_watch events_task_watch(void);

/* Before the job is submitted, on the thread that created it. */
EVENT void event_job_created(struct job *job, struct dependences dependences,
                             const void *return_address);

/* The next task that this thread gives libomp is a sentinel or a shadow, which the program does not
 * know of. Or, if `job` is not NULL, it is the task in which that job runs. */
EVENT void event_own_task_follows(const struct job *job);

#endif
