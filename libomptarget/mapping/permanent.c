#include "mapping/permanent.h"

#include "support/diagnostics.h"

static bool is_in_transit(const struct mapping *mapping)
{
    return mapping->owner || mapping->copying || mapping->filler || mapping->is_guessed_at;
}

/* Waits until no construct is working on what overlaps the range. */
static struct mapping *find_settled(struct device *device, uintptr_t begin, uintptr_t end)
{
    struct mapping *mapping;
    while ((mapping = table_find(&device->table, begin, end)) && is_in_transit(mapping))
        device_wait(device);
    return mapping;
}

static struct mapping *insert(struct device *device, uintptr_t begin, size_t bytes, void *address)
{
    struct mapping *mapping = table_insert(&device->table, begin, begin + bytes, begin);
    mapping->device = address;
    mapping->permanent = PERMANENT_DECLARED;
    mapping_update_residence(mapping);
    return mapping;
}

/* A region that still uses the mapping removes it when it ends. */
static void retire(struct device *device, struct mapping *mapping)
{
    mapping->permanent = NOT_PERMANENT;
    mapping->references = mapping->holds = 0;
    mapping_update_residence(mapping);
    if (mapping_is_unused(mapping))
        table_remove(&device->table, &device->pools[FERRY_MEMORY_DEVICE], mapping);
}

bool permanent_declare(struct device *device, const void *host, size_t bytes, void *address,
                       const char *name)
{
    uintptr_t begin = (uintptr_t)host;
    device_lock(device);
    bool is_new = !table_find(&device->table, begin, begin + bytes);
    if (is_new)
        insert(device, begin, bytes, address)->name = name;
    device_unlock(device);
    return is_new;
}

void permanent_forget(struct device *device, const void *host)
{
    device_lock(device);
    struct mapping *mapping = find_settled(device, (uintptr_t)host, (uintptr_t)host + 1);
    if (mapping)
        retire(device, mapping);
    device_unlock(device);
}

enum ferry_status permanent_associate(struct device *device, const void *host, size_t bytes,
                                      void *address)
{
    uintptr_t begin = (uintptr_t)host;
    enum ferry_status status = FERRY_OK;
    device_lock(device);
    const struct mapping *other = find_settled(device, begin, begin + bytes);
    if (!other)
        insert(device, begin, bytes, address)->permanent = PERMANENT_ASSOCIATED;
    else if (other->begin != begin || other->device != address || other->end < begin + bytes)
        status = fail(FERRY_INVALID, "%#lx-%#lx overlaps %#lx-%#lx, which is already on device %d",
                      begin, begin + bytes, other->begin, other->end, device->number);
    device_unlock(device);
    return status;
}

enum ferry_status permanent_disassociate(struct device *device, const void *host,
                                         struct ferry_copy *range)
{
    enum ferry_status status = FERRY_OK;
    device_lock(device);
    struct mapping *mapping = find_settled(device, (uintptr_t)host, (uintptr_t)host + 1);
    if (!mapping || mapping->permanent != PERMANENT_ASSOCIATED || mapping->begin != (uintptr_t)host)
        status = fail(FERRY_INVALID, "%p was not passed to omp_target_associate_ptr for device %d",
                      host, device->number);
    else if (mapping->holds > 0)
        status = fail(FERRY_INVALID, "%p is held by a map with ompx_hold", host);
    else
        *range = (struct ferry_copy){mapping->device, host, mapping->end - mapping->begin};
    if (status == FERRY_OK)
        retire(device, mapping);
    device_unlock(device);
    return status;
}

bool mappings_locate(struct device *device, const void *host, void **address)
{
    device_lock(device);
    const struct mapping *mapping = index_floor(&device->table.mappings, (uintptr_t)host);
    bool is_present = mapping && (uintptr_t)host < mapping->end && !mapping_lacks_memory(mapping);
    if (is_present)
        *address = mapping_translate(mapping, (uintptr_t)host);
    device_unlock(device);
    return is_present;
}

bool mappings_visit(struct device *device, mapping_visitor *visit, void *context)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec++;
    if (pthread_mutex_timedlock(&device->lock.mutex, &deadline) != 0)
        return false;
    struct index_cursor cursor = index_seek_from(&device->table.mappings, 0);
    for (struct index_entry entry; index_next(&cursor, &entry);)
        if (!mapping_lacks_memory(entry.value))
            visit(context, entry.value);
    device_unlock(device);
    return true;
}

/* Safe against the removal of the mapping before. */
static struct mapping *first_from(const struct device *device, uintptr_t address)
{
    return table_find(&device->table, address, UINTPTR_MAX);
}

enum ferry_status mappings_clear(struct device *device)
{
    device_lock(device);
    struct mapping *mapping = first_from(device, 0);
    while (mapping && !is_in_transit(mapping) && !(mapping_state(mapping) & STATE_REGIONS))
        mapping = first_from(device, mapping->end);
    bool is_busy = mapping != NULL;
    for (uintptr_t next = 0; !is_busy && (mapping = first_from(device, next));) {
        next = mapping->end;
        if (mapping->permanent != PERMANENT_DECLARED)
            retire(device, mapping);
    }
    device_unlock(device);
    return is_busy
               ? fail(FERRY_INVALID, "a construct is still running on device %d", device->number)
               : FERRY_OK;
}

void mappings_recover(struct device *device)
{
    device_lock(device);
    struct mapping *mapping;
    for (uintptr_t next = 0; (mapping = first_from(device, next));) {
        next = mapping->end;
        mapping_count_region(mapping, -(mapping_state(mapping) & STATE_REGIONS));
        mapping->owner = NULL;
        mapping->copying = 0;
        if (mapping->fresh || mapping_is_unused(mapping))
            retire(device, mapping);
    }
    device_unlock(device);
}
