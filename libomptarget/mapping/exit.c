/* Constructs that work on what is already present: leaving a data environment, and updates. */
#include "mapping/passes.h"

static void push_part(struct construct *construct, size_t whole, uintptr_t begin, size_t size)
{
    struct item part = construct->items.data[whole];
    part.begin = begin;
    part.size = size;
    part.kind = ITEM_STORAGE;
    *vector_push(&construct->items) = part;
}

struct row_splitter {
    struct construct *construct;
    size_t whole;
};

static enum ferry_status push_rows(void *context, const struct ferry_strided_copy *rows)
{
    const struct row_splitter *splitter = context;
    for (size_t plane = 0; plane < rows->count[1]; plane++)
        for (size_t row = 0; row < rows->count[0]; row++)
            push_part(splitter->construct, splitter->whole,
                      (uintptr_t)rows->from + plane * rows->from_pitch[1] +
                          row * rows->from_pitch[0],
                      rows->row_bytes);
    return FERRY_OK;
}

/* An item that is not simply within one mapping continues as further items. */
static COLD void split_item(struct construct *construct, size_t i)
{
    struct item *item = &construct->items.data[i];
    if (item->kind == ITEM_STRIDED) {
        item->mapping = NULL;
        (void)box_visit(&construct->sections.data[item->base], push_rows,
                        &(struct row_splitter){construct, i});
    } else if (item->mapping->end < item_end(item)) {
        push_part(construct, i, item->mapping->end, item_end(item) - item->mapping->end);
    }
}

static inline bool must_wait(const struct construct *construct, const struct item *item)
{
    const struct mapping *mapping = item->mapping;
    if (is_busy(construct, mapping))
        return true;
    return mapping->copying && construct->kind == CONSTRUCT_EXIT && !mapping->permanent &&
           ((mapping->references <= 1 && mapping->holds <= 1) ||
            (item->type & OMP_TGT_MAPTYPE_DELETE));
}

static inline bool lacks_required_storage(const struct construct *construct,
                                          const struct item *item)
{
    if (!(item->type & OMP_TGT_MAPTYPE_PRESENT) || !item->begin || construct->shared_memory)
        return false;
    return !item->mapping || (item->kind == ITEM_STORAGE && item->begin < item->mapping->begin);
}

/* Takes the lock, and keeps it on success. */
static inline enum ferry_status locate(struct construct *construct)
{
    struct device *device = construct->device;
    size_t decoded = construct->items.count;
    device_lock(device);
    for (size_t i = 0; i < construct->items.count;) {
        struct item *item = &construct->items.data[i++];
        if (item->kind > ITEM_POINTER && item->kind != ITEM_STRIDED)
            continue;
        item->mapping = table_find(&device->table, item->begin, item->begin + MAX(item->size, 1));
        if (unlikely(lacks_required_storage(construct, item)))
            return fail_absent(construct, item);
        if (!item->mapping)
            continue;
        if (unlikely(must_wait(construct, item))) {
            construct_wait(construct);
            construct->items.count = decoded;
            i = 0;
            continue;
        }
        item->mapping->counted = 0;
        if (unlikely(!contains_item(item->mapping, item) ||
                     (item->kind == ITEM_STRIDED && item->mapping->has_attachments)))
            split_item(construct, i - 1);
    }
    return FERRY_OK;
}

enum ferry_status construct_submit_update(struct construct *construct)
{
    TRY(locate(construct));
    vector_each (item, &construct->items) {
        if (!item->mapping || item->size == 0)
            continue;
        if (item->type & OMP_TGT_MAPTYPE_TO)
            plan_item(construct, item, FERRY_TO_DEVICE);
        else if (item->type & OMP_TGT_MAPTYPE_FROM)
            plan_item(construct, item, FERRY_TO_HOST);
    }
    return construct_submit(construct);
}

/* `map(release: p[:0])` and `map(delete: p[:0])` are common ways to name whatever p points at. Any
 * other zero-length section must not touch the counts of a neighbour that starts at its address. */
static bool empty_section_releases(const struct item *item)
{
    struct mapping *mapping = item->mapping;
    if (!is_empty_section(item))
        return false;
    if (item->type & OMP_TGT_MAPTYPE_DELETE)
        return true;
    if (!count_once(mapping, COUNT_EMPTY))
        return false;
    if (mapping->empty_references == 0)
        return !(item->type & (OMP_TGT_MAPTYPE_TO | OMP_TGT_MAPTYPE_FROM));
    mapping->empty_references -= mapping->empty_references < UINT16_MAX;
    return false;
}

