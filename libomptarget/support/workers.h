/* The one set of worker threads that CPU kernels and large copies share, whichever device or host
 * thread they come from. Workers start when first needed, spin for a while after each job, and
 * sleep.
 *
 * A job's leader is the thread that runs it. It hires workers one by one, in the same order each
 * time, so a member keeps its core's cache from one job to the next. There is no counter that they
 * share. */
#ifndef FERRY_SUPPORT_WORKERS_H
#define FERRY_SUPPORT_WORKERS_H

#include "support/basics.h"

/* See struct ferry_job. */
void workers_run(struct ferry_job *job);

#endif
