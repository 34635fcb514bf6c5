#include "support/cores.h"

#include "support/libomp.h"
#include "support/settings.h"
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#define MIN_STACK_BYTES (8 * MIB)
enum { MAX_CORES = 8192 };

struct core_set {
    cpu_set_t parts[MAX_CORES / CPU_SETSIZE];
};

static struct {
    uint32_t count;
    int places; /* 0 unless threads are bound */
    struct core_set allowed;
} cores;

atomic_int cores_threads_in_libomp;

static void add_place(struct core_set *set, int place)
{
    int count = omp_get_place_num_procs(place);
    int ids[count + 1];
    omp_get_place_proc_ids(place, ids);
    for (int i = 0; i < count; i++)
        CPU_SET_S(ids[i], sizeof *set, set->parts);
}

static uint32_t leading_number(const char *variable, uint32_t otherwise)
{
    const char *text = getenv(variable);
    long number = text ? strtol(text, NULL, 10) : 0;
    return number > 0 ? (uint32_t)MIN(number, MAX_CORES) : otherwise;
}

static void survey(void)
{
    cores.count = MIN(leading_number("OMP_NUM_THREADS", (uint32_t)omp_get_num_procs()),
                      leading_number("OMP_THREAD_LIMIT", MAX_CORES));
    cores.places = omp_get_proc_bind() != 0 ? omp_get_num_places() : 0;
    for (int place = 0; place < cores.places; place++)
        add_place(&cores.allowed, place);
    if (cores.places == 0)
        sched_getaffinity(getpid(), sizeof cores.allowed, cores.allowed.parts);
}

uint32_t cores_count(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, survey);
    return cores.count;
}

bool cores_start_thread(void *(*run)(void *), void *argument, uint32_t rank, pthread_t *thread)
{
    uint64_t count = cores_count();
    struct core_set set = cores.allowed;
    if (cores.places > 0 &&
        rank > 0) { /* spread over the places, with the first left to the leader */
        set = (struct core_set){0};
        add_place(&set, (int)(rank % count * (uint64_t)cores.places / count));
    }
    static const int own_signals[] = {SIGSEGV, SIGBUS,  SIGFPE, SIGILL,
                                      SIGTRAP, SIGABRT, SIGSYS, SIGPROF};
    sigset_t blocked;
    sigfillset(&blocked);
    for (size_t i = 0; i < COUNT_OF(own_signals); i++)
        sigdelset(&blocked, own_signals[i]);

    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    size_t stack_bytes = MAX(MAX(kmp_get_stacksize_s(), settings.stack_bytes), MIN_STACK_BYTES);
    bool is_started = pthread_attr_setstacksize(&attributes, stack_bytes) == 0 &&
                      pthread_attr_setsigmask_np(&attributes, &blocked) == 0 &&
                      pthread_create(thread, &attributes, run, argument) == 0;
    pthread_attr_destroy(&attributes);
    if (is_started)
        pthread_setaffinity_np(*thread, sizeof set, set.parts);
    return is_started;
}

void cores_let_thread_roam(pthread_t thread)
{
    pthread_setaffinity_np(thread, sizeof cores.allowed, cores.allowed.parts);
}

void cores_keep_thread_off(pthread_t thread, int core)
{
    struct core_set set = cores.allowed;
    CPU_CLR_S(core, sizeof set, set.parts);
    if (cores.places == 0 && CPU_COUNT_S(sizeof set, set.parts) > 0)
        pthread_setaffinity_np(thread, sizeof set, set.parts);
}
