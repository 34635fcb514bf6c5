/* libomp knows a thread by its thread-local state, so the only way to start a new initial thread is
 * to use another thread. Each launching thread gets a companion for that when it first needs one.
 */
#ifndef FERRY_PLUGINS_HOST_COMPANION_H
#define FERRY_PLUGINS_HOST_COMPANION_H

#include "common/support.h"

typedef void companion_job(const struct ferry_launch *launch);

/* Returns when the job has. */
enum ferry_status companion_run(companion_job *job, const struct ferry_launch *launch);

#endif
