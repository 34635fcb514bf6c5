#include "tasks/bridge.h"

#include "support/diagnostics.h"
#include "support/ending.h"
#include "support/waiting.h"
#include "tasks/chains.h"
#include "tasks/events.h"
#include "tasks/graph.h"
#include "tasks/libomp_entries.h"
#include "tasks/run.h"
#include "tasks/runners.h"
#include "tasks/scopes.h"
#include "tasks/shadows.h"

enum {
    /* A poll gives its thread back to libomp after this long, for the program's own tasks. */
    POLL_NS = 20000,
    /* A thread that comes back sooner than this found no such task, and may nap. */
    IDLE_RETURN_NS = 10000,
    /* A waiter that is not the owner leaves a chain alone while the owner is adding to it. */
    QUIET_CHAIN_NS = 50000,
};

extern int __cxa_thread_atexit_impl(void (*destructor)(void *), void *argument, void *dso_symbol);

static int32_t start_sentinel(int32_t thread, struct kmp_task *task)
{
    char *batch = task_subject(task);
    __atomic_store_n(__kmpc_omp_get_target_async_handle_ptr(thread), batch + SENTINEL_TAG,
                     __ATOMIC_RELEASE);
    return 0;
}

/* Untied, so that any waiting thread may poll it. Being detachable makes libomp keep track of it
 * even in a team of one thread. */
static void create_sentinel(const struct __tgt_ident *ident, int32_t thread, struct batch *batch)
{
    struct kmp_task *task = __kmpc_omp_task_alloc(ident, thread, KMP_TASK_DETACHABLE, sizeof *task,
                                                  sizeof(struct batch *), start_sentinel);
    task_set_subject(task, batch);
    event_own_task_follows(NULL);
    LIBOMP(__kmpc_omp_task)(ident, thread, task);
}

static bool has_no_due_shadows(const struct scope *scope)
{
    return !scope->has_due_shadows;
}

static bool always(const struct scope *scope)
{
    (void)scope;
    return true;
}

static bool is_busy(struct scope *scope)
{
    lock_take(&scope->lock);
    bool has_jobs = scope->first_ready || scope->running_count > 0 || scope->chain_count > 0;
    lock_release(&scope->lock);
    return has_jobs;
}

/* Its tasks may be behind shadows, which only a poll of a sentinel fulfils. */
static void wait_for_libomp(const struct scope *scope)
{
    static const struct __tgt_ident nowhere = {.Source = ";unknown;unknown;0;0;;"};
    int32_t thread = __kmpc_global_thread_num(&nowhere);
    if (scope_find(thread) == scope)
        LIBOMP(__kmpc_omp_taskwait)(&nowhere, thread);
}

/* Runs when a thread ends, and first of all when it calls exit. A job that calls exit cannot wait
 * for itself. */
static void finish_own_jobs(void *unused)
{
    (void)unused;
    if (run_is_in_progress())
        return;
    for (struct scope *scope = own_scopes; scope; scope = scope->next_of_thread)
        for (uint64_t waited = 0; !ending_has_begun && is_busy(scope);)
            if (!run_ready_jobs(scope, always) && !chains_poll(scope, 0))
                back_off(&waited);
    for (struct scope *scope = own_scopes; scope && !ending_has_begun;
         scope = scope->next_of_thread) {
        if (scope->is_outermost && scope->is_filter_used) {
            wait_for_libomp(scope);
            break;
        }
    }
    scopes_disown();
}

void bridge_watch_thread_end(void)
{
    static _Thread_local bool is_watched;
    if (unlikely(!is_watched) && __cxa_thread_atexit_impl(finish_own_jobs, NULL, &libomp) != 0)
        or_die(NULL);
    is_watched = true;
}

void bridge_submit(struct job *job, int32_t thread, struct dependences dependences)
{
    struct scope *scope = job->scope;
    const struct __tgt_ident *ident = job->ident;
    job->default_device = omp_get_default_device();
    job->float_modes = ferry_get_float_modes();

    lock_take(&scope->lock);
    struct batch *batch = scope->batches;
    bool needs_sentinel = !batch || batch->group_depth != scope->group_depth;
    if (needs_sentinel) {
        batch = or_die(calloc(1, sizeof *batch));
        batch->scope = scope;
        batch->outer = scope->batches;
        batch->group_depth = scope->group_depth;
        scope->batches = batch;
        COUNT_UP(&scope->batch_count, 1);
    }
    job->batch = batch;
    atomic_store_explicit(&scope->is_awaited, false, memory_order_relaxed);
    bool had_ready_job = scope->first_ready != NULL;
    graph_add(job, dependences);
    bool needs_runner = !had_ready_job && (scope->first_ready || scope->chain_count > 0);
    scope_restock(scope);
    lock_release(&scope->lock);

    if (needs_runner)
        runners_call();
    if (needs_sentinel)
        create_sentinel(ident, thread, batch);
}

static void await_job(void *scope, struct job_reference job)
{
    if (job.job)
        chains_await(scope, job);
}

void bridge_await(struct scope *scope, struct dependences dependences)
{
    for (const struct kmp_dependence *each = dependences.first; each < dependences.end; each++)
        places_visit_conflicts(scope, each, await_job, scope);
}

/* This thread is in the shadows' team, so libomp completes them on the spot. */
static bool report_to_libomp(struct batch *batch)
{
    struct scope *scope = batch->scope;
    __typeof__(scope->due_shadows) due = {0};
    lock_take(&scope->lock);
    if (scope->has_due_shadows) {
        due = scope->due_shadows;
        scope->due_shadows = (__typeof__(due)){0};
        scope->has_due_shadows = false;
    }
    bool is_over = batch->unfinished == 0;
    if (is_over) {
        struct batch **link = &scope->batches;
        while (*link != batch)
            link = &(*link)->outer;
        *link = batch->outer;
    }
    COUNT_UP(&scope->batch_count, -is_over);
    lock_release(&scope->lock);
    vector_each (event, &due)
        shadows_fulfil(*event);
    vector_free(&due);
    if (is_over)
        free(batch);
    return is_over;
}

/* Only a thread that needs all the jobs to end runs any. Another might never get back to a task
 * that a kernel is waiting for. */
static bool make_progress(struct scope *scope)
{
    bool helps = scope_is_own(scope) && scope->is_awaited;
    if (helps) {
        bool is_idle = scope->ready_count == 0;
        if (scope->has_idle_helper != is_idle)
            atomic_store_explicit(&scope->has_idle_helper, is_idle, memory_order_relaxed);
        if (!is_idle && run_ready_jobs(scope, has_no_due_shadows))
            return true;
    }
    bool is_growing = scope->ready_count > 0 || scope->running_count > 0;
    return chains_poll(scope, is_growing ? UINT64_MAX : helps ? 0 : QUIET_CHAIN_NS);
}

bool bridge_poll(struct batch *batch)
{
    struct scope *scope = batch->scope;
    uint64_t start_ns = monotonic_ns();
    uint64_t waited = start_ns - batch->polled_ns < IDLE_RETURN_NS ? batch->waited : 0;
    while (batch->unfinished > 0 && !scope->has_due_shadows) {
        stop_if_ending();
        if (make_progress(scope)) {
            waited = 0;
            continue;
        }
        if (monotonic_ns() - start_ns >= POLL_NS)
            break;
        back_off(&waited);
    }
    if (scope_is_own(scope))
        atomic_store_explicit(&scope->has_idle_helper, false, memory_order_relaxed);
    batch->waited = waited;
    batch->polled_ns = monotonic_ns();
    return report_to_libomp(batch);
}
