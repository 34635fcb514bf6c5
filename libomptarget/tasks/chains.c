#include "tasks/chains.h"

#include "support/diagnostics.h"
#include "support/ending.h"
#include "support/waiting.h"
#include "tasks/graph.h"
#include "tasks/runners.h"
#include "tasks/scopes.h"

enum {
    /* A lane remembers all its backlog, so a longer chain goes on in another. */
    MAX_CHAIN_JOBS = 4096,
    /* With more chains than this they are polled in any case, so that their lanes get reused. */
    MAX_UNPOLLED_CHAINS = 8,
};

static bool is_behind_other_chain(const struct job *job)
{
    vector_each (predecessor, &job->predecessors)
        if (job_if_unfinished(*predecessor) && predecessor->job->chain != job->chain)
            return true;
    return false;
}

/* One past the job to poll for: the first that is wanted, or else the last. 0 for no poll. */
static size_t choose_poll(const struct scope *scope, const struct chain *chain, uint64_t quiet_ns)
{
    if (chain->device->waiters > 0) /* perhaps for data that this chain uploads */
        return chain->ended + 1;
    for (size_t i = chain->ended; i < chain->jobs.count; i++)
        if (chain->jobs.data[i]->is_wanted)
            return i + 1;
    bool is_due = !chain->jobs.data[chain->jobs.count - 1]->is_open ||
                  scope->chain_count > MAX_UNPOLLED_CHAINS ||
                  monotonic_ns() - chain->submitted_ns >= quiet_ns;
    return is_due ? chain->jobs.count : 0;
}

static void poll_all_scopes(uint64_t *waited)
{
    stop_if_ending();
    for (struct scope *scope = all_scopes; scope; scope = scope->next)
        chains_poll(scope, UINT64_MAX);
    back_off(waited);
}

/* Unmapping may have to wait for another chain's copy, which nobody else may be polling. */
static void retire(struct chain *chain, size_t end)
{
    void (*outer)(uint64_t *) = device_wait_actively;
    device_wait_actively = poll_all_scopes;
    if (backlog_retire(chain->lane, end) != FERRY_OK)
        die_in_backlog(chain->lane);
    device_wait_actively = outer;
}

/* Needs the lock, and releases it meanwhile. The caller holds the chain. Jobs end in the order of
 * their dependences, so one that is complete may still have to wait for another chain's. */
static bool end_completed(struct scope *scope, struct chain *chain, size_t end)
{
    lock_release(&scope->lock);
    enum ferry_status status = backlog_poll(chain->lane, end);
    if (status != FERRY_OK && status != FERRY_PENDING)
        die_in_backlog(chain->lane);
    lock_take(&scope->lock);
    size_t first = chain->ended, last = first;
    while (status == FERRY_OK && last < end && !is_behind_other_chain(chain->jobs.data[last]))
        last++;
    for (size_t i = last; status == FERRY_OK && i < end; i++)
        if (is_behind_other_chain(chain->jobs.data[i]))
            graph_want_predecessors(chain->jobs.data[i]);
    if (last == first)
        return false;

    lock_release(&scope->lock);
    retire(chain, last);
    lock_take(&scope->lock);
    for (; chain->ended < last; chain->ended++)
        graph_end(chain->jobs.data[chain->ended]);
    return true;
}

static struct lane *dissolve(struct scope *scope, struct chain *chain)
{
    struct lane *lane = chain->lane;
    TAILQ_REMOVE(&scope->chains, chain, link);
    COUNT_UP(&scope->chain_count, -1);
    if (scope->spare_chain) {
        vector_free(&scope->spare_chain->jobs);
        free(scope->spare_chain);
    }
    scope->spare_chain = chain;
    return lane;
}

void chains_dissolve(struct job *job)
{
    dissolve(job->scope, job->chain);
}

bool chains_poll(struct scope *scope, uint64_t quiet_ns)
{
    if (atomic_load_explicit(&scope->chain_count, memory_order_relaxed) == 0)
        return false;
    lock_take(&scope->lock);
    struct chain *chain;
    size_t end = 0;
    TAILQ_FOREACH(chain, &scope->chains, link)
    {
        end = chain->is_held ? 0 : choose_poll(scope, chain, quiet_ns);
        if (end > 0)
            break;
    }
    bool has_progress = false;
    struct lane *emptied = NULL;
    if (chain) {
        /* The others get their turns first next time. */
        TAILQ_REMOVE(&scope->chains, chain, link);
        TAILQ_INSERT_TAIL(&scope->chains, chain, link);
        chain->is_held = true;
        has_progress = end_completed(scope, chain, end);
        chain->is_held = false;
        if (chain->ended == chain->jobs.count)
            emptied = dissolve(scope, chain);
    }
    lock_release(&scope->lock);
    if (emptied) {
        backlog_clear(emptied);
        lane_release(emptied);
    }
    if (has_progress && scope->ready_count > 0)
        runners_call();
    return has_progress;
}

