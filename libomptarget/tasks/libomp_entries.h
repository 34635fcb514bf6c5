/* libomp's own definitions of the entry points that abi/tasks.c stands in front of. */
#ifndef FERRY_TASKS_LIBOMP_ENTRIES_H
#define FERRY_TASKS_LIBOMP_ENTRIES_H

#include "support/basics.h"
#include "support/libomp.h"
#include <ferry/ordering.h>
#include <stdatomic.h>

#define LIBOMP_ENTRIES(X)           \
    X(__kmpc_omp_target_task_alloc) \
    X(__kmpc_omp_task)              \
    X(__kmpc_omp_task_with_deps)    \
    X(__kmpc_omp_wait_deps)         \
    X(__kmpc_omp_taskwait_deps_51)  \
    X(__kmpc_omp_taskwait)          \
    X(__kmpc_taskgroup)             \
    X(__kmpc_end_taskgroup)         \
    X(omp_pause_resource)           \
    X(omp_pause_resource_all)       \
    X(__kmpc_taskred_init)          \
    X(__kmpc_taskred_modifier_init)

struct libomp_entries {
#define DECLARE(name) _Atomic(__typeof__(name) *)(name);
    LIBOMP_ENTRIES(DECLARE)
#undef DECLARE
    /* Every call of those in the process comes to Ferry first. */
    bool are_all_seen;
    /* libomp will call __tgt_target_nowait_query. */
    bool can_poll;
    atomic_bool has_lost_helpers;
};

extern __attribute__((visibility("hidden"))) struct libomp_entries libomp;

COLD void libomp_find_entries(void);

/* Another library's constructor may create tasks before Ferry's has run. */
#define LIBOMP(name) (unlikely(!libomp.name) ? libomp_find_entries() : (void)0, libomp.name)

/* For a task of libomp's whose one shared variable is a pointer. ThreadSanitizer cannot see libomp
 * reuse a task's storage, nor hand the task to another thread. */

static inline __attribute__((no_sanitize("thread"))) void task_set_subject(struct kmp_task *task,
                                                                           void *subject)
{
    ferry_happens_before(subject);
    *(void **)task->shared = subject;
}

static inline __attribute__((no_sanitize("thread"))) void *task_subject(const struct kmp_task *task)
{
    void *subject = *(void **)task->shared;
    ferry_happens_after(subject);
    return subject;
}

#endif
