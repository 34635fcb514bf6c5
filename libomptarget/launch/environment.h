/* The launch environment of devicertl/environment.h. For devices with a grid. */
#ifndef FERRY_LAUNCH_ENVIRONMENT_H
#define FERRY_LAUNCH_ENVIRONMENT_H

#include "mapping/construct.h"
#include "registry/kernel.h"

/* What a queue's kernels are given besides their arguments. */
struct launch_space {
    struct device_buffer buffer; /* the launch environment, followed by the reduction buffer */
    struct device_buffer parcel; /* pinned; empty until a launch needs it */
    bool is_reusable;            /* the environment on the device is right for Ferry's runtime */
    struct launch_environment upload;
};

/* Gives the kernel's launch-environment argument, submitting an upload if one is needed. */
MUST_CHECK enum ferry_status environment_prepare_launch(struct launch_space *space,
                                                        struct construct *construct,
                                                        const struct kernel *kernel, uint64_t teams,
                                                        bool has_parcel, uint64_t *argument);

#endif
