/* The teams construct. There are exactly as many teams as num_teams asks for, and they take turns
 * on the cores. Whatever the program leaves open is chosen for speed. */
#include "pace_book.h"
#include "state.h"

#include <ferry/processor.h>
#include <stdarg.h>

/* With fewer iterations than this for each core, teams would get shares too unequal. */
enum { LEAST_TRIPS_PER_TEAM = 8 };

struct teams_job {
    struct ferry_job job;
    struct league league;
    const struct task_settings *settings;
    void *body;
    const uint64_t *words;
    uint32_t count;
    bool takes_thread_ids;
};

/* Each thread runs a block of consecutive teams, and so keeps its part of an array. */
static inline void run_teams(struct teams_job *teams, uint32_t first, uint32_t end)
{
    struct member *outer = cpu_member;
    for (uint32_t number = first; number < end; number++) {
        struct team team;
        struct member member;
        team_start_alone(&team, &teams->league, number);
        member_start(&member, &team, 0, teams->settings);
        cpu_member = &member;
        if (teams->takes_thread_ids)
            outlined_call(teams->body, teams->words, teams->count, 0);
        else
            call_with_words(teams->body, teams->words, teams->count);
        member_end(&member);
        team_end(&team);
    }
    cpu_member = outer;
}

static void run_share_of_teams(struct ferry_job *job, uint32_t runner)
{
    struct teams_job *teams = (struct teams_job *)job;
    uint64_t count = teams->league.team_count;
    thread_prepare();
    run_teams(teams, count * runner / job->members, count * (runner + 1) / job->members);
}

/* One team for each core is quickest, since no team then forks. One team of many threads suits a
 * kernel that balances its own load or has few iterations. It is also what a kernel gets that looks
 * at its numbers, because a program may size an array by what an earlier region saw. */
static uint32_t choose_team_count(const struct league *league, uint32_t width)
{
    const struct kernel_configuration *flang =
        league->kernel ? league->kernel->configuration : NULL;
    if (flang && flang->mode != MODE_SPMD)
        return width;
    uint64_t trips = league->launch ? league->launch->trip_count : 0;
    unsigned habits = kernel_habits(league->kernel);
    if (trips == 0 || (habits & (HABIT_COUNTS_THREADS | HABIT_BALANCES_LOAD | HABIT_MAKES_TASKS)))
        return 1;
    if (!(habits & HABIT_FORKS))
        return MIN(width, trips);
    return trips >= (uint64_t)LEAST_TRIPS_PER_TEAM * width ? width : 1;
}

/* Only a loop that cannot tell how many threads run it may get fewer than all. */
static struct pace *pace_of(const struct league *league)
{
    if (!league->launch || league->launch->trip_count == 0 ||
        (kernel_habits(league->kernel) & HABIT_COUNTS_THREADS))
        return NULL;
    return pace_find(league->paces, league->kernel, league->launch->trip_count);
}

void teams_run(struct member *initial, void *body, const uint64_t *words, uint32_t count,
               bool takes_thread_ids)
{
    struct teams_job teams = {{.run = run_share_of_teams},
                              *initial->team->league,
                              initial->task->settings,
                              body,
                              words,
                              count,
                              takes_thread_ids};
    struct league *league = &teams.league;
    uint32_t cores = plugin_services->core_count();
    struct pace *pace = pace_of(league);
    uint32_t width = pace ? pace_width(pace, cores) : cores;

    int32_t asked = initial->teams_asked > 0 ? initial->teams_asked : omp_get_max_teams();
    int32_t limit =
        initial->threads_asked > 0 ? initial->threads_asked : omp_get_teams_thread_limit();
    initial->teams_asked = initial->threads_asked = 0;
    league->team_count = asked > 0 ? (uint32_t)asked : choose_team_count(league, width);
    teams.job.members = MIN(league->team_count, width);
    /* Clauses that were tuned for a GPU ask for hundreds of threads in each of many teams. */
    league->thread_limit = MIN(league->thread_limit, width / teams.job.members);
    if (limit > 0)
        league->thread_limit = MIN(league->thread_limit, (uint32_t)limit);
    league->is_teams_construct = true;
    league->is_spread = teams.job.members > 1;

    uint64_t start = pace ? ferry_ticks() : 0;
    if (league->is_spread) {
        teams.job.flags = pace && pace_is_brief(pace) ? FERRY_JOB_BRIEF : 0;
        plugin_services->run_job(&teams.job);
    } else {
        run_teams(&teams, 0, league->team_count);
    }
    if (pace)
        pace_record(pace, cores, ferry_ticks() - start);
}

void __kmpc_push_num_teams(CALLER, int32_t teams, int32_t thread_limit)
{
    struct member *member = this_member();
    member->teams_asked = teams;
    member->threads_asked = thread_limit;
}

void __kmpc_push_num_teams_51(CALLER, int32_t least, int32_t most, int32_t thread_limit)
{
    int32_t cores = (int32_t)plugin_services->core_count();
    __kmpc_push_num_teams(NULL, 0, least > 0 ? MAX(least, MIN(most, cores)) : most, thread_limit);
}

void __kmpc_set_thread_limit(CALLER, int32_t limit)
{
    struct team *team = this_member()->team;
    if (limit > 0)
        team->thread_limit = team->league->thread_limit = (uint32_t)limit;
}

void __kmpc_fork_teams(LOCATION, int32_t count, void *body, ...)
{
    uint64_t captures[count + 1];
    va_list arguments;
    va_start(arguments, body);
    for (int32_t i = 0; i < count; i++)
        captures[i] = va_arg(arguments, uint64_t);
    va_end(arguments);
    teams_run(this_member(), body, captures, (uint32_t)count, true);
}
