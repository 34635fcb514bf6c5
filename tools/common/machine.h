#ifndef FERRY_TOOLS_MACHINE_H
#define FERRY_TOOLS_MACHINE_H

#include <jansson.h>

/* The devices in the answer of `ferry devices --json [PROGRAM]`, as one array. It runs in its own
 * process, so that no GPU driver is started in one that is about to become another program. */
json_t *machine_devices(const char *program);

/* Whether such a device is a GPU. */
int machine_is_gpu(const json_t *device);

#endif
