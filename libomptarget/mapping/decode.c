/* Turns the compiler's map list into items, expanding mappers on the way. */
#include "compilers/sections.h"
#include "mapping/construct.h"
#include "support/diagnostics.h"
#include "support/source.h"

#define COPIES (OMP_TGT_MAPTYPE_TO | OMP_TGT_MAPTYPE_FROM)
#define RESULTS (OMP_TGT_MAPTYPE_TARGET_PARAM | OMP_TGT_MAPTYPE_RETURN_PARAM)
#define ATTACHES (OMP_TGT_MAPTYPE_PTR_AND_OBJ | OMP_TGT_MAPTYPE_ATTACH)

struct map_entry {
    uintptr_t base;
    uintptr_t begin;
    size_t size;
    uint16_t type;
    uint32_t index;
    const char *name;
};

static inline struct item *push_item(struct construct *construct, const struct map_entry *entry,
                                     enum item_kind kind)
{
    struct item *item = vector_push(&construct->items);
    *item = (struct item){.begin = entry->begin,
                          .size = entry->size,
                          .base = entry->base,
                          .name = entry->name,
                          .entry = entry->index,
                          .type = entry->type,
                          .kind = kind};
    return item;
}

/* For an entry whose base is the address of a pointer. Only entry to a data environment attaches,
 * and at other times the pointer may be gone. */
static void follow_pointer(struct construct *construct, struct item *item)
{
    if (construct->kind != CONSTRUCT_TARGET && construct->kind != CONSTRUCT_ENTER)
        return;
    item->pointer = item->base;
    /* A link's pointer is read only if it is present. That of a deferred region is often a local
     * variable whose function has returned. */
    bool is_read = item->pointer && item->kind != ITEM_LINK;
    item->base = is_read ? *(const uintptr_t *)item->pointer : 0;
    construct->features |= HAS_ATTACHMENTS;
    if (item->kind != ITEM_LINK || (item->type & OMP_TGT_MAPTYPE_ALWAYS))
        construct->features |= NEEDS_LOCK;
}

static void push_link(struct construct *construct, struct map_entry entry, enum item_kind kind)
{
    entry.type &= OMP_TGT_MAPTYPE_ALWAYS;
    if (settings.always_attach)
        entry.type = OMP_TGT_MAPTYPE_ALWAYS;
    follow_pointer(construct, push_item(construct, &entry, kind));
}

static inline void push_mapped(struct construct *construct, const struct map_entry *entry)
{
    bool has_storage = entry->size > 0 && entry->begin != 0;
    struct item *item = push_item(construct, entry, has_storage ? ITEM_STORAGE : ITEM_POINTER);
    /* The first bytes of a small object can arrive while the table is searched. */
    __builtin_prefetch((const void *)entry->begin);
    if (!has_storage) {
        item->size = 0;
        construct->features |= HAS_POINTERS;
    }
    if (unlikely(entry->type & OMP_TGT_MAPTYPE_ALWAYS))
        construct->features |= HAS_ALWAYS | NEEDS_LOCK;
    if (unlikely(entry->type & OMP_TGT_MAPTYPE_PTR_AND_OBJ))
        follow_pointer(construct, item);
}

static void push_private(struct construct *construct, struct map_entry entry)
{
    construct->features |= HAS_PRIVATES;
    if (!(entry.type & OMP_TGT_MAPTYPE_ATTACH)) {
        push_item(construct, &entry, ITEM_PRIVATE);
        return;
    }
    /* A pointer or descriptor at `base`, whose private copy must point at `begin`'s device copy. */
    struct map_entry link = entry;
    entry.begin = entry.base;
    entry.type |= OMP_TGT_MAPTYPE_TO;
    push_item(construct, &entry, ITEM_PRIVATE);
    push_link(construct, link, ITEM_PRIVATE_LINK);
}

/* A reference or pointer that a C++ lambda has captured, in the lambda's own storage. */
static void push_capture(struct construct *construct, const struct map_list *list,
                         struct map_entry entry)
{
    size_t parent = map_list_parent(list, entry.index);
    bool in_private =
        parent > 0 && parent <= list->count && (list->types[parent - 1] & OMP_TGT_MAPTYPE_PRIVATE);
    entry.size = sizeof(void *);
    entry.type = OMP_TGT_MAPTYPE_ALWAYS;
    push_link(construct, entry, in_private ? ITEM_PRIVATE_LINK : ITEM_LINK);
}

static OUT_OF_LINE enum ferry_status
push_strided(struct construct *construct, const struct map_list *list, struct map_entry entry)
{
    struct box *section = vector_push(&construct->sections);
    TRY(section_decode(list, entry.index, section));
    if (box_is_empty(section))
        return FERRY_OK;
    entry.begin = (uintptr_t)section->from;
    entry.size = box_from_span(section);
    entry.base = construct->sections.count - 1;
    push_item(construct, &entry, section->rank > 0 ? ITEM_STRIDED : ITEM_STORAGE);
    return FERRY_OK;
}

static COLD enum ferry_status fail_size(const struct map_entry *entry)
{
    struct source_text name = source_variable(entry->name);
    return fail(
        FERRY_INVALID,
        "the section %s%sat %#lx has a length of %td bytes; check its bounds for a negative "
        "or uninitialised value",
        name.text, name.text[0] ? " " : "", entry->begin, (ptrdiff_t)entry->size);
}

static inline bool has_bad_size(const struct map_entry *entry)
{
    return (ptrdiff_t)entry->size < 0 || entry->begin + entry->size < entry->begin;
}

