#include "launch/lane.h"

#include "launch/events.h"
#include "mapping/permanent.h"
#include "support/diagnostics.h"

/* The calling thread's lane for each device. NULL until it has released one. */
static _Thread_local struct lane **kept_lanes;

static pthread_key_t thread_end;
atomic_uint lanes_ended_threads;

static void make_idle(struct lane *lane)
{
    struct device *device = lane->construct.device;
    device_lock(device);
    lane->next_idle = device->idle_lanes;
    device->idle_lanes = lane;
    device_unlock(device);
}

static struct lane *take_idle(struct device *device)
{
    device_lock(device);
    struct lane *lane = device->idle_lanes;
    if (lane)
        device->idle_lanes = lane->next_idle;
    device_unlock(device);
    return lane;
}

static inline struct lane *take_kept(const struct device *device)
{
    if (unlikely(!kept_lanes))
        return NULL;
    struct lane *lane = kept_lanes[device->number];
    kept_lanes[device->number] = NULL;
    return lane;
}

static void give_back_lanes(void *unused)
{
    (void)unused;
    lanes_ended_threads++;
    for (size_t i = 0; i < MAX_DEVICES; i++)
        if (kept_lanes[i])
            make_idle(kept_lanes[i]);
    free((void *)kept_lanes);
    kept_lanes = NULL;
}

__attribute__((constructor)) static void watch_thread_ends(void)
{
    if (pthread_key_create(&thread_end, give_back_lanes) != 0)
        out_of_host_memory("the process has no thread-specific keys left");
}

static enum ferry_status lane_create(struct device *device, struct lane **result)
{
    struct lane *lane = or_die(calloc(1, sizeof *lane));
    enum ferry_status status = WITH_ROOM(device, queue_create(device, &lane->queue));
    if (status != FERRY_OK) {
        free(lane);
        return fail(status, "cannot make a queue on device %d: %s", device->number, failure());
    }
    lane->construct.device = device;
    lane->construct.queue = &lane->queue;
    *result = lane;
    return FERRY_OK;
}

static void lane_destroy(struct lane *lane)
{
    event_lane_destroyed(&lane->construct);
    construct_destroy(&lane->construct);
    memo_free(&lane->kernels);
    vector_free(&lane->arguments);
    vector_free(&lane->backlog.entries);
    vector_free(&lane->backlog.held);
    device_buffer_free(lane->queue.device, &lane->launch_space.buffer);
    device_buffer_free(lane->queue.device, &lane->launch_space.parcel);
    queue_destroy(&lane->queue);
    free(lane);
}

static enum ferry_status recover_from_fork(struct device *device)
{
    if (!device_is_immediate(device))
        return fail(FERRY_DEVICE_ERROR,
                    "device %d (%s) was opened before fork(), and a child process cannot inherit a "
                    "GPU; fork before the first offload, or exec in the child",
                    device->number, device->info->name);
    /* The registry's lock keeps the child's other threads out until this is done. */
    registry_lock();
    if (atomic_load(&device->forked))
        mappings_recover(device);
    atomic_store(&device->forked, false);
    registry_unlock();
    return FERRY_OK;
}

static COLD enum ferry_status acquire_slowly(struct device *device, struct lane **result)
{
    if (atomic_load(&device->forked))
        TRY(recover_from_fork(device));
    TRY(device_open(device, registry_requires_shared_memory()));
    event_device_opened(device);
    TRY(device_activate(device));

    struct lane *lane = take_kept(device);
    if (!lane)
        lane = take_idle(device);
    if (!lane)
        TRY(lane_create(device, &lane));
    if (atomic_load(&device->ready_epoch) != registry_epoch()) {
        enum ferry_status status = modules_prepare(&lane->queue);
        if (status != FERRY_OK) {
            lane_release(lane);
            return status;
        }
    }
    *result = lane;
    return FERRY_OK;
}

enum ferry_status lane_acquire(struct device *device, struct lane **lane)
{
    if (unlikely(!kept_lanes || !kept_lanes[device->number] ||
                 atomic_load_explicit(&device->ready_epoch, memory_order_acquire) !=
                     registry_epoch()))
        return acquire_slowly(device, lane);
    TRY(device_activate(device));
    *lane = take_kept(device);
    return FERRY_OK;
}

enum ferry_status lane_retire_construct(struct lane *lane, enum ferry_status status)
{
    TRY(construct_retire(&lane->construct, status));
    if (unlikely(lane->construct.observed))
        event_construct_end(&lane->construct);
    construct_shrink(&lane->construct);
    return FERRY_OK;
}

void lane_release(struct lane *lane)
{
    if (unlikely(!kept_lanes)) {
        kept_lanes = (struct lane **)calloc(MAX_DEVICES, sizeof(struct lane *));
        pthread_setspecific(thread_end, (void *)kept_lanes);
    }
    int number = lane->construct.device->number;
    if (likely(kept_lanes && !kept_lanes[number]))
        kept_lanes[number] = lane;
    else
        make_idle(lane);
}

void lanes_trim(struct device *device)
{
    struct lane *lane = take_kept(device);
    if (lane)
        lane_destroy(lane);
    while ((lane = take_idle(device)))
        lane_destroy(lane);
}