static void poll_or_back_off(struct scope *scope, uint64_t *waited)
{
    stop_if_ending();
    if (!chains_poll(scope, UINT64_MAX))
        back_off(waited);
}

void chains_await(struct scope *scope, struct job_reference job)
{
    lock_take(&scope->lock);
    if (job_if_unfinished(job))
        job.job->is_wanted = true;
    lock_release(&scope->lock);
    for (uint64_t waited = 0; job_if_unfinished(job);)
        poll_or_back_off(scope, &waited);
    /* Only for ThreadSanitizer, in a program that has it: it sees locks but not Ferry's atomics. */
    lock_take(&scope->lock);
    lock_release(&scope->lock);
}

void chains_await_predecessors(struct job *job)
{
    struct scope *scope = job->scope;
    struct chain *own = job->chain;
    lock_take(&scope->lock);
    graph_want_predecessors(job);
    for (uint64_t waited = 0; job->unfinished > 0;) {
        if (own && own->ended < own->jobs.count) {
            size_t end = choose_poll(scope, own, 0);
            if (end_completed(scope, own, end))
                continue;
        }
        lock_release(&scope->lock);
        poll_or_back_off(scope, &waited);
        lock_take(&scope->lock);
    }
    lock_release(&scope->lock);
}

enum route { ROUTE_BEHIND, ROUTE_WAIT, ROUTE_RETRY };

/* Sets job->chain to a chain that ends with a predecessor, if there is one. */
static enum route choose_route(struct job *job, const struct device *device)
{
    struct chain *home = NULL;
    bool is_any_held = false;
    vector_each (each, &job->predecessors) {
        const struct job *predecessor = job_if_unfinished(*each);
        if (!predecessor)
            continue;
        struct chain *chain = predecessor->chain;
        if (chain->device != device)
            return ROUTE_WAIT;
        is_any_held |= chain->is_held;
        job->involves_kernel |= predecessor->involves_kernel;
        if (predecessor->backlog_end == chain->jobs.count && chain->jobs.count < MAX_CHAIN_JOBS)
            home = chain;
    }
    if (job->unfinished == 0 || device->ready_epoch != registry_epoch())
        return ROUTE_WAIT;
    if (is_any_held)
        return ROUTE_RETRY;
    vector_each (each, &job->predecessors)
        if (job_if_unfinished(*each) && each->job->chain != home && !device->operations->follow)
            return ROUTE_WAIT;
    job->chain = home;
    return ROUTE_BEHIND;
}

/* No job of a held chain can end, so the same predecessors are unfinished until they are let go. */
static void hold_predecessors(const struct job *job, bool holds)
{
    vector_each (each, &job->predecessors)
        if (job_if_unfinished(*each))
            each->job->chain->is_held = holds;
    if (job->chain)
        job->chain->is_held = true;
}

static enum ferry_status follow_other_chains(const struct job *job, struct lane *lane)
{
    vector_each (each, &job->predecessors) {
        const struct job *predecessor = job_if_unfinished(*each);
        if (!predecessor || predecessor->chain == job->chain)
            continue;
        struct lane *leader = predecessor->chain->lane;
        TRY(queue_follow(&lane->queue, &leader->queue,
                         leader->backlog.entries.data[predecessor->backlog_end - 1].ticket));
    }
    return FERRY_OK;
}

enum ferry_status chains_follow(struct job *job, struct device *device, struct lane **lane)
{
    struct scope *scope = job->scope;
    *lane = NULL;
    lock_take(&scope->lock);
    enum route route;
    for (uint64_t waited = 0; (route = choose_route(job, device)) == ROUTE_RETRY;) {
        lock_release(&scope->lock);
        stop_if_ending();
        back_off(&waited);
        lock_take(&scope->lock);
    }
    if (route == ROUTE_BEHIND)
        hold_predecessors(job, true);
    lock_release(&scope->lock);
    if (route == ROUTE_WAIT)
        return FERRY_OK;

    if (job->chain)
        *lane = job->chain->lane;
    TRY(job->chain ? device_activate(device) : lane_acquire(device, lane));
    TRY(follow_other_chains(job, *lane));
    lock_take(&scope->lock);
    hold_predecessors(job, false);
    lock_release(&scope->lock);
    return FERRY_OK;
}

void chains_append(struct job *job, struct lane *lane)
{
    struct scope *scope = job->scope;
    struct chain *chain = job->chain;
    if (!chain) {
        chain = scope->spare_chain ? scope->spare_chain : or_die(calloc(1, sizeof *chain));
        scope->spare_chain = NULL;
        chain->lane = lane;
        chain->device = lane->queue.device;
        chain->jobs.count = chain->ended = 0;
        TAILQ_INSERT_TAIL(&scope->chains, chain, link);
        COUNT_UP(&scope->chain_count, 1);
    }
    *vector_push(&chain->jobs) = job;
    chain->submitted_ns = monotonic_ns();
    chain->is_held = false;
    job->chain = chain;
    job->backlog_end = chain->jobs.count;
    job->state = JOB_ON_DEVICE;
    if (backlog_is_open(lane))
        graph_open(job);
}
