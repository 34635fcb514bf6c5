#include "registry/environment.h"

#include "support/diagnostics.h"
#include <stdio.h>

/* What a compute unit is taken to hold when the plugin cannot say. */
enum { ASSUMED_THREADS_PER_UNIT = 2048 };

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

static enum ferry_status has_variable(const struct module *module, const char *name, bool *answer)
{
    void *address;
    size_t size;
    enum ferry_status status =
        module->device->operations->find_variable(module->image, name, &address, &size);
    *answer = status == FERRY_OK;
    return status == FERRY_NOT_FOUND ? FERRY_OK : status;
}

enum ferry_status environment_write_device(struct module *module, struct queue *queue)
{
    void *address;
    size_t size;
    TRY(has_variable(module, DEVICE_RUNTIME_MARKER, &module->has_ferry_runtime));
    TRY(has_variable(module, PARCEL_MARKER, &module->opens_parcels));
    enum ferry_status status =
        queue->operations->find_variable(module->image, DEVICE_ENVIRONMENT_SYMBOL, &address, &size);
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

static enum ferry_status measure(struct kernel *kernel, const struct device *device)
{
    uint64_t workers = settings.team_thread_limit;
    if (workers == 0)
        workers =
            MAX(settings.tuning.team_threads, (uint64_t)MAX(kernel->configuration.min_threads, 0));
    kernel->default_threads = kernel_hardware_threads(kernel, workers);

    uint32_t teams = ASSUMED_THREADS_PER_UNIT / MAX(kernel->default_threads, 1);
    if (device->operations->occupancy)
        TRY(device->operations->occupancy(kernel->handle, kernel->default_threads,
                                          (uint32_t)settings.dynamic_shared_bytes, &teams));
    kernel->resident_threads =
        (uint64_t)MAX(teams, 1) * kernel->default_threads * device->info->compute_units;
    return FERRY_OK;
}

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
        struct kernel_record record = {0};
        TRY(queue_copy_now(queue, FERRY_TO_HOST, &record, address, MIN(size, sizeof record)));
        kernel->configuration = record.configuration;
        kernel->reduction_records = versions_reduction_records(&record, size);
    }
    return measure(kernel, queue->device);
}
