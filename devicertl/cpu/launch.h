/* How the host plugin starts a kernel that flang built.
 *
 * Flang compiles for the CPU device as for a GPU: its kernel is the work of one team, and expects
 * to be started once for each. Such a kernel has a KERNEL_ENVIRONMENT_SUFFIX symbol, and its image
 * exports CPU_LAUNCH_SYMBOL. Called directly instead, it runs correctly as a single team. */
#ifndef FERRY_DEVICERTL_CPU_LAUNCH_H
#define FERRY_DEVICERTL_CPU_LAUNCH_H

#include "../environment.h"

#define CPU_LAUNCH_SYMBOL "__ferry_cpu_launch"

struct ferry_launch;

struct cpu_launch {
    /* Calls the kernel with its arguments. Several threads may do so at once. */
    void (*call)(const struct ferry_launch *kernel);
    const struct ferry_launch *kernel;
    const struct kernel_configuration *configuration;
    /* The values of num_teams and thread_limit, or 0. */
    int32_t teams;
    int32_t threads;
};

/* Launching a kernel with no teams construct does not use libomp. */
static inline int cpu_kernel_has_teams(const struct kernel_configuration *configuration)
{
    return configuration->max_teams != 1;
}

typedef void cpu_launch_function(const struct cpu_launch *launch);

#endif
