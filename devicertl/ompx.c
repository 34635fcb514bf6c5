/* The routines of <ompx.h>. They use no team state, so they work in bare kernels too. */
#include "abi.h"

int ompx_thread_id(int dimension)
{
    return (int)(dimension == 0 ? __kmpc_get_hardware_thread_id_in_block()
                                : gpu_thread_id(dimension));
}

int ompx_block_dim(int dimension)
{
    return (int)gpu_block_size(dimension);
}

int ompx_block_id(int dimension)
{
    return (int)gpu_block_id(dimension);
}

int ompx_grid_dim(int dimension)
{
    return (int)gpu_block_count(dimension);
}

void ompx_sync_block_acq_rel(void)
{
    __kmpc_barrier_simple_spmd(NULL, 0);
}

void ompx_sync_block(UNUSED int ordering)
{
    ompx_sync_block_acq_rel();
}

void ompx_sync_block_divergent(UNUSED int ordering)
{
    gpu_sync_block();
}

uint64_t ompx_ballot_sync(uint64_t lanes, int vote)
{
    return gpu_ballot(lanes, vote != 0);
}

#define SHUFFLE_DOWN(suffix, type, bits_type, shuffle)                                       \
    type ompx_shfl_down_sync_##suffix(uint64_t lanes, type value, unsigned delta, int width) \
    {                                                                                        \
        bits_type bits = __builtin_bit_cast(bits_type, value);                               \
        return __builtin_bit_cast(type, shuffle(lanes, bits, delta, (uint32_t)width));       \
    }
SHUFFLE_DOWN(i, int, uint32_t, gpu_shuffle_down)
SHUFFLE_DOWN(f, float, uint32_t, gpu_shuffle_down)
SHUFFLE_DOWN(l, long, uint64_t, gpu_shuffle_down_64)
SHUFFLE_DOWN(d, double, uint64_t, gpu_shuffle_down_64)
