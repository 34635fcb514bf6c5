/* What libomp shows a tool around target regions. docs/ompt.md gives the least libomp for each. */
#include "tool.h"

#include <unistd.h>
#ifdef ON_SIMULATOR
#include "ferry_sim.h"
#endif

enum { HIDDEN_HELPERS = 8, MARK = 0x5eed };

static _Thread_local bool has_begun;
static atomic_int threads_begun;
static atomic_uint barrier_kinds;
static atomic_int target_tasks, switches_away;
static atomic_int regions_checked;

static void on_thread_begin(ompt_thread_t type, ompt_data_t *thread)
{
    (void)type, (void)thread;
    has_begun = true;
    threads_begun++;
}

static void on_sync_region(ompt_sync_region_t kind, ompt_scope_endpoint_t endpoint,
                           ompt_data_t *parallel, ompt_data_t *task, const void *code)
{
    (void)endpoint, (void)parallel, (void)task, (void)code;
    barrier_kinds |= 1U << kind;
}

static void on_task_create(ompt_data_t *parent, const ompt_frame_t *frame, ompt_data_t *task,
                           int flags, int has_dependences, const void *code)
{
    (void)parent, (void)frame, (void)has_dependences, (void)code;
    if (flags & ompt_task_target) {
        task->value = MARK;
        target_tasks++;
    }
}

/* The task's private data holds MARK. */
static void check_task_memory(void)
{
    void *block = NULL;
    size_t bytes = 0;
    CHECK_EQUAL(ON_HOST(ompt_get_task_memory)(&block, &bytes, 0), 0);
    CHECK(block && memmem(block, bytes, &(long){MARK}, sizeof(long)));
    ON_HOST(ompt_get_task_memory)(&block, &bytes, 1);
    CHECK_EQUAL(bytes, 0);
}

static int thread_number_of(int ancestor, int *flags)
{
    int number = -1;
    CHECK_EQUAL(ON_HOST(ompt_get_task_info)(ancestor, flags, NULL, NULL, NULL, &number), 2);
    return number;
}

static void check_target_task(ompt_target_t kind, ompt_scope_endpoint_t endpoint, int device,
                              ompt_data_t *task, ompt_id_t id, const void *code)
{
    (void)endpoint, (void)device, (void)id, (void)code;
    int flags;
    thread_number_of(0, &flags);
    CHECK(kind == ompt_target_nowait && has_begun && (flags & ompt_task_target));
    CHECK_EQUAL(task->value, MARK);
    check_task_memory();
    regions_checked++;
}

static void create_target_task(void)
{
    volatile long opaque = MARK;
    long value = opaque, result = 0;
#pragma omp target nowait firstprivate(value) map(from : result)
    result = value;
#pragma omp taskwait
    CHECK_EQUAL(result, MARK);
}

/* A target task within an explicit task is libomp's. */
static void run_target_task(bool is_libomps)
{
    SET_CALLBACK(ompt_callback_thread_begin, on_thread_begin);
    SET_CALLBACK(ompt_callback_task_create, on_task_create);
    target_tasks = 0;
    if (is_libomps) {
#pragma omp task
        create_target_task();
#pragma omp taskwait
        for (int tries = 0; threads_begun < HIDDEN_HELPERS && tries < 5000; tries++)
            usleep(1000);
        CHECK_EQUAL(threads_begun, HIDDEN_HELPERS);
    } else {
        has_begun = true; /* this thread may run it */
        create_target_task();
    }
    CHECK_EQUAL(target_tasks, 1);
}

/* The tool sees the host's barriers, and none of those inside a region, as on a GPU. */
static void check_barrier_kinds(void)
{
    SET_CALLBACK(ompt_callback_sync_region, on_sync_region);
    int data[8];
#pragma omp target parallel for num_threads(2) map(from : data)
    for (int i = 0; i < 8; i++)
        data[i] = i;
    CHECK_EQUAL(barrier_kinds, 0);
#pragma omp parallel num_threads(2)
    {
#pragma omp for
        for (int i = 0; i < 8; i++)
            data[i] = i;
    }
    CHECK_EQUAL(barrier_kinds, 1U << ompt_sync_region_barrier_implicit_workshare |
                                   1U << ompt_sync_region_barrier_implicit_parallel);
#pragma omp teams num_teams(2)
    data[omp_get_team_num()]++;
    CHECK(barrier_kinds & 1U << ompt_sync_region_barrier_teams);
    CHECK_EQUAL(barrier_kinds & 6, 0); /* the two kinds that 5.1 deprecated */
}

