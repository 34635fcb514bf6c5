#include "launch/region.h"

#include "observe/events.h"
#include "support/source.h"

enum { MAX_REMEMBERED_KERNELS = 100000 };

static COLD enum ferry_status find_and_remember(struct lane *lane, const void *region)
{
    uint64_t epoch = registry_epoch();
    TRY(kernel_find(region, &lane->queue, &lane->kernel));
    memo_put(&lane->kernels,
             (struct memo_entry){
                 .key = (uintptr_t)region, .value = (void *)lane->kernel, .version = epoch},
             MAX_REMEMBERED_KERNELS);
    return FERRY_OK;
}

enum ferry_status region_find_kernel(struct lane *lane, const void *region)
{
    const struct memo_entry *known = memo_find(&lane->kernels, (uintptr_t)region);
    if (unlikely(!known || known->version != registry_epoch()))
        return find_and_remember(lane, region);
    lane->kernel = known->value;
    return FERRY_OK;
}

static inline void bind_arguments(struct lane *lane, enum calling_convention convention,
                                  uint64_t environment, struct ferry_launch *launch)
{
    const struct construct *construct = &lane->construct;
    vector_reserve(&lane->arguments, 2 * construct->items.count + 1);
    uint64_t *values = lane->arguments.data;
    size_t count = convention == CALL_ENVIRONMENT_FIRST;
    vector_each (item, &construct->items)
        if (item->type & OMP_TGT_MAPTYPE_TARGET_PARAM)
            values[count++] = item_device_base(item);
    values[convention == CALL_ENVIRONMENT_FIRST || count == 0 ? 0 : count - 1] = environment;
    launch->arguments = values;
    launch->argument_count = (uint32_t)count;

    if (convention == CALL_ENVIRONMENT_LAST &&
        !(construct->device->info->traits & FERRY_DEVICE_GRID)) {
        uint64_t *pointers = values + count;
        for (size_t i = 0; i < count; i++)
            pointers[i] = (uintptr_t)&values[i];
        pointers[count] = (uintptr_t)pointers;
        launch->arguments = &pointers[count];
        launch->argument_count = 1;
    }
}

static inline enum ferry_status launch(struct lane *lane, const struct region_request *request)
{
    const struct kernel *kernel = lane->kernel;
    const struct ferry_device_info *device = lane->construct.device->info;
    struct region_origin origin = {lane->construct.ident, kernel->name};
    struct ferry_launch launch = {.kernel = kernel->handle,
                                  .trip_count = request->grid.trip_count,
                                  .origin = &origin,
                                  .teams = {request->grid.teams[0]},
                                  .threads = {request->grid.threads[0]}};
    uint64_t environment = 0;
    if (device->traits & FERRY_DEVICE_GRID) {
        TRY(grid_choose(kernel, device, &request->grid, &launch));
        TRY(environment_prepare_launch(&lane->reduction, &lane->queue, kernel, launch.teams[0],
                                       &environment));
    }
    bind_arguments(lane, request->convention, environment, &launch);
    if (likely(!lane->construct.observed))
        return queue_launch(&lane->queue, &launch);
    event_launch_begin(&lane->construct, kernel, &launch, request->grid.teams[0]);
    TRY(queue_launch(&lane->queue, &launch));
    event_launch_end(&lane->construct);
    return FERRY_OK;
}

/* Uploads, kernel and downloads go to the device back to back. The price is that the region keeps
 * its new mappings to itself until it ends, so this stops once threads have had to wait. */
static enum ferry_status run_with_one_wait(struct lane *lane, const struct region_request *request)
{
    struct construct *construct = &lane->construct;
    construct_plan_certain_downloads(construct);
    construct_commit_begin(construct);
    enum ferry_status status = construct_transfer(construct, FERRY_TO_DEVICE);
    if (status == FERRY_OK)
        status = launch(lane, request);
    if (status == FERRY_OK)
        status = construct_transfer(construct, FERRY_TO_HOST);
    construct_leave_transient(construct);
    TRY(construct_commit_end(construct, status));
    return construct_exit_region(construct);
}

enum ferry_status region_run(struct lane *lane, const struct region_request *request)
{
    struct construct *construct = &lane->construct;
    bool has_privates = construct->features & HAS_PRIVATES;
    if (has_privates)
        TRY(private_place(construct));

    enum ferry_status status = FERRY_OK;
    if (resident_enter(construct)) {
        if (has_privates) {
            private_plan_uploads(construct);
            status = construct_transfer(construct, FERRY_TO_DEVICE);
        }
    } else {
        TRY(construct_plan_entry(construct));
        resident_remember(construct);
        if (has_privates)
            private_plan_uploads(construct);
        if (!lane->queue.immediate && !request->deferred &&
            !atomic_load_explicit(&construct->device->contended, memory_order_relaxed))
            return run_with_one_wait(lane, request);
        status = construct_commit(construct);
    }

    if (likely(status == FERRY_OK))
        status = launch(lane, request);
    if (request->deferred && status == FERRY_OK)
        return FERRY_PENDING;
    TRY(queue_finish_after(&lane->queue, status));
    return construct_exit_region(construct);
}

enum ferry_status region_poll(struct lane *lane)
{
    TRY(device_activate(lane->construct.device));
    TRY(queue_poll(&lane->queue));
    return construct_exit_region(&lane->construct);
}
