/* Entry to a data environment, for `target`, `target data` and `target enter data`. Locating comes
 * first and can be undone, so a construct that must wait or fail leaves the table as it was. */
#include "mapping/passes.h"

static inline struct mapping *create(struct construct *construct, const struct item *item,
                                     uintptr_t begin, uintptr_t end)
{
    struct mapping *mapping = table_insert(&construct->device->table, begin, end, item->base);
    mapping->fresh = true;
    mapping->device = NULL;
    mapping->name = item->name;
    mapping->ident = construct->ident;
    construct_own(construct, mapping, item->entry);
    return mapping;
}

/* Items of one construct may overlap; those that are new become one mapping. */
static struct mapping *merge(struct construct *construct, const struct item *item)
{
    struct table *table = &construct->device->table;
    uintptr_t begin = item->begin;
    uintptr_t end = item_end(item);
    for (struct mapping *part; (part = table_find(table, item->begin, item_end(item)));) {
        begin = MIN(begin, part->begin);
        end = MAX(end, part->end);
        table_unlink(table, part);
    }
    return create(construct, item, begin, end);
}

static void drop_absorbed(struct construct *construct)
{
    size_t kept = 0;
    vector_each (owned, &construct->owned) {
        if (owned->mapping->is_unlinked)
            table_remove(&construct->device->table, &construct->device->pools[FERRY_MEMORY_DEVICE],
                         owned->mapping);
        else
            construct->owned.data[kept++] = *owned;
    }
    construct->owned.count = kept;
}

static COLD void undo(struct construct *construct, bool had_memory)
{
    struct device *device = construct->device;
    drop_absorbed(construct);
    vector_each (owned, &construct->owned)
        table_remove(&device->table, &device->pools[FERRY_MEMORY_DEVICE], owned->mapping);
    /* Others may have begun to wait for these while the driver allocated. */
    if (had_memory)
        device_wake(device);
    construct->owned.count = 0;
}

enum outcome { LOCATED, MERGED, BUSY, ABSENT, EXTENDS };

/* For an item that overlaps `item->mapping` without lying within it. */
static COLD enum outcome locate_overlap(struct construct *construct, struct item *item)
{
    const struct table *table = &construct->device->table;
    while (item->mapping && item->mapping->owner == construct)
        item->mapping = item->mapping->end < item_end(item)
                            ? table_find(table, item->mapping->end, item_end(item))
                            : NULL;
    if (is_busy(construct, item->mapping))
        return BUSY;
    if (!item->mapping) {
        if (item->type & OMP_TGT_MAPTYPE_PRESENT)
            return ABSENT;
        item->mapping = merge(construct, item);
        return MERGED;
    }
    /* An implicit map takes just the part that is present (OpenMP 5.2, section 5.8.3). */
    item->mapping->counted = 0;
    return item->type & OMP_TGT_MAPTYPE_IMPLICIT ? LOCATED : EXTENDS;
}

static inline enum outcome locate_storage(struct construct *construct, struct item *item)
{
    struct mapping *mapping = table_find(&construct->device->table, item->begin, item_end(item));
    item->mapping = mapping;
    if (!mapping) {
        if (construct->shared_memory)
            return LOCATED;
        if (item->type & OMP_TGT_MAPTYPE_PRESENT)
            return ABSENT;
        item->mapping = create(construct, item, item->begin, item_end(item));
        return LOCATED;
    }
    if (is_busy(construct, mapping))
        return BUSY;
    if (unlikely(!contains_item(mapping, item)))
        return locate_overlap(construct, item);
    mapping->counted = 0;
    return mapping->fresh && (item->type & OMP_TGT_MAPTYPE_PRESENT) ? ABSENT : LOCATED;
}

/* A pointer to the start of one new mapping may equally be the end pointer of another, as when an
 * array lies just below a scalar on the stack. If the two touch on the device too, it is right as
 * both. */
static void keep_next_to_lower(struct construct *construct, const struct item *pointer)
{
    struct mapping *upper = pointer->mapping;
    if (upper->owner != construct || pointer->begin != upper->begin ||
        !(pointer->type & OMP_TGT_MAPTYPE_TARGET_PARAM))
        return;
    const struct mapping *lower =
        table_find(&construct->device->table, upper->begin - 1, upper->begin);
    if (lower && lower->owner == construct) {
        upper->touches_lower = true;
        construct->features |= HAS_TOUCHING_MAPPINGS;
    }
}

static enum outcome locate_pointee(struct construct *construct, struct item *item)
{
    const struct table *table = &construct->device->table;
    /* Under unified shared memory each address is present as itself, even beside a mapping. */
    item->mapping = construct->shared_memory ? table_find(table, item->begin, item->begin + 1)
                                             : table_match_pointer(table, item->begin);
    if (!item->mapping)
        return (item->type & OMP_TGT_MAPTYPE_PRESENT) && item->begin && !construct->shared_memory
                   ? ABSENT
                   : LOCATED;
    item->mapping->counted = 0;
    keep_next_to_lower(construct, item);
    if (item->begin == item->mapping->end)
        construct->features |= HAS_END_POINTERS;
    return is_busy(construct, item->mapping) ? BUSY : LOCATED;
}

/* Consecutive pointers are usually in one array, which *last remembers. */
static enum outcome locate_holder(struct construct *construct, struct item *item,
                                  struct mapping **last)
{
    if (!*last || item->pointer < (*last)->begin || item->pointer >= (*last)->end)
        *last = table_find(&construct->device->table, item->pointer, item->pointer + 1);
    item->holder = *last && item->pointer + sizeof(void *) <= (*last)->end ? *last : NULL;
    if (item->holder && item->kind == ITEM_LINK)
        item->base = *(const uintptr_t *)item->pointer;
    return is_busy(construct, item->holder) ? BUSY : LOCATED;
}

