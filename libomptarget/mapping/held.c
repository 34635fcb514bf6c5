/* What a deferred construct still holds once it is submitted, if later work may go behind it. That
 * is a few items, so its queue can take the next construct at once. */
#include "mapping/passes.h"

bool construct_can_be_followed(const struct construct *construct)
{
    /* Under unified shared memory a kernel's results are in host memory. */
    if (construct->guess.state != GUESS_NONE || construct->kind == CONSTRUCT_EXIT ||
        !construct->queue->number ||
        (construct->kind == CONSTRUCT_TARGET && construct->shared_memory))
        return false;
    vector_each (item, &construct->items)
        if ((item->marks & MARK_DOWNLOADED) ||
            ((item->type & OMP_TGT_MAPTYPE_FROM) && (item->type & OMP_TGT_MAPTYPE_ALWAYS)))
            return false;
    return true;
}

/* As a borrower the work keeps the mapping's memory, but not its presence. */
static void borrow(struct item_list *held, struct mapping *mapping, uint8_t marks)
{
    mapping_count_region(mapping, STATE_ONE_BORROWER);
    *vector_push(held) =
        (struct item){.mapping = mapping, .kind = ITEM_POINTER, .marks = MARK_BORROWER | marks};
}

static void hand_over_commit(struct construct *construct, struct item_list *held)
{
    device_lock(construct->device);
    vector_each (item, &construct->items) {
        if (!construct->has_pins || !(item->marks & MARK_UPLOADED) || !item->mapping)
            continue;
        item->mapping->copying--;
        if (item->mapping->owner != construct)
            borrow(held, item->mapping, 0);
    }
    vector_each (owned, &construct->owned) {
        /* Only the last upload makes it valid. */
        if (owned->mapping->filler)
            vector_each (earlier, held)
                earlier->marks &= earlier->mapping == owned->mapping ? ~MARK_FILLS : ~0;
        owned->mapping->filler = construct->queue->number;
        borrow(held, owned->mapping, MARK_FILLS);
    }
    publish_owned(construct);
    device_wake(construct->device);
    device_unlock(construct->device);
    construct->is_committing = false;
}

void construct_hand_over(struct construct *construct, struct item_list *held)
{
    if (construct->is_committing)
        hand_over_commit(construct, held);
    if (construct->kind != CONSTRUCT_TARGET)
        return;
    vector_each (item, &construct->items) {
        if (item->kind > ITEM_POINTER || !item->mapping)
            continue;
        item->marks &= MARK_JOINED;
        *vector_push(held) = *item;
    }
}

static void end_fill(struct device *device, struct item *item)
{
    struct mapping *mapping = item->mapping;
    device_lock(device);
    mapping->filler = 0;
    if (!mapping->owner)
        mapping_update_residence(mapping);
    device_wake(device);
    device_unlock(device);
    item->marks &= ~MARK_FILLS;
}

bool held_release(struct device *device, struct item *first, struct item *end)
{
    for (struct item *item = first; item < end; item++)
        if (item->marks & MARK_FILLS)
            end_fill(device, item);
    return resident_exit(first, end);
}
