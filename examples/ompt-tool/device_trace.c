/* A small OMPT tool that prints each kernel and data operation with its time on the device.
 *
 *   ferry-cc -shared -fPIC device_trace.c -o libdevice-trace.so
 *   OMP_TOOL_LIBRARIES=./libdevice-trace.so ./program
 *
 * It works on any runtime that has device tracing. On Ferry it also prints names and lines. */
#include <ferry/ompt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { BUFFER_BYTES = 64 * 1024 };

#define LOOK_UP(name) ((name##_t)lookup(#name))

static ompt_get_record_ompt_t get_record;
static ompt_advance_buffer_cursor_t advance_cursor;
static int has_details;

static void request_buffer(int device, ompt_buffer_t **buffer, size_t *bytes)
{
    (void)device;
    *buffer = malloc(BUFFER_BYTES);
    *bytes = *buffer ? BUFFER_BYTES : 0;
}

static void print_record(int device, const ompt_record_ompt_t *record)
{
    static const char *const verbs[] = {[ompt_target_data_alloc] = "allocate",
                                        [ompt_target_data_transfer_to_device] = "upload",
                                        [ompt_target_data_transfer_from_device] = "download",
                                        [ompt_target_data_delete] = "delete"};
    const ompt_record_target_kernel_t *kernel = &record->record.target_kernel;
    const ompt_record_target_data_op_t *op = &record->record.target_data_op;
    if (record->type == ompt_callback_target_submit)
        fprintf(stderr, "device %d: kernel, %u teams, %" PRIu64 " ns", device,
                kernel->granted_num_teams, kernel->end_time - record->time);
    else
        fprintf(stderr, "device %d: %s, %zu bytes, %" PRIu64 " ns", device,
                op->optype <= ompt_target_data_delete ? verbs[op->optype] : "other", op->bytes,
                op->end_time - record->time);

    const struct ferry_ompt_details *details =
        has_details ? &((const struct ferry_ompt_record *)record)->details : NULL;
    if (details && details->name)
        fprintf(stderr, ", %s", details->name);
    if (details && details->place)
        fprintf(stderr, " at %s:%u", details->place->file, details->place->line);
    fputc('\n', stderr);
}

/* Several threads may be here at once. */
static void complete_buffer(int device, ompt_buffer_t *buffer, size_t bytes,
                            ompt_buffer_cursor_t cursor, int is_owned)
{
    flockfile(stderr);
    for (int more = bytes > 0; more; more = advance_cursor(NULL, buffer, bytes, cursor, &cursor))
        print_record(device, get_record(buffer, cursor));
    funlockfile(stderr);
    if (is_owned)
        free(buffer);
}

static void initialize_device(int number, const char *type, ompt_device_t *device,
                              ompt_function_lookup_t lookup, const char *documentation)
{
    (void)documentation;
    if (!lookup || !LOOK_UP(ompt_start_trace)) {
        fprintf(stderr, "device %d: %s, which this runtime cannot trace\n", number, type);
        return;
    }
    fprintf(stderr, "device %d: %s\n", number, type);
    get_record = LOOK_UP(ompt_get_record_ompt);
    advance_cursor = LOOK_UP(ompt_advance_buffer_cursor);
    has_details = LOOK_UP(ferry_ompt_trace_details) && LOOK_UP(ferry_ompt_trace_details)();
    LOOK_UP(ompt_set_trace_ompt)(device, 1, ompt_callback_target_data_op);
    LOOK_UP(ompt_set_trace_ompt)(device, 1, ompt_callback_target_submit);
    LOOK_UP(ompt_start_trace)(device, request_buffer, complete_buffer);
}

static int initialize(ompt_function_lookup_t lookup, int host_number, ompt_data_t *data)
{
    (void)host_number, (void)data;
    return LOOK_UP(ompt_set_callback)(ompt_callback_device_initialize,
                                      (ompt_callback_t)initialize_device) == ompt_set_always;
}

/* Every record has been delivered by now. */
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