/* After the storage, because a pointer may point at what a later item maps. */
static enum outcome locate_pointers(struct construct *construct, struct item **stopped)
{
    struct mapping *last_holder = NULL;
    vector_each (item, &construct->items) {
        enum outcome outcome = LOCATED;
        if (item->pointer && item->kind != ITEM_PRIVATE_LINK)
            outcome = locate_holder(construct, item, &last_holder);
        bool has_pointee = (item->kind == ITEM_POINTER && !(item->marks & MARK_JOINED)) ||
                           (item->kind == ITEM_LINK && item->holder) ||
                           item->kind == ITEM_PRIVATE_LINK;
        if (outcome == LOCATED && has_pointee)
            outcome = locate_pointee(construct, item);
        if (outcome != LOCATED) {
            *stopped = item;
            return outcome;
        }
    }
    return LOCATED;
}

static inline enum outcome locate(struct construct *construct, struct item **stopped)
{
    /* A merge replaces mappings that earlier items found; a second round finds the new ones. */
    for (bool again = true; again;) {
        again = false;
        vector_each (item, &construct->items) {
            if (item->kind != ITEM_STORAGE || (item->marks & MARK_USER))
                continue;
            enum outcome outcome = locate_storage(construct, item);
            again |= outcome == MERGED;
            if (unlikely(outcome > MERGED)) {
                *stopped = item;
                return outcome;
            }
        }
        if (again)
            drop_absorbed(construct);
    }
    if (construct->features & (HAS_POINTERS | HAS_ATTACHMENTS))
        return locate_pointers(construct, stopped);
    return LOCATED;
}

static inline void count(const struct construct *construct, struct item *item)
{
    struct mapping *mapping = item->mapping;
    if (construct->kind == CONSTRUCT_TARGET) {
        /* The region is a user of the mappings that it creates, and need not borrow those. */
        bool is_due = item->kind == ITEM_STORAGE
                          ? count_once(mapping, COUNT_USER)
                          : !mapping->fresh && count_once(mapping, COUNT_BORROWER);
        if (is_due && !(item->marks & MARK_JOINED)) {
            mapping_count_region(mapping, item_share(item));
            item->marks |= item_joined_mark(item);
        }
    } else if (item->kind == ITEM_POINTER) {
        if (is_empty_section(item) && count_once(mapping, COUNT_EMPTY))
            mapping->empty_references += mapping->empty_references < UINT16_MAX;
    } else if (item->type & OMP_TGT_MAPTYPE_OMPX_HOLD) {
        mapping->holds += count_once(mapping, COUNT_HOLD);
    } else if (count_once(mapping, COUNT_REFERENCE)) {
        /* A count that reaches its limit stays there, so that only `delete` removes the data. */
        mapping->references += mapping->references < UINT32_MAX;
    }
    if (!mapping->owner)
        mapping_update_residence(mapping);
}

static inline void count_and_plan(struct construct *construct)
{
    vector_each (item, &construct->items) {
        if (item->kind > ITEM_POINTER || !item->mapping)
            continue;
        count(construct, item);
        if (item->kind == ITEM_STORAGE && (item->type & OMP_TGT_MAPTYPE_TO) &&
            (item->mapping->fresh || (item->type & OMP_TGT_MAPTYPE_ALWAYS)))
            plan_item(construct, item, FERRY_TO_DEVICE);
    }
}

/* The lock was released while the driver allocated. The new mappings are still the construct's, but
 * those that it found may have gone. True if all that it needs is there as it is. */
static COLD bool is_still_located(struct construct *construct)
{
    struct item *stopped;
    if (locate(construct, &stopped) != LOCATED)
        return false;
    const struct owned_mapping *last = &construct->owned.data[construct->owned.count - 1];
    return last->mapping->device != NULL;
}

/* Leaves every item located, and every new mapping with memory. A failure releases the lock. */
static inline enum ferry_status reserve(struct construct *construct)
{
    for (;;) {
        struct item *stopped = NULL;
        enum outcome outcome = locate(construct, &stopped);
        if (unlikely(outcome != LOCATED) ||
            (construct_is_behind_kernel(construct) && construct->owned.count > 0)) {
            undo(construct, false);
            if (outcome == ABSENT)
                return fail_absent(construct, stopped);
            if (outcome == EXTENDS)
                return fail_extension(construct, stopped);
            construct_wait(construct);
            continue;
        }

        uint64_t driver_allocations = construct->device->driver_allocations;
        struct mapping *refused;
        enum ferry_status status = allocate_owned(construct, &refused);
        if (unlikely(status != FERRY_OK)) {
            const char *name = refused->name;
            uintptr_t begin = refused->begin, end = refused->end;
            undo(construct, true);
            return fail_allocation(construct, status, name, begin, end);
        }
        if (likely(construct->device->driver_allocations == driver_allocations) ||
            is_still_located(construct))
            return FERRY_OK;
        undo(construct, true);
    }
}

static inline enum ferry_status plan_entry(struct construct *construct)
{
    device_lock(construct->device);
    TRY(reserve(construct));
    if (construct->features & HAS_ATTACHMENTS)
        attach_pointers(construct);
    count_and_plan(construct);
    return FERRY_OK;
}

OUT_OF_LINE FLATTEN enum ferry_status construct_plan_entry(struct construct *construct)
{
    return WITH_ROOM(construct->device, plan_entry(construct));
}
