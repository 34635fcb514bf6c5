/* Shows a tool each job as one target task, although libomp never has that task.
 *
 * Its creation is reported from here. It later runs inside a task that libomp does have, which
 * takes over the tool's data for it. The sentinels and shadows of tasks/ are hidden. */
#include "ompt-connector/tool.h"

#include "support/diagnostics.h"

static struct {
    ompt_set_callback_t set_callback;
    ompt_get_task_info_t get_task_info;
    ompt_get_task_memory_t get_task_memory;
} host;

enum { JOB_FLAGS = ompt_task_explicit | ompt_task_target };

/* The data of a hidden task points here. */
static char hidden;

/* A hidden task that the thread has started. The tool believes that `visible` is still running. */
struct interlude {
    const ompt_data_t *task;
    const ompt_data_t *suspended;
    ompt_data_t *visible;
    struct interlude *outer;
};

static _Thread_local struct {
    bool is_next_own;
    const struct job *job; /* the latest to be given a task */
    const ompt_data_t *job_task;
    struct interlude *interlude; /* the innermost, or NULL */
} this_thread;

#define CALLBACK(event)                                                                      \
    ((ompt_callback_##event##_t)atomic_load_explicit(&tool.callbacks[ompt_callback_##event], \
                                                     memory_order_acquire))

/* libomp orders the accesses to a task's data. They are atomic for ThreadSanitizer's sake. */
static bool is_hidden(const ompt_data_t *task)
{
    return task && __atomic_load_n(&task->ptr, __ATOMIC_RELAXED) == &hidden;
}

static void on_create(ompt_data_t *parent, const ompt_frame_t *frame, ompt_data_t *task, int flags,
                      int has_dependences, const void *return_address)
{
    bool is_own = this_thread.is_next_own;
    this_thread.is_next_own = false;
    if (is_own && this_thread.job) {
        __atomic_store_n(&task->value, this_thread.job->tool_data, __ATOMIC_RELAXED);
        this_thread.job_task = task;
    } else if (is_own) {
        __atomic_store_n(&task->ptr, &hidden, __ATOMIC_RELAXED);
    } else if (CALLBACK(task_create)) {
        CALLBACK(task_create)(parent, frame, task, flags, has_dependences, return_address);
    }
}

static ompt_data_t *as_seen(ompt_data_t *task)
{
    return is_hidden(task) && this_thread.interlude ? this_thread.interlude->visible : task;
}

static void begin_interlude(ompt_data_t *suspended, const ompt_data_t *task)
{
    struct interlude *interlude = or_die(malloc(sizeof *interlude));
    *interlude = (struct interlude){task, suspended, as_seen(suspended), this_thread.interlude};
    this_thread.interlude = interlude;
}

static void end_interlude(struct interlude *interlude)
{
    this_thread.interlude = interlude->outer;
    free(interlude);
}

static void on_schedule(ompt_data_t *prior, ompt_task_status_t status, ompt_data_t *next)
{
    struct interlude *interlude = this_thread.interlude;
    if (is_hidden(prior) && !next) /* its event is fulfilled */
        return;
    if (interlude && prior == interlude->task && next == interlude->suspended)
        end_interlude(interlude);
    else if (is_hidden(next) && !(interlude && next == interlude->task))
        begin_interlude(prior, next);
    else if (CALLBACK(task_schedule))
        CALLBACK(task_schedule)(as_seen(prior), status, as_seen(next));
    if (prior == this_thread.job_task && status == ompt_task_complete)
        this_thread.job_task = NULL;
}

static void on_dependences(ompt_data_t *task, const ompt_dependence_t *dependences, int count)
{
    if (!is_hidden(task) && CALLBACK(dependences))
        CALLBACK(dependences)(task, dependences, count);
}

static void on_dependence(ompt_data_t *source, ompt_data_t *sink)
{
    if (!is_hidden(source) && !is_hidden(sink) && CALLBACK(task_dependence))
        CALLBACK(task_dependence)(source, sink);
}

void tasks_prepare(ompt_function_lookup_t libomp_lookup)
{
    host.set_callback = (ompt_set_callback_t)libomp_lookup("ompt_set_callback");
    host.get_task_info = (ompt_get_task_info_t)libomp_lookup("ompt_get_task_info");
    host.get_task_memory = (ompt_get_task_memory_t)libomp_lookup("ompt_get_task_memory");
}

