/* Planning and submitting a target region: its uploads, kernel and downloads, back to back. */
#ifndef FERRY_LAUNCH_REGION_H
#define FERRY_LAUNCH_REGION_H

#include "launch/grid.h"
#include "launch/lane.h"

struct region_request {
    struct grid_request grid;
    enum calling_convention convention;
};

/* Sets lane->kernel. Fails as kernel_find does. */
MUST_CHECK enum ferry_status region_find_kernel(struct lane *lane, const void *region);

/* The lane's construct is decoded. It has to be retired afterwards, whatever the result. */
MUST_CHECK enum ferry_status region_submit(struct lane *lane, const struct region_request *request);

#endif
