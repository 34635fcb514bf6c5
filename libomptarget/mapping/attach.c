/* Pointer attachment: making a pointer's device copy point at its target's device copy. */
#include "mapping/passes.h"

/* An attach entry acts only if the construct mapped one of the two sides (OpenMP 6.0, section
 * 7.9.6). The older form, which maps the target in the same entry, always does. */
static bool is_due(const struct item *item)
{
    if (item->kind == ITEM_PRIVATE_LINK || !item->pointer || !item->holder)
        return false;
    if (item->kind != ITEM_LINK || item->holder->fresh)
        return true;
    return item->mapping && (item->mapping->fresh || (item->type & OMP_TGT_MAPTYPE_ALWAYS));
}

static void attach(struct construct *construct, const struct item *item, void **record)
{
    void *value = mapping_translate(item->mapping, item->base);
    if (record && *record == value && item->kind != ITEM_LINK)
        return;
    if (record)
        *record = value;
    else
        index_insert(&construct->device->table.attachments, item->pointer, value);
    item->holder->has_attachments = true;
    construct_own(construct, item->holder, item->entry);
    plan_pointer(construct, item->holder, item->pointer, value);
}

/* With nothing to attach to, the device copy gets the host's value, such as null, and not garbage
 * or the address of data that has left. */
static void keep_host_value(struct construct *construct, const struct item *item, void **record)
{
    if (!record && !item->holder->fresh && !construct->shared_memory)
        return;
    if (record)
        index_erase(&construct->device->table.attachments, item->pointer);
    construct_own(construct, item->holder, item->entry);
    plan_pointer(construct, item->holder, item->pointer, (void *)item->base);
}

OUT_OF_LINE void attach_pointers(struct construct *construct)
{
    const struct index *attachments = &construct->device->table.attachments;
    bool has_descriptors = false;
    vector_each (item, &construct->items) {
        if (!is_due(item))
            continue;
        void **record =
            item->holder->has_attachments ? index_find(attachments, item->pointer) : NULL;
        if (item->mapping)
            attach(construct, item, record);
        else
            keep_host_value(construct, item, record);
        has_descriptors |= item->kind == ITEM_LINK && item->size > sizeof(void *);
    }
    if (!has_descriptors)
        return;
    /* The bounds in a Fortran descriptor travel with its pointer. */
    vector_each (item, &construct->items)
        if (item->kind == ITEM_LINK && is_due(item))
            plan_copy(construct, item->holder, item->pointer + sizeof(void *),
                      item->pointer + item->size, FERRY_TO_DEVICE);
}
