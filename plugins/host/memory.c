#include "memory.h"

#include <ferry/strided.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum { PAGE_BYTES = 4 << 10, HUGE_PAGE_BYTES = 2 << 20, STAGGERED_PAGES = 16 };

static uintptr_t round_up(uintptr_t value, uintptr_t step)
{
    return (value + step - 1) / step * step;
}

/* Huge pages make the first touch several times cheaper. Blocks start at different pages of theirs,
 * or the same elements of several arrays would compete for the same cache sets. */
static void *map_large(size_t bytes)
{
    static atomic_uint blocks_made;
    size_t offset = atomic_fetch_add(&blocks_made, 1) % STAGGERED_PAGES * (size_t)PAGE_BYTES;
    size_t kept = round_up(offset + bytes, PAGE_BYTES);
    char *mapped = mmap(NULL, kept + HUGE_PAGE_BYTES, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED)
        return NULL;
    size_t before = round_up((uintptr_t)mapped, HUGE_PAGE_BYTES) - (uintptr_t)mapped;
    if (before > 0)
        munmap(mapped, before);
    munmap(mapped + before + kept, HUGE_PAGE_BYTES - before);
    madvise(mapped + before, kept, MADV_HUGEPAGE);
    return mapped + before + offset;
}

enum ferry_status memory_allocate(struct ferry_device *device, enum ferry_memory_kind kind,
                                  size_t bytes, void **address)
{
    (void)device, (void)kind;
    void *block = NULL;
    if (bytes < HUGE_PAGE_BYTES)
        block = malloc(bytes);
    else if (bytes <= PTRDIFF_MAX)
        block = map_large(bytes);
    if (!block)
        return FAIL(FERRY_OUT_OF_MEMORY, "the system refused %zu bytes", bytes);
    *address = block;
    return FERRY_OK;
}

void memory_release(struct ferry_device *device, enum ferry_memory_kind kind, void *address,
                    size_t bytes)
{
    (void)device, (void)kind;
    size_t offset = (uintptr_t)address % HUGE_PAGE_BYTES;
    if (bytes < HUGE_PAGE_BYTES)
        free(address);
    else
        munmap((char *)address - offset, offset + bytes);
}

static bool is_unlimited(int resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur == RLIM_INFINITY;
}

/* The kernel takes such pages back when memory runs short, and otherwise leaves them in place. That
 * is no help against a limit on the process's address space. */
bool memory_release_lazily(struct ferry_device *device, enum ferry_memory_kind kind, void *address,
                           size_t bytes)
{
    (void)device, (void)kind;
    size_t offset = (uintptr_t)address % HUGE_PAGE_BYTES;
    return bytes >= HUGE_PAGE_BYTES && is_unlimited(RLIMIT_AS) && is_unlimited(RLIMIT_DATA) &&
           madvise((char *)address - offset, offset + bytes, MADV_FREE) == 0;
}

static inline void copy_one(const struct ferry_copy *copy)
{
    if (copy->bytes == sizeof(void *))
        memcpy(copy->to, copy->from, sizeof(void *));
    else if (copy->bytes <= PAGE_BYTES / 2)
        memcpy(copy->to, copy->from, copy->bytes);
    else
        plugin_services->copy_host_bytes(copy->to, copy->from, copy->bytes);
}

enum ferry_status memory_copy(struct ferry_queue *queue, const struct ferry_transfer *transfer)
{
    (void)queue;
    for (size_t i = 0; i < transfer->copy_count; i++)
        copy_one(&transfer->copies[i]);
    for (size_t i = 0; i < transfer->strided_count; i++)
        ferry_copy_strided(&transfer->strided[i]);
    return FERRY_OK;
}

enum ferry_status memory_fill(struct ferry_queue *queue, void *address, uint8_t value, size_t bytes)
{
    (void)queue;
    memset(address, value, bytes);
    return FERRY_OK;
}
