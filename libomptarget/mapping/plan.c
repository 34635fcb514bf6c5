/* Turns copies of mapped storage into pieces for a queue. */
#include "mapping/passes.h"

/* What a piece costs beyond its bytes, in bytes, when deciding whether a plan is small. */
enum { PIECE_COST_BYTES = 64 };

static inline struct piece *push_piece(struct construct *construct, const struct mapping *mapping,
                                       uintptr_t begin, size_t bytes,
                                       enum ferry_direction direction)
{
    struct piece *piece = vector_push(&construct->plan[direction]);
    char *device = mapping_translate(mapping, begin);
    *piece = (struct piece){.host = (char *)begin, .device = device, .bytes = bytes};
    construct->planned_bytes += bytes + PIECE_COST_BYTES;
    if (construct->queue->immediate)
        return piece;

    /* A download may read any neighbour. An upload may overwrite only a block that is new. */
    size_t before = begin - mapping->begin;
    if (direction == FERRY_TO_HOST && mapping->slab)
        before = (size_t)(device - pool_slab_start(mapping->slab));
    else if (direction == FERRY_TO_DEVICE && mapping->fresh)
        before += mapping->lead_bytes;
    else if (direction == FERRY_TO_DEVICE)
        before = MIN(before, REACH_ONLY_IF_TOUCHING);
    piece->reach = (uint32_t)MIN(before, settings.tuning.copy_gap_bytes);
    return piece;
}

void plan_pointer(struct construct *construct, const struct mapping *holder, uintptr_t pointer,
                  void *value)
{
    struct piece *piece = push_piece(construct, holder, pointer, sizeof value, FERRY_TO_DEVICE);
    piece->host = value;
    piece->is_value = true;
}

/* Plans up to the last attached pointer in the range, and returns where that ends. */
static OUT_OF_LINE uintptr_t plan_between_pointers(struct construct *construct,
                                                   const struct mapping *mapping, uintptr_t begin,
                                                   uintptr_t end, enum ferry_direction direction)
{
    /* Rewriting a pointer with the value it has lets a staged upload stay one copy. */
    bool rewrites = direction == FERRY_TO_DEVICE && !construct->queue->immediate;
    struct index_cursor cursor =
        index_seek(&construct->device->table.attachments, begin - sizeof(void *));
    for (struct index_entry pointer; index_next(&cursor, &pointer) && pointer.key < end;) {
        if (pointer.key > begin)
            push_piece(construct, mapping, begin, pointer.key - begin, direction);
        if (rewrites)
            plan_pointer(construct, mapping, pointer.key, pointer.value);
        begin = pointer.key + sizeof(void *);
    }
    return begin;
}

void plan_copy(struct construct *construct, const struct mapping *mapping, uintptr_t begin,
               uintptr_t end, enum ferry_direction direction)
{
    if (unlikely((uintptr_t)mapping->device == mapping->begin) &&
        (construct->device->info->traits & FERRY_DEVICE_SHARES_HOST_MEMORY))
        return;
    begin = MAX(begin, mapping->begin);
    end = MIN(end, mapping->end);
    if (mapping->has_attachments)
        begin = plan_between_pointers(construct, mapping, begin, end, direction);
    if (begin < end)
        push_piece(construct, mapping, begin, end - begin, direction);
}

void plan_item(struct construct *construct, struct item *item, enum ferry_direction direction)
{
    item->marks |= direction == FERRY_TO_DEVICE ? MARK_UPLOADED : MARK_DOWNLOADED;
    if (unlikely(item->kind == ITEM_STRIDED))
        construct->planned_bytes += item->size;
    else
        plan_copy(construct, item->mapping, item->begin, item_end(item), direction);
}

struct ferry_copy item_copy(const struct construct *construct, const struct item *item,
                            enum ferry_direction direction)
{
    if (item->kind == ITEM_PRIVATE)
        return (struct ferry_copy){item->private_copy, (void *)item->begin, item->size};
    uintptr_t begin = MAX(item->begin, item->mapping->begin);
    size_t bytes = item->kind == ITEM_STRIDED ? box_bytes(&construct->sections.data[item->base])
                                              : MIN(item_end(item), item->mapping->end) - begin;
    char *device = mapping_translate(item->mapping, begin);
    return direction == FERRY_TO_DEVICE ? (struct ferry_copy){device, (void *)begin, bytes}
                                        : (struct ferry_copy){(void *)begin, device, bytes};
}
