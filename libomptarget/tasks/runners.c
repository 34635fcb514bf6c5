#include "tasks/runners.h"

#include "support/cores.h"
#include "support/diagnostics.h"
#include "support/ending.h"
#include "support/waiting.h"
#include "tasks/chains.h"
#include "tasks/run.h"
#include "tasks/scopes.h"
#include <sched.h>

/* A task that creates many jobs and then waits for them runs them fastest itself. So the standby
 * takes a job when the task pauses, or has gone on for some time. While other jobs are running, it
 * takes one only if none has started for a while, and the more there are the longer it lets pass.
 */
enum {
    LOOK_INTERVAL_NS = 2000,
    LONGEST_DELAY_NS = 100000,
    PATIENCE_NS = 10000,
    PATIENCE_WITH_CORES_FULL_NS = 200000,
    PATIENCE_WITH_MANY_NS = 20000000,
    MANY_BEYOND_CORES = 6,
    MOST_BEYOND_CORES = 64,
    /* A runner that has fed a GPU waits this long for more, to save handing over. */
    LINGER_US = 50,
    /* A chain that nothing waits for is polled after this long, to free its lane. */
    QUIET_CHAIN_NS = 20000000,
};

static atomic_bool has_standby; /* or one is on its way */
static atomic_int runner_count;
static atomic_int sleeper_count;   /* that nobody has called yet */
static _Atomic uint32_t calls;     /* that no sleeper has answered yet */
static _Atomic uint32_t is_dozing; /* the standby is between polls of work that takes long */

static atomic_bool is_dismissed;

static struct runner {
    struct runner *next;
    pthread_t thread;
} *_Atomic runners;

static void forget_runners(void)
{
    runners = NULL;
    is_dismissed = false;
    has_standby = false;
    runner_count = sleeper_count = cores_threads_in_libomp = 0;
    calls = is_dozing = 0;
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, forget_runners);
}

static bool has_work(const struct scope *scope)
{
    return scope->ready_count > 0 || scope->chain_count > 0;
}

static bool is_there_work(void)
{
    for (const struct scope *scope = all_scopes; scope; scope = scope->next)
        if (has_work(scope))
            return true;
    return false;
}

static bool should_take_job(struct scope *scope, uint64_t now_ns)
{
    if (scope->ready_count == 0 || scope->has_idle_helper) {
        scope->ready_since_ns = 0;
        return false;
    }
    unsigned changes = scope->changes, running = scope->running_count;
    if (changes != scope->seen_changes || scope->ready_since_ns == 0)
        scope->seen_ns = now_ns;
    scope->seen_changes = changes;
    if (scope->ready_since_ns == 0)
        scope->ready_since_ns = now_ns;
    if (running == 0)
        return now_ns > scope->seen_ns || now_ns - scope->ready_since_ns >= LONGEST_DELAY_NS;
    uint64_t patience_ns = running < cores_count() ? PATIENCE_NS
                           : running < cores_count() + MANY_BEYOND_CORES
                               ? PATIENCE_WITH_CORES_FULL_NS
                               : PATIENCE_WITH_MANY_NS;
    return now_ns - scope->seen_ns >= patience_ns;
}

/* True if it was woken for new work. A call that comes just before is seen after the nap. */
static bool doze(uint64_t idle_ns)
{
    is_dozing = 1;
    nap_on(&is_dozing, 1, idle_ns);
    return !atomic_exchange(&is_dozing, 0);
}

/* A scope with a job to take, or NULL after `spin_us` with nothing to watch. */
static struct scope *stand_by(void)
{
    for (uint64_t idle_since_ns = monotonic_ns(); !is_dismissed;) {
        stop_if_ending();
        uint64_t now_ns = monotonic_ns();
        bool is_needed = false;
        for (struct scope *scope = all_scopes; scope; scope = scope->next) {
            if (should_take_job(scope, now_ns)) {
                scope->ready_since_ns = 0;
                return scope;
            }
            is_needed |= has_work(scope);
            if (chains_poll(scope, QUIET_CHAIN_NS))
                idle_since_ns = now_ns;
        }
        uint64_t idle_ns = now_ns - idle_since_ns;
        if (idle_ns < settings.tuning.spin_us * 1000) {
            for (uint64_t waited = 0; monotonic_ns() - now_ns < LOOK_INTERVAL_NS;)
                spin_briefly(&waited, UINT32_MAX);
            sched_yield();
        } else if (is_needed) {
            if (doze(idle_ns))
                idle_since_ns = monotonic_ns();
        } else {
            break;
        }
    }
    return NULL;
}