/* The first two filters work as a pair, and stay once either is needed. */
ompt_callback_t tasks_filter(ompt_callbacks_t which, ompt_callback_t callback)
{
    static const ompt_callback_t filters[] = {
        [ompt_callback_task_create] = (ompt_callback_t)on_create,
        [ompt_callback_task_schedule] = (ompt_callback_t)on_schedule,
        [ompt_callback_dependences] = (ompt_callback_t)on_dependences,
        [ompt_callback_task_dependence] = (ompt_callback_t)on_dependence,
    };
    if ((unsigned)which >= COUNT_OF(filters) || !filters[which] ||
        (!callback && !tool.filters_tasks))
        return callback;
    host.set_callback(ompt_callback_task_create, filters[ompt_callback_task_create]);
    host.set_callback(ompt_callback_task_schedule, filters[ompt_callback_task_schedule]);
    tool.filters_tasks = true;
    return filters[which];
}

int tasks_get_info(int ancestor, int *flags, ompt_data_t **task, ompt_frame_t **frame,
                   ompt_data_t **parallel, int *thread_number)
{
    ompt_data_t *data = NULL;
    for (int level = 0; tool.filters_tasks && level <= ancestor; level++) {
        if (host.get_task_info(level, NULL, &data, NULL, NULL, NULL) == 0)
            break;
        ancestor += is_hidden(data);
    }
    int answer = host.get_task_info(ancestor, flags, task, frame, parallel, thread_number);
    if (answer && flags && data && data == this_thread.job_task)
        *flags = JOB_FLAGS;
    return answer;
}

int tasks_get_memory(void **address, size_t *bytes, int block)
{
    ompt_data_t *current = NULL;
    int answer = host.get_task_memory(address, bytes, block);
    if (block == 0 && this_thread.job_task &&
        host.get_task_info(0, NULL, &current, NULL, NULL, NULL) &&
        current == this_thread.job_task) {
        *address = this_thread.job->task;
        *bytes = this_thread.job->task_bytes;
    }
    return answer;
}

enum task_watch connector_task_watch(void)
{
    static atomic_bool has_looked;
    if (unlikely(!has_looked)) {
        tool_connect();
        has_looked = true;
    }
    if (likely(!tool_is_active()))
        return TASKS_UNWATCHED;
    if (tool.is_wrapped)
        return tool.filters_tasks ? TASKS_WATCHED : TASKS_UNWATCHED;
    bool is_watched =
        tool_callback(ompt_callback_task_create) || tool_callback(ompt_callback_task_schedule) ||
        tool_callback(ompt_callback_dependences) || tool_callback(ompt_callback_task_dependence);
    return is_watched ? TASKS_WATCHED_DIRECTLY : TASKS_UNWATCHED;
}

void connector_own_task_follows(const struct job *job)
{
    this_thread.is_next_own = tool.filters_tasks;
    this_thread.job = job;
    this_thread.job_task = NULL;
}

static void report_dependences(ompt_data_t *task, struct dependences dependences)
{
    VECTOR(ompt_dependence_t) list = {0};
    for (const struct kmp_dependence *each = dependences.first; each < dependences.end; each++)
        *vector_push(&list) = (ompt_dependence_t){
            .variable.ptr = (void *)each->address,
            .dependence_type = !dependence_writes(each)       ? ompt_dependence_type_in
                               : each->flags & KMP_DEPEND_OUT ? ompt_dependence_type_inout
                                                              : ompt_dependence_type_inoutset};
    if (list.count > 0)
        on_dependences(task, list.data, (int)list.count);
    vector_free(&list);
}

/* Only this thread reuses the records of its jobs, so one that has just ended still has its data.
 */
static void report_edge(void *sink, struct job_reference source)
{
    if (job_if_unfinished(source) && source.job->is_watched)
        on_dependence(&(ompt_data_t){.value = source.job->tool_data}, sink);
}

void connector_job_created(struct job *job, struct dependences dependences,
                           const void *return_address)
{
    ompt_data_t task = {0}, *parent = NULL;
    ompt_frame_t *frame = NULL;
    host.get_task_info(0, NULL, &parent, &frame, NULL, NULL);
    ompt_frame_t outer = *frame;
    frame->enter_frame.ptr = __builtin_dwarf_cfa();
    frame->enter_frame_flags = ompt_frame_runtime | ompt_frame_cfa;
    if (CALLBACK(task_create))
        CALLBACK(task_create)(parent, frame, &task, JOB_FLAGS, dependences.first < dependences.end,
                              return_address);
    report_dependences(&task, dependences);
    for (const struct kmp_dependence *each = dependences.first; each < dependences.end; each++)
        places_visit_conflicts(job->scope, each, report_edge, &task);
    frame->enter_frame = outer.enter_frame;
    frame->enter_frame_flags = outer.enter_frame_flags;
    job->tool_data = task.value;
}
