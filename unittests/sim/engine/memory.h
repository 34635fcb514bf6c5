/* The memory that simulated GPUs can reach.
 *
 * A device address lies in pages that the host may not touch. The bytes live elsewhere, and copies
 * and kernels find them through the address's region. Addresses are never used twice. */
#ifndef SIM_MEMORY_H
#define SIM_MEMORY_H

#include "device.h"

#include <stddef.h>

#define SIM_ALL_DEVICES UINT32_MAX
/* Device memory is poisoned in pieces of this size, each when first used. */
#define SIM_POISON_CHUNK ((size_t)64 << 10)

enum sim_memory_kind {
    SIM_MEMORY_DEVICE,
    SIM_MEMORY_HEAP, /* from malloc in a kernel */
    SIM_MEMORY_PINNED,
    SIM_MEMORY_MANAGED,
    /* These do not own their bytes. */
    SIM_MEMORY_VARIABLE,
    SIM_MEMORY_REGISTERED,
};

struct sim_region {
    uintptr_t base;
    size_t size;
    char *bytes;
    enum sim_memory_kind kind;
    struct sim_device *owner;
    uint32_t devices; /* the bits of those that may use it */
    const void *pool; /* for the driver's own use */
    bool *poisoned;   /* by chunk; NULL if there is nothing left to poison */
};

/* Changes whenever an address may have stopped being valid. */
extern uint64_t sim_memory_generation;

/* NULL if the device, or the host, is full. The base has the given alignment and no more. */
struct sim_region *sim_memory_allocate(enum sim_memory_kind kind, struct sim_device *owner,
                                       size_t size, size_t alignment);
/* Makes `bytes` reachable at `base`. NULL if that overlaps another region. */
struct sim_region *sim_memory_adopt(enum sim_memory_kind kind, struct sim_device *owner,
                                    uintptr_t base, size_t size, void *bytes);
/* Addresses that nothing else will ever have, and that the host cannot touch. */
uintptr_t sim_memory_reserve(size_t size, size_t alignment);
void sim_memory_release(struct sim_region *region);
void sim_memory_release_all(const struct sim_device *owner);
void sim_memory_set_access(struct sim_region *region, uint32_t devices);

/* A region that overlaps the range, or NULL. */
struct sim_region *sim_memory_find(uintptr_t address, size_t size);
/* The region that holds the whole range, or NULL. */
struct sim_region *sim_memory_holding(uintptr_t address, size_t size);
/* Where a range inside the region really is. */
char *sim_memory_bytes(struct sim_region *region, uintptr_t address, size_t size);
bool sim_memory_host_can_read(uintptr_t address);

/* Whether the host can use the region's addresses. */
static inline bool sim_memory_is_host(const struct sim_region *region)
{
    return (uintptr_t)region->bytes == region->base;
}

#endif
