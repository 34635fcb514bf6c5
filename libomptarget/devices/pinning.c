#include "devices/pinning.h"

#include "support/diagnostics.h"
#include <stdlib.h>

struct locked_range {
    char *begin;
    size_t bytes;
    char *view;
    size_t locks;
};

/* The highest locked range that overlaps the given one. */
static struct locked_range *find_overlap(const struct device *device, char *address, size_t bytes)
{
    struct locked_range *range =
        index_floor(&device->locked_ranges, (uintptr_t)address + bytes - 1);
    return range && range->begin + range->bytes > address ? range : NULL;
}

static bool covers(const struct locked_range *range, const char *address, size_t bytes)
{
    return range && range->begin <= address && address + bytes <= range->begin + range->bytes;
}

/* These two need the pinning lock, which lets them read the index without the device's. */

static enum ferry_status lock_range(struct device *device, char *address, size_t bytes, void **view)
{
    struct locked_range *range = find_overlap(device, address, bytes);
    if (range && !covers(range, address, bytes))
        return fail(FERRY_INVALID, "%p-%p extends %p-%p, which is locked already", address,
                    address + bytes, range->begin, range->begin + range->bytes);
    if (!range) {
        void *new_view = address;
        if (device->operations->lock_host)
            TRY(device->operations->lock_host(device_handle(device), address, bytes, &new_view));
        range = or_die(malloc(sizeof *range));
        *range = (struct locked_range){address, bytes, new_view, 0};
        device_lock(device);
        index_insert(&device->locked_ranges, (uintptr_t)address, range);
        device_unlock(device);
        if (device->operations->lock_host)
            atomic_store(&device->has_pinned_memory, true);
    }
    range->locks++;
    *view = range->view + (address - range->begin);
    return FERRY_OK;
}

static enum ferry_status unlock_range(struct device *device, void *address)
{
    struct locked_range *range = find_overlap(device, address, 1);
    if (!range)
        return fail(FERRY_INVALID, "%p is not locked for device %d", address, device->number);
    if (--range->locks > 0)
        return FERRY_OK;
    device_lock(device);
    index_erase(&device->locked_ranges, (uintptr_t)range->begin);
    device_unlock(device);
    if (device->operations->unlock_host)
        device->operations->unlock_host(device_handle(device), range->begin);
    free(range);
    return FERRY_OK;
}

enum ferry_status pinning_lock(struct device *device, void *address, size_t bytes, void **view)
{
    pthread_mutex_lock(&device->pinning_lock);
    enum ferry_status status = lock_range(device, address, bytes, view);
    pthread_mutex_unlock(&device->pinning_lock);
    return status;
}

enum ferry_status pinning_unlock(struct device *device, void *address)
{
    pthread_mutex_lock(&device->pinning_lock);
    enum ferry_status status = unlock_range(device, address);
    pthread_mutex_unlock(&device->pinning_lock);
    return status;
}

char *pinning_view(struct device *device, char *address, size_t bytes)
{
    if (bytes >= settings.tuning.ask_pinned_bytes && device->operations->is_pinned &&
        device->operations->is_pinned(device_handle(device), address, bytes))
        return address;
    if (!atomic_load_explicit(&device->has_pinned_memory, memory_order_relaxed))
        return NULL;
    char *view = NULL;
    struct block block;
    device_lock(device);
    const struct locked_range *range = find_overlap(device, address, bytes);
    if (covers(range, address, bytes) && device->operations->lock_host)
        view = range->view + (address - range->begin);
    else if (pool_find(&device->pools[FERRY_MEMORY_PINNED], address, bytes, &block))
        view = address;
    device_unlock(device);
    return view;
}
