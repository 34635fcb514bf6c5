/* Jobs whose work is on a device. Dependent ones share a lane, so the device orders them and the
 * host need not wait in between. Nobody asks whether they are complete until that matters. */
#ifndef FERRY_TASKS_CHAINS_H
#define FERRY_TASKS_CHAINS_H

#include "tasks/state.h"

/* Defined by abi/. Reports the recorded failure of the work in a lane's backlog. */
COLD __attribute__((noreturn)) void die_in_backlog(const struct lane *lane);

/* Polls one chain, and ends its jobs that are complete. A chain is polled if something waits for it
 * in particular, or if it has had no new work for `quiet_ns`. True if a job ended. */
bool chains_poll(struct scope *scope, uint64_t quiet_ns);

/* Returns when the job has ended. It makes no difference which thread calls it. */
void chains_await(struct scope *scope, struct job_reference job);

/* The next two are for the thread that runs `job`. */

/* Returns when its predecessors have ended. */
void chains_await_predecessors(struct job *job);

/* A lane on `device` whose next work will follow the job's predecessors. It may be that of a chain,
 * which the job then holds. *lane is NULL, with nothing changed, if the job has to wait instead. */
MUST_CHECK enum ferry_status chains_follow(struct job *job, struct device *device,
                                           struct lane **lane);

/* The next two need the scope's lock. */

/* For a job whose function has returned, and has left its work last in the lane's backlog. */
void chains_append(struct job *job, struct lane *lane);

/* For a job that holds a chain, but has retired all that was in it. */
void chains_dissolve(struct job *job);

#endif