/* The handle that a mapper function passes back. */
struct expansion {
    struct construct *construct;
    const struct map_entry *outer;
    bool is_whole_mapped; /* an item covers the whole of `outer` */
    size_t last_inside;   /* one more than the index of the latest other item within `outer` */
    enum ferry_status status;
};

/* An array's mapper names every element twice over. Folding those into runs leaves about one item
 * for each pointer that it follows. */
static bool fold_inside(struct expansion *expansion, const struct map_entry *piece)
{
    struct construct *construct = expansion->construct;
    if (!expansion->is_whole_mapped) {
        expansion->is_whole_mapped = piece->size == expansion->outer->size;
        return false;
    }
    if (!(piece->type & COPIES))
        return true;
    if (expansion->last_inside) {
        struct item *last = &construct->items.data[expansion->last_inside - 1];
        if (last->type == piece->type && item_end(last) == piece->begin) {
            last->size += piece->size;
            return true;
        }
    }
    expansion->last_inside = construct->items.count + 1;
    return false;
}

void __tgt_push_mapper_component(void *handle, void *base, void *begin, int64_t size, int64_t type,
                                 void *name)
{
    struct expansion *expansion = handle;
    const struct map_entry *outer = expansion->outer;
    struct map_entry piece = {(uintptr_t)base, (uintptr_t)begin, (size_t)size,
                              (uint16_t)type,  outer->index,     name ? name : outer->name};
    if (unlikely(has_bad_size(&piece))) {
        expansion->status = fail_size(&piece);
        return;
    }
    if (type & OMP_TGT_MAPTYPE_ATTACH) {
        push_link(expansion->construct, piece, ITEM_LINK);
        return;
    }
    /* The compiler passes on only `to` and `from`, but a clause's modifiers apply to every piece
     * (OpenMP 6.0, section 7.9.6). */
    bool inside = piece.size > 0 && piece.begin >= outer->begin &&
                  piece.begin + piece.size <= outer->begin + outer->size;
    piece.type &= ~(RESULTS | OMP_TGT_MAPTYPE_IMPLICIT);
    piece.type |=
        outer->type & (OMP_TGT_MAPTYPE_ALWAYS | OMP_TGT_MAPTYPE_DELETE | OMP_TGT_MAPTYPE_OMPX_HOLD |
                       OMP_TGT_MAPTYPE_IMPLICIT | (inside ? OMP_TGT_MAPTYPE_PRESENT : 0));
    if (piece.size == 0)
        piece.type |= OMP_TGT_MAPTYPE_IMPLICIT;
    if (!inside || (piece.type & ATTACHES) || !fold_inside(expansion, &piece))
        push_mapped(expansion->construct, &piece);
}

/* The result only numbers parents, in 16 bits that a long array overflows. Ferry finds a member's
 * parent by address instead. */
int64_t __tgt_mapper_num_components(void *handle)
{
    (void)handle;
    return 0;
}

static OUT_OF_LINE enum ferry_status push_expanded(struct construct *construct,
                                                   const struct map_entry *entry, void *function)
{
    typedef void mapper(void *, void *, void *, int64_t, int64_t, const void *);
    construct->features |= NEEDS_LOCK;
    if (entry->type & (RESULTS | OMP_TGT_MAPTYPE_PTR_AND_OBJ)) {
        struct map_entry whole = *entry;
        whole.size = 0;
        whole.type &= RESULTS | OMP_TGT_MAPTYPE_PTR_AND_OBJ;
        whole.type |= OMP_TGT_MAPTYPE_IMPLICIT;
        push_mapped(construct, &whole);
    }
    struct expansion expansion = {.construct = construct, .outer = entry};
    ((mapper *)function)(&expansion, (void *)entry->base, (void *)entry->begin,
                         (int64_t)entry->size, entry->type, entry->name);
    return expansion.status;
}

static inline enum ferry_status decode_entry(struct construct *construct,
                                             const struct map_list *list, uint32_t i)
{
    int64_t type = list->types[i];
    struct map_entry entry = {(uintptr_t)list->bases[i],
                              (uintptr_t)list->begins[i],
                              (size_t)list->sizes[i],
                              (uint16_t)type,
                              i,
                              list->names ? list->names[i] : NULL};
    if (construct->kind == CONSTRUCT_UPDATE) {
        if (unlikely(type & OMP_TGT_MAPTYPE_NON_CONTIG))
            return push_strided(construct, list, entry);
        if (entry.name && (type & COPIES))
            TRY(section_check_contiguous(entry.name));
    }
    if (type & OMP_TGT_MAPTYPE_LITERAL) {
        if (type & OMP_TGT_MAPTYPE_PTR_AND_OBJ)
            push_capture(construct, list, entry);
        else
            push_item(construct, &entry, ITEM_VALUE);
    } else if (unlikely(has_bad_size(&entry))) {
        return fail_size(&entry);
    } else if (type & OMP_TGT_MAPTYPE_PRIVATE) {
        push_private(construct, entry);
    } else if (type & OMP_TGT_MAPTYPE_ATTACH) {
        push_link(construct, entry, ITEM_LINK);
    } else if (unlikely(list->mappers && list->mappers[i])) {
        return push_expanded(construct, &entry, list->mappers[i]);
    } else {
        push_mapped(construct, &entry);
    }
    return FERRY_OK;
}

enum ferry_status construct_decode(struct construct *construct, const struct map_list *list)
{
    construct->features = 0;
    construct->planned_bytes = 0;
    construct->items.count = 0;
    construct->sections.count = 0;
    for (uint32_t i = 0; i < list->count; i++)
        TRY(decode_entry(construct, list, i));
    return FERRY_OK;
}
