/* libomp's entry points for tasks. Where Ferry comes before libomp among the program's libraries,
 * it keeps target tasks for its own scheduler, and notes what other tasks depend on. Each function
 * ends in a jump to libomp's, so that a tool is still told the program's own call site. */
#include "abi/selection.h"
#include "tasks/bridge.h"
#include "tasks/events.h"
#include "tasks/libomp_entries.h"
#include "tasks/run.h"
#include "tasks/runners.h"
#include "tasks/scopes.h"
#include "tasks/shadows.h"
#include <dlfcn.h>
#include <limits.h>

#define EXPORTED __attribute__((visibility("default")))

/* Jobs that the compiler is filling in. A copy constructor may begin another. */
static _Thread_local struct job *unsubmitted;

/* A target task that libomp has allocated for this thread, until it is submitted. */
static _Thread_local struct kmp_task *latest_target_task;

/* A task that takes part in one finds its variables through libomp's taskgroup. */
static atomic_bool has_task_reductions;

static const struct kmp_dependence on_everything = {.flags = KMP_DEPEND_ALL_MEMORY};

static inline struct dependences list_of(const struct kmp_dependence *first, int32_t count)
{
    return (struct dependences){first, count > 0 ? first + count : first};
}

/* NULL where all tasks are libomp's. Cancellation may discard a task, which only libomp can do. */
static inline struct scope *obtain_scope(int32_t thread)
{
    if (!libomp.are_all_seen || omp_get_cancellation())
        return NULL;
    struct scope *scope = scope_obtain(thread);
    if (scope)
        bridge_watch_thread_end();
    return scope;
}

/* libomp stops its helper threads for good when a thread that it knows ends. And a `teams` region
 * that falls back to the host trips one of its assertions there. */
static bool can_use_helper_threads(void)
{
    static atomic_uint ended_before_first_use = UINT_MAX;
    unsigned ended = lanes_ended_threads;
    atomic_compare_exchange_strong(&ended_before_first_use, &(unsigned){UINT_MAX}, ended);
    if (ended != ended_before_first_use)
        libomp.has_lost_helpers = true;
    return !libomp.has_lost_helpers && offered_device_count() > 0;
}

static struct kmp_task *allocate_in_libomp(const struct __tgt_ident *ident, int32_t thread,
                                           int32_t flags, size_t task_bytes, size_t shared_bytes,
                                           kmp_task_function *function)
{
    return can_use_helper_threads()
               ? LIBOMP(__kmpc_omp_target_task_alloc)(ident, thread, flags, task_bytes,
                                                      shared_bytes, function, -1)
               : __kmpc_omp_task_alloc(ident, thread, flags, task_bytes, shared_bytes, function);
}

struct kmp_task *__kmpc_omp_target_task_alloc(const struct __tgt_ident *ident, int32_t thread,
                                              int32_t flags, size_t task_bytes, size_t shared_bytes,
                                              kmp_task_function *function, int64_t device)
{
    (void)device; /* libomp ignores it too */
    struct scope *scope = has_task_reductions ? NULL : obtain_scope(thread);
    enum task_watch watch = scope ? events_task_watch() : TASKS_UNWATCHED;
    if (!scope || watch == TASKS_WATCHED_DIRECTLY)
        return latest_target_task = allocate_in_libomp(ident, thread, flags & ~TASK_IS_ROUTINE,
                                                       task_bytes, shared_bytes, function);
    offered_device_count(); /* which loads the settings */
    struct job *job = job_create(scope, task_bytes, shared_bytes);
    job->task->function = function;
    job->ident = ident;
    job->flags = flags;
    job->is_watched = watch == TASKS_WATCHED;
    job->next = unsubmitted;
    unsubmitted = job;
    return job->task;
}

/* The task's variables may be mapped, so they last until its construct is retired. */
static int32_t run_for_libomp(int32_t thread, struct kmp_task *task)
{
    struct job *job = task_subject(task);
    run_function(job, thread);
    struct lane *pending =
        __atomic_load_n(__kmpc_omp_get_target_async_handle_ptr(thread), __ATOMIC_RELAXED);
    if (pending)
        __atomic_store_n(&pending->task, job, __ATOMIC_RELEASE);
    else
        job_discard(job);
    return 0;
}