static bool has_no_helper(const struct scope *scope)
{
    return !scope->has_idle_helper;
}

static void serve(struct scope *scope)
{
    for (uint64_t waited = 0; has_no_helper(scope);)
        if (run_ready_jobs(scope, has_no_helper))
            waited = 0;
        else if (scope->chain_count == 0 || !spin_briefly(&waited, LINGER_US))
            return;
}

static void sleep_until_called(void)
{
    atomic_fetch_add(&sleeper_count, 1);
    /* Whoever left work meanwhile may have found no runner to call. */
    if (is_there_work())
        runners_call();
    for (uint32_t count = calls;
         count == 0 || !atomic_compare_exchange_weak(&calls, &count, count - 1); count = calls)
        sleep_on(&calls, 0);
}

/* libomp binds each thread that it meets to the first place, which is the main thread's. */
static void introduce_to_libomp(void)
{
    cores_threads_in_libomp++;
    omp_get_num_procs();
    cores_let_thread_roam(pthread_self());
}

static void *run_jobs(void *unused)
{
    pthread_setname_np(pthread_self(), "ferry-runner");
    introduce_to_libomp();
    while (!is_dismissed) {
        struct scope *scope = stand_by();
        has_standby = false;
        if (scope) {
            for (const struct scope *other = all_scopes; other; other = other->next)
                if (other != scope && has_work(other))
                    runners_call();
            serve(scope);
        }
        if (!scope || atomic_exchange(&has_standby, true))
            sleep_until_called();
    }
    return unused;
}

static bool wake_sleeper(void)
{
    for (int count = sleeper_count; count > 0;) {
        if (atomic_compare_exchange_weak(&sleeper_count, &count, count - 1)) {
            atomic_fetch_add(&calls, 1);
            wake_one(&calls);
            return true;
        }
    }
    return false;
}

/* A runner that ends its jobs goes on standby, so it is enough that there is one. */
static bool start_runner(void)
{
    struct runner *runner = or_die(calloc(1, sizeof *runner));
    int others = atomic_fetch_add(&runner_count, 1);
    if (others < (int)cores_count() + MOST_BEYOND_CORES &&
        cores_start_thread(run_jobs, NULL, 0, &runner->thread)) {
        while (!atomic_compare_exchange_weak(&runners, &runner->next, runner))
            continue;
        return true;
    }
    free(runner);
    atomic_fetch_sub(&runner_count, 1);
    if (others == 0)
        out_of_host_memory("no thread can be started for nowait constructs");
    return false;
}

void runners_call(void)
{
    /* Either a standby that is giving up sees the caller's work, or the caller sees it gone. */
    atomic_thread_fence(memory_order_seq_cst);
    if (likely(has_standby)) {
        if (unlikely(is_dozing) && atomic_exchange(&is_dozing, 0))
            wake_all(&is_dozing);
        return;
    }
    while (!atomic_exchange(&has_standby, true) && !wake_sleeper() && !start_runner()) {
        has_standby = false;
        if (sleeper_count == 0)
            return;
    }
}

/* It is a destructor too, since libomp's comes next. */
__attribute__((destructor)) void runners_dismiss(void)
{
    enum { PATIENCE_SECONDS = 1 };
    if (!runners || ending_has_begun)
        return;
    for (const struct scope *scope = all_scopes; scope; scope = scope->next)
        if (has_work(scope) || scope->running_count > 0)
            return;
    is_dismissed = true;
    atomic_fetch_add(&calls, (uint32_t)runner_count);
    wake_all(&calls);
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += PATIENCE_SECONDS;
    for (struct runner *runner; (runner = runners); free(runner)) {
        if (pthread_timedjoin_np(runner->thread, NULL, &deadline) != 0)
            return;
        runners = runner->next;
    }
    forget_runners();
}
