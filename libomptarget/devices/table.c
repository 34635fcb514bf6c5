#include "devices/table.h"

#include "devices/handed_out.h"
#include "support/diagnostics.h"

/* While a mapping is not resident only the lock's holder changes its state, which saves the cost of
 * an atomic operation. */
void mapping_count_region(struct mapping *mapping, uint64_t change)
{
    uint64_t state = mapping_state(mapping);
    if (state & STATE_RESIDENT)
        atomic_fetch_add_explicit(&mapping->state, change, memory_order_acq_rel);
    else
        atomic_store_explicit(&mapping->state, state + change, memory_order_relaxed);
}

void mapping_update_residence(struct mapping *mapping)
{
    uint64_t state = mapping_state(mapping);
    bool referenced = mapping_is_referenced(mapping);
    if (referenced && !(state & STATE_RESIDENT) && !mapping->filler &&
        !(mapping->counted & COUNT_UNTOUCHED))
        atomic_store_explicit(&mapping->state, state | STATE_RESIDENT, memory_order_release);
    else if (!referenced && (state & STATE_RESIDENT))
        atomic_fetch_and_explicit(&mapping->state, ~STATE_RESIDENT, memory_order_acq_rel);
}

struct mapping *table_find(const struct table *table, uintptr_t begin, uintptr_t end)
{
    struct index_cursor cursor = index_seek(&table->mappings, begin);
    struct index_entry entry;
    if (index_before(cursor, &entry) && ((struct mapping *)entry.value)->end > begin)
        return entry.value;
    return index_next(&cursor, &entry) && entry.key < end ? entry.value : NULL;
}

/* The `extended` index groups mappings by the side that their base is on and by the power of two of
 * its distance. A search then needs to look only that far from the pointer in each group. The group
 * is in the top bits of the key, which no user address has. */
enum { GROUP_SHIFT = 57 };
#define ADDRESS_MASK (((uintptr_t)1 << GROUP_SHIFT) - 1)

static bool is_extended(const struct mapping *mapping)
{
    return (mapping->base < mapping->begin || mapping->base > mapping->end) &&
           (mapping->base | mapping->end) <= ADDRESS_MASK;
}

static uintptr_t extended_key(const struct mapping *mapping)
{
    bool above = mapping->base > mapping->end;
    uintptr_t edge = above ? mapping->end : mapping->begin;
    uintptr_t distance = above ? mapping->base - edge : edge - mapping->base;
    return (uintptr_t)(2 * log2_floor(distance) + above) << GROUP_SHIFT | edge;
}

/* No mapping of the group has its base further from its storage than this. */
static uintptr_t group_reach_bytes(uintptr_t group)
{
    return (uintptr_t)2 << group / 2;
}

static struct mapping *search_group(const struct table *table, uintptr_t group, uintptr_t address)
{
    uintptr_t reach = group_reach_bytes(group);
    uintptr_t first = group % 2 ? address - MIN(address, reach) : address;
    uintptr_t last = group % 2 ? address : MIN(address + reach, ADDRESS_MASK);
    struct index_cursor cursor = index_seek_from(&table->extended, group << GROUP_SHIFT | first);
    for (struct index_entry entry;
         index_next(&cursor, &entry) && entry.key <= (group << GROUP_SHIFT | last);) {
        struct mapping *mapping = entry.value;
        if (group % 2 ? address <= mapping->base : address >= mapping->base)
            return mapping;
    }
    return NULL;
}

/* Prefers a mapping whose base is exactly the pointer, and after that the nearest base. */
static OUT_OF_LINE struct mapping *find_extended(const struct table *table, uintptr_t address)
{
    struct mapping *nearest = NULL;
    struct index_entry entry;
    for (uintptr_t group = 0; address <= ADDRESS_MASK; group++) {
        struct index_cursor cursor = index_seek_from(&table->extended, group << GROUP_SHIFT);
        if (!index_next(&cursor, &entry))
            break;
        group = entry.key >> GROUP_SHIFT;
        struct mapping *found = search_group(table, group, address);
        if (found && found->base == address)
            return found;
        nearest = nearest ? nearest : found;
    }
    return nearest;
}

struct mapping *table_match_pointer(const struct table *table, uintptr_t address)
{
    struct mapping *below = index_floor(&table->mappings, address);
    if (below && address < below->end)
        return below;
    struct mapping *near = table->extended.count ? find_extended(table, address) : NULL;
    if (near && near->base == address)
        return near;
    if (below && address == below->end)
        near = below;
    return near && !handed_out_apart(address, near->begin) ? near : NULL;
}

struct mapping *table_insert(struct table *table, uintptr_t begin, uintptr_t end, uintptr_t base)
{
    struct mapping *mapping = or_die(arena_take(&table->records, sizeof *mapping));
    mapping->begin = begin;
    mapping->end = end;
    mapping->base = base;
    mapping->name = NULL;
    mapping->ident = NULL;
    index_insert(&table->mappings, begin, mapping);
    if (is_extended(mapping))
        index_insert(&table->extended, extended_key(mapping), mapping);
    atomic_store_explicit(&table->changes,
                          atomic_load_explicit(&table->changes, memory_order_relaxed) + 1,
                          memory_order_relaxed);
    return mapping;
}

void table_unlink(struct table *table, struct mapping *mapping)
{
    mapping->is_unlinked = true;
    index_erase(&table->mappings, mapping->begin);
    if (is_extended(mapping))
        index_erase(&table->extended, extended_key(mapping));
    if (mapping->has_attachments)
        index_erase_range(&table->attachments, mapping->begin, mapping->end);
}

void table_recycle(struct table *table, struct mapping *mapping)
{
    uint64_t generation = mapping_state(mapping) & -STATE_GENERATION_STEP;
    atomic_store_explicit(&mapping->state, generation + STATE_GENERATION_STEP,
                          memory_order_relaxed);
    mapping->references = mapping->holds = mapping->empty_references = mapping->copying = 0;
    mapping->lead_bytes = mapping->counted = 0;
    mapping->permanent = NOT_PERMANENT;
    mapping->fresh = mapping->is_unlinked = false;
    mapping->has_attachments = mapping->touches_lower = false;
    mapping->slab = NULL;
    mapping->owner = NULL;
    /* A record that has run through all generations is retired, so that none ever repeats. */
    if (generation + STATE_GENERATION_STEP != 0)
        arena_give_back(&table->records, mapping, sizeof *mapping);
}

OUT_OF_LINE FLATTEN void table_remove(struct table *table, struct pool *pool,
                                      struct mapping *mapping)
{
    if (!mapping->is_unlinked)
        table_unlink(table, mapping);
    if (unlikely(mapping_state(mapping) & STATE_BORROWERS)) {
        mapping->owner = NULL;
        return;
    }
    if (mapping->slab)
        pool_release(pool, (struct block){mapping->device, mapping->slab});
    table_recycle(table, mapping);
}
