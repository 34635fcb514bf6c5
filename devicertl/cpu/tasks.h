/* Explicit tasks on the CPU device. */
#ifndef FERRY_DEVICERTL_CPU_TASKS_H
#define FERRY_DEVICERTL_CPU_TASKS_H

#include "common/task_layout.h"
#include "state.h"
#include <sys/queue.h>

#pragma GCC visibility push(hidden)

struct task_list {
    struct task_record **tasks;
    uint32_t count;
    uint32_t capacity;
};

/* Comes just before the compiler's task. */
struct task_record {
    _Alignas(64) struct task_scope scope;
    struct team *team;
    struct task_group *counted_in;  /* the group that waits for it */
    struct task_scope *interrupted; /* what its thread was running before */
    TAILQ_ENTRY(task_record) link;
    size_t bytes; /* of the compiler's task, with its variables */
    uint32_t flags;
    uint32_t creator; /* the member whose queue it goes to */
    /* One for itself, one for each child, and one for each mention among its parent's dependences.
     */
    _Atomic uint32_t references;
    _Atomic uint32_t unmet_dependences; /* and one more until it is submitted */
    _Atomic uint32_t steps_to_finish;   /* its body, and the event of a detach clause */
    uint32_t event_tag;                 /* its address is that event's handle */
    bool holds_parent;                  /* which is an explicit task */
    bool is_running;
    bool has_next_part; /* an untied task submits itself again at each scheduling point */
    bool is_counted;    /* among its parent's, its group's and its team's unfinished tasks */

    uint32_t successors_lock;
    bool is_finished;
    struct task_list successors;
};

struct task_group {
    struct task_group *outer;
    _Atomic uint32_t unfinished;
    atomic_bool is_cancelled;
    int32_t reduction_count;
    struct task_reduction *reductions;
};

/* The compiler's record of one item of a depend clause. */
struct dependence {
    uintptr_t address;
    size_t bytes;
    uint8_t kind;
};

static inline struct task_record *record_of(struct task *task)
{
    return (struct task_record *)task - 1;
}

static inline struct task *task_of(struct task_record *record)
{
    return (struct task *)(record + 1);
}

/* tasks.c */
struct task_record *task_record_create(struct member *member, uint32_t flags, size_t bytes);
void task_record_release(struct task_record *record);
/* One round of a wait at a scheduling point: runs a task if there is one, or else backs off. With
 * an `ancestor`, which is the task that waits, only its descendants may run. */
void tasks_help(struct member *member, const struct task_scope *ancestor, uint64_t *waited);
/* Helps until the count is zero. */
void tasks_await(struct member *member, _Atomic uint32_t *count);
/* `must_run_now` is for if(false). */
void task_submit(struct member *member, struct task_record *record, bool must_run_now);

/* task_queues.c. Each member has a queue, and takes from the others' when its own is empty. */
struct task_queues *task_queues_of(struct team *team);
_Atomic uint32_t *task_queues_unfinished(struct task_queues *queues);
bool task_queue_is_long(struct task_queues *queues, uint32_t member);
void task_queue_push(struct task_record *record);
struct task_record *task_queues_take(const struct member *member,
                                     const struct task_scope *ancestor);

/* dependences.c. Makes `task` wait for the earlier children of `parent` that it depends on. Later
 * ones will wait for it, unless it is only `passing` through, as a taskwait is. */
void dependences_add(struct task_scope *parent, struct task_record *task,
                     const struct dependence *list, int32_t count, bool passing);
/* Queues the tasks that were waiting only for this one. */
void dependences_resolve(struct task_record *finished);
void dependences_forget(struct task_scope *parent);

#pragma GCC visibility pop
#endif
