/* What a construct maps, for the map callbacks, and what a device holds. */
#include "ompt-connector/activity.h"

#include "ompt-connector/devices.h"

enum { LOCK_PATIENCE_SECONDS = 1 };

static unsigned flags_of(const struct construct *construct, const struct item *item)
{
    unsigned flags = (item->type & OMP_TGT_MAPTYPE_TO ? ompt_target_map_flag_to : 0) |
                     (item->type & OMP_TGT_MAPTYPE_FROM ? ompt_target_map_flag_from : 0) |
                     (item->type & OMP_TGT_MAPTYPE_DELETE ? ompt_target_map_flag_delete : 0);
    if (!flags)
        flags = construct->kind == CONSTRUCT_EXIT ? ompt_target_map_flag_release
                                                  : ompt_target_map_flag_alloc;
    return flags | (item->type & OMP_TGT_MAPTYPE_IMPLICIT ? ompt_target_map_flag_implicit : 0);
}

void maps_collect(struct activity *activity, const struct construct *construct)
{
    struct map_arrays *map = &activity->map;
    map->host.count = map->device.count = map->bytes.count = map->flags.count = 0;
    vector_each (item, &construct->items) {
        if (item->kind != ITEM_STORAGE)
            continue;
        void *host = (void *)item->begin;
        void *if_absent = construct->shared_memory ? host : NULL;
        *vector_push(&map->host) = host;
        *vector_push(&map->device) =
            item->mapping ? mapping_translate(item->mapping, item->begin) : if_absent;
        *vector_push(&map->bytes) = item->size;
        *vector_push(&map->flags) = flags_of(construct, item);
    }
}

void maps_report(struct activity *activity)
{
    const struct map_arrays *map = &activity->map;
    unsigned count = (unsigned)map->host.count;
    activity->is_map_due = false;
    activity->subject = activity->construct_subject;
    if (count == 0 || !activity_may_call(activity))
        return;
    if (activity->callbacks.map_emi)
        activity->callbacks.map_emi(&activity->target_data, count, map->host.data, map->device.data,
                                    map->bytes.data, map->flags.data,
                                    activity->call.return_address);
    else
        activity->callbacks.map(activity_target_id(activity), count, map->host.data,
                                map->device.data, map->bytes.data, map->flags.data,
                                activity->call.return_address);
}

static struct ferry_ompt_mapping describe(struct memo *names, const struct mapping *mapping)
{
    return (struct ferry_ompt_mapping){.host_address = (const void *)mapping->begin,
                                       .device_address = mapping->device,
                                       .bytes = mapping->end - mapping->begin,
                                       .name = names_variable(names, mapping->name),
                                       .place = names_place(names, mapping->ident),
                                       .references = mapping->references + mapping->holds,
                                       .permanent = mapping->permanent != NOT_PERMANENT};
}

int maps_visit(int device_number, ferry_ompt_mapping_visitor_t visit, void *context)
{
    if (device_number < 0 || device_number >= registry.device_count || !visit)
        return 0;
    struct device *device = registry.devices[device_number];
    VECTOR(struct ferry_ompt_mapping) snapshot = {0};
    struct memo names = {0};
    /* Tools ask at exit, which a signal handler may have called while its thread held the lock. */
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += LOCK_PATIENCE_SECONDS;
    if (pthread_mutex_timedlock(&device->lock, &deadline) != 0)
        return 0;
    struct index_cursor cursor = index_seek_from(&device->table.mappings, 0);
    for (struct index_entry entry; index_next(&cursor, &entry);)
        *vector_push(&snapshot) = describe(&names, entry.value);
    device_unlock(device);
    vector_each (mapping, &snapshot)
        visit(mapping, context);
    vector_free(&snapshot);
    memo_free(&names);
    return 1;
}
