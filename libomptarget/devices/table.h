/* A device's data environment: which host storage is present, where its device copy is, and which
 * pointers in it are attached. Everything here needs the device's lock, except where noted. */
#ifndef FERRY_DEVICES_TABLE_H
#define FERRY_DEVICES_TABLE_H

#include "devices/pool.h"
#include <omptarget.h>
#include <stdatomic.h>

struct construct;

/* A mapping's `state` packs four things, so that one compare-and-swap both checks and uses it:
 * - its users: running regions that map it. Each is a reference, as OpenMP counts them;
 * - its borrowers: running regions that only have a pointer into it. They do not keep it present,
 *   so they cannot put off a copy back, but its memory outlasts them;
 * - whether it is resident: a data construct holds it and its first upload has finished;
 * - a generation, which changes when the record is reused for other storage.
 * A region may join or leave a resident mapping without the lock. */
#define STATE_ONE_USER UINT64_C(1)
#define STATE_ONE_BORROWER (UINT64_C(1) << 20)
#define STATE_RESIDENT (UINT64_C(1) << 40)
#define STATE_GENERATION_STEP (UINT64_C(1) << 41)
#define STATE_USERS (STATE_ONE_BORROWER - 1)
#define STATE_BORROWERS (STATE_USERS * STATE_ONE_BORROWER)
#define STATE_REGIONS (STATE_USERS | STATE_BORROWERS)
/* The top bit of each count. Joining without the lock stops there, so that neither can overflow. */
#define STATE_CROWDED (STATE_ONE_BORROWER / 2 | STATE_RESIDENT / 2)

/* Why a mapping stays whatever its counts: `declare target`, or omp_target_associate_ptr. */
enum permanence { NOT_PERMANENT, PERMANENT_DECLARED, PERMANENT_ASSOCIATED };

/* A construct changes each count of a mapping once, however many items name it (OpenMP 5.2,
 * section 5.8.3). These say which it has changed. Locating a mapping clears them all. */
enum count_kind {
    COUNT_USER = 1,
    COUNT_REFERENCE = 2,
    COUNT_HOLD = 4,
    COUNT_EMPTY = 8,
    COUNT_BORROWER = 16,
    /* Set by a construct that must know whether any other locates the mapping after it. The mapping
     * is not resident meanwhile, so nobody can use it without locating it. */
    COUNT_UNTOUCHED = 32,
};

/* Records are never freed, so a thread may always read `state` through a stale pointer. */
struct mapping {
    _Atomic uint64_t state;
    /* These three do not change while a region uses the mapping, which reads them unlocked. */
    uintptr_t begin;
    uintptr_t end;
    char *device;
    /* The construct that is creating it, removing it or attaching a pointer in it. Others wait for
     * that, which makes those steps atomic (OpenMP 5.2, section 5.8.3). */
    const struct construct *owner;
    uint32_t references;       /* from data constructs */
    uint32_t holds;            /* from data constructs with ompx_hold */
    uint32_t copying;          /* copies in flight with the lock released; removal waits */
    uint16_t empty_references; /* from zero-length sections; these keep nothing present */
    /* The number of the queue whose deferred uploads have yet to make it valid, or 0. Later work on
     * that queue may use the mapping at once. Any other waits for the ticket of those uploads. */
    uint16_t filler;
    uint16_t lead_bytes; /* its block has at least these before `device` */
    uint8_t counted;     /* enum count_kind */
    bool fresh;          /* created by its owner */
    bool is_unlinked;    /* out of the table: merged into another, or kept only for its borrowers */
    uint8_t permanent;   /* enum permanence */
    bool has_attachments;
    bool is_guessed_at : 1; /* a deferred exit expects to remove it, so no other may */
    bool touches_lower
        : 1;           /* its device copy must follow that of the mapping that ends at `begin` */
    struct slab *slab; /* NULL if the memory is not the pool's */
    uintptr_t base;    /* what the program indexes from; may lie outside the storage */
    /* For messages. They dangle once the library that made the mapping is unloaded. */
    const char *name;
    const struct __tgt_ident *ident;
};

struct table {
    struct index mappings;    /* by `begin` */
    struct index extended;    /* those whose base lies outside them */
    struct index attachments; /* a pointer's host address -> its value on the device */
    struct arena records;
    _Atomic uint64_t changes; /* counts insertions; read unlocked to trust a remembered absence */
};

/* Host addresses outside the mapping translate too: a base may lie before its section. */
static inline char *mapping_translate(const struct mapping *mapping, uintptr_t host)
{
    return (char *)((uintptr_t)mapping->device + (host - mapping->begin));
}

static inline uint64_t mapping_state(const struct mapping *mapping)
{
    return atomic_load_explicit(&mapping->state, memory_order_relaxed);
}

/* Its owner may be waiting for the driver to allocate, with the lock released. */
static inline bool mapping_lacks_memory(const struct mapping *mapping)
{
    return mapping->fresh && !mapping->slab;
}

static inline bool mapping_is_referenced(const struct mapping *mapping)
{
    return mapping->references || mapping->holds || mapping->permanent;
}

static inline bool mapping_is_unused(const struct mapping *mapping)
{
    return !mapping_is_referenced(mapping) && !(mapping_state(mapping) & STATE_USERS);
}

/* `change` is STATE_ONE_USER or STATE_ONE_BORROWER, or the negative of one. */
void mapping_count_region(struct mapping *mapping, uint64_t change);

/* Makes the resident bit agree with the reference counts, once the data is valid. */
void mapping_update_residence(struct mapping *mapping);

/* The lowest mapping that overlaps [begin, end). */
struct mapping *table_find(const struct table *table, uintptr_t begin, uintptr_t end);

/* The mapping that a pointer with this value translates by (OpenMP 5.2, section 5.8.6): the one
 * that holds the address, or else one whose range, taken from its base through its ending address,
 * does. The second kind never takes a pointer into other memory that Ferry has handed out. */
struct mapping *table_match_pointer(const struct table *table, uintptr_t address);

/* The range must overlap no mapping. The new one has no memory and no counts. */
struct mapping *table_insert(struct table *table, uintptr_t begin, uintptr_t end, uintptr_t base);

/* Removal is these two steps. The first also drops the attachments within the mapping. */
void table_unlink(struct table *table, struct mapping *mapping);
void table_recycle(struct table *table, struct mapping *mapping);

/* Both steps, and gives the memory back. While the mapping has borrowers it only unlinks, and the
 * last of them calls this again. */
void table_remove(struct table *table, struct pool *pool, struct mapping *mapping);

#endif
