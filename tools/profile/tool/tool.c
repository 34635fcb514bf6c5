/* libferry-profile.so: the OMPT tool inside a profiled process. It turns trace records into events
 * and passes them on. Only --waste sets a callback for operations, to hash what is copied. */
#include "profile/tool/own_reader.h"
#include "profile/tool/writer.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <xxh_x86dispatch.h>

enum { BUFFER_RECORDS = 64 };

static const struct channel *channel;
static pid_t reader_owner; /* the process that started the reader for itself, or 0 */
static ferry_ompt_get_details_t get_details;
static atomic_int highest_device = -1;

static _Thread_local struct {
    void *spare_buffer;
    /* Of the construct whose records are arriving. */
    uint64_t start_ns;
    const char *kernel;
    uint16_t device;
} here;
static pthread_key_t spare_buffer_key; /* frees it when the thread ends */

static bool is_device(int number)
{
    return number >= 0 && number <= atomic_load_explicit(&highest_device, memory_order_relaxed);
}

/* ACTIVITY_COUNT for an operation that neither moves data nor changes the memory in use. */
static enum event_kind kind_of_operation(ompt_target_data_op_t type, int source, int destination,
                                         unsigned flags)
{
    if (flags & FERRY_OMPT_FILL)
        return EVENT_FILL;
    switch (type) {
    case ompt_target_data_alloc:
    case ompt_target_data_alloc_async:
        return EVENT_ALLOCATE;
    case ompt_target_data_delete:
    case ompt_target_data_delete_async:
        return EVENT_DELETE;
    case ompt_target_data_associate:
    case ompt_target_data_disassociate:
        return ACTIVITY_COUNT;
    default:
        return !is_device(source)       ? EVENT_UPLOAD
               : is_device(destination) ? EVENT_DEVICE_COPY
                                        : EVENT_DOWNLOAD;
    }
}

static enum event_kind kind_of_construct(unsigned construct)
{
    switch (construct) {
    case ompt_target_enter_data:
    case ompt_target_enter_data_nowait:
        return EVENT_ENTER_DATA;
    case ompt_target_exit_data:
    case ompt_target_exit_data_nowait:
        return EVENT_EXIT_DATA;
    case ompt_target_update:
    case ompt_target_update_nowait:
        return EVENT_UPDATE;
    default:
        return EVENT_TARGET;
    }
}

static void describe_operation(struct event *event, const struct ferry_ompt_record *record)
{
    const ompt_record_target_data_op_t *operation = &record->ompt.record.target_data_op;
    const struct ferry_ompt_details *details = &record->details;
    event->kind = kind_of_operation(operation->optype, operation->src_device_num,
                                    operation->dest_device_num, details->flags);
    event->flags = (details->construct ? 0 : EVENT_IN_ROUTINE) |
                   (kind_of_construct(details->construct) == EVENT_UPDATE ? EVENT_IN_UPDATE : 0) |
                   (details->flags & FERRY_OMPT_ALWAYS ? EVENT_ALWAYS : 0) |
                   (details->flags & FERRY_OMPT_PRIVATE ? EVENT_PRIVATE : 0);
    event->end_ns = operation->end_time;
    event->bytes = operation->bytes;

    bool outward = event->kind == EVENT_DOWNLOAD || event->kind == EVENT_DELETE;
    event->device = (uint16_t)(outward ? operation->src_device_num : operation->dest_device_num);
    event->device_address = (uintptr_t)(outward ? operation->src_addr : operation->dest_addr);
    event->host_address = (uintptr_t)(outward ? operation->dest_addr : operation->src_addr);
    if (event->kind == EVENT_DEVICE_COPY)
        event->source_device = (uint64_t)operation->src_device_num;
    else if (channel->wants_hashes)
        event->hash = operation->host_op_id;
}

/* False if the record makes no event. */
static bool describe(struct event *event, const struct ferry_ompt_record *record)
{
    switch (record->ompt.type) {
    case ompt_callback_target:
    case ompt_callback_target_emi:
        if (record->ompt.record.target.endpoint == ompt_scope_begin) {
            here.start_ns = record->ompt.time;
            here.kernel = record->details.name;
            here.device = (uint16_t)record->ompt.record.target.device_num;
            return false;
        }
        event->kind = kind_of_construct(record->details.construct);
        event->flags = record->details.flags & FERRY_OMPT_EXPOSED ? EVENT_LENDS_ADDRESSES : 0;
        event->start_ns = here.start_ns;
        event->end_ns = record->ompt.time;
        return true;
    case ompt_callback_target_submit:
    case ompt_callback_target_submit_emi:
        event->kind = EVENT_KERNEL;
        event->end_ns = record->ompt.record.target_kernel.end_time;
        event->teams = record->details.teams;
        event->threads = record->details.threads;
        return true;
    case ompt_callback_target_data_op:
    case ompt_callback_target_data_op_emi:
        describe_operation(event, record);
        return event->kind != ACTIVITY_COUNT;
    default:
        return false;
    }
}

static void pass_on(const struct ferry_ompt_record *record)
{
    const struct ferry_ompt_details *details = &record->details;
    struct event event = {.device = here.device,
                          .queue = details->queue,
                          .thread = (uint32_t)record->ompt.thread_id,
                          .start_ns = record->ompt.time};
    if (!describe(&event, record))
        return;
    event.name = writer_name(details->name);
    event.place = details->place       ? writer_place(details->place)
                  : details->construct ? writer_name(here.kernel)
                                       : 0;
    writer_put(&event);
}

