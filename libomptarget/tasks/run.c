#include "tasks/run.h"

#include "tasks/chains.h"
#include "tasks/events.h"
#include "tasks/graph.h"
#include "tasks/runners.h"

static _Thread_local struct run *innermost;

static const void *current_context(int32_t thread)
{
    return (const void *)__kmpc_omp_get_target_async_handle_ptr(thread);
}

bool run_is_in_progress(void)
{
    return innermost != NULL;
}

/* A region that runs on the host may hold constructs of its own, in other tasks. */
OUT_OF_LINE struct run *run_current(void)
{
    struct run *run = innermost;
    return run && (!run->context || run->context == current_context(__kmpc_global_thread_num(NULL)))
               ? run
               : NULL;
}

void run_function(struct job *job, int32_t thread)
{
    job->task->function(thread, job->task);
    if (job->flags & KMP_TASK_HAS_DESTRUCTORS)
        job->task->destructors(thread, job->task);
}

/* The function may change the current task's control variables, so it gets a task to itself. */
static void run_in_own_task(struct run *run)
{
    struct job *job = run->job;
    int32_t thread = __kmpc_global_thread_num(job->ident);
    struct kmp_task *task =
        __kmpc_omp_task_alloc(job->ident, thread, KMP_TASK_TIED, sizeof *task, 0, NULL);
    if (unlikely(job->is_watched))
        event_own_task_follows(job);
    __kmpc_omp_task_begin_if0(job->ident, thread, task);
    run->context = current_context(thread);
    omp_set_default_device(job->default_device);
    struct ferry_float_modes own_modes = ferry_get_float_modes();
    ferry_set_float_modes(job->float_modes);
    run_function(job, thread);
    ferry_set_float_modes(own_modes);
    __kmpc_omp_task_complete_if0(job->ident, thread, task);
}

static void await_predecessors(void *job)
{
    chains_await_predecessors(job);
}

OUT_OF_LINE void run_await_predecessors(struct run *run)
{
    if (run->job->predecessors.count > 0)
        chains_await_predecessors(run->job);
}

OUT_OF_LINE enum ferry_status run_acquire_lane(struct run *run, struct device *device,
                                               struct lane **lane)
{
    static const struct item_list nothing;
    struct job *job = run->job;
    run->went_to_gpu = !device_is_immediate(device);
    if (run->predecessors.await)
        TRY(chains_follow(job, device, &run->lane));
    if (run->lane) {
        run->predecessors.include_kernel = job->involves_kernel;
        run->predecessors.held = job->chain ? &run->lane->backlog.held : &nothing;
        run->lane->construct.predecessors = &run->predecessors;
    } else {
        run_await_predecessors(run);
        TRY(lane_acquire(device, &run->lane));
    }
    *lane = run->lane;
    return FERRY_OK;
}

/* Destructors run when the function returns, which must not be before the work is complete. */
bool run_leave_in_flight(struct run *run, bool is_kernel)
{
    struct lane *lane = run->lane;
    bool is_behind = lane->construct.predecessors != NULL;
    run->job->involves_kernel = is_kernel || (is_behind && run->predecessors.include_kernel);
    run->is_on_device = (lane->queue.busy || is_behind) &&
                        !(run->job->flags & KMP_TASK_HAS_DESTRUCTORS) && backlog_begin(lane);
    return run->is_on_device;
}

static bool has_work_for_others(const struct scope *scope)
{
    return scope->first_ready || scope->chain_count > 0;
}

/* Needs the lock, and releases it while the function runs. */
static void run_job(struct job *job)
{
    struct scope *scope = job->scope;
    struct run run = {.job = job, .outer = innermost};
    if (job->unfinished > 0)
        run.predecessors = (struct predecessors){.await = await_predecessors, .context = job};
    else
        job->predecessors.count = 0;
    bool leaves_work = has_work_for_others(scope);
    lock_release(&scope->lock);
    if (leaves_work)
        runners_call();

    innermost = &run;
    if ((job->flags & TASK_IS_ROUTINE) && !job->is_watched)
        job->task->function(0, job->task);
    else
        run_in_own_task(&run);
    innermost = run.outer;
    if (run.lane && !run.is_on_device) {
        if (job->chain)
            backlog_clear(run.lane);
        lane_release(run.lane);
    }

    lock_take(&scope->lock);
    graph_note_device(job, run.went_to_gpu);
    if (run.is_on_device) {
        chains_append(job, run.lane);
        return;
    }
    if (job->chain)
        chains_dissolve(job);
    graph_end(job);
}

bool run_ready_jobs(struct scope *scope, bool (*goes_on)(const struct scope *scope))
{
    if (atomic_load_explicit(&scope->ready_count, memory_order_relaxed) == 0)
        return false;
    lock_take(&scope->lock);
    COUNT_UP(&scope->running_count, 1);
    struct job *job = graph_take(scope);
    bool has_run = job != NULL;
    for (; job; job = goes_on(scope) ? graph_take(scope) : NULL)
        run_job(job);
    COUNT_UP(&scope->running_count, -1);
    bool leaves_work = has_work_for_others(scope);
    lock_release(&scope->lock);
    if (leaves_work)
        runners_call();
    return has_run;
}
