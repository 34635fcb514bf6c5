/* Barriers, and the constructs that pick one thread of a team. */
#include "team.h"

/* What the warps of a team add to `arrivals` between them, whatever their number. */
enum { BARRIER_ROUND = 64 };

static UNINITIALIZED SHARED uint32_t arrivals;

void barriers_start(void)
{
    arrivals = 0;
}

/* OpenMPOpt deletes this kind where it separates nothing. */
RECOGNIZED void __kmpc_barrier_simple_spmd(CALLER)
{
    gpu_sync_block_aligned();
}

RECOGNIZED void __kmpc_barrier_simple_generic(CALLER)
{
    gpu_sync_block();
}

/* For the first `threads` of a block, while the others wait at the hardware's barrier. One lane
 * arrives for each warp, and the last of them flips the bit that every lane is watching. */
__attribute__((noinline)) static void barrier_in_software(uint32_t threads)
{
    uint32_t thread = hardware_thread();
    uint32_t other_warps = (threads - 1) / gpu_warp_size();
    uint32_t before = team_load(&arrivals);
    gpu_sync_lanes(team_lanes(threads));
    gpu_fence_block();
    if (thread % gpu_warp_size() == 0)
        team_add(&arrivals, thread == 0 ? BARRIER_ROUND - other_warps : 1);
    while (!((team_load(&arrivals) ^ before) & BARRIER_ROUND))
        gpu_pause();
    gpu_fence_block();
}

void __kmpc_barrier(CALLER)
{
    bool is_spmd = __kmpc_is_spmd_exec_mode();
    /* Outside regions an SPMD block moves as one, as a reduction across teams needs it to. */
    if (is_spmd && thread_level() == 0) {
        __kmpc_barrier_simple_spmd(NULL, 0);
    } else if (!thread_is_alone()) {
        uint32_t threads = team_size();
        if (is_spmd && threads == gpu_block_size(0))
            __kmpc_barrier_simple_spmd(NULL, 0);
        else if (!gpu_try_sync_some(threads))
            barrier_in_software(threads);
    }
}

void __kmpc_flush(LOCATION)
{
    gpu_fence_device();
}

uint64_t __kmpc_warp_active_thread_mask(void)
{
    return gpu_active_lanes();
}

void __kmpc_syncwarp(uint64_t lanes)
{
    gpu_sync_lanes(lanes);
}

int32_t __kmpc_masked(CALLER, int32_t filter)
{
    return thread_number() == (uint32_t)filter;
}

int32_t __kmpc_master(CALLER)
{
    return thread_number() == 0;
}

int32_t __kmpc_single(CALLER)
{
    return thread_number() == 0;
}

void __kmpc_end_masked(CALLER) {}
void __kmpc_end_master(CALLER) {}
void __kmpc_end_single(CALLER) {}

/* Cancellation is off, as omp_get_cancellation reports. */
int32_t __kmpc_cancel(CALLER, UNUSED int32_t construct)
{
    return 0;
}

int32_t __kmpc_cancellationpoint(CALLER, UNUSED int32_t construct)
{
    return 0;
}

int32_t __kmpc_cancel_barrier(CALLER)
{
    __kmpc_barrier(NULL, 0);
    return 0;
}
