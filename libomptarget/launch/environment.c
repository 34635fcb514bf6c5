#include "launch/environment.h"

#include "launch/grid.h"
#include "support/diagnostics.h"
#include <stdio.h>

/* Keeps the records off the cache line of the counter that every team updates. */
enum { REDUCTION_BUFFER_OFFSET = 256 };

static int compare_host_addresses(const void *left, const void *right)
{
    uintptr_t a = (uintptr_t)((const struct indirect_function *)left)->host;
    uintptr_t b = (uintptr_t)((const struct indirect_function *)right)->host;
    return (a > b) - (a < b);
}

static enum ferry_status upload_indirect_functions(struct module *module, struct queue *queue,
                                                   struct device_environment *environment)
{
    VECTOR(struct indirect_function) table = {0};
    vector_each (symbol, &module->symbols)
        if (symbol->entry.kind == ENTRY_FUNCTION && symbol->address)
            *vector_push(&table) =
                (struct indirect_function){symbol->entry.address, symbol->address};
    if (table.count == 0)
        return FERRY_OK;

    qsort(table.data, table.count, sizeof *table.data, compare_host_addresses);
    size_t bytes = table.count * sizeof *table.data;
    struct device_buffer *buffer = &module->indirect_functions;
    enum ferry_status status = device_buffer_grow(module->device, buffer, bytes);
    if (status == FERRY_OK)
        status = queue_copy_now(queue, FERRY_TO_DEVICE, buffer->block.address, table.data, bytes);
    environment->indirect_functions = (void *)buffer->block.address;
    environment->indirect_function_count = table.count;
    vector_free(&table);
    return status;
}

enum ferry_status environment_write_device(struct module *module, struct queue *queue)
{
    void *address;
    size_t size;
    enum ferry_status status =
        queue->operations->find_variable(module->image, DEVICE_RUNTIME_MARKER, &address, &size);
    module->has_ferry_runtime = status == FERRY_OK;
    if (status == FERRY_OK || status == FERRY_NOT_FOUND)
        status = queue->operations->find_variable(module->image, DEVICE_ENVIRONMENT_SYMBOL,
                                                  &address, &size);
    if (status != FERRY_OK)
        return status == FERRY_NOT_FOUND ? FERRY_OK : status;

    const struct ferry_device_info *info = module->device->info;
    struct device_environment environment = {
        .debug_kind = (uint32_t)settings.device_debug,
        .device_count = (uint32_t)atomic_load(&registry.device_count),
        .device_number = (uint32_t)module->device->number,
        .dynamic_shared_bytes = (uint32_t)settings.dynamic_shared_bytes,
        .clock_hz = info->clock_hz,
        .hardware_parallelism = (uint64_t)info->compute_units * 2048 / info->warp_size,
    };
    TRY(upload_indirect_functions(module, queue, &environment));
    return queue_copy_now(queue, FERRY_TO_DEVICE, address, &environment,
                          MIN(size, sizeof environment));
}

/* Until clang 23 the record is this long, and has a count of reduction records. */
struct counted_configuration {
    struct kernel_configuration configuration;
    int32_t reduction_records;
    void *pointers[2];
};

enum ferry_status environment_read_kernel(struct kernel *kernel, struct queue *queue)
{
    char *symbol;
    if (asprintf(&symbol, "%s" KERNEL_ENVIRONMENT_SUFFIX, kernel->name) < 0)
        or_die(NULL);
    void *address;
    size_t size;
    enum ferry_status status =
        queue->operations->find_variable(kernel->module->image, symbol, &address, &size);
    free(symbol);

    kernel->is_bare = status == FERRY_NOT_FOUND;
    if (kernel->is_bare) {
        kernel->configuration.mode = MODE_SPMD;
    } else {
        TRY(status);
        struct counted_configuration record = {0};
        TRY(queue_copy_now(queue, FERRY_TO_HOST, &record, address, MIN(size, sizeof record)));
        kernel->configuration = record.configuration;
        if (size == sizeof record)
            kernel->reduction_records = (uint32_t)MAX(record.reduction_records, 0);
    }
    return grid_measure(kernel, queue->device);
}

enum ferry_status environment_prepare_launch(struct reduction_space *space, struct queue *queue,
                                             const struct kernel *kernel, uint64_t teams,
                                             uint64_t *argument)
{
    *argument = UINT64_MAX;
    if (kernel->configuration.reduction_record_bytes <= 0)
        return FERRY_OK;

    bool is_ours = kernel->module->has_ferry_runtime;
    uint64_t records = is_ours ? teams : MAX(teams, kernel->reduction_records);
    size_t bytes =
        REDUCTION_BUFFER_OFFSET + records * (size_t)kernel->configuration.reduction_record_bytes;
    if (bytes > space->buffer.bytes) {
        space->is_reusable = false;
        TRY(device_buffer_grow(queue->device, &space->buffer, bytes));
    }
    char *address = space->buffer.block.address;
    *argument = (uintptr_t)address;
    if (is_ours && space->is_reusable)
        return FERRY_OK;

    space->upload = (struct launch_environment){
        .record_per_team = is_ours, .reduction_buffer = address + REDUCTION_BUFFER_OFFSET};
    struct piece piece = {
        .host = (char *)&space->upload, .device = address, .bytes = sizeof space->upload};
    space->is_reusable = is_ours;
    return queue_copy_pieces(queue, FERRY_TO_DEVICE, &piece, 1);
}
