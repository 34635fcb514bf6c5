/* The entry points for target regions and data constructs. A construct that fails ends the program:
 * its data may be anywhere, so running it again on the host could only give a wrong result. */
#include "abi/selection.h"
#include "launch/region.h"
#include "observe/events.h"
#include "support/diagnostics.h"
#include "support/source.h"
#include <dlfcn.h>

static COLD __attribute__((noreturn)) void die_in_lane(const struct lane *lane)
{
    const struct construct *construct = &lane->construct;
    event_failure(construct->device);
    die_in_construct(construct->ident, construct->kind == CONSTRUCT_TARGET && lane->kernel
                                           ? lane->kernel->name
                                           : NULL);
}

static inline void begin(struct lane *lane, const struct __tgt_ident *ident,
                         enum construct_kind kind)
{
    lane->kernel = NULL;
    lane->construct.ident = ident;
    lane->construct.kind = kind;
    lane->construct.observed = events_wanted();
    lane->construct.shared_memory = registry_requires_shared_memory();
}

static inline void decode(struct lane *lane, const struct map_list *list, struct call call)
{
    if (unlikely(construct_decode(&lane->construct, list) != FERRY_OK))
        die_in_lane(lane);
    if (unlikely(lane->construct.observed))
        event_construct_begin(&lane->construct, lane->kernel, call);
}

static inline void conclude(struct lane *lane, enum ferry_status status)
{
    if (unlikely(status != FERRY_OK))
        die_in_lane(lane);
    if (unlikely(lane->construct.observed))
        event_construct_end(&lane->construct);
    construct_shrink(&lane->construct);
    lane_release(lane);
}

static inline enum ferry_status enter_data(struct construct *construct, const struct map_list *list)
{
    TRY(construct_plan_entry(construct));
    vector_each (item, &construct->items) {
        if (likely(!(item->type & OMP_TGT_MAPTYPE_RETURN_PARAM)))
            continue;
        bool nullify = !item->mapping && !construct->shared_memory &&
                       (item->type & OMP_TGT_MAPTYPE_FB_NULLIFY);
        list->bases[item->entry] = nullify ? NULL : (void *)item_device_base(item);
    }
    return construct_commit(construct);
}

static COLD bool only_releases(enum construct_kind kind, const struct map_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->types[i] & OMP_TGT_MAPTYPE_FROM)
            return false;
    return kind == CONSTRUCT_EXIT;
}

static FLATTEN __attribute__((noinline)) void
run_data_construct(enum construct_kind kind, const struct __tgt_ident *ident, int64_t number,
                   const struct map_list *list, struct call call)
{
    struct device *device = select_for_construct(ident, number);
    if (!device)
        return;
    struct lane *lane;
    if (unlikely(lane_acquire(device, &lane) != FERRY_OK)) {
        if (only_releases(kind, list) && is_gone_at_exit(device))
            return;
        die_in_construct(ident, NULL);
    }
    begin(lane, ident, kind);
    decode(lane, list, call);
    struct construct *construct = &lane->construct;
    conclude(lane, kind == CONSTRUCT_ENTER  ? enter_data(construct, list)
                   : kind == CONSTRUCT_EXIT ? construct_exit_data(construct)
                                            : construct_update(construct));
}

/* A deferred data construct already runs in its own task, on a helper thread with its own queue.
 * Most of a copy from pageable memory is that thread's work, so it has nothing to gain by leaving.
 */
#define DEFINE_DATA_CONSTRUCT(name, kind)                                                      \
    void __tgt_target_data_##name##_mapper(OMP_TGT_DATA_PARAMETERS)                            \
    {                                                                                          \
        struct map_list list = {                                                               \
            (size_t)MAX(count, 0), bases, begins, sizes, types, names, mappers};               \
        run_data_construct(kind, ident, device, &list, THIS_CALL(false));                      \
    }                                                                                          \
    void __tgt_target_data_##name##_nowait_mapper(OMP_TGT_DATA_PARAMETERS,                     \
                                                  int32_t dependence_count, void *dependences, \
                                                  int32_t noalias_count, void *noalias)        \
    {                                                                                          \
        (void)dependence_count, (void)dependences, (void)noalias_count, (void)noalias;         \
        struct map_list list = {                                                               \
            (size_t)MAX(count, 0), bases, begins, sizes, types, names, mappers};               \
        run_data_construct(kind, ident, device, &list, THIS_CALL(true));                       \
    }

DEFINE_DATA_CONSTRUCT(begin, CONSTRUCT_ENTER)
DEFINE_DATA_CONSTRUCT(end, CONSTRUCT_EXIT)
DEFINE_DATA_CONSTRUCT(update, CONSTRUCT_UPDATE)

