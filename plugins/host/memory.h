/* A CPU device's memory. All kinds are ordinary host memory. */
#ifndef FERRY_PLUGINS_HOST_MEMORY_H
#define FERRY_PLUGINS_HOST_MEMORY_H

#include "common/support.h"

enum ferry_status memory_allocate(struct ferry_device *device, enum ferry_memory_kind kind,
                                  size_t bytes, void **address);
void memory_release(struct ferry_device *device, enum ferry_memory_kind kind, void *address,
                    size_t bytes);
bool memory_release_lazily(struct ferry_device *device, enum ferry_memory_kind kind, void *address,
                           size_t bytes);
enum ferry_status memory_copy(struct ferry_queue *queue, const struct ferry_transfer *transfer);
enum ferry_status memory_fill(struct ferry_queue *queue, void *address, uint8_t value,
                              size_t bytes);

#endif