/* A target task of libomp's that runs the job's function. */
static struct kmp_task *give_to_libomp(struct job *job, int32_t thread)
{
    struct kmp_task *task = allocate_in_libomp(job->ident, thread, KMP_TASK_TIED, sizeof *task,
                                               sizeof(struct job *), run_for_libomp);
    struct scope *scope = job->scope;
    lock_take(&scope->lock);
    scope_restock(scope);
    lock_release(&scope->lock);
    task_set_subject(task, job);
    return task;
}

/* What libomp is to be given in place of `task`, or NULL for nothing. */
static inline struct kmp_task *route(int32_t thread, struct kmp_task *task,
                                     struct dependences dependences, const void *return_address)
{
    struct job *job = unsubmitted && unsubmitted->task == task ? unsubmitted : NULL;
    if (job) {
        unsubmitted = job->next;
        if (likely(!places_concern_libomp(job->scope, dependences))) {
            if (unlikely(job->is_watched))
                event_job_created(job, dependences, return_address);
            bridge_submit(job, thread, dependences);
            return NULL;
        }
        task = give_to_libomp(job, thread);
    }
    struct scope *scope = dependences.first < dependences.end ? obtain_scope(thread) : NULL;
    if (scope)
        shadows_announce(scope, thread, dependences);
    return task;
}

int32_t __kmpc_omp_task(const struct __tgt_ident *ident, int32_t thread, struct kmp_task *task)
{
    latest_target_task = NULL;
    task = route(thread, task, list_of(NULL, 0), __builtin_return_address(0));
    return task ? LIBOMP(__kmpc_omp_task)(ident, thread, task) : 0;
}

/* libomp does not keep a target task apart from a host task with `mutexinoutset` that it runs on
 * the spot, as it does in a team of one thread. `inout` gives one of the orders that are allowed.
 */
static void order_exclusive_tasks(struct kmp_dependence *dependences, int32_t count)
{
    for (int32_t i = 0; i < count; i++)
        if (dependences[i].flags == KMP_DEPEND_MUTEX)
            dependences[i].flags = KMP_DEPEND_IN | KMP_DEPEND_OUT;
}

int32_t __kmpc_omp_task_with_deps(const struct __tgt_ident *ident, int32_t thread,
                                  struct kmp_task *task, KMP_DEPENDENCE_PARAMETERS)
{
    if (task == latest_target_task || (unsubmitted && task == unsubmitted->task))
        order_exclusive_tasks(dependences, count);
    latest_target_task = NULL;
    /* A task with a second list, which no compiler makes, is taken to depend on everything. */
    task = route(thread, task,
                 noalias_count > 0 ? list_of(&on_everything, 1) : list_of(dependences, count),
                 __builtin_return_address(0));
    return task ? LIBOMP(__kmpc_omp_task_with_deps)(ident, thread, task, count, dependences,
                                                    noalias_count, noalias)
                : 0;
}

static void await_jobs(int32_t thread, const struct kmp_dependence *dependences, int32_t count)
{
    struct scope *scope = scope_find(thread);
    if (scope)
        bridge_await(scope, list_of(dependences, count));
}

void __kmpc_omp_wait_deps(const struct __tgt_ident *ident, int32_t thread,
                          KMP_DEPENDENCE_PARAMETERS)
{
    await_jobs(thread, dependences, count);
    await_jobs(thread, noalias, noalias_count);
    LIBOMP(__kmpc_omp_wait_deps)(ident, thread, count, dependences, noalias_count, noalias);
}

void __kmpc_omp_taskwait_deps_51(const struct __tgt_ident *ident, int32_t thread,
                                 KMP_DEPENDENCE_PARAMETERS, int32_t nowait)
{
    await_jobs(thread, dependences, count);
    await_jobs(thread, noalias, noalias_count);
    LIBOMP(__kmpc_omp_taskwait_deps_51)(ident, thread, count, dependences, noalias_count, noalias,
                                        nowait);
}

