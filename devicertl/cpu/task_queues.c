#include "tasks.h"

#include <string.h>

/* A member with this many tasks waiting runs the next that it makes itself. */
enum { LONG_QUEUE = 256 };

struct task_queue {
    _Alignas(64) uint32_t lock;
    _Atomic uint32_t length; /* read without the lock, to pass over an empty queue */
    TAILQ_HEAD(task_records, task_record) tasks;
};

struct task_queues {
    _Alignas(64) _Atomic uint32_t unfinished;
    struct task_queue of_member[];
};

struct task_queues *task_queues_of(struct team *team)
{
    struct task_queues *queues = atomic_load_explicit(&team->queues, memory_order_acquire);
    if (likely(queues))
        return queues;
    size_t bytes = sizeof *queues + team_size(team) * sizeof *queues->of_member;
    struct task_queues *made =
        memset(require_memory(aligned_alloc(_Alignof(struct task_queues), bytes)), 0, bytes);
    for (uint32_t i = 0; i < team_size(team); i++)
        TAILQ_INIT(&made->of_member[i].tasks);
    if (atomic_compare_exchange_strong(&team->queues, &queues, made))
        return made;
    free(made);
    return queues;
}

void task_queues_free(struct team *team)
{
    free(team->queues);
}

_Atomic uint32_t *task_queues_unfinished(struct task_queues *queues)
{
    return &queues->unfinished;
}

bool task_queue_is_long(struct task_queues *queues, uint32_t member)
{
    return atomic_load_explicit(&queues->of_member[member].length, memory_order_relaxed) >=
           LONG_QUEUE;
}

static void change_length(struct task_queue *queue, int change)
{
    uint32_t length = atomic_load_explicit(&queue->length, memory_order_relaxed);
    atomic_store_explicit(&queue->length, length + change, memory_order_relaxed);
}

void task_queue_push(struct task_record *record)
{
    struct task_queue *queue = &task_queues_of(record->team)->of_member[record->creator];
    spin_lock(&queue->lock);
    TAILQ_INSERT_TAIL(&queue->tasks, record, link);
    change_length(queue, 1);
    spin_unlock(&queue->lock);
}

/* A waiting task may hold a lock that an unrelated task wants, so only its descendants may be run
 * on top of it (OpenMP 5.2, section 12.9). */
static bool may_run(const struct task_record *record, const struct task_scope *ancestor)
{
    const struct task_scope *scope = record->scope.parent;
    while (ancestor && scope && scope != ancestor)
        scope = scope->parent;
    return scope != NULL;
}

/* The owner takes its newest task, whose data is in its cache. Others take the oldest, which as a
 * rule is the largest. */
static struct task_record *take_from(struct task_queue *queue, bool is_own,
                                     const struct task_scope *ancestor)
{
    if (atomic_load_explicit(&queue->length, memory_order_relaxed) == 0)
        return NULL;
    spin_lock(&queue->lock);
    struct task_record *record =
        is_own ? TAILQ_LAST(&queue->tasks, task_records) : TAILQ_FIRST(&queue->tasks);
    while (record && !may_run(record, ancestor))
        record = is_own ? TAILQ_PREV(record, task_records, link) : TAILQ_NEXT(record, link);
    if (record) {
        TAILQ_REMOVE(&queue->tasks, record, link);
        change_length(queue, -1);
    }
    spin_unlock(&queue->lock);
    return record;
}

struct task_record *task_queues_take(const struct member *member, const struct task_scope *ancestor)
{
    struct task_queues *queues = atomic_load_explicit(&member->team->queues, memory_order_acquire);
    uint32_t members = team_size(member->team);
    struct task_record *record = NULL;
    for (uint32_t i = 0; queues && !record && i < members; i++)
        record = take_from(&queues->of_member[(member->number + i) % members], i == 0, ancestor);
    return record;
}
