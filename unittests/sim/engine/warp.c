/* Which lanes of a warp run, and which of them meet at warp-wide operations.
 *
 * In lockstep, every atomic, fence and cross-lane operation waits until no lane of the warp can
 * run, and then the lanes that are furthest behind go on together. twin/convergence.py numbers the
 * code so that this is where the hardware would reconverge. Otherwise lanes are independent, and
 * only meet where they name each other or happen to be at the same place. */
#include "thread.h"

#include <inttypes.h>

enum { MAX_ROUNDS_PER_TURN = 32, MAX_DEFERRALS = 64 };

static void wait_in(uint64_t *waiting)
{
    struct sim_thread *thread = sim_slice.thread;
    thread->warp->ready &= ~SIM_LANE_BIT(thread->lane);
    *waiting |= SIM_LANE_BIT(thread->lane);
    sim_thread_yield();
}

uint64_t sim_warp_converge(uint64_t value)
{
    struct sim_thread *thread = sim_slice.thread;
    thread->value = value;
    wait_in(&thread->warp->converging);
    return thread->mask;
}

uint64_t sim_warp_exchange(uint32_t operation, uint64_t mask, uint64_t value)
{
    struct sim_thread *thread = sim_slice.thread;
    if (!(mask & SIM_LANE_BIT(thread->lane)))
        sim_thread_fault(SIM_FAULT_INSTRUCTION, "lane %u is not in its own mask %#" PRIx64,
                         thread->lane, mask);
    thread->operation = operation;
    thread->mask = mask;
    thread->value = value;
    wait_in(&thread->warp->exchanging);
    return thread->mask;
}

uint64_t sim_warp_lanes_with(uint64_t group, uint64_t value)
{
    uint64_t lanes = 0;
    SIM_FOR_EACH_LANE(lane, group)
    if (sim_slice.thread->warp->values[lane] == value)
        lanes |= SIM_LANE_BIT(lane);
    return lanes;
}

void sim_block_barrier(uint32_t barrier, uint32_t threads, const void *aligned_site)
{
    if (barrier >= SIM_BARRIERS || threads % sim_slice.launch->warp_size != 0)
        sim_thread_fault(SIM_FAULT_INSTRUCTION,
                         "barrier %u for %u threads: there are %d, each for whole warps", barrier,
                         threads, SIM_BARRIERS);
    struct sim_thread *thread = sim_slice.thread;
    thread->operation = barrier;
    thread->barrier_threads = threads;
    thread->aligned_site = aligned_site;
    wait_in(&thread->warp->at_barrier);
}

/* Every lane released here runs before the next release, so the values stay valid long enough. */
static void group_release(struct sim_warp *warp, uint64_t group)
{
    SIM_FOR_EACH_LANE(lane, group)
    {
        warp->values[lane] = warp->threads[lane]->value;
        warp->threads[lane]->mask = group;
    }
    warp->converging &= ~group;
    warp->exchanging &= ~group;
    warp->ready |= group;
}

static int position_compare(const struct sim_thread *left, const struct sim_thread *right)
{
    uint32_t depth = left->depth < right->depth ? left->depth : right->depth;
    for (uint32_t i = 0; i <= depth && i < SIM_MAX_FRAMES; i++)
        if (left->positions[i] != right->positions[i])
            return left->positions[i] < right->positions[i] ? -1 : 1;
    return (left->depth < right->depth) - (left->depth > right->depth);
}

static uint64_t rearmost_group(const struct sim_warp *warp)
{
    const struct sim_thread *rearmost = NULL;
    uint64_t group = 0;
    SIM_FOR_EACH_LANE(lane, warp->converging)
    {
        int order = rearmost ? position_compare(warp->threads[lane], rearmost) : -1;
        if (order < 0) {
            rearmost = warp->threads[lane];
            group = 0;
        }
        if (order <= 0)
            group |= SIM_LANE_BIT(lane);
    }
    return group;
}

static void exchanges_release(struct sim_warp *warp)
{
    for (uint64_t unseen = warp->exchanging; unseen;) {
        const struct sim_thread *first = warp->threads[__builtin_ctzll(unseen)];
        uint64_t group = 0;
        SIM_FOR_EACH_LANE(lane, unseen & first->mask)
        if (warp->threads[lane]->mask == first->mask &&
            warp->threads[lane]->operation == first->operation)
            group |= SIM_LANE_BIT(lane);
        unseen &= ~group;
        if (group == (first->mask & warp->live))
            group_release(warp, group);
    }
}

static void warp_release(struct sim_warp *warp)
{
    if (sim_slice.launch->lockstep) {
        if (!warp->ready && !warp->at_barrier)
            group_release(warp, rearmost_group(warp));
        return;
    }
    /* Lanes that are still running may be spinning until the others get past this point. */
    if (warp->converging && (!warp->ready || ++warp->deferrals > MAX_DEFERRALS)) {
        warp->deferrals = 0;
        while (warp->converging)
            group_release(warp, rearmost_group(warp));
    }
    exchanges_release(warp);
}

bool sim_warp_run(struct sim_warp *warp)
{
    if (!warp->ready)
        return false;
    bool descending = sim_random(2);
    sim_slice.ends_turn = false;
    for (uint32_t rounds = 1 + sim_random(MAX_ROUNDS_PER_TURN);
         rounds > 0 && warp->ready && !sim_slice.ends_turn; rounds--) {
        for (uint64_t rest = warp->ready; rest;) {
            int lane = descending ? 63 - __builtin_clzll(rest) : __builtin_ctzll(rest);
            rest &= ~SIM_LANE_BIT(lane);
            sim_lane_run(warp, (uint32_t)lane);
            if (sim_slice.fault)
                return true;
        }
        warp_release(warp);
    }
    return true;
}

/* Twins call this at the head of a loop, and for a fence. */
void sim_reconverge(void)
{
    sim_warp_converge(0);
}
