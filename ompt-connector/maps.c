/* What a construct maps, for the map callbacks, and what a device holds. */
#include "ompt-connector/activity.h"

#include "mapping/permanent.h"
#include "ompt-connector/devices.h"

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

struct snapshot {
    VECTOR(struct ferry_ompt_mapping) mappings;
    struct memo names;
};

static void describe(void *context, const struct mapping *mapping)
{
    struct snapshot *snapshot = context;
    *vector_push(&snapshot->mappings) =
        (struct ferry_ompt_mapping){.host_address = (const void *)mapping->begin,
                                    .device_address = mapping->device,
                                    .bytes = mapping->end - mapping->begin,
                                    .name = names_variable(&snapshot->names, mapping->name),
                                    .place = names_place(&snapshot->names, mapping->ident),
                                    .references = mapping->references + mapping->holds,
                                    .permanent = mapping->permanent != NOT_PERMANENT};
}

int maps_visit(int device_number, ferry_ompt_mapping_visitor_t visit, void *context)
{
    if (device_number < 0 || device_number >= registry.device_count || !visit)
        return 0;
    struct snapshot snapshot = {0};
    bool is_whole = mappings_visit(registry.devices[device_number], describe, &snapshot);
    vector_each (mapping, &snapshot.mappings)
        visit(mapping, context);
    vector_free(&snapshot.mappings);
    memo_free(&snapshot.names);
    return is_whole;
}
