#include "launch.h"

#include "companion.h"
#include "image.h"
#include "reach.h"
#include <ffi.h>
#include <omp.h>

static __attribute__((noinline)) void call_through_ffi(const struct ferry_launch *launch)
{
    ffi_type *types[launch->argument_count];
    void *values[launch->argument_count];
    for (uint32_t i = 0; i < launch->argument_count; i++) {
        types[i] = &ffi_type_uint64;
        values[i] = (void *)&launch->arguments[i];
    }
    ffi_cif signature;
    ffi_prep_cif(&signature, FFI_DEFAULT_ABI, launch->argument_count, &ffi_type_void, types);
    ffi_call(&signature, FFI_FN(launch->kernel->address), NULL, values);
}

/* Every parameter is a word, and on x86-64 a function ignores any words beyond its own. */
static void call_function(const struct ferry_launch *launch)
{
    typedef uint64_t w;
    typedef void in_registers(w, w, w, w, w, w);
    typedef void with_stack(w, w, w, w, w, w, w, w, w, w, w, w, w, w, w, w);
    uint32_t count = launch->argument_count;
#define A(i) ((i) < count ? launch->arguments[i] : 0)
    if (count <= 6)
        ((in_registers *)launch->kernel->address)(A(0), A(1), A(2), A(3), A(4), A(5));
    else if (count <= 16)
        ((with_stack *)launch->kernel->address)(A(0), A(1), A(2), A(3), A(4), A(5), A(6), A(7),
                                                A(8), A(9), A(10), A(11), A(12), A(13), A(14),
                                                A(15));
    else
        call_through_ffi(launch);
}

static __attribute__((noinline)) void call_for_each_team(const struct ferry_launch *launch)
{
    const struct ferry_kernel *kernel = launch->kernel;
    kernel->image->launch_teams(&(struct cpu_launch){.call = call_function,
                                                     .kernel = launch,
                                                     .configuration = kernel->configuration,
                                                     .teams = (int32_t)launch->teams[0],
                                                     .threads = (int32_t)launch->threads[0]});
}

static void call(const struct ferry_launch *launch)
{
    if (launch->kernel->configuration)
        call_for_each_team(launch);
    else
        call_function(launch);
}

/* What a region sets is its own initial task's, and must not outlast it. */
static __attribute__((noinline)) void call_keeping_controls(const struct ferry_launch *launch)
{
    int threads = omp_get_max_threads();
    int dynamic = omp_get_dynamic();
    int levels = omp_get_max_active_levels();
    int device = omp_get_default_device();
    omp_allocator_handle_t allocator = omp_get_default_allocator();
    omp_sched_t schedule;
    int chunk;
    omp_get_schedule(&schedule, &chunk);
    call(launch);
    omp_set_schedule(schedule, chunk);
    omp_set_default_allocator(allocator);
    omp_set_default_device(device);
    omp_set_max_active_levels(levels);
    omp_set_dynamic(dynamic);
    omp_set_num_threads(threads);
}

static void run(const struct ferry_launch *launch)
{
    if (launch->kernel->image->sets_controls)
        call_keeping_controls(launch);
    else
        call(launch);
}

/* Knowing that a kernel leaves libomp alone saves a companion, or else a few nanoseconds. */
static bool is_worth_examining(struct ferry_kernel *kernel, bool is_in_team)
{
    enum { LAUNCHES_TO_REPAY = 500 };
    unsigned launches = atomic_load_explicit(&kernel->launches, memory_order_relaxed);
    atomic_store_explicit(&kernel->launches, launches + 1, memory_order_relaxed);
    return is_in_team || launches > LAUNCHES_TO_REPAY;
}

/* Outside any parallel region the calling thread is as good as a new one. */
enum ferry_status launch_kernel(struct ferry_queue *queue, const struct ferry_launch *launch)
{
    (void)queue;
    struct ferry_kernel *kernel = launch->kernel;
    enum libomp_use use = atomic_load_explicit(&kernel->libomp_use, memory_order_relaxed);
    bool is_in_team = use != LIBOMP_UNUSED && omp_get_level() > 0;
    if (use == LIBOMP_USE_UNKNOWN && is_worth_examining(kernel, is_in_team)) {
        use = may_reach_libomp(kernel) ? LIBOMP_MAYBE_USED : LIBOMP_UNUSED;
        atomic_store_explicit(&kernel->libomp_use, use, memory_order_relaxed);
    }
    if (use == LIBOMP_UNUSED)
        call(launch);
    else if (!is_in_team)
        run(launch);
    else
        return companion_run(run, launch);
    return FERRY_OK;
}
