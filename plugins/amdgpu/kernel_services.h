/* What kernels need from the host: a console for printf and assert, and a heap for malloc. */
#ifndef FERRY_PLUGINS_AMDGPU_KERNEL_SERVICES_H
#define FERRY_PLUGINS_AMDGPU_KERNEL_SERVICES_H

#include "common/support.h"

#include <pthread.h>

/* One of each for a device, made when a kernel that may use it is first looked up. */
struct kernel_services {
    pthread_mutex_t lock; /* for making either, and for reading the console */
    struct console *_Atomic console;
    void *_Atomic heap;
    uint64_t heap_bytes;
};

void kernel_services_init(struct kernel_services *services, uint64_t heap_bytes);
void kernel_services_destroy(struct kernel_services *services);

/* Finds out which device runtime an image has. LLVM 19's is given a heap of its own here. */
enum ferry_status kernel_services_meet_image(struct ferry_image *image);
enum ferry_status kernel_services_prepare(const struct ferry_kernel *kernel);

/* Writes out what kernels have printed. Then fails if there was a fault, with the reason that the
 * kernel left, if it left one. */
enum ferry_status kernel_services_check(struct kernel_services *services);

#endif
