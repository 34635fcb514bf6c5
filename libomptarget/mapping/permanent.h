/* Mappings that constructs neither create nor remove, and operations on a whole table. Each
 * function takes the device's lock itself. */
#ifndef FERRY_MAPPING_PERMANENT_H
#define FERRY_MAPPING_PERMANENT_H

#include "devices/device.h"

/* For `declare target`. False if the storage is mapped already, as when two libraries define one
 * inline variable. */
bool permanent_declare(struct device *device, const void *host, size_t bytes, void *address,
                       const char *name);
void permanent_forget(struct device *device, const void *host);

MUST_CHECK enum ferry_status permanent_associate(struct device *device, const void *host,
                                                 size_t bytes, void *address);
/* *range is what was associated, from the host to the device. */
MUST_CHECK enum ferry_status permanent_disassociate(struct device *device, const void *host,
                                                    struct ferry_copy *range);

/* Where `host` is on the device, if it is present. */
bool mappings_locate(struct device *device, const void *host, void **address);

/* Calls `visit` for each mapping, under the lock. False if the lock stays taken for a second, as it
 * does when a signal handler calls exit while its thread holds it. */
typedef void mapping_visitor(void *context, const struct mapping *mapping);
bool mappings_visit(struct device *device, mapping_visitor *visit, void *context);

/* Removes every mapping but those of `declare target`. Fails if a construct is using one. */
MUST_CHECK enum ferry_status mappings_clear(struct device *device);

/* In a forked child: undoes the constructs of the threads that the fork left behind. */
void mappings_recover(struct device *device);

#endif
