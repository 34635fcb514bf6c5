/* Makes libomp wait for jobs, which it does not know of. A *sentinel* is a task of libomp's that
 * stands for a batch of jobs. libomp polls it until they have all ended, so every taskwait,
 * taskgroup and barrier that would wait for them waits for it.
 *
 * Only a scope's owner calls these, but for bridge_poll. */
#ifndef FERRY_TASKS_BRIDGE_H
#define FERRY_TASKS_BRIDGE_H

#include "tasks/places.h"

/* A sentinel's handle is its batch plus this, which tells it from a lane. */
enum { SENTINEL_TAG = 1 };

/* For a thread that has a scope. Its jobs are then finished before it ends or exits. */
void bridge_watch_thread_end(void);

/* Hands the job to the scheduler. */
void bridge_submit(struct job *job, int32_t thread, struct dependences dependences);

/* Returns when the jobs that a task with these dependences would follow have ended. */
void bridge_await(struct scope *scope, struct dependences dependences);

/* Waits for a moment, or helps. True if the batch is over, and freed. */
bool bridge_poll(struct batch *batch);

#endif
