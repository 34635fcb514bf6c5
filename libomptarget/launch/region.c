#include "launch/region.h"

#include "launch/events.h"
#include "launch/parcel.h"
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
    size_t count = versions_first_parameter(convention);
    vector_each (item, &construct->items)
        if (item->type & OMP_TGT_MAPTYPE_TARGET_PARAM)
            values[count++] = item_device_base(item);
    versions_bind(convention, construct->device->info->traits & FERRY_DEVICE_GRID, environment,
                  values, count, launch);
}

static inline enum ferry_status launch_kernel(struct lane *lane,
                                              const struct region_request *request,
                                              uint64_t environment, struct ferry_launch *launch)
{
    bind_arguments(lane, request->convention, environment, launch);
    if (likely(!lane->construct.observed))
        return queue_launch(&lane->queue, launch);
    event_launch_begin(&lane->construct, lane->kernel, launch, request->grid.teams[0]);
    TRY(queue_launch(&lane->queue, launch));
    event_launch_end(&lane->construct);
    return FERRY_OK;
}

/* Leaves the uploads planned, or made if the device is immediate. */
static inline enum ferry_status enter(struct construct *construct)
{
    bool has_privates = construct->features & HAS_PRIVATES;
    if (has_privates)
        TRY(private_place(construct));
    bool is_resident = resident_enter(construct);
    if (!is_resident) {
        TRY(construct_plan_entry(construct));
        resident_remember(construct);
    }
    if (has_privates)
        private_plan_uploads(construct);
    if (is_resident)
        return FERRY_OK;
    if (construct->queue->immediate)
        return construct_commit_end(construct, construct_submit(construct));
    construct_plan_likely_downloads(construct);
    construct_commit_begin(construct, false);
    return FERRY_OK;
}

enum ferry_status region_submit(struct lane *lane, const struct region_request *request)
{
    struct construct *construct = &lane->construct;
    const struct kernel *kernel = lane->kernel;
    const struct ferry_device_info *device = construct->device->info;
    bool has_grid = device->traits & FERRY_DEVICE_GRID;
    struct region_origin origin = {construct->ident, kernel->name};
    struct ferry_launch launch = {.kernel = kernel->handle,
                                  .trip_count = request->grid.trip_count,
                                  .origin = &origin,
                                  .teams = {request->grid.teams[0]},
                                  .threads = {request->grid.threads[0]}};
    if (has_grid)
        TRY(grid_choose(kernel, device, &request->grid, &launch));
    TRY(enter(construct));

    /* The lane has one parcel, so it is for regions that nothing goes behind. */
    bool owns_mappings = construct->owned.count > 0;
    const struct parcel *parcel = NULL;
    if (has_grid && owns_mappings && !construct_is_behind_kernel(construct))
        parcel = parcel_pack(lane, &launch);
    if (construct->is_committing || construct->plan[FERRY_TO_DEVICE].count > 0)
        TRY(construct_transfer(construct, FERRY_TO_DEVICE));
    uint64_t environment = 0;
    if (has_grid)
        TRY(environment_prepare_launch(&lane->launch_space, construct, kernel, launch.teams[0],
                                       parcel != NULL, &environment));
    if (owns_mappings)
        TRY(guess_watch_region(construct, parcel ? &parcel->is_open : NULL));
    TRY(launch_kernel(lane, request, environment, &launch));
    return construct->is_committing ? construct_transfer(construct, FERRY_TO_HOST) : FERRY_OK;
}
