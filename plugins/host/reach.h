#ifndef FERRY_PLUGINS_HOST_REACH_H
#define FERRY_PLUGINS_HOST_REACH_H

#include "image.h"

/* False only if no path through the kernel's machine code can lead into libomp. Such a kernel
 * cannot tell which thread it is on. */
bool may_reach_libomp(const struct ferry_kernel *kernel);

#endif
