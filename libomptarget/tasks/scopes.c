#include "tasks/scopes.h"

#include "support/diagnostics.h"
#include <string.h>

/* Larger tasks, which hold arrays, give their storage back when they end. */
#define MAX_KEPT_TASK_BYTES (4 * KIB)

struct scope *_Atomic all_scopes;
_Thread_local struct scope *own_scopes;

/* A child has none of its parent's threads, and libomp starts afresh there. */
static void forget_scopes(void)
{
    all_scopes = own_scopes = NULL;
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, forget_scopes);
}

struct scope *scope_find(int32_t thread)
{
    if (!own_scopes)
        return NULL;
    const void *parent = (const void *)__kmpc_omp_get_target_async_handle_ptr(thread);
    struct scope **link = &own_scopes;
    while (*link && (*link)->parent != parent)
        link = &(*link)->next_of_thread;
    struct scope *scope = *link;
    if (scope && link != &own_scopes) {
        *link = scope->next_of_thread;
        scope->next_of_thread = own_scopes;
        own_scopes = scope;
    }
    return scope;
}

/* libomp may still be polling the last sentinels of a thread that has ended. */
static struct scope *adopt_scope(void)
{
    for (struct scope *scope = all_scopes; scope; scope = scope->next)
        if (!scope->owner && scope->batch_count == 0 &&
            atomic_compare_exchange_strong(&scope->owner, &(const void *){NULL},
                                           (const void *)&own_scopes))
            return scope;
    struct scope *scope = or_die(aligned_alloc(_Alignof(struct scope), sizeof *scope));
    memset(scope, 0, sizeof *scope);
    TAILQ_INIT(&scope->chains);
    scope->owner = (const void *)&own_scopes;
    while (!atomic_compare_exchange_weak(&all_scopes, &scope->next, scope))
        continue;
    return scope;
}

/* An explicit task may end while its jobs go on, and nothing tells Ferry. Nested parallel regions
 * of one thread share one implicit task, and the inner one could not poll the outer's sentinel. */
static bool can_have_jobs(void)
{
    return !omp_in_explicit_task() && (omp_get_level() == 0 || omp_get_num_threads() > 1);
}

struct scope *scope_obtain(int32_t thread)
{
    if (!can_have_jobs())
        return NULL;
    struct scope *scope = scope_find(thread);
    if (unlikely(!scope)) {
        scope = adopt_scope();
        scope->parent = (const void *)__kmpc_omp_get_target_async_handle_ptr(thread);
        scope->is_outermost = omp_get_level() == 0;
        scope->next_of_thread = own_scopes;
        own_scopes = scope;
    }
    return scope;
}

void scopes_disown(void)
{
    while (own_scopes) {
        struct scope *scope = own_scopes;
        own_scopes = scope->next_of_thread;
        scope->owner = NULL;
    }
}

struct job *job_create(struct scope *scope, size_t task_bytes, size_t shared_bytes)
{
    struct job *job = scope->spare_jobs;
    if (likely(job))
        scope->spare_jobs = job->next;
    else
        job = or_die(calloc(1, sizeof *job));
    job->scope = scope;
    job->task_bytes = task_bytes;
    size_t shared_offset = align_up(task_bytes, sizeof(void *));
    size_t bytes = align_up(shared_offset + shared_bytes, CACHE_LINE_BYTES);
    if (unlikely(!job->task || bytes > job->task_capacity)) {
        free(job->task);
        job->task = or_die(aligned_alloc(CACHE_LINE_BYTES, bytes));
        job->task_capacity = bytes;
    }
    *job->task =
        (struct kmp_task){.shared = shared_bytes > 0 ? (char *)job->task + shared_offset : NULL};
    return job;
}

void job_recycle(struct job *job)
{
    atomic_store_explicit(&job->serial, job_refer(job).serial + 1, memory_order_release);
    if (unlikely(job->task_capacity > MAX_KEPT_TASK_BYTES)) {
        free(job->task);
        job->task = NULL;
        job->task_capacity = 0;
    }
    job->state = JOB_BLOCKED;
    job->is_wanted = job->is_open = job->involves_kernel = false;
    job->chain = NULL;
    job->successors.count = job->predecessors.count = job->shadows.count = 0;
    job->next = job->scope->free_jobs;
    job->scope->free_jobs = job;
}

void job_discard(struct job *job)
{
    struct scope *scope = job->scope;
    lock_take(&scope->lock);
    job_recycle(job);
    lock_release(&scope->lock);
}
