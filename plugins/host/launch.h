#ifndef FERRY_PLUGINS_HOST_LAUNCH_H
#define FERRY_PLUGINS_HOST_LAUNCH_H

#include "common/support.h"

/* Runs the kernel to its end, as a new initial thread. */
enum ferry_status launch_kernel(struct ferry_queue *queue, const struct ferry_launch *launch);

#endif
