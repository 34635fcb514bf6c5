/* Asynchronous work. Nothing runs until someone waits, and then only what that wait needs, so a
 * missing dependency gives a wrong result. Other work gets a turn only when the wait is stuck. */
#ifndef SIM_WORK_H
#define SIM_WORK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/queue.h>

enum sim_progress {
    SIM_FINISHED,
    SIM_BUSY,     /* has more to do */
    SIM_SPINNING, /* has more to do, and seems to be waiting for something else */
    SIM_BLOCKED,  /* nothing could run */
};

/* Work that waits for a signal may start once it is zero. Completion subtracts one. */
struct sim_signal {
    int64_t value;
    uint32_t waiters;
    LIST_HEAD(, sim_work) producers;
};

TAILQ_HEAD(sim_queue, sim_work);

struct sim_work {
    enum sim_progress (*run)(struct sim_work *work);
    /* Called once the work is off every list, whether it ran or was cancelled. Frees it. */
    void (*retire)(struct sim_work *work);
    struct sim_queue *queue; /* or NULL */
    bool may_overtake;       /* need not wait for earlier work in its queue */
    bool blocks_later;       /* not even such work may overtake this */
    struct sim_signal **waits;
    size_t wait_count;

    struct sim_signal *completion; /* or NULL */
    bool abandoned;                /* by `run`: it finishes, but its signal does not complete */
    bool running;                  /* with the lock released */
    TAILQ_ENTRY(sim_work) in_queue, in_pending;
    LIST_ENTRY(sim_work) in_producers;
};

void sim_work_submit(struct sim_work *work);
/* At most once for each work, before or after it is submitted. */
void sim_work_set_completion(struct sim_work *work, struct sim_signal *signal);
/* Drops the queue's work. Completion signals stay as they are. */
void sim_work_cancel_all(struct sim_queue *queue);

/* Runs one step towards `goal`, or of any work if that is NULL or stuck. It may release the lock
 * and retire any work. */
enum sim_progress sim_work_advance(struct sim_work *goal);
/* Advances until `goal` gives NULL, or for a few slices of a kernel. */
void sim_work_poll(struct sim_work *(*goal)(void *), void *subject);
/* One step for a caller that blocks: it sleeps if nothing can run. `*stuck_since_ns` starts at 0.
 * A goal that can never run is a violation. */
void sim_work_await(struct sim_work *goal, uint64_t *stuck_since_ns);

#endif
