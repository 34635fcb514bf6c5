/* AMD's registers, barrier and wave operations. twin/calls.py derives the names from those of
 * LLVM's intrinsics. */
#include "thread.h"

#define REALTIME_TICK_NS 10

#define REGISTER(name, value)        \
    uint64_t sim_amdgcn_##name(void) \
    {                                \
        return (value);              \
    }
#define DIMENSION(axis, index)                         \
    REGISTER(workitem_id_##axis, sim_thread_id(index)) \
    REGISTER(workgroup_id_##axis, sim_slice.thread->warp->block->id[index])

DIMENSION(x, 0)
DIMENSION(y, 1)
DIMENSION(z, 2)
REGISTER(wavefrontsize, sim_slice.launch->warp_size)
REGISTER(dispatch_ptr, sim_slice.launch->dispatch_packet)
REGISTER(kernarg_segment_ptr, sim_slice.launch->explicit_arguments)
REGISTER(implicitarg_ptr, sim_slice.launch->hidden_arguments)
REGISTER(lds_kernel_id, sim_slice.launch->kernel->lds_id)
REGISTER(s_memrealtime, sim_thread_read_clock_ns() / REALTIME_TICK_NS)

uint32_t sim_amdgcn_mbcnt_lo(uint32_t mask, uint32_t base)
{
    return base + (uint32_t)__builtin_popcountll(mask & (SIM_LANE_BIT(sim_slice.thread->lane) - 1));
}

uint32_t sim_amdgcn_mbcnt_hi(uint32_t mask, uint32_t base)
{
    uint64_t below = SIM_LANE_BIT(sim_slice.thread->lane) - 1;
    return base + (uint32_t)__builtin_popcountll(mask & below >> 32);
}

void sim_amdgcn_s_barrier(void)
{
    sim_warp_converge(0);
    sim_block_barrier(0, 0, NULL);
}

void sim_amdgcn_s_sleep(void)
{
    sim_warp_converge(0);
    sim_thread_nap();
}

uint64_t sim_amdgcn_ballot(bool vote)
{
    return sim_warp_lanes_with(sim_warp_converge(vote), true);
}

/* An inactive lane reads as zero. */
uint32_t sim_amdgcn_ds_bpermute(uint32_t byte_index, uint32_t value)
{
    uint64_t group = sim_warp_converge(value);
    uint32_t source = byte_index / 4 % sim_slice.launch->warp_size;
    return group >> source & 1 ? (uint32_t)sim_slice.thread->warp->values[source] : 0;
}

uint64_t sim_amdgcn_readfirstlane(uint64_t value)
{
    uint64_t group = sim_warp_converge(value);
    return sim_slice.thread->warp->values[__builtin_ctzll(group)];
}

uint64_t sim_amdgcn_readlane(uint64_t value, uint32_t lane)
{
    uint64_t group = sim_warp_converge(value);
    lane %= sim_slice.launch->warp_size;
    return group >> lane & 1 ? sim_slice.thread->warp->values[lane] : UINT64_C(0xA5A5A5A5A5A5A5A5);
}

/* s_endpgm ends the whole wave, active lanes or not. */
void sim_amdgcn_endpgm(void)
{
    uint64_t group = sim_warp_converge(0);
    if (sim_slice.thread->warp->live & ~group)
        sim_thread_fault(SIM_FAULT_INSTRUCTION, "s_endpgm while other lanes have work left");
    sim_thread_exit();
}
