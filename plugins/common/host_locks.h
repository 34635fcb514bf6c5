/* A driver pins a range once for the whole process, so the locks of several GPUs are counted. */
#ifndef FERRY_PLUGINS_COMMON_HOST_LOCKS_H
#define FERRY_PLUGINS_COMMON_HOST_LOCKS_H

#include "common/support.h"

typedef enum ferry_status pin_function(void *address, size_t bytes, void **view);

enum ferry_status host_lock_acquire(void *address, size_t bytes, pin_function *pin, void **view);
void host_lock_release(void *address, void (*unpin)(void *address));

#endif
