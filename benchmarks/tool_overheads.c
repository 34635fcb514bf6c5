/* What an offloaded program pays when an OMPT tool is attached. The tool is in this file, and
 * registers the three EMI callbacks, which do nothing but count.
 *
 * For callbacks_ workloads an operation is a region. The trace_ workloads also trace everything,
 * and an operation is a record, so the figure includes that record's share of the region itself.
 * They fail on a runtime with no device tracing. */
#include "harness.h"
#include <omp-tools.h>

enum { REGIONS = 50000, BUFFER_BYTES = 64 * 1024 };

#define LOOK_UP(name) ((name##_t)lookup(#name))

static long submissions, records;
static ompt_function_lookup_t device_lookup;
static ompt_device_t *device;
static ompt_advance_buffer_cursor_t advance_cursor;

static void ignore(void) {}

static void count_submission(void)
{
    submissions++;
}

static void note_device(int number, const char *type, ompt_device_t *handle,
                        ompt_function_lookup_t lookup, const char *documentation)
{
    (void)type, (void)documentation;
    if (number == 0) {
        device = handle;
        device_lookup = lookup;
    }
}

static int initialize(ompt_function_lookup_t lookup, int host_number, ompt_data_t *data)
{
    (void)host_number, (void)data;
    ompt_set_callback_t set = LOOK_UP(ompt_set_callback);
    set(ompt_callback_device_initialize, (ompt_callback_t)note_device);
    set(ompt_callback_target_emi, ignore);
    set(ompt_callback_target_data_op_emi, ignore);
    set(ompt_callback_target_submit_emi, count_submission);
    return 1;
}

static void finalize(ompt_data_t *data)
{
    (void)data;
}

ompt_start_tool_result_t *ompt_start_tool(unsigned omp_version, const char *runtime_version)
{
    (void)omp_version, (void)runtime_version;
    static ompt_start_tool_result_t tool = {.initialize = initialize, .finalize = finalize};
    return &tool;
}

/* One thread offloads, so one buffer is in use at a time. */
static void request_buffer(int number, ompt_buffer_t **buffer, size_t *bytes)
{
    (void)number;
    static _Alignas(ompt_record_ompt_t) char memory[BUFFER_BYTES];
    *buffer = memory;
    *bytes = sizeof memory;
}

static void complete_buffer(int number, ompt_buffer_t *buffer, size_t bytes,
                            ompt_buffer_cursor_t cursor, int is_owned)
{
    (void)number, (void)is_owned;
    for (int more = bytes > 0; more; more = advance_cursor(device, buffer, bytes, cursor, &cursor))
        records++;
}

static void run_empty(void)
{
    for (int i = 0; i < REGIONS; i++) {
#pragma omp target
        {
        }
    }
}

static void run_scalar(void)
{
    int x = 0;
    for (int i = 0; i < REGIONS; i++) {
#pragma omp target map(tofrom : x)
        x++;
    }
    require(x == REGIONS, "counter");
}

static void run_1kb(void)
{
    int n = scaled(128);
    require(n > 1, "size");
    double *a = ramp(n), *b = ramp(n), *c = ramp(n);
    for (int i = 0; i < REGIONS; i++) {
#pragma omp target map(to : a[0 : n], b[0 : n]) map(tofrom : c[0 : n])
        c[0] += a[1] + b[1];
    }
    require(c[0] == 2.0 * REGIONS, "array");
}

static double time_regions(void (*run)(void))
{
    submissions = 0;
    double start = omp_get_wtime();
    run();
    double seconds = omp_get_wtime() - start;
    require(submissions == 2L * REGIONS, "callbacks");
    return seconds / REGIONS;
}

static double time_records(void (*run)(void), long records_per_region)
{
    ompt_function_lookup_t lookup = device_lookup;
    require(lookup && LOOK_UP(ompt_start_trace), "this runtime has no device tracing");
    advance_cursor = LOOK_UP(ompt_advance_buffer_cursor);
    LOOK_UP(ompt_set_trace_ompt)(device, 1, 0);
    LOOK_UP(ompt_start_trace)(device, request_buffer, complete_buffer);
    double seconds = time_regions(run);
    LOOK_UP(ompt_stop_trace)(device);
    require(records == records_per_region * REGIONS, "records");
    return seconds / (double)records_per_region;
}

#define DEFINE_WORKLOADS(name, records_per_region)           \
    static double callbacks_##name(void)                     \
    {                                                        \
        return time_regions(run_##name);                     \
    }                                                        \
    static double trace_##name(void)                         \
    {                                                        \
        return time_records(run_##name, records_per_region); \
    }

DEFINE_WORKLOADS(empty, 3)
DEFINE_WORKLOADS(scalar, 7)
DEFINE_WORKLOADS(1kb, 13)

BENCHMARK_MAIN(WORKLOAD(callbacks_empty), WORKLOAD(callbacks_scalar), WORKLOAD(callbacks_1kb),
               WORKLOAD(trace_empty), WORKLOAD(trace_scalar), WORKLOAD(trace_1kb))
