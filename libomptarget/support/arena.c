#include "support/arena.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define HUGE_PAGE_BYTES (2 * MIB)

/* Takes up the chunk's first cache line. */
struct arena_chunk {
    struct arena_chunk *next;
    size_t held_bytes; /* by this chunk and all before it */
};

bool arena_grow(struct arena *arena, size_t record_bytes)
{
    size_t held_bytes = arena->chunks ? arena->chunks->held_bytes : 0;
    bool is_huge = held_bytes >= HUGE_PAGE_BYTES;
    size_t alignment = is_huge ? HUGE_PAGE_BYTES : CACHE_LINE_BYTES;
    size_t bytes = is_huge ? HUGE_PAGE_BYTES
                           : align_up(CACHE_LINE_BYTES + record_bytes + held_bytes / 4, alignment);
    struct arena_chunk *chunk = aligned_alloc(alignment, bytes);
    if (!chunk)
        return false;
    if (is_huge)
        madvise(chunk, bytes, MADV_HUGEPAGE);
    memset(chunk, 0, bytes);
    *chunk = (struct arena_chunk){arena->chunks, held_bytes + bytes};
    arena->chunks = chunk;
    arena->unused = (char *)chunk + CACHE_LINE_BYTES;
    arena->unused_bytes = bytes - CACHE_LINE_BYTES;
    return true;
}

void arena_clear(struct arena *arena)
{
    for (struct arena_chunk *chunk = arena->chunks, *next; chunk; chunk = next) {
        next = chunk->next;
        free(chunk);
    }
    *arena = (struct arena){0};
}
