/* Records of one size, for structures that may hold millions. Chunks grow until they use huge
 * pages, which saves most page faults and TLB misses. A zeroed arena is empty. */
#ifndef FERRY_SUPPORT_ARENA_H
#define FERRY_SUPPORT_ARENA_H

#include "support/basics.h"

struct arena {
    char *given_back; /* linked through each record's last word */
    char *unused;
    size_t unused_bytes;
    struct arena_chunk *chunks;
};

COLD bool arena_grow(struct arena *arena, size_t record_bytes);

static inline char **arena_link(void *record, size_t record_bytes)
{
    return (char **)((char *)record + record_bytes) - 1;
}

/* A new record is zeroed, and one that was given back is as it was left, but for its last word.
 * NULL if the host is out of memory. */
static inline void *arena_take(struct arena *arena, size_t record_bytes)
{
    char *record = arena->given_back;
    if (record) {
        arena->given_back = *arena_link(record, record_bytes);
        return record;
    }
    if (arena->unused_bytes < record_bytes && !arena_grow(arena, record_bytes))
        return NULL;
    arena->unused += record_bytes;
    arena->unused_bytes -= record_bytes;
    return arena->unused - record_bytes;
}

/* The record stays readable until the arena is cleared. */
static inline void arena_give_back(struct arena *arena, void *record, size_t record_bytes)
{
    *arena_link(record, record_bytes) = arena->given_back;
    arena->given_back = (char *)record;
}

void arena_clear(struct arena *arena);

#endif
