/* Barriers, and the constructs that are built on them or pick one member of a team. */
#include "tasks.h"

static bool is_cancelled(const struct team_meeting *meeting)
{
    return atomic_load_explicit(&meeting->is_region_cancelled, memory_order_acquire);
}

/* The last member to arrive sees the team's tasks done, and lets the others go. All run tasks while
 * they wait. In a cancelled region some may never arrive, so nobody waits. */
bool team_barrier(struct member *member)
{
    struct team_meeting *meeting = member->team->meeting;
    if (!meeting || is_cancelled(meeting)) {
        member_end(member);
        return meeting != NULL;
    }
    uint32_t passed = atomic_load_explicit(&meeting->barriers_passed, memory_order_relaxed);
    /* Two addresses in turn, so that a member that is slow to leave is not ordered after the next.
     */
    const char *ordering = (const char *)&meeting->arrived + passed % 2;
    ferry_happens_before(ordering);
    if (atomic_fetch_add(&meeting->arrived, 1) + 1 == team_size(member->team)) {
        member_end(member);
        atomic_store_explicit(&meeting->arrived, 0, memory_order_relaxed);
        atomic_store_explicit(&meeting->is_loop_cancelled, false, memory_order_relaxed);
        ferry_happens_before(ordering);
        atomic_store_explicit(&meeting->barriers_passed, passed + 1, memory_order_release);
    }
    for (uint64_t waited = 0;
         atomic_load_explicit(&meeting->barriers_passed, memory_order_acquire) == passed;) {
        if (is_cancelled(meeting)) {
            member_end(member);
            return true;
        }
        tasks_help(member, NULL, &waited);
    }
    ferry_happens_after(ordering);
    if (unlikely(member->implicit_task.dependences))
        dependences_forget(&member->implicit_task);
    return false;
}

void __kmpc_barrier(CALLER)
{
    team_barrier(this_member());
}

int32_t __kmpc_cancel_barrier(CALLER)
{
    return team_barrier(this_member());
}

void __kmpc_flush(LOCATION)
{
    __sync_synchronize();
}

int32_t __kmpc_masked(CALLER, int32_t filter)
{
    return this_member()->number == (uint32_t)filter;
}

int32_t __kmpc_master(CALLER)
{
    return this_member()->number == 0;
}

int32_t __kmpc_single(CALLER)
{
    struct member *member = this_member();
    struct team_meeting *meeting = member->team->meeting;
    uint32_t met = member->singles_met++;
    return !meeting ||
           (atomic_load_explicit(&meeting->singles_taken, memory_order_relaxed) == met &&
            atomic_compare_exchange_strong(&meeting->singles_taken, &met, met + 1));
}

void __kmpc_end_masked(CALLER) {}
void __kmpc_end_master(CALLER) {}
void __kmpc_end_single(CALLER) {}

void __kmpc_copyprivate(CALLER, UNUSED size_t list_bytes, void *list, void (*copy)(void *, void *),
                        int32_t is_source)
{
    struct member *member = this_member();
    struct team_meeting *meeting = member->team->meeting;
    if (meeting && is_source)
        meeting->copyprivate_list = list;
    if (!team_barrier(member) && meeting && !is_source)
        copy(list, meeting->copyprivate_list);
    team_barrier(member);
}

/* NULL if nobody else can be folding into the same variable. Clang folds a team's threads into the
 * team's copy and then the teams into the original, but flang folds all straight into the original.
 */
static uint32_t *reduction_lock(void)
{
    const struct team *team = this_member()->team;
    struct league *league = team->league;
    if (league->is_spread &&
        (team->level == 0 || (league->kernel && league->kernel->configuration)))
        return &league->reduction_lock;
    return team->meeting ? &team->meeting->reduction_lock : NULL;
}

/* An answer of 1 has the caller fold its own part in. Nobody waits for anybody, so a member may be
 * played after another has ended. */
int32_t __kmpc_reduce_nowait(CALLER, UNUSED int32_t count, UNUSED size_t bytes, UNUSED void *list,
                             UNUSED void (*combine)(void *, void *), UNUSED void *name)
{
    uint32_t *lock = reduction_lock();
    if (lock)
        spin_lock(lock);
    return 1;
}

void __kmpc_end_reduce_nowait(CALLER, UNUSED void *name)
{
    uint32_t *lock = reduction_lock();
    if (lock)
        spin_unlock(lock);
}

/* The compilers follow this form with a barrier of their own. */
__typeof__(__kmpc_reduce_nowait) __kmpc_reduce __attribute__((alias("__kmpc_reduce_nowait")));
__typeof__(__kmpc_end_reduce_nowait) __kmpc_end_reduce
    __attribute__((alias("__kmpc_end_reduce_nowait")));

/* NULL if there is nobody else to tell. */
static atomic_bool *cancellation_flag(int32_t kind)
{
    const struct member *member = this_member();
    struct team_meeting *meeting = member->team->meeting;
    if (kind == CANCEL_TASKGROUP)
        return member->task->group ? &member->task->group->is_cancelled : NULL;
    if (!meeting)
        return NULL;
    return kind == CANCEL_PARALLEL ? &meeting->is_region_cancelled : &meeting->is_loop_cancelled;
}

int32_t __kmpc_cancel(CALLER, int32_t kind)
{
    atomic_bool *flag = cancellation_flag(kind);
    if (flag && omp_get_cancellation())
        atomic_store(flag, true);
    return omp_get_cancellation();
}

int32_t __kmpc_cancellationpoint(CALLER, int32_t kind)
{
    const atomic_bool *flag = cancellation_flag(kind);
    return flag && atomic_load(flag);
}
