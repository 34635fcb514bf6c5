/* Whole copies and fills between any two places, for the memory routines. NULL stands for the host.
 * Each returns when the work is complete. */
#ifndef FERRY_LAUNCH_TRANSFER_H
#define FERRY_LAUNCH_TRANSFER_H

#include "devices/device.h"
#include "observe/call.h"
#include "support/box.h"

MUST_CHECK enum ferry_status transfer_box(struct device *to, struct device *from,
                                          const struct box *box, struct call call);
MUST_CHECK enum ferry_status transfer_fill(struct device *device, void *address, uint8_t value,
                                           size_t bytes, struct call call);

#endif
