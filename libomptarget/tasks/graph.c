#include "tasks/graph.h"

#include "tasks/scopes.h"

enum { MAX_REMEMBERED_FUNCTIONS = 100000 };

/* A task's function is opaque, and that of an `if(0)` region runs on the host. So a job starts
 * before its predecessors have ended only if its function has been seen to call the runtime, which
 * can then queue the work behind them, or wait. */
static bool may_start_early(const struct job *job)
{
    const struct memo_entry *known =
        memo_find(&job->scope->followers, (uintptr_t)job->task->function);
    return known && known->version == registry_epoch();
}

void graph_note_device(const struct job *job, bool can_follow)
{
    if (can_follow != may_start_early(job))
        memo_put(&job->scope->followers,
                 (struct memo_entry){.key = (uintptr_t)job->task->function,
                                     .version = can_follow ? registry_epoch() : 0},
                 MAX_REMEMBERED_FUNCTIONS);
}

void graph_want_predecessors(const struct job *job)
{
    vector_each (predecessor, &job->predecessors)
        if (job_if_unfinished(*predecessor))
            predecessor->job->is_wanted = true;
}

static void make_ready(struct job *job)
{
    struct scope *scope = job->scope;
    job->state = JOB_READY;
    job->next = NULL;
    *(scope->first_ready ? &scope->last_ready->next : &scope->first_ready) = job;
    scope->last_ready = job;
    COUNT_UP(&scope->ready_count, 1);
}

/* For a blocked job whose last predecessor has just been submitted, or has ended. */
static void unblock(struct job *job)
{
    if (job->unfinished == 0 || may_start_early(job))
        make_ready(job);
    else
        graph_want_predecessors(job);
}

static void add_edge(void *context, struct job_reference reference)
{
    struct job *job = context, *predecessor = job_if_unfinished(reference);
    if (!predecessor || predecessor == job)
        return;
    size_t count = predecessor->successors.count;
    if (count > 0 && predecessor->successors.data[count - 1] == job)
        return;
    *vector_push(&predecessor->successors) = job;
    *vector_push(&job->predecessors) = reference;
    job->unfinished++;
    job->unsubmitted += !predecessor->is_open;
}

void graph_add(struct job *job, struct dependences dependences)
{
    for (const struct kmp_dependence *each = dependences.first; each < dependences.end; each++) {
        places_visit_conflicts(job->scope, each, add_edge, job);
        places_claim(job, each);
    }
    COUNT_UP(&job->batch->unfinished, 1);
    COUNT_UP(&job->scope->changes, 1);
    if (job->unsubmitted == 0)
        unblock(job);
}

struct job *graph_take(struct scope *scope)
{
    struct job *job = scope->first_ready;
    if (!job)
        return NULL;
    scope->first_ready = job->next;
    job->state = JOB_RUNNING;
    COUNT_UP(&scope->ready_count, -1);
    COUNT_UP(&scope->changes, 1);
    return job;
}

void graph_open(struct job *job)
{
    job->is_open = true;
    vector_each (successor, &job->successors)
        if (--(*successor)->unsubmitted == 0)
            unblock(*successor);
}

void graph_end(struct job *job)
{
    struct scope *scope = job->scope;
    vector_each (each, &job->successors) {
        struct job *successor = *each;
        successor->unfinished--;
        bool was_last_unsubmitted = !job->is_open && --successor->unsubmitted == 0;
        if (successor->state == JOB_BLOCKED && (was_last_unsubmitted || successor->unfinished == 0))
            unblock(successor);
    }
    vector_each (shadow, &job->shadows) {
        *vector_push(&scope->due_shadows) = *shadow;
        scope->has_due_shadows = true;
    }
    COUNT_UP(&job->batch->unfinished, -1);
    job_recycle(job);
}
