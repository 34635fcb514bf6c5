/* Kernels and their teams. Every Fortran kernel calls __kmpc_target_init, which makes the linker
 * take this file; whatever must replace a function of libomp therefore belongs here. */
#include "launch.h"
#include "runtime.h"

#include <omp.h>
#include <stddef.h>

_Thread_local const struct team *cpu_current_team;

struct league {
    const struct cpu_launch *launch;
    int32_t team_count;
    int32_t thread_limit;
};

static int32_t least(int32_t a, int32_t b)
{
    return a < b ? a : b;
}

static void run_teams(const struct league *league, int32_t first, int32_t step)
{
    const struct team *outer = cpu_current_team;
    struct team team = {.count = league->team_count, .thread_limit = league->thread_limit};
    cpu_current_team = &team;
    for (int64_t number = first; number < team.count; number += step) {
        team.number = (int32_t)number;
        league->launch->call(league->launch->kernel);
    }
    cpu_current_team = outer;
}

static void run_share_of_teams(int32_t *thread, int32_t *bound, const struct league *league)
{
    (void)thread, (void)bound;
    run_teams(league, omp_get_team_num_(), omp_get_num_teams_());
}

static int32_t first_positive(int32_t a, int32_t b, int32_t c)
{
    return a > 0 ? a : b > 0 ? b : c;
}

/* A team that starts with a parallel loop gets every core, so such teams take turns. Other teams
 * share the cores as a league of libomp, which cannot have more members than there are cores. */
__attribute__((visibility("default"))) void __ferry_cpu_launch(const struct cpu_launch *launch)
{
    static const struct ident here = {.flags = 2, .source = ";unknown;unknown;0;0;;"};
    struct league league = {.launch = launch, .team_count = 1, .thread_limit = launch->threads};
    int32_t members = 1;
    int32_t cores = 1;
    if (cpu_kernel_has_teams(launch->configuration)) {
        int32_t threads = omp_get_max_threads_();
        if (launch->configuration->mode != MODE_SPMD)
            cores = least(threads, omp_get_num_procs());
        league.team_count = first_positive(launch->teams, omp_get_max_teams(), cores);
        /* Clauses tuned for a GPU ask for hundreds of threads in each of many teams. */
        league.thread_limit =
            least(threads, first_positive(launch->threads, omp_get_teams_thread_limit(), threads));
        members = least(league.team_count, cores);
    }
    if (members == 1) {
        run_teams(&league, 0, 1);
        return;
    }
    __kmpc_push_num_teams(&here, __kmpc_global_thread_num(&here), members, cores / members);
    __kmpc_fork_teams(&here, 1, run_share_of_teams, &league);
}

/* Only a team's first thread enters a kernel, and -1 tells it to run the region. */
int32_t __kmpc_target_init(const void *kernel_environment, const void *launch_environment)
{
    (void)kernel_environment, (void)launch_environment;
    return -1;
}

void __kmpc_target_deinit(void) {}

/* Flang folds the threads of all teams straight into the original variable, while libomp's
 * reduction guards it only within one team. Here each thread folds in its part under the lock. */
int32_t __kmpc_reduce_nowait(const struct ident *where, int32_t thread, int32_t count, size_t bytes,
                             void *list, void (*combine)(void *, void *), void *lock)
{
    (void)count, (void)bytes, (void)list, (void)combine;
    __kmpc_critical(where, thread, lock);
    return 1;
}

void __kmpc_end_reduce_nowait(const struct ident *where, int32_t thread, void *lock)
{
    __kmpc_end_critical(where, thread, lock);
}

/* The compilers follow this form with a barrier of their own. */
__typeof__(__kmpc_reduce_nowait) __kmpc_reduce __attribute__((alias("__kmpc_reduce_nowait")));
__typeof__(__kmpc_end_reduce_nowait) __kmpc_end_reduce
    __attribute__((alias("__kmpc_end_reduce_nowait")));

/* C kernels in the same image come here too, and their teams are libomp's. */

int omp_get_team_num(void)
{
    return cpu_current_team ? cpu_current_team->number : omp_get_team_num_();
}

int omp_get_num_teams(void)
{
    return cpu_current_team ? cpu_current_team->count : omp_get_num_teams_();
}

static int within_thread_limit(int threads)
{
    const struct team *team = cpu_current_team;
    return team && team->thread_limit ? least(team->thread_limit, threads) : threads;
}

int omp_get_thread_limit(void)
{
    return within_thread_limit(omp_get_thread_limit_());
}

int omp_get_max_threads(void)
{
    return within_thread_limit(omp_get_max_threads_());
}
