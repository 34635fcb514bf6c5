#ifndef FERRY_SUPPORT_HOST_COPY_H
#define FERRY_SUPPORT_HOST_COPY_H

#include <stddef.h>

/* memcpy that spreads a large block over whichever of the thread's cores are idle. */
void host_copy(void *to, const void *from, size_t bytes);

#endif
