/* The threads that run jobs while the program's own are busy. One of them is on standby: it watches
 * all scopes, polls their chains, and takes a job that nobody else is about to. The rest are
 * running jobs, or asleep. */
#ifndef FERRY_TASKS_RUNNERS_H
#define FERRY_TASKS_RUNNERS_H

/* Makes sure that a runner is on standby. For whoever leaves a ready job or a chain behind. */
void runners_call(void);

/* Ends the runners, unless they have work. libomp can clean up, or restart after a hard pause, only
 * when the threads that it knows have ended. */
void runners_dismiss(void);

#endif