/* The host can stand in for a device that lacks the region's code, unless that holds data. */
static COLD void fall_back_or_die(struct lane *lane, enum ferry_status status)
{
    struct device *device = lane->construct.device;
    device_lock(device);
    bool holds_data =
        device->table.mappings.count > 0 || device->pools[FERRY_MEMORY_DEVICE].held_bytes >
                                                device->pools[FERRY_MEMORY_DEVICE].idle_bytes;
    device_unlock(device);
    fail(status, "the region cannot run on device %d: %s", device->number, failure());
    if ((status != FERRY_NOT_FOUND && status != FERRY_UNSUPPORTED) || holds_data ||
        settings.offload == OFFLOAD_MANDATORY)
        die_in_lane(lane);
    static atomic_flag warned = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&warned))
        warn("%s; such regions will run on the host", failure());
    lane_release(lane);
}

static bool libomp_can_poll;

/* libomp looks for __tgt_target_nowait_query once, as it starts, and aborts on a handle if it did
 * not find it. When dlopen brings Ferry in, it will find it only if it arrives with Ferry. */
__attribute__((constructor)) static void check_libomp_can_poll(void)
{
    void *program = dlopen(NULL, RTLD_LAZY);
    libomp_can_poll =
        dlsym(program, "__tgt_target_nowait_query") ||
        (!dlsym(program, "__kmpc_global_num_threads") && __kmpc_global_num_threads(NULL) == 0);
    dlclose(program);
}

/* Where to leave a handle so that libomp polls for the region's end, or NULL to wait here. */
static COLD void **claim_deferral(const struct construct *construct)
{
    struct device *device = construct->device;
    int32_t thread = __kmpc_global_thread_num(NULL);
    if (!libomp_can_poll || !__kmpc_omp_has_task_team(thread) ||
        (construct->observed && !events_allow_deferral(construct)))
        return NULL;
    void **handle = __kmpc_omp_get_target_async_handle_ptr(thread);
    if (handle &&
        atomic_fetch_add(&device->deferred_regions, 1) >= settings.tuning.deferred_regions) {
        atomic_fetch_sub(&device->deferred_regions, 1);
        return NULL;
    }
    return handle;
}

static inline struct grid_request decode_grid(const struct __tgt_kernel_arguments *arguments,
                                              int32_t teams)
{
    struct grid_request grid = {.dynamic_shared_bytes = arguments->DynCGroupMem,
                                .trip_count = arguments->Tripcount};
    for (size_t i = 0; i < 3; i++) {
        grid.teams[i] = (uint32_t)MAX((int32_t)arguments->NumTeams[i], 0);
        grid.threads[i] = (uint32_t)MAX((int32_t)arguments->ThreadLimit[i], 0);
    }
    if (teams == -1)
        grid.teams[0] = 1; /* the region has no teams construct */
    return grid;
}

FLATTEN int __tgt_target_kernel(const struct __tgt_ident *ident, int64_t device_number,
                                int32_t teams, int32_t threads, void *region,
                                struct __tgt_kernel_arguments *arguments)
{
    (void)threads; /* also in `arguments` */
    struct device *device = select_for_construct(ident, device_number);
    if (!device)
        return 1;
    struct region_request request;
    if (unlikely(versions_convention(arguments, &request.convention) != FERRY_OK)) {
        fail(FERRY_UNSUPPORTED, "the region cannot run: %s", failure());
        die_in_construct(ident, NULL);
    }
    request.grid = decode_grid(arguments, teams);

    struct lane *lane;
    if (unlikely(lane_acquire(device, &lane) != FERRY_OK))
        die_in_construct(ident, NULL);
    begin(lane, ident, CONSTRUCT_TARGET);
    enum ferry_status status = region_find_kernel(lane, region);
    if (unlikely(status != FERRY_OK)) {
        fall_back_or_die(lane, status);
        return 1;
    }
    decode(lane,
           &(struct map_list){arguments->NumArgs, arguments->ArgBasePtrs, arguments->ArgPtrs,
                              arguments->ArgSizes, arguments->ArgTypes, arguments->ArgNames,
                              arguments->ArgMappers},
           THIS_CALL(arguments->Flags & OMP_TGT_KERNEL_NOWAIT));
    void **handle = NULL;
    if (!lane->queue.immediate && (arguments->Flags & OMP_TGT_KERNEL_NOWAIT))
        handle = claim_deferral(&lane->construct);
    request.deferred = handle != NULL;

    status = region_run(lane, &request);
    if (likely(!handle || status != FERRY_PENDING)) {
        conclude(lane, status);
        return 0;
    }
    if (lane->construct.observed)
        event_construct_deferred(&lane->construct);
    /* libomp orders this with the poll, but ThreadSanitizer cannot see that. */
    __atomic_store_n(handle, lane, __ATOMIC_RELEASE);
    return 0;
}

void __tgt_target_nowait_query(void **handle)
{
    struct lane *lane = __atomic_load_n(handle, __ATOMIC_ACQUIRE);
    enum ferry_status status = region_poll(lane);
    if (status == FERRY_PENDING)
        return;
    __atomic_store_n(handle, NULL, __ATOMIC_RELAXED);
    atomic_fetch_sub(&lane->construct.device->deferred_regions, 1);
    conclude(lane, status);
}
