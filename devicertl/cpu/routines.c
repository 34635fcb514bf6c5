/* The omp_* routines that report on, or change, a thread's surroundings. Those about the machine,
 * the clock and the devices are left to libomp. */
#include "routines.h"

#include "state.h"
#include <string.h>
#include <strings.h>

enum { MAX_ACTIVE_LEVELS = INT16_MAX, MAX_LISTED_LEVELS = 8, OMP_SCHED_MONOTONIC = INT32_MIN };

static struct task_settings defaults = {
    .allocator = OMP_DEFAULT_MEM_ALLOC, .schedule = OMP_SCHED_STATIC, .max_active_levels = 1};
static int32_t listed_threads[MAX_LISTED_LEVELS]; /* from OMP_NUM_THREADS, by level */
static size_t listed_levels;
static uint32_t device_thread_limit = INT32_MAX;

static const char *variable(const char *name)
{
    const char *text = getenv(name);
    return text ? text : "";
}

static int32_t leading_number(const char *text)
{
    long number = strtol(text, NULL, 10);
    return (int32_t)MIN(MAX(number, 0), INT32_MAX);
}

static void set_schedule(struct task_settings *settings, uint32_t schedule, int chunk)
{
    uint32_t kind = schedule & OMP_SCHED_KIND_MASK;
    if (kind < OMP_SCHED_STATIC || kind > OMP_SCHED_AUTO)
        return;
    settings->schedule = schedule;
    settings->chunk = chunk > 0 ? chunk : kind != OMP_SCHED_STATIC;
}

static void read_schedule(const char *text)
{
    static const char *const kinds[] = {"static", "dynamic", "guided", "auto"};
    const char *comma = strchr(text, ',');
    uint32_t modifier =
        strcasestr(text, "monotonic") && !strcasestr(text, "non") ? OMP_SCHED_MONOTONIC : 0;
    for (uint32_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        if (strcasestr(text, kinds[i]))
            set_schedule(&defaults, (OMP_SCHED_STATIC + i) | modifier,
                         comma ? leading_number(comma + 1) : 0);
}

/* libomp has read these too, and has complained of any that makes no sense. Asking it would give
 * what the host has set since. */
__attribute__((constructor)) static void read_environment(void)
{
    const char *list = variable("OMP_NUM_THREADS");
    while (list && listed_levels < MAX_LISTED_LEVELS && leading_number(list) > 0) {
        listed_threads[listed_levels++] = leading_number(list);
        list = strchr(list, ',');
        list += list != NULL;
    }
    if (*variable("OMP_MAX_ACTIVE_LEVELS"))
        defaults.max_active_levels =
            (int16_t)MIN(leading_number(variable("OMP_MAX_ACTIVE_LEVELS")), MAX_ACTIVE_LEVELS);
    else if (listed_levels > 1 || strcasestr(variable("OMP_NESTED"), "true"))
        defaults.max_active_levels = MAX_ACTIVE_LEVELS;
    defaults.is_dynamic = strcasestr(variable("OMP_DYNAMIC"), "true") != NULL;
    defaults.default_device = leading_number(variable("OMP_DEFAULT_DEVICE"));
    if (leading_number(variable("OMP_THREAD_LIMIT")) > 0)
        device_thread_limit = (uint32_t)leading_number(variable("OMP_THREAD_LIMIT"));
    read_schedule(variable("OMP_SCHEDULE"));
}

const struct task_settings *initial_settings(void)
{
    return &defaults;
}

uint32_t initial_thread_limit(void)
{
    return device_thread_limit;
}

uint32_t default_threads(const struct member *member)
{
    if (member->task->settings->threads)
        return (uint32_t)member->task->settings->threads;
    if (listed_levels > 0)
        return (uint32_t)listed_threads[MIN(member->team->level, listed_levels - 1)];
    return plugin_services->core_count();
}

/* For a routine whose answer shows how the kernel has been spread over the cores. */
static const struct member *counting_member(void)
{
    const struct member *member = this_member();
    note_habit(member->team->league->kernel, HABIT_COUNTS_THREADS);
    return member;
}

int omp_get_thread_num(void)
{
    return (int)counting_member()->number;
}

int omp_get_num_threads(void)
{
    return (int)team_size(counting_member()->team);
}

int omp_get_max_threads(void)
{
    const struct member *member = counting_member();
    return (int)MIN(default_threads(member), member->team->league->thread_limit);
}

int omp_get_thread_limit(void)
{
    return (int)counting_member()->team->league->thread_limit;
}

int omp_get_team_num(void)
{
    return (int)counting_member()->team->number;
}

int omp_get_num_teams(void)
{
    return (int)counting_member()->team->league->team_count;
}

int omp_get_level(void)
{
    return this_member()->team->level;
}

int omp_get_active_level(void)
{
    return (int)team_active_level(counting_member()->team);
}

int omp_in_parallel(void)
{
    return omp_get_active_level() > 0;
}

static const struct member *ancestor_at(int level)
{
    const struct member *member = counting_member();
    while (member && member->team->level != level)
        member = member->team->parent;
    return member;
}

int omp_get_ancestor_thread_num(int level)
{
    const struct member *ancestor = ancestor_at(level);
    return ancestor ? (int)ancestor->number : -1;
}

int omp_get_team_size(int level)
{
    const struct member *ancestor = ancestor_at(level);
    return ancestor ? (int)team_size(ancestor->team) : -1;
}

static const struct task_settings *settings(void)
{
    return this_member()->task->settings;
}

static struct task_settings *own_settings(void)
{
    struct task_scope *task = this_member()->task;
    task->own_settings = *task->settings;
    task->settings = &task->own_settings;
    return &task->own_settings;
}

void omp_set_num_threads(int threads)
{
    counting_member();
    if (threads > 0)
        own_settings()->threads = threads;
}

void omp_set_dynamic(int dynamic)
{
    own_settings()->is_dynamic = dynamic != 0;
}

int omp_get_dynamic(void)
{
    return settings()->is_dynamic;
}

void omp_set_max_active_levels(int levels)
{
    if (levels >= 0)
        own_settings()->max_active_levels = (int16_t)MIN(levels, MAX_ACTIVE_LEVELS);
}

int omp_get_max_active_levels(void)
{
    return settings()->max_active_levels;
}

int omp_get_supported_active_levels(void)
{
    return MAX_ACTIVE_LEVELS;
}

void omp_set_nested(int nested)
{
    omp_set_max_active_levels(nested ? MAX_ACTIVE_LEVELS : MIN(omp_get_max_active_levels(), 1));
}

int omp_get_nested(void)
{
    return omp_get_max_active_levels() > 1;
}

void omp_set_schedule(uint32_t schedule, int chunk)
{
    set_schedule(own_settings(), schedule, chunk);
}

void omp_get_schedule(uint32_t *schedule, int *chunk)
{
    *schedule = settings()->schedule;
    *chunk = settings()->chunk;
}

void omp_set_default_device(int device)
{
    own_settings()->default_device = device;
}

int omp_get_default_device(void)
{
    return settings()->default_device;
}

void omp_set_default_allocator(uintptr_t allocator)
{
    own_settings()->allocator = allocator;
}

uintptr_t omp_get_default_allocator(void)
{
    return settings()->allocator;
}
