/* Finding the calling thread's scope, and the storage of its jobs. */
#ifndef FERRY_TASKS_SCOPES_H
#define FERRY_TASKS_SCOPES_H

#include "tasks/state.h"

extern __attribute__((visibility("hidden"))) struct scope *_Atomic all_scopes;
/* The calling thread's, most recently used first. */
extern __attribute__((visibility("hidden"))) _Thread_local struct scope *own_scopes;

/* That of the current task, or NULL if it has none. Nothing is created. */
struct scope *scope_find(int32_t thread);

/* The same, but it is created if the current task can have jobs. */
struct scope *scope_obtain(int32_t thread);

static inline bool scope_is_own(const struct scope *scope)
{
    return atomic_load_explicit(&scope->owner, memory_order_relaxed) == &own_scopes;
}

/* Gives up the calling thread's scopes, which must have no unfinished job. */
void scopes_disown(void);

/* A job whose task is laid out as libomp would, for the compiler to fill in. For the owner. */
struct job *job_create(struct scope *scope, size_t task_bytes, size_t shared_bytes);

/* Passes the recycled jobs to the owner, who then creates jobs without the lock. Needs the lock. */
static inline void scope_restock(struct scope *scope)
{
    if (!scope->spare_jobs) {
        scope->spare_jobs = scope->free_jobs;
        scope->free_jobs = NULL;
    }
}

/* For a job that has ended. Needs the scope's lock. */
void job_recycle(struct job *job);
/* For one whose function libomp has run. Takes the lock itself. */
void job_discard(struct job *job);

#endif
