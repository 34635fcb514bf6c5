/* What a CPU image's calls into OpenMP are bound to. */
#ifndef FERRY_PLUGINS_HOST_IMPORTS_H
#define FERRY_PLUGINS_HOST_IMPORTS_H

#include "image.h"

/* *function is the CPU device's own for this name, or NULL to leave it to the loader. Fails for an
 * entry point that only libomp has, since libomp knows nothing of the device's threads. */
enum ferry_status import_resolve(const struct ferry_device *device, const char *name,
                                 void **function);

#endif
