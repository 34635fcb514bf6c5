/* Checks made inside target regions. The first to fail is kept on the device until the end. */
#ifndef FERRY_TESTS_DEVICE_H
#define FERRY_TESTS_DEVICE_H

#include <omp.h>
#include <stdio.h>

#if defined(__NVPTX__) || defined(__AMDGPU__)
#define ON_GPU 1
#else
#define ON_GPU 0
#endif

#pragma omp begin declare target
int device_failed_line; // NOLINT(misc-definitions-in-headers): each program is one file
int device_checks_ran;  // NOLINT(misc-definitions-in-headers)

/* Had a region fallen back to the host, these would be the host's copies. */
__attribute__((noinline)) static void device_expect(int holds, int line)
{
#pragma omp atomic write
    device_checks_ran = !omp_is_initial_device();
    if (!holds && !device_failed_line) {
#pragma omp atomic write
        device_failed_line = line;
    }
}

#if ON_GPU
#ifdef __cplusplus
extern "C"
#endif
    signed char __kmpc_is_spmd_exec_mode(void);
#define IS_SPMD_KERNEL() __kmpc_is_spmd_exec_mode()
#else
#define IS_SPMD_KERNEL() 0
#endif

/* The optimiser cannot make a kernel SPMD if its main thread enters a critical section. */
static inline void stay_generic(void)
{
#pragma omp critical(stay_generic)
    device_expect(!IS_SPMD_KERNEL(), __LINE__);
}
#pragma omp end declare target

/* Also keeps these programs quick to link: the optimiser copies each region many times over. */
#define OUT_OF_LINE __attribute__((noinline))

#define EXPECT(condition) device_expect((condition) != 0, __LINE__)
/* For what the specification leaves open, but Ferry's GPU runtime promises. */
#define EXPECT_ON_GPU(condition) EXPECT((condition) || !ON_GPU)

/* For results that have come back. */
#define EXPECT_ON_HOST(condition) host_expect((condition) != 0, __LINE__)

static int host_failures;

static inline void host_expect(int holds, int line)
{
    if (!holds && host_failures++ < 10)
        (void)fprintf(stderr, "the check on line %d failed on the host\n", line);
}

/* What main returns. */
static inline int device_verdict(void)
{
#pragma omp target update from(device_failed_line, device_checks_ran)
    if (device_failed_line)
        (void)fprintf(stderr, "the check on line %d failed on the device\n", device_failed_line);
    if (!device_checks_ran)
        (void)fputs("nothing ran on a device\n", stderr);
    return device_failed_line || !device_checks_ran || host_failures;
}

#endif
