/* The floors' kernels, as one would write them in CUDA. They use <gpuintrin.h> so that clang can
 * build them with no CUDA runtime, for the simulator too. */
#include "kernels.h"

#include <gpuintrin.h>

static uint64_t global_thread(void)
{
    return (uint64_t)__gpu_block_id_x() * FLOOR_BLOCK_THREADS + __gpu_thread_id_x();
}

__gpu_kernel void empty(void) {}

__gpu_kernel void triad(double *restrict a, const double *restrict b, const double *restrict c,
                        uint64_t count)
{
    uint64_t i = global_thread();
    if (i < count)
        a[i] = b[i] + 3 * c[i];
}

/* Leaves one sum for each block. */
__gpu_kernel void dot(double *restrict sums, const double *restrict b, const double *restrict c,
                      uint64_t count)
{
    static __gpu_local double partial[FLOOR_BLOCK_THREADS] __attribute__((loader_uninitialized));
    uint64_t stride = (uint64_t)__gpu_num_blocks_x() * FLOOR_BLOCK_THREADS;
    uint32_t thread = __gpu_thread_id_x();
    double sum = 0;
#pragma unroll 4
    for (uint64_t i = global_thread(); i < count; i += stride)
        sum += b[i] * c[i];
    partial[thread] = sum;
    for (uint32_t half = FLOOR_BLOCK_THREADS / 2; half > 0; half /= 2) {
        __gpu_sync_threads();
        if (thread < half)
            partial[thread] += partial[thread + half];
    }
    if (thread == 0)
        sums[__gpu_block_id_x()] = partial[0];
}
