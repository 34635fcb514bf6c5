#include "support/workers.h"

#include "support/cores.h"
#include "support/libomp.h"
#include "support/settings.h"
#include "support/waiting.h"
#include <ferry/ordering.h>
#include <ferry/processor.h>
#include <sched.h>
#include <stdlib.h>

enum { MAX_WORKERS = 8192 };

enum worker_state {
    WORKER_IDLE,
    WORKER_ASLEEP,
    WORKER_POSTED, /* it has a part to do, which the leader may still take back */
    WORKER_RUNNING,
    WORKER_AWAITED, /* running, while its leader sleeps */
};

struct worker {
    /* The worker watches this line. */
    _Alignas(2 * CACHE_LINE_BYTES) _Atomic uint32_t state;
    uint32_t member;
    struct ferry_job *job;
    struct ferry_float_modes float_modes;

    /* Only leaders touch this one, so hiring costs no cache miss. */
    _Alignas(2 * CACHE_LINE_BYTES) atomic_bool is_hired;
    bool is_posted;
    int avoided_core;
    uint64_t passed_over_ticks; /* when a brief job last let it sleep on */
    struct worker *next_hired;
    pthread_t thread;
};

static struct worker *workers[MAX_WORKERS];
static _Atomic uint32_t worker_count;
static pthread_mutex_t growth_lock = PTHREAD_MUTEX_INITIALIZER;

static bool change_state(struct worker *worker, uint32_t from, uint32_t to)
{
    return atomic_compare_exchange_strong(&worker->state, &from, to);
}

/* libomp's threads spin between the host's parallel regions. A worker that spun beside them for
 * long would have the kernel move one of them onto its leader's core. */
static uint64_t idle_spin_us(void)
{
    enum { BESIDE_LIBOMP_US = 5 };
    bool has_company = __kmpc_global_num_threads(NULL) - cores_threads_in_libomp > 1;
    return has_company ? MIN(settings.tuning.spin_us, BESIDE_LIBOMP_US) : settings.tuning.spin_us;
}

static void await_post(struct worker *self)
{
    for (uint64_t waited = 0, spin_us = idle_spin_us();;) {
        uint32_t state = atomic_load_explicit(&self->state, memory_order_relaxed);
        if (state == WORKER_POSTED && change_state(self, WORKER_POSTED, WORKER_RUNNING))
            return;
        if (spin_briefly(&waited, spin_us))
            continue;
        if (state == WORKER_ASLEEP || change_state(self, WORKER_IDLE, WORKER_ASLEEP))
            sleep_on(&self->state, WORKER_ASLEEP);
        waited = 0;
    }
}

static void *work(void *argument)
{
    struct worker *self = argument;
    pthread_setname_np(pthread_self(), "ferry-worker");
    for (;;) {
        await_post(self);
        ferry_happens_after(self);
        ferry_set_float_modes(self->float_modes);
        self->job->run(self->job, self->member);
        ferry_happens_before(self);
        if (atomic_exchange(&self->state, WORKER_IDLE) == WORKER_AWAITED)
            wake_all(&self->state);
    }
    return NULL;
}

/* A child has none of its parent's threads. */
static void forget_workers(void)
{
    worker_count = 0;
    growth_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, forget_workers);
}

/* False if there cannot be a worker with this index. */
static COLD bool add_worker(uint32_t index)
{
    pthread_mutex_lock(&growth_lock);
    struct worker *worker =
        index == worker_count ? aligned_alloc(_Alignof(struct worker), sizeof *worker) : NULL;
    if (worker) {
        *worker = (struct worker){.avoided_core = -1};
        workers[index] = worker;
        if (cores_start_thread(work, worker, index + 1, &worker->thread))
            worker_count = index + 1;
        else
            free(worker);
    }
    pthread_mutex_unlock(&growth_lock);
    return index < worker_count;
}

/* Returns the hired workers as a list, and sets the job's number of members. */
static struct worker *hire(struct ferry_job *job)
{
    uint32_t limit = job->flags & FERRY_JOB_EXACT ? MAX_WORKERS : cores_count() - 1;
    uint32_t members = 1;
    struct worker *first = NULL, **last = &first;
    for (uint32_t i = 0; i < limit && members < job->members; i++) {
        if (unlikely(i >= atomic_load_explicit(&worker_count, memory_order_acquire)) &&
            !add_worker(i))
            break;
        struct worker *worker = workers[i];
        if (atomic_load_explicit(&worker->is_hired, memory_order_relaxed) ||
            atomic_exchange_explicit(&worker->is_hired, true, memory_order_acquire))
            continue;
        *last = worker;
        last = &worker->next_hired;
        members++;
    }
    *last = NULL;
    job->members = members;
    return first;
}

/* Waking a thread costs more than a brief job saves, unless more jobs follow while it still spins.
 */
static bool is_worth_waking(struct worker *worker)
{
    uint64_t before = worker->passed_over_ticks;
    worker->passed_over_ticks = ferry_ticks();
    return worker->passed_over_ticks - before < 2 * idle_spin_us() * FERRY_TICKS_PER_US;
}

static void post(struct worker *worker, struct ferry_job *job, uint32_t member,
                 struct ferry_float_modes float_modes)
{
    worker->member = member;
    worker->job = job;
    worker->float_modes = float_modes;
    worker->is_posted = true;
    ferry_happens_before(worker);
    if (likely(change_state(worker, WORKER_IDLE, WORKER_POSTED)))
        return;
    worker->is_posted = !(job->flags & FERRY_JOB_BRIEF) || is_worth_waking(worker);
    if (worker->is_posted) {
        atomic_store(&worker->state, WORKER_POSTED);
        wake_all(&worker->state);
    }
}

/* A worker may be late because it is waiting for this very core. The kernel sees no reason to move
 * it while libomp's threads spin on the others. */
static bool take_back(struct worker *worker)
{
    if (!worker->is_posted)
        return true;
    if (atomic_load_explicit(&worker->state, memory_order_relaxed) != WORKER_POSTED ||
        !change_state(worker, WORKER_POSTED, WORKER_IDLE))
        return false;
    int core = sched_getcpu();
    if (unlikely(worker->avoided_core != core)) {
        worker->avoided_core = core;
        cores_keep_thread_off(worker->thread, core);
    }
    return true;
}

static void await_end(struct worker *worker)
{
    uint32_t state;
    for (uint64_t waited = 0;
         (state = atomic_load_explicit(&worker->state, memory_order_acquire)) >= WORKER_POSTED;) {
        if (state == WORKER_POSTED)
            back_off(&waited);
        else if (!spin_briefly(&waited, settings.tuning.spin_us) &&
                 (state == WORKER_AWAITED || change_state(worker, WORKER_RUNNING, WORKER_AWAITED)))
            sleep_on(&worker->state, WORKER_AWAITED);
    }
    ferry_happens_after(worker);
}

void workers_run(struct ferry_job *job)
{
    struct worker *hired = job->members > 1 ? hire(job) : NULL;
    struct ferry_float_modes float_modes = ferry_get_float_modes();
    uint32_t member = 0;
    for (struct worker *worker = hired; worker; worker = worker->next_hired)
        post(worker, job, ++member, float_modes);
    job->run(job, 0);
    if (!(job->flags & FERRY_JOB_SIDE_BY_SIDE))
        for (struct worker *worker = hired; worker; worker = worker->next_hired)
            if (take_back(worker))
                job->run(job, worker->member);
    for (struct worker *worker = hired, *next; worker; worker = next) {
        next = worker->next_hired;
        await_end(worker);
        atomic_store_explicit(&worker->is_hired, false, memory_order_release);
    }
}
