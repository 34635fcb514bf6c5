/* Regions whose data is all resident take no lock. Each thread remembers what its addresses mapped
 * to, and a mapping's state word says whether that still holds.
 *
 * A memo entry's `end` is that of the mapping, if that contains the key. If it does not, or if
 * there is no mapping, `end` is 0 and the entry holds only until the table's next insertion, or
 * until a pool grows or shrinks. */
#include "devices/handed_out.h"
#include "mapping/passes.h"

enum { MAX_REMEMBERED = 4000 };

static inline uint64_t table_changes(const struct construct *construct)
{
    return atomic_load_explicit(&construct->device->table.changes, memory_order_relaxed) +
           atomic_load_explicit(&handed_out_changes, memory_order_relaxed);
}

static inline bool join(struct mapping *mapping, uint64_t generation, uint64_t share)
{
    uint64_t state = mapping_state(mapping);
    while ((state & (~STATE_REGIONS | STATE_CROWDED)) == generation)
        if (atomic_compare_exchange_weak_explicit(&mapping->state, &state, state + share,
                                                  memory_order_acquire, memory_order_relaxed))
            return true;
    return false;
}

static inline bool leave(struct mapping *mapping, uint64_t share)
{
    uint64_t state = mapping_state(mapping);
    while (state & STATE_RESIDENT)
        if (atomic_compare_exchange_weak_explicit(&mapping->state, &state, state - share,
                                                  memory_order_release, memory_order_relaxed))
            return true;
    return false;
}

static inline bool still_holds(const struct construct *construct, const struct memo_entry *known,
                               const struct item *item)
{
    if (likely(known->end))
        return item_end(item) <= known->end;
    if (known->version != table_changes(construct))
        return false;
    if (construct->shared_memory)
        return true;
    return item->kind == ITEM_POINTER && (known->value || !(item->type & OMP_TGT_MAPTYPE_PRESENT));
}

bool resident_enter(struct construct *construct)
{
    if (construct->features & NEEDS_LOCK)
        return false;
    vector_each (item, &construct->items) {
        if (item->kind > ITEM_POINTER || !item->begin)
            continue;
        const struct memo_entry *known = memo_find(&construct->residents, item->begin);
        if (!known || !still_holds(construct, known, item))
            return false;
        if (!known->value)
            continue;
        if (!join(known->value, known->generation, item_share(item)))
            return false;
        item->mapping = known->value;
        item->marks = item_joined_mark(item);
    }
    return true;
}

bool resident_exit(struct item *first, const struct item *end)
{
    for (struct item *item = first; item < end; item++) {
        if (!(item->marks & MARK_JOINED))
            continue;
        if (!leave(item->mapping, item_share(item)))
            return false;
        item->marks &= ~MARK_JOINED;
    }
    return true;
}

void resident_remember(struct construct *construct)
{
    if ((construct->features & NEEDS_LOCK) || construct->owned.count > 0)
        return;
    vector_each (item, &construct->items) {
        if (item->kind > ITEM_POINTER || !item->begin)
            continue;
        struct mapping *mapping = item->mapping;
        struct memo_entry known = {item->begin, mapping, table_changes(construct), 0, 0};
        if (mapping) {
            known.generation = (mapping_state(mapping) & ~STATE_REGIONS) | STATE_RESIDENT;
            if (mapping->begin <= item->begin && item->begin < mapping->end)
                known.end = mapping->end;
            else if (item->kind == ITEM_STORAGE)
                continue;
        }
        memo_put(&construct->residents, known, MAX_REMEMBERED);
    }
}