static _Thread_local int expected_numbers[2];

static void check_thread_numbers(ompt_target_t kind, ompt_scope_endpoint_t endpoint, int device,
                                 ompt_data_t *task, ompt_id_t id, const void *code)
{
    (void)kind, (void)endpoint, (void)device, (void)task, (void)id, (void)code;
    CHECK_EQUAL(thread_number_of(0, NULL), expected_numbers[0]);
    if (expected_numbers[1] >= 0)
        CHECK_EQUAL(thread_number_of(1, NULL), expected_numbers[1]);
    regions_checked++;
}

static void offload_expecting(int own_number, int parent_number)
{
    expected_numbers[0] = own_number;
    expected_numbers[1] = parent_number;
#pragma omp target
    {
    }
}

static void offload_from_nested_places(void)
{
    SET_CALLBACK(ompt_callback_target, check_thread_numbers);
    regions_checked = 0;
#pragma omp parallel num_threads(2)
    {
        int outer = omp_get_thread_num();
        offload_expecting(outer, 0);
#pragma omp parallel num_threads(1)
        {
            offload_expecting(0, outer);
#pragma omp parallel if (0)
            offload_expecting(0, 0);
        }
        volatile long opaque = MARK;
        long value = opaque;
#pragma omp task firstprivate(value)
        {
            check_task_memory();
            offload_expecting(omp_get_thread_num(), value == MARK ? -1 : 9);
        }
    }
    CHECK_EQUAL(regions_checked, 2 * 4 * 2);
}

void test_host_runtime(void)
{
    check_barrier_kinds(); /* first, since the helper threads have barriers of their own */
    SET_CALLBACK(ompt_callback_sync_region, NULL);
    SET_CALLBACK(ompt_callback_target, check_target_task);
    run_target_task(true);
    run_target_task(false);
    CHECK_EQUAL(regions_checked, 4);
    SET_CALLBACK(ompt_callback_target, NULL);
    offload_from_nested_places();
}

static atomic_int frames_seen, frames_wrong;

static void check_frame(const void *address, int flags)
{
    if (!address)
        return;
    frames_seen++;
    frames_wrong += (flags & ompt_frame_stackaddress) != ompt_frame_cfa;
}

static void check_frames(void)
{
    ompt_frame_t *frame;
    for (int level = 0; ON_HOST(ompt_get_task_info)(level, NULL, NULL, &frame, NULL, NULL) == 2;
         level++) {
        check_frame(frame->exit_frame.ptr, frame->exit_frame_flags);
        check_frame(frame->enter_frame.ptr, frame->enter_frame_flags);
    }
}

static void check_frames_at_target(ompt_target_t kind, ompt_scope_endpoint_t endpoint, int device,
                                   ompt_data_t *task, ompt_id_t id, const void *code)
{
    (void)kind, (void)endpoint, (void)device, (void)task, (void)id, (void)code;
    check_frames();
}

static void check_frames_at_parallel(ompt_data_t *task, const ompt_frame_t *frame,
                                     ompt_data_t *parallel, unsigned threads, int flags,
                                     const void *code)
{
    (void)task, (void)parallel, (void)threads, (void)flags, (void)code;
    check_frame(frame->enter_frame.ptr, frame->enter_frame_flags);
    check_frames();
}

