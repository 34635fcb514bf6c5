/* How many teams and threads a GPU kernel gets. */
#ifndef FERRY_LAUNCH_GRID_H
#define FERRY_LAUNCH_GRID_H

#include "registry/kernel.h"

/* What the program asked for. 0 leaves the choice to the runtime. */
struct grid_request {
    uint32_t teams[3];
    uint32_t threads[3];
    uint32_t dynamic_shared_bytes;
    uint64_t trip_count;
};

MUST_CHECK enum ferry_status grid_choose(const struct kernel *kernel,
                                         const struct ferry_device_info *device,
                                         const struct grid_request *request,
                                         struct ferry_launch *launch);

#endif
