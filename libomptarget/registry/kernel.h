/* From a region's id to its kernel on a device. */
#ifndef FERRY_REGISTRY_KERNEL_H
#define FERRY_REGISTRY_KERNEL_H

#include "devicertl/environment.h"
#include "registry/module.h"

/* Never changes once found, and lives as long as its module. */
struct kernel {
    struct ferry_kernel *handle;
    const struct module *module;
    const char *name;
    /* The rest matters only on a device with a grid. */
    struct ferry_kernel_info info;
    struct kernel_configuration configuration;
    bool is_bare;
    uint32_t reduction_records; /* how many the compiler asked for; 0 if it did not say */
    uint32_t default_threads;
    uint64_t resident_threads; /* that the whole device runs at once */
};

/* A bound of 0 or less is no bound. */
static inline uint64_t at_most(uint64_t value, int64_t bound)
{
    return bound > 0 ? MIN(value, (uint64_t)bound) : value;
}

/* A generic kernel's main thread has a warp of its own. The compiler's bound counts that too. */
static inline uint32_t kernel_hardware_threads(const struct kernel *kernel, uint64_t workers)
{
    bool is_generic = !(kernel->configuration.mode & MODE_SPMD);
    uint64_t threads = workers + (is_generic ? kernel->info.warp_size : 0);
    return (uint32_t)at_most(at_most(threads, kernel->configuration.max_threads),
                             kernel->info.max_threads_per_team);
}

/* Loads the image if need be. FERRY_NOT_FOUND or FERRY_UNSUPPORTED if the device has no code for
 * the region. */
MUST_CHECK enum ferry_status kernel_find(const void *region, struct queue *queue,
                                         const struct kernel **kernel);

#endif