void test_frames(void)
{
    SET_CALLBACK(ompt_callback_target, check_frames_at_target);
    SET_CALLBACK(ompt_callback_parallel_begin, check_frames_at_parallel);
#pragma omp parallel num_threads(2)
    {
        offload_expecting(0, 0);
#pragma omp parallel if (0)
        offload_expecting(0, 0);
#pragma omp task
        offload_expecting(0, 0);
#pragma omp target nowait
        {
        }
    }
    CHECK(frames_seen > 20);
    if (frames_wrong > 0 && !getenv("TEST_HAS_NEWEST_LIBOMP"))
        fprintf(stderr, "skipped: this libomp is too old; %d of %d frames are not ompt_frame_cfa\n",
                frames_wrong, frames_seen);
    else
        CHECK_EQUAL(frames_wrong, 0);
}

static void on_task_schedule(ompt_data_t *prior, ompt_task_status_t status, ompt_data_t *next)
{
    (void)next;
    switches_away += prior && prior->value == MARK && status == ompt_task_switch;
}

/* A simulated kernel is not done when first polled, so its task is left and resumed, traced or not.
 */
void test_unfinished_task(void)
{
    SET_CALLBACK(ompt_callback_task_schedule, on_task_schedule);
    tool.on_device_initialize = trace_everything;
    run_target_task(true);
    CHECK(switches_away > 0);
    CHECK_EQUAL(flush_and_count_records(), 6);
}

enum { CHAIN_LENGTH = 300 };

static atomic_int tasks_created, tasks_started, tasks_completed, dependences_seen, edges_seen;
static _Thread_local ompt_data_t *running_task;

static void number_task(ompt_data_t *parent, const ompt_frame_t *frame, ompt_data_t *task,
                        int flags, int has_dependences, const void *code)
{
    CHECK(parent && frame && has_dependences);
    if (flags & ompt_task_taskwait)
        return;
    task->value = (uint64_t)++tasks_created;
    CHECK_EQUAL(!(flags & ompt_task_target), task->value > CHAIN_LENGTH);
    check_is_in_program(code);
}

/* Each task is started once and then completes, in the order of the chain, and no other is seen. */
static void follow_task(ompt_data_t *prior, ompt_task_status_t status, ompt_data_t *next)
{
    if (status == ompt_task_complete) {
        CHECK(prior == running_task && next->value == 0);
        tasks_completed++;
    } else {
        CHECK_EQUAL(prior->value, 0);
        CHECK_EQUAL(next->value, ++tasks_started);
        running_task = next;
    }
}

static void count_dependences(ompt_data_t *task, const ompt_dependence_t *list, int count)
{
    CHECK(task->value > 0 && count == 1 && list->dependence_type == ompt_dependence_type_inout);
    dependences_seen++;
}

static void count_edge(ompt_data_t *source, ompt_data_t *sink)
{
    CHECK_EQUAL(source->value + 1, sink->value);
    edges_seen++;
}

/* Ferry schedules these itself, and a tool sees them as if libomp had. */
void test_task_chain(void)
{
    SET_CALLBACK(ompt_callback_task_create, number_task);
    SET_CALLBACK(ompt_callback_task_schedule, follow_task);
    SET_CALLBACK(ompt_callback_dependences, count_dependences);
    SET_CALLBACK(ompt_callback_task_dependence, count_edge);
    tool.on_device_initialize = trace_everything;
    static int count;
#pragma omp target data map(count)
    {
#ifdef ON_SIMULATOR
        ferry_sim_reset_calls();
#endif
        for (int i = 0; i < CHAIN_LENGTH; i++) {
#pragma omp target nowait depend(inout : count) map(count)
            count++;
        }
#pragma omp task depend(inout : count)
        CHECK_EQUAL(tasks_completed, CHAIN_LENGTH);
#pragma omp taskwait
#ifdef ON_SIMULATOR
        CHECK(ferry_sim_waits() < CHAIN_LENGTH / 10);
#endif
    }
    CHECK_EQUAL(count, CHAIN_LENGTH);
    CHECK(tasks_created == CHAIN_LENGTH + 1 && tasks_completed == tasks_created);
    CHECK(dependences_seen == tasks_created && edges_seen > 0);
    /* The data construct has two ends, each with two records and two operations. */
    CHECK_EQUAL(flush_and_count_records(), 3 * CHAIN_LENGTH + 8);
}
