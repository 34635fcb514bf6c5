/* What an offloaded program pays when an OMPT tool is attached, one workload per run.
 *
 *   tool_overheads              list the workloads
 *   tool_overheads NAME [SCALE] print nanoseconds per operation
 *
 * The tool is in this file. For callbacks_ workloads it registers the three EMI callbacks, empty,
 * and an operation is a region. For trace_ workloads it registers them too, and traces everything;
 * an operation is then a record, so the figure includes that record's share of the region itself.
 * Those fail on a runtime with no device tracing. Every workload checks its result and exits 1 if
 * it is wrong. SCALE (default 1) multiplies the size of the data, not the repeat count. */
#include <omp-tools.h>
#include <omp.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { REGIONS = 50000, BUFFER_BYTES = 64 * 1024 };

#define LOOK_UP(name) ((name##_t)lookup(#name))

static double scale = 1;
static long submissions, records;
static ompt_function_lookup_t device_lookup;
static ompt_device_t *device;
static ompt_advance_buffer_cursor_t advance_cursor;

static void require(bool ok, const char *what)
{
    if (!ok) {
        fprintf(stderr, "wrong result: %s\n", what);
        exit(1);
    }
}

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
    size_t n = 128 * scale < 1 ? 1 : (size_t)(128 * scale);
    double *a = calloc(3 * n, sizeof *a), *b = a + n, *c = b + n;
    require(a, "memory");
    a[0] = b[0] = 1;
    for (int i = 0; i < REGIONS; i++) {
#pragma omp target map(to : a[0 : n], b[0 : n]) map(tofrom : c[0 : n])
        c[n - 1] += a[0] + b[0];
    }
    require(c[n - 1] == 2.0 * REGIONS, "array");
    free(a);
}

static const struct workload {
    const char *name;
    void (*run)(void);
    int records_per_region; /* 0 for no tracing */
} workloads[] = {
    {"callbacks_empty", run_empty, 0}, {"callbacks_scalar", run_scalar, 0},
    {"callbacks_1kb", run_1kb, 0},     {"trace_empty", run_empty, 3},
    {"trace_scalar", run_scalar, 7},   {"trace_1kb", run_1kb, 13},
};

static void start_trace(ompt_function_lookup_t lookup)
{
    require(lookup && LOOK_UP(ompt_start_trace), "this runtime has no device tracing");
    advance_cursor = LOOK_UP(ompt_advance_buffer_cursor);
    LOOK_UP(ompt_set_trace_ompt)(device, 1, 0);
    require(LOOK_UP(ompt_start_trace)(device, request_buffer, complete_buffer), "starting a trace");
}

static double seconds_per_operation(const struct workload *workload)
{
    int on_host = 1;
#pragma omp target map(from : on_host)
    on_host = omp_is_initial_device();
    require(!on_host, "not on a device");
    if (workload->records_per_region)
        start_trace(device_lookup);

    submissions = 0;
    double start = omp_get_wtime();
    workload->run();
    if (workload->records_per_region)
        ((ompt_stop_trace_t)device_lookup("ompt_stop_trace"))(device);
    double seconds = omp_get_wtime() - start;
    require(submissions == 2L * REGIONS, "callbacks");
    require(records == (long)workload->records_per_region * REGIONS, "records");
    return seconds / (double)(records ? records : REGIONS);
}

int main(int argc, char **argv)
{
    if (argc > 2)
        scale = strtod(argv[2], NULL);
    for (size_t i = 0; i < sizeof workloads / sizeof *workloads; i++) {
        if (argc < 2) {
            puts(workloads[i].name);
        } else if (strcmp(argv[1], workloads[i].name) == 0) {
            printf("%.1f\n", seconds_per_operation(&workloads[i]) * 1e9);
            return 0;
        }
    }
    if (argc > 1)
        fprintf(stderr, "no workload named %s\n", argv[1]);
    return argc > 1;
}
