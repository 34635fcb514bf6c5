#include "work.h"
#include "driver.h"

enum { MAX_CHAIN = 1 << 20, SLICES_PER_POLL = 4 };

static struct sim_queue pending = TAILQ_HEAD_INITIALIZER(pending);

void sim_work_submit(struct sim_work *work)
{
    TAILQ_INSERT_TAIL(&pending, work, in_pending);
    if (work->queue)
        TAILQ_INSERT_TAIL(work->queue, work, in_queue);
    for (size_t i = 0; i < work->wait_count; i++)
        work->waits[i]->waiters++;
}

void sim_work_set_completion(struct sim_work *work, struct sim_signal *signal)
{
    work->completion = signal;
    /* Newest first: work that shares a signal and has no order runs backwards. */
    LIST_INSERT_HEAD(&signal->producers, work, in_producers);
}

static void work_remove(struct sim_work *work)
{
    TAILQ_REMOVE(&pending, work, in_pending);
    if (work->queue)
        TAILQ_REMOVE(work->queue, work, in_queue);
    if (work->completion)
        LIST_REMOVE(work, in_producers);
    for (size_t i = 0; i < work->wait_count; i++)
        work->waits[i]->waiters--;
    work->retire(work);
    sim_wake();
}

void sim_work_cancel_all(struct sim_queue *queue)
{
    struct sim_work *work;
    while ((work = TAILQ_FIRST(queue))) {
        if (work->running)
            sim_sleep();
        else
            work_remove(work);
    }
}

/* Work starts in queue order, so whatever holds up earlier work also holds up this. */
static struct sim_work *queue_blocker(struct sim_work *work)
{
    if (!work->queue)
        return NULL;
    struct sim_work *first = TAILQ_FIRST(work->queue);
    for (struct sim_work *at = work; at != first; at = TAILQ_PREV(at, sim_queue, in_queue)) {
        if (!at->may_overtake)
            return first;
        if (TAILQ_PREV(at, sim_queue, in_queue)->blocks_later)
            return TAILQ_PREV(at, sim_queue, in_queue);
    }
    return NULL;
}

static struct sim_signal *unmet_wait(const struct sim_work *work)
{
    for (size_t i = 0; i < work->wait_count; i++)
        if (work->waits[i]->value != 0)
            return work->waits[i];
    return NULL;
}

/* The runnable work at the end of the goal's chain of dependencies, if there is any. */
static struct sim_work *next_towards(struct sim_work *goal)
{
    for (int length = 0; goal && length < MAX_CHAIN; length++) {
        struct sim_work *blocker = queue_blocker(goal);
        struct sim_signal *signal = unmet_wait(goal);
        if (!blocker && !signal)
            return goal->running ? NULL : goal;
        goal = blocker ? blocker : LIST_FIRST(&signal->producers);
    }
    return NULL;
}

static enum sim_progress work_step(struct sim_work *work)
{
    work->running = true;
    enum sim_progress progress = work->run(work);
    work->running = false;
    if (progress == SIM_FINISHED) {
        if (work->completion && !work->abandoned)
            work->completion->value--;
        work_remove(work);
    } else {
        TAILQ_REMOVE(&pending, work, in_pending);
        TAILQ_INSERT_TAIL(&pending, work, in_pending);
    }
    return progress;
}

enum sim_progress sim_work_advance(struct sim_work *goal)
{
    struct sim_work *work = next_towards(goal);
    enum sim_progress progress = work ? work_step(work) : SIM_BLOCKED;
    if (progress == SIM_FINISHED || progress == SIM_BUSY)
        return progress;
    for (work = TAILQ_FIRST(&pending); work; work = TAILQ_NEXT(work, in_pending))
        if (!work->running && !queue_blocker(work) && !unmet_wait(work))
            return work_step(work);
    return progress;
}

void sim_work_poll(struct sim_work *(*goal)(void *), void *subject)
{
    for (int slices = 0; goal(subject) && slices < SLICES_PER_POLL;)
        slices += sim_work_advance(goal(subject)) != SIM_FINISHED;
}

void sim_work_await(struct sim_work *goal, uint64_t *stuck_since_ns)
{
    if (sim_work_advance(goal) != SIM_BLOCKED) {
        *stuck_since_ns = 0;
        sim_pause();
        return;
    }
    if (!*stuck_since_ns || !goal)
        *stuck_since_ns = sim_now_ns();
    else if (sim_now_ns() - *stuck_since_ns > sim_patience_ns())
        sim_violation("deadlock: the awaited work depends on a signal that nothing will complete");
    sim_sleep();
}
