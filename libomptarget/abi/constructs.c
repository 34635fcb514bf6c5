/* The entry points for target regions and data constructs. A construct that fails ends the program:
 * its data may be anywhere, so running it again on the host could only give a wrong result. */
#include "abi/selection.h"
#include "launch/events.h"
#include "launch/region.h"
#include "support/diagnostics.h"
#include "support/source.h"
#include "tasks/libomp_entries.h"
#include "tasks/run.h"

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

/* Whether planning the construct reads the program's data, or shows the host new mappings. */
static COLD bool looks_at_host(enum construct_kind kind, const struct map_list *list)
{
    for (size_t i = 0; list->mappers && i < list->count; i++)
        if (list->mappers[i])
            return true;
    return kind == CONSTRUCT_ENTER;
}

static inline void decode(struct lane *lane, const struct map_list *list, struct call call)
{
    if (construct_is_behind_kernel(&lane->construct) && looks_at_host(lane->construct.kind, list))
        construct_await_predecessors(&lane->construct);
    if (unlikely(construct_decode(&lane->construct, list) != FERRY_OK))
        die_in_lane(lane);
    if (unlikely(lane->construct.observed))
        event_construct_begin(&lane->construct, lane->kernel, call);
}

/* A region that is a job may share its lane with the jobs before it. */
static inline enum ferry_status acquire(struct run *run, struct device *device, struct lane **lane)
{
    return unlikely(run) ? run_acquire_lane(run, device, lane) : lane_acquire(device, lane);
}

static inline void release(const struct run *run, struct lane *lane)
{
    if (likely(!run))
        lane_release(lane);
}

/* For a construct in a task of libomp's: where to leave its lane for libomp to poll, or NULL. In a
 * team of one thread libomp may have no record of the task, and would not wait for it. */
static void **find_handle(struct lane *lane)
{
    if (!lane->queue.busy || !libomp.can_poll || libomp.has_lost_helpers ||
        omp_get_num_threads() == 1)
        return NULL;
    int32_t thread = __kmpc_global_thread_num(NULL);
    void **handle =
        __kmpc_omp_has_task_team(thread) ? __kmpc_omp_get_target_async_handle_ptr(thread) : NULL;
    return handle && backlog_begin(lane) ? handle : NULL;
}

/* True if a submitted `nowait` construct is left to be retired later. */
static OUT_OF_LINE bool defer(struct run *run, struct lane *lane)
{
    const struct construct *construct = &lane->construct;
    bool ends_now = run && construct_can_be_followed(construct);
    if (construct->observed && !ends_now && !events_allow_deferral(construct))
        return false;
    void **handle = run ? NULL : find_handle(lane);
    if (run ? !run_leave_in_flight(run, construct->kind == CONSTRUCT_TARGET) : !handle)
        return false;
    if (backlog_add_construct(lane, ends_now) != FERRY_OK)
        die_in_lane(lane);
    if (handle)
        __atomic_store_n(handle, lane, __ATOMIC_RELEASE);
    return true;
}

/* `status` is that of the submission. */
static inline void conclude(struct run *run, struct lane *lane, enum ferry_status status,
                            bool nowait)
{
    if (nowait && !lane->queue.immediate && status == FERRY_OK && defer(run, lane))
        return;
    if (unlikely(lane_retire_construct(lane, status) != FERRY_OK))
        die_in_lane(lane);
    release(run, lane);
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
    return construct_submit(construct);
}

static COLD bool only_releases(enum construct_kind kind, const struct map_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->types[i] & OMP_TGT_MAPTYPE_FROM)
            return false;
    return kind == CONSTRUCT_EXIT;
}

static FLATTEN OUT_OF_LINE void run_data_construct(enum construct_kind kind,
                                                   const struct __tgt_ident *ident, int64_t number,
                                                   const struct map_list *list, struct call call)
{
    struct run *run = call.nowait ? run_current() : NULL;
    struct device *device = select_for_construct(ident, number);
    if (!device) {
        if (run)
            run_await_predecessors(run);
        return;
    }
    struct lane *lane;
    if (unlikely(acquire(run, device, &lane) != FERRY_OK)) {
        if (only_releases(kind, list) && is_gone_at_exit(device))
            return;
        die_in_construct(ident, NULL);
    }
    begin(lane, ident, kind);
    decode(lane, list, call);
    struct construct *construct = &lane->construct;
    conclude(run, lane,
             kind == CONSTRUCT_ENTER  ? enter_data(construct, list)
             : kind == CONSTRUCT_EXIT ? construct_submit_exit(construct)
                                      : construct_submit_update(construct),
             call.nowait);
}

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
    construct_await_predecessors(&lane->construct);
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
    bool nowait = arguments->Flags & OMP_TGT_KERNEL_NOWAIT;
    struct run *run = nowait ? run_current() : NULL;
    struct device *device = select_for_construct(ident, device_number);
    if (!device) {
        if (run)
            run_await_predecessors(run);
        return 1;
    }
    struct region_request request;
    if (unlikely(versions_convention(arguments, &request.convention) != FERRY_OK)) {
        fail(FERRY_UNSUPPORTED, "the region cannot run: %s", failure());
        die_in_construct(ident, NULL);
    }
    request.grid = decode_grid(arguments, teams);

    struct lane *lane;
    if (unlikely(acquire(run, device, &lane) != FERRY_OK))
        die_in_construct(ident, NULL);
    begin(lane, ident, CONSTRUCT_TARGET);
    enum ferry_status status = region_find_kernel(lane, region);
    if (unlikely(status != FERRY_OK)) {
        fall_back_or_die(lane, status);
        release(run, lane);
        return 1;
    }
    decode(lane,
           &(struct map_list){arguments->NumArgs, arguments->ArgBasePtrs, arguments->ArgPtrs,
                              arguments->ArgSizes, arguments->ArgTypes, arguments->ArgNames,
                              arguments->ArgMappers},
           THIS_CALL(nowait));
    conclude(run, lane, region_submit(lane, &request), nowait);
    return 0;
}
