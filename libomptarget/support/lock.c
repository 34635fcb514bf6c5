#include "support/lock.h"

#include <ferry/processor.h>

enum {
    SHORTEST_PAUSE_TICKS = FERRY_TICKS_PER_US / 32,
    LONGEST_PAUSE_TICKS = 8 * FERRY_TICKS_PER_US,
    /* A thread that finds a lock taken again within this time is in a crowd. */
    CROWD_TICKS = 2 * FERRY_TICKS_PER_US,
    MOST_TICKS = 32 * FERRY_TICKS_PER_US,
};

static _Thread_local struct {
    uint64_t ended_ticks;
    uint64_t pause_ticks;
} latest;

/* Threads that take turns at a lock spend most of their time fetching what it guards from each
 * other's caches. So one that keeps finding it taken stays away for longer each time, and the
 * holder gets through many turns with its cache warm. A rare collision costs only the shortest
 * pause. */
void lock_stand_back(const struct lock *lock)
{
    uint64_t start = ferry_ticks(), now = start;
    uint64_t pause = start - latest.ended_ticks < CROWD_TICKS ? latest.pause_ticks : 0;
    do {
        pause = MIN(MAX(2 * pause, SHORTEST_PAUSE_TICKS), LONGEST_PAUSE_TICKS);
        for (uint64_t end = now + pause; now < end; now = ferry_ticks())
            ferry_relax();
    } while (atomic_load_explicit(&lock->is_taken, memory_order_relaxed) &&
             now - start < MOST_TICKS);
    latest.ended_ticks = now;
    latest.pause_ticks = pause;
}
