/* Carries out what the passes planned. Copies run with the lock released, unless they are shorter
 * than releasing and retaking it would be. */
#include "mapping/passes.h"
#include "observe/events.h"

#define MAX_BYTES_COPIED_UNDER_LOCK (16 * KIB)
#define MAX_KEPT_VECTOR_BYTES (16 * MIB)
#define MAX_KEPT_PRIVATE_BYTES (256 * KIB)

static enum ferry_status transfer_sections(struct construct *construct,
                                           enum ferry_direction direction)
{
    vector_each (item, &construct->items) {
        if (item->kind != ITEM_STRIDED || !item_is_copied(item, direction))
            continue;
        struct box *section = &construct->sections.data[item->base];
        char *device = mapping_translate(item->mapping, item->begin);
        if (direction == FERRY_TO_DEVICE)
            section->to = device;
        else
            section->from = device;
        TRY(queue_copy_box(construct->queue, direction, section));
    }
    return FERRY_OK;
}

enum ferry_status construct_transfer(struct construct *construct, enum ferry_direction direction)
{
    if (unlikely(construct->observed))
        event_copies(construct, direction);
    struct piece_list *plan = &construct->plan[direction];
    enum ferry_status status = FERRY_OK;
    if (plan->count > 0)
        status = queue_copy_pieces(construct->queue, direction, plan->data, plan->count);
    plan->count = 0;
    if (unlikely(construct->sections.count > 0) && status == FERRY_OK)
        status = transfer_sections(construct, direction);
    return status;
}

static inline enum ferry_status transfer_both(struct construct *construct)
{
    TRY(construct_transfer(construct, FERRY_TO_DEVICE));
    return construct_transfer(construct, FERRY_TO_HOST);
}

static inline void publish(struct construct *construct)
{
    struct device *device = construct->device;
    /* Backwards, so that the pool hands the blocks out in the same order next time. */
    for (size_t i = construct->owned.count; i-- > 0;) {
        struct mapping *mapping = construct->owned.data[i].mapping;
        if (mapping_is_unused(mapping)) {
            table_remove(&device->table, &device->pools[FERRY_MEMORY_DEVICE], mapping);
        } else {
            mapping->owner = NULL;
            mapping->fresh = false;
            mapping_update_residence(mapping);
        }
    }
    construct->owned.count = 0;
    construct->planned_bytes = 0;
}

static void pin_copied(struct construct *construct, int change)
{
    vector_each (item, &construct->items)
        if ((item->marks & (MARK_UPLOADED | MARK_DOWNLOADED)) && item->mapping)
            item->mapping->copying += (uint32_t)change;
}

void construct_commit_begin(struct construct *construct)
{
    pin_copied(construct, 1);
    if (unlikely(construct->observed))
        event_items_located(construct);
    device_unlock(construct->device);
    if (unlikely(construct->observed))
        vector_each (owned, &construct->owned)
            if (owned->mapping->fresh)
                event_mapping_created(construct, owned->mapping);
}

enum ferry_status construct_commit_end(struct construct *construct, enum ferry_status status)
{
    status = queue_finish_after(construct->queue, status);
    construct->plan[FERRY_TO_DEVICE].count = construct->plan[FERRY_TO_HOST].count = 0;
    if (unlikely(construct->observed))
        vector_each (owned, &construct->owned)
            if (!(mapping_state(owned->mapping) & STATE_RESIDENT) &&
                mapping_is_unused(owned->mapping))
                event_mapping_removed(construct, owned->mapping);
    device_lock(construct->device);
    pin_copied(construct, -1);
    publish(construct);
    device_wake(construct->device);
    device_unlock(construct->device);
    return status;
}

enum ferry_status construct_commit(struct construct *construct)
{
    size_t limit = construct->queue->immediate ? MAX_BYTES_COPIED_UNDER_LOCK : 0;
    if (construct->planned_bytes > limit || unlikely(construct->observed)) {
        construct_commit_begin(construct);
        return construct_commit_end(construct, transfer_both(construct));
    }
    enum ferry_status status = transfer_both(construct);
    publish(construct);
    device_unlock(construct->device);
    return status;
}

static void free_vectors(struct construct *construct)
{
    vector_free(&construct->items);
    vector_free(&construct->owned);
    vector_free(&construct->plan[FERRY_TO_DEVICE]);
    vector_free(&construct->plan[FERRY_TO_HOST]);
    vector_free(&construct->sections);
}

void construct_shrink(struct construct *construct)
{
    size_t pieces = construct->plan[0].capacity + construct->plan[1].capacity;
    if (unlikely(construct->items.capacity * sizeof(struct item) + pieces * sizeof(struct piece) >
                 MAX_KEPT_VECTOR_BYTES))
        free_vectors(construct);
    if (unlikely(construct->privates.bytes > MAX_KEPT_PRIVATE_BYTES))
        device_buffer_free(construct->device, &construct->privates);
}

void construct_destroy(struct construct *construct)
{
    free_vectors(construct);
    memo_free(&construct->residents);
    device_buffer_free(construct->device, &construct->privates);
}
