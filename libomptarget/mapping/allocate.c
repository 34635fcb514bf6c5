/* Device memory for a construct's new mappings. Small ones that will leave together share a block,
 * which costs one allocation and lets them travel as one copy. */
#include "mapping/passes.h"

#define MAX_SHARED_MAPPING_BYTES (4 * KIB)
#define MAX_SHARED_BLOCK_BYTES (32 * KIB)
enum { MIN_ALIGNMENT = 8, MAX_DISTANT_BASE_ALIGNMENT = 256 };

/* The type's alignment is unknown, so the copy keeps whatever its host address happens to have. A
 * member or section also keeps its place relative to its base; far from the base, only up to what
 * vector loads need, or each small section of a page-aligned array would take a page. */
static inline size_t alignment_for(const struct mapping *mapping)
{
    size_t base_most = mapping->begin - mapping->base < POOL_MAX_ALIGNMENT
                           ? POOL_MAX_ALIGNMENT
                           : MAX_DISTANT_BASE_ALIGNMENT;
    size_t own = alignment_of(mapping->begin, POOL_MAX_ALIGNMENT);
    size_t of_base = alignment_of(mapping->base, base_most);
    return MAX(MAX(own, of_base), MIN_ALIGNMENT);
}

static inline bool is_small(const struct mapping *mapping)
{
    return mapping->end - mapping->begin <= MAX_SHARED_MAPPING_BYTES;
}

/* A region's mappings all leave together, and so, as a rule, do the pieces of one mapper. */
static inline bool may_share(const struct construct *construct, const struct owned_mapping *first,
                             const struct owned_mapping *next)
{
    return is_small(first->mapping) && is_small(next->mapping) &&
           (construct->kind == CONSTRUCT_TARGET || first->entry == next->entry) &&
           settings.largest_pooled_bytes >= 2 * MAX_SHARED_BLOCK_BYTES;
}

enum ferry_status allocate_owned(struct construct *construct, struct mapping **failed)
{
    struct owned_mapping *owned = construct->owned.data;
    for (size_t first = 0, last; first < construct->owned.count; first = last) {
        size_t bytes = 0;
        size_t block_alignment = 1;
        last = first;
        do {
            struct mapping *mapping = owned[last++].mapping;
            size_t alignment = alignment_for(mapping);
            size_t lead = bytes + ((mapping->begin - bytes) & (alignment - 1));
            mapping->lead_bytes = (uint16_t)lead;
            bytes = lead + (mapping->end - mapping->begin);
            block_alignment = MAX(block_alignment, alignment);
        } while (last < construct->owned.count && bytes < MAX_SHARED_BLOCK_BYTES &&
                 may_share(construct, &owned[first], &owned[last]));

        struct block block;
        enum ferry_status status = pool_allocate(&construct->device->pools[FERRY_MEMORY_DEVICE],
                                                 bytes, block_alignment, last - first, &block);
        if (unlikely(status != FERRY_OK)) {
            *failed = owned[first].mapping;
            return status;
        }
        for (size_t i = first; i < last; i++) {
            owned[i].mapping->device = block.address + owned[i].mapping->lead_bytes;
            owned[i].mapping->slab = block.slab;
        }
    }
    return FERRY_OK;
}
