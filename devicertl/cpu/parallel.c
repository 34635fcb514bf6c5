/* The parallel construct. */
#include "state.h"

#include <stdarg.h>

void outlined_call(void *body, const uint64_t *captures, uint32_t count, int32_t thread)
{
    uint64_t words[count + 2];
    words[0] = words[1] = (uintptr_t)&thread;
    for (uint32_t i = 0; i < count; i++) {
        words[i + 2] = captures[i];
        __asm__(""); /* a call of memcpy would take longer than these few words */
    }
    call_with_words(body, words, count + 2);
}

static inline void team_start_within(struct team *team, struct member *parent)
{
    team_start_alone(team, parent->team->league, parent->team->number);
    team->parent = parent;
    team->level = parent->team->level + 1;
    team->outer_active_levels = (uint16_t)team_active_level(parent->team);
    team->thread_limit = parent->team->thread_limit;
}

/* Without tasks, a member that has done its part has nothing to stay for. */
static void play_member(struct ferry_job *job, uint32_t number)
{
    struct team *team = (struct team *)job;
    struct member *outer = cpu_member;
    struct member member;
    thread_prepare();
    member_start(&member, team, number, team->parent->task->settings);
    cpu_member = &member;
    outlined_call(team->body, team->captures, team->capture_count, (int32_t)number);
    if (job->flags & FERRY_JOB_SIDE_BY_SIDE)
        team_barrier(&member);
    member_end(&member);
    cpu_member = outer;
}

/* A number of threads that the program has chosen is met, even if there are fewer cores. Otherwise
 * a region gets the workers that are free, so that many host threads do not each bring a full team.
 */
static __attribute__((noinline)) void run_with_workers(struct team *team, uint32_t threads,
                                                       bool is_chosen)
{
    struct team_meeting meeting = {0};
    team->meeting = &meeting;
    team->job = (struct ferry_job){play_member, threads, is_chosen ? FERRY_JOB_EXACT : 0};
    team->thread_limit /= threads;
    if (kernel_habits(team->league->kernel) & HABIT_MAKES_TASKS)
        team->job.flags |= FERRY_JOB_SIDE_BY_SIDE;
    plugin_services->run_job(&team->job);
    shared_loops_free(&meeting);
    team->meeting = NULL;
}

static inline void run_region(struct member *parent, void *body, const uint64_t *captures,
                              uint32_t count)
{
    struct team team;
    team_start_within(&team, parent);
    const struct task_settings *settings = parent->task->settings;
    uint32_t asked = (uint32_t)parent->threads_asked;
    parent->threads_asked = 0;
    note_habit(team.league->kernel, HABIT_FORKS);

    uint32_t threads = 1;
    if (team.thread_limit > 1 && team.outer_active_levels < settings->max_active_levels)
        threads = MIN(asked ? asked : default_threads(parent), team.thread_limit);
    if (threads > 1) {
        team.body = body;
        team.captures = captures;
        team.capture_count = count;
        bool is_chosen = asked || settings->threads || team.outer_active_levels > 0;
        run_with_workers(&team, threads, is_chosen && !settings->is_dynamic);
    } else {
        struct member member;
        member_start(&member, &team, 0, settings);
        cpu_member = &member;
        outlined_call(body, captures, count, 0);
        member_end(&member);
        cpu_member = parent;
    }
    team_end(&team);
}

void __kmpc_fork_call(LOCATION, int32_t count, void *body, ...)
{
    uint64_t captures[count + 1];
    va_list arguments;
    va_start(arguments, body);
    for (int32_t i = 0; i < count; i++)
        captures[i] = va_arg(arguments, uint64_t);
    va_end(arguments);
    run_region(this_member(), body, captures, (uint32_t)count);
}

void __kmpc_fork_call_if(LOCATION, int32_t count, void *body, int32_t condition, void *captures)
{
    if (!condition)
        this_member()->threads_asked = 1;
    __kmpc_fork_call(NULL, count, body, captures);
}

/* More threads than there are cores is a figure for a GPU, which a team here never gets. */
void __kmpc_push_num_threads(CALLER, int32_t threads)
{
    struct member *member = this_member();
    member->threads_asked = MAX(threads, 0);
    if (threads > 1 && (uint32_t)threads <= plugin_services->core_count())
        note_habit(member->team->league->kernel, HABIT_COUNTS_THREADS);
}

void __kmpc_push_num_threads_strict(CALLER, int32_t threads, UNUSED int32_t severity,
                                    UNUSED const char *message)
{
    __kmpc_push_num_threads(NULL, 0, threads);
}

void __kmpc_push_proc_bind(CALLER, UNUSED int32_t binding) {}

/* For if(false). The compiler calls the region itself, between these two. */
struct serial_region {
    struct team team;
    struct member member;
};

void __kmpc_serialized_parallel(CALLER)
{
    struct member *parent = this_member();
    struct serial_region *region = require_memory(malloc(sizeof *region));
    parent->threads_asked = 0;
    team_start_within(&region->team, parent);
    member_start(&region->member, &region->team, 0, parent->task->settings);
    cpu_member = &region->member;
}

void __kmpc_end_serialized_parallel(CALLER)
{
    struct serial_region *region = (struct serial_region *)cpu_member->team;
    member_end(&region->member);
    team_end(&region->team);
    cpu_member = region->team.parent;
    free(region);
}

int32_t __kmpc_global_thread_num(LOCATION)
{
    return (int32_t)this_member()->number;
}