static void on_buffer_request(int device, ompt_buffer_t **buffer, size_t *bytes)
{
    (void)device;
    *bytes = BUFFER_RECORDS * sizeof(struct ferry_ompt_record);
    *buffer = here.spare_buffer ? here.spare_buffer : malloc(*bytes);
    here.spare_buffer = NULL;
    if (!*buffer)
        *bytes = 0;
}

static void free_spare_buffer(void *unused)
{
    (void)unused;
    free(here.spare_buffer);
    here.spare_buffer = NULL;
}

static void on_buffer_complete(int device, ompt_buffer_t *buffer, size_t bytes,
                               ompt_buffer_cursor_t begin, int owned)
{
    (void)device, (void)begin;
    if (writer_begin()) {
        const struct ferry_ompt_record *records = buffer;
        for (size_t i = 0; i < bytes / sizeof *records; i++)
            pass_on(&records[i]);
        writer_end();
    }
    if (owned) {
        free(here.spare_buffer);
        here.spare_buffer = buffer;
        pthread_setspecific(spare_buffer_key, &here);
    }
}

/* The host's bytes are what is copied before an upload, and after a download. The hash reaches the
 * operation's record as its id. */
static void on_data_operation(ompt_scope_endpoint_t endpoint, ompt_data_t *task,
                              ompt_data_t *target, ompt_id_t *id, ompt_target_data_op_t type,
                              void *source, int source_device, void *destination,
                              int destination_device, size_t bytes, const void *code)
{
    (void)task, (void)target, (void)code;
    if (endpoint != ompt_scope_end)
        *id = 0;
    struct ferry_ompt_details details;
    if (bytes < WASTE_SMALLEST_BYTES || !get_details || !get_details(&details) ||
        (details.flags & FERRY_OMPT_STRIDED))
        return;
    enum event_kind kind =
        kind_of_operation(type, source_device, destination_device, details.flags);
    if (!(kind == EVENT_UPLOAD && endpoint != ompt_scope_end) &&
        !(kind == EVENT_DOWNLOAD && endpoint != ompt_scope_begin))
        return;

    struct event event = {.kind = EVENT_HASH,
                          .thread = (uint32_t)gettid(),
                          .start_ns = channel_now_ns(),
                          .bytes = bytes};
    *id = XXH3_64bits_dispatch(kind == EVENT_UPLOAD ? source : destination, bytes) | 1;
    event.end_ns = channel_now_ns();
    if (writer_begin()) {
        writer_put(&event);
        writer_end();
    }
}

static void on_device_initialize(int number, const char *type, ompt_device_t *device,
                                 ompt_function_lookup_t lookup, const char *documentation)
{
    (void)documentation;
    ferry_ompt_trace_details_t trace_details =
        lookup ? (ferry_ompt_trace_details_t)lookup("ferry_ompt_trace_details") : NULL;
    if (!trace_details || !trace_details()) {
        fprintf(stderr, "ferry: device %d is not profiled: its runtime is not Ferry\n", number);
        return;
    }
    lookup("ferry_ompt_deliver_eagerly")();
    get_details = (ferry_ompt_get_details_t)lookup("ferry_ompt_get_details");
    for (int seen = highest_device; seen < number;)
        atomic_compare_exchange_weak(&highest_device, &seen, number);
    if (writer_begin()) {
        writer_put_text((struct event){.kind = EVENT_DEVICE, .device = (uint16_t)number}, type);
        writer_end();
    }
    ((ompt_set_trace_ompt_t)lookup("ompt_set_trace_ompt"))(device, 1, 0);
    ((ompt_start_trace_t)lookup("ompt_start_trace"))(device, on_buffer_request, on_buffer_complete);
}

static int initialize(ompt_function_lookup_t lookup, int initial_device, ompt_data_t *data)
{
    (void)initial_device, (void)data;
    pthread_key_create(&spare_buffer_key, free_spare_buffer);
    ompt_set_callback_t set_callback = (ompt_set_callback_t)lookup("ompt_set_callback");
    set_callback(ompt_callback_device_initialize, (ompt_callback_t)on_device_initialize);
    if (channel->wants_hashes)
        set_callback(ompt_callback_target_data_op_emi, (ompt_callback_t)on_data_operation);
    if (writer_begin()) /* which says hello */
        writer_end();
    return 1;
}

static void finalize(ompt_data_t *data)
{
    (void)data;
    writer_close();
    if (reader_owner == getpid())
        writer_wait_for_reader();
}

__attribute__((visibility("default"))) ompt_start_tool_result_t *
ompt_start_tool(unsigned version, const char *runtime)
{
    (void)version, (void)runtime;
    static ompt_start_tool_result_t result = {initialize, finalize, {0}};
    const char *path = getenv(CHANNEL_VARIABLE);
    const char *file = getenv("LIBOMPTARGET_PROFILE");
    char own_path[64];
    if (!path && file && *file && own_reader_start(file, own_path, sizeof own_path)) {
        path = own_path;
        reader_owner = getpid();
    }
    channel = path ? writer_open(path) : NULL;
    return channel ? &result : NULL;
}