static inline void own_if_unused(struct construct *construct, const struct item *item)
{
    if (mapping_is_unused(item->mapping))
        construct_own(construct, item->mapping, item->entry);
}

void release_item(struct construct *construct, const struct item *item)
{
    struct mapping *mapping = item->mapping;
    if (item->type & OMP_TGT_MAPTYPE_OMPX_HOLD)
        mapping->holds -= mapping->holds > 0 && count_once(mapping, COUNT_HOLD);
    else if (item->type & OMP_TGT_MAPTYPE_DELETE)
        mapping->references = 0;
    else if (mapping->references > 0 && mapping->references < UINT32_MAX)
        mapping->references -= count_once(mapping, COUNT_REFERENCE);
    mapping_update_residence(mapping);
    own_if_unused(construct, item);
}

/* For the mappings that the construct owns, and for `always`. */
static inline void plan_downloads(struct construct *construct, bool only_fresh)
{
    vector_each (item, &construct->items) {
        if (item->kind != ITEM_STORAGE || !(item->type & OMP_TGT_MAPTYPE_FROM) || !item->mapping)
            continue;
        bool leaves = item->mapping->owner == construct && (item->mapping->fresh || !only_fresh);
        if (leaves || (item->type & OMP_TGT_MAPTYPE_ALWAYS))
            plan_item(construct, item, FERRY_TO_HOST);
    }
}

OUT_OF_LINE FLATTEN enum ferry_status construct_submit_exit(struct construct *construct)
{
    size_t decoded = construct->items.count;
    TRY(locate(construct));
    while (unlikely(construct->predecessors)) {
        if (construct->items.count == decoded && guess_plan_exit(construct)) {
            construct_commit_begin(construct, false);
            return construct_transfer(construct, FERRY_TO_HOST);
        }
        device_unlock(construct->device);
        construct_await_predecessors(construct);
        construct->items.count = decoded;
        TRY(locate(construct));
    }
    vector_each (item, &construct->items)
        if (item->mapping && (item->kind == ITEM_STORAGE || empty_section_releases(item)))
            release_item(construct, item);
    plan_downloads(construct, false);
    return construct_submit(construct);
}

void construct_plan_likely_downloads(struct construct *construct)
{
    plan_downloads(construct, true);
    vector_each (item, &construct->items)
        if (item->mapping && item->mapping->owner == construct && item->mapping->fresh)
            item->marks |= MARK_LEAVING;
}

static bool region_must_wait(const struct construct *construct)
{
    vector_each (item, &construct->items) {
        const struct mapping *mapping = item->mapping;
        if ((item->marks & MARK_USER) && !mapping_is_referenced(mapping) &&
            (mapping->owner || mapping->copying))
            return true;
    }
    return false;
}

/* For a region that has completed. */
static OUT_OF_LINE FLATTEN enum ferry_status submit_region_exit(struct construct *construct)
{
    struct device *device = construct->device;
    device_lock(device);
    while (unlikely(region_must_wait(construct)))
        device_wait(device);
    vector_each (item, &construct->items) {
        if (item->marks & MARK_JOINED)
            mapping_count_region(item->mapping, -item_share(item));
        if (item->marks & MARK_USER)
            own_if_unused(construct, item);
        else if ((item->marks & MARK_BORROWER) && unlikely(item->mapping->is_unlinked))
            table_remove(&device->table, &device->pools[FERRY_MEMORY_DEVICE], item->mapping);
        if (item->marks & MARK_LEAVING)
            item->mapping = NULL;
        /* What came back with the kernel is copied again only if it now leaves the device. */
        if (item->marks & MARK_DOWNLOADED)
            item->type &= ~OMP_TGT_MAPTYPE_ALWAYS;
        item->marks = 0;
    }
    plan_downloads(construct, false);
    return construct_submit(construct);
}

enum ferry_status construct_retire(struct construct *construct, enum ferry_status status)
{
    TRY(construct_commit_end(construct, status));
    bool was_wrong = construct->guess.state == GUESS_WRONG;
    construct->guess.state = GUESS_NONE;
    if (construct->kind != CONSTRUCT_TARGET)
        return unlikely(was_wrong)
                   ? construct_commit_end(construct, construct_submit_exit(construct))
                   : FERRY_OK;
    struct item *items = construct->items.data;
    if (!(construct->features & HAS_ALWAYS) && resident_exit(items, items + construct->items.count))
        return FERRY_OK;
    return construct_commit_end(construct, submit_region_exit(construct));
}
