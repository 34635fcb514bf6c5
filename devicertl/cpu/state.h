/* Where a thread stands while it runs a kernel on the CPU device.
 *
 * A launch has a league of teams, and a parallel region has a team of members. A member is what
 * OpenMP calls a thread. It is not tied to a system thread: teams take turns on the cores, and a
 * region's first thread may also play a member whose worker is late. All of these records live on
 * the stack. */
#ifndef FERRY_DEVICERTL_CPU_STATE_H
#define FERRY_DEVICERTL_CPU_STATE_H

#include "common/calls.h"
#include "kernel.h"
#include <ferry/ordering.h>
#include <stdlib.h>
#include <sys/param.h>

#pragma GCC visibility push(hidden)

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

/* OpenMP's internal control variables that belong to a task. */
struct task_settings {
    uintptr_t allocator;
    uint32_t schedule; /* omp_sched_t */
    int32_t chunk;
    int32_t threads; /* 0: as OMP_NUM_THREADS says for the level, or one for each core */
    int32_t default_device;
    int16_t max_active_levels;
    bool is_dynamic;
};

/* What implicit and explicit tasks have in common. */
struct task_scope {
    const struct task_settings *settings; /* `own_settings` once it has changed any */
    struct task_scope *parent;            /* NULL for an implicit task */
    struct task_group *group;             /* the innermost that it is in */
    void *dependences;                    /* of its children; see dependences.c */
    _Atomic uint32_t unfinished_children;
    bool is_final;
    struct task_settings own_settings;
};

/* What the teams of a launch share. */
struct league {
    struct cpu_kernel *kernel; /* NULL outside a launch, as in a constructor */
    const struct ferry_launch *launch;
    struct pace_book *paces;
    uint32_t team_count;
    uint32_t thread_limit;
    bool is_teams_construct;
    bool is_spread; /* over more than one thread */
    uint32_t reduction_lock;
};

struct team {
    struct ferry_job job;  /* its `members` is the team's size */
    struct member *parent; /* who met the parallel construct; NULL outside any */
    struct league *league;
    void *body;
    const uint64_t *captures;
    uint32_t capture_count;
    uint32_t number; /* within the league */
    uint16_t level;
    uint16_t outer_active_levels; /* enclosing teams of more than one */
    uint32_t thread_limit;        /* its members' share of the league's, for regions within it */
    _Atomic(struct task_queues *) queues; /* made for the first task that is put off */
    struct team_meeting *meeting;         /* NULL for a team of one */
};

enum cancel_kind { CANCEL_PARALLEL = 1, CANCEL_LOOP, CANCEL_SECTIONS, CANCEL_TASKGROUP };

/* What the members of a team write to, kept off the cache lines that they only read. */
struct team_meeting {
    _Alignas(64) _Atomic uint32_t arrived;
    _Atomic uint32_t singles_taken;
    uint32_t reduction_lock;
    _Atomic(struct shared_loop *) first_loop;
    struct shared_loop *oldest_loop; /* that has not been freed, unless that is the first */
    void *copyprivate_list;
    _Alignas(64) _Atomic uint32_t barriers_passed;
    atomic_bool is_region_cancelled;
    atomic_bool is_loop_cancelled;
};

/* A member's place in a loop that hands out its chunks one at a time. */
struct loop_cursor {
    uint64_t base;
    uint64_t count;
    uint64_t chunk;
    uint64_t round;   /* chunks that this member has had */
    uint64_t current; /* the iteration that it runs, in an ordered loop */
    int32_t schedule; /* enum schedule */
};

struct member {
    struct team *team;
    struct task_scope *task; /* that it is running */
    uint32_t number;
    uint32_t singles_met;
    /* From clauses of the construct that comes next. */
    int32_t threads_asked;
    int32_t teams_asked;
    bool is_in_doacross;
    bool is_in_ordered_block;
    struct shared_loop *shared_loop; /* the latest that it has met */
    struct task_scope implicit_task;
    struct loop_cursor loop;
};

extern _Thread_local struct member *cpu_member;

/* kernel.c. For code of an image that runs outside any launch, such as a constructor or a thread
 * that a kernel has started. It counts as an initial thread. */
