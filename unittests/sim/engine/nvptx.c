/* NVIDIA's special registers, barriers and warp operations. twin/calls.py derives the names from
 * those of LLVM's intrinsics. */
#include "thread.h"

#include <string.h>

#define POISON_WORD 0xA5A5A5A5u

enum operation { SHUFFLE_INDEX, SHUFFLE_UP, SHUFFLE_DOWN, SHUFFLE_BUTTERFLY, VOTE, MATCH, SYNC };

/* Comes back in the two registers that LLVM uses for a pair. */
struct pair {
    uint64_t first;
    uint64_t second;
};

#define REGISTER(name, value)                    \
    uint64_t sim_nvvm_read_ptx_sreg_##name(void) \
    {                                            \
        return (value);                          \
    }
#define DIMENSION(axis, index)                                       \
    REGISTER(tid_##axis, sim_thread_id(index))                       \
    REGISTER(ntid_##axis, sim_slice.launch->threads[index])          \
    REGISTER(ctaid_##axis, sim_slice.thread->warp->block->id[index]) \
    REGISTER(nctaid_##axis, sim_slice.launch->blocks[index])

DIMENSION(x, 0)
DIMENSION(y, 1)
DIMENSION(z, 2)
REGISTER(warpsize, sim_slice.launch->warp_size)
REGISTER(warpid, sim_slice.thread->warp->index)
REGISTER(laneid, sim_slice.thread->lane)
REGISTER(lanemask_eq, SIM_LANE_BIT(sim_slice.thread->lane))
REGISTER(lanemask_lt, SIM_LANE_BIT(sim_slice.thread->lane) - 1)
REGISTER(lanemask_le, SIM_LANE_BIT(sim_slice.thread->lane + 1) - 1)
REGISTER(lanemask_gt, ~(SIM_LANE_BIT(sim_slice.thread->lane + 1) - 1))
REGISTER(lanemask_ge, ~(SIM_LANE_BIT(sim_slice.thread->lane) - 1))
REGISTER(smid, sim_slice.thread->warp->block->id[0] % SIM_COMPUTE_UNITS)
REGISTER(nsmid, SIM_COMPUTE_UNITS)
REGISTER(dynamic_smem_size, sim_slice.launch->dynamic_shared_bytes)
REGISTER(globaltimer, sim_thread_read_clock_ns())
REGISTER(clock, sim_thread_read_clock_ns())
REGISTER(clock64, sim_thread_read_clock_ns())

bool sim_nvvm_isspacep_global(uintptr_t address)
{
    return !sim_is_shared(address) && !sim_is_private(address);
}

void sim_nvvm_barrier_cta_sync_all(uint32_t barrier)
{
    sim_block_barrier(barrier, 0, NULL);
}

void sim_nvvm_barrier_cta_sync_count(uint32_t barrier, uint32_t threads)
{
    sim_block_barrier(barrier, threads, NULL);
}

void sim_nvvm_barrier_cta_sync_aligned_all(uint32_t barrier)
{
    sim_block_barrier(barrier, 0, __builtin_return_address(0));
}

void sim_nvvm_barrier_cta_sync_aligned_count(uint32_t barrier, uint32_t threads)
{
    sim_block_barrier(barrier, threads, __builtin_return_address(0));
}

void sim_nvvm_bar_warp_sync(uint32_t mask)
{
    sim_warp_exchange(SYNC, mask, 0);
}

uint32_t sim_nvvm_activemask(void)
{
    return (uint32_t)sim_warp_converge(0);
}

/* `control` has the lane that bounds a segment in bits 0-4, and the segment mask in bits 8-12. */
static int shuffle_source(enum operation mode, int lane, int operand, uint32_t control)
{
    int segment = (int)(control >> 8 & 31);
    int bound = (lane & segment) | ((int)(control & 31) & ~segment);
    if (mode == SHUFFLE_UP)
        return lane - operand >= bound ? lane - operand : lane;
    int source = mode == SHUFFLE_DOWN        ? lane + operand
                 : mode == SHUFFLE_BUTTERFLY ? lane ^ operand
                                             : (lane & segment) | (operand & ~segment);
    return source <= bound ? source : lane;
}

static uint32_t shuffle(enum operation mode, uint32_t mask, uint32_t value, uint32_t operand,
                        uint32_t control)
{
    uint64_t group = sim_warp_exchange(mode, mask, value);
    int source = shuffle_source(mode, (int)sim_slice.thread->lane, (int)(operand & 31), control);
    return group >> source & 1 ? (uint32_t)sim_slice.thread->warp->values[source] : POISON_WORD;
}

#define SHUFFLE_OF(name, mode, type)                                                              \
    type sim_nvvm_shfl_sync_##name(uint32_t mask, type value, uint32_t operand, uint32_t control) \
    {                                                                                             \
        uint32_t bits;                                                                            \
        memcpy(&bits, &value, sizeof bits);                                                       \
        bits = shuffle(mode, mask, bits, operand, control);                                       \
        memcpy(&value, &bits, sizeof bits);                                                       \
        return value;                                                                             \
    }
#define SHUFFLE(name, mode) \
    SHUFFLE_OF(name##_i32, mode, uint32_t) SHUFFLE_OF(name##_f32, mode, float)

SHUFFLE(idx, SHUFFLE_INDEX)
SHUFFLE(up, SHUFFLE_UP)
SHUFFLE(down, SHUFFLE_DOWN)
SHUFFLE(bfly, SHUFFLE_BUTTERFLY)

uint32_t sim_nvvm_vote_ballot_sync(uint32_t mask, bool vote)
{
    return (uint32_t)sim_warp_lanes_with(sim_warp_exchange(VOTE, mask, vote), true);
}

bool sim_nvvm_vote_any_sync(uint32_t mask, bool vote)
{
    return sim_nvvm_vote_ballot_sync(mask, vote) != 0;
}

bool sim_nvvm_vote_all_sync(uint32_t mask, bool vote)
{
    return sim_nvvm_vote_ballot_sync(mask, !vote) == 0;
}

uint32_t sim_nvvm_match_any_sync_i64(uint32_t mask, uint64_t value)
{
    return (uint32_t)sim_warp_lanes_with(sim_warp_exchange(MATCH, mask, value), value);
}

uint32_t sim_nvvm_match_any_sync_i32(uint32_t mask, uint32_t value)
{
    return sim_nvvm_match_any_sync_i64(mask, value);
}

struct pair sim_nvvm_match_all_sync_i64p(uint32_t mask, uint64_t value)
{
    uint64_t group = sim_warp_exchange(MATCH, mask, value);
    bool same = sim_warp_lanes_with(group, value) == group;
    return (struct pair){same ? mask : 0, same};
}

struct pair sim_nvvm_match_all_sync_i32p(uint32_t mask, uint32_t value)
{
    return sim_nvvm_match_all_sync_i64p(mask, value);
}
