#include "memory.h"
#include "driver.h"
#include "ferry_sim.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#define ARENA_BYTES ((size_t)1 << 30)
/* Host-visible memory cannot be poisoned lazily, so only this much of each block is. */
#define EAGER_POISON_BYTES ((size_t)1 << 20)
#define RED_ZONE_BYTES 4096

uint64_t sim_memory_generation;
static void *regions; /* a search tree in which overlapping ranges compare equal */

static int region_compare(const void *left_region, const void *right_region)
{
    const struct sim_region *left = left_region, *right = right_region;
    if (left->base < right->base)
        return right->base - left->base >= left->size ? -1 : 0;
    return left->base - right->base >= right->size ? 1 : 0;
}

static char *pages_map(void *address, size_t size, int protection)
{
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (address ? MAP_FIXED : 0);
    void *pages = mmap(address, size, protection, flags, -1, 0);
    return pages == MAP_FAILED ? NULL : pages;
}

uintptr_t sim_memory_reserve(size_t size, size_t alignment)
{
    static uintptr_t next, end;
    size_t span = size + 3 * alignment + RED_ZONE_BYTES;
    if (span > end - next) {
        size_t arena = span > ARENA_BYTES ? span : ARENA_BYTES;
        next = (uintptr_t)pages_map(NULL, arena, PROT_NONE);
        if (!next)
            sim_violation("the host has run out of addresses");
        end = next + arena;
    }
    uintptr_t base = sim_align_up(next, 2 * alignment) + alignment;
    next += span;
    return base;
}

struct sim_region *sim_memory_adopt(enum sim_memory_kind kind, struct sim_device *owner,
                                    uintptr_t base, size_t size, void *bytes)
{
    if (sim_memory_find(base, size))
        return NULL;
    struct sim_region *region = sim_object_create("memory", sizeof *region);
    *region = (struct sim_region){.base = base, .size = size, .bytes = bytes, .kind = kind};
    region->owner = owner;
    region->devices = owner ? owner->bit : 0;
    tsearch(region, &regions, region_compare);
    return region;
}

static struct sim_region *host_visible_allocate(enum sim_memory_kind kind, struct sim_device *owner,
                                                size_t size)
{
    char *bytes = pages_map(NULL, size, PROT_READ | PROT_WRITE);
    if (!bytes)
        return NULL;
    memset(bytes, FERRY_SIM_POISON, size < EAGER_POISON_BYTES ? size : EAGER_POISON_BYTES);
    return sim_memory_adopt(kind, owner, (uintptr_t)bytes, size, bytes);
}

static uint64_t *usage_of(enum sim_memory_kind kind, struct sim_device *owner)
{
    return kind == SIM_MEMORY_HEAP ? &owner->heap_used : &owner->memory_used;
}

struct sim_region *sim_memory_allocate(enum sim_memory_kind kind, struct sim_device *owner,
                                       size_t size, size_t alignment)
{
    if (kind == SIM_MEMORY_PINNED || kind == SIM_MEMORY_MANAGED)
        return size >> 40 ? NULL : host_visible_allocate(kind, owner, size);

    uint64_t capacity = kind == SIM_MEMORY_HEAP ? owner->heap_bytes : owner->memory_bytes;
    uint64_t *used = usage_of(kind, owner);
    char *bytes = size <= capacity - *used ? malloc(size) : NULL;
    if (!bytes)
        return NULL;
    *used += size;
    struct sim_region *region =
        sim_memory_adopt(kind, owner, sim_memory_reserve(size, alignment), size, bytes);
    region->poisoned = sim_allocate(size / SIM_POISON_CHUNK + 1);
    return region;
}

void sim_memory_release(struct sim_region *region)
{
    tdelete(region, &regions, region_compare);
    sim_memory_generation++;
    if (region->kind == SIM_MEMORY_PINNED || region->kind == SIM_MEMORY_MANAGED) {
        pages_map(region->bytes, region->size, PROT_NONE);
    } else if (region->kind == SIM_MEMORY_DEVICE || region->kind == SIM_MEMORY_HEAP) {
        *usage_of(region->kind, region->owner) -= region->size;
        free(region->bytes);
        free(region->poisoned);
    }
    sim_object_destroy(region);
}

/* Any overlapping region splits the range in two, so this visits all of them. */
static void release_within(const struct sim_device *owner, uintptr_t begin, uintptr_t end)
{
    struct sim_region *region;
    while (begin < end && (region = sim_memory_find(begin, end - begin))) {
        release_within(owner, begin, region->base);
        begin = region->base + region->size;
        if (region->owner == owner)
            sim_memory_release(region);
    }
}

void sim_memory_release_all(const struct sim_device *owner)
{
    release_within(owner, 0, UINTPTR_MAX);
}

void sim_memory_set_access(struct sim_region *region, uint32_t devices)
{
    region->devices = devices;
    sim_memory_generation++;
}

struct sim_region *sim_memory_find(uintptr_t address, size_t size)
{
    struct sim_region key = {.base = address, .size = size ? size : 1};
    struct sim_region **found = tfind(&key, &regions, region_compare);
    return found ? *found : NULL;
}

struct sim_region *sim_memory_holding(uintptr_t address, size_t size)
{
    struct sim_region *region = sim_memory_find(address, 1);
    return region && size <= region->size - (address - region->base) ? region : NULL;
}

char *sim_memory_bytes(struct sim_region *region, uintptr_t address, size_t size)
{
    size_t offset = address - region->base;
    for (size_t chunk = offset / SIM_POISON_CHUNK;
         region->poisoned && chunk * SIM_POISON_CHUNK < offset + size; chunk++) {
        if (region->poisoned[chunk])
            continue;
        region->poisoned[chunk] = true;
        size_t start = chunk * SIM_POISON_CHUNK, rest = region->size - start;
        memset(region->bytes + start, FERRY_SIM_POISON,
               rest < SIM_POISON_CHUNK ? rest : SIM_POISON_CHUNK);
    }
    return region->bytes + offset;
}

bool sim_memory_host_can_read(uintptr_t address)
{
    char byte;
    struct iovec local = {&byte, 1}, remote = {(void *)address, 1};
    return process_vm_readv(getpid(), &local, 1, &remote, 1, 0) == 1;
}
