/* Host memory that a device can copy from and to directly. Each function takes the device's lock.
 */
#ifndef FERRY_DEVICES_PINNING_H
#define FERRY_DEVICES_PINNING_H

#include "devices/device.h"

/* A range within one that is locked already shares it, until as many unlocks have followed. */
MUST_CHECK enum ferry_status pinning_lock(struct device *device, void *address, size_t bytes,
                                          void **view);
MUST_CHECK enum ferry_status pinning_unlock(struct device *device, void *address);

/* What the device calls a host range, or NULL unless all of it is pinned. */
char *pinning_view(struct device *device, char *address, size_t bytes);

#endif
