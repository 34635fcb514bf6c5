/* Every threshold whose best value depends on the hardware. FERRY_TUNING=name=value,... overrides
 * them. The GPU values are estimates from published figures; none was measured on a GPU. */
#ifndef FERRY_SUPPORT_TUNING_H
#define FERRY_SUPPORT_TUNING_H

#include "support/basics.h"

/* X(name, default, least, most) */
#define TUNING_VALUES(X)                                                                \
    /* How long a wait polls before it sleeps. */                                       \
    X(spin_us, 2000, 0, 10000000)                                                       \
    /* The pinned ring that copies to and from a GPU pass through. */                   \
    X(staging_slot_bytes, 4 * MIB, 4 * KIB, 256 * MIB)                                  \
    X(staging_slots, 3, 2, MAX_STAGING_SLOTS)                                           \
    /* Two copies this close together on a GPU become one. */                           \
    X(copy_gap_bytes, 4 * KIB, 1, MIB)                                                  \
    /* A copy this large skips the ring if the user's memory is pinned. */              \
    X(direct_copy_bytes, 32 * KIB, 1, 256 * MIB)                                        \
    /* For a copy this large the driver is asked whether the program has pinned it. */  \
    X(ask_pinned_bytes, 2 * MIB, 1, 1024 * MIB)                                         \
    /* The least share of a host copy that is worth a thread, and the most threads. */  \
    X(copy_thread_bytes, 16 * KIB, 4 * KIB, 1024 * MIB)                                 \
    X(copy_threads, 64, 1, 8192)                                                        \
    /* A host copy this large bypasses the cache. */                                    \
    X(streaming_copy_bytes, 32 * MIB, MIB, UINT64_MAX)                                  \
    /* Threads per team when neither the program nor the kernel says. */                \
    X(team_threads, 256, 1, 1024)                                                       \
    /* A long loop gets this many times the teams that the GPU holds at once. */        \
    X(loop_waves, 16, 1, 1 << 20)                                                       \
    X(reduction_waves, 1, 1, 1 << 20)                                                   \
    /* A region's copies travel with its kernel if they fit this many 8-byte words. */  \
    X(parcel_words, 4, 0, 4)                                                            \
    /* Queues of deferred work in flight on one GPU; further work blocks its thread. */ \
    X(deferred_regions, 64, 0, 4096)

enum { MAX_STAGING_SLOTS = 8 };

struct tuning {
#define TUNING_FIELD(name, standard, least, most) uint64_t name;
    TUNING_VALUES(TUNING_FIELD)
#undef TUNING_FIELD
};

#endif
