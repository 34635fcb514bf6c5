/* A shadow stands for one job in libomp's own graph of dependences, so that host tasks can follow
 * the job. It is a detached task, whose event a sentinel fulfils when the job has ended. */
#ifndef FERRY_TASKS_SHADOWS_H
#define FERRY_TASKS_SHADOWS_H

#include "tasks/places.h"

/* Before the scope's owner gives libomp a task with these dependences: tells it of the jobs that
 * concern those. */
void shadows_announce(struct scope *scope, int32_t thread, struct dependences dependences);

/* For one of a scope's `due_shadows`, on a thread of its team. */
void shadows_fulfil(omp_event_handle_t event);

#endif
