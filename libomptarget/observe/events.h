/* The points at which the core tells its observers, the log and an OMPT tool, what it is doing. On
 * a warm path callers test `observed` or events_wanted first, so an event that nobody wants costs
 * one branch. No lock is held unless a comment says so. */
#ifndef FERRY_OBSERVE_EVENTS_H
#define FERRY_OBSERVE_EVENTS_H

#include "mapping/construct.h"
#include "observe/call.h"
#include "registry/kernel.h"

/* Out of line but not COLD, which would trade a tool's speed for size. */
#define EVENT __attribute__((noinline))

enum observer { OBSERVER_LOG = 1 << 0, OBSERVER_TOOL = 1 << 1 };

extern __attribute__((visibility("hidden"))) atomic_uint observers;

void events_set_observer(enum observer observer, bool is_present);

/* Valid once the device is open. A construct reads it once, into its `observed`. */
static inline bool events_wanted(void)
{
    return atomic_load_explicit(&observers, memory_order_relaxed) != 0;
}

/* These are called whether or not anything observes. */
COLD void event_library_registered(const struct __tgt_bin_desc *descriptor);
/* Before each thread's first use of the device, and maybe again. */
COLD void event_device_opened(struct device *device);
COLD void event_module_loaded(const struct module *module, const void *image, size_t bytes);
/* Also for a module that never finished loading. */
COLD void event_module_unloading(const struct module *module);
COLD void event_lane_destroyed(struct construct *construct);
/* Before a construct's failure ends the program. */
COLD void event_failure(struct device *device);

/* The items are decoded. `kernel` is NULL for a data construct. */
EVENT void event_construct_begin(struct construct *construct, const struct kernel *kernel,
                                 struct call call);
/* Whether a construct that has begun may end on another thread. */
bool events_allow_deferral(const struct construct *construct);
/* The thread leaves while the kernel runs, and any thread may go on with the construct. */
EVENT void event_construct_deferred(const struct construct *construct);
EVENT void event_construct_end(const struct construct *construct);

/* Each commit has these three, in order. During the first the device's lock is held. */
EVENT void event_items_located(const struct construct *construct);
/* Those of the owned mappings that are fresh. */
EVENT void event_mappings_created(const struct construct *construct);
/* Those for which owned_is_leaving holds. Their memory is about to be released. */
EVENT void event_mappings_removed(const struct construct *construct);

static inline bool owned_is_leaving(const struct owned_mapping *owned)
{
    return !(mapping_state(owned->mapping) & STATE_RESIDENT) && mapping_is_unused(owned->mapping);
}

/* The items in [first, end) for which item_is_copied holds. They travel together. */
struct copy_group {
    enum ferry_direction direction;
    const struct item *first;
    const struct item *end;
};

/* The group's first item is copied. By the end, uploads are submitted and downloads delivered. */
EVENT void event_copies_begin(const struct construct *construct, const struct copy_group *group);
EVENT void event_copies_end(const struct construct *construct, const struct copy_group *group);

/* Around the submission of the kernel. */
EVENT void event_launch_begin(const struct construct *construct, const struct kernel *kernel,
                              const struct ferry_launch *launch, uint32_t requested_teams);
EVENT void event_launch_end(const struct construct *construct);

enum routine_kind {
    ROUTINE_ALLOCATE,
    ROUTINE_FREE,
    ROUTINE_COPY,
    ROUTINE_COPY_STRIDED,
    ROUTINE_FILL,
    ROUTINE_ASSOCIATE,
    ROUTINE_DISASSOCIATE,
};

/* The work of one of the device memory routines, such as omp_target_memcpy. */
struct routine {
    enum routine_kind kind;
    struct call call;
    /* A copy's or a fill's, which is active: that of the destination, unless that is the host. */
    struct lane *lane;
    struct routine_side {
        struct device *device; /* NULL for the host */
        const void *address;
    } to, from;
    size_t bytes; /* unknown for ROUTINE_FREE */
    uint8_t fill_value;
    struct activity *activity; /* the connector's, from the beginning to the end */
};

EVENT void event_routine_begin(struct routine *routine);
/* Returns `status`, which is the work's. */
EVENT enum ferry_status event_routine_end(struct routine *routine, enum ferry_status status);

#endif
