/* Which of a task's children must wait for which. Only the parent's own thread touches its tree of
 * addresses; each child's list of successors has a lock. */
#include "tasks.h"

#include <search.h>

enum dependence_kind { DEPEND_IN = 0x1, DEPEND_INOUTSET = 0x8, DEPEND_ALL_MEMORY = 0x80 };

/* The tasks that name an address come in runs. Those of a run may overlap if they all only read it,
 * or all have inoutset, and each waits for the whole run before. Treating mutexinoutset as inout
 * fixes their order, which is one of those allowed. */
struct address_history {
    uintptr_t address;
    uint8_t latest_kind;
    struct task_list latest;
    struct task_list before;
};

static void list_push(struct task_list *list, struct task_record *task)
{
    if (list->count == list->capacity) {
        list->capacity = 2 * list->capacity + 2;
        list->tasks = (struct task_record **)require_memory(
            reallocarray((void *)list->tasks, list->capacity, sizeof *list->tasks));
    }
    list->tasks[list->count++] = task;
}

static void run_clear(struct task_list *run)
{
    while (run->count > 0)
        task_record_release(run->tasks[--run->count]);
}

static bool is_finished(struct task_record *task)
{
    spin_lock(&task->successors_lock);
    bool answer = task->is_finished;
    spin_unlock(&task->successors_lock);
    return answer;
}

/* An address that is only ever read would otherwise keep every task that has read it. */
static void run_add(struct task_list *run, struct task_record *task)
{
    if (run->count == run->capacity) {
        uint32_t count = run->count;
        run->count = 0;
        for (uint32_t i = 0; i < count; i++) {
            if (is_finished(run->tasks[i]))
                task_record_release(run->tasks[i]);
            else
                run->tasks[run->count++] = run->tasks[i];
        }
    }
    atomic_fetch_add_explicit(&task->references, 1, memory_order_relaxed);
    list_push(run, task);
}

static void wait_for_run(struct task_record *task, const struct task_list *run)
{
    for (uint32_t i = 0; i < run->count; i++) {
        struct task_record *earlier = run->tasks[i];
        spin_lock(&earlier->successors_lock);
        if (earlier != task && !earlier->is_finished) {
            atomic_fetch_add(&task->unmet_dependences, 1);
            list_push(&earlier->successors, task);
        }
        spin_unlock(&earlier->successors_lock);
    }
}

static int compare_addresses(const void *left, const void *right)
{
    uintptr_t a = *(const uintptr_t *)left, b = *(const uintptr_t *)right;
    return (a > b) - (a < b);
}

static struct address_history *history_of(struct task_scope *parent, uintptr_t address)
{
    void **node =
        (void **)require_memory(tsearch(&address, &parent->dependences, compare_addresses));
    if (*node == &address) {
        struct address_history *added = require_memory(calloc(1, sizeof *added));
        added->address = address;
        *node = added;
    }
    return *node;
}

static void add_one(struct address_history *history, struct task_record *task, uint8_t kind,
                    bool passing)
{
    bool joins_run = kind == history->latest_kind && (kind == DEPEND_IN || kind == DEPEND_INOUTSET);
    wait_for_run(task, joins_run ? &history->before : &history->latest);
    if (passing)
        return;
    if (!joins_run) {
        struct task_list emptied = history->before;
        run_clear(&emptied);
        history->before = history->latest;
        history->latest = emptied;
        history->latest_kind = kind;
    }
    run_add(&history->latest, task);
}

struct everything {
    struct task_record *task;
    bool passing;
};

static void add_to_each(const void *node, VISIT visit, void *context)
{
    const struct everything *all = context;
    if (visit == postorder || visit == leaf)
        add_one(*(struct address_history *const *)node, all->task, DEPEND_ALL_MEMORY, all->passing);
}

/* omp_all_memory is a write to every address named so far. For those yet to be named, it also
 * writes address 0, whose latest writer every task waits for. */
void dependences_add(struct task_scope *parent, struct task_record *task,
                     const struct dependence *list, int32_t count, bool passing)
{
    uintptr_t all_memory = 0;
    void *const *node =
        count > 0 ? (void *const *)tfind(&all_memory, &parent->dependences, compare_addresses)
                  : NULL;
    if (node)
        wait_for_run(task, &((const struct address_history *)*node)->latest);
    for (const struct dependence *item = list; item < list + count; item++) {
        if (item->kind & DEPEND_ALL_MEMORY) {
            history_of(parent, all_memory);
            twalk_r(parent->dependences, add_to_each, &(struct everything){task, passing});
        } else if (item->address) {
            add_one(history_of(parent, item->address), task, item->kind, passing);
        }
    }
}

void dependences_resolve(struct task_record *finished)
{
    spin_lock(&finished->successors_lock);
    finished->is_finished = true;
    spin_unlock(&finished->successors_lock);
    for (uint32_t i = 0; i < finished->successors.count; i++) {
        struct task_record *successor = finished->successors.tasks[i];
        ferry_happens_before(&successor->unmet_dependences);
        /* A taskwait's record lies on its thread's stack, and may be gone once this count is 0. */
        bool is_queued_when_ready = successor->is_counted;
        if (atomic_fetch_sub(&successor->unmet_dependences, 1) == 1 && is_queued_when_ready) {
            ferry_happens_after(&successor->unmet_dependences);
            task_queue_push(successor);
        }
    }
    free((void *)finished->successors.tasks);
}

static void history_free(void *node)
{
    struct address_history *history = node;
    run_clear(&history->latest);
    run_clear(&history->before);
    free((void *)history->latest.tasks);
    free((void *)history->before.tasks);
    free(history);
}

void dependences_forget(struct task_scope *parent)
{
    tdestroy(parent->dependences, history_free);
    parent->dependences = NULL;
}
