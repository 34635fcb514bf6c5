/* The points at which the core tells observers what it is doing. Callers test `observed` first, so
 * an event that nobody wants costs one branch. No lock is held unless a comment says so. */
#ifndef FERRY_OBSERVE_EVENTS_H
#define FERRY_OBSERVE_EVENTS_H

#include "mapping/construct.h"
#include "registry/kernel.h"

/* Read once at the start of a construct, into its `observed`. */
bool events_wanted(void);

COLD void event_construct_begin(const struct construct *construct);

/* The device's lock is held. */
COLD void event_items_located(const struct construct *construct);
COLD void event_mapping_created(const struct construct *construct, const struct mapping *mapping);
COLD void event_mapping_removed(const struct construct *construct, const struct mapping *mapping);

/* Before the copies of the items for which item_is_copied holds. */
COLD void event_copies(const struct construct *construct, enum ferry_direction direction);
COLD void event_launch(const struct construct *construct, const struct kernel *kernel,
                       const struct ferry_launch *launch);

/* Before a construct's failure ends the program. */
COLD void event_failure(struct device *device);

#endif
