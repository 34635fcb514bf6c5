/* The life of an explicit task: made, submitted, run, finished, freed. */
#include "tasks.h"

/* libomp's, under its Fortran name, which takes the handle by value too. */
void omp_fulfill_event_(uint32_t *event);

enum {
    EVENT_TAG = 0x46455259,
    /* A task with this many unfinished children helps with them before it makes another. */
    MANY_CHILDREN = 1 << 16,
};

static bool is_explicit(const struct task_scope *scope)
{
    return scope->parent != NULL;
}

struct task_record *task_record_create(struct member *member, uint32_t flags, size_t bytes)
{
    /* Private variables follow the record, and may be aligned for vectors. */
    size_t alignment = _Alignof(struct task_record);
    struct task_record *record =
        require_memory(aligned_alloc(alignment, roundup(sizeof *record + bytes, alignment)));
    struct task_scope *parent = member->task;
    *record = (struct task_record){.scope = {.settings = &record->scope.own_settings,
                                             .parent = parent,
                                             .group = parent->group,
                                             .is_final = parent->is_final || (flags & TASK_FINAL),
                                             .own_settings = *parent->settings},
                                   .team = member->team,
                                   .bytes = bytes,
                                   .flags = flags,
                                   .creator = member->number,
                                   .references = 1,
                                   .unmet_dependences = 1,
                                   .steps_to_finish = 1};
    if (is_explicit(parent))
        atomic_fetch_add_explicit(&((struct task_record *)parent)->references, 1,
                                  memory_order_relaxed);
    record->holds_parent = is_explicit(parent);
    note_habit(member->team->league->kernel, HABIT_MAKES_TASKS);
    return record;
}

void task_record_release(struct task_record *record)
{
    while (record) {
        ferry_happens_before(&record->references);
        if (atomic_fetch_sub(&record->references, 1) > 1)
            return;
        ferry_happens_after(&record->references);
        struct task_record *parent =
            record->holds_parent ? (struct task_record *)record->scope.parent : NULL;
        free(record);
        record = parent;
    }
}

static void count_down(_Atomic uint32_t *count)
{
    ferry_happens_before(count);
    atomic_fetch_sub(count, 1);
}

/* A task that is run at once, and has finished when its body has, need not be counted. */
static void count_in(struct task_record *record)
{
    if (record->is_counted)
        return;
    record->is_counted = true;
    record->counted_in = record->scope.group;
    atomic_fetch_add(task_queues_unfinished(task_queues_of(record->team)), 1);
    atomic_fetch_add(&record->scope.parent->unfinished_children, 1);
    if (record->counted_in)
        atomic_fetch_add(&record->counted_in->unfinished, 1);
}

/* The team may be gone once its count is down, so that comes last. */
static void finish_step(struct task_record *record)
{
    if (!record->is_counted) {
        task_record_release(record);
        return;
    }
    ferry_happens_before(&record->steps_to_finish);
    if (atomic_fetch_sub(&record->steps_to_finish, 1) > 1)
        return;
    ferry_happens_after(&record->steps_to_finish);
    _Atomic uint32_t *of_team = task_queues_unfinished(record->team->queues);
    dependences_resolve(record);
    count_down(&record->scope.parent->unfinished_children);
    if (record->counted_in)
        count_down(&record->counted_in->unfinished);
    task_record_release(record);
    count_down(of_team);
}

static void begin(struct member *member, struct task_record *record)
{
    record->interrupted = member->task;
    record->is_running = true;
    member->task = &record->scope;
}

static void end(struct member *member, struct task_record *record)
{
    struct task *task = task_of(record);
    while (record->has_next_part) {
        record->has_next_part = false;
        task->run((int32_t)member->number, task);
    }
    if (record->flags & TASK_HAS_DESTRUCTORS)
        task->destroy((int32_t)member->number, task);
    if (record->scope.dependences)
        dependences_forget(&record->scope);
    member->task = record->interrupted;
    finish_step(record);
}

static bool is_discarded(const struct task_record *record)
{
    const struct task_group *group = record->scope.group;
    const struct team_meeting *meeting = record->team->meeting;
    return (group && atomic_load_explicit(&group->is_cancelled, memory_order_relaxed)) ||
           (meeting && atomic_load_explicit(&meeting->is_region_cancelled, memory_order_relaxed));
}

static void run(struct member *member, struct task_record *record)
{
    record->has_next_part = !is_discarded(record) || record->event_tag;
    begin(member, record);
    end(member, record);
}

void tasks_help(struct member *member, const struct task_scope *ancestor, uint64_t *waited)
{
    struct task_record *record = task_queues_take(member, ancestor);
    if (record) {
        run(member, record);
        *waited = 0;
    } else {
        plugin_services->back_off(waited);
    }
}

