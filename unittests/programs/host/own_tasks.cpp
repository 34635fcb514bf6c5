/* What the CPU device's kernels can do beyond a GPU's: tasks that run in parallel, detach,
 * cancellation, doacross loops and exceptions. */
// run: OMP_CANCELLATION=true
// run: OMP_CANCELLATION=true OMP_NUM_THREADS=7 FERRY_TUNING=spin_us=0
#include "check.h"
#include <stdexcept>
#include <thread>

static void tasks_run_side_by_side()
{
    int arrived = 0;
#pragma omp target parallel num_threads(2) map(arrived)
#pragma omp masked
    for (int k = 0; k < 2; k++) {
#pragma omp task shared(arrived)
        {
            int seen;
#pragma omp atomic capture
            seen = ++arrived;
            while (seen < 2) {
#pragma omp atomic read
                seen = arrived;
            }
        }
    }
    CHECK_EQUAL(arrived, 2);
}

/* Random reads and writes of a few cells must give what they give in order. */
static void dependences_keep_their_order()
{
    enum { CELLS = 5, TASKS = 3000 };
    unsigned cells[2][CELLS] = {};
    for (int is_parallel = 0; is_parallel < 2; is_parallel++) {
        unsigned *cell = cells[is_parallel];
#pragma omp target parallel num_threads(4) map(cell[0 : CELLS]) if (parallel : is_parallel)
#pragma omp single
        for (unsigned k = 0, random = 1; k < TASKS; k++) {
            random = random * 1103515245 + 12345;
            unsigned *to = &cell[(random >> 8) % CELLS], *from = &cell[(random >> 16) % CELLS];
            if (k % 500 == 499) {
#pragma omp task depend(inout : omp_all_memory)
                for (int i = 0; i < CELLS; i++)
                    cell[i] *= 3;
            } else if (k % 97 == 0) {
#pragma omp taskwait depend(inout : *to)
                *to += 1;
            } else if (k % 3 == 0) {
#pragma omp task depend(mutexinoutset : *to) untied
                {
#pragma omp taskyield
                    *to += k;
                }
            } else {
#pragma omp task depend(inout : *to) depend(in : *from) if (k % 50)
                *to = *to * 31 + *from;
            }
        }
    }
    for (int i = 0; i < CELLS; i++)
        CHECK_EQUAL(cells[1][i], cells[0][i]);
}

static void a_detached_task_ends_with_its_event()
{
    for (int threads = 1; threads <= 3; threads += 2) {
        int value = 0, seen = 0;
#pragma omp target parallel num_threads(threads) map(value, seen)
#pragma omp single
        {
            omp_event_handle_t event;
#pragma omp task detach(event) depend(out : value)
            {
            }
#pragma omp task depend(in : value) shared(value, seen)
            seen = value;
            std::thread([&value, event] {
                value = 5 + omp_get_thread_num();
                omp_fulfill_event(event);
            }).join();
        }
        CHECK_EQUAL(seen, 5);
    }
}

static void tasks_reduce()
{
    long sum = 0, looped = 0;
#pragma omp target parallel num_threads(3) reduction(task, + : sum) map(looped)
    {
        for (int i = 0; i < 100; i++) {
#pragma omp task in_reduction(+ : sum)
            {
                sum += i;
#pragma omp task in_reduction(+ : sum)
                sum++;
            }
        }
#pragma omp single
#pragma omp taskloop reduction(+ : looped)
        for (int i = 0; i < 1000; i++)
            looped += i;
    }
    CHECK(sum == 3L * 5050 && looped == 499500);
}

static void iterations_wait_for_each_other()
{
    enum { SIDE = 20 };
    static long paths[SIDE][SIDE];
    long digits = 0;
#pragma omp target parallel num_threads(3) map(paths, digits)
    {
#pragma omp for ordered(2) schedule(dynamic) nowait
        for (int i = 0; i < SIDE; i++)
            for (int k = 0; k < SIDE; k++) {
#pragma omp ordered depend(sink : i - 1, k) depend(sink : i, k - 1)
                paths[i][k] = i && k ? paths[i - 1][k] + paths[i][k - 1] : 1;
#pragma omp ordered depend(source)
            }
#pragma omp for ordered schedule(guided)
        for (int i = 0; i < 10; i++)
            if (i % 2) {
#pragma omp ordered
                digits = digits * 10 + i;
            }
    }
    CHECK(paths[SIDE - 1][SIDE - 1] == 35345263800 && digits == 13579);
}

static void constructs_can_be_cancelled()
{
    int after_loop = 0, after_region = 0, tasks_run = 0;
#pragma omp target parallel num_threads(3) map(after_loop, after_region, tasks_run)
    {
#pragma omp for
        for (int i = 0; i < 3; i++)
            for (;;) {
#pragma omp cancel for if (i == 1)
#pragma omp cancellation point for
            }
#pragma omp for
        for (int i = 0; i < 3; i++) {
#pragma omp cancellation point for
#pragma omp atomic
            after_loop++;
        }
#pragma omp single
#pragma omp taskgroup
        for (int i = 0; i < 100; i++) {
#pragma omp task depend(inout : tasks_run) shared(tasks_run)
            {
                tasks_run++;
#pragma omp cancel taskgroup if (i == 9)
            }
        }
#pragma omp cancel parallel if (omp_get_thread_num() == 2)
#pragma omp barrier
#pragma omp atomic
        after_region++;
    }
    CHECK(after_loop == 3 && tasks_run == 10 && after_region == 0);
}

static void exceptions_are_caught_within_a_region()
{
    int caught = 0;
#pragma omp target teams distribute parallel for reduction(+ : caught)
    for (int i = 0; i < 50; i++) {
        try {
            throw std::runtime_error("inside");
        } catch (const std::runtime_error &) {
            caught++;
        }
    }
    CHECK_EQUAL(caught, 50);
}

int main()
{
    tasks_run_side_by_side();
    dependences_keep_their_order();
    a_detached_task_ends_with_its_event();
    tasks_reduce();
    iterations_wait_for_each_other();
    constructs_can_be_cancelled();
    exceptions_are_caught_within_a_region();
}
