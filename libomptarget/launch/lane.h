/* Everything that one construct or routine needs to itself on one device: a queue, scratch space
 * and caches. Each thread keeps one lane per device, so that getting it takes no lock. A deferred
 * construct takes its lane along, and a nested one gets another. */
#ifndef FERRY_LAUNCH_LANE_H
#define FERRY_LAUNCH_LANE_H

#include "launch/environment.h"
#include "mapping/construct.h"

/* A deferred construct or routine that is submitted and not yet retired. */
struct backlog_entry {
    uint64_t ticket; /* FERRY_TICKET_ALL if nothing may go behind it */
    size_t held_end; /* where its items end in `held` */
    /* For a message. */
    const struct __tgt_ident *ident;
    const char *kernel_name;
};

/* See backlog.h. */
struct backlog {
    VECTOR(struct backlog_entry) entries;
    size_t retired;
    struct item_list held;
    bool ends_with_construct; /* the last entry is the lane's `construct` itself */
};

struct lane {
    struct construct construct;
    struct memo kernels; /* a region's id -> struct kernel, as of the registry epoch in `version` */
    const struct kernel *kernel; /* of the region in progress */
    VECTOR(uint64_t) arguments;
    struct launch_space launch_space;
    struct queue queue;
    struct backlog backlog;
    void *task; /* storage of a task of libomp's, to be freed when the backlog is retired */
    struct lane *next_idle;
};

/* How many threads that had a lane have ended. */
extern __attribute__((visibility("hidden"))) atomic_uint lanes_ended_threads;

/* Opens and activates the device, and loads its variables. The caller must hold no lock. */
MUST_CHECK enum ferry_status lane_acquire(struct device *device, struct lane **lane);

/* Retires the lane's construct, and tells observers. `status` is that of the submission. */
MUST_CHECK enum ferry_status lane_retire_construct(struct lane *lane, enum ferry_status status);

/* Its queue must be finished. Any thread may release it. */
void lane_release(struct lane *lane);

/* Frees the calling thread's lane and those that no thread has. */
void lanes_trim(struct device *device);

#endif
