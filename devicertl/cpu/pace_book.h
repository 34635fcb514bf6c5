/* The paces of kernels, as one launching thread has found them. */
#ifndef FERRY_DEVICERTL_CPU_PACE_BOOK_H
#define FERRY_DEVICERTL_CPU_PACE_BOOK_H

#include "kernel.h"
#include "libomptarget/support/pace.h"

/* NULL if the host is out of memory. */
__attribute__((visibility("hidden"))) struct pace *
pace_find(struct pace_book *book, struct cpu_kernel *kernel, uint64_t trip_count);

#endif
