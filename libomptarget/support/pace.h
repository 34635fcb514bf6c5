/* How many cores a repeated job is worth, such as a loop or a copy. A short one is done before a
 * second core could be told of it, and whether a longer one gains depends on caches, on contention
 * and on what else the machine is doing. So the job is timed, and now and then tried at a
 * neighbouring width.
 *
 * The CPU device's runtime is built with this file too, so it uses nothing else of the core. */
#ifndef FERRY_SUPPORT_PACE_H
#define FERRY_SUPPORT_PACE_H

#include <stdbool.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

/* Level n stands for 4^n cores, or all that there are. */
enum { PACE_LEVELS = 8 };

/* A zeroed pace starts with all cores. */
struct pace {
    uint32_t mean_ticks[PACE_LEVELS]; /* 0 if not measured */
    uint64_t window_ticks;
    uint8_t window_launches;
    uint8_t narrowing;         /* levels below the widest, at which it now runs */
    uint8_t settled_narrowing; /* differs during a trial */
    bool is_warm;              /* it has run at this width before the current window */
    bool tries_wider_next;
    uint16_t patience; /* windows between trials */
    uint16_t windows_waited;
};

uint32_t pace_width(const struct pace *pace, uint32_t cores);

/* Whether a launch is known to end before a sleeping thread could wake. */
bool pace_is_brief(const struct pace *pace);

void pace_record(struct pace *pace, uint32_t cores, uint64_t ticks);

#pragma GCC visibility pop
#endif
