#include "launch/lane.h"

#include "mapping/permanent.h"
#include "observe/events.h"
#include "support/diagnostics.h"

static _Thread_local struct thread_lanes {
    bool is_watched; /* the thread's end will give its lanes back */
    struct lane *kept[MAX_DEVICES];
} this_thread;

static pthread_key_t thread_end;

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

static void give_back_lanes(void *argument)
{
    struct thread_lanes *lanes = argument;
    for (size_t i = 0; i < MAX_DEVICES; i++)
        if (lanes->kept[i])
            make_idle(lanes->kept[i]);
    *lanes = (struct thread_lanes){0};
}

__attribute__((constructor)) static void watch_thread_ends(void)
{
    if (pthread_key_create(&thread_end, give_back_lanes) != 0)
        die("the process has no thread-specific keys left");
}

static enum ferry_status lane_create(struct device *device, struct lane **result)
{
    struct lane *lane = or_die(calloc(1, sizeof *lane));
    enum ferry_status status = queue_create(device, &lane->queue);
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
    device_buffer_free(lane->queue.device, &lane->reduction.buffer);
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

    struct lane *lane = this_thread.kept[device->number];
    this_thread.kept[device->number] = NULL;
    if (!lane && !(lane = take_idle(device)))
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
    struct lane **kept = &this_thread.kept[device->number];
    if (unlikely(!*kept || atomic_load_explicit(&device->ready_epoch, memory_order_acquire) !=
                               registry_epoch()))
        return acquire_slowly(device, lane);
    TRY(device_activate(device));
    *lane = *kept;
    *kept = NULL;
    return FERRY_OK;
}

void lane_release(struct lane *lane)
{
    struct thread_lanes *lanes = &this_thread;
    struct lane **kept = &lanes->kept[lane->construct.device->number];
    if (unlikely(!lanes->is_watched))
        lanes->is_watched = pthread_setspecific(thread_end, lanes) == 0;
    if (likely(!*kept))
        *kept = lane;
    else
        make_idle(lane);
}

void lanes_trim(struct device *device)
{
    struct lane *lane = this_thread.kept[device->number];
    this_thread.kept[device->number] = NULL;
    if (lane)
        lane_destroy(lane);
    while ((lane = take_idle(device)))
        lane_destroy(lane);
}
