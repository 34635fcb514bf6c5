#include "pace.h"

#include <ferry/processor.h>
#include <sys/param.h>

enum {
    /* Launches are judged by their mean over a window, which ends with whichever comes first. */
    WINDOW_LAUNCHES = 8,
    WINDOW_TICKS = 500 * FERRY_TICKS_PER_US,
    /* Handing out work takes about half of this, so a shorter loop cannot gain from more cores. */
    LEAST_TICKS_TO_WIDEN = 700 * FERRY_TICKS_PER_US / 1000,
    /* A longer one loses too little to the hand-out to be worth a trial on fewer. */
    MOST_TICKS_TO_NARROW = 100 * FERRY_TICKS_PER_US,
    BRIEF_TICKS = 20 * FERRY_TICKS_PER_US,
    MOST_PATIENCE = 256,
};

static uint32_t widest_level(uint32_t cores)
{
    return cores > 1 ? MIN((33 - __builtin_clz(cores - 1)) / 2, PACE_LEVELS - 1) : 0;
}

uint32_t pace_width(const struct pace *pace, uint32_t cores)
{
    return pace->narrowing ? 1U << 2 * (widest_level(cores) - pace->narrowing) : cores;
}

bool pace_is_brief(const struct pace *pace)
{
    uint32_t mean = pace->mean_ticks[pace->settled_narrowing];
    return mean > 0 && mean < BRIEF_TICKS;
}

static void move_to(struct pace *pace, uint32_t narrowing)
{
    pace->narrowing = (uint8_t)narrowing;
    pace->is_warm = false;
    pace->windows_waited = 0;
}

/* Each trial that fails makes the next one rarer. */
static void end_trial(struct pace *pace)
{
    if (pace->mean_ticks[pace->narrowing] < pace->mean_ticks[pace->settled_narrowing]) {
        pace->settled_narrowing = pace->narrowing;
        pace->patience = 0;
    } else {
        pace->tries_wider_next = pace->narrowing > pace->settled_narrowing;
        pace->patience = MIN(4 * pace->patience + 4, MOST_PATIENCE);
        move_to(pace, pace->settled_narrowing);
    }
}

static void consider_trial(struct pace *pace, uint32_t cores)
{
    uint32_t here = pace->narrowing, mean = pace->mean_ticks[here];
    bool may_widen = here > 0 && mean > LEAST_TICKS_TO_WIDEN;
    bool may_narrow = here < widest_level(cores) && mean < MOST_TICKS_TO_NARROW;
    if (!may_widen && !may_narrow)
        return;
    uint32_t other = may_widen && (pace->tries_wider_next || !may_narrow) ? here - 1 : here + 1;
    bool has_slowed = pace->mean_ticks[other] < mean / 2;
    if (has_slowed || pace->windows_waited++ >= pace->patience)
        move_to(pace, other);
}

void pace_record(struct pace *pace, uint32_t cores, uint64_t ticks)
{
    /* The first launch at a new width moves data between caches, and may wake threads. */
    bool counts = pace->is_warm || ticks > WINDOW_TICKS;
    pace->is_warm = true;
    pace->window_ticks += counts ? ticks : 0;
    pace->window_launches += counts;
    if (pace->window_launches < WINDOW_LAUNCHES && pace->window_ticks < WINDOW_TICKS)
        return;
    pace->mean_ticks[pace->narrowing] = MIN(pace->window_ticks / pace->window_launches, UINT32_MAX);
    pace->window_ticks = pace->window_launches = 0;
    if (pace->narrowing != pace->settled_narrowing)
        end_trial(pace);
    else
        consider_trial(pace, cores);
}
