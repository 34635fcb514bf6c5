/* Entering a kernel. It starts as a new initial thread, whatever the host thread was doing. */
#include "state.h"

#include <ffi.h>
#include <pthread.h>
#include <string.h>

_Thread_local struct member *cpu_member;
_Thread_local bool cpu_thread_is_prepared;

struct initial_thread {
    struct league league;
    struct team team;
    struct member member;
};

static inline void initial_thread_start(struct initial_thread *initial, struct league league)
{
    initial->league = league;
    team_start_alone(&initial->team, &initial->league, 0);
    member_start(&initial->member, &initial->team, 0, initial_settings());
    cpu_member = &initial->member;
}

static pthread_key_t stray_threads;

static void forget_stray_thread(void *initial)
{
    team_end(&((struct initial_thread *)initial)->team);
    cpu_member = NULL;
    free(initial);
}

static void watch_stray_threads(void)
{
    if (pthread_key_create(&stray_threads, forget_stray_thread) != 0)
        kernel_fail("the process has no thread-specific keys left");
}

struct member *member_for_stray_thread(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_stray_threads);
    struct initial_thread *initial = require_memory(malloc(sizeof *initial));
    pthread_setspecific(stray_threads, initial);
    initial_thread_start(initial,
                         (struct league){.team_count = 1, .thread_limit = initial_thread_limit()});
    return &initial->member;
}

static __attribute__((noinline)) void call_through_ffi(void *function, const uint64_t *words,
                                                       uint32_t count)
{
    ffi_type *types[count];
    void *values[count];
    for (uint32_t i = 0; i < count; i++) {
        types[i] = &ffi_type_uint64;
        values[i] = (void *)&words[i];
    }
    ffi_cif signature;
    ffi_prep_cif(&signature, FFI_DEFAULT_ABI, count, &ffi_type_void, types);
    ffi_call(&signature, FFI_FN(function), NULL, values);
}

/* A function ignores any words beyond its own. */
void call_with_words(void *function, const uint64_t *words, uint32_t count)
{
    typedef uint64_t w;
#define EIGHT_WORDS w, w, w, w, w, w, w, w
#define A(i) ((i) < count ? words[i] : 0)
#define EIGHT(i) \
    A(i), A((i) + 1), A((i) + 2), A((i) + 3), A((i) + 4), A((i) + 5), A((i) + 6), A((i) + 7)
    if (count <= 6)
        ((void (*)(w, w, w, w, w, w))function)(A(0), A(1), A(2), A(3), A(4), A(5));
    else if (count <= 8)
        ((void (*)(EIGHT_WORDS))function)(EIGHT(0));
    else if (count <= 16)
        ((void (*)(EIGHT_WORDS, EIGHT_WORDS))function)(EIGHT(0), EIGHT(8));
    else if (count <= 32)
        ((void (*)(EIGHT_WORDS, EIGHT_WORDS, EIGHT_WORDS, EIGHT_WORDS))function)(
            EIGHT(0), EIGHT(8), EIGHT(16), EIGHT(24));
    else
        call_through_ffi(function, words, count);
}

/* libomp's, under its Fortran name. */
int omp_get_thread_limit_(void);

/* A launch's number of threads is the least of thread_limit and of what the region's outermost
 * parallel construct asks for, which must not limit those within it. Clang also tells libomp of a
 * thread_limit clause. A limit there below the launch's figure is that of an enclosing construct.
 */
static inline uint32_t thread_limit_of(const struct cpu_kernel *kernel, uint32_t threads)
{
    uint32_t limit = threads;
    if (threads && !kernel->configuration)
        limit = (uint32_t)omp_get_thread_limit_();
    return threads && limit >= threads ? MIN(limit, initial_thread_limit())
                                       : initial_thread_limit();
}

void cpu_kernel_run(struct cpu_kernel *kernel, const struct ferry_launch *launch,
                    struct pace_book *paces)
{
    thread_prepare();
    struct member *outer = cpu_member;
    struct initial_thread initial;
    uint32_t thread_limit = thread_limit_of(kernel, launch->threads[0]);
    initial_thread_start(&initial,
                         (struct league){kernel, launch, paces, 1, thread_limit, false, false, 0});
    if (kernel->configuration && kernel->configuration->max_teams != 1) {
        initial.member.teams_asked = (int32_t)launch->teams[0];
        teams_run(&initial.member, kernel->address, launch->arguments, launch->argument_count,
                  false);
    } else {
        call_with_words(kernel->address, launch->arguments, launch->argument_count);
    }
    member_end(&initial.member);
    team_end(&initial.team);
    note_habit(kernel, HABITS_ARE_KNOWN);
    cpu_member = outer;
}

/* Without thread-local storage, clang keeps a few values of its own in this way. */
void *__kmpc_threadprivate_cached(CALLER, const void *original, size_t bytes, uintptr_t *cache)
{
    static uint32_t lock;
    spin_lock(&lock);
    pthread_key_t key = (pthread_key_t)(*cache - 1);
    if (!*cache && pthread_key_create(&key, free) != 0)
        kernel_fail("the process has no thread-specific keys left");
    *cache = key + 1;
    spin_unlock(&lock);
    void *copy = pthread_getspecific(key);
    if (!copy) {
        copy = memcpy(require_memory(malloc(bytes)), original, bytes);
        pthread_setspecific(key, copy);
    }
    return copy;
}

const struct ferry_launch *cpu_current_launch(void)
{
    return cpu_member ? cpu_member->team->league->launch : NULL;
}

/* Ends the program as a failed assertion would, so that a debugger stops here. */
void kernel_fail(const char *cause)
{
    const struct ferry_launch *launch = cpu_current_launch();
    plugin_services->report_crash(launch ? launch->origin : NULL, cause);
    cpu_member = NULL;
    abort();
}
