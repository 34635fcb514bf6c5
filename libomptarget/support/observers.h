/* Whether anything is watching the runtime: the LIBOMPTARGET_INFO log, or an OMPT tool.
 *
 * Each layer declares the events that it raises in its own events.h, and observe/ defines them. On
 * a warm path callers test `observed` or events_wanted first, so an event that nobody wants costs
 * one branch. No lock is held during an event unless its comment says so. */
#ifndef FERRY_SUPPORT_OBSERVERS_H
#define FERRY_SUPPORT_OBSERVERS_H

#include <stdatomic.h>
#include <stdbool.h>

/* Out of line but not COLD, which would trade a tool's speed for size. */
#define EVENT __attribute__((noinline))

enum observer { OBSERVER_LOG = 1 << 0, OBSERVER_TOOL = 1 << 1 };

extern __attribute__((visibility("hidden"))) atomic_uint observers;

static inline void events_set_observer(enum observer observer, bool is_present)
{
    if (is_present)
        atomic_fetch_or(&observers, observer);
    else
        atomic_fetch_and(&observers, ~(unsigned)observer);
}

/* Valid once the device is open. A construct reads it once, into its `observed`. */
static inline bool events_wanted(void)
{
    return atomic_load_explicit(&observers, memory_order_relaxed) != 0;
}

/* How the program entered the runtime. */
struct call {
    const void *return_address;
    bool nowait;
};

/* For the body of an exported function. */
#define THIS_CALL(is_nowait) ((struct call){__builtin_return_address(0), (is_nowait) != 0})

#endif
