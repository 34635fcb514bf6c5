/* Whole copies and fills between any two places, for the memory routines. NULL stands for the host.
 */
#ifndef FERRY_LAUNCH_TRANSFER_H
#define FERRY_LAUNCH_TRANSFER_H

#include "launch/lane.h"
#include "support/box.h"
#include "support/observers.h"

/* These two return when the work is complete. */
MUST_CHECK enum ferry_status transfer_box(struct device *to, struct device *from,
                                          const struct box *box, struct call call);
MUST_CHECK enum ferry_status transfer_fill(struct device *device, void *address, uint8_t value,
                                           size_t bytes, struct call call);

/* These two only submit, to one lane. A copy's sides are the host or the lane's device. */
MUST_CHECK enum ferry_status transfer_submit_box(struct lane *lane, enum ferry_direction direction,
                                                 const struct box *box, struct call call);
MUST_CHECK enum ferry_status transfer_submit_fill(struct lane *lane, void *address, uint8_t value,
                                                  size_t bytes, struct call call);

#endif
