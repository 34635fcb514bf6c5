/* Everything that one construct or routine needs to itself on one device: a queue, scratch space
 * and caches. Each thread keeps one lane per device, so that getting it takes no lock. A deferred
 * region takes its lane along, and a nested one gets another. */
#ifndef FERRY_LAUNCH_LANE_H
#define FERRY_LAUNCH_LANE_H

#include "launch/environment.h"
#include "mapping/construct.h"

struct lane {
    struct construct construct;
    struct memo kernels; /* a region's id -> struct kernel, as of the registry epoch in `version` */
    const struct kernel *kernel; /* of the region in progress */
    VECTOR(uint64_t) arguments;
    struct reduction_space reduction;
    struct queue queue;
    struct lane *next_idle;
};

/* Opens and activates the device, and loads its variables. The caller must hold no lock. */
MUST_CHECK enum ferry_status lane_acquire(struct device *device, struct lane **lane);

/* Its queue must be finished. Any thread may release it. */
void lane_release(struct lane *lane);

/* Frees the calling thread's lane and those that no thread has. */
void lanes_trim(struct device *device);

#endif
