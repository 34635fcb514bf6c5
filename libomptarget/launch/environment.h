/* The core's side of the records in devicertl/environment.h. For devices with a grid. */
#ifndef FERRY_LAUNCH_ENVIRONMENT_H
#define FERRY_LAUNCH_ENVIRONMENT_H

#include "registry/kernel.h"

/* A queue's launch environment, followed by its reduction buffer. */
struct reduction_space {
    struct device_buffer buffer;
    bool is_reusable; /* the environment on the device is right for Ferry's device runtime */
    struct launch_environment upload;
};

MUST_CHECK enum ferry_status environment_write_device(struct module *module, struct queue *queue);
MUST_CHECK enum ferry_status environment_read_kernel(struct kernel *kernel, struct queue *queue);

/* Gives the kernel's launch-environment argument, submitting an upload if one is needed. */
MUST_CHECK enum ferry_status environment_prepare_launch(struct reduction_space *space,
                                                        struct queue *queue,
                                                        const struct kernel *kernel, uint64_t teams,
                                                        uint64_t *argument);

#endif