__attribute__((cold, returns_nonnull)) struct member *member_for_stray_thread(void);
_Noreturn __attribute__((cold)) void kernel_fail(const char *cause);
/* Calls a function whose parameters are all words. */
void call_with_words(void *function, const uint64_t *words, uint32_t count);

static inline struct member *this_member(void)
{
    return likely(cpu_member) ? cpu_member : member_for_stray_thread();
}

static inline void *require_memory(void *block)
{
    if (unlikely(!block))
        kernel_fail("the host is out of memory");
    return block;
}

static inline uint32_t team_size(const struct team *team)
{
    return team->job.members;
}

static inline uint32_t team_active_level(const struct team *team)
{
    return team->outer_active_levels + (team_size(team) > 1);
}

static inline unsigned kernel_habits(const struct cpu_kernel *kernel)
{
    if (!kernel)
        return ~0U;
    unsigned seen = atomic_load_explicit(&kernel->habits, memory_order_relaxed);
    return seen & HABITS_ARE_KNOWN ? seen : kernel->possible_habits;
}

static inline void note_habit(struct cpu_kernel *kernel, enum kernel_habit habit)
{
    if (kernel && unlikely(!(atomic_load_explicit(&kernel->habits, memory_order_relaxed) & habit)))
        atomic_fetch_or_explicit(&kernel->habits, habit, memory_order_relaxed);
}

/* Leaves out what is written before it is read, since this is much of a short region's cost. */
static inline void member_start(struct member *member, struct team *team, uint32_t number,
                                const struct task_settings *settings)
{
    member->team = team;
    member->task = &member->implicit_task;
    member->number = number;
    member->singles_met = 0;
    member->threads_asked = member->teams_asked = 0;
    member->is_in_doacross = member->is_in_ordered_block = false;
    member->shared_loop = NULL;
    member->implicit_task.settings = settings;
    member->implicit_task.parent = NULL;
    member->implicit_task.group = NULL;
    member->implicit_task.dependences = NULL;
    atomic_init(&member->implicit_task.unfinished_children, 0);
    member->implicit_task.is_final = false;
}

static inline void team_start_alone(struct team *team, struct league *league, uint32_t number)
{
    team->job.members = 1;
    team->parent = NULL;
    team->league = league;
    team->number = number;
    team->level = team->outer_active_levels = 0;
    team->thread_limit = league->thread_limit;
    atomic_init(&team->queues, NULL);
    team->meeting = NULL;
}

/* tasks.c. Runs or waits for every task of the team, and forgets the member's dependences. */
void tasks_finish(struct member *member);
/* task_queues.c */
void task_queues_free(struct team *team);

static inline void member_end(struct member *member)
{
    if (unlikely(atomic_load_explicit(&member->team->queues, memory_order_acquire)))
        tasks_finish(member);
}

static inline void team_end(struct team *team)
{
    if (unlikely(atomic_load_explicit(&team->queues, memory_order_relaxed)))
        task_queues_free(team);
}

/* Called on a worker before it plays a member. */
static inline void thread_prepare(void)
{
    extern _Thread_local bool cpu_thread_is_prepared;
    if (unlikely(!cpu_thread_is_prepared)) {
        cpu_thread_is_prepared = true;
        cpu_thread_prepare();
    }
}

/* teams.c. Runs `body` once for each team. With `takes_thread_ids` it is an outlined region,
 * whose first two parameters come before `words`. */
void teams_run(struct member *initial, void *body, const uint64_t *words, uint32_t count,
               bool takes_thread_ids);
/* parallel.c */
void outlined_call(void *body, const uint64_t *captures, uint32_t count, int32_t thread);
/* routines.c */
const struct task_settings *initial_settings(void);
uint32_t initial_thread_limit(void);
uint32_t default_threads(const struct member *member);
/* barriers.c. True if the region has been cancelled. */
bool team_barrier(struct member *member);
/* loops.c */
void shared_loops_free(struct team_meeting *meeting);

#pragma GCC visibility pop

/* These come from libomp, whose answers are the same for the host and its CPU devices. */
int omp_get_cancellation(void);
int omp_get_max_teams(void);
int omp_get_teams_thread_limit(void);

static inline void spin_lock(uint32_t *lock)
{
    __kmpc_critical(NULL, 0, lock);
}

static inline void spin_unlock(uint32_t *lock)
{
    __kmpc_end_critical(NULL, 0, lock);
}

#endif
