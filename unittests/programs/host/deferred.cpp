// What `nowait` promises on the CPU device, whoever schedules the task.
// flags: -fopenmp-version=51 -pthread
// run:
// run: OMP_CANCELLATION=true
// run: FERRY_TUNING=spin_us=0 OMP_PROC_BIND=true
// run: ASAN_OPTIONS=detect_leaks=0 pause
// run: pending
// stderr: ^40\n$
#include "check.h"

#include <atomic>
#include <cstring>
#include <malloc.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

namespace
{

// Kernels on this device can reach host memory through these.
std::atomic<int> stage;

void await_stage(std::atomic<int> *flag, int wanted)
{
    while (flag->load() < wanted)
        continue;
}

// libomp reuses a finished task's storage through an allocator that ThreadSanitizer cannot see.
#define MAY_CREATE_TASKS_IN_LIBOMP __attribute__((noinline, no_sanitize("thread")))

MAY_CREATE_TASKS_IN_LIBOMP void the_construct_returns_while_its_kernel_runs()
{
    auto *flag = &stage;
    stage = 0;
#pragma omp target nowait is_device_ptr(flag)
    {
        flag->store(1);
        await_stage(flag, 2);
    }
    await_stage(flag, 1);
    // None of these waits for that region, or may get stuck running it.
    int other = 0;
#pragma omp taskgroup
    {
#pragma omp target nowait map(other)
        other++;
    }
#pragma omp target nowait map(other) depend(out : other)
    other++;
#pragma omp taskwait depend(in : other)
    CHECK_EQUAL(other, 2);
    stage = 2;
#pragma omp taskwait
}

void independent_regions_run_at_once()
{
    enum { REGIONS = 6 };
    auto *flag = &stage;
    stage = 0;
    for (int i = 0; i < REGIONS; i++) {
#pragma omp target nowait is_device_ptr(flag)
        {
            flag->fetch_add(1);
            await_stage(flag, REGIONS);
        }
    }
#pragma omp taskwait
}

MAY_CREATE_TASKS_IN_LIBOMP void a_region_waits_for_a_detached_task()
{
    static int value;
    omp_event_handle_t event;
#pragma omp target nowait map(value) depend(out : value)
    value = 1;
#pragma omp parallel num_threads(2)
#pragma omp single
    {
        static int inner;
#pragma omp task detach(event) depend(out : inner)
        {
        }
#pragma omp target nowait map(inner) depend(inout : inner)
        inner *= 2;
        usleep(5000);
        inner = 21;
        omp_fulfill_event(event);
#pragma omp taskwait
        CHECK_EQUAL(inner, 42);
    }
#pragma omp taskwait
    CHECK_EQUAL(value, 1);
}

MAY_CREATE_TASKS_IN_LIBOMP void nested_teams_of_one_wait_for_their_own()
{
    int outer = 0, inner = 0;
#pragma omp parallel num_threads(1)
    {
#pragma omp target nowait map(outer)
        outer++;
#pragma omp parallel num_threads(1)
        {
#pragma omp target nowait map(inner)
            inner++;
#pragma omp taskwait
            CHECK_EQUAL(inner, 1);
        }
#pragma omp taskwait
    }
    CHECK_EQUAL(outer, 1);
}

void a_region_has_the_settings_of_its_creator()
{
    int host = omp_get_initial_device(), is_host = 0;
    omp_set_default_device(host);
#pragma omp target nowait map(is_host)
    is_host = omp_is_initial_device();
    omp_set_default_device(0);
    usleep(2000);
#pragma omp taskwait
    CHECK(is_host && omp_get_default_device() == 0);
}

void a_thread_ends_after_its_regions()
{
    static int count;
    count = 0;
    for (int round = 0; round < 4; round++)
        std::thread([] {
            for (int i = 0; i < 10; i++) {
#pragma omp target nowait map(count) depend(inout : count)
                count++;
            }
        }).join();
    CHECK_EQUAL(count, 40);
}

// More addresses than the scheduler remembers at once, and more readers than writers.
void many_addresses()
{
    enum { COUNT = 3000 };
    static int values[COUNT], step = 1;
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < COUNT; i++) {
#pragma omp target nowait map(values[i : 1]) map(to : step) depend(inout : values[i]) \
    depend(in : step)
            values[i] = 3 * values[i] + step;
        }
#pragma omp target nowait map(step) depend(out : step)
        step++;
    }
#pragma omp taskwait
    for (int value : values)
        CHECK_EQUAL(value, 5);
}

// Nothing here waits for all tasks, so nothing makes libomp look at those that stand for jobs.
void taskgroups_leave_nothing_behind()
{
    static int count, other;
    size_t before = 0;
    for (int i = 0; i < 6000; i++) {
        before = i == 1000 ? mallinfo2().uordblks : before;
#pragma omp target nowait map(count) depend(inout : count)
        count++;
#pragma omp taskgroup
        {
#pragma omp target nowait map(other)
            other++;
        }
#pragma omp taskwait depend(in : count)
    }
    CHECK(count == 6000 && other == 6000 && mallinfo2().uordblks < before + 100000);
}

void libomp_restarts_after_a_hard_pause()
{
    for (int round = 0; round < 3; round++) {
        the_construct_returns_while_its_kernel_runs();
#pragma omp parallel num_threads(2) // only this ends libomp's last pause
        stage++;
        CHECK_EQUAL(round == 0 ? omp_pause_resource_all(omp_pause_hard)
                               : omp_pause_resource(omp_pause_hard, omp_get_initial_device()),
                    0);
    }
}

void a_child_starts_afresh()
{
    pid_t child = fork();
    if (child == 0) {
        alarm(20);
        the_construct_returns_while_its_kernel_runs();
        _exit(0);
    }
    int status = -1;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

void leave_regions_pending()
{
    static int count;
    for (int i = 0; i < 20; i++) {
#pragma omp target nowait map(count) depend(inout : count)
        count++;
    }
#pragma omp target nowait map(count) depend(inout : omp_all_memory)
    count *= 2;
    CHECK(atexit([] { fprintf(stderr, "%d\n", count); }) == 0);
}

} // namespace

int main(int argc, char **argv)
{
    CHECK(!getenv("FERRY_PRELOADED") && !getenv("LD_PRELOAD"));
    if (argc > 1) {
        strcmp(argv[1], "pause") == 0 ? libomp_restarts_after_a_hard_pause()
                                      : leave_regions_pending();
        return 0;
    }
    the_construct_returns_while_its_kernel_runs();
    a_region_waits_for_a_detached_task();
    nested_teams_of_one_wait_for_their_own();
    // libomp's helper threads, which those two have used, end with the next thread.
    std::thread([] { CHECK_DEVICE_HAS_OWN_MEMORY(); }).join();
    nested_teams_of_one_wait_for_their_own();
    if (omp_get_cancellation()) // all tasks are then libomp's
        return 0;
    independent_regions_run_at_once();
    a_region_has_the_settings_of_its_creator();
    many_addresses();
    taskgroups_leave_nothing_behind();
    a_thread_ends_after_its_regions();
    a_child_starts_afresh();
}