static void help_until_none(struct member *member, _Atomic uint32_t *count,
                            const struct task_scope *ancestor)
{
    for (uint64_t waited = 0; atomic_load_explicit(count, memory_order_acquire) > 0;)
        tasks_help(member, ancestor, &waited);
    ferry_happens_after(count);
}

void tasks_await(struct member *member, _Atomic uint32_t *count)
{
    help_until_none(member, count, member->task);
}

void tasks_finish(struct member *member)
{
    help_until_none(member, task_queues_unfinished(member->team->queues), NULL);
    dependences_forget(&member->implicit_task);
}

void task_submit(struct member *member, struct task_record *record, bool must_run_now)
{
    if (must_run_now || member->task->is_final || team_size(member->team) == 1 ||
        task_queue_is_long(task_queues_of(member->team), member->number)) {
        run(member, record);
    } else {
        count_in(record);
        task_queue_push(record);
    }
}

struct task *__kmpc_omp_task_alloc(CALLER, uint32_t flags, size_t task_bytes, size_t shared_bytes,
                                   int32_t (*body)(int32_t, struct task *))
{
    task_bytes = roundup(task_bytes, _Alignof(max_align_t));
    struct task *task =
        task_of(task_record_create(this_member(), flags, task_bytes + shared_bytes));
    task->shared_variables = (char *)task + task_bytes;
    task->run = body;
    task->part = 0;
    return task;
}

int32_t __kmpc_omp_task(CALLER, struct task *task)
{
    struct task_record *record = record_of(task);
    if (record->is_running)
        record->has_next_part = true;
    else
        task_submit(this_member(), record, false);
    return 0;
}

/* With if(0), the compiler calls the task itself between these two. */
void __kmpc_omp_task_begin_if0(CALLER, struct task *task)
{
    begin(this_member(), record_of(task));
}

void __kmpc_omp_task_complete_if0(CALLER, struct task *task)
{
    end(this_member(), record_of(task));
}

void __kmpc_omp_wait_deps(CALLER, int32_t count, const struct dependence *list,
                          UNUSED int32_t noalias_count, UNUSED const void *noalias_list)
{
    struct member *member = this_member();
    if (!member->task->dependences)
        return;
    struct task_record waiter = {.unmet_dependences = 0};
    dependences_add(member->task, &waiter, list, count, true);
    tasks_await(member, &waiter.unmet_dependences);
}

void __kmpc_omp_taskwait_deps_51(CALLER, int32_t count, const struct dependence *list,
                                 int32_t noalias_count, const void *noalias_list,
                                 UNUSED int32_t nowait)
{
    __kmpc_omp_wait_deps(NULL, 0, count, list, noalias_count, noalias_list);
}

int32_t __kmpc_omp_task_with_deps(CALLER, struct task *task, int32_t count,
                                  const struct dependence *list, UNUSED int32_t noalias_count,
                                  UNUSED const void *noalias_list)
{
    struct member *member = this_member();
    struct task_record *record = record_of(task);
    for (struct task_record *ready; member->task->unfinished_children > MANY_CHILDREN &&
                                    (ready = task_queues_take(member, member->task));)
        run(member, ready);
    count_in(record);
    dependences_add(member->task, record, list, count, false);
    ferry_happens_before(&record->unmet_dependences);
    if (atomic_fetch_sub(&record->unmet_dependences, 1) == 1) {
        ferry_happens_after(&record->unmet_dependences);
        task_submit(member, record, false);
    }
    return 0;
}

int32_t __kmpc_omp_taskwait(CALLER)
{
    struct member *member = this_member();
    tasks_await(member, &member->task->unfinished_children);
    if (member->task->dependences)
        dependences_forget(member->task);
    return 0;
}

int32_t __kmpc_omp_taskyield(CALLER, UNUSED int32_t ends_part)
{
    struct member *member = this_member();
    struct task_record *record = task_queues_take(member, member->task);
    if (record)
        run(member, record);
    return 0;
}

int32_t __kmpc_omp_reg_task_with_affinity(CALLER, UNUSED struct task *task, UNUSED int32_t count,
                                          UNUSED void *list)
{
    return 0;
}

uint32_t *__kmpc_task_allow_completion_event(CALLER, struct task *task)
{
    struct task_record *record = record_of(task);
    record->event_tag = EVENT_TAG;
    record->steps_to_finish = 2;
    count_in(record);
    return &record->event_tag;
}

/* A host task's event starts with a small number, and is libomp's to fulfil. */
void omp_fulfill_event(uint32_t *event)
{
    if (*event == EVENT_TAG)
        finish_step(
            (struct task_record *)((char *)event - offsetof(struct task_record, event_tag)));
    else
        omp_fulfill_event_(event);
}

int omp_in_final(void)
{
    return this_member()->task->is_final;
}

int omp_in_explicit_task(void)
{
    return is_explicit(this_member()->task);
}
