/* Taskgroups, their reductions, and taskloops. */
#include "tasks.h"

#include <string.h>

enum { TASKS_PER_MEMBER = 8 }; /* for a taskloop that does not say */

/* The compiler's description of one variable. */
struct reduction_item {
    void *shared;
    void *original;
    size_t bytes;
    void (*initialise)(void *copy, void *original);
    void (*destroy)(void *copy);
    void (*combine)(void *into, void *copy);
    uint32_t flags;
};

struct task_reduction {
    struct reduction_item item;
    _Atomic(void *) *copies; /* one for each member, made when it first needs it */
};

void __kmpc_taskgroup(CALLER)
{
    struct task_scope *task = this_member()->task;
    struct task_group *group = require_memory(malloc(sizeof *group));
    *group = (struct task_group){.outer = task->group};
    task->group = group;
}

static void reduction_finish(const struct task_reduction *reduction, uint32_t members)
{
    for (uint32_t i = 0; i < members; i++) {
        void *copy = reduction->copies[i];
        if (copy)
            reduction->item.combine(reduction->item.shared, copy);
        if (copy && reduction->item.destroy)
            reduction->item.destroy(copy);
        free(copy);
    }
    free((void *)reduction->copies);
}

void __kmpc_end_taskgroup(CALLER)
{
    struct member *member = this_member();
    struct task_group *group = member->task->group;
    tasks_await(member, &group->unfinished);
    for (int32_t i = 0; i < group->reduction_count; i++)
        reduction_finish(&group->reductions[i], team_size(member->team));
    member->task->group = group->outer;
    free(group->reductions);
    free(group);
}

void *__kmpc_taskred_init(UNUSED int32_t caller, int32_t count, const struct reduction_item *items)
{
    struct member *member = this_member();
    struct task_group *group = member->task->group;
    group->reductions = require_memory(calloc((size_t)count, sizeof *group->reductions));
    group->reduction_count = count;
    for (int32_t i = 0; i < count; i++)
        group->reductions[i] = (struct task_reduction){
            items[i],
            (_Atomic(void *) *)require_memory(calloc(team_size(member->team), sizeof(void *)))};
    return group;
}

/* Each member's tasks reduce into that member's private variable, and the construct's own reduction
 * then folds those. */
void *__kmpc_taskred_modifier_init(CALLER, UNUSED int32_t is_worksharing, int32_t count,
                                   const struct reduction_item *items)
{
    __kmpc_taskgroup(NULL, 0);
    return __kmpc_taskred_init(0, count, items);
}

void __kmpc_task_reduction_modifier_fini(CALLER, UNUSED int32_t is_worksharing)
{
    __kmpc_end_taskgroup(NULL, 0);
}

/* A task within a task names the variable by its parent's copy. */
static bool reduces(const struct task_reduction *reduction, uint32_t members, const void *variable)
{
    bool is_found = variable == reduction->item.shared || variable == reduction->item.original;
    for (uint32_t i = 0; !is_found && i < members; i++)
        is_found = variable == atomic_load_explicit(&reduction->copies[i], memory_order_relaxed);
    return is_found;
}

static void *copy_for(const struct task_reduction *reduction, uint32_t member)
{
    enum { ALIGNMENT = 64 };
    const struct reduction_item *item = &reduction->item;
    void *copy = reduction->copies[member];
    if (copy)
        return copy;
    copy = memset(require_memory(aligned_alloc(ALIGNMENT, roundup(item->bytes + 1, ALIGNMENT))), 0,
                  item->bytes);
    if (item->initialise)
        item->initialise(copy, item->original ? item->original : item->shared);
    return reduction->copies[member] = copy;
}

void *__kmpc_task_reduction_get_th_data(UNUSED int32_t caller, const struct task_group *group,
                                        void *variable)
{
    const struct member *member = this_member();
    for (group = group ? group : member->task->group; group; group = group->outer)
        for (int32_t i = 0; i < group->reduction_count; i++)
            if (reduces(&group->reductions[i], team_size(member->team), variable))
                return copy_for(&group->reductions[i], member->number);
    kernel_fail("in_reduction names a variable that no enclosing construct reduces");
}

/* The compiler opens any taskgroup itself. */
void __kmpc_taskloop_5(CALLER, struct task *pattern, int32_t condition, uint64_t *lower,
                       uint64_t *upper, int64_t increment, UNUSED int32_t nogroup, int32_t clause,
                       uint64_t value, int32_t strict, task_copier *copy_privates)
{
    struct member *member = this_member();
    struct task_record *model = record_of(pattern);
    if (clause == TASKLOOP_ANY) {
        clause = TASKLOOP_NUM_TASKS;
        value = (uint64_t)TASKS_PER_MEMBER * team_size(member->team);
    }
    uint64_t count = taskloop_count(lower, upper, increment);
    for (uint64_t index = 0, done = 0; done < count; index++) {
        struct share share = taskloop_share(count, clause, value ? value : 1, strict, index);
        done = share.end;
        struct task_record *record = task_record_create(member, model->flags, model->bytes);
        taskloop_copy(task_of(record), pattern, model->bytes, lower, upper, increment, share);
        if (copy_privates)
            copy_privates(task_of(record), pattern, done == count);
        task_submit(member, record, !condition);
    }
    if (model->flags & TASK_HAS_DESTRUCTORS)
        pattern->destroy((int32_t)member->number, pattern);
    task_record_release(model);
}

void __kmpc_taskloop(CALLER, struct task *pattern, int32_t condition, uint64_t *lower,
                     uint64_t *upper, int64_t increment, int32_t nogroup, int32_t clause,
                     uint64_t value, task_copier *copy_privates)
{
    __kmpc_taskloop_5(NULL, 0, pattern, condition, lower, upper, increment, nogroup, clause, value,
                      false, copy_privates);
}
