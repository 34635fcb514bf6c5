/* One construct's way through the mapping engine. Its map list is decoded once into items. Passes
 * over those, under the device's lock, decide what to create, copy and remove, and commit then
 * carries that out. The vectors are reused, so a warm construct allocates nothing. */
#ifndef FERRY_MAPPING_CONSTRUCT_H
#define FERRY_MAPPING_CONSTRUCT_H

#include "compilers/map_list.h"
#include "devices/device.h"
#include "devices/queue.h"
#include "support/memo.h"

enum construct_kind { CONSTRUCT_TARGET, CONSTRUCT_ENTER, CONSTRUCT_EXIT, CONSTRUCT_UPDATE };

enum item_kind {
    ITEM_STORAGE,      /* [begin, begin + size) is mapped */
    ITEM_POINTER,      /* has no storage; `base` is translated by whatever `begin` points at */
    ITEM_VALUE,        /* `base` is passed as it is */
    ITEM_PRIVATE,      /* [begin, begin + size) gets a copy of its own for one region */
    ITEM_LINK,         /* only attaches `pointer`, which begins `size` bytes of descriptor */
    ITEM_PRIVATE_LINK, /* the same for a pointer in an ITEM_PRIVATE */
    ITEM_STRIDED,      /* a section within [begin, begin + size); `base` indexes `sections` */
};

enum item_mark {
    MARK_USER = 1 << 0,     /* the item is counted among its mapping's users */
    MARK_BORROWER = 1 << 1, /* or among its borrowers */
    MARK_JOINED = MARK_USER | MARK_BORROWER,
    MARK_UPLOADED = 1 << 2,
    MARK_DOWNLOADED = 1 << 3,
    MARK_TRANSIENT = 1 << 4, /* its mapping comes and goes while the region owns it */
};

struct item {
    uintptr_t begin;
    size_t size;
    uintptr_t base;
    uintptr_t pointer; /* the host address of a pointer to attach to `base`, or 0 */
    struct mapping *mapping;
    union {
        struct mapping *holder; /* of `pointer` */
        char *private_copy;
    };
    const char *name;
    uint32_t entry; /* its place in the map list; a mapper's pieces share one */
    uint16_t type;  /* enum __tgt_map_type */
    uint8_t kind;   /* enum item_kind */
    uint8_t marks;  /* enum item_mark */
};

/* What a map list holds, so that passes with nothing to do are skipped. */
enum construct_feature {
    HAS_POINTERS = 1 << 0,
    HAS_ATTACHMENTS = 1 << 1,
    HAS_PRIVATES = 1 << 2,
    HAS_ALWAYS = 1 << 3,
    HAS_TOUCHING_MAPPINGS = 1 << 4,
    HAS_END_POINTERS = 1 << 5,
    NEEDS_LOCK = 1 << 6, /* does more than use resident data, whatever is present */
};

struct owned_mapping {
    struct mapping *mapping;
    uint32_t entry;
};

struct activity;

struct construct {
    struct device *device;
    struct queue *queue;
    const struct __tgt_ident *ident;
    enum construct_kind kind;
    unsigned features;
    bool observed;      /* events are wanted */
    bool shared_memory; /* under `requires unified_shared_memory` */
    size_t planned_bytes;
    VECTOR(struct item) items;
    VECTOR(struct owned_mapping) owned;
    struct piece_list plan[2]; /* indexed by FERRY_TO_DEVICE and FERRY_TO_HOST */
    VECTOR(struct box) sections;
    struct memo residents;
    struct device_buffer privates;
    struct activity *activity; /* the OMPT connector's; NULL unless a tool is attached */
};

static inline uintptr_t item_end(const struct item *item)
{
    return item->begin + item->size;
}

static inline bool item_is_copied(const struct item *item, enum ferry_direction direction)
{
    return item->marks & (direction == FERRY_TO_DEVICE ? MARK_UPLOADED : MARK_DOWNLOADED);
}

/* The value that device code sees for the item. A pointer to nothing present keeps its host value
 * (OpenMP 5.2, section 5.8.6). */
static inline uintptr_t item_device_base(const struct item *item)
{
    if (item->mapping)
        return (uintptr_t)mapping_translate(item->mapping, item->base);
    if (item->kind == ITEM_PRIVATE)
        return (uintptr_t)item->private_copy + (item->base - item->begin);
    return item->base;
}

/* decode.c. Starts a construct; `device`, `queue`, `ident` and `kind` are set already. */
MUST_CHECK enum ferry_status construct_decode(struct construct *construct,
                                              const struct map_list *list);

/* enter.c. Takes the lock and plans the entry; on success the lock is still held, for a commit. */
MUST_CHECK enum ferry_status construct_plan_entry(struct construct *construct);

/* exit.c. */
MUST_CHECK enum ferry_status construct_exit_data(struct construct *construct);
MUST_CHECK enum ferry_status construct_update(struct construct *construct);
/* Plans, before a region runs, the downloads that are certain to follow it. Needs the lock. */
void construct_plan_certain_downloads(struct construct *construct);
/* After those downloads are submitted: lets the commit remove the mappings that it created. */
void construct_leave_transient(struct construct *construct);
/* The region must have completed. */
MUST_CHECK enum ferry_status construct_exit_region(struct construct *construct);

/* plan.c. A copied item as observers see it, whole, however it is split or merged on the way. */
struct ferry_copy item_copy(const struct construct *construct, const struct item *item,
                            enum ferry_direction direction);

/* commit.c. Called with the lock held, which it releases. Runs the planned copies to completion,
 * then publishes or removes the mappings that the construct owns. */
MUST_CHECK enum ferry_status construct_commit(struct construct *construct);
/* The same in three steps, so that a kernel can run between the uploads and the downloads. */
void construct_commit_begin(struct construct *construct);
MUST_CHECK enum ferry_status construct_transfer(struct construct *construct,
                                                enum ferry_direction direction);
MUST_CHECK enum ferry_status construct_commit_end(struct construct *construct,
                                                  enum ferry_status status);
/* Gives back what an unusually large construct made the vectors grow to. */
void construct_shrink(struct construct *construct);
void construct_destroy(struct construct *construct);

/* resident.c. The lock-free way in and out of a region whose data is all resident. Each is false if
 * the locked way must finish the job. */
bool resident_enter(struct construct *construct);
bool resident_exit(struct construct *construct);
/* Notes what construct_plan_entry found, for next time. Needs the lock. */
void resident_remember(struct construct *construct);

/* private.c. */
MUST_CHECK enum ferry_status private_place(struct construct *construct);
void private_plan_uploads(struct construct *construct);

#endif