int32_t __kmpc_omp_taskwait(const struct __tgt_ident *ident, int32_t thread)
{
    struct scope *scope = scope_find(thread);
    if (scope) {
        places_take_back(scope);
        atomic_store_explicit(&scope->is_awaited, true, memory_order_relaxed);
    }
    return LIBOMP(__kmpc_omp_taskwait)(ident, thread);
}

/* A taskgroup waits only for a sentinel that was created within it. */
static void count_taskgroup(int32_t thread, int change)
{
    struct scope *scope = scope_find(thread);
    if (scope)
        scope->group_depth += change;
}

void __kmpc_taskgroup(const struct __tgt_ident *ident, int32_t thread)
{
    count_taskgroup(thread, 1);
    LIBOMP(__kmpc_taskgroup)(ident, thread);
}

void __kmpc_end_taskgroup(const struct __tgt_ident *ident, int32_t thread)
{
    count_taskgroup(thread, -1);
    LIBOMP(__kmpc_end_taskgroup)(ident, thread);
}

void *__kmpc_taskred_init(int32_t thread, int32_t count, void *data)
{
    has_task_reductions = true;
    return LIBOMP(__kmpc_taskred_init)(thread, count, data);
}

void *__kmpc_taskred_modifier_init(const struct __tgt_ident *ident, int32_t thread,
                                   int32_t is_worksharing, int32_t count, void *data)
{
    has_task_reductions = true;
    return LIBOMP(__kmpc_taskred_modifier_init)(ident, thread, is_worksharing, count, data);
}

int omp_pause_resource(omp_pause_resource_t kind, int device)
{
    if (kind == omp_pause_hard &&
        (device == offered_device_count() || device == DEVICE_NUMBER_INITIAL))
        runners_dismiss();
    return LIBOMP(omp_pause_resource)(kind, device);
}

int omp_pause_resource_all(omp_pause_resource_t kind)
{
    if (kind == omp_pause_hard)
        runners_dismiss();
    return LIBOMP(omp_pause_resource_all)(kind);
}

/* Code from gcc enters libomp by other names, and some builds of libomp then call the functions
 * above directly. Such a task with dependences is taken to depend on everything. */

#define NEXT(name)                                              \
    __extension__({                                             \
        static __typeof__(name) *_Atomic next;                  \
        if (unlikely(!next))                                    \
            next = (__typeof__(name) *)dlsym(RTLD_NEXT, #name); \
        next;                                                   \
    })

EXPORTED void GOMP_task(void (*function)(void *), void *data, void (*copy)(void *, void *),
                        long bytes, long alignment, bool is_deferred, unsigned flags,
                        void **dependences, int priority, void *event)
{
    enum { HAS_DEPENDENCES = 8 };
    if (flags & HAS_DEPENDENCES) {
        int32_t thread = __kmpc_global_thread_num(NULL);
        struct scope *scope = obtain_scope(thread);
        if (scope)
            shadows_announce(scope, thread, list_of(&on_everything, 1));
    }
    NEXT(GOMP_task)(function, data, copy, bytes, alignment, is_deferred, flags, dependences,
                    priority, event);
}

EXPORTED void GOMP_taskwait_depend(void **dependences)
{
    if (own_scopes)
        await_jobs(__kmpc_global_thread_num(NULL), &on_everything, 1);
    NEXT(GOMP_taskwait_depend)(dependences);
}

EXPORTED void GOMP_taskgroup_start(void)
{
    if (own_scopes)
        count_taskgroup(__kmpc_global_thread_num(NULL), 1);
    NEXT(GOMP_taskgroup_start)();
}

EXPORTED void GOMP_taskgroup_end(void)
{
    if (own_scopes)
        count_taskgroup(__kmpc_global_thread_num(NULL), -1);
    NEXT(GOMP_taskgroup_end)();
}
