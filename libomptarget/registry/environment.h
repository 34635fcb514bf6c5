/* The records of devicertl/environment.h that are written or read once, when an image is loaded or
 * a kernel is found. For devices with a grid. */
#ifndef FERRY_REGISTRY_ENVIRONMENT_H
#define FERRY_REGISTRY_ENVIRONMENT_H

#include "registry/kernel.h"

MUST_CHECK enum ferry_status environment_write_device(struct module *module, struct queue *queue);
/* Fills in the kernel's configuration, and the size of grid that suits it. */
MUST_CHECK enum ferry_status environment_read_kernel(struct kernel *kernel, struct queue *queue);

#endif
