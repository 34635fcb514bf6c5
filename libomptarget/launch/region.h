/* Running a target region: map, launch, wait, unmap. */
#ifndef FERRY_LAUNCH_REGION_H
#define FERRY_LAUNCH_REGION_H

#include "launch/grid.h"
#include "launch/lane.h"

struct region_request {
    struct grid_request grid;
    enum calling_convention convention;
    bool deferred; /* the caller will poll for the kernel's end */
};

/* Sets lane->kernel. Fails as kernel_find does. */
MUST_CHECK enum ferry_status region_find_kernel(struct lane *lane, const void *region);

/* The lane's construct is decoded. A deferred region answers FERRY_PENDING once it is launched. */
MUST_CHECK enum ferry_status region_run(struct lane *lane, const struct region_request *request);

/* Ends a deferred region if its kernel has completed; otherwise FERRY_PENDING. */
MUST_CHECK enum ferry_status region_poll(struct lane *lane);

#endif
